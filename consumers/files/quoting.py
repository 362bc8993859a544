"""From a table's lines to its rows of cells, so that a stray quote costs no more than its own line."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator

from ..errors import Rejected
from ..events.decoding import MAX_RECORD_BYTES
from .text import Line

Row = tuple[int, list[str] | Rejected]
# Prose has a delimiter or two by chance.
_TELLING_DELIMITERS = 3


class Splitter:
    """A quoted cell may go on over lines if it closes properly. Else each of those lines is a row of its own.

    `width` is the header's, once that is known. `doubt` hears of lines that can be read in both ways, as
    far as their delimiters or a cell that they share with the `sample` of rows can tell.
    """

    def __init__(
        self,
        delimiter: str,
        width: int = 0,
        sample: Iterable[list[str]] = (),
        doubt: Callable[[str], None] = lambda _: None,
    ) -> None:
        self._usual_cells = {pair for cells in sample for pair in enumerate(cells) if pair[1]}
        self.delimiter = delimiter
        self._width = width
        self._doubt = doubt
        csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_RECORD_BYTES))
        self._feed: list[str] = []
        self._reader = csv.reader(iter(self._feed.pop, None), delimiter=delimiter, skipinitialspace=True)
        mark, opened = re.escape(delimiter), r' *"(?:[^"]++|"")*+'
        cell = rf'(?:{opened}" *|(?! *")[^{mark}]*+)'
        self._well_formed = re.compile(rf"(?:{cell}{mark})*(?:{cell}|(?P<open>{opened}))")

    def rows(self, lines: Iterator[Line]) -> Iterator[Row]:
        """Cells are not trimmed, and blank rows are among the rows."""
        for line in lines:
            yield from self.rows_from(line, lines)

    def rows_from(self, first: Line, lines: Iterator[Line]) -> Iterator[Row]:
        """The row that begins on this line, or else all that had to be read to find that a quote is stray."""
        number, line = first
        while (cells := self._split(line)) is None:
            assert isinstance(line, str)
            *run, line = self._run_from(line, lines)
            if cells := self._one_row(number, run, line) if run else self._alone(line):
                break
            # Any other quote that these lines leave open would come to the same bad end.
            yield from enumerate(map(self._alone, run), number)
            number += len(run)
        yield number, cells

    def _split(self, text: str | Rejected) -> list[str] | Rejected | None:
        """None if a quote is still open at the end."""
        if isinstance(text, Rejected):
            return text
        self._feed.append(text)
        try:
            cells = next(self._reader)
        except IndexError:
            return None
        except csv.Error as error:
            return Rejected("bad_row", str(error))
        if self.delimiter == "\t" and len(cells) < self._width == text.count("\t") + 1 and "\n" not in text:
            cells = text.split("\t")
        return cells

    def _alone(self, line: str | Rejected) -> list[str] | Rejected:
        if (cells := self._split(line)) is not None:
            return cells
        assert isinstance(line, str)
        if self.delimiter == "\t":  # many TSV files know no quoting
            return line.split("\t")
        return Rejected("bad_row", "a quote opens a cell and never closes it")

    def _run_from(self, first: str, lines: Iterator[Line]) -> list[str | Rejected]:
        """The lines up to the one where the open quote closes or goes wrong."""
        run: list[str | Rejected] = [first]
        size = len(first)
        for _, line in lines:
            run.append(line)
            if isinstance(line, Rejected) or (size := size + len(line) + 1) > MAX_RECORD_BYTES:
                break
            if '"' in line and not ((form := self._well_formed.fullmatch(f'"{line}')) and form["open"]):
                break
        return run

    def _one_row(self, number: int, run: list[str | Rejected], last: str | Rejected) -> list[str] | Rejected | None:
        """None if the lines are not one row."""
        if isinstance(last, Rejected) or not self._well_formed.fullmatch(f'"{last}'):
            return None
        lines = [*map(str, run), last]
        cells = self._split("\n".join(lines))
        if not (isinstance(cells, list) and self._width > 1):
            return cells
        like_rows = [line.count(self.delimiter) + 1 == self._width for line in lines if line]
        span = f"lines {number} to {number + len(run)}"
        if len(cells) < self._width or any(map(str.strip, cells[self._width :])):
            problem = f"{len(cells)} cells where the header has {self._width}, in {span}"
            return None if like_rows[1] else Rejected("bad_row", problem)
        if all(like_rows) and self.delimiter == "\t":
            self._doubt(f"{span} are read as separate rows, although a pair of quotes encloses them")
            return None
        if all(like_rows) and self._are_telling(lines):
            self._doubt(f"{span} each look like a row, but a pair of quotes makes them one")
        return cells

    def _are_telling(self, lines: list[str]) -> bool:
        """Whether enclosed lines, each as wide as a row, are more like rows than prose would be by chance."""
        if (sum(map(bool, lines)) - 1) * (self._width - 1) >= _TELLING_DELIMITERS:
            return True
        enclosed = [*lines[1:-1], lines[-1].partition('"')[0]]
        return any(not self._usual_cells.isdisjoint(enumerate(line.split(self.delimiter))) for line in enclosed)
