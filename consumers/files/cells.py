"""From a table's cells to the values that JSON would give them."""

import collections
import dataclasses
import math
import re
from collections.abc import Iterable
from typing import Any

from streamnb._hosting import quote

from ..errors import Rejected
from .table_rows import CellColumn

# Not "none": that is a common category.
MISSING = frozenset(
    [
        "",
        "?",
        "-",
        "--",
        "–",
        "—",
        "None",
        "\\N",
        "<NA>",
        "#N/A",
        "#NV",
        "#DIV/0!",
        "#VALUE!",
        "#NUM!",
        "#REF!",
    ]
    + [spelling for word in ("na", "n/a", "n.a.", "null", "nan") for spelling in (word, word.upper())]
    + ["NaN", "Null", "N/a"]
)
_BOOLS = {"true": True, "false": False}
_SPACES = " \u00a0\u202f\u2009'’"
_PLAIN_INTEGER = re.compile(r"-?(0|[1-9][0-9]{0,99})")
_PLAIN_DECIMAL = re.compile(r"-?(0|[1-9][0-9]{0,99})\.[0-9]+")
_INFINITE = re.compile(r"[-+−]?(inf(inity)?|∞|1[.,]#inf0*|[0-9]+([.,][0-9]+)?e\+?[0-9]{3,})", re.IGNORECASE)
_LONGEST_REMEMBERED = 64


def _number_form(mark: str, groupers: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?P<by>[{groupers}{_SPACES}])\d{{3}}(?:(?P=by)\d{{3}})*"
    indian = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if mark == "." else ""
    return re.compile(
        rf"(?P<sign>[-+−]?)(?=[{mark}]?\d)(?P<whole>{grouped}{indian}|0|[1-9]\d{{0,99}}|)"
        rf"(?:[{mark}](?P<fraction>\d+))?(?P<exponent>[eE][-+]?\d{{1,3}})?",
        re.ASCII,
    )


_FORMS = {".": _number_form(".", ","), ",": _number_form(",", ".")}


def _number(cell: str, mark: str) -> int | float | None:
    match = _FORMS[mark].fullmatch(cell)
    if match is None:
        return None
    digits = ("-" if match["sign"] in ("-", "−") else "") + (re.sub(r"\D", "", match["whole"]) or "0")
    if match["fraction"] is None and match["exponent"] is None:
        return int(digits)
    number = float(f"{digits}.{match['fraction'] or 0}{match['exponent'] or ''}")
    return number if math.isfinite(number) else None


def readings(cell: str) -> dict[str, int | float]:
    """The cell as a number, under each decimal mark that makes it one."""
    return {mark: number for mark in _FORMS if (number := _number(cell, mark)) is not None}


class Ambiguous(Exception):
    pass


@dataclasses.dataclass
class Conventions:
    """What a table's columns share."""

    missing: frozenset[str]
    forced_mark: str | None
    usual_mark: str | None
    remembered_cells: int
    marks: set[str] = dataclasses.field(default_factory=set)


class Column:
    """Reads one column's cells. 1,234 and 1.234 need the decimal mark: from the option, else from this
    column's other cells, else from the other columns'."""

    def __init__(self, name: str, sample: Iterable[str], table: Conventions) -> None:
        self.name = name
        self.sample = collections.Counter(cell for cell in sample if cell not in table.missing)
        self.missing_spellings: collections.Counter[str] = collections.Counter()
        self.stray_texts = 0
        self.first_stray_text = ""
        self._table = table
        self._marks = {table.forced_mark} if table.forced_mark else set()
        # A number that means missing, such as -999, must be found before it is taken for a plain one.
        self._known: dict[str, Any] = dict.fromkeys(cell for cell in table.missing if not cell or readings(cell))
        numbers = {cell: found for cell in self.sample if (found := readings(cell)) or _INFINITE.fullmatch(cell)}
        # In a column of text, "1,2" and "inf" are text.
        self._is_numeric = 2 * sum(self.sample[cell] for cell in numbers) >= self.sample.total()
        for options in numbers.values() if self._is_numeric and not table.forced_mark else []:
            self._note(options)

    def compiled(self) -> CellColumn:
        """Plain numbers, and cells that were met before, do not come back here."""
        return CellColumn(self.name, self._known, self._value, decimals=self._marks == {"."})

    def _value(self, untrimmed: str) -> Any:
        cell = untrimmed.strip()
        if cell in self._table.missing:
            self.missing_spellings[cell] += 1
            return None
        value = self._read(cell)
        if value is cell and self._is_numeric and self.sample:
            self.stray_texts += 1
            self.first_stray_text = self.first_stray_text or cell
        elif len(self._known) < self._table.remembered_cells and len(untrimmed) <= _LONGEST_REMEMBERED:
            self._known[untrimmed] = value
        return value

    def _note(self, options: dict[str, int | float]) -> None:
        if len(options) == 1:
            self._marks.update(options)
            self._table.marks.update(options)

    def _read(self, cell: str) -> Any:
        if _PLAIN_INTEGER.fullmatch(cell):
            return int(cell)
        if self._marks == {"."} and _PLAIN_DECIMAL.fullmatch(cell):
            return float(cell)
        value = self._number(cell) if cell[-1].isdigit() else _BOOLS.get(cell.lower(), cell)
        if value is cell and self._is_numeric and _INFINITE.fullmatch(cell):
            raise infinite(self.name, cell)
        return value

    def _number(self, cell: str) -> int | float | str:
        table = self._table
        if table.forced_mark:
            number = _number(cell, table.forced_mark)
            return cell if number is None else number
        options = readings(cell)
        if not options or not self._is_numeric:
            return options.get(".", cell) if re.fullmatch(r"[-0-9.eE+]+", cell) else cell
        self._note(options)
        if len(set(options.values())) == 1:
            return next(iter(options.values()))
        for marks in (self._marks, table.marks):
            if len(marks) == 1:
                return options[next(iter(marks))]
        if table.usual_mark and table.usual_mark in cell:
            return options[table.usual_mark]
        raise Ambiguous(
            f"column {quote(self.name)}: {quote(cell)} is ambiguous: "
            f"{options['.']} with --decimal . or {options[',']} with --decimal ,"
        )


def infinite(column: str, value: object) -> Rejected:
    """JSON has no such number, and would carry it as null."""
    return Rejected("invalid_sample", f"field {quote(column)}: {quote(value)} is infinite")
