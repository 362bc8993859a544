"""How badly a sample fits the class that it fits best. Unlike a score, it grows when all classes fit badly."""

from typing import Any, Final

import cython

from ..arrays import floats, ints
from ..columns.counts import Counts
from ..columns.gaussian import Gaussian
from ..columns.histogram import Histogram
from ..naive.engine import Engine
from ..reading.prose import Prose
from ..weighing.fits import Fit, Fits
from .numbers import Numbers
from .vectors import Vectors

if not cython.compiled:
    from math import inf as INFINITY
    from math import log, sqrt
    from math import nan as NAN

    from ..columns.gaussian import MEAN, VARIANCE, WEIGHT
    from .buckets import bucket_of

VECTORS: Final = 0
TEXTS: Final = 1
VALUES: Final = 2
LEAST_SHARE: Final = 0.001  # that any category has in any class
KNOWN_AT_ALL: Final = 0.15  # of a word's fit, that it has for being known in any class
FREEDOM: Final = 8.0  # of Student's t, whose tails keep one skewed field from drowning the rest
MOST_WORDS_IN_NAME: Final = 3.0  # a field with more, on average, holds messages and not categories
EMBEDDING_WIDTH: Final = 64


class Misfit:
    """Averages each class's misfit over a sample's vectors, over its words and over its other values.

    All is in samples. The caller first gives each class's size, or 0 if it is not to count. Before a token it calls
    `note` for the classes that have had it, and before a number it fills `counts`, `means` and `variances`.

    A misfit is `common` to all classes plus a class's `sums`, so a token costs nothing in classes that lack it.
    Numbers add the logarithm of `products`.
    """

    def __init__(self) -> None:
        self.size = self.noted = 0
        self.sizes = self.steps = self.counts = self.means = self.variances = self.products = self.sums = floats(0)
        self.owners, self.shares = ints(0), floats(0)  # of the noted classes
        self.weights, self.common = floats(3), floats(3)
        self.total = self.had = 0.0
        self.is_recognised = False

    def start(self, size: int) -> int:
        if len(self.sums) < 3 * size:
            self.sizes, self.counts = floats(2 * size), floats(2 * size)
            self.owners, self.shares = ints(2 * size), floats(2 * size)
            self.means, self.variances, self.products = floats(2 * size), floats(2 * size), floats(2 * size)
            self.steps = floats(2 * size)  # what one sample adds to a share of the class
            self.sums = floats(6 * size)  # last, since its length stands for all
        for part in range(3):
            self.weights[part] = self.common[part] = 0.0
        self.size, self.noted, self.had, self.total, self.is_recognised = size, 0, 0.0, 0.0, False
        return 0

    def set_size(self, c: int, size: float) -> None:
        self.sizes[c], self.steps[c], self.products[c] = size, 1 / (size + 1), 1.0
        self.sums[3 * c + VECTORS] = self.sums[3 * c + TEXTS] = self.sums[3 * c + VALUES] = 0.0
        self.total += size

    def note(self, c: int, count: float) -> None:
        if count > 0 and self.sizes[c] > 0 and self.noted < self.size:
            self.owners[self.noted], self.shares[self.noted] = c, min(count * self.steps[c], 1.0)
            self.noted += 1
            self.had += count

    def end_token(self) -> None:
        self.is_recognised |= self.noted > 0
        self.noted, self.had = 0, 0.0

    def add_word(self, part: int) -> None:
        """By the root of the share of the class's samples that had it. A rare word weighs more, as in TF-IDF."""
        had = self.had
        weight = log((max(self.total, had) + 1) / (had + 1)) + 0.1
        for i in range(self.noted):
            self.sums[3 * self.owners[i] + part] -= weight * (1 - KNOWN_AT_ALL) * sqrt(self.shares[i])
        self.common[part] += weight * (1 - KNOWN_AT_ALL * had / (had + 1))
        self.weights[part] += weight
        self.end_token()

    def add_category(self) -> None:
        """−log(LEAST_SHARE + its share of the class)"""
        for i in range(self.noted):
            self.sums[3 * self.owners[i] + VALUES] -= log(1 + self.shares[i] / LEAST_SHARE)
        self.common[VALUES] -= log(LEAST_SHARE)
        self.weights[VALUES] += 1
        self.end_token()

    def lack(self, c: int) -> float:
        """For a class that has never had the field."""
        return log(min(1 + self.sizes[c], 1 / LEAST_SHARE))

    def add_number(self, number: float) -> None:
        """By its distance from the class's mean. The class's variance is smoothed toward the usual one."""
        total = shift = within = between = origin = 0.0
        for c in range(self.size):
            if self.counts[c] > 0:
                origin = origin if total else self.means[c]  # so that a constant field's mean is exact
                total += self.counts[c]
                shift += self.counts[c] * (self.means[c] - origin)
        if total == 0:
            return
        mean = origin + shift / total
        for c in range(self.size):
            gap = self.means[c] - mean
            within += self.counts[c] / total * self.variances[c]
            between += self.counts[c] / total * gap * gap
        variance = within + between / (total + 1)
        varies = variance > 1e-24 * mean * mean + 1e-250
        for c in range(self.size):
            gap = number - (self.means[c] if self.counts[c] > 0 else mean)
            self.sums[3 * c + VALUES] += 0.0 if self.counts[c] > 0 else self.lack(c)
            if varies:
                spread = self.variances[c] + (variance - self.variances[c]) / (self.counts[c] + 1)
                squared = min(gap * gap / max(spread, 1e-9 * variance), 1e12)
                self.products[c] *= 1 + squared / FREEDOM
                if self.products[c] > 1e250:
                    self.take_product(c)
            elif abs(gap) > 1e-11 * abs(mean):
                self.sums[3 * c + VALUES] -= log(LEAST_SHARE)
        self.weights[VALUES] += 1
        self.is_recognised = True

    def take_product(self, c: int) -> None:
        self.sums[3 * c + VALUES] += 0.5 * (FREEDOM + 1) * log(self.products[c])
        self.products[c] = 1.0

    def least(self, part: int) -> float:
        least = INFINITY
        for c in range(self.size if self.weights[part] else 0):
            if self.sizes[c] > 0:
                least = min(least, self.sums[3 * c + part])
        return (self.common[part] + least) / self.weights[part] if least < INFINITY else NAN

    def fit(self) -> Fit:
        for c in range(self.size):
            if self.products[c] != 1:
                self.take_product(c)
        return self.least(VECTORS), self.least(TEXTS), self.least(VALUES), self.is_recognised


