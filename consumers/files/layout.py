"""Finding a table's delimiter and header in its first lines."""

import copy
import itertools
from collections.abc import Iterator
from typing import NamedTuple

from streamnb._hosting import as_shown, quote

from ..errors import UsageError
from ..events.decoding import MAX_RECORD_BYTES
from .cells import MISSING, are_figures, is_figure, readings
from .format import FileFormat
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
    fit: tuple[int, bool, float]  # the wanted columns that it has, whether it has several, the share of full rows


def filled_width(cells: list[str]) -> int:
    return max((i + 1 for i, cell in enumerate(cells) if cell), default=0)


def folded(name: str) -> str:
    """Files that were joined end to end repeat their byte order mark too, and it hides a quote."""
    return name.strip('\ufeff" \t').casefold()


def find_layout(text: Text, file_format: FileFormat) -> tuple[Layout, Iterator[Line]]:
    """The layout, and the lines from the header on."""
    (lines,) = itertools.tee(text.lines(), 1)
    delimiter, start, names = file_format.delimiter, text.first_line, file_format.columns
    if text.head.lower().startswith("sep=") and len(text.head) == 5:  # Excel's own hint
        delimiter, start = delimiter or text.head[4], start + 1
        next(lines)
    full = text.source.size + 4 * MAX_RECORD_BYTES
    sample = list(
        itertools.takewhile(lambda _: text.source.size < full, itertools.islice(copy.copy(lines), _SAMPLE_LINES))
    )
    found, widths = [], [0]
    is_plain = all(type(line) is not str or (line.isascii() and '="' not in line) for _, line in sample)
    trim = str.strip if is_plain or not file_format.has_amounts else as_shown
    for mark in delimiter or _DELIMITERS:
        split = Splitter(mark).rows(iter(sample))
        trimmed = [(line, list(map(trim, cells))) for line, cells in split if isinstance(cells, list)]
        if rows := [(line, cells) for line, cells in trimmed if any(cells)]:
            widths.append(sorted(len(cells) for _, cells in rows)[len(rows) // 2])
            found.append(_layout(rows, mark, *((0, names) if names else _header(rows, file_format)), file_format))
    if not found:
        raise UsageError(f"{text.name} has no readable row")
    best, *others = sorted(found, key=lambda layout: layout.fit, reverse=True)
    if names and (not best.fit[2] or (len(names) == 1 < max(widths) and not delimiter)):
        raise UsageError(f"{text.name}: --columns has {len(names)} names, but the rows have {max(widths)} cells")
    if others and others[0].fit == best.fit and best.fit[1]:
        choices = f"{quote(best.delimiter)} or {quote(others[0].delimiter)}"
        raise UsageError(f"{text.name}: the delimiter is ambiguous, {choices}; choose with --delimiter")
    return best, itertools.islice(lines, max(best.header_line - start, 0), None)


def _layout(rows: _Rows, delimiter: str, header_line: int, header: list[str], file_format: FileFormat) -> Layout:
    width = filled_width(header)
    sample = [cells for line, cells in rows if line > header_line and not any(cells[len(header) :])]
    full = sum(len(cells) >= width for cells in sample) + bool(header_line)
    return Layout(
        delimiter, header, header_line, sample, (file_format.wanted_in(header), width > 1, full / len(rows))
    )


def _header(rows: _Rows, file_format: FileFormat) -> tuple[int, list[str]]:
    """Of the rows with the most wanted names, the first, unless that belongs to a block above the table."""
    wanted = [file_format.wanted_in(cells) for _, cells in rows[:_HEADER_SEARCH_ROWS]]
    first, *later = [i for i, count in enumerate(wanted) if count == max(wanted)]
    header_line, header = rows[first]
    header_end = header_line  # it may have further rows, such as units
    for i in later:
        line, cells = rows[i]
        below = [cells for _, cells in rows[i + 1 :]]
        row = Resemblance.of(cells, below)
        if row.may_be_data and not wanted[i]:
            break
        earlier, names = set(map(folded, header)) - {""}, set(map(folded, cells)) - {""}
        under = sum(header_line < at < line and len(cells) >= len(earlier) for at, cells in rows[:i])
        if under > 2 and len(earlier) >= min(len(names), 3) and (wanted[i] or under > len(below)):
            break  # the earlier one has a table of its own, which may be the one that is meant
        is_title = 2 * len(earlier) <= len(names) and 2 * sum(len(cells) > 1 for cells in below) > len(below)
        # A row that comes right under a header is its first, even if it has text for a number.
        is_apart = line > header_end + 1 or len(names) > len(earlier) or any(map(is_figure, earlier))
        is_named = wanted[i] and (len(names) > len(earlier) or line > rows[i - 1][0] + 1)
        is_repeat = earlier <= names  # as in exports that were joined end to end
        if not row.may_be_data and (
            is_title or (((row.text_over_figures and is_apart) or is_named) and not is_repeat)
        ):
            header_line, header, header_end = line, cells, line
        elif not (is_apart or any(map(is_figure, cells))):
            header_end = line
    return header_line, header


class Resemblance(NamedTuple):
    """How one row compares with the rows below it, column by column."""

    text_over_figures: bool
    figures: list[str]
    has_recurring_text: bool

    @classmethod
    def of(cls, row: list[str], below: list[list[str]]) -> "Resemblance":
        over_figures, recurs = [], False
        below = [cells for cells in below[: _HEADER_SEARCH_ROWS * 4] if cells != row]
        for i, cell in enumerate(row):
            column = [cells[i] for cells in below if i < len(cells) and cells[i] not in MISSING]
            if cell not in MISSING and are_figures(column):
                over_figures.append(cell)
            else:
                recurs |= cell in column
        return cls(not all(map(is_figure, over_figures)), over_figures, recurs)

    @property
    def may_be_data(self) -> bool:
        return not self.text_over_figures and (bool(self.figures) or self.has_recurring_text)

    @property
    def is_likely_data(self) -> bool:
        """Whole numbers in order, such as years or positions, make good names."""
        numbers = [readings(cell).get(".") for cell in self.figures]
        in_order = sorted({number for number in numbers if type(number) is int})
        return self.may_be_data and (self.has_recurring_text or numbers not in (in_order, in_order[::-1]))
