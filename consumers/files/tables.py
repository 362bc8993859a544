"""CSV and TSV."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

from streamnb._hosting import quote

from ..errors import UsageError
from .cells import MISSING, Ambiguous, Column, Conventions
from .format import LOOKS_HEADERLESS, FileFormat
from .layout import Layout, Resemblance, filled_width, find_layout
from .quoting import Splitter
from .table_rows import TableRows
from .text import Text

_REMEMBERED_CELLS = 100_000
_DOUBTS_TOLD = 5
_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)


def read_table(text: Text, file_format: FileFormat) -> Iterator[tuple[int, Any]]:
    layout, lines = find_layout(text, file_format)
    header, width = layout.header, filled_width(layout.header)
    names = _names(layout, file_format, text.name)
    doubts = itertools.count(1)

    def doubt(what: str) -> None:
        if (count := next(doubts)) <= _DOUBTS_TOLD:
            file_format.warn(f"{text.name}: {what}" + ("; no more of these are told" * (count == _DOUBTS_TOLD)))

    splitter = Splitter(layout.delimiter, width, layout.sample, doubt)
    if layout.header_line:
        next(splitter.rows(lines))
    elif _starts_with_header(layout):
        header = layout.sample.pop(0)
        if header != layout.header:
            file_format.warn(f"{text.name}: the first row looks like a header, so --columns takes its place")
    columns = _columns(names, layout, file_format)
    rows = TableRows([column.compiled() if column else None for column in columns], header, splitter)
    try:
        yield from rows.events(lines)
    except Ambiguous as error:
        raise UsageError(f"{text.name}, line {rows.line}, {error}") from None
    _review(list(filter(None, columns)), rows.last_row_begins(), file_format, text.name)


def _review(columns: list[Column], last_row_begins: str, file_format: FileFormat, file: str) -> None:
    """Warn of what may have been misread, now that it can be counted."""
    label_first = sorted(columns, key=lambda column: column.name != file_format.label)
    found = [problem for column in label_first for problem in _likely_misreadings(column, file_format)]
    if _TOTAL.fullmatch(last_row_begins) and columns[0].sample[last_row_begins] <= 1:
        found.append(f"the last row, {quote(last_row_begins)}, looks like totals, but is read as an event")
    for problem in found[:_DOUBTS_TOLD]:
        file_format.warn(f"{file}: {problem}")
    if len(found) > _DOUBTS_TOLD:
        file_format.warn(f"{file}: {len(found) - _DOUBTS_TOLD} more such warnings about its columns")


def _names(layout: Layout, file_format: FileFormat, file: str) -> list[str]:
    found = [cell for cell in layout.header if cell]
    header = Resemblance.of(layout.header, layout.sample if layout.header_line else [])
    renames = file_format.match_columns(found, file, LOOKS_HEADERLESS if header.may_be_data else "")
    if header.is_likely_data and not set(found) <= {*file_format.known, *file_format.special}:
        file_format.warn(f"{file}: line {layout.header_line} is taken for the header. {LOOKS_HEADERLESS}")
    return [renames.get(name, name) for name in layout.header]


def _starts_with_header(layout: Layout) -> bool:
    first = Resemblance.of(layout.sample[0], layout.sample[1:])
    same = [cell.casefold() for cell in layout.sample[0]] == [name.casefold() for name in layout.header]
    return same or (first.text_over_numbers > 0 and not (first.numbers_over_numbers or first.recurring_texts))


def _columns(names: list[str], layout: Layout, file_format: FileFormat) -> list[Column | None]:
    """A column with no name is a row number that pandas or R wrote, or padding."""
    conventions = Conventions(
        missing=MISSING if file_format.missing is None else frozenset(["", *file_format.missing]),
        forced_mark=file_format.decimal,
        usual_mark=None if layout.delimiter == ";" else ".",
        remembered_cells=_REMEMBERED_CELLS // len(names),
    )
    return [
        Column(name, (cells[i] for cells in layout.sample), conventions) if name else None
        for i, name in enumerate(names[: filled_width(names)])
    ]


def _likely_misreadings(column: Column, file_format: FileFormat) -> Iterator[str]:
    is_label, where = column.name == file_format.label, f"in the column {quote(column.name)}"
    for spelling, count in column.missing_spellings.items() if file_format.missing is None else []:
        # It may be meant: as a class, as NA is among EU and AS, or as None is among Low and High.
        peers = sum(_shape(cell) == _shape(spelling) for cell in column.sample)
        if (is_label and spelling) or (spelling in ("NA", "None", "-") and 2 * peers > len(column.sample)):
            what = "label" if is_label else "value"
            yield (
                f"{_rows_have(count)} {quote(spelling)} {where}, which is read as no {what}. If it is a {what}, "
                "list what does mean missing with --missing, or give --missing '' for empty cells alone"
            )
    if column.stray_texts and column.name not in file_format.special:
        yield (
            f"{_rows_have(column.stray_texts)} text such as {quote(column.first_stray_text)} among the numbers "
            f"{where}. It is read as a category; if it means missing, name it with --missing"
        )


def _rows_have(count: int) -> str:
    return "1 row has" if count == 1 else f"{count:,} rows have"


def _shape(cell: str) -> object:
    if cell.isalpha():
        return len(cell) if cell.isupper() else "word" if cell.istitle() else None
    return "sign" if cell in ("+", "-") else None
