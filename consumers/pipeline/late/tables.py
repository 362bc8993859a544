"""The ordered tables that hold waiting records."""

from collections.abc import Collection, Iterable, Mapping
from typing import Protocol

from ...errors import Interruption

ROWS, NAMES, JOURNAL = TABLES = "rows", "names", "journal"
NAME_BYTES = 12  # each key of `NAMES` begins with a name of this length


class DamagedStore(Interruption):
    """The tables were emptied, so the next session rebuilds them."""


class Tables(Protocol):
    def write(
        self, puts: Mapping[str, Iterable[tuple[bytes, bytes]]], deletes: Mapping[str, Iterable[bytes]]
    ) -> None:
        """All or nothing, also if the process is killed. Deletes come first."""

    def get(self, table: str, key: bytes) -> bytes | None: ...

    def keys(self, table: str, low: bytes, high: bytes, limit: int, backwards: bool = False) -> list[bytes]:
        """From `low`, and below `high`. A limit of 0 is none."""

    def entries(self, name: bytes, limit: int) -> list[bytes]:
        """What follows the name in its first few keys of `NAMES`."""

    def clear(self) -> None: ...

    def close(self) -> None: ...


class Spill(Protocol):
    """One process's tables, by shard."""

    def open(self, shard: int, memory: int) -> Tables: ...

    def keep_only(self, shards: Collection[int]) -> None: ...

    def close(self) -> None: ...
