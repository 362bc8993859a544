"""A transformer that remembers cards, accounts and devices, and its pipeline with a model."""

import datetime
import re
import threading
import time as clock
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn, Self

from .._core.history.ledger import Ledger
from .._core.history.reading import HistoryReader, pop_path, tenant_key
from .._core.reading.fields import Fields
from .._core.reading.times import read_time
from .._core.settings import Settings, require_number
from .._core.state import HistoryState
from .._core.values import as_mapping, is_missing, refusal
from .._errors import quote
from .._storage.container import from_payload, to_payload
from .._tenants.names import class_name, tenant_in
from .pipeline import Step

Span = str | float | datetime.timedelta

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_MOST_SPANS = 16
# By model with tenants. A pipeline's model does not hold its history, and yet must erase a tenant from it.
HISTORIES_OF: weakref.WeakKeyDictionary[Any, weakref.WeakSet["History"]] = weakref.WeakKeyDictionary()


def _seconds_in(span: Span) -> float:
    seconds: Any = span.total_seconds() if isinstance(span, datetime.timedelta) else span
    if isinstance(span, str) and (match := re.fullmatch(r"(\d+\.?\d*|\.\d+) ?([smhd])", span.strip())):
        seconds = float(match[1]) * _UNITS[match[2]]
    if isinstance(seconds, bool) or not isinstance(seconds, int | float) or not 1 <= seconds <= 1e10:
        raise ValueError(f"a span must be a second or more, as in 90s, 15m, 12h or 7d, not {quote(span)}")
    return float(seconds)


def _named_spans(spans: Sequence[Span]) -> dict[str, float]:
    """The shortest first. Each is named in its largest whole unit, so that 24h and 1d give the same fields."""
    named = {}
    for seconds in sorted(round(_seconds_in(span)) for span in spans):
        unit = max((unit for unit, size in _UNITS.items() if seconds % size == 0), key=_UNITS.__getitem__)
        named[f"{seconds // _UNITS[unit]}{unit}"] = float(seconds)
    if not 0 < len(named) <= _MOST_SPANS:
        raise ValueError(f"a history needs from 1 to {_MOST_SPANS} spans")
    return named


