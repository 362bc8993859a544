"""Finding a table's delimiter and header in its first lines."""

import collections
import copy
import itertools
from collections.abc import Iterator
from typing import NamedTuple

from streamnb._hosting import quote

from ..errors import UsageError
from ..events.decoding import MAX_RECORD_BYTES
from .cells import MISSING, readings
from .format import LOOKS_HEADERLESS, FileFormat
from .quoting import Splitter
from .text import Line, Text

_DELIMITERS = ",;\t|"
_SAMPLE_LINES = 1000
_HEADER_SEARCH_ROWS = 50

_Rows = list[tuple[int, list[str]]]


class Layout(NamedTuple):
    """The data comes after `header_line`. With --columns, `header` is those names."""

    delimiter: str
    header: list[str]
    header_line: int
    sample: list[list[str]]
    fit: tuple[bool, bool, float]  # has a wanted column, has several, share of the rows that match


def filled_width(cells: list[str]) -> int:
    return max((i + 1 for i, cell in enumerate(cells) if cell), default=0)


def find_layout(text: Text, file_format: FileFormat) -> tuple[Layout, Iterator[Line]]:
    """The layout, and the lines from the header on."""
    (lines,) = itertools.tee(text.lines(), 1)
    delimiter, start = file_format.delimiter, text.first_line
    if text.head.lower().startswith("sep=") and len(text.head) == 5:  # Excel's own hint
        delimiter, start = delimiter or text.head[4], start + 1
        next(lines)
    end = _end_of_sample(copy.copy(lines))
    found, widest = [], 0
    for mark in delimiter or _DELIMITERS:
        split = itertools.takewhile(lambda row: row[0] <= end, Splitter(mark).rows(copy.copy(lines)))
        trimmed = [(line, [cell.strip() for cell in cells]) for line, cells in split if isinstance(cells, list)]
        if rows := [(line, cells) for line, cells in trimmed if any(cells)]:
            names, widest = file_format.columns, max(widest, _usual_width(rows))
            found.append(_named(rows, mark, names) if names else _headed(rows, mark, file_format.special))
    if not found:
        raise UsageError(f"{text.name} has no readable row")
    best, *others = sorted(found, key=lambda layout: layout.fit, reverse=True)
    if file_format.columns and (best.fit[2] < 0.5 or (len(best.header) == 1 < widest and not delimiter)):
        raise UsageError(f"{text.name}: --columns has {len(best.header)} names, but the rows have {widest} cells")
    if others and others[0].fit == best.fit and best.fit[1]:
        choices = f"{quote(best.delimiter)} or {quote(others[0].delimiter)}"
        raise UsageError(f"{text.name}: the delimiter is ambiguous, {choices}; choose with --delimiter")
    recognised = best.fit[0] or set(best.header) & set(file_format.known)
    if not recognised and all(readings(cell) for cell in best.header if cell):
        where = f"{text.name}, line {best.header_line}"
        raise UsageError(f"{where}: expected a header, found numbers. {LOOKS_HEADERLESS}")
    return best, itertools.islice(lines, max(best.header_line - start, 0), None)


def _end_of_sample(lines: Iterator[Line]) -> int:
    number = size = 0
    for number, line in itertools.islice(lines, _SAMPLE_LINES):
        size += len(str(line))
        if size > 4 * MAX_RECORD_BYTES:
            return number
    return number


def _usual_width(rows: _Rows) -> int:
    widths = collections.Counter(len(cells) for _, cells in rows)
    return max(widths, key=lambda size: (widths[size], size))


def _fitting(rows: _Rows, header: list[str], header_line: int) -> list[list[str]]:
    least, most = filled_width(header), len(header)
    return [cells for line, cells in rows if line > header_line and len(cells) >= least and not any(cells[most:])]


def _headed(rows: _Rows, delimiter: str, special: list[str]) -> Layout:
    wanted = {path.casefold() for path in special}
    width = _usual_width(rows)
    top = rows[:_HEADER_SEARCH_ROWS]
    # A title may be padded with delimiters, but it fills few cells.
    fullest = max(sum(map(bool, cells)) for _, cells in rows if len(cells) == width)
    full = [row for row in top if len(row[1]) >= width and 2 * sum(map(bool, row[1])) > fullest]
    named = [row for row in top if wanted & {cell.casefold() for cell in row[1]}]
    line, header = ([row for row in named if row in full] or named or full or rows)[0]
    fitting = _fitting(rows, header, line)
    fit = (line, header) in named, filled_width(header) > 1, (len(fitting) + 1) / len(rows)
    return Layout(delimiter, header, line, fitting, fit)


def _named(rows: _Rows, delimiter: str, names: list[str]) -> Layout:
    fitting = _fitting(rows, names, 0)
    return Layout(delimiter, names, 0, fitting, (True, len(names) > 1, len(fitting) / len(rows)))


class Resemblance(NamedTuple):
    """How one row compares with the rows below it, column by column."""

    text_over_numbers: int
    numbers_over_numbers: list[float]
    recurring_texts: list[str]

    @classmethod
    def of(cls, row: list[str], below: list[list[str]]) -> "Resemblance":
        names, numbers, recurring = 0, [], []
        below = [cells for cells in below[: _HEADER_SEARCH_ROWS * 4] if cells != row]
        for i, cell in enumerate(row):
            column = [cells[i] for cells in below if i < len(cells) and cells[i] not in MISSING]
            if cell in MISSING or not column:
                continue
            if 2 * sum(bool(readings(other)) for other in column) <= len(column):
                recurring += [cell] * (cell in column)
            elif found := readings(cell):
                numbers.append(next(iter(found.values())))
            else:
                names += 1
        return cls(names, numbers, recurring)

    @property
    def may_be_data(self) -> bool:
        return not self.text_over_numbers and bool(self.numbers_over_numbers or self.recurring_texts)

    @property
    def is_likely_data(self) -> bool:
        """Numbers that rise, such as years or positions, make good names."""
        numbers = self.numbers_over_numbers
        return self.may_be_data and (bool(self.recurring_texts) or numbers != sorted(set(numbers)))
