"""Any supported file as batches of records, the way a Kafka partition gives them."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

from ..errors import Rejected, UsageError
from ..events.decoding import parse_json
from ..records import Batch, Partition
from .format import FileFormat
from .json_files import read_json
from .tables import read_table
from .text import Text, open_text

_BATCH_ROWS = 500


def read_batches(path: str, file_format: FileFormat) -> Iterator[Batch]:
    """A record's offset is its line, and its value is its event or the `Rejected` that says why it has none."""
    with open_text(path, file_format.encoding) as text:
        if not text.head:
            raise UsageError(f"{text.name} is empty")
        rows = _rows(text, file_format)
        while chunk := list(itertools.islice(rows, _BATCH_ROWS)):
            yield Batch(
                Partition(text.name, 0), [(line, None, value, 0) for line, value in chunk], chunk[-1][0] + 1
            )


def _rows(text: Text, file_format: FileFormat) -> Iterator[tuple[int, Any]]:
    head = text.head.strip()
    named_lines = re.search(r"\.(jsonl|ndjson)(\.gz)?$", text.name, re.IGNORECASE)
    if re.match(r"\[\s*($|[{\]])", head) or head == "{":
        return read_json(text, file_format, in_lines=False)
    if re.match(r'\{\s*["}]', head) or named_lines or _is_json_array(head):
        return read_json(text, file_format, in_lines=True)
    return read_table(text, file_format)


def _is_json_array(line: str) -> bool:
    try:
        return isinstance(parse_json(line.encode(errors="replace")), list)
    except Rejected:
        return False
