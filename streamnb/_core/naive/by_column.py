"""A frame of numbers and categories, learnt a column at a time: each distinct text is read only once."""

from collections.abc import Iterator
from typing import Any

import cython
import numpy as np

from ..._errors import InvalidSample
from ..arrays import Array, Floats, Ints
from ..columns.column import Column
from ..learner import Learner
from ..reading.fields import KINDS, Field
from ..reading.reader import AutomaticReader, CategoryReader, Reader
from . import blocks
from .engine import Engine

if not cython.compiled:
    from ..reading.sample import TOKEN


def learn(
    engine: Learner, names: list[Any], columns: Iterator[Any], labels: list[Any], codes: Array, weights: Array
) -> bool:
    """Like `blocks.learn`, and exactly as the rows would. A column has `as_numbers` and `as_codes`."""
    if not blocks.suits(engine, len(names) * (len(codes) + 1)):
        return False
    assert isinstance(engine, Engine)
    if type(engine.reader) not in (AutomaticReader, CategoryReader):
        return False
    with engine.changing():
        plans = plans_for(engine, names, columns, labels)
        if plans is None:
            return False
        slots = blocks.count_classes(engine, labels, codes, weights)
        for _, _, field, values, tokens in plans:
            if tokens is not None:
                engine.token_count += count_tokens(engine.token_column(field), values, tokens, slots, weights)
            else:
                learn_numbers(engine.number_column(field), values, slots, weights)
    return True


def plans_for(
    engine: Engine, names: list[Any], columns: Iterator[Any], labels: list[Any]
) -> list[tuple[Any, ...]] | None:
    """The fields in the order that the rows would bring them, each with its numbers, or its codes and tokens."""
    engine.fields.trim()
    fields = [engine.fields.child(engine.fields.root, name) for name in names]
    if not blocks.have_room(engine, fields, labels):
        return None
    room = engine.settings.max_tokens - engine.token_count
    plans: list[tuple[Any, ...]] = []
    for name, field, column in zip(names, fields, columns, strict=True):
        tokens = None
        values = column.as_numbers() if blocks.is_gaussian(engine.reader, field) else None
        if values is not None:
            if not blocks.within_limits(values):
                return None
            present = values == values
        else:
            values, distinct = column.as_codes() or (None, [])
            if values is None or (tokens := tokens_of(engine.reader, name, field, distinct, room)) is None:
                return None
            sizes = np.array([len(each) for each in tokens])
            room -= int(sizes.sum())
            present = (sizes > 0).take(values)
        if present.any():
            plans.append((int(present.argmax()), len(plans), field, values, tokens))
    return sorted(plans)


def tokens_of(reader: Reader, name: Any, field: Field, values: list[Any], room: int) -> list[list[Any]] | None:
    """None if a value is anything but this field's tokens, or if they might cause an eviction."""
    if field.kind == KINDS["bernoulli"]:
        return None
    sample, tokens = reader.sample, []
    for value in values:
        try:
            reader.read({name: value})
        except InvalidSample:
            return None
        room -= sample.size
        for i in range(sample.size):
            if room < 0 or sample.roles[i] != TOKEN or sample.numbers[i] != 1 or sample.field(i).path != field.path:
                return None
        tokens.append(sample.items[: sample.size])
    return tokens


def count_tokens(column: Column, codes: Ints, tokens: list[list[Any]], slots: Ints, weights: Floats) -> int:
    """Returns how many are new."""
    added = 0
    for i in range(min(len(codes), len(slots))):
        if not 0 <= codes[i] < len(tokens):
            raise InvalidSample("the frame changed while it was read")
        row_tokens = tokens[codes[i]]
        for token in row_tokens:
            added += column.learn(1.0, column.reserve(1.0, token, slots[i], weights[i]), slots[i], weights[i])
    return added


def learn_numbers(column: Column, numbers: Floats, slots: Ints, weights: Floats) -> None:
    for i in range(min(len(numbers), len(slots))):
        if numbers[i] == numbers[i]:
            column.learn(numbers[i], 0, slots[i], weights[i])
