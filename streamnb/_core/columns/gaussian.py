"""The Gaussian event model: Welford's moments, for one value and for blocks of rows."""

from typing import Any, Final

import cython
import numpy as np

from ..arrays import Array, Floats, Ints, close_gap, floats, resized, size_of
from ..classes import Classes
from ..state import MAX_STORED, GaussianState, pack, require, unpack
from .column import Column
from .drafts import Drafts

if not cython.compiled:
    from math import exp, log

    # The moments of a class. M2 is kept as M2 / n, which neither overflows nor needs rescaling.
    # BLUR bounds the rounding error that unlearning has left in M2.
    WEIGHT, MEAN, VARIANCE, BLUR = range(4)

TILE: Final = 128
TINY: Final = 1e-300
TWO_PI: Final = 6.283185307179586


def joined_mean(mean: float, other: float, keep: float, share: float) -> float:
    """Steps from the heavier group's mean, so that a faded outlier leaves no rounding error behind."""
    return mean + share * (other - mean) if share <= keep else other - keep * (other - mean)


def joined_variance(variance: float, other: float, delta: float, keep: float, share: float) -> float:
    """Chan's update: two groups with these shares of the weight, whose means lie `delta` apart."""
    return keep * (variance + share * delta * delta) + share * other


def log_peak(variance: float) -> float:
    return -0.5 * log(TWO_PI * variance)


def curvature(variance: float) -> float:
    return 0.5 / variance


def log_density(delta: float, peak: float, bend: float) -> float:
    return peak - delta * delta * bend


class Moments(Column):
    """A row of moments for each slot."""

    moments: Floats

    def join(self, slot: int, weight: float, mean: float, variance: float) -> None:
        """Add a group of samples. One sample has no variance; a negative weight removes it."""
        held = self.moments[slot, WEIGHT]
        total = held + weight
        self.shift(slot, total, held / total, weight / total, mean, variance)

    def join_both(self, twin: "Moments", slot: int, weight: float, number: float, other: float) -> None:
        """Add a number here, and another to moments that have the same weights."""
        held = self.moments[slot, WEIGHT]
        total = held + weight
        keep, share = held / total, weight / total
        self.shift(slot, total, keep, share, number, 0.0)
        twin.shift(slot, total, keep, share, other, 0.0)

    def shift(self, slot: int, total: float, keep: float, share: float, mean: float, variance: float) -> None:
        old_mean = self.moments[slot, MEAN]
        old_variance = self.moments[slot, VARIANCE]
        self.moments[slot, WEIGHT] = total
        self.moments[slot, MEAN] = joined_mean(old_mean, mean, keep, share)
        self.moments[slot, VARIANCE] = joined_variance(old_variance, variance, mean - old_mean, keep, share)

    def remove(self, slot: int, weight: float, number: float, variance: float, left: float) -> None:
        """Take out a group of samples with this mean and variance, which leaves the weight `left`."""
        held = self.moments[slot, WEIGHT]
        if left == 0:
            for moment in range(4):
                self.moments[slot, moment] = 0.0
            return
        mean = self.moments[slot, MEAN]
        cancelled = self.moments[slot, VARIANCE] + abs(mean * (number - mean)) * (weight / left)
        self.moments[slot, BLUR] = min(self.moments[slot, BLUR] + 2e-15 * cancelled * held, MAX_STORED)
        self.join(slot, -weight, number, variance)
        self.moments[slot, MEAN] = max(-1e100, min(self.moments[slot, MEAN], 1e100))
        if self.moments[slot, VARIANCE] <= self.moments[slot, BLUR] / left:
            self.moments[slot, VARIANCE] = 0.0

    def deduct_row(self, row: int, weight: float, mean: float, variance: float) -> None:
        held = self.moments[row, WEIGHT]
        if weight := self.clock.covered(held, weight):
            self.remove(row, weight, mean, variance, self.clock.subtract(held, weight))


