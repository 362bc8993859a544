"""A number in three ways: as a Gaussian, as a log-normal, and in buckets of half an octave."""

import bisect
import math
from typing import Any, Final

import cython
import numpy as np

from ..arrays import Array
from ..classes import Classes
from ..columns.column import Column
from ..columns.gaussian import Gaussian
from ..settings import Settings
from ..state import LevelState, NumbersState, require
from .hashed import HashedCounts, Likelihood

if not cython.compiled:
    from math import copysign, ldexp, log1p

    from ..columns.column import EXTREME
    from ..columns.gaussian import MEAN, VARIANCE, WEIGHT

    ilogb: Any = lambda number: math.frexp(number)[1] - 1  # noqa: E731 (Cython would take a `def` for C's)

LEAST_OCTAVE: Final = -64
BAND: Final = 4  # octaves
ROOT_TWO: Final = 1.4142135623730951
STRAY_SHARE: Final = 0.005
NARROW: Final = 25.0  # mean² over variance, below which small strays cannot have doubled the variance
SMOOTHING: Final = 3.0  # times alpha, which suits the far sparser words


def bucket_of(number: float) -> int:
    """0 for zero, and from 4 up by octave, half and sign."""
    if number == 0:
        return 0
    octave = max(ilogb(number), LEAST_OCTAVE)
    return 4 * (octave - LEAST_OCTAVE + 1) + 2 * (ldexp(abs(number), -octave) >= ROOT_TWO) + (number < 0)


