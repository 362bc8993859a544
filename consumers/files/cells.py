"""From a table's cells to the values that JSON would give them."""

import collections
import math
import re
from collections.abc import Iterable
from typing import Any

from streamnb._errors import quote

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


class Column:
    """Reads one column's cells. 1,234 and 1.234 need the decimal mark: from the option, else from this
    column's other cells, else from the other columns'."""

    def __init__(
        self, sample: Iterable[str], missing: frozenset[str], marks_in_file: collections.Counter[str]
    ) -> None:
        self.forced_mark: str | None = None
        self.usual_mark: str | None = None
        self._missing = missing
        self._marks: collections.Counter[str] = collections.Counter()
        self._marks_in_file = marks_in_file
        found = [readings(cell) for cell in sample if cell not in missing]
        # In a column of text, "1,2" is text.
        self._is_numeric = 2 * sum(map(bool, found)) >= len(found)
        for options in found if self._is_numeric else []:
            self._note(options)

    def _note(self, options: dict[str, int | float]) -> None:
        if len(options) == 1:
            self._marks.update(options.keys())
            self._marks_in_file.update(options.keys())

    def read(self, cell: str) -> Any:
        if cell in self._missing:
            return None
        if _PLAIN_INTEGER.fullmatch(cell):
            return int(cell)
        if not cell[-1:].isdigit():
            return _BOOLS.get(cell.lower(), cell)
        if self.forced_mark:
            number = _number(cell, self.forced_mark)
            return cell if number is None else number
        options = readings(cell)
        if not options or not self._is_numeric:
            return options.get(".", cell) if re.fullmatch(r"[-0-9.eE+]+", cell) else cell
        self._note(options)
        if len(set(options.values())) == 1:
            return next(iter(options.values()))
        for marks in (self._marks, self._marks_in_file):
            if len(marks) == 1:
                return options[next(iter(marks))]
        if self.usual_mark and self.usual_mark in cell:
            return options[self.usual_mark]
        raise Ambiguous(
            f"{quote(cell)} is ambiguous: {options['.']} with --decimal . or {options[',']} with --decimal ,"
        )
