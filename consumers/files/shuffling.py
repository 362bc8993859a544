"""Rows that are sorted by class teach a model to repeat the last label, so they are shuffled first."""

import contextlib
import itertools
import logging
import pickle
import random
import sqlite3
from collections.abc import Iterable, Iterator

from streamnb._hosting import ClassBlocks

from ..errors import ConsumerError, Rejected, UsageError
from ..events.reserved_fields import peek
from ..records import Record
from .rows import BATCH_BYTES, BATCH_ROWS


def mixed_by_class(batches: Iterator[list[Record]], label: str, has_pipe: bool) -> Iterator[list[Record]]:
    """While they may be sorted, the rows wait on disk. A pipe's cannot wait, so sorted ones end in an error."""
    blocks = ClassBlocks()

    def may_be_sorted(batch: list[Record]) -> bool:
        return blocks.add(peek(record.value, label) for record in batch if type(record.value) is dict)

    if has_pipe:
        for batch in batches:
            may_be_sorted(batch)
            yield batch
        if blocks.are_sorted():
            raise UsageError(
                "the rows were sorted by class, which misleads the model and its figures, so nothing was saved. "
                "Give them as a file, which is shuffled, and not through a pipe. "
                "If that is their order in time, give --time-field or --half-life"
            )
        return
    try:
        # With no name, it is a private temporary file, which SQLite sorts in bounded memory.
        with contextlib.closing(sqlite3.connect("")) as waiting:
            waiting.execute("CREATE TABLE rows (place, number, key, value)")
            place = random.Random(0).random
            for batch in batches:
                if not may_be_sorted(batch):
                    batches = itertools.chain([batch], batches)
                    break
                rows = ((place(), record.offset, record.key, _packed(record.value)) for record in batch)
                waiting.executemany("INSERT INTO rows VALUES (?, ?, ?, ?)", rows)
            if blocks.are_sorted():
                logging.getLogger("streamnb").info("the rows are sorted by class, so they are shuffled")
            order = "place" if blocks.are_sorted() else "rowid"
            yield from _batches(waiting.execute(f"SELECT number, key, value FROM rows ORDER BY {order}"))
    except sqlite3.Error as error:
        raise ConsumerError(f"cannot keep the rows in a temporary file: {error}; see TMPDIR") from None
    yield from batches


def _packed(value: object) -> bytes:
    try:
        return pickle.dumps((value.cause, value.detail) if isinstance(value, Rejected) else value)
    except RecursionError:
        return pickle.dumps(("too_deep", "nested too deeply"))


def _batches(rows: Iterable[tuple[int, bytes, bytes]]) -> Iterator[list[Record]]:
    records: list[Record] = []
    size = 0
    for offset, key, packed in rows:
        value, size = pickle.loads(packed), size + len(packed)
        records.append(Record(offset, key, Rejected(*value) if type(value) is tuple else value, 0))
        if len(records) == BATCH_ROWS or size > BATCH_BYTES:
            yield records
            records, size = [], 0
    if records:
        yield records
