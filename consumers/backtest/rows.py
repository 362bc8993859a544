"""The rows of several files as one stream. Each keeps its place, also while it waits or is shuffled."""

import struct

import msgspec

from ..records import Batch, Partition, Record, Reject

_PLACE = struct.Struct("<QIQ")  # its number among all rows, which makes it a key; its file; its line


class RowNumbers:
    def __init__(self) -> None:
        self._files: list[Partition] = []
        self._count = 0

    def numbered(self, batch: Batch) -> list[Record]:
        if batch.partition not in self._files[-1:]:
            self._files.append(batch.partition)
        file = len(self._files) - 1
        for number, record in enumerate(batch.records, self._count):
            record.offset, record.key = number, _PLACE.pack(number, file, record.offset)
            record.timestamp = 0
        self._count += len(batch.records)
        return batch.records

    def in_its_file(self, reject: Reject) -> Reject:
        _, file, line = _PLACE.unpack(reject.record.key or b"")
        record = msgspec.structs.replace(reject.record, offset=line, key=None)
        return reject._replace(partition=self._files[file], record=record)
