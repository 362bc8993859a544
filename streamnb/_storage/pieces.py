"""Bytes that need not be joined to be written."""

from collections import deque
from collections.abc import Iterable, Iterator


class Pieces:
    """Joining a large model takes its size in memory again, and freeing the result stops all threads.

    They can be read only once, since each piece is let go of as it is read.
    """

    def __init__(self, parts: Iterable[bytes]) -> None:
        self.parts = deque(parts)
        self._size = sum(map(len, self.parts))

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[bytes]:
        while self.parts:
            yield self.parts.popleft()

    def __bytes__(self) -> bytes:
        whole = b"".join(self.parts)  # unlike +, this lets other threads run
        while self.parts:
            self.parts.pop()
        return whole
