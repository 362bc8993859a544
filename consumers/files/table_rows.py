# cython: boundscheck=True, wraparound=True
"""The loop from a table's lines to its events. Most cells are read where they lie, and never become a string."""

import array
from collections.abc import Callable, Iterator
from typing import Any, Final

from ..errors import Rejected
from .quoting import Splitter
from .text import Line

RECENT_CELLS: Final = 4096  # a power of two
AGAIN: Final = object()  # what `Headings.judge` says of the header


def plain_number(text: str, start: int, end: int, decimals: bool) -> int | float | None:
    """The value of -12 or, with `decimals`, of 0.5. None for every other spelling, such as 007 or 1e3."""
    first = start + 1 if end > start + 1 and text[start] == "-" else start
    point = -1
    digits = 0
    scale = 1.0
    for i in range(first, end):
        letter = text[i]
        if letter == "." and decimals and point < 0 and first < i < end - 1:
            point = i
        elif not 48 <= ord(letter) <= 57:
            return None
        elif i - first < 15:
            digits = 10 * digits + (ord(letter) - 48)
            scale *= 10 if point >= 0 else 1
    whole_digits = (end if point < 0 else point) - first
    if not 0 < whole_digits <= 100 or (whole_digits > 1 and text[first] == "0"):
        return None
    if end - first > 15:
        return int(text[start:end]) if point < 0 else float(text[start:end])
    if point < 0:
        return -digits if first > start else digits
    # A float holds both exactly, so the quotient is rounded as `float` would round it.
    return digits / (-scale if first > start else scale)


def lies_at(cell: str, text: str, start: int, end: int) -> bool:
    return len(cell) == end - start and text.startswith(cell, start)


class CellColumn:
    """`known` has the values of some cells, and `read` gives that of any cell. None stands for no value."""

    def __init__(
        self, name: str, known: dict[str, Any], read: Callable[[str], Any], integers: bool, decimals: bool
    ) -> None:
        self.name = name
        self.known = known
        self.read = read
        self.integers = integers
        self.decimals = decimals
        self.has_missing_numbers = any(known)  # all that it knows at first, beside the empty cell
        self.latest: Any = None


