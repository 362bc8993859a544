"""How much a field explains: the share of the log loss that a model of that field alone would remove.

A model keeps counts and no samples. So each counted value is taken out in turn, and predicted from the others.
An id then explains nothing, however well it fits the samples that it came with.
"""

from typing import Any, NamedTuple

import numpy as np

from .._core.arrays import Array
from .._core.calibrated.hashed import HashedCounts
from .._core.calibrated.numbers import Numbers
from .._core.calibrated.texts import Texts
from .._core.calibrated.vectors import Vectors
from .._core.calibrated.whitening import block_of
from .._core.columns.column import Column
from .._core.columns.counts import Counts
from .._core.columns.gaussian import Gaussian
from .._core.columns.histogram import Histogram
from .._core.reading.fields import Field

_SMOOTHINGS = (0.03, 0.3, 1, 3, 10, 30, 300)  # in samples that are spread like the classes; the best is taken
_WORD_SMOOTHING = 2.0
_TEMPERATURES = (1, 1.5, 2.5, 4, 8)
# Made-up texts are easier than real ones, whose words repeat each other. So n words of a name count as √n, and
# those past a text's first sentence for less and less. A few texts say nothing of their class at all.
_WORDS_IN_NAME = 4
_WORDS_IN_SENTENCE = 10
_WORD_OVERLAP = 0.015
_STRAY_TEXTS = 0.02
_TEXTS_DRAWN = 200, 3000
_MOST_WORD_SCORES = 1_500_000
_STEPS = np.linspace(-2.5, 2.5, 11)  # in standard deviations from a class's mean
_MOST_BINS = 256
_MOST_MEANS = 100
_FARTHEST = 50  # squared, in standard deviations: real classes overlap more than Gaussians do


class Cells(NamedTuple):
    """For each value and class that met: the value's index, the class's slot, and their count."""

    values: Array
    classes: Array
    counts: Array


def cells_of(table: Counts | HashedCounts | Histogram) -> Cells:
    """The cells come value by value."""
    if isinstance(table, Histogram):
        matrix = table.cells()[2]
        values, classes = np.nonzero(matrix)
        return Cells(values, classes, matrix[values, classes])
    if isinstance(table, Counts):
        lengths, cells = table.vocabulary.chained_cells()
        classes, counts = np.asarray(table.vocabulary.owners)[cells], np.asarray(table.vocabulary.counts)[cells]
    else:
        lengths, classes, counts = table.cells()
    return Cells(np.repeat(np.arange(len(lengths)), lengths), classes, counts)


def explained(field: Field) -> float:
    """From 0 to 1. A field that has both numbers and words gets the sum of what they explain."""
    columns = field.columns()
    unit, classes = columns[0].clock.unit, columns[0].classes
    weights = np.asarray(classes.weights)[: classes.size] / unit
    with np.errstate(all="ignore"):
        gain = sum(_gain(column, weights, unit) for column in columns) + _of_presence(columns, weights, unit)
        share = np.float64(gain) / _prior_loss(weights)
    return min(max(float(share), 0.0), 1.0) if np.isfinite(share) else 0.0


def _gain(column: Column, weights: Array, unit: float) -> float:
    """The log loss that the column saves, summed over all samples."""

    def in_samples(table: Counts | HashedCounts | Histogram) -> Cells:
        cells = cells_of(table)
        kept = cells.counts > 0
        return Cells(cells.values[kept], cells.classes[kept], cells.counts[kept] / unit)

    if isinstance(column, Numbers):
        bulk = column.overview()
        gains = [_of_categories(in_samples(table)) for table in (column.buckets, *column.code_tables())]
        return max(*gains, _gain(bulk, weights, unit) if _is_narrow(bulk) else 0.0)
    if isinstance(column, Gaussian):
        counts, means, variances = np.asarray(column.moments)[: len(weights), :3].T
        return _of_moments(counts[counts > 0] / unit, means[counts > 0], variances[counts > 0])
    if isinstance(column, Vectors):
        return _of_vectors(column, unit)
    assert isinstance(column, Counts | Histogram)
    cells = in_samples(column)
    samples = weights  # that have the field: all, unless the column counts them
    if isinstance(column, Texts) and column.presence is not None:
        samples = np.minimum(column.presence.weights() / unit, weights)
    if cells.counts.sum() <= 1.001 * samples.sum():
        return _of_categories(cells)
    # A short text is also counted whole, which is exact for those that come again.
    wholes = in_samples(column.wholes) if isinstance(column, Texts) and column.wholes is not None else None
    return max(_of_texts(cells, samples), _of_categories(wholes) if wholes else 0.0)


def _of_presence(columns: list[Column], weights: Array, unit: float) -> float:
    """That the field is there at all. The naive models weigh that only for a flag that is sent when set."""
    present = np.zeros(len(weights))
    for column in columns:
        if isinstance(column, Numbers):
            counts = np.asarray(column.buckets.totals)
        elif isinstance(column, Vectors):
            counts = np.asarray(column.weights)
        elif isinstance(column, Texts) and column.presence is not None:
            counts = column.presence.weights()
        elif isinstance(column, Counts) and len(tokens := column.vocabulary.tokens) == 1 and tokens[0] is True:
            counts = np.asarray(column.vocabulary.totals)
        else:
            return 0.0
        present += counts[: len(weights)] / unit
    table = np.array([np.minimum(present, weights), weights - present])
    values, classes = np.nonzero(table > 1e-9)
    return _of_categories(Cells(values, classes, table[values, classes]))


def _is_narrow(column: Any) -> bool:
    """Whether its values lie too close together for buckets of half an octave, as latitudes do."""
    counts, means, variances = np.asarray(column.moments)[: column.classes.size, :3].T
    return bool(counts @ variances < counts @ (means / 3) ** 2)


