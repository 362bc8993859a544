"""The loops that turn a table's columns or cells into dicts."""

from collections.abc import Callable
from typing import Any


def dicts_of(names: list[Any], columns: list[list[Any]]) -> list[dict[Any, Any]]:
    """Several times as fast as `dict(zip(names, row))`: a copy of a full dict never has to grow."""
    if len(names) != len(columns) or len(set(map(len, columns))) != 1:
        raise ValueError("there must be a column for each name, all of one length")
    template = dict.fromkeys(names)
    rows = []
    for i in range(len(columns[0])):
        row = template.copy()
        for j in range(len(names)):
            column = columns[j]
            row[names[j]] = column[i]
        rows.append(row)
    return rows


def plain_number(cell: str, decimals: bool) -> int | float | None:
    """The value of -12 or, with `decimals`, of 0.5. None for every other spelling, such as 007 or 1e3."""
    size = len(cell)
    start = 1 if size > 1 and cell[0] == "-" else 0
    point = -1
    whole = 0
    for i in range(start, size):
        letter = cell[i]
        if letter == "." and decimals and point < 0 and start < i < size - 1:
            point = i
        elif not 48 <= ord(letter) <= 57:
            return None
        elif i < 18:  # as many digits as a C integer holds
            whole = 10 * whole + (ord(letter) - 48)
    whole_digits = (size if point < 0 else point) - start
    if not 0 < whole_digits <= 100 or (whole_digits > 1 and cell[start] == "0"):
        return None
    if point >= 0:
        return float(cell)
    if size > 18:
        return int(cell)
    return -whole if start else whole


class CellColumn:
    """A column of a text table. `known` has the values of some cells, and `read` gives that of any cell."""

    def __init__(self, name: str, known: dict[str, Any], read: Callable[[str], Any], decimals: bool) -> None:
        self.name = name
        self.known = known
        self.read = read
        self.decimals = decimals


class CellRows:
    """Makes an event of each row's cells. A column that is None, or a value that is, is left out."""

    def __init__(self, columns: list[CellColumn | None]) -> None:
        self.columns = list(columns)
        self.template = dict.fromkeys([column.name for column in columns if column is not None])

    def event(self, cells: list[str]) -> dict[str, Any]:
        if len(cells) < len(self.columns):
            raise ValueError("there must be a cell for each column")
        event = self.template.copy()
        for j in range(len(self.columns)):
            column = self.columns[j]
            if column is None:
                continue
            cell = cells[j]
            value = column.known.get(cell, column)
            if value is column:
                value = plain_number(cell, column.decimals)
                if value is None:
                    value = column.read(cell)
            if value is None:
                del event[column.name]
            else:
                event[column.name] = value
        return event
