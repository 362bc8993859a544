"""An event's score, and the scale on which scores are counted."""

import functools
from collections.abc import Collection, Container
from typing import Any

import numpy as np

from streamnb._hosting import label_text, quote

from ..options import literal
from ..spellings import spelt_as_in

ROUND_SCORES = (0.0, 0.001, 0.01, 0.02, 0.05, *(i / 10 for i in range(1, 10)), 0.95, 0.98, 0.99, 0.999, 0.9999)


def _edges() -> Any:
    """Even steps in asinh(log odds), since naive Bayes ranks events as far out as 1e-300 and 1 - 1e-16."""
    odds = np.exp(np.sinh(np.arange(-7.25, 4.3, 0.005)))
    return np.sort(np.concatenate([odds / (1 + odds), ROUND_SCORES, [5e-324, 1.0]]))


# Each bin's lowest score. Saved scores and rules hold counts by these bins, so they must not change.
EDGES = _edges()
BINS = len(EDGES)


def bins_of(scores: Any) -> Any:
    return np.searchsorted(EDGES, scores, side="right") - 1


def from_the_top(counts: Any) -> Any:
    """For each bin, the sum of it and all higher ones."""
    return np.cumsum(counts[..., ::-1], axis=-1)[..., ::-1]


def class_name(label: Any, classes: Container[str]) -> str:
    """The name of the label's class. 1, 1.0 and true are one class, named as whichever came first."""
    if type(label) is str:
        return label
    if not isinstance(label, int | float):
        return label_text(label)
    return next((name for name in _spellings(label) if name in classes), _spellings(label)[0])


def is_among(label: Any, names: Collection[str]) -> bool:
    """Whether an option that lists these names means the label's class."""
    return spelt_as_in(names, class_name(label, names)) in names


def positive_class(name: str, classes: Collection[str]) -> str:
    """The class that `--positive` means, which has to be given as text."""
    if name in classes:
        return name
    value = literal(name.lower())
    meant = class_name(value, classes) if isinstance(value, int | float) else name
    meant = spelt_as_in(classes, meant)
    return meant if meant in classes else name


def missing_positive(name: str | None, classes: Collection[str]) -> str | None:
    """The message for a `--positive` that is none of these classes."""
    if name is None or not classes or positive_class(name, classes) in classes:
        return None
    listed = ", ".join(map(quote, sorted(classes)[:10])) + ", …" * (len(classes) > 10)
    return f"--positive {quote(name)} is not among the classes so far: {listed}"


@functools.lru_cache(maxsize=4096, typed=True)
def _spellings(label: float) -> list[str]:
    twins = (int(label), float(label), bool(label), -float(label)) if abs(label) <= 1e100 else ()
    equals = [twin for twin in twins if twin == label]
    texts = [label_text(spelling) for spelling in (label, *equals)]
    # An option may spell a bool as the user's table does.
    return texts + [str(label), str(label).upper()] * isinstance(label, bool)