class EngineFits(Fits):
    """Judges an engine's sample by that engine's counts. A field that it has never learnt is passed over."""

    def __init__(self, engine: Engine) -> None:
        Fits.__init__(self)
        self.engine, self.misfit = engine, Misfit()
        self.per_unit = 1.0

    def measure(self) -> Fit:
        return self.measure_without([])

    def measure_without(self, slots: list[int]) -> Fit:
        classes, sample, misfit = self.engine.classes, self.engine.sample, self.misfit
        misfit.start(classes.size)
        self.per_unit = 1 / classes.clock.unit
        for c in range(classes.size):
            is_known = classes.weights[c] > classes.clock.floor and not (slots and c in slots)
            misfit.set_size(c, classes.weights[c] * self.per_unit if is_known else 0.0)
        for i in range(sample.size):
            column = self.engine.column_of(i)
            if isinstance(column, Numbers):
                self.add_number(column, sample.numbers[i])
            elif isinstance(column, Counts):
                self.add_tokens(column, sample.items[i])
            elif isinstance(column, Vectors):
                self.add_vector(column, sample.items[i])
            elif isinstance(column, Gaussian):
                self.add_curve(column, sample.numbers[i])
            elif isinstance(column, Histogram):
                self.add_histogram(column, sample.numbers[i])
        return misfit.fit()

    def add_number(self, column: Numbers, number: float) -> None:
        body, bucket = column.survey(), bucket_of(number)
        if body is None:
            return
        if not column.layout.spans(bucket):
            # A stray that keeps coming, such as -999, is as familiar as a category.
            had = 0.0
            for c in range(self.misfit.size):
                had += column.buckets.count(bucket, c) * self.per_unit
            if had > 1:
                for c in range(self.misfit.size):
                    self.misfit.note(c, column.buckets.count(bucket, c) * self.per_unit)
                self.misfit.add_category()
                return
        self.add_curve(body.plain, number)

    def add_curve(self, curve: Gaussian, number: float) -> None:
        misfit = self.misfit
        for c in range(misfit.size):
            weight = curve.moments[c, WEIGHT]
            misfit.counts[c] = weight * self.per_unit if weight > curve.clock.floor else 0.0
            misfit.means[c], misfit.variances[c] = curve.moments[c, MEAN], curve.moments[c, VARIANCE]
        misfit.add_number(number)

    def add_histogram(self, column: Histogram, number: float) -> None:
        """As a category: the smaller of the tails on either side of it."""
        for c in range(self.misfit.size):
            below = above = 0.0
            for cell in range(column.size):
                below += column.counts[cell, c] if column.lows[cell] <= number else 0.0
                above += column.counts[cell, c] if column.highs[cell] >= number else 0.0
            self.misfit.note(c, 2 * min(below, above) * self.per_unit)
        self.misfit.add_category()

    def add_tokens(self, column: Counts, item: Any) -> None:
        misfit, vocabulary, tokens, samples = self.misfit, column.vocabulary, 0.0, 0.0
        for c in range(misfit.size):
            tokens += vocabulary.totals[c]
            samples += column.present(c)
        for token in item.words if type(item) is Prose else item if type(item) is list else [item]:
            index = vocabulary.find(token)
            cell = vocabulary.heads[index] if index >= 0 else 0
            while cell:
                if vocabulary.counts[cell] > column.clock.floor:
                    misfit.note(vocabulary.owners[cell], vocabulary.counts[cell] * self.per_unit)
                cell = vocabulary.links[cell]
            if tokens > MOST_WORDS_IN_NAME * samples:
                misfit.add_word(TEXTS)
            else:
                misfit.add_category()

    def add_vector(self, column: Vectors, item: bytes) -> None:
        """The logarithm of its Mahalanobis distance.

        An embedding of odd wording is far from every class, so that distance is also set against the one from
        their centre. In few dimensions a class may well lie at the centre.
        """
        if not column.measure(item):
            return
        for c in range(self.misfit.size):
            distance = log(1 + min(column.distance(c), 1e300))
            if column.width >= EMBEDDING_WIDTH:
                distance += distance - log(1 + min(column.length, 1e300))
            self.misfit.sums[3 * c + VECTORS] += distance + (0.0 if column.weights[c] else self.misfit.lack(c))
        self.misfit.weights[VECTORS] += 1
        self.misfit.is_recognised = True
