"""The server's time, which never goes back although its clock may."""

from ..clock import Clock


class SteadyTime:
    """While the clock is behind, this runs at half speed: waits end, never early, and the clock catches up."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._latest = 0.0
        self._read_at = clock.monotonic()

    def not_before(self, seconds: float) -> None:
        self._latest = max(self._latest, seconds)

    def seconds(self) -> float:
        before, self._read_at = self._read_at, self._clock.monotonic()
        self._latest = max(self._clock.time(), self._latest + (self._read_at - before) / 2)
        return self._latest

    def milliseconds(self) -> int:
        return round(self.seconds() * 1000)
