"""The numbers of a sample as one vector, with a Student-t distribution in each class."""

import math
from typing import Any, Final

import cython
import numpy as np

from ..arrays import Floats, close_gap, floats, ints, resized, size_of
from ..state import CovarianceState, pack, require, unpack
from .memory import Memory

if not cython.compiled:
    from math import log, sqrt

    as_int = int

MAX_WIDTH: Final = 128
MAX_CELLS: Final = 1 << 20
HORIZON: Final = 4000.0  # the most weight that the past keeps against a new sample
# Shrinkage, in samples per dimension: of a class's covariance to the pooled one, and of that to its diagonal.
POOLING: Final = 1.0
SHRINKAGE: Final = 0.5
RIDGE: Final = 0.01  # the share of an axis's overall variance that every class has
POOLED_CAUTION: Final = 0.03  # scales both for the pooled term, which can then see fine differences
FREEDOM: Final = 8.0  # degrees, of the Student-t
REACH: Final = 8.0  # values are clipped to this many standard deviations


class Covariance:
    """Welford's co-moments. Group 0 is pooled over the classes, and class c is group c + 1.

    `factors` are the Cholesky factors as of the last fit, with their diagonals inverted: 0 for an unused axis.
    """

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self.width = self.learnt_width = self.fitted = self.next_fit = self.numeric = self.scanned = 0
        self.axes = ints(MAX_WIDTH)
        self.weights, self.moments, self.log_peaks = floats(0), floats(0), floats(0)
        self.means: Floats = np.zeros((0, 0))
        self.squares: Floats = np.zeros((0, 0, 0))
        self.factors: Floats = np.zeros((0, 0, 0))
        self.point, self.gaps = floats(MAX_WIDTH), floats(MAX_WIDTH)

    def reserve(self, classes: int) -> None:
        while self.scanned < len(self.memory.axes) and self.numeric < MAX_WIDTH:
            self.axes[self.numeric] = self.scanned
            self.numeric += not self.memory.is_category[self.scanned]
            self.scanned += 1
        groups = 4
        while groups <= classes:
            groups += groups // 2
        width = min(self.numeric, as_int(sqrt(MAX_CELLS // groups)))
        if width != self.width or groups > len(self.weights):
            weights, moments = resized(self.weights, groups), resized(self.moments, groups)
            log_peaks, means = resized(self.log_peaks, groups), _reshaped(self.means, (groups, width))
            squares = _reshaped(self.squares, (groups, width, width))
            factors = _reshaped(self.factors, (groups, width, width))
            self.weights, self.moments, self.log_peaks, self.means = weights, moments, log_peaks, means
            self.squares, self.factors, self.width = squares, factors, width

    def read(self) -> None:
        memory = self.memory
        for i in range(self.width):
            axis = self.axes[i]
            value, reach = memory.query[axis], REACH * memory.spreads[axis]
            if value == value:
                value = max(memory.centres[axis] - reach, min(value, memory.centres[axis] + reach))
            self.point[i] = value

    def find_gaps(self, group: int) -> None:
        for i in range(self.width):
            self.gaps[i] = self.point[i] - self.means[group, i] if self.point[i] == self.point[i] else 0.0

    def share_of(self, group: int, weight: float, moment: float) -> float:
        held = min(self.weights[group] * self.memory.fade(self.moments[group]), HORIZON * max(weight, 1.0))
        self.weights[group] = held + weight
        self.moments[group] = moment
        return weight / (held + weight)

    def add_square(self, group: int, keep: float, share: float) -> None:
        for i in range(self.width):
            scaled = share * self.gaps[i]
            for j in range(i, self.width):
                self.squares[group, i, j] = keep * self.squares[group, i, j] + scaled * self.gaps[j]

    def learn(self, slot: int, weight: float, moment: float, classes: int) -> None:
        if self.width < 2 or not self.memory.active_count or weight <= 0:
            return
        self.read()
        self.learnt_width = self.width
        group = slot + 1
        for i in range(self.width):
            if self.squares[group, i, i] == 0 and self.means[group, i] == 0:
                # The first value on this axis is no deviation from a mean.
                known = self.point[i] == self.point[i] and self.weights[group] > 0
                self.means[group, i] = self.point[i] if known else self.memory.centres[self.axes[i]]
        self.find_gaps(group)
        share, pooled_share = self.share_of(group, weight, moment), self.share_of(0, weight, moment)
        for i in range(self.width):
            self.means[group, i] += share * self.gaps[i]
        self.add_square(group, 1 - share, (1 - share) * share)
        self.add_square(0, 1 - pooled_share, (1 - share) * pooled_share)
        if self.memory.seen >= self.next_fit:
            for group in range(classes + 1):
                self.fit(group)
            self.fitted = classes
            self.next_fit = self.memory.seen + min(self.memory.seen // 16 + 1, 256)

    def fit(self, group: int) -> None:
        caution = 1.0 if group else POOLED_CAUTION
        own = self.weights[group] / (self.weights[group] + POOLING * self.width) if group else 0.0
        linked = self.weights[0] / (self.weights[0] + caution * SHRINKAGE * self.width)
        for i in range(self.width):
            for j in range(i, self.width):
                mixed = own * self.squares[group, i, j] + (1 - own) * self.squares[0, i, j]
                self.factors[group, i, j] = mixed if i == j else linked * mixed
        self.log_peaks[group] = 0.0
        for i in range(self.width):
            spread = self.memory.spreads[self.axes[i]]
            inverse = (
                1 / sqrt(max(self.factors[group, i, i], 0.0) + caution * RIDGE * spread * spread)
                if spread > 0
                else 0.0
            )
            self.log_peaks[group] += log(inverse) if inverse > 0 else 0.0
            self.factors[group, i, i] = inverse
            for j in range(i + 1, self.width):
                self.factors[group, i, j] *= inverse
            for k in range(i + 1, self.width):
                part = self.factors[group, i, k]
                for j in range(k, self.width):
                    self.factors[group, k, j] -= part * self.factors[group, i, j]

    def score(self, pooled: bool, scores: Floats, classes: int) -> bool:
        """Score by each class's own covariance, or by the pooled one. False if it gives no term."""
        if not self.fitted:
            return False
        self.read()
        used = 0
        for i in range(self.width):
            used += self.factors[0, i, i] > 0 and self.point[i] == self.point[i]
        if used < 2:
            return False
        for c in range(classes):
            scores[c] = -1e300
            if c + 1 < len(self.weights) and self.weights[c + 1] > 0:
                shape = 0 if pooled or c >= self.fitted else c + 1
                self.find_gaps(c + 1)
                distance = 0.0
                for i in range(self.width):
                    step = self.gaps[i] * self.factors[shape, i, i] if self.point[i] == self.point[i] else 0.0
                    distance += step * step
                    for j in range(i + 1, self.width):
                        self.gaps[j] -= step * self.factors[shape, i, j]
                density = self.log_peaks[shape] - (FREEDOM + used) / 2 * log(1 + distance / FREEDOM)
                # Scaled down, since the estimates' errors add up with the number of dimensions.
                scores[c] = density / sqrt(sqrt(used)) if density > -1e300 else -1e300
        return True

    def drop_class(self, slot: int) -> None:
        if slot + 1 < len(self.weights):
            parts = [self.weights, self.moments, self.log_peaks, self.means, self.squares, self.factors]
            for values in parts:
                close_gap(values, slot + 1)
        self.fitted -= slot < self.fitted

    def memory_used(self) -> int:
        return size_of(self.means, self.squares, self.factors)

    def state(self, classes: int) -> CovarianceState:
        groups, width = classes + bool(classes), min(self.width, self.learnt_width)
        parts = [self.weights, self.moments, self.log_peaks, np.asarray(self.means)[:, :width]]
        weights, moments, log_peaks, means = [pack(np.asarray(part)[:groups]) for part in parts]
        rows, columns = np.triu_indices(width)
        squares = pack(np.asarray(self.squares)[:groups, rows, columns])
        factors = pack(np.asarray(self.factors)[:groups, rows, columns])
        return CovarianceState(
            width, weights, moments, log_peaks, means, squares, factors, self.fitted, self.next_fit
        )

    def restore(self, state: CovarianceState, classes: int) -> None:
        groups, width = len(state.weights) // 8, state.width
        self.reserve(max(groups - 1, 0))
        require(state.fitted < max(groups, 1) <= classes + 1, "covariances of unknown classes")
        require(width <= self.width, "covariances of unknown fields")
        rows, columns = np.triu_indices(width)
        np.asarray(self.weights)[:groups] = unpack(state.weights, groups)
        np.asarray(self.moments)[:groups] = _signed(state.moments, groups)
        np.asarray(self.log_peaks)[:groups] = _signed(state.log_peaks, groups)
        np.asarray(self.means)[:groups, :width] = _signed(state.means, groups, width)
        np.asarray(self.squares)[:groups, rows, columns] = _signed(state.squares, groups, len(rows))
        np.asarray(self.factors)[:groups, rows, columns] = _signed(state.factors, groups, len(rows))
        self.learnt_width, self.fitted, self.next_fit = width, state.fitted, state.next_fit


def _signed(data: bytes, *shape: int) -> Any:
    return unpack(data, math.prod(shape), low=-1e280).reshape(shape)


def _reshaped(values: Any, shape: tuple[int, ...]) -> Any:
    old, new = np.asarray(values), np.zeros(shape)
    shared = tuple(map(slice, map(min, old.shape, shape)))
    new[shared] = old[shared]
    return new
