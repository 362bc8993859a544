"""The history that a host keeps beside a model. It is saved, copied and loaded with that model."""

from typing import Any

import msgspec

from .._core.history.reading import tenant_key as tenant_key
from .._core.state import Replay
from .._core.values import refusal
from .._errors import quote
from .._models.base import Model
from .._models.base import model_from_bytes as model_from_bytes
from .._models.history import History
from .._models.pipeline import Step, saved_parts
from .._tenants.names import class_name

__all__ = [
    "Past",
    "ServedHistory",
    "as_one_model",
    "as_pipeline",
    "history_of",
    "model_from_bytes",
    "served_history",
    "set_history",
    "tenant_key",
]


class Past(msgspec.Struct, array_like=True, gc=False):
    """An event's entities, its time, and the fields that the history gave it when it was answered."""

    keys: list[int]
    time: float = 0.0
    fields: dict[str, Any] = {}
    owner: int = 0  # the key of its tenant


def history_of(model: Model) -> History | None:
    return model._history


def set_history(model: Model, history: History) -> None:
    """Raises `ValueError` if the model would not read the added fields as they are meant."""
    model._set_history(history)


def as_one_model(given: Any) -> Any:
    """A pipeline of steps and a model becomes that model, holding the steps. Anything else stays."""
    if (parts := saved_parts(given)) is None or isinstance(parts[-1], Step):
        return given
    for step in parts[:-1]:
        step._attach(parts[-1])
    return parts[-1]


def as_pipeline(model: Model) -> Any:
    """What answers raw events."""
    return model._with_steps()


def served_history(model: Model, model_takes_time: bool = False) -> "ServedHistory | None":
    return None if model._history is None else ServedHistory(model._history, model_takes_time)


class ServedHistory:
    """The steps of `History`, taken apart so that a host reads each event once and keeps its `Past`."""

    def __init__(self, history: History, model_takes_time: bool) -> None:
        self.paths = history._paths
        self.shortest_span = history._ledger.shortest_span
        self.model_takes_time = model_takes_time
        self.seen = self.behind = 0  # events, and those that came after much later ones
        self._harmless_disorder = self.shortest_span / 24
        self._history = history

    def take_entities(self, features: dict[Any, Any]) -> Past:
        """Removes their ids. Raises `InvalidSample`."""
        keys, owner = self._history._take_keys(features)
        return Past(keys, owner=owner)

    def preview(self, features: dict[Any, Any], given_time: Any) -> dict[Any, Any]:
        """A copy with the added fields, for an event that is no part of the stream. Both lose the ids."""
        history, keys = self._history, self.take_entities(features).keys
        time, numbers = history._seconds(given_time, False), history._numbers_in(features)
        with history._lock:
            if given_time is not None and history._ledger.knows_future(keys, time):
                cause = "the history knows what came after it. Leave out the time, to judge it by what is known now"
                raise refusal(history.time or "time", f"{quote(given_time)} is past: {cause}")
            return features | history._ledger.fields_of(keys, time, numbers)

    def add_fields(self, past: Past, features: dict[Any, Any]) -> dict[str, float] | None:
        """Returns what `learn` needs. An event that the history has had already gets none: they would know it."""
        history = self._history
        self.seen += 1
        if (replay := history._ledger.replay) is not None and past.time <= replay.until:
            self.behind += past.time < replay.since - self._harmless_disorder
            return None
        if history._ledger.entities.size and past.time < history._ledger.latest - self._harmless_disorder:
            self.behind += 1
        numbers = history._numbers_in(features)
        with history._lock:
            past.fields = history._ledger.fields_of(past.keys, past.time, numbers)
        features.update(past.fields)
        return numbers

    def learn(self, past: Past, numbers: dict[str, float] | None, label: Any) -> None:
        with self._history._lock:
            if numbers is not None:
                self._history._ledger.add_event(past.keys, past.time, numbers, past.owner)
            if self._history._ledger.replay is not None:
                self._note_replayed(past.time)
            if label is not None:
                self.relabel(past, None, label)

    def relabel(self, past: Past, before: Any, after: Any) -> None:
        history = self._history
        with history._lock:
            if before is not None:
                history._ledger.remove_label(
                    past.keys, past.time, history._known_as(class_name(before), past.owner)
                )
            if after is not None:
                history._ledger.add_label(past.keys, past.time, history._known_as(class_name(after), past.owner))

    def forget(self, owner: int) -> None:
        self._history._forget(owner)

    def _note_replayed(self, time: float) -> None:
        """Times alone cannot tell an old event from a new one that shares its time, or comes late."""
        ledger = self._history._ledger
        replay = ledger.replay
        assert replay is not None
        left = replay.events - (replay.since <= time <= replay.until)
        is_over = not left or time > replay.until + self.shortest_span
        ledger.replay = None if is_over else Replay(replay.since, replay.until, left)

    def expect_replay(self, since: float, events: int) -> None:
        """Whoever goes on from here reads the latest events again, to learn them when their waits end."""
        self._history._ledger.replay = Replay(since, self._history._ledger.latest, events)
