"""From a table's cells to the values that JSON would give them."""

import collections
import dataclasses
import math
import re
from collections.abc import Iterable
from typing import Any

from streamnb._hosting import AmbiguousNumber, amount_readings, as_shown, digit_readings, number_in, quote

from ..errors import Rejected
from .format import FileFormat
from .quoting import Ambiguous
from .table_rows import CellColumn

# These may be meant: as a class, as NA is among EU and AS, or as None is among Low and High.
_DOUBTFUL = frozenset(["None", "NA", "na", "N/A", "N/a", "n/a", "N.A.", "n.a.", "-", "--", "–", "—"])
_SPREADSHEET_ERRORS = {"#N/A", "#NV", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!"}
MISSING = _DOUBTFUL | _SPREADSHEET_ERRORS | {"", "?", "\\N", "<NA>", "null", "NULL", "Null", "nan", "NAN", "NaN"}
_BOOLS = {"true": True, "false": False}
_DIGIT = re.compile("[0-9]")
_INFINITE = re.compile(r"[-+−]?(inf(inity)?|∞|1[.,]#inf0*|[0-9]+([.,][0-9]+)?e\+?[0-9]{3,})", re.IGNORECASE)
_LONGEST_REMEMBERED = 64


def readings(cell: str) -> dict[str, int | float]:
    """The cell as a plain number, under each decimal mark that makes it one."""
    sign = -1 if cell.startswith(("-", "−")) else 1
    found = digit_readings(cell[1:] if sign < 0 else cell.removeprefix("+"))
    return {mark: sign * number for mark, number in found.items() if math.isfinite(number)}


def is_figure(value: object) -> bool:
    """Roughly: a number, an amount or a date."""
    return sum(map(str.isdigit, text := str(value)[:100])) > sum(map(str.isalpha, text))


def are_figures(cells: list[str]) -> bool:
    return 2 * sum(map(is_figure, cells[:20])) > len(cells[:20])


def as_told(value: Any, file_format: FileFormat, depth: int = 0) -> Any:
    """--missing and --decimal, for the values of JSON and Parquet."""
    if type(value) is dict and depth < 32:
        return {key: as_told(member, file_format, depth + 1) for key, member in value.items()}
    if isinstance(value, str | int | float) and str(value) in (file_format.missing or ()):
        return None
    if file_format.decimal and type(value) is str and ("," in value or "." in value):
        return (readings(value) or _open_amount(value, file_format)).get(file_format.decimal, value)
    return value


def _open_amount(cell: str, file_format: FileFormat) -> dict[str, Any]:
    """The readings of an amount that depends on the decimal mark, as 1.234 € does. A model reads the others."""
    found = amount_readings(cell) if file_format.has_amounts else {}
    return found if len(set(found.values())) > 1 else {}


@dataclasses.dataclass
class Conventions:
    """What a table's columns share."""

    format: FileFormat
    usual_mark: str | None
    remembered_cells: int
    marks: set[str] = dataclasses.field(default_factory=set)


class Column:
    """Reads one column's cells. 1,234 and 1.234 need the decimal mark: from the option, else from this
    column's other cells, else from the other columns'."""

    def __init__(self, name: str, cells: Iterable[str], table: Conventions) -> None:
        self._name, self._table, told = name, table, table.format
        self._missing = MISSING if told.missing is None else frozenset(["", *told.missing])
        self._sample = sample = collections.Counter(cell for cell in cells if cell not in self._missing)
        if told.missing is None and (sample or told.predictor):  # a few rows to predict may have nothing else
            shapes = collections.Counter(map(_shape, sample))
            self._missing -= {cell for cell in ("NA", "None", "-") if 2 * shapes[_shape(cell)] >= len(sample)}
        self._marks = {told.decimal} if told.decimal else set()
        # A number that means missing, such as -999, must be found before it is taken for a plain one.
        self._known: dict[str, Any] = dict.fromkeys(cell for cell in self._missing if not cell or readings(cell))
        numbers = {cell: found for cell in sample if (found := self._readings(cell)) or _INFINITE.fullmatch(cell)}
        # In a column of text, "1,2" and "inf" are text.
        self._is_numeric = 2 * sum(sample[cell] for cell in numbers) >= sample.total()
        for options in numbers.values() if self._is_numeric and not told.decimal else []:
            self._note(options)

    def _readings(self, cell: str) -> dict[str, Any]:
        return readings(cell) or (amount_readings(cell) if self._table.format.has_amounts else {})

    def compiled(self) -> CellColumn:
        """Plain numbers, and cells that were met before, do not come back here."""
        return CellColumn(self._name, self._known, self._value, integers=True, decimals=self._marks == {"."})

    def _value(self, untrimmed: str) -> Any:
        cell = untrimmed.strip()
        if ('="' in cell or (self._is_numeric and not cell.isascii())) and self._table.format.has_amounts:
            cell = as_shown(cell)
        value = self._read(cell)
        if len(self._known) < self._table.remembered_cells and len(untrimmed) <= _LONGEST_REMEMBERED:
            self._known[untrimmed] = value
        return value

    def _note(self, options: dict[str, int | float]) -> None:
        if len(options) == 1:
            self._marks.update(options)
            self._table.marks.update(options)

    def _read(self, cell: str) -> Any:
        if cell in self._missing:
            return None
        may_be_number = cell[-1].isdigit() or (self._is_numeric and _DIGIT.search(cell))
        value = self._number(cell) if may_be_number else _BOOLS.get(cell.lower(), cell)
        if value is cell and self._is_numeric and _INFINITE.fullmatch(cell):
            raise infinite(self._name, cell)
        return value

    def _number(self, cell: str) -> int | float | str:
        table, options = self._table, readings(cell)
        is_amount = not options and self._is_numeric and self._name != table.format.label
        options = _open_amount(cell, table.format) if is_amount else options
        if table.format.decimal:
            return options.get(table.format.decimal, cell)
        if not options or not self._is_numeric:
            return options.get(".", cell) if re.fullmatch(r"[-0-9.eE+]+", cell) else cell
        self._note(options)
        if len(set(options.values())) == 1:
            return next(iter(options.values()))
        if is_amount and len(self._marks) != 1 and not isinstance(number_in(cell), AmbiguousNumber):
            return cell  # its currency tells
        for marks in (self._marks, table.marks):
            if len(marks) == 1:
                return options[next(iter(marks))]
        if table.usual_mark and table.usual_mark in cell and not is_amount:
            return options[table.usual_mark]
        raise Ambiguous(
            f"column {quote(self._name)}: {quote(cell)} is ambiguous: "
            f"{options['.']} with --decimal . or {options[',']} with --decimal ,"
        )


class EntityColumn(Column):
    """An id is its spelling: 1.10 is not 1.1, nor 12e3 a number. But 7.0 is how pandas writes 7 among gaps."""

    def compiled(self) -> CellColumn:
        return CellColumn(self._name, self._known, self._value, integers=True, decimals=False)

    def _read(self, cell: str) -> Any:
        if cell in self._missing:
            return None
        return whole if (whole := cell.removesuffix(".0")).isdigit() else cell


class LabelColumn(Column):
    """A class is its spelling: where a number would lose that, as 4.10 would, the column is one of codes."""

    def compiled(self) -> CellColumn:
        self._has_codes = any(map(_loses_spelling, self._sample))
        has_words = not all(readings(cell) or cell.lower() in _BOOLS for cell in self._sample)
        # Among numbers these mean no label. But None may be the lowest step of a scale that has no 0.
        is_scale = bool(self._sample) and all(max(readings(cell).values(), default=0) > 0 for cell in self._sample)
        self._doubtful = _DOUBTFUL if has_words else frozenset(["None"] * is_scale)
        return CellColumn(self._name, self._known, self._value, integers=False, decimals=False)

    def _read(self, cell: str) -> Any:
        told = self._table.format
        if told.missing is None and cell in self._doubtful and cell not in told.classes:
            raise Ambiguous(
                f"column {quote(self._name)}: {quote(cell)} may be a class, or mean no label. "
                f"Give --missing '' if it is a class, and --missing {quote(cell)} if not"
            )
        if cell in self._missing and (told.missing is not None or cell not in told.classes):
            return None
        if cell not in told.classes:
            is_code = _loses_spelling(cell) or (self._has_codes and readings(cell))
            label = cell if is_code else super()._read(cell)
            if len(told.classes) >= self._table.remembered_cells:
                return label
            told.classes[cell] = label
        return told.classes[cell]


def _loses_spelling(cell: str) -> bool:
    """Not 1.0 or 1.00: programs write whole classes so."""
    numbers = readings(cell).values()
    return bool(numbers) and all(n % 1 and repr(n) != cell.replace(",", ".") for n in numbers)


def _shape(cell: str) -> object:
    if cell.isalpha():
        return len(cell) if cell.isupper() else "word" if cell.istitle() else None
    return "sign" if cell in ("+", "-") else None


def infinite(column: str, value: object) -> Rejected:
    """JSON has no such number, and would carry it as null."""
    return Rejected("invalid_sample", f"field {quote(column)}: {quote(value)} is infinite")
