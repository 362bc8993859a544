"""One row dated far ahead would fade all that a forgetting model knows, and all that follows it."""

import contextlib
import datetime
import itertools
import math

from ..errors import Rejected
from ..records import Batch
from .debezium import RowChange
from .reserved_fields import peek
from .times import TimeColumn

_DAY = 86_400  # more than any local time is ahead of UTC
_ROWS_TO_JUDGE_BY = 20
_HARMFUL_HALF_LIVES = 10


class StrayTimes:
    """A file's times need not be today's, so each is judged by the rows around it as well as by the clock.

    `has_learnt` says that the model already has something to lose, which is taken to be from before `now`.
    """

    def __init__(
        self, time_field: str, now: float, has_learnt: bool, half_life: datetime.timedelta | float | None
    ) -> None:
        seconds = half_life.total_seconds() if isinstance(half_life, datetime.timedelta) else half_life
        self._harmful_gap = _HARMFUL_HALF_LIVES * (seconds or math.inf)
        self._field = time_field
        self._now = now
        self._has_learnt = has_learnt
        self._column = TimeColumn()
        self._range: list[float] = []  # the earliest and the latest that were accepted
        self._limit = math.inf

    def survey(self, batch: Batch) -> None:
        """Call before the batch's times are checked."""
        times = []
        for record in batch.records:
            row = record[2].after if type(record[2]) is RowChange else record[2]
            if type(row) is dict:
                with contextlib.suppress(Rejected):
                    times.append(self._column.seconds(peek(row, self._field)))
        if not times:
            return
        ordered = sorted(times + self._range)
        if self._has_learnt and ordered[0] > self._now:
            ordered.insert(0, self._now)
        gaps = (pair for pair in itertools.pairwise(ordered) if pair[1] - pair[0] > _DAY)
        known = self._range[1] if self._range else -math.inf
        ends = (low for low, high in gaps if high > known and self._is_stray(low, high, ordered[0], times))
        self._limit = next(ends, ordered[-1])
        self._range = [ordered[0], self._limit]

    def check(self, seconds: float) -> float:
        if seconds > self._limit:
            raise Rejected(
                "bad_time", f"the time {_shown(seconds)} is far ahead of the rest, at {_shown(self._limit)}"
            )
        return seconds

    def _is_stray(self, low: float, high: float, first: float, times: list[float]) -> bool:
        """The times past a gap are wrong if they leap into the future, or the file does not follow them."""
        if high > self._now + _DAY and low <= self._now:
            return True
        if high - low <= min(max(low - first, 30 * _DAY), self._harmful_gap):
            return False
        comes_back = times[-1] < high and len(times) > _ROWS_TO_JUDGE_BY
        return comes_back and sum(time >= high for time in times) <= max(1, len(times) // 100)


def _shown(seconds: float) -> str:
    try:
        return datetime.datetime.fromtimestamp(seconds, datetime.UTC).strftime("%Y-%m-%d %H:%M")
    except (OverflowError, ValueError, OSError):
        return f"{seconds:g}"
