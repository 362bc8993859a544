"""Whether rows are sorted by class. A model that learns weights from such rows learns to repeat the last label."""

import dataclasses
import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any

_LEAST_SURPRISE = 20.0  # shuffled rows fall into blocks with a chance below e to the minus this
_MOST_CLASSES = 100_000
_MOST_ASTRAY = 0.15  # of as many rows as the commonest class leaves, or any skewed stream would be sorted
_WIDEST_GAP = 3  # so many rows of other classes do not end a block
_MOST_BLOCKS = 4
_LONG_BLOCK = 25
_PATIENCE = 2048


@dataclasses.dataclass(slots=True)
class _Class:
    size: int = 0
    end: int = 0
    block: int = 0
    longest: tuple[int, ...] = ()  # of the blocks that have ended

    def in_place(self) -> int:
        blocks = sorted([*self.longest, self.block])[-_MOST_BLOCKS:]
        return max(blocks[-1], sum(size for size in blocks if size >= _LONG_BLOCK))


class ClassBlocks:
    """Follows the labels. Sorted means that nearly all of each class is in one block, or in a few long ones.

    In a stream with runs, classes keep coming back. After `patience` returns, the rows so far must be sorted.
    """

    def __init__(self, patience: int = _PATIENCE) -> None:
        self._classes: dict[Any, _Class] = {}
        self._rows = self._returns = 0
        self._patience = patience
        self._is_mixed = False

    def add(self, labels: Iterable[Any]) -> bool:
        """Says whether the rows may still be sorted. Once they cannot, it reads no more labels."""
        for label, run in () if self._is_mixed else itertools.groupby(labels):
            if label is None or label == "" or isinstance(label, dict):
                continue
            key = _folded(repr(label) if isinstance(label, list) else label)
            own = self._classes.get(key) or self._classes.setdefault(key, _Class(end=self._rows))
            gap, size = self._rows - own.end, sum(1 for _ in run)
            if gap > _WIDEST_GAP:
                own.longest, own.block = tuple(sorted([*own.longest, own.block])[-_MOST_BLOCKS:]), 0
            own.size, own.block = own.size + size, own.block + size
            own.end = self._rows = self._rows + size
            self._returns += gap > 0
            if self._returns > self._patience or len(self._classes) > _MOST_CLASSES:
                self._patience *= 2
                self._is_mixed = len(self._classes) > _MOST_CLASSES or not self.are_sorted()
                if self._is_mixed:
                    break
        return not self._is_mixed

    def are_sorted(self) -> bool:
        """Of the n! orders of n rows, k! × the product of each size's factorial have k classes in blocks.

        Each return of a class multiplies them by the choice of its place and of its class.
        """
        rows, returns, sizes = self._rows, self._returns, [own.size for own in self._classes.values()]
        astray = max(rows - sum(own.in_place() for own in self._classes.values()), returns / 2)
        if self._is_mixed or len(sizes) < 2 or astray > _MOST_ASTRAY * (rows - max(sizes)):
            return False
        in_blocks = math.lgamma(len(sizes) + 1) + sum(math.lgamma(size + 1) for size in sizes)
        surprise = math.lgamma(rows - returns + 1) + math.lgamma(returns + 1) - in_blocks
        return surprise - returns * math.log(len(sizes) - 1) > _LEAST_SURPRISE


def is_sorted_by_class(labels: Sequence[Any]) -> bool:
    blocks = ClassBlocks(min(len(labels) // 10 + 16, _PATIENCE))  # a small batch is soon judged
    return blocks.add(labels) and blocks.are_sorted()


def _folded(label: Any) -> Any:
    """Spreadsheets sort without regard to case."""
    return label.strip().casefold() if isinstance(label, str) and len(label) > 2 else label