class TableRows:
    """A column that is None is left out. `mend` takes a row of another width, and `headings` a doubtful one.

    The row in hand is `text`, of `line`, where cell j lies from `starts[j]` to `ends[j]` and hashes to `codes[j]`.
    """

    def __init__(
        self,
        columns: list[CellColumn | None],
        most_cells: int,
        splitter: Splitter,
        mend: Callable[[list[str]], list[str] | Rejected],
        headings: Any,
    ) -> None:
        self.columns = list(columns)
        self.width = len(self.columns)
        self.most_cells = most_cells
        if not 0 < self.width <= most_cells:
            raise ValueError("the header must name each column")
        self.headings = headings
        self.is_watching = headings.is_watching
        self.names = headings.names
        self.figures = list(headings.figures)
        self.initials = " \ufeff" + "".join({name[0] + name[0].upper() for name in headings.names})
        self.splitter = splitter
        self.mend = mend
        self.delimiter = splitter.delimiter
        self.line = 0
        self.text = ""
        self.starts = array.array("i", [0] * self.width)
        self.ends = array.array("i", [0] * self.width)
        self.codes = array.array("i", [0] * self.width)
        # Each column's latest value. Most of the next row's are the same, and a full dict is quick to copy.
        self.latest = dict.fromkeys([column.name for column in columns if column is not None])
        self.recent: list[Any] = [None] * RECENT_CELLS

    def events(self, lines: Iterator[Line]) -> Iterator[tuple[int, Any] | None]:
        """None comes where the header does again."""
        for numbered in lines:
            self.line, text = numbered
            if type(text) is str and self.take_line(text):
                if (event := self.event_of(self.cells()) if self.is_doubtful() else self.event()) is not None:
                    yield None if event is AGAIN else (numbered[0], event)
                continue
            for number, cells in self.splitter.rows_from(numbered, lines):
                self.line = number
                if (event := self.event_of(cells)) is not None:
                    yield None if event is AGAIN else (number, event)

    def take_line(self, text: str) -> bool:
        """False unless it is plainly one whole row, in which any quotes enclose whole cells."""
        delimiter = self.delimiter
        if delimiter == " ":
            return False
        j = start = i = code = quotes = 0
        for letter in text:
            if letter == delimiter and quotes != 1:
                if not self.take_cell(j, start, i, quotes, code):
                    return False
                j += 1
                start = i + 1
                quotes = 0
                code = j
            elif quotes == 2:
                return False
            elif letter == '"':
                if not quotes and i > start:
                    return False
                quotes += 1
            else:
                code = (31 * code + ord(letter)) & 0xFFFFFF
            i += 1
        self.text = text
        return quotes != 1 and j + 1 >= self.width and self.take_cell(j, start, i, quotes, code)

    def take_cell(self, j: int, start: int, end: int, quotes: int, code: int) -> bool:
        if j >= self.width:
            return start == end
        self.starts[j] = start + (quotes > 0)
        self.ends[j] = end - (quotes > 0)
        self.codes[j] = code & (RECENT_CELLS - 1)
        return True

    def event_of(self, cells: list[str] | Rejected) -> Any:
        """`event`, for a row that the splitter has taken apart."""
        if isinstance(cells, Rejected):
            return cells
        fits = len(cells) >= self.width and not any(map(str.strip, cells[self.most_cells :]))
        if fits:
            self.take_cells(cells)
        if not fits or self.is_doubtful():
            found = self.headings.judge(self.line, [cell.strip() for cell in cells])
            self.is_watching = self.headings.is_watching
            if type(found) is not list:
                return found
        if not fits:
            if isinstance(mended := self.mend(cells), Rejected):
                return mended
            self.take_cells(mended)
        return self.event()

    def take_cells(self, cells: list[str]) -> None:
        self.text = "".join(cells)
        start = 0
        for j in range(self.width):
            self.take_cell(j, start, start + len(cells[j]), 0, hash(cells[j]) & 0xFFFFFF)
            start = self.ends[j]

    def event(self) -> Any:
        """That of the row in hand, or why it has none."""
        has_gaps = False
        for j in range(self.width):
            column = self.columns[j]
            if column is not None:
                try:
                    value = self.value(j, column)
                except Rejected as error:
                    return error
                has_gaps |= value is None
                if value is not column.latest:
                    self.latest[column.name] = column.latest = value
        event = self.latest.copy()
        if has_gaps:
            for column in self.columns:
                if column is not None and column.latest is None:
                    del event[column.name]
        return event

    def cells(self) -> list[str]:
        return [self.text[self.starts[j] : self.ends[j]] for j in range(self.width)]

    def is_doubtful(self) -> bool:
        """Whether the row in hand may be blank or name columns. Few are, so this is all that most rows cost."""
        if self.is_watching or self.is_name(0) or self.is_name(self.width - 1):
            return True
        for j in self.figures:
            for i in range(self.starts[j], self.ends[j]):
                if 48 <= ord(self.text[i]) <= 57:
                    return False
        return bool(self.figures) or (
            (self.starts[0] == self.ends[0] or self.text[self.starts[0]].isspace())
            and not "".join(self.cells()).strip()
        )

    def is_name(self, j: int) -> bool:
        start, end = self.starts[j], self.ends[j]
        return (
            start < end
            and self.text[start] in self.initials
            and self.text[start:end].strip('\ufeff" ').casefold() in self.names
        )

    def value(self, j: int, column: CellColumn) -> Any:
        text, start, end = self.text, self.starts[j], self.ends[j]
        recent = self.recent[self.codes[j]]
        if recent is not None and recent[0] is column and lies_at(recent[1], text, start, end):
            return recent[2]
        number = plain_number(text, start, end, column.decimals) if column.integers else None
        if number is not None and not (column.has_missing_numbers and text[start:end] in column.known):
            return number
        cell = text[start:end]
        value = column.known.get(cell, column)
        if value is column:
            return column.read(cell)
        self.recent[self.codes[j]] = column, cell, value
        return value
