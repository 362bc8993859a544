"""Scored events as an array, which is all that the measures need of them."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..decisions.score import class_name, positive_class
from ..outcome import Scored

# `chance` is the probability that the true class had, and `is_hit` says that the scored class was the true one.
ROW = np.dtype(
    [
        ("truth", "<i4"),
        ("predicted", "<i4"),
        ("chance", "<f8"),
        ("confidence", "<f8"),
        ("score", "<f8"),
        ("is_hit", "?"),
        ("acted", "?"),
    ]
)
Rows = Any

# Classes that fade make room for new ones without end.
MAX_NAMES = 20_000
OTHER_CLASSES = "(other classes)"
_SMALLEST_PROBABILITY = 1e-15
_LOOK_UP: Any = dict.get


class ClassCodes:
    """Numbers the classes' names."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self._codes: dict[str, int] = {}

    def code_of(self, name: str) -> int:
        if name not in self._codes and len(self.names) >= MAX_NAMES:
            name = OTHER_CLASSES
        if name not in self._codes:
            self._codes[name] = len(self.names)
            self.names.append(name)
        return self._codes[name]


def rows_of(scored: Scored, codes: ClassCodes, positive: str | None) -> Rows:
    """An event that came before any learning has no prediction, and gets no row."""
    labels, predictions, probabilities, acted = (
        scored.labels,
        scored.predictions,
        scored.probabilities,
        scored.acted,
    )
    distinct = dict.fromkeys(itertools.chain(labels, predictions))
    if None in distinct:
        del distinct[None]
        predicted = [prediction is not None for prediction in predictions]
        labels, predictions, probabilities, acted = (
            list(itertools.compress(column, predicted)) for column in (labels, predictions, probabilities, acted)
        )
    rows = np.zeros(len(labels), ROW)
    if not labels:
        return rows
    classes = probabilities[-1]
    name_of = {label: class_name(label, classes) for label in distinct}
    code_of = {label: codes.code_of(name) for label, name in name_of.items()}

    def probability_of(names: Iterable[str]) -> Any:
        return np.fromiter(map(_LOOK_UP, probabilities, names, itertools.repeat(0.0)), float, len(rows))

    rows["truth"] = np.fromiter(map(code_of.__getitem__, labels), "i4", len(rows))
    rows["predicted"] = np.fromiter(map(code_of.__getitem__, predictions), "i4", len(rows))
    rows["confidence"] = rows["chance"] = probability_of(map(name_of.__getitem__, predictions))
    is_right = rows["truth"] == rows["predicted"]
    wrong = np.flatnonzero(~is_right).tolist()
    rows["chance"][wrong] = [probabilities[i].get(name_of[labels[i]], 0.0) for i in wrong]
    if positive is None:
        rows["score"], rows["is_hit"] = rows["confidence"], is_right
    else:
        name = positive_class(positive, {*classes, *name_of.values()})
        rows["score"], rows["is_hit"] = probability_of(itertools.repeat(name)), rows["truth"] == codes.code_of(name)
    if True in acted:
        rows["acted"] = list(map(bool, acted))
    return rows


def joined(parts: list[Rows]) -> Rows:
    """As bytes, which is many times faster than field by field."""
    return np.frombuffer(b"".join(part.tobytes() for part in parts), ROW)


def losses(rows: Rows) -> Any:
    return -np.log(np.maximum(rows["chance"], _SMALLEST_PROBABILITY))
