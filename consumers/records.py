"""What flows through the consumer, whether from Kafka or a file."""

import enum
from typing import Any, NamedTuple

import msgspec

RecordHeaders = list[tuple[str, bytes | None]] | None
Message = tuple[bytes | None, bytes | None]


class Record(msgspec.Struct, gc=False):
    offset: int  # in a file, the line
    key: bytes | None
    value: Any  # a file's rows come decoded
    timestamp: int = -1  # in milliseconds; -1 if it has none
    headers: RecordHeaders = None


class Skip(enum.Enum):
    SKIP = "skip"


SKIP = Skip.SKIP  # from a decoder: pass over this record


class Partition(NamedTuple):
    topic: str
    number: int

    def __str__(self) -> str:
        return f"{self.topic}/{self.number}"


# All the rows of a command's files. Each has its number among them as its offset.
ROWS = Partition("rows", 0)

Offsets = dict[Partition, int]


class Batch(NamedTuple):
    """`end` is the next offset to read. It can lie past the last record: transactions leave gaps."""

    partition: Partition
    records: list[Record]
    end: int

    def split(self, offset: int) -> tuple["Batch", "Batch"]:
        """The part below the offset, and the rest."""
        below = [record for record in self.records if record.offset < offset]
        rest = self.records[len(below) :]
        return Batch(self.partition, below, min(self.end, offset)), Batch(self.partition, rest, self.end)


class Reject(NamedTuple):
    partition: Partition
    record: Record
    cause: str
    detail: str
    tenant: str | None = None

    @property
    def position(self) -> str:
        return f"{self.partition}/{self.record.offset}"
