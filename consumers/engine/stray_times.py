# cython: boundscheck=True, wraparound=True
"""One record dated far ahead would end every wait, and fade all that a forgetting model knows."""

import bisect
import datetime
import itertools
import logging
from collections.abc import Callable
from math import inf
from typing import Final

import msgspec

from streamnb._hosting import Model, arguments_of, forgets_by_time

from ..cases import Case
from ..errors import Rejected
from ..options import iso_time
from ..records import Partition

log = logging.getLogger("streamnb")

CLOCK_SKEW_SECONDS: Final = 300
DAY: Final = 86_400  # more than any local time is ahead of UTC
FOLLOWERS: Final = 200  # the records after a leap by which it is judged
_UNLIKELY_PAUSE: Final = 300 * DAY
_ROWS_TO_JUDGE_BY: Final = 20
_STEPS_TO_KNOW_PAUSES: Final = 100


class Stray(msgspec.Struct, array_like=True):
    """From offset `first` to `last`, a time far ahead counted as `seconds`."""

    partition: Partition
    first: int
    last: int
    seconds: float


class TimeMark(msgspec.Struct):
    latest: float | None = None  # the stream's time
    doubted: float | None = None  # `latest` when the last record was taken for a stray
    strays: list[Stray] = []  # so that reading a record again gives the same time
    steps: int = 0  # how often `latest` has moved, if a model fades by it
    longest_step: float = 0.0


def half_life_of(model: Model, has_time_field: bool) -> float | None:
    """In seconds, if the model forgets by time."""
    if not forgets_by_time(model, has_time_field):
        return None
    span = arguments_of(model).get("half_life") or inf  # an ensemble's members may each have their own
    return span.total_seconds() if isinstance(span, datetime.timedelta) else float(span)


def harmless_leap(span: float) -> float:
    """For a wait or a half-life of so many seconds."""
    return min(max(10 * span, CLOCK_SKEW_SECONDS), 30 * DAY)


class StreamTime:
    """A lone stray time counts as the time of the stream around it. All times are in seconds.

    Ask `follows_on` first, which is quick, and `judge` only if it says no. `fades` says that a model forgets by it.
    """

    def __init__(self, mark: TimeMark, leap: float, now: Callable[[], float], fades: bool = False) -> None:
        self.mark = mark
        self._fades = fades
        self.leap = leap
        self._now = now
        self._latest = -inf if mark.latest is None else mark.latest
        self._present = -inf  # the clock's last reading, with the skew allowed for
        self._saved = sorted([(s.partition, s.first, s.last, s.seconds) for s in mark.strays])

    def follows_on(self, seconds: float) -> bool:
        if seconds > self._latest:
            if seconds > self._latest + self.leap or seconds > self._present:
                return False
            self._move_to(seconds)
        return True

    def _move_to(self, seconds: float) -> None:
        if self._fades and self._latest > -inf:
            self.mark.steps += 1
            self.mark.longest_step = max(self.mark.longest_step, seconds - self._latest)
        self._latest = self.mark.latest = seconds

    def is_out_of_step(self, seconds: float, now: float) -> bool:
        """It would fade all, the stream has never paused a tenth as long, and the clock does not bear it out."""
        is_unusual = seconds - self._latest > max(self.leap, 10 * self.mark.longest_step)
        return is_unusual and self.mark.steps >= _STEPS_TO_KNOW_PAUSES and seconds < now - self.leap

    def judge(self, case: Case, seconds: float, followers: Callable[[], list[float]]) -> float:
        """The time to go by. `followers` gives those of the next records in its partition, if any."""
        now = self._now()
        self._present = now + CLOCK_SKEW_SECONDS
        if self.follows_on(seconds):
            return seconds
        believed = self.believed(seconds, followers(), now)
        if believed + CLOCK_SKEW_SECONDS < seconds:
            seconds = self.replace(case, seconds, believed)
        if seconds > self._latest:
            self._move_to(seconds)
        return seconds

    def believed(self, seconds: float, followers: list[float], now: float) -> float:
        latest, is_future = self._latest, seconds > self._present
        if is_future and followers:
            return min(max(latest, min(followers)), now)
        if followers:
            return _before_gap(seconds, followers, latest, self.leap)
        # Nothing has come after it. A second such record in a row shows that the stream has really moved on.
        is_unlikely = is_future or seconds > latest + _UNLIKELY_PAUSE or self.is_out_of_step(seconds, now)
        if latest > -inf and self.mark.doubted != latest and is_unlikely:
            self.mark.doubted = latest
            return latest
        return now if is_future else seconds

    def replace(self, case: Case, seconds: float, believed: float) -> float:
        partition, offset, strays = case.partition, case.record.offset, self.mark.strays
        if not strays:
            text = "%s/%d is dated %s, far ahead of its stream, so it counts as of %s, as will others like it"
            log.info(text, partition, offset, shown(seconds), shown(believed))
        # One note serves for a minute, so that a producer with a wrong clock does not fill the checkpoint.
        stray = next((stray for stray in reversed(strays[-1000:]) if stray.partition == partition), None)
        if stray is None or not 0 <= believed - stray.seconds <= 60 or self._latest > stray.seconds + 60:
            strays.append(stray := Stray(partition, offset, offset, believed))
        stray.last = offset
        return stray.seconds

    def again(self, case: Case, seconds: float) -> float:
        """The time that was gone by when this record was first read."""
        i = bisect.bisect_right(self._saved, (case.partition, case.record.offset, inf))
        if i and (stray := self._saved[i - 1])[0] == case.partition and case.record.offset <= stray[2]:
            return stray[3] if stray[3] + CLOCK_SKEW_SECONDS < seconds else seconds
        return seconds


