"""Coordinates in which a vector's covariance is the identity, so that plain distance is Mahalanobis distance.

Long vectors are cut into blocks, and only the covariances within a block count. That bounds the time and the
memory. A matrix is stored as its blocks' lower triangles, row after row.

It does not call BLAS, whose threads would spin between events, and whose rounding differs by machine.
"""

from typing import Final

import cython
import numpy as np

from ..arrays import Array, Floats, floats, view

if not cython.compiled:
    from math import sqrt

    from ..wide import dot, onward

MAX_BLOCK: Final = 768


def block_of(width: int) -> int:
    """The size of each block but the last, which may be smaller."""
    blocks = (width + MAX_BLOCK - 1) // MAX_BLOCK
    return (width + blocks - 1) // blocks


def diagonal_of(width: int) -> Array:
    """Where each row ends."""
    return np.cumsum(np.arange(width) % block_of(width) + 1) - 1


class Whitening:
    """`factor` is the covariance's Cholesky factor, with its diagonal inverted."""

    def __init__(self, origin: Array, factor: Array) -> None:
        self.origin: Floats = view(origin)
        self.factor: Floats = view(factor)
        self.width = len(origin)
        self.block = block_of(self.width)

    def factorise(self, least: Floats) -> None:
        """Turn `factor` from a covariance into its factor. No direction's variance is truly under `least`."""
        factor, row, work = self.factor, 0, floats(self.block)
        for start in range(0, self.width, self.block):
            first_row = row
            for i in range(min(self.block, self.width - start)):
                for j in range(i):
                    work[j] = factor[row + j]
                self.solve(first_row, onward(work, 0), i)
                left = factor[row + i] - dot(onward(work, 0), onward(work, 0), i)
                # Unlearning an outlier can leave rounding errors that no covariance has. Such a row stands alone.
                is_sound = left > 0.5 * least[start + i]
                for j in range(i):
                    factor[row + j] = work[j] if is_sound else 0.0
                factor[row + i] = 1 / sqrt(left if is_sound else max(factor[row + i], least[start + i]))
                row += i + 1

    def solve(self, row: int, values: Floats, size: int) -> int:
        """Forward substitution in place, with the block that begins at `row`. Returns where its next row begins."""
        for i in range(size):
            values[i] = (values[i] - dot(onward(self.factor, row), values, i)) * self.factor[row + i]
            row += i + 1
        return row

    def whiten(self, source: Floats, target: Floats, at: int) -> float:
        """From `at` on in `source`, to the same place in `target`. Returns its squared length."""
        for i in range(self.width):
            target[at + i] = source[at + i] - self.origin[i]
        row = start = 0
        while start < self.width:
            row = self.solve(row, onward(target, at + start), min(self.block, self.width - start))
            start += self.block
        return dot(onward(target, at), onward(target, at), self.width)
