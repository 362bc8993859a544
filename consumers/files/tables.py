"""CSV and TSV."""

import collections
import itertools
import logging
from collections.abc import Iterator
from typing import Any

from ..errors import Rejected, UsageError
from .cells import MISSING, Column, Conventions, EntityColumn, LabelColumn, are_figures, is_figure
from .footer import Remark, Row, SecondTable, without_footer
from .format import LOOKS_HEADERLESS, FileFormat
from .headings import Headings, second_table
from .layout import Layout, Resemblance, filled_width, find_layout
from .quoting import Ambiguous, Splitter
from .table_rows import TableRows
from .text import Text

_REMEMBERED_CELLS = 100_000


def read_table(text: Text, file_format: FileFormat) -> Iterator[Row]:
    layout, lines = find_layout(text, file_format)
    header = layout.header
    names, repeats = _names(layout, file_format, text.name)
    splitter = Splitter(layout.delimiter, len(names), layout.sample)
    if layout.header_line:
        next(splitter.rows(lines))
    elif _starts_with_header(layout):
        header = layout.sample.pop(0)
    if layout.header_line and layout.sample and _is_rule(layout.sample[0]):
        del layout.sample[0]
        next(splitter.rows(lines))
    if layout.header_line > text.first_line:
        logging.getLogger("streamnb").info("%s: the table begins at line %d", text.name, layout.header_line)
    samples = [[cells[i] for cells in layout.sample if i < len(cells)] for i in range(len(names))]
    table = Conventions(file_format, None if layout.delimiter == ";" else ".", _REMEMBERED_CELLS // len(names))
    kinds: dict[str | None, type[Column]] = {
        **dict.fromkeys(file_format.entities, EntityColumn),
        file_format.label: LabelColumn,
    }
    # A column with no name is a row number that pandas or R wrote, or padding.
    columns = [
        kinds.get(name, Column)(name, sample, table) if name else None
        for name, sample in zip(names, samples, strict=True)
    ]
    figures = [i for i, cells in enumerate(samples) if are_figures([c for c in cells if c not in MISSING])]
    label = names.index(file_format.label) if file_format.label in names else -1
    rows = TableRows(
        [column.compiled() if column else None for column in columns],
        len(header),
        splitter,
        _OtherWidths(samples, figures, label),
        Headings(layout, header, figures, label, file_format, text.name),
    )
    events = _one_table(rows.events(lines), file_format.special[0] if file_format.special else None, text.name)
    try:
        yield from _gathered(events, repeats, file_format.special) if repeats else events
    except Ambiguous as error:
        raise UsageError(f"{text.name}, line {rows.line}, {error}") from None


def _one_table(rows: Iterator[Row | None], label: str | None, file: str) -> Iterator[Row]:
    """Of exports that were joined, each has its own footer, and the next one's title after that."""
    for first in filter(None, rows):
        for row in without_footer(itertools.chain([first], iter(rows.__next__, None)), label, file):
            if type(row[1]) is SecondTable:
                raise second_table(file, row[1].line)
            yield row


def _names(layout: Layout, file_format: FileFormat, file: str) -> tuple[list[str], dict[str, str]]:
    """A name that comes again gets a number, as in Labels.1. The second result leads from those to the first."""
    names, repeats, seen = layout.header[: filled_width(layout.header)], {}, collections.Counter[str]()
    for i, name in enumerate(names):
        if name and seen[name]:
            names[i] = f"{name}.{seen[name]}"
            repeats[names[i]] = name
        seen[name] += 1
    row = Resemblance.of(layout.header, layout.sample if layout.header_line else [])
    renames = file_format.match_columns(list(filter(None, names)), file, LOOKS_HEADERLESS * row.may_be_data)
    if row.is_likely_data and set(names).isdisjoint(file_format.known):
        raise UsageError(f"{file}, line {layout.header_line}: expected a header. {LOOKS_HEADERLESS}")
    return [renames.get(name, name) for name in names], {
        key: renames.get(name, name) for key, name in repeats.items()
    }


def _is_rule(cells: list[str]) -> bool:
    """The dashes under a header, as Markdown and SQL clients draw them."""
    return any("---" in cell for cell in cells) and not "".join(cells).strip("-:= ")


def _starts_with_header(layout: Layout) -> bool:
    first = Resemblance.of(layout.sample[0], layout.sample[1:])
    same = [cell.casefold() for cell in layout.sample[0]] == [name.casefold() for name in layout.header]
    return same or (
        first.text_over_figures and not (any(map(is_figure, first.figures)) or first.has_recurring_text)
    )


class _OtherWidths:
    """A row may lack its empty last cells. One that lacks others shows it by text where figures belong."""

    def __init__(self, samples: list[list[str]], figures: list[int], label: int) -> None:
        self._width, self._figures, self._label = len(samples), figures, label
        self._is_label_usual = len(samples[0]) - len(samples[label]) < 2

    def __call__(self, cells: list[str]) -> list[str] | Rejected:
        texts = [i for i in self._figures if i < len(cells) and not (cells[i] in MISSING or is_figure(cells[i]))]
        # A lone word is no label, and a last cell that looks like one may have slid out of its column.
        has_slid = self._is_label_usual and is_figure(cells[-1]) == (self._label in self._figures)
        risks_label = (len(cells) == 1 and self._label == 0) or (len(cells) <= self._label and has_slid)
        if len(cells) < self._width and not (texts or risks_label):
            return cells + [""] * (self._width - len(cells))
        kind = Remark if 0 in texts or (len(cells) == 1 and not is_figure(cells[0])) else Rejected
        return kind("bad_row", f"{len(cells)} cells where the header has {self._width}")


def _gathered(rows: Iterator[Row], repeats: dict[str, str], special: list[str]) -> Iterator[Row]:
    """Texts under one name are one text, so it does not matter how many such columns an export has."""
    for line, event in rows:
        for key, name in repeats.items() if type(event) is dict else ():
            first: Any = event.get(name, "")
            if key in event and name in special:  # two that differ make a list, which is rejected
                event[name] = value if (value := event.pop(key)) == first or first == "" else [first, value]
            elif key in event and not (is_figure(first) or is_figure(event[key])):
                event[name] = f"{first}\n{event.pop(key)}".lstrip()
        yield line, event
