"""What a host may ask of a model, and the copies that it may make."""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from .. import _public  # noqa: F401  # registers every kind
from .._core.values import label_text
from .._models.base import Model
from .._tenants.tenants import Tenants

__all__ = [
    "arguments_of",
    "empty_like",
    "event_fields_of",
    "field_names",
    "forgets_by_time",
    "kind_of",
    "kinds",
    "merged",
    "remember_event_fields",
    "settings_differ",
    "shared_names",
    "size_of",
    "why_inexact",
    "with_settings_of",
]


def kinds() -> dict[str, type[Model]]:
    return Model._kinds


def kind_of(model: Model) -> str:
    return model._kind


def arguments_of(model: Model) -> dict[str, Any]:
    return model._arguments()


def event_fields_of(model: Model) -> dict[str, Any]:
    """`label`, `id_field`, `time_field` and `time_is_counter`, each None if the model does not know it."""
    return msgspec.structs.asdict(model._event_fields)


def remember_event_fields(model: Model, **changes: Any) -> None:
    """They are saved with the model, and pass to its copies and merges."""
    model._set_event_fields(msgspec.structs.replace(model._event_fields, **changes))


def empty_like(model: Model, **changes: Any) -> Model:
    return model._empty(**changes)


def with_settings_of(model: Model, template: Model) -> Model:
    """A copy with the template's settings. Raises `ValueError` unless what was learnt stays valid under them."""
    return model._with_settings_of(template)


def settings_differ(model: Model, other: Model) -> bool:
    return bool(model._differences(other))


def forgets_by_time(model: Model, has_time_field: bool) -> bool:
    """A half-life is in time if it is a duration, if there is a time field, or if the model began so."""
    return any(clock.half_life and (clock.runs_on_time() or has_time_field) for clock in model._clocks())


def why_inexact(model: Model, has_time_field: bool) -> str | None:
    """Why the model may not merge and unlearn exactly on a host's stream; None if it always does."""
    if any(clock.half_life and not (clock.runs_on_time() or has_time_field) for clock in model._clocks()):
        return "its half-life is counted in samples; give it as a duration, such as 1h"
    return model._core.why_inexact(True)


def field_names(model: Model) -> list[str]:
    return [path for path in model._core.main_engine().fields.stored if isinstance(path, str)]


def size_of(model: Model) -> dict[str, int]:
    engine = model._core.main_engine()
    size = {"classes": engine.classes.size, "fields": len(engine.fields.stored), "tokens": engine.token_count}
    if isinstance(model._core, Tenants):
        size["tenants"] = len(model._core.tenants)
    if (history := model._history) is not None:
        size |= {"entities": history._ledger.entities.size, "evicted_entities": history._ledger.entities.evicted}
    return size


def merged(models: Iterable[Model], template: Model, renames: Mapping[Any, Any] | None = None) -> Model:
    """The shards' models as one, with the template's settings. `renames` gives the class that another joins.

    Workers cannot see each other's newest classes, so together they can pass `max_classes` or use both
    1 and "1". That must not make the whole unreadable: the limit gives way, and such twins are one class.
    """
    models = list(models)
    states = [model._state() for model in models]
    twins: dict[str, Any] = {}
    for state in states:
        state.relabel(lambda label: (renames or {}).get(label, label))
        # A tenant's own classes clash with no other's.
        getattr(state, "shared", state).relabel(lambda label: twins.setdefault(label_text(label), label))
    # As in any merge, the first that has learnt something gives the rules for reading values.
    first = max(models, key=lambda model: not model._core.is_empty(), default=template)
    whole = _with_room(first._blank(template), len(twins))
    for state in states:
        whole._core.merge(state)
    for model in [*models, template]:
        whole._event_fields = whole._event_fields.completed_by(model._event_fields)
    return whole


def _with_room(model: Model, classes: int) -> Model:
    arguments = model._arguments()
    members = [_with_room(member, classes) for member in arguments.get("models") or []]
    changes = {"models": members} if members else {}
    return model._empty(max_classes=max(arguments["max_classes"], classes), **changes)


def shared_names(model: Model) -> frozenset[str] | None:
    """Of the classes that tenants share. None if no class is private."""
    return model._shared_names()
