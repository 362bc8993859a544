"""The rows whose wait ends next."""

import heapq
from collections.abc import Callable

from .positions import END, Position
from .store import CHUNK


class Upcoming:
    """Positions in order, with the next few in memory. It must be told of each new one."""

    def __init__(self, next_chunk: Callable[[Position], list[Position]], start: Position) -> None:
        self._next_chunk = next_chunk
        self._heap: list[Position] = []
        self._loaded_until = start

    def note(self, at: Position) -> None:
        if at < self._loaded_until:
            heapq.heappush(self._heap, at)
            if len(self._heap) > 2 * CHUNK:
                self._heap.sort()
                self._loaded_until = self._heap[CHUNK]
                del self._heap[CHUNK:]

    def first(self) -> Position:
        """`END` if there is none."""
        if not self._heap and self._loaded_until != END:
            self._heap = self._next_chunk(self._loaded_until)
            self._loaded_until = self._heap[-1] + b"\0" if len(self._heap) == CHUNK else END
        return self._heap[0] if self._heap else END

    def drop_first(self) -> None:
        heapq.heappop(self._heap)
