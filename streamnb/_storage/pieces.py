"""Bytes that need not be joined to be written."""

from collections.abc import Iterable, Iterator


class Pieces:
    """Joining a large model takes its size in memory again, and freeing the result stops all threads."""

    def __init__(self, parts: Iterable[bytes]) -> None:
        self.parts = list(parts)

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def __iter__(self) -> Iterator[bytes]:
        return iter(self.parts)

    def __bytes__(self) -> bytes:
        return b"".join(self.parts)  # unlike +, this lets other threads run

    def __del__(self) -> None:
        """One at a time and the newest first, so that the heap shrinks in small steps while other threads run."""
        while self.__dict__.get("parts"):
            self.parts.pop()
