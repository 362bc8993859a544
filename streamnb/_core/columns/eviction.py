"""Which tokens go when there are too many: ids and counters, and then the lightest of the largest fields."""

from typing import Any

import numpy as np

from ..arrays import Array
from .counts import Counts


def make_room(columns: list[Counts], spendable: list[Counts], limit: int) -> int:
    """Evict down to three quarters of the limit, so that passes are rare. Returns how many went.

    The `spendable` tables go first, down to a sixteenth of it. If that frees another, the `columns` lose nothing.
    """
    size, spare, goal = _size(columns), _size(spendable), limit - limit // 4
    kept = min(spare, max(goal - size, limit // 16))
    evicted = _evict(spendable, spare - kept)
    if size + kept > limit - limit // 16:
        evicted += _evict(columns, size + kept - goal)
    return evicted


def hardly_repeats(column: Any) -> bool:
    """Whether its tokens were seen less than twice on average, as the id of each event is."""
    return bool(column.vocabulary.weights().sum() < 2 * column.clock.unit * column.vocabulary.row_count())


def _size(columns: list[Counts]) -> int:
    return sum([column.vocabulary.row_count() for column in columns])


def _evict(columns: list[Counts], excess: int) -> int:
    sizes = np.array([column.vocabulary.row_count() for column in columns])
    for column, count in zip(columns, _shares(sizes, excess).tolist() if excess else [], strict=False):
        if count:
            column.evict(_lightest(column, count))
    return excess


def _shares(sizes: Array, excess: int) -> Array:
    """Level the largest fields down until `excess` tokens are gone."""
    low, high = 0, int(sizes.max())
    while low < high:
        level = (low + high) // 2
        if np.maximum(sizes - level, 0).sum() > excess:
            low = level + 1
        else:
            high = level
    shares: Array = np.maximum(sizes - low, 0)
    shares[np.flatnonzero(sizes >= low)[: excess - shares.sum()]] += 1
    return shares


def _lightest(column: Counts, count: int) -> Array:
    """The oldest go first among equals."""
    weights = column.vocabulary.weights()
    hits = np.asarray(column.vocabulary.hits)[: len(weights)].astype(int)
    # A few light tokens that keep coming are spared, or none could ever outgrow a heavy vocabulary.
    light = _smallest(weights, count)
    rising = light[hits[light] > 1]
    spared = min(len(rising), len(weights) // 16 + 1, len(weights) - count)
    if spared:
        weights[rising[_smallest(-hits[rising], spared)]] = np.inf
    return _smallest(weights, count).astype("i4")


def _smallest(values: Array, count: int) -> Array:
    """The indexes of the `count` smallest values, in linear time; the earliest win a tie."""
    edge = np.partition(values, count - 1)[count - 1]
    below = np.flatnonzero(values < edge)
    return np.concatenate([below, np.flatnonzero(values == edge)[: count - len(below)]])
