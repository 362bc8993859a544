"""The correction that the networks and the summary both make to mutual information."""

from typing import Any

import numpy as np


def by_chance(rows: Any, columns: Any) -> Any:
    """Samples times mutual information, as expected of an independent table of this shape (Miller and Madow)."""
    return np.maximum(rows - 1, 0) * np.maximum(columns - 1, 0) / 2
