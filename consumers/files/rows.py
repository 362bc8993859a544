"""Any supported file as batches of records, the way a Kafka partition gives them."""

import re
import threading
from collections.abc import Iterator
from typing import Any

from ..errors import Rejected, UsageError
from ..events.decoding import parse_json
from ..records import Batch, Partition, Record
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
        rows, is_table = _rows(source, file_format)
        is_judged = is_table
        while records := _next_records(rows, source, promptly=source.is_pipe and stopping is None):
            if not is_judged:
                file_format.check_fit(
                    leaf_paths(record.value for record in records), source.name, of_all_rows=False
                )
                is_judged = True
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
    no_envelope = UsageError(f"--envelope is for JSON, which {source.name} is not")
    if is_parquet(source):
        if file_format.envelope:
            raise no_envelope
        rows = read_parquet(source, file_format)
    else:
        text = Text(source, file_format.encoding)
        head = text.head.strip()
        if not head:
            raise UsageError(f"{text.name} is empty")
        named_lines = re.search(r"\.(jsonl|ndjson)(\.gz)?$", text.name, re.IGNORECASE)
        if re.match(r"\[\s*($|[{\]])", head) or head == "{":
            rows = read_json(text, file_format, in_lines=False)
        elif re.match(r'\{\s*["}]', head) or named_lines or _is_json_array(head):
            rows = read_json(text, file_format, in_lines=True)
        elif file_format.envelope:
            raise no_envelope
        else:
            return read_table(text, file_format), True
    if file_format.columns:
        raise UsageError(f"--columns is for CSV and TSV, and {source.name} names its own fields")
    for_tables = {
        "--delimiter": file_format.delimiter,
        "--decimal": file_format.decimal,
        "--missing": file_format.missing,
    }
    if unused := [option for option, value in for_tables.items() if value is not None]:
        file_format.warn(f"{source.name} is not CSV or TSV, so it is read without {' and '.join(unused)}")
    return rows, is_parquet(source)


def _is_json_array(line: str) -> bool:
    try:
        return isinstance(parse_json(line.encode(errors="replace")), list)
    except Rejected:
        return False
