"""Long loops, which use wider vector instructions where the CPU has them.

They spell out the order of their arithmetic, so the results are the same at any width.
"""

from typing import Any

import cython
import numpy as np

from .arrays import Floats

if not cython.compiled:
    from math import log as log_of

    # Compiled, these give pointers, which cost far less to pass than a view does.
    onward: Any = lambda values, start: values[start:]  # noqa: E731 (inline in the .pxd file)
    row_in: Any = lambda values, row: np.asarray(values)[row].data  # noqa: E731
    row_from: Any = lambda values, row, start: np.asarray(values)[row, start:].data  # noqa: E731


def add_logs(sums: Floats, factors: Floats, size: int) -> None:
    for i in range(size):
        sums[i] += log_of(factors[i])


def mix_in(values: Floats, keep: float, others: Floats, share: float, size: int) -> None:
    for i in range(size):
        values[i] = keep * values[i] + share * others[i]


def add_distances(sums: Floats, values: Floats, value: float, scale: float, cap: float, size: int) -> None:
    for i in range(size):
        gap = (values[i] - value) * scale
        square = gap * gap
        sums[i] += square if square < cap else cap  # a missing value is far away


def dot(left: Floats, right: Floats, size: int) -> float:
    """Eight sums abreast, since the compiler may not reorder a single one."""
    a = b = c = d = e = f = g = h = 0.0
    for block in range(size >> 3):
        i = 8 * block
        a += left[i] * right[i]
        b += left[i + 1] * right[i + 1]
        c += left[i + 2] * right[i + 2]
        d += left[i + 3] * right[i + 3]
        e += left[i + 4] * right[i + 4]
        f += left[i + 5] * right[i + 5]
        g += left[i + 6] * right[i + 6]
        h += left[i + 7] * right[i + 7]
    total = ((a + e) + (c + g)) + ((b + f) + (d + h))
    for i in range(size & ~7, size):
        total += left[i] * right[i]
    return total
