"""Work on a tenant's whole table. Each function makes a new one, since a snapshot may hold the old."""

from collections.abc import Callable
from typing import Any

import numpy as np
from msgspec.structs import replace

from .._core.arrays import Array
from .._core.state import TenantState, require
from .._core.values import label_text
from .._core.weighing.fits import joined
from .cells import Cells, cell_count, new_cells
from .keys import habit_key

# As in cells.py, whose constants are C's.
_WEIGHT, _RECENT, _MOMENT, _CLASS_BITS = 1, 3, 4, 16
MOST_CLASSES = 1 << _CLASS_BITS

# From a label to the one that takes its place, or to None if it goes.
Change = Callable[[Any], Any]


def class_weights(tenant: TenantState) -> list[float]:
    cells = Cells()
    cells.open(tenant.cells, len(tenant.labels))
    cells.read(_WEIGHT)
    return [*np.asarray(cells.row)[: len(tenant.labels)].tolist()]


def own_index(labels: tuple[Any, ...], label: Any) -> int:
    """Of the class with that label or, as 1 and "1", with its text. Else -1."""
    if label in labels:
        return labels.index(label)
    names = [known if type(known) is str else label_text(known) for known in labels]
    return names.index(name) if (name := label_text(label)) in names else -1


def copy_of(tenant: TenantState) -> TenantState:
    return replace(tenant, cells=tenant.cells[:], log=tenant.log[: tenant.logged])


def with_room(cells: bytearray, classes: int, spare: int) -> bytearray:
    roomy, writer = new_cells(cell_count(cells) + 2 * spare), Cells()
    writer.open(roomy, 0)
    writer.absorb(cells, list(range(classes)), 1.0, 0.0)
    return roomy


def combined(parts: list[tuple[TenantState, float]], dust: float, change: Change | None = None) -> TenantState:
    """The sum of tenants' tables, each times its factor, without the classes that have no weight."""
    whole, writer = TenantState((), new_cells(sum([cell_count(part.cells) for part, _ in parts]))), Cells()
    writer.open(whole.cells, 0)
    owns: dict[Any, int] = {}  # by label and by text, so that 1, 1.0 and "1" are one class
    for part, factor in parts:
        places = []
        for label in part.labels if change is None else map(change, part.labels):
            own = -1 if label is None else owns.get(label, owns.get(label_text(label), len(whole.labels)))
            if own == len(whole.labels):
                owns[label] = owns[label_text(label)] = own
                whole.labels += (label,)
            places.append(own)
        require(len(whole.labels) <= MOST_CLASSES and part.logged <= len(part.log), "a tenant has the wrong size")
        writer.absorb(part.cells, places, factor, dust)
        whole.log += part.log[: part.logged]
        whole.folded += part.folded
        whole.aliases = tuple((dict(whole.aliases) | dict(part.aliases)).items())
        whole.seen += part.seen
        whole.crowded |= part.crowded
        whole.fits = joined(whole.fits, part.fits)
    whole.logged = len(whole.log)
    empty = [label for label, weight in zip(whole.labels, class_weights(whole), strict=True) if not weight]
    if not empty:
        return whole
    return combined([(whole, 1.0)], dust, lambda label: None if label in empty else label)


def is_empty(tenant: TenantState) -> bool:
    return not tenant.labels and not tenant.aliases


def _edited(tenant: TenantState, edit: Callable[[Array, Array], None]) -> TenantState:
    """`edit` takes the cells' tags and values, and changes them in place."""
    cells = tenant.cells[:]
    rows = np.frombuffer(cells).reshape(-1, 2)[1:]
    tags = rows[:, 0].astype("i8")
    edit(tags, rows[:, 1])
    rows[:, 0] = tags
    return replace(copy_of(tenant), cells=with_room(cells, len(tenant.labels), 0))


def aged(tenant: TenantState) -> TenantState:
    """Halves the recent labels, so that those of texts that never come again do not pile up."""

    def halve(tags: Array, values: Array) -> None:
        is_recent = (tags >> _CLASS_BITS) & 7 == _RECENT
        values[is_recent] = np.where(values[is_recent] > 0.02, values[is_recent] / 2, 0.0)

    return _edited(tenant, halve)


def thinned(tenant: TenantState, size: int, unit: float) -> TenantState:
    """With the heaviest cells alone. Class weights stay, and numbers' moments go last."""

    def evict(tags: Array, values: Array) -> None:
        sorts = (tags >> _CLASS_BITS) & 7
        worth = np.where(sorts >= _MOMENT, np.inf, np.where(sorts == _RECENT, values, values / unit))
        cells = np.flatnonzero((sorts > _WEIGHT) & (values != 0))
        values[cells[np.lexsort((tags[cells], -worth[cells]))[size:]]] = 0.0

    return replace(_edited(tenant, evict), crowded=True)


def with_habits_moved(tenant: TenantState, old: str, new: str) -> TenantState:
    """What it did when the shared model said `old` now applies when that says `new`."""
    cells = Cells()
    cells.open(tenant.cells, len(tenant.labels))
    if not cells.read(habit_key(old)):
        return tenant

    def move(tags: Array, values: Array) -> None:
        tags[tags >> _CLASS_BITS == habit_key(old)] += (habit_key(new) - habit_key(old)) << _CLASS_BITS

    return _edited(tenant, move)
