"""From a table's lines to its rows of cells, so that a stray quote costs no more than its own line."""

import csv
import re
from collections.abc import Iterable, Iterator

from ..errors import Rejected
from ..events.decoding import MAX_RECORD_BYTES
from .text import Line

Row = tuple[int, list[str] | Rejected]


class Ambiguous(Exception):
    """The table can be read in two ways."""


class Splitter:
    """A quoted cell may go on over lines if it closes properly. Else each of those lines is a row of its own.

    `width` is the header's, once that is known, and `sample` has some of the rows.
    """

    def __init__(self, delimiter: str, width: int = 0, sample: Iterable[list[str]] = ()) -> None:
        self._usual_cells = {pair for cells in sample for pair in enumerate(cells) if pair[1]}
        self.delimiter = delimiter
        self._width = width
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
            if cells := self._one_row(run, line) if run else self._alone(line):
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

    def _one_row(self, run: list[str | Rejected], last: str | Rejected) -> list[str] | Rejected | None:
        """None if the lines are not one row."""
        if isinstance(last, Rejected) or not self._well_formed.fullmatch(f'"{last}'):
            return None
        lines = [*map(str, run), last]
        cells = self._split("\n".join(lines))
        if not (isinstance(cells, list) and self._width > 1):
            return cells
        like_rows = [line.count(self.delimiter) + 1 == self._width for line in lines if line]
        if len(cells) < self._width or any(map(str.strip, cells[self._width :])):
            return None if like_rows[1] else cells
        if all(like_rows) and self.delimiter == "\t":  # many TSV files know no quoting
            return None
        # Prose may have a row's delimiters by chance, but not its cells.
        enclosed = [line.split(self.delimiter) for line in [*lines[1:-1], last.partition('"')[0]] if line]
        if all(like_rows) and enclosed and all(self._usual_cells & set(enumerate(row)) for row in enclosed):
            raise Ambiguous(
                f"a pair of quotes joins {len(lines)} lines that look like rows; remove any stray quote"
            )
        return cells
