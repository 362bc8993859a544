"""Rows that name columns: the header again, its second row, or the header of another table."""

import collections
import logging
from typing import Any, NamedTuple

from streamnb._hosting import as_shown

from ..errors import UsageError
from .cells import MISSING, is_figure
from .footer import Remark, SecondTable
from .format import FileFormat
from .layout import Layout, filled_width, folded
from .table_rows import AGAIN


class _Heading(NamedTuple):
    line: int
    filled: int
    is_sure: bool
    label: str | None


class Headings:
    """Judges the rows that may be such, and every row while `is_watching`. `figures` are the columns of those."""

    def __init__(
        self, layout: Layout, header: list[str], figures: list[int], label: int, form: FileFormat, file: str
    ) -> None:
        self._header = list(map(folded, header[: filled_width(header)]))
        self.names, self.figures = set(self._header) - {""}, figures
        self._label, self._classes, self._file = label, form.classes, file
        self._trim = as_shown if form.has_amounts else str.strip
        self._missing = MISSING.union(form.missing or ())
        self._sample = set(map(tuple, layout.sample))
        self._counts = collections.Counter(pair for cells in self._sample for pair in enumerate(cells))
        self._above = "header" if layout.header_line else "row"
        self._heading: _Heading | None = None

    @property
    def is_watching(self) -> bool:
        return self._above != "row" or self._heading is not None

    def judge(self, line: int, cells: list[str]) -> Any:
        """`cells` if they are a row, `AGAIN` for the header, None for what is passed over, or else a `Remark`."""
        cells = list(map(self._trim, cells))
        filled = {i: cell for i, cell in enumerate(cells) if cell not in self._missing}
        spelt = list(map(folded, cells[: filled_width(cells)]))
        above, heading, self._above, self._heading = self._above, self._heading, "row", None
        if spelt == self._header:
            self._above = "header"
            return AGAIN
        if len(filled) < 2 and (not spelt or above == "gap"):  # blank, or a title
            self._above = above if above == "header" else "gap"
            self._heading = heading if heading and heading.is_sure else None
            return cells if spelt else None
        named = self.names.intersection(spelt)
        if named == self.names and len(named) > 1:
            raise second_table(self._file, line)
        label = filled.get(self._label)
        # Among few classes, two new ones running are no chance.
        is_new = label is not None and label not in self._classes and 3 * len(self._classes) < line
        if heading and len(filled) <= heading.filled and (heading.is_sure or (is_new and label != heading.label)):
            return SecondTable(heading.line)
        own = tuple(cells) in self._sample
        texts = {filled[i] for i in self.figures if i in filled and not any(map(str.isdigit, filled[i]))}
        figures = sum(is_figure(filled.get(i, "")) for i in self.figures)
        recurs = any(self._counts[pair] > own for pair in filled.items() if folded(pair[1]) not in named)
        if recurs or figures >= max(len(texts), 1):
            return cells
        signs = len(texts) + len(named) + (above != "row")
        if above == "header" and signs > 2:
            logging.getLogger("streamnb").info("%s: line %d is a part of the header", self._file, line)
            self._above = above
            return None
        if above != "header" and (signs > 1 or (signs and is_new)):
            self._heading = _Heading(line, len(filled), signs > 2 or len(named) > 1, label)
        return Remark("bad_row", "it looks like a header") if signs > 1 and len(filled) > 1 else cells


def second_table(file: str, line: int) -> UsageError:
    return UsageError(f"{file}, line {line}: a table with other columns begins here; give each a file of its own")
