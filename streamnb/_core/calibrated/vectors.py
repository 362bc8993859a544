"""A vector as a Gaussian in each class, with a mean of its own and a covariance that all classes share."""

from typing import Any, Final

import cython
import numpy as np

from ..arrays import Array, Floats, close_gap, floats, ints, resized, size_of, view
from ..classes import Classes
from ..columns.column import Column
from ..state import MAX_STORED, VectorState, pack, require, unpack
from .shrinkage import whitening_of
from .whitening import Whitening, block_of, diagonal_of

if not cython.compiled:
    from math import sqrt

    from ..wide import dot, mix_in, onward

MAX_AGE: Final = 1024
FEW_CLASSES: Final = 8


class Vectors(Column):
    """Welford's moments. `spread` is the co-moment about the classes' means, over `total`.

    `total` also has the weight of classes that were dropped, whose part of the spread cannot be told from the rest.
    `squares` is each class's sum of squared weights, which tells how many samples its mean is worth.

    Factoring the covariance takes milliseconds, so one `whitening` serves until the samples have grown by a
    quarter. While its `age` is 0 it follows from the moments, so it is made only when needed, and is not saved.
    """

    def __init__(self, classes: Classes, width: int) -> None:
        Column.__init__(self, classes)
        self.width, self.block = width, block_of(width)
        self.weights = self.squares = self.means = floats(0)
        self.spread = floats(int(diagonal_of(width)[width - 1]) + 1)
        self.total = 0.0
        self.samples = self.age = 0
        self.whitening: Any = None
        self.measured: bytes | None = None
        self.is_stale = True
        self.gaps, self.point = floats(width), floats(width)
        self.queue, self.queued = floats(width), 0  # carries a sample's vectors from `reserve` to `learn`
        self.widen()

    def widen(self) -> None:
        room = self.classes.capacity
        weights, squares = resized(self.weights, room), resized(self.squares, room)
        means, centres = resized(self.means, room * self.width), floats(room * self.width)
        lengths, products, is_whitened = floats(room), floats(room), ints(room)
        self.weights, self.squares, self.means = weights, squares, means
        # The whitened means, their squared lengths, and their products with `point`, the `measured` vector.
        self.centres, self.lengths, self.products, self.is_whitened = centres, lengths, products, is_whitened
        self.measured, self.length = None, 0.0

    def refresh(self) -> None:
        if self.is_stale and self.total > 0:
            size = self.classes.size
            weights, squares = np.asarray(self.weights)[:size], np.asarray(self.squares)[:size]
            self.whitening = whitening_of(weights, squares, self.mean_rows(), np.asarray(self.spread))
            for c in range(len(self.is_whitened)):
                self.is_whitened[c] = False
            self.is_stale, self.age, self.measured = False, 0, None

    def mean_rows(self) -> Array:
        return np.asarray(self.means).reshape(-1, self.width)[: self.classes.size]

    def locate(self, item: Any, slot: int) -> int:
        place, values = self.queued, view(np.frombuffer(item))
        if place + self.width > len(self.queue):
            self.queue = resized(self.queue, 2 * len(self.queue))
        for i in range(self.width):
            self.queue[place + i] = values[i]
        self.queued += self.width
        return place

    def reserve(self, number: float, item: Any, slot: int, weight: float) -> int:
        self.refresh()  # as a prediction would have, so that predicting changes nothing
        return self.locate(item, slot)

    def learn(self, number: float, place: int, slot: int, weight: float) -> int:
        self.samples += 1
        self.age += 1
        # The origin lies amid the classes, so one more among a few moves it far.
        moves_origin = self.weights[slot] == 0 and self.classes.size <= FEW_CLASSES
        self.is_stale |= moves_origin or 5 * self.age > self.samples or self.age >= MAX_AGE
        self.join(slot, weight, weight * weight, self.queue, place)
        self.queued = 0
        return 0

    def unlearn(self, number: float, place: int, slot: int, weight: float) -> None:
        self.samples = max(self.samples - 1, 0)
        self.is_stale = True  # or the factor would keep a trace of the sample
        self.join(slot, -min(weight, self.weights[slot]), -weight * weight, self.queue, place)
        self.queued = 0

    def join(self, slot: int, weight: float, square: float, values: Floats, at: int) -> None:
        """Add this much weight at the vector that begins at `at`. A negative weight takes it away."""
        held, first = self.weights[slot], slot * self.width
        left = held + weight if weight > 0 else self.clock.subtract(held, -weight)
        total = self.total + weight if weight > 0 else max(self.clock.subtract(self.total, -weight), left)
        keep, share = (held / left, weight / left) if left else (0.0, 0.0)
        for i in range(self.width):
            self.gaps[i] = gap = values[at + i] - self.means[first + i]
            # From the heavier side, as in `joined_mean`.
            mean = self.means[first + i] + share * gap if share <= keep else values[at + i] - keep * gap
            self.means[first + i] = max(-1e100, min(mean, 1e100)) if left else 0.0
        self.add_to_spread(self.total / total if total else 0.0, keep * (weight / total) if total else 0.0)
        self.weights[slot], self.total = left, total
        self.squares[slot] = max(self.squares[slot] + square, 0.0) if left else 0.0
        self.is_whitened[slot] = False

    def add_to_spread(self, keep: float, share: float) -> None:
        """spread = keep·spread + share·gaps·gapsᵀ"""
        row = start = 0
        for i in range(self.width):
            start = i if i == start + self.block else start
            mix_in(onward(self.spread, row), keep, onward(self.gaps, start), share * self.gaps[i], i + 1 - start)
            row += i + 1 - start

    def measure(self, item: bytes) -> bool:
        """Whiten the vector, and compare it with each class's mean. False if no class has one."""
        self.refresh()
        if self.is_stale:
            return False
        whitening: Whitening = self.whitening
        is_new = item is not self.measured
        if is_new:
            self.measured = None
            self.length = whitening.whiten(view(np.frombuffer(item)), self.point, 0)
        for c in range(self.classes.size):
            if self.weights[c] > 0 and (is_new or not self.is_whitened[c]):
                if not self.is_whitened[c]:
                    self.lengths[c] = whitening.whiten(self.means, self.centres, c * self.width)
                self.products[c] = dot(onward(self.centres, c * self.width), onward(self.point, 0), self.width)
                self.is_whitened[c] = True
        self.measured = item
        return True

    def whitened_means(self) -> Array:
        self.measure(bytes(8 * self.width))
        return np.asarray(self.centres).reshape(-1, self.width)

    def distance(self, slot: int) -> float:
        """Squared, from the measured vector. A mean of n samples has noise of its own, which adds 1/n of that."""
        weight = self.weights[slot]
        if weight <= self.clock.floor:
            return self.length
        noise = min(self.squares[slot] / weight / weight, 1.0)
        return max(self.length - 2 * self.products[slot] + self.lengths[slot], 0.0) / (1 + noise)

    def cosine(self, slot: int) -> float:
        """Seen from the origin. What lies within its own noise of the origin has hardly a direction."""
        if self.weights[slot] <= self.clock.floor:
            return 0.0
        return self.products[slot] / sqrt(self.length + 1) / sqrt(self.lengths[slot] + 1)

    def score(self, number: float, item: Any) -> int:
        return 0  # `score_term` gives its two terms

    def score_term(self, item: bytes, by_angle: bool) -> bool:
        """False if it is no evidence."""
        if not self.measure(item):
            return False
        if by_angle:
            self.score_angle()
        else:
            self.score_distance()
        return True

    def score_distance(self) -> None:
        """The Gaussian's log density, tempered: real classes that lie far apart overlap more than Gaussians do."""
        apart = count = 0.0
        for c in range(self.classes.size):
            if self.weights[c] > self.clock.floor:
                apart += self.lengths[c]
                count += 1
        scale = 0.5 / sqrt(1 + min(apart / max(count, 1.0), self.width))
        for c in range(self.classes.size):
            self.classes.scores[c] -= scale * self.distance(c)

    def score_angle(self) -> None:
        """An embedding's meaning lies in its direction, which a few samples tell better than its distance."""
        for c in range(self.classes.size):
            self.classes.scores[c] += sqrt(self.width) * self.cosine(c)

    def present(self, slot: int) -> float:
        return self.weights[slot]

    def holds(self, observations: list[tuple[float, Any]], slot: int, weight: float) -> bool:
        return self.clock.covers(self.weights[slot], weight * len(observations))

    def rescale(self, factor: float) -> None:
        self.total *= factor
        self.is_stale = True
        for c in range(self.classes.size):
            self.weights[c] *= factor
            self.squares[c] *= factor * factor
            if self.weights[c] <= self.clock.dust:
                self.weights[c] = self.squares[c] = 0.0
                self.mean_rows()[c] = 0.0

    def drop_class(self, slot: int) -> None:
        self.is_stale = True
        for values in (self.weights, self.squares, self.mean_rows()):
            close_gap(values, slot)

    def is_empty(self) -> bool:
        return not np.asarray(self.weights).any()

    def memory(self) -> int:
        return 2 * size_of(self.means, self.spread)

    def state(self) -> VectorState:
        size = self.classes.size
        weights, squares = pack(np.asarray(self.weights)[:size]), pack(np.asarray(self.squares)[:size])
        state = VectorState(
            self.width, self.samples, self.total, weights, squares, pack(self.mean_rows()), pack(self.spread)
        )
        if self.age and not self.is_stale:
            state.age, state.origin, state.factor = (
                self.age,
                pack(self.whitening.origin),
                pack(self.whitening.factor),
            )
        return state

    def check_merge(self, state: Any) -> None:
        if state.width != self.width:
            raise ValueError(f"cannot merge vectors of {self.width} numbers with vectors of {state.width}")

    def absorb(self, state: Any, slots: Array, factor: float) -> None:
        was_empty = self.total == 0
        self.add_saved(state, slots, factor, 1)
        if was_empty and state.age and len(set(slots.tolist())) == len(slots):
            origin = unpack(state.origin, self.width, low=-2e100, high=2e100)
            self.whitening = Whitening(origin, unpack(state.factor, len(self.spread), low=-MAX_STORED))
            self.is_stale, self.age = False, min(state.age, MAX_AGE)

    def deduct(self, state: Any, slots: Array, factor: float) -> None:
        self.add_saved(state, slots, factor, -1)

    def add_saved(self, state: Any, slots: Array, factor: float, sign: int) -> None:
        """Chan's update: the classes' means join as points, and then the spreads about them add up."""
        self.check_merge(state)
        weights = unpack(state.weights, len(slots)) * factor
        squares = unpack(state.squares, len(slots)) * factor * factor
        means = unpack(state.means, len(slots) * self.width, low=-1e100, high=1e100)
        spread = unpack(state.spread, len(self.spread), low=-MAX_STORED)
        require(weights.sum() <= (1 + 1e-6) * state.total * factor + self.clock.dust, "a vector's weights disagree")
        ours, before, added = np.asarray(self.spread), self.total, state.total * factor
        total = before + added if sign > 0 else self.clock.subtract(before, self.clock.covered(before, added))
        self.is_stale = True
        for c, slot in enumerate(slots.tolist()):
            if weights[c] > self.clock.dust:
                weight = weights[c] if sign > 0 else -self.clock.covered(self.weights[slot], weights[c])
                self.join(slot, weight, sign * squares[c], view(means), c * self.width)
        total = max(total, np.asarray(self.weights).sum()) if sign < 0 else total
        ours[:] = ours * (self.total / total) + spread * (sign * added / total) if total else 0.0
        self.total, self.samples = total, min(max(self.samples + sign * state.samples, 0), 2**60)