def _prior_loss(weights: Array) -> float:
    weights = weights[weights > 0]
    return float(weights @ np.log(weights.sum() / weights))


def _of_categories(cells: Cells) -> float:
    values, classes, counts = cells
    if not len(counts):
        return 0.0
    prior = (np.bincount(classes, counts) / counts.sum())[classes]
    own = np.minimum(counts, 1)
    right, all_ = counts - own, np.bincount(values, counts)[values] - own
    return max(0.0, *(float(counts @ np.log((right / prior + s) / (all_ + s))) for s in _SMOOTHINGS))


def _of_moments(counts: Array, means: Array, variances: Array) -> float:
    """As Gaussians of one variance: a class's own variance mostly tells whether it has had an extreme value."""
    total = counts.sum()
    if len(counts) < 2 or total <= len(counts):
        return 0.0
    offsets = means - means[counts.argmax()]
    offsets -= counts @ offsets / total
    within, between = counts @ variances / (total - len(counts)), counts @ offsets**2
    if not between > (by_chance := (len(counts) - 1) * within):
        return 0.0
    offsets *= np.sqrt(1 - by_chance / between)
    spread = max(np.sqrt(within), 1e-9 * np.abs(offsets).max())
    edges = np.unique(offsets[:, None] + spread * _STEPS)
    edges = np.concatenate([[-np.inf], edges[:: len(edges) // _MOST_BINS + 1], [np.inf]])
    below = (1 + np.tanh(0.85 * (edges[:, None] - offsets) / spread)) / 2  # within 0.01 of the normal distribution
    expected = np.diff(below, axis=0) * counts
    return float(np.nansum(expected * np.log(expected / expected.sum(axis=1, keepdims=True) * total / counts)))


def _of_vectors(column: Vectors, unit: float) -> float:
    """From the distances between the commonest classes' means, less what their own noise accounts for.

    The whitening was fitted to these very samples. With few of them for each dimension, new ones spread wider.
    """
    weights = np.asarray(column.weights)
    slots = np.argsort(-weights, kind="stable")[: min(np.count_nonzero(weights), _MOST_MEANS)]
    centres, counts = column.whitened_means()[slots], weights[slots] / unit
    products = np.einsum("ij,kj->ik", centres, centres)
    worth = np.clip(weights[slots] ** 2 / np.asarray(column.squares)[slots], 1, 1e9)  # in samples of equal weight
    spread = 1 + min(block_of(column.width) / max((worth - 1).sum(), 1), 1)
    noises = spread * column.width * (1 / worth[:, None] + 1 / worth)
    apart = (products.diagonal()[:, None] + products.diagonal() - 2 * products - noises).clip(0)
    apart *= apart / (apart + noises) / spread  # a line between noisy means points partly the wrong way
    overlaps = np.exp(-apart / (1 + apart / _FARTHEST) / 4)
    np.fill_diagonal(overlaps, 1)
    return float(-counts @ np.log(overlaps @ counts / counts.sum()) * weights.sum() / weights[slots].sum())


def _of_texts(cells: Cells, samples: Array) -> float:
    """Texts are made up of each class's words, and judged by the counts without them."""
    totals = np.bincount(cells.classes, cells.counts, len(samples))
    samples = np.minimum(samples, totals)
    slots = np.flatnonzero(samples > 1e-200 * totals)  # or the length of its texts would overflow
    lengths = totals[slots] / samples[slots]
    prior = samples[slots] / samples.sum()
    are_names = prior @ lengths <= _WORDS_IN_NAME
    lengths = (
        np.sqrt(lengths)
        if are_names
        else lengths / (1 + _WORD_OVERLAP * (lengths - _WORDS_IN_SENTENCE).clip(min=0))
    )
    count = int(np.clip(_MOST_WORD_SCORES / (len(slots) * (prior @ lengths)), *_TEXTS_DRAWN))
    truth = np.searchsorted(np.cumsum(prior), (np.arange(count) + 0.5) / count)
    random = np.random.default_rng(0)
    sizes = (lengths[truth] + random.random(count)).astype(int)
    texts = np.repeat(np.arange(count), sizes)

    # Laid end to end by class, the counts make a line on which each class has its own stretch to draw from.
    by_class = np.argsort(cells.classes, kind="stable")
    places = np.cumsum(totals)[slots][truth[texts]] - totals[slots][truth[texts]] * random.random(len(texts))
    drawn = by_class[np.searchsorted(np.cumsum(cells.counts[by_class]), places).clip(max=len(by_class) - 1)]
    words, word_of_draw = np.unique(cells.values[drawn], return_inverse=True)
    rows, wanted = np.zeros((len(words), len(totals)), "f4"), np.isin(cells.values, words)
    rows[np.searchsorted(words, cells.values[wanted]), cells.classes[wanted]] = cells.counts[wanted]
    seen = rows[:, slots][word_of_draw]
    seen[np.arange(len(texts)), truth[texts]] -= np.minimum(cells.counts[drawn], 1)

    smoothing = (_WORD_SMOOTHING * totals[slots] / totals.sum()).astype("f4")
    evidence = np.add.reduceat(np.log1p(seen.clip(min=0) / smoothing), np.cumsum(sizes) - sizes)
    gains, strays = [], 0.0 if are_names else _STRAY_TEXTS
    for temperature in _TEMPERATURES:
        odds = np.exp((evidence - evidence.max(axis=1, keepdims=True)) / temperature)
        lifts = (1 - strays) * odds / (odds @ prior)[:, None] + strays + 1e-15
        gains.append(
            np.mean((1 - strays) * np.log(lifts[np.arange(count), truth]) + strays * np.log(lifts) @ prior)
        )
    return max(0.0, float(max(gains) * samples.sum()))