class Gaussian(Moments):
    def __init__(self, classes: Classes, var_prior: float, var_smoothing: float, ddof: float) -> None:
        Column.__init__(self, classes)
        self.reserves = False
        self.var_prior = var_prior
        self.var_smoothing = var_smoothing
        self.ddof = ddof
        self.moments = floats((classes.capacity, 4))
        self.pooled_weight = self.pooled_mean = self.pooled_variance = 0.0
        self.centre = self.spread = 0.0

    def learn(self, number: float, place: int, slot: int, weight: float) -> int:
        self.join(slot, weight, number, 0.0)
        return 0

    def pool(self, size: int) -> bool:
        """Find the mean and variance over all classes. False if the field does not vary."""
        heaviest = 0
        for c in range(1, size):
            if self.moments[c, WEIGHT] > self.moments[heaviest, WEIGHT]:
                heaviest = c
        # Measuring from one of the means keeps a constant field's variance exactly zero.
        origin = self.moments[heaviest, MEAN]
        total = 0.0
        shift = 0.0
        blur = 0.0
        for c in range(size):
            weight = self.moments[c, WEIGHT]
            if weight > self.clock.floor:
                total += weight
                shift += weight * (self.moments[c, MEAN] - origin)
                blur += self.moments[c, BLUR]
        if total == 0:
            return False
        shift /= total
        self.pooled_weight = total
        self.pooled_mean = origin + shift
        variance = 0.0
        for c in range(size):
            weight = self.moments[c, WEIGHT]
            if weight > self.clock.floor:
                delta = self.moments[c, MEAN] - origin - shift
                variance += weight / total * (self.moments[c, VARIANCE] + delta * delta)
        self.pooled_variance = variance
        # Nearly faded samples can leave a variance below the mean's rounding error, which counts as zero.
        faded = self.clock.floor * origin * origin
        return variance > TINY + faded and (blur == 0 or variance > blur / total)

    def degrees(self, slot: int) -> float:
        return max(self.moments[slot, WEIGHT] - self.ddof * self.clock.unit, 0.0)

    def unsmoothed(self, slot: int) -> tuple[float, float, float]:
        """One class's own mean, variance and weight."""
        weight, mean, spread, _ = np.asarray(self.moments)[slot].tolist()
        variance = spread * (weight / self.degrees(slot)) if self.degrees(slot) else 0.0
        return mean, variance, weight / self.clock.unit

    def shape(self, slot: int) -> None:
        """Set `centre` and `spread` to one class's mean and smoothed variance. Call `pool` first."""
        weight = self.moments[slot, WEIGHT]
        variance = self.pooled_variance
        self.centre = self.pooled_mean
        if weight > self.clock.floor:
            self.centre = self.moments[slot, MEAN]
            prior = self.var_prior * self.clock.unit
            degrees = self.degrees(slot) + prior
            if degrees > 0:
                own = self.moments[slot, VARIANCE] * (weight / degrees)
                variance = max(own + variance * (prior / degrees + self.var_smoothing), TINY)
        self.spread = variance

    def score(self, number: float, item: Any) -> int:
        # Given a constant, the compiler makes a version with no loops, which is twice as fast.
        size = self.classes.size
        return self.score_classes(number, 2) if size == 2 else self.score_classes(number, size)

    def score_classes(self, number: float, size: int) -> int:
        if not self.pool(size):
            return 0
        for c in range(size):
            self.shape(c)
            # The log peak is left to `Classes.settle`, which takes one logarithm for all fields.
            scale = self.classes.scales[c] * (TWO_PI * self.spread)
            peak = 0.0
            if 1e-200 < scale < 1e200:
                self.classes.scales[c] = scale
            else:
                peak = log_peak(self.spread)
            self.classes.scores[c] += log_density(number - self.centre, peak, curvature(self.spread))
        return 1

    def draft(self, number: float, drafts: Drafts, place: int) -> int:
        """Twice `score`, which spares a root, up to a constant. Returns where it starts, or -1 for no evidence."""
        if drafts.width == 2:
            return self.draft_classes(number, drafts, place, 2)
        return self.draft_classes(number, drafts, place, drafts.width)

    def draft_classes(self, number: float, drafts: Drafts, place: int, size: int) -> int:
        if not self.pool(size):
            return -1
        start = drafts.add(place)
        for c in range(size):
            self.shape(c)
            precision = 1 / self.spread
            drafts.scores[start + c] = log_density(number - self.centre, 0.0, precision)
            drafts.factors[start + c] = precision
        return start

    def present(self, slot: int) -> float:
        return self.moments[slot, WEIGHT]

    def holds(self, observations: list[tuple[float, Any]], slot: int, weight: float) -> bool:
        return self.clock.covers(self.moments[slot, WEIGHT], weight * len(observations))

    def likely_holds(self, observations: list[tuple[float, Any]], slot: int, weight: float) -> bool:
        """Only the weight that the curve has that far from its mean: taking more could wipe out the variance."""
        variance = max(self.moments[slot, VARIANCE], TINY)
        squares = max([(number - self.moments[slot, MEAN]) ** 2 for number, _ in observations])
        share = 0.5 * exp(-0.5 * squares / variance) if squares else 1.0
        return self.clock.covers(share * self.moments[slot, WEIGHT], weight * len(observations))

    def unlearn(self, number: float, place: int, slot: int, weight: float) -> None:
        self.remove(slot, weight, number, 0.0, self.clock.subtract(self.moments[slot, WEIGHT], weight))

    def rescale(self, factor: float) -> None:
        for c in range(self.classes.size):
            self.moments[c, WEIGHT] *= factor
            self.moments[c, BLUR] *= factor
            if self.moments[c, WEIGHT] <= self.clock.dust:
                for moment in range(4):
                    self.moments[c, moment] = 0.0

    def widen(self) -> None:
        self.moments = resized(self.moments, self.classes.capacity)

    def drop_class(self, slot: int) -> None:
        close_gap(self.moments, slot)

    def is_empty(self) -> bool:
        weight = 0.0
        for c in range(self.classes.size):
            weight += self.moments[c, WEIGHT]
        return weight == 0

    def memory(self) -> int:
        return size_of(self.moments)

    def state(self) -> GaussianState:
        return GaussianState(pack(np.asarray(self.moments)[: self.classes.size]))

    def absorb(self, state: Any, slots: Array, factor: float) -> None:
        require(isinstance(state, GaussianState), "a Gaussian field holds other statistics")
        rows = unpack(state.moments, 4 * len(slots), low=-2e100).reshape(-1, 4).tolist()
        for slot, (weight, mean, variance, blur) in zip(slots.tolist(), rows, strict=True):
            require(min(weight, variance, blur) >= 0 and mean <= 2e100, "a moment is out of range")
            if weight * factor > self.clock.dust:
                self.join(slot, weight * factor, mean, variance)
                np.asarray(self.moments)[slot, BLUR] += blur * factor

    def deduct(self, state: Any, slots: Array, factor: float) -> None:
        rows = np.frombuffer(state.moments, "<f8").reshape(-1, 4).tolist()
        for slot, (weight, mean, variance, _) in zip(slots.tolist(), rows, strict=True):
            self.deduct_row(slot, weight * factor, mean, variance)

    def shapes(self) -> Array:
        """Centre, log peak and curvature of each class; all zero where the field is no evidence."""
        shapes = np.zeros((3, self.classes.size))
        if self.pool(self.classes.size):
            for c in range(self.classes.size):
                self.shape(c)
                shapes[:, c] = self.centre, log_peak(self.spread), curvature(self.spread)
        return shapes


