"""Whether rows are sorted by class. A model that learns weights from such rows learns to repeat the last label."""

import itertools
import math
from collections.abc import Iterable
from typing import Any

_LEAST_SURPRISE = 20.0  # shuffled rows fall into blocks with a chance below e to the minus this
_MOST_CLASSES = 100_000


class ClassBlocks:
    """Follows the labels. Sorted means one block for each class: in a stream with runs, classes come back."""

    def __init__(self) -> None:
        self._sizes: dict[Any, int] = {}
        self._current: Any = None
        self._is_mixed = False

    def add(self, labels: Iterable[Any]) -> bool:
        """Says whether the rows may still be sorted. Once they cannot, it reads no more labels."""
        for label, run in () if self._is_mixed else itertools.groupby(labels):
            if label is None or label == "" or isinstance(label, dict):
                continue
            label = repr(label) if isinstance(label, list) else label
            if _folded(label) != _folded(self._current):  # spreadsheets sort without regard to case
                if label in self._sizes or len(self._sizes) == _MOST_CLASSES:
                    self._is_mixed = True
                    break
                self._current = label
            self._sizes[self._current] = self._sizes.get(self._current, 0) + sum(1 for _ in run)
        return not self._is_mixed

    def are_sorted(self) -> bool:
        """Of the n! orders of n rows, k! × the product of each size's factorial have k classes in blocks."""
        sizes = self._sizes.values()
        in_blocks = math.lgamma(len(sizes) + 1) + sum(math.lgamma(size + 1) for size in sizes)
        return not self._is_mixed and math.lgamma(sum(sizes) + 1) - in_blocks > _LEAST_SURPRISE


def is_sorted_by_class(labels: Iterable[Any]) -> bool:
    blocks = ClassBlocks()
    return blocks.add(labels) and blocks.are_sorted()


def _folded(label: Any) -> Any:
    return label.strip().casefold() if isinstance(label, str) and len(label) > 2 else label