class FileTime(StreamTime):
    """A file can be mended, so a stray row is rejected. Its times may all be in the future.

    `has_learnt` says that the model already has something to lose, which is taken to be from before now.
    """

    def __init__(self, leap: float, now: float, has_learnt: bool, fades: bool) -> None:
        StreamTime.__init__(self, TimeMark(), max(leap, DAY), lambda: inf, fades)
        self.rows = 0  # that the host has read
        self._today = now
        self._has_learnt = has_learnt
        self._first = inf

    def believed(self, seconds: float, followers: list[float], now: float) -> float:
        latest, today = self._latest, self._today
        self._first = min([self._first, seconds] + followers)
        past = [time for time in [latest, *followers] if -inf < time <= today] or [today] * self._has_learnt
        ahead = min([time for time in [seconds, *followers] if time > today] or [today])
        if past and latest <= today and seconds > today + DAY and ahead > max(past) + self.leap:
            return max(past)
        if self.rows < _ROWS_TO_JUDGE_BY:
            return seconds
        if followers:
            return _before_gap(seconds, followers, latest, self.leap)
        is_unlikely = inf > seconds - latest > max(_UNLIKELY_PAUSE, latest - self._first)
        return latest if is_unlikely or self.is_out_of_step(seconds, today) else seconds

    def replace(self, case: Case, seconds: float, believed: float) -> float:
        raise Rejected("bad_time", f"the time {shown(seconds)} is far ahead of the rest, at {shown(believed)}")


class TableTime(StreamTime):
    """A table's rows come in any order, and each must be unlearnt at the very time at which it was learnt."""

    def believed(self, seconds: float, followers: list[float], now: float) -> float:
        return now if seconds > self._present else seconds

    def replace(self, case: Case, seconds: float, believed: float) -> float:
        raise Rejected("bad_time", f"the row's time {shown(seconds)} is in the future")


def _before_gap(seconds: float, followers: list[float], latest: float, leap: float) -> float:
    """The last time before a gap, if this one is nearly alone beyond it and the stream comes back. Or itself."""
    times = sorted([time for time in [latest, seconds, *followers] if time >= latest and time > -inf])
    for low, high in itertools.pairwise(times):
        is_gap = high - low > max(leap, low - times[0]) and followers[-1] < high <= seconds
        if is_gap and len([time for time in followers if time >= high]) <= len(followers) // 50:
            return low
    return seconds


def shown(seconds: float) -> str:
    try:
        return iso_time(seconds)[:16]
    except (OverflowError, ValueError, OSError):
        return f"{seconds:g}"
