"""The offsets that a group is given after each checkpoint. Nothing resumes from them."""

from ..clock import Clock
from ..errors import ConsumerError
from ..kafka import ports
from ..monitoring.warnings import Warnings
from ..records import Offsets

_FIRST_PAUSE_SECONDS = 10.0
_LONGEST_PAUSE_SECONDS = 600.0


class LagMarks:
    """A failure is only a warning. It may take seconds, so each is followed by a longer pause."""

    def __init__(self, source: ports.Source, clock: Clock, warnings: Warnings, note: str = "") -> None:
        self._note = note
        self._source = source
        self._clock = clock
        self._warnings = warnings
        self._pause = _FIRST_PAUSE_SECONDS
        self._resume_at = -float("inf")

    def publish(self, offsets: Offsets, if_busy: str | None = None) -> None:
        """`if_busy` is the warning for a group that will not take them, where that is no passing rebalance."""
        if not offsets or self._clock.monotonic() < self._resume_at:
            return
        try:
            problem = None if self._source.commit(offsets, self._note) else if_busy
        except ConsumerError as error:
            problem = str(error)
        if problem:
            self.note_failure(problem)
        else:
            self._pause = _FIRST_PAUSE_SECONDS
            self._warnings.clear("lag_marks")

    def note_failure(self, problem: str) -> None:
        self._warnings.post("lag_marks", f"{problem}; learning goes on, but lag tools do not see it")
        self._resume_at = self._clock.monotonic() + self._pause
        self._pause = min(2 * self._pause, _LONGEST_PAUSE_SECONDS)