def learn_block(rows: Floats, width: int, slots: Ints, weights: Floats, moments: Floats) -> None:
    """`Gaussian.learn` for rows of `width` values. `moments` is indexed by class, moment and column."""
    for i in range(len(slots)):
        c = slots[i]
        weight = weights[i]
        # Free of branches, so that the compiler vectorises it: a missing value joins with no weight.
        for j in range(width):
            given = rows[i, j]
            held = moments[c, WEIGHT, j]
            mean = moments[c, MEAN, j]
            added = weight if given == given else 0.0
            value = given if given == given else mean
            total = held + added
            divisor = total if total > 0 else 1.0
            keep = held / divisor
            share = added / divisor
            moments[c, WEIGHT, j] = total
            moments[c, MEAN, j] = joined_mean(mean, value, keep, share)
            moments[c, VARIANCE, j] = joined_variance(moments[c, VARIANCE, j], 0.0, value - mean, keep, share)


def learn_full_block(rows: Floats, width: int, slots: Ints, weights: Floats, moments: Floats) -> None:
    """`learn_block` where no value is or ever was missing, so that a row's columns share their divisions."""
    for i in range(len(slots)):
        c = slots[i]
        total = moments[c, WEIGHT, 0] + weights[i]
        keep = moments[c, WEIGHT, 0] / total
        share = weights[i] / total
        for j in range(width):
            value = rows[i, j]
            mean = moments[c, MEAN, j]
            moments[c, WEIGHT, j] = total
            moments[c, MEAN, j] = joined_mean(mean, value, keep, share)
            moments[c, VARIANCE, j] = joined_variance(moments[c, VARIANCE, j], 0.0, value - mean, keep, share)


def score_block(rows: Floats, shapes: Floats, prior: Floats, scores: Floats) -> bool:
    """`Gaussian.score` for rows of values. `shapes` is indexed by column, parameter and class.

    Returns whether all values are within the limit.
    """
    # A tile of rows is turned on its side, so that the inner loop is a vector in the fastest cache.
    column = floats(TILE)
    sums: Floats = np.zeros((len(prior), TILE))
    for tile in range((len(rows) + TILE - 1) // TILE):
        start = tile * TILE
        height = min(TILE, len(rows) - start)
        for c in range(len(prior)):
            for i in range(height):
                sums[c, i] = prior[c]
        for j in range(len(shapes)):
            for i in range(height):
                value = rows[start + i, j]
                if abs(value) > 1e100:
                    return False
                column[i] = value
            for c in range(len(prior)):
                centre = shapes[j, 0, c]
                peak = shapes[j, 1, c]
                bend = shapes[j, 2, c]
                for i in range(height):
                    term = log_density(column[i] - centre, peak, bend)
                    sums[c, i] += term if term == term else 0.0
        for i in range(height):
            for c in range(len(prior)):
                scores[start + i, c] = sums[c, i]
    return True
