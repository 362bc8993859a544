"""Which events people have before them, so that two are not given the same one."""

from collections.abc import Callable

_HOLD_SECONDS = 120.0
_MOST_REVIEWERS = 100


class Holds:
    """A reviewer holds the events of their last list, for a while. A client that gives no name takes no part."""

    def __init__(self, monotonic: Callable[[], float]) -> None:
        self._monotonic = monotonic
        self._held: dict[str, tuple[float, list[int]]] = {}  # the oldest first

    def of_others(self, reviewer: str | None) -> set[int]:
        since = self._monotonic() - _HOLD_SECONDS
        others = [held for name, held in self._held.items() if reviewer and name != reviewer]
        return {offset for time, offsets in others if time > since for offset in offsets}

    def hold(self, reviewer: str | None, offsets: list[int]) -> None:
        if reviewer:
            self._held.pop(reviewer, None)
            self._held[reviewer] = self._monotonic(), offsets
            if len(self._held) > _MOST_REVIEWERS:
                del self._held[next(iter(self._held))]
