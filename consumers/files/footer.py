"""What exports put below their table: totals, a balance, a disclaimer."""

import itertools
import logging
import re
from collections.abc import Iterator
from typing import Any

from streamnb._hosting import date_in

from ..errors import Rejected
from .cells import is_figure

_HELD_ROWS = 48
_RUN = 12
_LONGEST_FOOTER = 25  # beside its short lines
_MOST_LINES = 500
_TOTAL = re.compile(r"(grand |sub-?)?totals?:?|(sum|summe|gesamt|totaa?le?|balance|saldo|solde):?", re.IGNORECASE)
_BALANCE = re.compile(
    r"(?P<closing>(closing|ending|final|available|nouveau|neuer|nieuw|utgående) |end|eind|schluss)?"
    r"(account |current |statement )?(balance|saldo|solde|kontostand)\b"
    r"( finale?| carried forward| c/f| créditeur| débiteur| disponible)?"
    r"(?P<on> (as of|as at|as on|at|on|au|al|a|am|em|op|per|vom|zum)\b)?[ :(]*(?P<rest>.*?)\)?",
    re.IGNORECASE,
)
_PROSE = re.compile(r"\w [a-zà-ÿа-я]")

Row = tuple[int, Any]


class Remark(Rejected):
    """A line that lacks the table's width and begins as no row does."""


class SecondTable(Rejected):
    """In place of the first row under another header, which is on `line`."""

    def __init__(self, line: int) -> None:
        super().__init__("bad_row", "it belongs to another table")
        self.line = line


def without_footer(rows: Iterator[Row], label: str | None, file: str) -> Iterator[Row]:
    """The last rows are a footer if the first has two signs of being no row, and each after it has some."""
    # Rows are given in runs, once so many more have come. This way no Python code runs for each.
    last: list[Row] = []
    while run := list(itertools.islice(rows, _RUN)):
        last += run
        if not _is_short(run[-1][1], last[0][1]) or len(last) > _MOST_LINES + 2 * _HELD_ROWS:
            yield from last[:-_HELD_ROWS]
            del last[:-_HELD_ROWS]
    end = len(last)
    wide = [i for i in range(end) if not _is_short(last[i][1], last[0][1])]
    earliest = max(wide[:-_LONGEST_FOOTER], default=0) + 1
    gaps = [i for i in range(1, end) if last[i][0] > _last_line(*last[i - 1]) + 1]
    for start in range(earliest, end):
        table = [event for _, event in last[max(start - _HELD_ROWS, 0) : start] if type(event) is dict]
        is_apart = start in gaps and not any(start - _HELD_ROWS < gap < start for gap in gaps)
        if table and _signs(last[start][1], table, label) + is_apart >= 2:
            found = (
                _signs(event, table, label) or 2 * _is_class_total(event, table, label) for _, event in last[start:]
            )
            signs = list(itertools.takewhile(bool, found))
            if len(signs) == end - start and signs.count(1) <= _LONGEST_FOOTER:
                logging.getLogger("streamnb").info("%s: the table ends above line %d", file, last[start][0])
                end = start
                break
    yield from last[:end]


def _is_short(event: Any, row: Any) -> bool:
    """As the lines of a disclaimer are, of which there may be many."""
    return type(event) is not dict or len(event) < (min(len(row), 3) if type(row) is dict else 2)


def _last_line(line: int, event: Any) -> int:
    return line + sum(str(value).count("\n") for value in (event.values() if type(event) is dict else ()))


def _signs(event: Any, table: list[dict[str, Any]], label: str | None) -> int:
    if isinstance(event, Rejected):
        return 2 * isinstance(event, Remark) + isinstance(event, SecondTable)
    columns = {name: [row[name] for row in table if name in row] for name in event}
    if not event or (label in event and event[label] in columns[label]):
        return 0
    new = {name: value for name, value in event.items() if value not in columns[name]}
    lacking = _lacking(event, table)
    # A text that some rows have, as a payee. One that all have, as a currency, a total may have too.
    recurs = any(
        name not in new and not is_figure(value) and columns[name].count(value) < len(columns[name])
        for name, value in event.items()
    )
    first = str(new.get(name := next(iter(event))))
    column = columns[name]
    if any(map(is_figure, event.values())) and (
        (_TOTAL.fullmatch(first) and (lacking or not recurs))
        or any(_is_balance(str(value), columns[name]) for name, value in new.items())
    ):
        return 2
    # Text among dates or amounts, or the reverse.
    odd = sum(bool(columns[name]) and is_figure(new[name]) not in map(is_figure, columns[name]) for name in new)
    if len(event) == 1 and set(lacking) - {label}:
        # A sentence alone may be a ticket. Not among names, in a table whose rows have a date or an amount.
        lacks_figure = any(type(table[0][name]) is not int and is_figure(table[0][name]) for name in lacking)
        is_remark = lacks_figure and first.count(" ") > 3 and not _is_prose(column)
        return 1 + (is_remark or (odd and not is_figure(first)))
    if recurs or (not lacking and is_figure(first) and all(map(is_figure, column))):
        return 0  # or it is full, and begins as a row does
    return odd + bool(lacking) if 2 * odd >= len(event) else 0


def _lacking(event: dict[str, Any], table: list[dict[str, Any]]) -> list[str]:
    return [name for name in table[0] if name not in event and all(name in row for row in table)]


def _is_class_total(event: Any, table: list[dict[str, Any]], label: str | None) -> bool:
    """It has only a class and sums. As a row may have no more, it begins no footer."""
    if type(event) is not dict:
        return False
    kept = {name: value for name, value in event.items() if not _TOTAL.fullmatch(str(value))}
    lacking, texts = _lacking(kept, table), [name for name in kept if name != label and not is_figure(kept[name])]
    if not any(label in row for row in table):  # then a text that stands alone is taken for the class
        return len(lacking) > 1 and len(texts) == 1 < len(kept)
    return label in kept and len(kept) > 1 and not texts and (len(lacking) > 1 or lacking == list(table[0])[:1])


def _is_balance(text: str, column: list[Any]) -> bool:
    """Not Balance transfer, nor a ticket about a closing balance."""
    if not (match := _BALANCE.fullmatch(text)):
        return False
    rest = match["rest"]
    if date_in(rest, True) or (match["on"] and is_figure(rest)):
        return True
    return bool(match["closing"]) + (not rest) + (not _is_prose(column)) > 1


def _is_prose(column: list[Any]) -> bool:
    return 2 * sum(bool(_PROSE.search(str(value))) for value in column) >= len(column) > 0
