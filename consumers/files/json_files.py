"""JSON Lines, and JSON arrays."""

import re
from collections.abc import Iterator
from typing import Any

from ..errors import Rejected
from ..events.debezium import RowChange
from ..events.decoding import parse_json_text
from ..events.formats import bare_event
from ..events.reserved_fields import has_path
from ..events.unwrapping import Unwrapper
from .fit import leaf_paths
from .format import FileFormat
from .json_values import json_records, parsed, wrapped_records
from .text import Text

# Line 0, in place of a row, says that all that has come through a pipe so far has been given.
_Sources = Iterator[tuple[int, str | Rejected | None]]


def read_json(text: Text, file_format: FileFormat) -> Iterator[tuple[int, Any]] | None:
    """None if the text is not JSON."""
    head, named_lines = text.head.strip(), re.search(r"\.(jsonl|ndjson)(\.gz)?$", text.name, re.IGNORECASE)
    is_object = re.match(r'\{\s*($|["}])', head)
    if is_object and not (named_lines or file_format.envelope) and (wrapped := wrapped_records(text, file_format)):
        return _events(wrapped, text, file_format)
    if re.match(r"\[\s*($|[{\]])", head) or head == "{":
        return _events(json_records(text), text, file_format)
    is_lines = is_object or named_lines or isinstance(parsed(head), list)
    return _events(_lines(text), text, file_format) if is_lines else None


def _events(sources: _Sources, text: Text, file_format: FileFormat) -> Iterator[tuple[int, Any]]:
    absent = list(file_format.required)
    fields: list[str] | None = None
    renames: dict[str, str] = {}
    label = file_format.special[0] if file_format.special else ""
    table, is_first = file_format.table, True
    unwrap = Unwrapper(file_format.envelope, table) if table and file_format.envelope else None

    def fitted(row: dict[str, Any]) -> dict[str, Any]:
        nonlocal absent, fields
        if fields is None or absent:
            fields = fields or leaf_paths([row])
            renames.update(file_format.renames(list(row), text.name))
        if renames:
            row = {renames.get(key, key): member for key, member in row.items()}
        if absent:
            absent = [path for path in absent if not has_path(row, path)]
        return row

    for line, source in sources:
        if source is None:
            yield 0, None
            continue
        try:
            value = source if isinstance(source, Rejected) else parse_json_text(source)
            if table and unwrap and not isinstance(value, Rejected):
                table.rows_read += 1
                value = unwrap(value, "", table.rows_read)
            if table and type(value) is dict:
                value = bare_event(value, label, text.name if is_first else None)
        except Rejected as error:
            value = error
        if type(value) is dict:
            value = fitted(value)
        elif type(value) is RowChange:
            value = RowChange(*(row and fitted(row) for row in value))
        is_first = False
        yield line, value
    if absent and fields is not None:
        raise file_format.absence(absent[0], "field", fields, text.name)


def _lines(text: Text) -> _Sources:
    number = text.first_line
    for lines in text.lines_by_piece():
        for line in lines:
            if isinstance(line, Rejected) or line.strip():
                yield number, line
            number += 1
        yield 0, None
