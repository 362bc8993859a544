"""Forward decay: new samples weigh ever more, so old statistics need no update to fade."""

import time
from typing import Any, Final

import cython

from .._errors import InvalidSample
from .state import ClockState, unpack
from .values import as_seconds

if not cython.compiled:
    from math import exp2

UNSET: Final = 0
SAMPLES: Final = 1
TIME: Final = 2
HALF_LIVES_PER_EPOCH: Final = 64.0
TOO_OLD: Final = 20.0  # half-lives, over which a weight falls to a millionth
DAY: Final = 86_400.0  # more than any local time is ahead of UTC


class Clock:
    """Stored weights are true weights times `unit`, and are rescaled once an epoch.

    Epochs lie on a fixed grid of time, so models that saw different samples agree on what has faded.
    A weight up to `floor` is unknown. It is kept down to `dust`, because parts that are each unknown
    can merge into one that is known.
    """

    def __init__(self, half_life: float, needs_time: bool) -> None:
        self.half_life = half_life
        self.needs_time = needs_time
        self.floor = 1e-30 if half_life else 0.0
        self.dust = 1e-60 if half_life else 0.0
        self.clear()

    def clear(self) -> None:
        self.kind = UNSET
        self.now = 0.0
        self.landmark = 0.0
        self.unit = 1.0
        self.slack = 0.0

    def runs_on_time(self) -> bool:
        return self.kind == TIME or self.needs_time

    def moment(self, t: Any) -> float:
        """Check a sample's `t`, and give its place on this clock."""
        if self.half_life == 0:
            return 0.0
        if t is None:
            if self.runs_on_time():
                raise InvalidSample("this model forgets by time, so the sample needs its time t")
            return self.now + 1
        if self.kind == SAMPLES:
            raise InvalidSample("this model forgets by sample count, so it takes no time t")
        is_plain = type(t) is float or (type(t) is int and t.bit_length() < 64)
        moment = t if is_plain else as_seconds(t)
        if not -1e100 <= moment <= 1e100:
            as_seconds(t)  # which refuses it
        if abs(moment - self.now) > max(self.half_life, DAY):
            self.check_leap(moment)
        return moment

    def check_leap(self, moment: float) -> None:
        """Samples may pause or come out of order, but real times do not mix with times far in the future."""
        early, late = sorted([moment, self.now])
        present, limit = time.time(), max(self.half_life, DAY)
        if 1e9 <= early <= present + DAY and late - max(early, present) > limit:
            ahead = f"{late:.15g}, {(late - present) / DAY:,.0f} days in the future"
            if moment > self.now:
                raise InvalidSample(f"the time is {ahead}, and would fade what was learnt; times are in seconds")
            if late - early > TOO_OLD * self.half_life:
                raise InvalidSample(f"the model has learnt a sample from {ahead}, so this one would not count")

    def starts_epoch(self, moment: float) -> bool:
        if self.half_life == 0:
            return False
        return self.kind == UNSET or (
            moment > self.now and moment - self.landmark >= HALF_LIVES_PER_EPOCH * self.half_life
        )

    def advance(self, moment: float, kind: int) -> float:
        """Move forward to `moment`. Returns the factor that stored weights need: nearly always 1."""
        if not self.starts_epoch(moment):
            self.tick(moment, self.gain(moment))
            return 1.0
        landmark = self.landmark_of(moment)
        factor = 1.0 if self.kind == UNSET else self.growth(self.landmark - landmark)
        self.landmark = landmark
        self.slack *= factor
        self.kind = kind
        self.now = moment
        self.unit = self.growth(moment - landmark)
        return factor

    def tick(self, moment: float, gain: float) -> None:
        """`advance` within the epoch, given the moment's `gain`."""
        if moment > self.now:
            self.now = moment
            self.unit = gain

    def growth(self, span: float) -> float:
        return exp2(span / self.half_life)

    def factor_of(self, saved: ClockState) -> float:
        """What turns weights that were stored under that clock into this one's, once this one is not behind."""
        return self.growth(self.landmark_of(saved.now) - self.landmark) if saved.kind else 1.0

    def landmark_of(self, moment: float) -> float:
        remainder = divmod(moment, HALF_LIVES_PER_EPOCH * self.half_life)[1]
        return moment - remainder

    def gain(self, moment: float) -> float:
        """The stored weight of a sample of weight 1 from that moment."""
        if self.half_life == 0 or moment == self.now:
            return self.unit
        return self.growth(moment - self.landmark)

    def covers(self, held: float, amount: float) -> bool:
        """Whether `amount` can be taken from `held`, give or take rounding."""
        return amount - held <= max(1e-9 * amount, self.slack, self.floor)

    def covered(self, held: float, amount: float) -> float:
        """`amount`, or `held` if that is less or only rounding sets them apart."""
        return held if held - amount <= 1e-12 * amount else amount

    def subtract(self, held: float, amount: float) -> float:
        """`held - amount`, or zero where only rounding error would be left.

        `slack` bounds the error that earlier subtractions from larger weights left behind.
        """
        left = held - amount
        if held < 2.0**53 and held % 1 == 0 and amount % 1 == 0:
            return max(left, 0.0)
        noise = max(1e-13 * held, min(self.slack, 1e-3 * amount), self.dust)
        self.slack += 1e-15 * held
        return left if left > noise else 0.0

    def deduct(self, weights: Any, saved: bytes, slots: Any, factor: float) -> None:
        """Take saved weights from these, in place. Saved class i is `slots[i]` here."""
        for slot, weight in zip(slots.tolist(), unpack(saved, len(slots)).tolist(), strict=True):
            weights[slot] = self.subtract(weights[slot], self.covered(weights[slot], weight * factor))

    def state(self) -> ClockState:
        return ClockState(self.kind, self.now, self.slack)  # type: ignore[arg-type]