def band_of(bucket: int) -> int:
    """Band b has the sizes from 16^(b - 1) to 16^b, and band 0 all below 1."""
    return max(bucket // 4 - 1 + LEAST_OCTAVE + BAND, 0) // BAND


def logarithm(number: float) -> float:
    return copysign(log1p(abs(number)), number)


class Level:
    """The moments of all values up to a band of size."""

    def __init__(self, classes: Classes, settings: Settings, band: int) -> None:
        self.band = band
        self.plain = Gaussian(classes, settings.var_prior, settings.var_smoothing, settings.ddof)
        self.logs = Gaussian(classes, settings.var_prior, settings.var_smoothing, settings.ddof)

    def weight(self) -> float:
        total = 0.0
        for c in range(self.plain.classes.size):
            total += self.plain.moments[c, WEIGHT]
        return total


class Numbers(Column):
    """Each band that has values has a level. The lowest level that lacks only strays speaks for the field.

    So a sentinel such as 2147483647 spoils no variance, and yet all is a sum over the samples in any order.
    Strays from the levels below, such as a 0 among latitudes, are taken out again when the field is scored.
    """

    def __init__(self, classes: Classes, settings: Settings) -> None:
        Column.__init__(self, classes)
        self.settings = settings
        self.alpha = settings.alpha
        self.likelihood = Likelihood(classes)
        self.levels: list[Level] = []
        self.buckets = HashedCounts(classes)
        self.emptied = False
        self.extreme = 0.0
        self.spare: Gaussian | None = None

    def reserve_level(self, band: int) -> None:
        place = 0
        for level in self.levels:
            if level.band == band:
                return
            place += level.band < band
        level = Level(self.classes, self.settings, band)
        if place:
            size = self.classes.size
            np.asarray(level.plain.moments)[:size] = np.asarray(self.levels[place - 1].plain.moments)[:size]
            np.asarray(level.logs.moments)[:size] = np.asarray(self.levels[place - 1].logs.moments)[:size]
        self.levels.insert(place, level)

    def reserve(self, number: float, item: Any, slot: int, weight: float) -> int:
        bucket = bucket_of(number)
        self.reserve_level(band_of(bucket))
        return self.buckets.reserve(bucket, slot)

    def learn(self, number: float, place: int, slot: int, weight: float) -> int:
        band, logged = band_of(bucket_of(number)), logarithm(number)
        self.buckets.add(place, slot, weight)
        found, below = 0, None
        for level in self.levels:
            if level.band >= band:
                plain, logs = level.plain.learn(number, 0, slot, weight), level.logs.learn(logged, 0, slot, weight)
                if plain == EXTREME and logs == EXTREME and self.is_spoilt(level, below):
                    found, self.extreme = EXTREME, level.plain.extreme
            below = level
        return found

    def is_spoilt(self, level: Level, below: Level | None) -> bool:
        """No level parts an extreme value from others of its own size, such as -999 from pressures near 1,000.

        Sentinels are not below 1. There, a jump is more often a scaled field that has begun to move.
        """
        is_own = level.band > 0 and band_of(bucket_of(level.plain.extreme)) == level.band
        return is_own and (below is None or 2 * below.weight() < level.weight())

    def bulk(self) -> Level:
        level = self.levels[len(self.levels) - 1]
        enough = (1 - STRAY_SHARE) * level.weight()
        for i in range(len(self.levels) - 2, -1, -1):
            lower = self.levels[i]
            if lower.weight() < enough:
                break
            level = lower
        return level

    def score_gaussian(self, number: float) -> int:
        return self.score_bulk(number, False)

    def score_lognormal(self, number: float) -> int:
        return self.score_bulk(number, True)

    def score_bulk(self, number: float, is_logged: bool) -> int:
        if not self.levels:
            return 0
        level = self.bulk()
        whole = level.logs if is_logged else level.plain
        if not whole.pool():
            return 0
        if whole.pooled_mean * whole.pooled_mean > NARROW * whole.pooled_variance:
            strays = self.small_strays(level, band_of(bucket_of(number)))
            if strays is not None:
                whole = self.without(whole, strays.logs if is_logged else strays.plain)
        return whole.score_pooled(logarithm(number) if is_logged else number)

    def small_strays(self, bulk: Level, band: int) -> Level | None:
        """The highest level below this band that holds only strays."""
        strays = None
        for level in self.levels:
            if level.band >= band or level.weight() > STRAY_SHARE * bulk.weight():
                break
            strays = level
        return strays

    def without(self, whole: Gaussian, strays: Gaussian) -> Gaussian:
        """`whole` itself, unless the strays have doubled its variance. Either is pooled."""
        if self.spare is None or len(self.spare.moments) < self.classes.size:
            self.spare = Level(self.classes, self.settings, 0).plain
        rest = self.spare
        for c in range(self.classes.size):
            for moment in range(4):
                rest.moments[c, moment] = whole.moments[c, moment]
            weight = strays.moments[c, WEIGHT]
            if weight > 0:
                left = whole.moments[c, WEIGHT] - weight
                left = left if left > 1e-9 * weight else 0.0  # only rounding, where a class is all strays
                rest.remove(c, weight, strays.moments[c, MEAN], strays.moments[c, VARIANCE], left)
        return rest if rest.pool() and 2 * rest.pooled_variance < whole.pooled_variance else whole

    def score_bucket(self, number: float) -> int:
        self.likelihood.start(self.buckets.totals, SMOOTHING * self.alpha * self.clock.unit * self.buckets.known)
        self.buckets.multiply(bucket_of(number), self.likelihood)
        return self.likelihood.finish()

    def holds(self, observations: list[tuple[float, Any]], slot: int, weight: float) -> bool:
        buckets = [bucket_of(number) for number, _ in observations]
        return all(
            [self.clock.covers(self.buckets.count(b, slot), weight * buckets.count(b)) for b in set(buckets)]
        )

    def unlearn(self, number: float, place: int, slot: int, weight: float) -> None:
        bucket, live = bucket_of(number), self.buckets.live
        self.buckets.subtract(bucket, slot, weight)
        self.emptied |= self.buckets.live < live
        for level in self.levels:
            if level.band >= band_of(bucket):
                level.plain.unlearn(number, 0, slot, weight)
                level.logs.unlearn(logarithm(number), 0, slot, weight)

    def prune(self, item: Any) -> int:
        self.buckets.prune()
        if self.emptied:
            self.levels = self.live_levels()
            self.emptied = False
        return 0

    def live_levels(self) -> list[Level]:
        buckets = np.asarray(self.buckets.keys)[: self.buckets.size][self.buckets.weights() > 0]
        bands = {band_of(bucket) for bucket in buckets.tolist()}
        return [level for level in self.levels if level.band in bands]

    def gaussians(self) -> list[Gaussian]:
        return [part for level in self.levels for part in (level.plain, level.logs)]

    def parts(self) -> list[Any]:
        return [self.buckets, *self.gaussians()]

    def overview(self) -> Column:
        return self.bulk().plain if self.levels else Level(self.classes, self.settings, 0).plain

    def rescale(self, factor: float) -> None:
        for part in self.gaussians():
            part.rescale(factor)
        self.buckets.sweep(factor)
        self.levels = self.live_levels()

    def widen(self) -> None:
        for part in self.parts():
            part.widen()

    def drop_class(self, slot: int) -> None:
        for part in self.parts():
            part.drop_class(slot)
        self.levels = self.live_levels()

    def is_empty(self) -> bool:
        return not self.buckets.live

    def memory(self) -> int:
        return sum([part.memory() for part in self.parts()])

    def state(self) -> NumbersState:
        levels = [LevelState(level.band, level.plain.state(), level.logs.state()) for level in self.live_levels()]
        return NumbersState(levels, self.buckets.state())

    def absorb(self, state: Any, slots: Array, factor: float) -> None:
        require(isinstance(state, NumbersState), "a numeric field holds other statistics")
        bands = [saved.band for saved in state.levels]
        require(bands == sorted(set(bands)), "levels are out of order")
        self.buckets.absorb(state.buckets, slots, factor)
        require((np.asarray(self.buckets.keys) <= bucket_of(-2e100)).all(), "a bucket is out of range")
        for band in bands:
            self.reserve_level(band)
        for level in self.levels:
            if place := bisect.bisect_right(bands, level.band):
                level.plain.absorb(state.levels[place - 1].plain, slots, factor)
                level.logs.absorb(state.levels[place - 1].logs, slots, factor)
        self.levels = self.live_levels()
