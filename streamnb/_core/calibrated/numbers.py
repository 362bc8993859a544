"""A number as a Gaussian, as a log-normal, in buckets of half an octave and, if it is whole, as a code."""

import bisect
from typing import Any, Final

import cython
import numpy as np

from ..arrays import Array
from ..classes import Classes
from ..columns.column import Column
from ..columns.drafts import Drafts
from ..columns.gaussian import Gaussian
from ..settings import Settings
from ..state import LevelState, NumbersState, require
from .buckets import Buckets
from .hashed import HashedCounts

if not cython.compiled:
    from math import copysign, log1p
    from math import nan as NAN

    from ..columns.gaussian import MEAN, VARIANCE, WEIGHT
    from .buckets import band_of, bucket_at, bucket_of, rank_of

    as_int = int

# Values above a level are strays if they are at most this share of all, unless they belong to some classes.
STRAY_SHARE: Final = 0.005
# A band's values belong to a class that has this share of its own there, and over this many samples.
OWN_SHARE: Final = 0.02
OWN_SAMPLES: Final = 2.5
SMOOTHING: Final = 3.0  # times alpha, which suits the far sparser words
NO_BAND: Final = 1000
MARKED_BANDS: Final = 31
LARGEST_CODE: Final = 9007199254740992.0  # 2**53, beyond which a float has lost digits


def is_code(number: float) -> bool:
    """A whole number may be a category: 5411 is a grocer, and 5412 need not be."""
    return abs(number) < LARGEST_CODE and number == as_int(number)


def code_key(number: float) -> int:
    return 2 * as_int(abs(number)) + (number < 0)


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

    def copy(self, other: "Level") -> None:
        for c in range(self.plain.classes.size):
            for moment in range(4):
                self.plain.moments[c, moment] = other.plain.moments[c, moment]
                self.logs.moments[c, moment] = other.logs.moments[c, moment]


def take_out(gaussian: Gaussian, slot: int, weight: float, mean: float, variance: float) -> None:
    if weight > 0:
        left = gaussian.moments[slot, WEIGHT] - weight
        # Only rounding is left of a class that is all strays.
        gaussian.remove(slot, weight, mean, variance, left if left > 1e-9 * weight else 0.0)


class NumberTerms:
    """The terms of all of a sample's numbers. Those of the two curves are doubled."""

    def __init__(self) -> None:
        self.gaussians, self.lognormals, self.buckets, self.codes = Drafts(), Drafts(), Drafts(), Drafts()


