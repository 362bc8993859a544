"""A network's bins: runs of a histogram's cells."""

import numpy as np

from ..arrays import Array
from ..columns.histogram import Histogram

MAX_BINS = 10
# Changing bins costs a node all counts but the remembered rows', so it must gain this much entropy.
_WORTH_REBINNING = 0.2


def bin_count(samples: float, classes: int) -> int:
    return int(np.clip(1.2 * (samples / max(classes, 1)) ** (1 / 3), 3, MAX_BINS))


def _shares(counts: Array) -> Array:
    """Half by weight and half by class, so that a rare class has bins of its own."""
    totals = counts.sum(axis=0)
    present = totals > 0
    shares: Array = counts.sum(axis=1) / totals.sum() + (counts[:, present] / totals[present]).mean(axis=1)
    return shares / 2


def best_edges(histogram: Histogram, bins: int) -> Array:
    """Bins of about equal share. A value that is frequent enough gets a bin to itself."""
    lows, highs, counts = histogram.cells()
    if len(lows) <= bins:
        ends = list(range(len(lows) - 1))
    else:
        shares = _shares(counts)
        heavy = shares >= 1 / bins
        target = shares[~heavy].sum() / max(bins - heavy.sum(), 1)
        ends, filled = [], 0.0
        for cell, (share, following) in enumerate(zip(shares.tolist(), shares[1:].tolist(), strict=False)):
            filled += share
            # The margin keeps rounding from deciding between equal shares.
            if (
                heavy[cell]
                or (heavy[cell + 1] and filled > target / 4)
                or filled + following / 2 > target * 1.000001
            ):
                ends.append(cell)
                filled = 0.0
    below, above = highs[ends[: bins - 1]], lows[1:][ends[: bins - 1]]
    middle = below + (above - below) / 2
    return np.where(middle < above, middle, below)


def is_worth_rebinning(histogram: Histogram, old: Array, new: Array) -> bool:
    lows, _, counts = histogram.cells()
    shares = _shares(counts)

    def entropy(edges: Array) -> float:
        bins = np.bincount(np.searchsorted(edges, lows), shares)
        return float(-bins[bins > 0] @ np.log(bins[bins > 0]))

    return entropy(new) > entropy(old) + _WORTH_REBINNING
