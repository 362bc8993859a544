"""JSON Lines, and JSON arrays of any size."""

import re
from collections.abc import Iterator
from typing import Any

from ..errors import Rejected, UsageError
from ..events.debezium import RowChange
from ..events.decoding import MAX_RECORD_BYTES, parse_json
from ..events.formats import bare_event
from ..events.reserved_fields import has_path
from ..events.unwrapping import Unwrapper
from .fit import leaf_paths
from .format import FileFormat
from .text import Text

# Inside a value only strings and brackets matter; a lone quote is a string that the buffer cuts short.
_STRING = r'"(?:[^"\\]++|\\.)*+"'
_STRUCTURE = re.compile(rf'{_STRING}|["\[\]{{}}]')
_SCALAR = re.compile(rf'{_STRING}|[^\s,\]"]+(?=[\s,\]])')
_BETWEEN = re.compile(r"[\s,]*")
# In place of a row: all that has come through a pipe so far has been given.
PAUSE = 0, None


def read_json(text: Text, file_format: FileFormat, in_lines: bool) -> Iterator[tuple[int, Any]]:
    absent = file_format.looked_for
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

    for line, source in _lines(text) if in_lines else _elements(text):
        if source is None:
            yield PAUSE
            continue
        try:
            value = source if isinstance(source, Rejected) else parse_json(source.encode())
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
        file_format.note_absence(absent[0], "field", fields, text.name)


def _lines(text: Text) -> Iterator[tuple[int, str | Rejected | None]]:
    number = text.first_line
    for lines in text.lines_by_piece():
        for line in lines:
            if isinstance(line, Rejected) or line.strip():
                yield number, line
            number += 1
        yield PAUSE


def _elements(text: Text) -> Iterator[tuple[int, str | None]]:
    """The text of each element of an array, or of each object in a run of them.

    Streaming parsers such as ijson give no line for an error, and cannot go on after one.
    """
    buffer, at, line = "", 0, text.first_line
    in_array = False
    for piece in text.pieces():
        buffer, at = buffer[at:] + piece, 0
        while True:
            gap = _BETWEEN.match(buffer, at)
            assert gap is not None
            line += gap[0].count("\n")
            at = gap.end()
            if buffer[at : at + 1] == ("]" if in_array else "["):
                in_array, at = not in_array, at + 1
            elif (end := _end_of_value(buffer, at)) is not None:
                yield line, buffer[at:end]
                line += buffer.count("\n", at, end)
                at = end
            else:
                break
        if len(buffer) - at > MAX_RECORD_BYTES:
            raise UsageError(
                f"{text.name}, line {line}: a JSON value is unclosed or over {MAX_RECORD_BYTES} characters"
            )
        yield PAUSE
    if (in_array or at < len(buffer)) and not text.source.was_stopped:
        raise UsageError(f"{text.name}, line {line}: the JSON ends before it is closed")


def _end_of_value(buffer: str, start: int) -> int | None:
    if buffer[start : start + 1] not in ("{", "["):
        scalar = _SCALAR.match(buffer, start)
        return scalar.end() if scalar else None
    depth = 0
    for match in _STRUCTURE.finditer(buffer, start):
        if match[0] == '"':
            break
        depth += (match[0] in "{[") - (match[0] in "}]")
        if not depth:
            return match.end()
    return None
