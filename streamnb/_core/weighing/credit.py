"""Sharing a field's evidence out among its tokens, so that their parts add up to it."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..arrays import Array

Parts = dict[Any, Array]  # by token: a score for each class

# Takes the place of a token: the spelling of words that were never learnt, where it is like that of known ones.
NEW_WORDS = "(parts of new words)"
ANY_VALUE = "(any value)"  # likewise: that an optional field is there at all


def add_parts(sums: Parts, parts: Iterable[tuple[Any, Array]]) -> None:
    for token, part in parts:
        sums[token] = sums[token] + part if token in sums else part


def shrunk_to(term: Array, parts: Parts, weight: float) -> Iterable[tuple[Any, Array]]:
    """The term was made of the parts' sum: measured from its best class, scaled and clipped. Do so to each."""
    rows = np.nan_to_num(list(parts.values()), neginf=-1e3)
    rows -= rows[:, [term.argmax()]]
    total = rows.sum(axis=0)
    factors = np.divide(term, total, out=np.zeros_like(total), where=total != 0).clip(0, 1)
    return zip(parts, weight * factors * rows, strict=True)


def credited(evidence: dict[Any, Array], by_member: list[dict[Any, Parts]]) -> dict[Any, Parts]:
    """By field, the tokens' parts over all members."""
    sums: dict[Any, Parts] = {}
    for fields in by_member:
        for path, parts in fields.items():
            add_parts(sums.setdefault(path, {}), parts.items())
    return {path: _adding_up_to(evidence[path], parts) for path, parts in sums.items()}


def _adding_up_to(evidence: Array, parts: Parts) -> Parts:
    """What no token accounts for, such as the trees' view of the field, goes to each by its size."""
    rows = np.array(list(parts.values()))
    sizes = np.ptp(rows, axis=1, keepdims=True) + 1e-12
    return dict(zip(parts, rows + (evidence - rows.sum(axis=0)) * sizes / sizes.sum(), strict=True))
