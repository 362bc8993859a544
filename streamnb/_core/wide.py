"""Long loops, which use wider vector instructions where the CPU has them.

Each element is worked out by itself, in plain arithmetic, so the results are the same at any width.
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


def add_logs(sums: Floats, factors: Floats, size: int) -> None:
    for i in range(size):
        sums[i] += log_of(factors[i])
