"""The last ten minutes, a point a second."""

import collections
import time
from typing import Any

_POINTS = 600
_RATE_SECONDS = 5


class History:
    def __init__(self) -> None:
        self._started = time.monotonic()
        self.points: collections.deque[dict[str, Any]] = collections.deque(maxlen=_POINTS)

    def seconds(self) -> float:
        return time.monotonic() - self._started

    def is_due(self) -> bool:
        return not self.points or self.seconds() - self.points[-1]["seconds"] >= 0.95

    def add(self, figures: dict[str, Any]) -> None:
        self.points.append(figures | {"seconds": self.seconds()})

    def rate(self, events: int) -> float:
        """Events a second up to now, not up to the last point, so that it falls when nothing moves."""
        now, since, before = self.seconds(), 0.0, 0
        for point in reversed(self.points):
            if now - point["seconds"] >= _RATE_SECONDS - 0.5:
                since, before = point["seconds"], point["events"]
                break
        is_silent = bool(self.points) and now - self.points[-1]["seconds"] > _RATE_SECONDS
        if is_silent and events == self.points[-1]["events"]:
            return 0.0
        return (events - before) / max(now - since, 0.1)
