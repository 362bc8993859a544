"""CSV and TSV."""

import collections
import itertools
from collections.abc import Iterator
from typing import Any

from streamnb._errors import quote

from ..errors import Rejected, UsageError
from ..events.decoding import MAX_RECORD_BYTES
from .cells import MISSING, Ambiguous, Column
from .format import FileFormat
from .layout import Layout, Row, filled_width, find_layout, split_rows
from .text import Text

_SAMPLE_LINES = 1000


def read_table(text: Text, file_format: FileFormat) -> Iterator[tuple[int, Any]]:
    unreadable: list[tuple[int, Rejected]] = []

    def readable_lines() -> Iterator[str]:
        for number, line in enumerate(text.lines(), text.first_line):
            if isinstance(line, Rejected):
                unreadable.append((number, line))
            yield line if isinstance(line, str) else "\n"

    lines = readable_lines()
    sample = _first_lines(lines)
    layout = find_layout(sample, text.first_line, text.name, file_format.delimiter, file_format.special)
    table = _Table(layout, file_format, text.name)
    for row in split_rows(itertools.chain(sample, lines), layout.delimiter, text.first_line):
        damaged = False
        while unreadable and unreadable[0][0] <= row.last_line:
            damaged |= unreadable[0][0] >= row.first_line
            yield unreadable.pop(0)
        # Files that were joined end to end repeat their header.
        if row.first_line > layout.header.first_line and row.cells != layout.header.cells and not damaged:
            yield row.first_line, table.event(row)
    yield from unreadable


def _first_lines(lines: Iterator[str]) -> list[str]:
    sample, size = [], 0
    for line in lines:
        sample.append(line)
        size += len(line)
        if len(sample) == _SAMPLE_LINES or size > 4 * MAX_RECORD_BYTES:
            break
    return sample


class _Table:
    def __init__(self, layout: Layout, file_format: FileFormat, name: str) -> None:
        self._name = name
        header = layout.header.cells
        self._width, self._most_cells = filled_width(header), len(header)
        names = file_format.column_names([cell for cell in header if cell], name)
        if repeated := [column for column, count in collections.Counter(names).items() if count > 1]:
            raise UsageError(
                f"{name}, line {layout.header.first_line}: the column {quote(repeated[0])} is there twice"
            )
        missing = MISSING if file_format.missing is None else frozenset(["", *file_format.missing])
        marks: collections.Counter[str] = collections.Counter()
        # A column with no name is a row number that pandas or R wrote, or padding.
        indexes = [i for i, cell in enumerate(header) if cell]
        self._columns = [
            (i, column, Column((cells[i] for cells in layout.sample), missing, marks))
            for i, column in zip(indexes, names, strict=True)
        ]
        for _, _, column in self._columns:
            column.forced_mark = file_format.decimal
            column.usual_mark = None if layout.delimiter == ";" else "."

    def event(self, row: Row) -> dict[str, Any] | Rejected:
        cells = row.cells
        if row.error or len(cells) < self._width or any(cells[self._most_cells :]):
            problem = row.error or f"{len(cells)} cells where the header has {self._width}"
            reach = f" (a quote runs on to line {row.last_line})" if row.last_line > row.first_line else ""
            return Rejected("bad_row", problem + reach)
        event = {}
        for i, name, column in self._columns:
            try:
                value = column.read(cells[i])
            except Ambiguous as error:
                raise UsageError(f"{self._name}, line {row.first_line}, column {quote(name)}: {error}") from None
            if value is not None:
                event[name] = value
        return event
