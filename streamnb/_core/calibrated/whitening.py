"""Coordinates in which a vector's covariance is the identity, so that plain distance is Mahalanobis distance.

Long vectors are cut into blocks, and only the covariances within a block count. That bounds the time and the
memory. A matrix is stored as its blocks' lower triangles, row after row.

These loops do not call BLAS, whose threads would spin between events, and whose rounding differs by machine.
"""

from typing import Final

import cython
import numpy as np

from ..arrays import Array, Floats, floats, view

if not cython.compiled:
    from math import sqrt

MAX_BLOCK: Final = 768


def block_of(width: int) -> int:
    """The size of each block but the last, which may be smaller."""
    blocks = (width + MAX_BLOCK - 1) // MAX_BLOCK
    return (width + blocks - 1) // blocks


def diagonal_of(width: int) -> Array:
    """Where each row ends."""
    return np.cumsum(np.arange(width) % block_of(width) + 1) - 1


def dot(left: Floats, i: int, right: Floats, j: int, size: int) -> float:
    """Of the numbers from these two places on. Eight sums, since the compiler may not reorder a single one."""
    a = b = c = d = e = f = g = h = 0.0
    for _ in range(size >> 3):
        a += left[i] * right[j]
        b += left[i + 1] * right[j + 1]
        c += left[i + 2] * right[j + 2]
        d += left[i + 3] * right[j + 3]
        e += left[i + 4] * right[j + 4]
        f += left[i + 5] * right[j + 5]
        g += left[i + 6] * right[j + 6]
        h += left[i + 7] * right[j + 7]
        i += 8
        j += 8
    total = ((a + c) + (e + g)) + ((b + d) + (f + h))
    for k in range(size & 7):
        total += left[i + k] * right[j + k]
    return total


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
                self.solve(first_row, work, 0, i)
                left = factor[row + i] - dot(work, 0, work, 0, i)
                # Unlearning an outlier can leave rounding errors that no covariance has. Such a row stands alone.
                is_sound = left > 0.5 * least[start + i]
                for j in range(i):
                    factor[row + j] = work[j] if is_sound else 0.0
                factor[row + i] = 1 / sqrt(left if is_sound else max(factor[row + i], least[start + i]))
                row += i + 1

    def solve(self, row: int, values: Floats, at: int, size: int) -> int:
        """Forward substitution in place, with the block that begins at `row`. Returns where its next row begins."""
        factor = self.factor
        for i in range(size):
            values[at + i] = (values[at + i] - dot(factor, row, values, at, i)) * factor[row + i]
            row += i + 1
        return row

    def whiten(self, source: Floats, target: Floats, at: int) -> float:
        """The vector that begins at `at` in `source`, to the same place in `target`. Returns its squared length."""
        for i in range(self.width):
            target[at + i] = source[at + i] - self.origin[i]
        row = start = 0
        while start < self.width:
            row = self.solve(row, target, at + start, min(self.block, self.width - start))
            start += self.block
        return dot(target, at, target, at, self.width)
