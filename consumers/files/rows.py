"""Any supported file as batches of records, the way a Kafka partition gives them."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

from ..errors import Rejected, UsageError
from ..events.decoding import parse_json
from ..records import Batch, Partition, Record
from .format import FileFormat
from .json_files import read_json
from .parquet import is_parquet, read_parquet
from .source import Source, open_source
from .tables import read_table
from .text import Text

_BATCH_ROWS = 500


def read_batches(path: str, file_format: FileFormat) -> Iterator[Batch]:
    """A record's offset is its line or Parquet row. Its value is its event, or the `Rejected` that says why not."""
    with open_source(path) as source:
        rows = _rows(source, file_format)
        while records := _records(itertools.islice(rows, _BATCH_ROWS)):
            yield Batch(Partition(source.name, 0), records, records[-1][0] + 1)


def _records(rows: Iterator[tuple[int, Any]]) -> list[Record]:
    return [(line, None, value, 0, None) for line, value in rows]


def _rows(source: Source, file_format: FileFormat) -> Iterator[tuple[int, Any]]:
    no_envelope = UsageError(f"--envelope is for JSON, which {source.name} is not")
    if is_parquet(source):
        if file_format.envelope:
            raise no_envelope
        rows = read_parquet(source, file_format)
    else:
        text = Text(source, file_format)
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
            return read_table(text, file_format)
    if file_format.columns:
        raise UsageError(f"--columns is for CSV and TSV, and {source.name} names its own fields")
    for_tables = {
        "--delimiter": file_format.delimiter,
        "--decimal": file_format.decimal,
        "--missing": file_format.missing,
    }
    if unused := [option for option, value in for_tables.items() if value is not None]:
        file_format.warn(f"{source.name} is not CSV or TSV, so it is read without {' and '.join(unused)}")
    return rows


def _is_json_array(line: str) -> bool:
    try:
        return isinstance(parse_json(line.encode(errors="replace")), list)
    except Rejected:
        return False
