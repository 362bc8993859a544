"""Any supported file as batches of records, the way a Kafka partition gives them."""

import threading
from collections.abc import Iterator
from typing import Any

from ..errors import UsageError
from ..records import Batch, Partition, Record
from .cells import as_told
from .fit import leaf_paths
from .format import FileFormat
from .json_files import read_json
from .parquet import is_parquet, read_parquet
from .source import Source, open_source
from .tables import read_table
from .text import Text

BATCH_ROWS = 500
BATCH_BYTES = 2 << 20


def read_batches(path: str, file_format: FileFormat, stopping: threading.Event | None = None) -> Iterator[Batch]:
    """A record's offset is its line or Parquet row. Its value is its event, or the `Rejected` that says why not.

    A pipe's JSON is given as it comes. With `stopping` it comes in full batches, until that is set.
    """
    with open_source(path, stopping) as source:
        rows, is_unjudged = _rows(source, file_format)  # JSON has no header to judge
        while records := _next_records(rows, source, promptly=source.is_pipe and stopping is None):
            if is_unjudged:
                file_format.check_fit(
                    leaf_paths(record.value for record in records), source.name, of_all_rows=False
                )
                is_unjudged = False
            yield Batch(Partition(source.name, 0), records, records[-1].offset + 1)


def _next_records(rows: Iterator[tuple[int, Any]], source: Source, promptly: bool) -> list[Record]:
    records: list[Record] = []
    full = source.size + BATCH_BYTES
    for line, value in rows:
        if line:
            records.append(Record(line, None, value))
            if len(records) == BATCH_ROWS or source.size > full:
                break
        elif promptly and records:
            break
    return records


def _rows(source: Source, file_format: FileFormat) -> tuple[Iterator[tuple[int, Any]], bool]:
    """And whether they are JSON."""
    text = None if is_parquet(source) else Text(source, file_format.encoding)
    if text and not text.head.strip():
        raise UsageError(f"{source.name} is empty")
    rows = text and read_json(text, file_format)
    if file_format.envelope and not rows:
        raise UsageError(f"--envelope is for JSON, which {source.name} is not")
    if text and not rows:
        return read_table(text, file_format), False
    if file_format.columns:
        raise UsageError(f"--columns is for CSV and TSV, and {source.name} names its own fields")
    rows = rows or read_parquet(source, file_format)
    if file_format.missing or file_format.decimal:
        rows = ((line, as_told(event, file_format)) for line, event in rows)
    return rows, text is not None