class History(Step):
    """Replaces the ids of an event's entities by what each did lately. One thread may learn while others read.

    Parameters
    ----------
    fields
        Dotted paths. Each value of each is an entity.
    time
        The path of the event's time, which is no feature either. With None, an event happens when it is given.
    spans
        An event that is one span old counts for 1/e, so a count is about that of the last span.
    max_entities
        Past this many, those that have been idle longest are forgotten.

    Examples
    --------
    >>> history = History(["card"], time="at", spans=["7d"])
    >>> history.learn_one({"at": "2026-03-01", "card": "c1", "amount": 20})
    >>> history.transform_one({"at": "2026-03-02", "card": "c1", "amount": 90})
    {'amount': 90, 'card.events_7d': 0.8669, 'card.amount_vs_usual_7d': 4.5}
    """

    def __init__(
        self,
        fields: Sequence[str],
        *,
        time: str | None,
        spans: Sequence[Span] = ("1d", "7d", "30d"),
        max_entities: int = 1_000_000,
    ) -> None:
        paths = [fields] if isinstance(fields, str) else list(fields)
        if not paths or not all(isinstance(path, str) and path and path.isprintable() for path in paths):
            raise ValueError(f"a history's fields must be a list of paths, not {quote(fields)}")
        if time is not None and (not isinstance(time, str) or time in paths):
            raise ValueError(f"time must be the path of a field that is no entity, not {quote(time)}")
        self._paths = sorted(set(paths))
        require_number("max_entities", max_entities, len(self._paths), 2**30, whole=True)
        self._spans = _named_spans([spans] if isinstance(spans, Span) else spans)
        self.fields, self.time, self.spans, self.max_entities = fields, time, spans, max_entities
        self._ledger = Ledger(self._paths, self._spans, max_entities)
        self._reader = HistoryReader(self._paths, Fields(Settings()))
        self._tenant_path: Any = None  # the model's
        self._shared: frozenset[str] | None = None  # the classes that its tenants share; None for all
        self._time_is_counter: bool | None = None
        self._lock = threading.RLock()

    def transform_one(self, x: Mapping[Any, Any]) -> dict[Any, Any]:
        """A copy of `x` with the history's fields. An event with no time is taken to follow the latest."""
        features, keys, time, _ = self._read(x, False)
        numbers = self._numbers_in(features)
        with self._lock:
            features.update(self._ledger.fields_of(keys, time, numbers))
        return features

    def transform_many(self, X: Any) -> NoReturn:
        """Refused, and with it the batch methods of a pipeline."""
        raise ValueError(
            "a history takes no batches, since each event changes the fields of the next: go one by one"
        )

    def learn_one(self, x: Mapping[Any, Any], y: Any = None) -> None:
        """The event happened. With `y`, its label is known too."""
        name = None if is_missing(y) else class_name(y)
        features, keys, time, owner = self._read(x, True)
        numbers = self._numbers_in(features)
        with self._lock:
            if name is not None:
                self._ledger.code_of(name := self._known_as(name, owner))  # which may refuse it
            self._ledger.add_event(keys, time, numbers, owner)
            if name is not None:
                self._ledger.add_label(keys, time, name)

    def learn_label(self, x: Mapping[Any, Any], y: Any) -> None:
        """A label comes for an event that was learnt without one."""
        name = class_name(y)
        _, keys, time, owner = self._read(x, True)
        with self._lock:
            self._ledger.add_label(keys, time, self._known_as(name, owner))

    def unlearn_label(self, x: Mapping[Any, Any], y: Any) -> None:
        """Take back a label. The event still happened."""
        name = class_name(y)
        _, keys, time, owner = self._read(x, True)
        with self._lock:
            self._ledger.remove_label(keys, time, self._known_as(name, owner))

    def _read(self, x: Any, to_learn: bool) -> tuple[dict[Any, Any], list[int], float, int]:
        features = dict(x if type(x) is dict else as_mapping(x))
        keys, owner = self._take_keys(features)
        given = None if self.time is None else pop_path(features, self.time)
        return features, keys, self._seconds(given, to_learn), owner

    def _take_keys(self, features: dict[Any, Any]) -> tuple[list[int], int]:
        """The keys of its entities, and of its tenant. With tenants, an event that names none has no entity."""
        if self._tenant_path is None:
            return self._reader.take_keys(features), 0
        name = tenant_in(features, self._tenant_path)
        keys, owner = self._reader.take_keys(features), tenant_key(name)
        if self._tenant_path in self._paths:  # the tenant is an entity too, and the model still needs it
            features[self._tenant_path] = name
        return [key and owner and (key ^ owner or 1) for key in keys], owner

    def _numbers_in(self, features: dict[Any, Any]) -> dict[str, float]:
        numbers = self._reader.numbers_in(features)
        numbers.pop(self._tenant_path, None)
        return numbers

    def _known_as(self, name: str, owner: int) -> str:
        """What the fields call a class. A private one is only numbered, since fields reach the shared counts."""
        if self._shared is None or name in self._shared:
            return name
        own = self._ledger.own_classes.get(owner, ())
        if owner and name not in own:
            own = self._ledger.own_classes[owner] = (*own, name)
        return f"own_class_{own.index(name) + 1 if owner else 1}"

    def _names_for(self, features: Mapping[Any, Any]) -> Callable[[Any], Any]:
        """How to show fields to this event's tenant: with the names of its private classes for their numbers."""
        name = self._tenant_path and tenant_in(features, self._tenant_path)
        own = {str(i): c for i, c in enumerate(self._ledger.own_classes.get(tenant_key(name or None), ()), 1)}
        entities = tuple(f"{path}." for path in self._paths)

        def shown(field: Any) -> Any:
            if own and isinstance(field, str) and field.startswith(entities):
                return re.sub(r"own_class_(\d+)", lambda found: own.get(found[1], found[0]), field)
            return field

        return shown

    def _forget(self, owner: int) -> None:
        with self._lock:
            self._ledger.forget(owner)

    def _seconds(self, given: Any, to_learn: bool) -> float:
        if self.time is None and given is None:
            return clock.time()
        try:
            seconds, is_counter = read_time(given, self._time_is_counter)
        except ValueError as error:
            if not to_learn and is_missing(given):
                return self._ledger.latest
            raise refusal(self.time or "time", str(error)) from None
        if to_learn:
            present = max(self._ledger.latest, clock.time())
            if not is_counter and self._ledger.entities.size and seconds > present + max(self._spans.values()):
                raise refusal(self.time or "time", f"{quote(given)} is far in the future, and would fade all else")
            self._time_is_counter = is_counter
        return seconds

    def _attach(self, model: Any) -> None:
        model._set_history(self)

    def _read_as(self, model: Any) -> None:
        """A field that the model ignores must not come back to it through the history."""
        self._reader = HistoryReader(self._paths, model._core.main_engine().fields)
        self._tenant_path, self._shared = getattr(model, "tenant", None), model._shared_names()
        if self._tenant_path is not None:
            HISTORIES_OF.setdefault(model, weakref.WeakSet()).add(self)

    def _rename_class(self, old: Any, new: Any, tenant: str | None = None) -> None:
        old, new = class_name(old), class_name(new)
        with self._lock:
            by_owner = self._ledger.own_classes
            for owner in list(by_owner) if tenant is None else {tenant_key(tenant)} & by_owner.keys():
                by_owner[owner] = tuple(new if name == old else name for name in by_owner[owner])
            if tenant is None:
                self._ledger.rename_class(old, new)
                if self._shared and old in self._shared:
                    self._shared |= {new}

    def _describe(self) -> str:
        return f"{', '.join(map(quote, self._paths))} over {','.join(self._spans)}"

    def _summary(self) -> dict[str, Any]:
        entities = self._ledger.entities
        figures = {"entities": entities.size, "evicted": entities.evicted, "memory_bytes": self._ledger.memory()}
        return {"fields": self._paths, "spans": list(self._spans), "max_entities": self.max_entities} | figures

    def _state(self) -> HistoryState:
        with self._lock:
            return self._ledger.state()

    @classmethod
    def _of(cls, state: HistoryState, max_entities: int | None = None) -> Self:
        limit = max_entities or state.max_entities
        history = cls(state.fields, time=None, spans=tuple(state.spans), max_entities=limit)
        history._ledger.restore(state)
        return history

    def __getstate__(self) -> Any:
        return self._get_params(), self._time_is_counter, to_payload(self._state())

    def __setstate__(self, state: Any) -> None:
        arguments, is_counter, payload = state
        History.__init__(self, **arguments)
        self._ledger.restore(from_payload(payload, HistoryState))
        self._time_is_counter = is_counter

    @property
    def _supervised(self) -> bool:
        """So a pipeline transforms an event before the history learns it, and hands over its label."""
        return True

    @property
    def _raw_memory_usage(self) -> int:
        return self._ledger.memory()
