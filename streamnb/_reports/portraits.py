"""What marks each class, and an event that the model can read. Both are for the live page."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._core.columns.counts import Counts
from .._core.naive.engine import Engine
from .._core.reading.fields import KINDS, Field
from .._core.reading.reader import CountReader
from .._core.values import label_text
from .._errors import InvalidSample
from .._models.base import Model
from .summary import describe, token_cells

_TOKENS_SHOWN = 12
_NUMBERS_SHOWN = 8
_EXAMPLE_FIELDS = 6
_EXAMPLE_WORDS = 3


def portrait(model: Model, name: str) -> dict[str, Any]:
    """The class's most telling tokens, and the numbers in which it differs most from all other classes."""
    tokens: list[dict[str, Any]] = []
    numbers: list[dict[str, Any]] = []
    with model._core.lock:
        engine = model._core.main_engine()
        slots = [slot for slot in engine.classes.known_slots() if engine.classes.names[slot] == name]
        for field in engine.fields.stored.values() if slots else []:
            if isinstance(column := field.tokens and field.tokens.overview(), Counts):
                tokens += [
                    {"field": label_text(field.path), "token": label_text(token), "share": share, "strength": part}
                    for token, share, part in _own_tokens(column, slots[0], _TOKENS_SHOWN)
                ]
            if field.numbers is not None:
                numbers += _contrast(field, describe(engine, field, field.numbers), name)
    for found in (tokens, numbers):
        found.sort(key=lambda entry: -entry["strength"])
    return {"class": name, "tokens": tokens[:_TOKENS_SHOWN], "numbers": numbers[:_NUMBERS_SHOWN]}


def _own_tokens(column: Counts, slot: int, most: int) -> list[tuple[Any, float, float]]:
    """Each with the class's share of its uses, and what it adds to the information about the class."""
    tokens, classes, counts, parts = token_cells(column)
    own = np.flatnonzero((classes == slot) & (parts > 0))
    uses = np.bincount(tokens, counts)
    return [
        (column.vocabulary.tokens[tokens[cell]], float(counts[cell] / uses[tokens[cell]]), float(parts[cell]))
        for cell in own[np.argsort(-parts[own], kind="stable")[:most]].tolist()
    ]


def _contrast(field: Field, entry: dict[str, Any], name: str) -> Iterator[dict[str, Any]]:
    centres = {c: (s.get("mean", s.get("median")), s["weight"]) for c, s in entry["by_class"].items()}
    if name in centres and len(centres) > 1:
        own = centres.pop(name)[0]
        others = sum(centre * weight for centre, weight in centres.values()) / sum(w for _, w in centres.values())
        spread = math.hypot(*(s.get("sd", 0.0) for s in entry["by_class"].values())) or abs(own) + abs(others)
        typical = {"typical": _unscaled(field, own), "elsewhere": _unscaled(field, others)}
        yield {"field": entry["name"], **typical, "strength": abs(own - others) / (spread or 1.0)}


def _unscaled(field: Field, number: float) -> float:
    return math.copysign(math.expm1(abs(number)), number) if field.kind == KINDS["lognormal"] else number


def example_event(model: Model, fields: list[str]) -> dict[str, Any]:
    """A typical event of the commonest class, of the first of these fields. The model vouches for each value."""
    event: dict[str, Any] = {}
    with model._core.lock:
        engine = model._core.main_engine()
        slots = sorted(engine.classes.known_slots(), key=lambda slot: -engine.classes.weights[slot])
        stored = {label_text(path): field for path, field in engine.fields.stored.items()}
        for name in fields if slots else []:
            if name in stored and len(event) < _EXAMPLE_FIELDS:
                parts = _typical_parts(model, engine, stored[name], slots[0])
                event |= next((part for part in parts if _gives_evidence(model, part)), {})
    return event


def _typical_parts(model: Model, engine: Engine, field: Field, slot: int) -> Iterator[dict[str, Any]]:
    name = label_text(field.path)
    if field.numbers is not None:
        by_class = describe(engine, field, field.numbers)["by_class"]
        for scores in [by_class[c] for c in (engine.classes.names[slot], *by_class) if c in by_class][:1]:
            yield {name: float(f"{_unscaled(field, scores.get('mean', scores.get('median'))):.3g}")}
    if isinstance(column := field.tokens and field.tokens.overview(), Counts):
        tokens = [token for token, _, _ in _own_tokens(column, slot, _EXAMPLE_WORDS)]
        cells, _, counts, _ = token_cells(column)
        tokens = tokens or [column.vocabulary.tokens[token] for token in cells[np.argsort(-counts)[:1]]]
        if isinstance(engine.reader, CountReader):
            yield dict.fromkeys(
                map(label_text, tokens), math.floor(max(getattr(model, "true_threshold", 0), 0)) + 1
            )
            return
        if describe(engine, field, column)["kind"] != "categorical":
            yield {name: " ".join(map(label_text, tokens))}
            yield {name: tokens}
        yield from ({name: token} for token in tokens)


def _gives_evidence(model: Model, part: dict[str, Any]) -> bool:
    try:
        return bool(model._core.terms(part)[1])
    except InvalidSample:
        return False
