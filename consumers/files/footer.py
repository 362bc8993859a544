"""What exports put below their table: totals, a balance, a disclaimer."""

import itertools
import logging
import operator
import re
from collections.abc import Iterator
from typing import Any

from ..errors import Rejected
from .cells import is_figure

_HELD_ROWS = 50
_LONGEST_FOOTER = 25
_TOTAL = re.compile(r"(grand |sub-?)?totals?:?|(sum|summe|gesamt|totaa?le?|balance|saldo|solde):?", re.IGNORECASE)
_BALANCE = re.compile(r"(closing|ending|final) balance\b.*", re.IGNORECASE)

Row = tuple[int, Any]


class Remark(Rejected):
    """A line that lacks the table's width and begins as no row does."""


class SecondTable(Rejected):
    """In place of the first row under another header, which is on `line`."""

    def __init__(self, line: int) -> None:
        super().__init__("bad_row", "it belongs to another table")
        self.line = line


def without_footer(rows: Iterator[Row], label: str | None, file: str) -> Iterator[Row]:
    """The last rows are a footer if the first has two signs of being no row, and each after it has one."""
    # Each row is given once so many more have come. This way no Python code runs for it.
    ahead, behind = itertools.tee(rows)
    yield from map(operator.itemgetter(1), zip(itertools.islice(ahead, _HELD_ROWS, None), behind, strict=False))
    last = list(behind)
    end = len(last)
    gaps = [i for i in range(1, end) if last[i][0] > _last_line(*last[i - 1]) + 1]
    for start in range(max(end - _LONGEST_FOOTER, 1), end):
        table = [event for _, event in last[:start] if type(event) is dict]
        signs = (_signs(event, table, label) for _, event in last[start:])
        if table and next(signs) + (gaps[:1] == [start]) >= 2 and all(signs):
            logging.getLogger("streamnb").info("%s: the table ends above line %d", file, last[start][0])
            end = start
            break
    yield from last[:end]


def _last_line(line: int, event: Any) -> int:
    return line + sum(str(value).count("\n") for value in (event.values() if type(event) is dict else ()))


def _signs(event: Any, table: list[dict[str, Any]], label: str | None) -> int:
    if isinstance(event, Rejected):
        return 2 * isinstance(event, Remark) + isinstance(event, SecondTable)
    columns = {name: [row[name] for row in table if name in row] for name in event}
    if not event or (label in event and event[label] in columns[label]):
        return 0
    new = {name: value for name, value in event.items() if value not in columns[name]}
    first = str(new.get(next(iter(event))))
    if any(map(is_figure, event.values())) and (
        _TOTAL.fullmatch(first) or any(_BALANCE.fullmatch(str(value)) for value in new.values())
    ):
        return 2
    # Text among dates or amounts, or the reverse.
    odd = sum(bool(columns[name]) and is_figure(new[name]) not in map(is_figure, columns[name]) for name in new)
    lacking = sum(name not in event and all(name in row for row in table) for name in table[0])
    if len(event) == 1 and lacking:
        return 1 + (odd or (lacking > 1 and first.count(" ") > 3))
    if not lacking and is_figure(first) and all(map(is_figure, columns[next(iter(event))])):
        return 0  # it is full, and begins as a row does
    return odd + bool(lacking) if 2 * odd >= len(event) else 0
