"""Scored events as an array, which is all that the measures need of them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..decisions.score import class_name, positive_class
from ..outcome import Scored
from .gathering import gather

# `is_hit` says that the scored class was the true one.
ROW = np.dtype(
    [
        ("truth", "<i4"),
        ("predicted", "<i4"),
        ("loss", "<f8"),
        ("confidence", "<f8"),
        ("score", "<f8"),
        ("is_hit", "?"),
        ("acted", "?"),
    ],
    align=True,
)
Rows = Any

# Classes that fade make room for new ones without end.
MAX_NAMES = 20_000
OTHER_CLASSES = "(other classes)"
# Tenants' private classes are scored with no names. The second is a wrong prediction for the first.
PRIVATE, OTHER_PRIVATE = "(private class)", "(another private class)"
NO_ANSWER = "(no answer)"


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


def with_blanks_as_misses(scored: Scored, has_begun: bool) -> Scored:
    """A new tenant may have no class to be offered, while the model answers others. That counts against it."""
    first = 0 if has_begun else next((i for i, said in enumerate(scored.probabilities) if said), len(scored.labels))
    if all(scored.probabilities[first:]):
        return scored
    filled = Scored()
    for name in ("labels", "predictions", "probabilities", "acted"):
        getattr(filled, name).extend(getattr(scored, name))
    for i in range(first, len(scored.labels)):
        if scored.probabilities[i] == {}:
            filled.predictions[i], filled.probabilities[i] = NO_ANSWER, {NO_ANSWER: 0.0}
    return filled


def rows_of(
    scored: Scored, codes: ClassCodes, positive: str | None, is_private: Callable[[str], bool] | None
) -> Rows:
    rows = np.zeros(len(scored.labels), ROW)
    classes = set(next(filter(None, reversed(scored.probabilities)), {}))
    if not classes:
        return rows[:0]

    def identify(label: Any) -> tuple[str, int]:
        name = class_name(label, classes)
        classes.add(name)
        if is_private is not None and name != NO_ANSWER and is_private(name):
            return name, private.setdefault(name, -1 - len(private))
        return name, codes.code_of(name)

    private: dict[str, int] = {}
    rows = rows[: gather(scored, identify, rows)]
    if private:
        truth, predicted = rows["truth"], rows["predicted"]
        predicted[(predicted < 0) & (truth < 0) & (predicted != truth)] = codes.code_of(OTHER_PRIVATE)
        predicted[predicted < 0] = truth[truth < 0] = codes.code_of(PRIVATE)
    if positive is None:
        rows["score"], rows["is_hit"] = rows["confidence"], rows["truth"] == rows["predicted"]
    else:
        name = positive_class(positive, classes)
        rows["score"] = [said.get(name, 0.0) for said in scored.probabilities if said]
        rows["is_hit"] = rows["truth"] == codes.code_of(name)
    return rows


def joined(parts: list[Rows]) -> Rows:
    """As bytes, which is many times faster than field by field."""
    return np.frombuffer(b"".join(part.tobytes() for part in parts), ROW)
