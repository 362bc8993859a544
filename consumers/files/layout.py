"""Finding a table's delimiter and header in its first lines."""

import collections
import csv
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from streamnb._errors import quote

from ..errors import UsageError
from ..events.decoding import MAX_RECORD_BYTES
from .cells import readings

_DELIMITERS = ",;\t|"
_HEADER_SEARCH_ROWS = 50


class Row(NamedTuple):
    first_line: int
    last_line: int
    cells: list[str]
    error: str | None = None


class Layout(NamedTuple):
    delimiter: str
    header: Row
    sample: list[list[str]]
    fit: tuple[bool, bool, float]  # has a wanted column, has several, share of the rows that match


def split_rows(lines: Iterable[str], delimiter: str, first_line: int) -> Iterator[Row]:
    """Rows that are not blank, with their cells trimmed."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    while True:
        start = first_line + reader.line_num
        try:
            cells = [cell.strip() for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error as error:
            yield Row(start, first_line + reader.line_num - 1, [], str(error))
        else:
            if any(cells):
                yield Row(start, first_line + reader.line_num - 1, cells)


def filled_width(cells: list[str]) -> int:
    return max((i + 1 for i, cell in enumerate(cells) if cell), default=0)


def _try(lines: list[str], delimiter: str, first_line: int, wanted: set[str]) -> Layout | None:
    rows = [row for row in split_rows(lines, delimiter, first_line) if row.cells]
    if not rows:
        return None
    widths = collections.Counter(len(row.cells) for row in rows)
    width = max(widths, key=lambda size: (widths[size], size))
    top = rows[:_HEADER_SEARCH_ROWS]
    # A title may be padded with delimiters, but it fills few cells.
    fullest = max(sum(map(bool, row.cells)) for row in rows if len(row.cells) == width)
    full = [row for row in top if len(row.cells) >= width and 2 * sum(map(bool, row.cells)) > fullest]
    named = [row for row in top if wanted & {cell.casefold() for cell in row.cells}]
    header = ([row for row in named if row in full] or named or full or rows)[0]
    body = [row.cells for row in rows if row.first_line > header.first_line]
    fitting = [
        cells
        for cells in body
        if filled_width(cells) <= len(header.cells) and len(cells) >= filled_width(header.cells)
    ]
    share = (len(fitting) + 1) / len(rows)
    return Layout(delimiter, header, fitting, (header in named, filled_width(header.cells) > 1, share))


def find_layout(lines: list[str], first_line: int, name: str, delimiter: str | None, wanted: list[str]) -> Layout:
    if delimiter is None and lines[0].lower().startswith("sep=") and len(lines[0].rstrip("\n")) == 5:
        delimiter, lines = lines[0][4], ["\n", *lines[1:]]  # Excel's own hint
    folded = {path.casefold() for path in wanted}
    found = [layout for mark in delimiter or _DELIMITERS if (layout := _try(lines, mark, first_line, folded))]
    if not found:
        raise UsageError(f"{name} has no header row")
    best, *others = sorted(found, key=lambda layout: layout.fit, reverse=True)
    if others and others[0].fit == best.fit and best.fit[1]:
        choices = f"{quote(best.delimiter)} or {quote(others[0].delimiter)}"
        raise UsageError(f"{name}: the delimiter is ambiguous, {choices}; choose with --delimiter")
    names = [cell for cell in best.header.cells if cell]
    if all(map(readings, names)) and not best.fit[0]:
        raise UsageError(
            f"{name}, line {best.header.first_line}: expected a header with column names, found numbers"
        )
    return best