class Numbers(Column):
    """The Gaussians describe the body of the values, without strays such as the sentinel 2147483647.

    All is a sum over the samples in any order, and strays are set aside only when the field is scored. Subtracting
    a huge one would leave no digits, so each band that has values has a level, and a lower level is taken instead.
    """

    def __init__(self, classes: Classes, settings: Settings, has_codes: bool) -> None:
        Column.__init__(self, classes)
        self.settings = settings
        self.alpha = SMOOTHING * settings.alpha
        self.levels: list[Level] = []
        self.buckets = HashedCounts(classes)
        self.codes = HashedCounts(classes) if has_codes else None
        self.emptied, self.emptied_codes = False, 0
        self.layout = Buckets(classes)
        # What `survey` found, and the clock's unit at the time: 0 once it must search again.
        self.top: Level | None = None  # the body is this level, less any strays
        self.body: Level | None = None
        self.spare: Level | None = None
        self.body_share = 1.0
        self.surveyed_at = 0.0
        self.rare_band = 0  # a value in this band or above may change how the search ends
        self.has_learnt = False
        # A number is usually scored, then reserved and then learnt, so each step leaves its work to the next.
        self.last_number = self.last_logarithm = self.last_code = NAN
        self.code_place = self.last_bucket = self.last_band = 0
        self.bands = 0  # a bit for each of the lower bands that is known to have a level

    def reserve_level(self, band: int) -> None:
        place = 0
        for level in self.levels:
            if level.band == band:
                self.bands |= (1 << band) if band < MARKED_BANDS else 0
                return
            place += level.band < band
        level = Level(self.classes, self.settings, band)
        if place:
            level.copy(self.levels[place - 1])
        self.levels.insert(place, level)
        self.surveyed_at = 0.0

    def reserve(self, number: float, item: Any, slot: int, weight: float) -> int:
        self.look_at(number)
        if self.last_band >= MARKED_BANDS or not (self.bands >> self.last_band) & 1:
            self.reserve_level(self.last_band)
        self.layout.make_room()
        if self.codes is not None and is_code(number):
            self.last_code, self.code_place = number, self.codes.reserve(code_key(number), slot)
        return self.buckets.reserve(self.last_bucket, slot)

    def learn(self, number: float, place: int, slot: int, weight: float) -> int:
        self.look_at(number)
        self.buckets.add(place, slot, weight)
        self.layout.count(self.last_bucket, number, weight)
        self.has_learnt = True
        if self.layout.slack <= 0 or self.last_band >= self.rare_band:
            self.surveyed_at = 0.0
        for index in range(len(self.levels) - 1, -1, -1):
            level = self.levels[index]
            level.plain.join_both(level.logs, slot, weight, number, self.last_logarithm)
            if level.band <= self.last_band:
                break
        return self.learn_code(number, slot, weight)

    def look_at(self, number: float) -> None:
        if number != self.last_number:
            bucket = bucket_of(number)
            band, logged = band_of(bucket), logarithm(number)
            self.last_number, self.last_bucket, self.last_band, self.last_logarithm = number, bucket, band, logged

    def learn_code(self, number: float, slot: int, weight: float) -> int:
        """Returns 1 if it is a new one."""
        if self.codes is None or not is_code(number):
            return 0
        live, place = self.codes.live, self.code_place
        if number != self.last_code:
            index = self.codes.find(code_key(number))
            place = (index << 32) | (self.codes.cell_of(index, slot) - self.codes.starts[index])
        self.codes.add(place, slot, weight)
        return self.codes.live - live

    def survey(self) -> Level | None:
        """The moments of the body, if there are any values."""
        is_new = self.surveyed_at != self.clock.unit
        if is_new:
            self.top = self.find_top() if self.levels else None
        if self.top is None:
            self.body = None
        elif is_new or self.has_learnt:
            if is_new or self.body is not self.top:
                self.body = self.without_strays(self.top)
            whole = self.level(len(self.levels) - 1)
            self.body_share = 1.0 if self.body is whole else self.body.weight() / whole.weight()
        self.surveyed_at, self.has_learnt = self.clock.unit, False
        return self.body

    def level(self, index: int) -> Level:
        level: Level = self.levels[index]
        return level

    def level_up_to(self, band: int) -> int:
        """Its index, or -1."""
        index = len(self.levels) - 1
        while index >= 0 and self.level(index).band > band:
            index -= 1
        return index

    def find_top(self) -> Level | None:
        self.rare_band = NO_BAND
        self.layout.begin_search()
        last = len(self.levels) - 1
        total = self.level(last).weight()
        common = 0  # the lowest level that is not rare
        while common < last and not self.layout.exceeds(self.level(common).weight(), STRAY_SHARE * total):
            common += 1
        least, top = self.level(common).band, self.without_rare_bands(last)
        while True:
            if not self.layout.find_body(least, self.level(top).band):
                return None
            # Frequent sentinels above the body may have hidden that its own highest band is rare.
            highest = max(self.level_up_to(self.layout.top_band), 0)
            top = top if highest == top else self.without_rare_bands(highest)
            if top >= highest:
                return self.level(top)

    def without_rare_bands(self, top: int) -> int:
        enough = (1 - STRAY_SHARE) * self.level(top).weight()
        while (
            top
            and not self.layout.exceeds(enough, self.level(top - 1).weight())
            and not self.belongs_to_classes(top)
        ):
            top -= 1
        return top

    def belongs_to_classes(self, index: int) -> bool:
        """Whether most values of this level's own band are usual for their class, as large sums are for fraud."""
        upper, lower = self.level(index).plain, self.level(index - 1).plain
        self.rare_band = min(self.rare_band, self.level(index).band)
        balance = 0.0
        for c in range(self.classes.size):
            weight = upper.moments[c, WEIGHT] - lower.moments[c, WEIGHT]
            is_usual = weight > OWN_SAMPLES * self.clock.unit and weight > OWN_SHARE * upper.moments[c, WEIGHT]
            if is_usual:
                self.layout.exceeds(weight / OWN_SHARE, upper.moments[c, WEIGHT])  # until the class outgrows them
            balance += weight if is_usual else -1.001 * weight  # so that rounding does not decide a tie
        return balance > 0

    def without_strays(self, level: Level) -> Level:
        """Takes out the levels below the body, and between those and this one each bucket that is one value."""
        layout, body = self.layout, level
        if (below := self.level_up_to(layout.bottom_band - 1)) >= 0:
            body, small = self.copy_of(level), self.level(below)
            for c in range(self.classes.size):
                weight = small.plain.moments[c, WEIGHT]
                take_out(body.plain, c, weight, small.plain.moments[c, MEAN], small.plain.moments[c, VARIANCE])
                take_out(body.logs, c, weight, small.logs.moments[c, MEAN], small.logs.moments[c, VARIANCE])
        first, last = layout.last_within(layout.low, -1, level.band), layout.last_within(layout.high, 1, level.band)
        for stray in range(first, last - (layout.high - layout.low)):
            row = stray if stray < layout.low else stray + layout.high + 1 - layout.low
            if layout.bottom_band <= layout.band(row) and layout.is_one_value(row):
                body = self.copy_of(level) if body is level else body
                value, index = layout.moments[row, MEAN], self.buckets.find(bucket_at(layout.ranks[row]))
                start = self.buckets.starts[index] if index >= 0 else 0
                for cell in range(start, start + (self.buckets.lengths[index] if index >= 0 else 0)):
                    slot, weight = self.buckets.owners[cell], self.buckets.values[cell]
                    take_out(body.plain, slot, weight, value, 0.0)
                    take_out(body.logs, slot, weight, logarithm(value), 0.0)
        return body

    def copy_of(self, level: Level) -> Level:
        if self.spare is None or len(self.spare.plain.moments) < self.classes.size:
            self.spare = Level(self.classes, self.settings, 0)
        self.spare.copy(level)
        return self.spare

    def draft(self, number: float, terms: NumberTerms, place: int) -> int:
        """Add the number's terms, as far as they are evidence."""
        if self.codes is not None and is_code(number):
            self.codes.draft(code_key(number), self.alpha, terms.codes, place)
        body = self.survey()
        if body is None:
            return 0
        self.look_at(number)
        bucket, is_stray = self.last_bucket, False
        if not self.layout.spans(bucket):
            number = self.layout.stand_in(number)
            bucket = bucket_of(number)
            is_stray = not self.layout.spans(bucket) and self.is_beyond_curves(bucket, body)
        self.buckets.draft(bucket, self.alpha, terms.buckets, place)
        if not is_stray:
            return self.draft_curves(body, number, terms, place)
        self.draft_stray(bucket, terms.gaussians, place)
        self.draft_stray(bucket, terms.lognormals, place)
        return 0

    def draft_stray(self, bucket: int, curves: Drafts, place: int) -> None:
        first = curves.size * curves.width
        self.buckets.draft(bucket, self.alpha, curves, place)
        for i in range(first, curves.size * curves.width):
            curves.factors[i] *= curves.factors[i]

    def draft_curves(self, body: Level, number: float, terms: NumberTerms, place: int) -> int:
        """A mixture: a class has some chance of a stray, and otherwise its value follows the curve."""
        plain = body.plain.draft(number, terms.gaussians, place)
        self.look_at(number)
        logged = body.logs.draft(self.last_logarithm, terms.lognormals, place)
        if self.body_share < 1 - STRAY_SHARE:
            whole, unit = self.level(len(self.levels) - 1).plain, self.clock.unit
            for c in range(self.classes.size):
                share = (body.plain.moments[c, WEIGHT] + self.body_share * unit) / (whole.moments[c, WEIGHT] + unit)
                if plain >= 0:
                    terms.gaussians.factors[plain + c] *= share * share
                if logged >= 0:
                    terms.lognormals.factors[logged + c] *= share * share
        return 0

    def is_beyond_curves(self, bucket: int, body: Level) -> bool:
        """Only its bucket can speak of a sentinel, or of a value from a class that has nothing in the body."""
        for c in range(self.classes.size):
            if body.plain.moments[c, WEIGHT] <= self.clock.floor < self.buckets.count(bucket, c):
                return True
        return self.layout.is_sentinel(self.layout.row_for(rank_of(bucket)))

    def present(self, slot: int) -> float:
        return self.buckets.totals[slot]

    def holds(self, observations: list[tuple[float, Any]], slot: int, weight: float) -> bool:
        buckets = [bucket_of(number) for number, _ in observations]
        return all(
            [self.clock.covers(self.buckets.count(b, slot), weight * buckets.count(b)) for b in set(buckets)]
        )

    def likely_holds(self, observations: list[tuple[float, Any]], slot: int, weight: float) -> bool:
        """A bucket that has most of the class says little of how much a value in it can weigh."""
        buckets = {bucket_of(number) for number, _ in observations}
        bands = {band_of(b) for b in buckets if 2 * self.buckets.count(b, slot) > self.buckets.totals[slot]}
        curves = [level.plain for level in self.levels if level.band in bands]
        return self.holds(observations, slot, weight) and all(
            [curve.likely_holds(observations, slot, weight) for curve in curves]
        )

    def unlearn(self, number: float, place: int, slot: int, weight: float) -> None:
        bucket, live = bucket_of(number), self.buckets.live
        self.buckets.subtract(bucket, slot, weight)
        if self.codes is not None and is_code(number):
            self.emptied_codes += self.codes.live
            self.codes.subtract(code_key(number), slot, weight)
            self.emptied_codes -= self.codes.live
        self.layout.subtract(number, weight)
        self.surveyed_at = 0.0
        self.emptied |= self.buckets.live < live
        for level in self.levels:
            if level.band >= band_of(bucket):
                level.plain.unlearn(number, 0, slot, weight)
                level.logs.unlearn(logarithm(number), 0, slot, weight)

    def prune(self, item: Any) -> int:
        self.buckets.prune()
        if self.emptied:
            self.drop_dead_levels()
            self.emptied = False
        if self.codes is not None:
            self.codes.prune()
        gone, self.emptied_codes = self.emptied_codes, 0
        return gone

    def drop_dead_levels(self) -> None:
        self.levels, self.surveyed_at, self.bands = self.live_levels(), 0.0, 0

    def live_levels(self) -> list[Level]:
        buckets = np.asarray(self.buckets.keys)[: self.buckets.size][self.buckets.weights() > 0]
        bands = {band_of(bucket) for bucket in buckets.tolist()}
        return [level for level in self.levels if level.band in bands]

    def gaussians(self) -> list[Gaussian]:
        return [part for level in self.levels for part in (level.plain, level.logs)]

    def parts(self) -> list[Any]:
        return [self.buckets, *self.code_tables(), *self.gaussians()]

    def code_tables(self) -> list[HashedCounts]:
        return [] if self.codes is None else [self.codes]

    def token_count(self) -> int:
        return sum([table.live for table in self.code_tables()])

    def evictable(self) -> list[Any]:
        for table in self.code_tables():
            if table.size > table.live:
                table.sweep(1.0)
        return self.code_tables()

    def overview(self) -> Column:
        """The body. A class that has only strays shows those."""
        view, body = Level(self.classes, self.settings, 0).plain, self.survey()
        if body is not None:
            size = self.classes.size
            inside, whole = (
                np.asarray(body.plain.moments),
                np.asarray(self.level(len(self.levels) - 1).plain.moments),
            )
            np.asarray(view.moments)[:size] = np.where(inside[:size, :1] > 0, inside[:size], whole[:size])
        return view

    def rescale(self, factor: float) -> None:
        for part in self.gaussians():
            part.rescale(factor)
        for table in [self.buckets, *self.code_tables()]:
            table.sweep(factor)
        self.layout.recount(self.buckets)
        self.drop_dead_levels()

    def widen(self) -> None:
        for part in self.parts():
            part.widen()
        self.surveyed_at = 0.0

    def drop_class(self, slot: int) -> None:
        for part in self.parts():
            part.drop_class(slot)
        self.layout.recount(self.buckets)
        self.drop_dead_levels()

    def is_empty(self) -> bool:
        return not self.buckets.live

    def memory(self) -> int:
        return sum([part.memory() for part in [self.layout, *self.parts()]])

    def state(self) -> NumbersState:
        levels = [LevelState(level.band, level.plain.state(), level.logs.state()) for level in self.live_levels()]
        codes = [table.state() for table in self.code_tables() if table.live or table.crowded]
        return NumbersState(levels, self.buckets.state(), *self.layout.state(), *codes)

    def absorb(self, state: Any, slots: Array, factor: float) -> None:
        require(isinstance(state, NumbersState), "a numeric field holds other statistics")
        bands = [saved.band for saved in state.levels]
        require(bands == sorted(set(bands)), "levels are out of order")
        self.buckets.absorb(state.buckets, slots, factor)
        require((np.asarray(self.buckets.keys) <= bucket_of(-2e100)).all(), "a bucket is out of range")
        self.layout.absorb(state, slots, factor)
        if self.codes is not None and state.codes is not None:
            self.codes.absorb(state.codes, slots, factor)
        for band in bands:
            self.reserve_level(band)
        for level in self.levels:
            if place := bisect.bisect_right(bands, level.band):
                level.plain.absorb(state.levels[place - 1].plain, slots, factor)
                level.logs.absorb(state.levels[place - 1].logs, slots, factor)
        self.drop_dead_levels()

    def deduct(self, state: Any, slots: Array, factor: float) -> None:
        self.buckets.deduct(state.buckets, slots, factor)
        self.layout.deduct(state, slots, factor)
        self.layout.recount(self.buckets)
        if self.codes is not None and state.codes is not None:
            self.codes.deduct(state.codes, slots, factor)
        bands = [saved.band for saved in state.levels]
        for level in self.levels:
            if place := bisect.bisect_right(bands, level.band):
                level.plain.deduct(state.levels[place - 1].plain, slots, factor)
                level.logs.deduct(state.levels[place - 1].logs, slots, factor)
        self.drop_dead_levels()
