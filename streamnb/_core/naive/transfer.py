"""Moving an engine's statistics out to a state and back in. Loading is a merge into an empty model."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..state import EngineState, FieldState, Keys, pack, require, require_distinct, unpack

if TYPE_CHECKING:
    from .engine import Engine

IGNORE_REASONS = ("time", "features", "max_fields")
_SAMPLE_CLOCK = 1


def state_of(engine: Engine) -> EngineState:
    fields = engine.fields.stored
    return EngineState(
        clock=engine.clock.state(),
        labels=Keys(engine.classes.labels),
        weights=pack(np.asarray(engine.classes.weights)[: engine.classes.size]),
        names=Keys(fields),
        fields=[FieldState(_state(field.numbers), _state(field.tokens)) for field in fields.values()],
        ignored_names=Keys(engine.ignored),
        ignored_counts=list(engine.ignored.values()),
        dropped_values=engine.dropped_values,
        evicted_tokens=engine.evicted_tokens,
    )


def _state(column: Any) -> Any:
    return None if column is None else column.state()


def restore(engine: Engine, state: Any) -> None:
    require(isinstance(state, EngineState), "it holds another model's statistics")
    require_distinct(state.labels, "labels")
    require_distinct(state.names, "field names")
    require(len(state.names.items) == len(state.fields) <= engine.settings.max_fields, "wrong number of fields")
    require(bool(state.clock.kind) <= bool(engine.clock.half_life), "a clock without a half-life")
    require(state.clock.kind or not (engine.clock.half_life and state.labels.items), "samples without a clock")
    require(unpack(state.weights, len(state.labels.items)).all(), "a class has no weight")
    require(len(state.ignored_names.items) == len(state.ignored_counts), "wrong number of ignored fields")
    for key in state.ignored_names.items:
        require(isinstance(key, tuple) and len(key) == 2 and key[1] in IGNORE_REASONS, "a bad ignored field")
    engine.classes.check_new(state.labels.items)
    absorb(engine, state)
    engine.token_count = sum(column.token_count() for column in engine.columns())
    require(engine.token_count <= engine.settings.max_tokens, "more tokens than max_tokens")
    engine.warned = state.dropped_values > 0


def check_merge(engine: Engine, state: EngineState) -> None:
    if _SAMPLE_CLOCK in (engine.clock.kind, state.clock.kind):
        raise ValueError("models that forget by sample count cannot merge; give each sample its time t")
    engine.classes.check_new(state.labels.items)
    for path, saved in zip(state.names.items, state.fields, strict=True):
        field = engine.fields.stored.get(path)
        if field is not None and field.numbers is not None and saved.numbers is not None:
            field.numbers.check_merge(saved.numbers)


def weight_factor(engine: Engine, state: EngineState) -> float:
    """What turns the state's stored weights into the engine's, once the engine's clock is not behind."""
    clock = engine.clock
    if not state.clock.kind:
        return 1.0
    return float(2.0 ** ((clock.landmark_of(state.clock.now) - clock.landmark) / clock.half_life))


def absorb(engine: Engine, state: EngineState) -> None:
    if state.clock.kind:
        engine.advance(state.clock.now, state.clock.kind)
    factor = weight_factor(engine, state)
    slots = np.array([engine.class_slot(label) for label in state.labels.items], "i4")
    np.asarray(engine.classes.weights)[slots] += unpack(state.weights, len(slots)) * factor
    for path, saved in zip(state.names.items, state.fields, strict=True):
        field = engine.fields.at(path)
        if not engine.has_room(field):
            engine.drop_field(path)
            continue
        if saved.numbers is not None:
            engine.number_column(field, saved.numbers).absorb(saved.numbers, slots, factor)
        if saved.tokens is not None:
            engine.token_column(field, saved.tokens).absorb(saved.tokens, slots, factor)
    for (path, reason), count in zip(state.ignored_names.items, state.ignored_counts, strict=True):
        engine.note_ignored(path, reason, count)
    engine.clock.slack += state.clock.slack * factor
    engine.dropped_values += state.dropped_values
    engine.evicted_tokens += state.evicted_tokens
