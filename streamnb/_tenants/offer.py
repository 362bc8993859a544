"""The classes that one tenant may be answered with, and what the shared model leads it to expect of each."""

from typing import Any, Final

import cython

from .._core.arrays import floats, ints
from .._core.classes import Classes
from .._core.state import TenantState
from .._core.values import label_text
from .cells import Cells
from .keys import habit_key

if not cython.compiled:
    from .cells import WEIGHT

LIKELIEST: Final = 3  # shared classes, whose habits are consulted
HABIT_PRIOR: Final = 0.5  # samples that agree with the shared model, before any of the tenant's
OWN_SHARE: Final = 0.05  # of what is expected, that follows from the tenant's class counts alone


class Offer:
    """`classes` has the shared ones in their own slots, and then the tenant's others. It can find no label.

    By slot: `shared` is the shared model's probability, `habits` how the tenant labelled what the shared model
    took for the same classes, and `expected` both together. By the tenant's own classes: `slots` and `counts`.
    """

    def __init__(self, everyones: Classes) -> None:
        self.everyones = everyones
        self.classes = Classes(everyones.clock, everyones.limit)
        self.cells = Cells()
        self.order, self.slots, self.likeliest = ints(0), ints(0), ints(LIKELIEST)
        self.shared, self.habits, self.expected, self.counts = floats(0), floats(0), floats(0), floats(0)
        self.owned = self.consulted = 0
        self.total = 0.0

    def make_room(self, size: int) -> None:
        while self.classes.capacity < size:
            self.classes.size = self.classes.capacity
            self.classes.make_room()
        room = self.classes.capacity
        self.order, self.slots, self.shared, self.habits = ints(room), ints(room), floats(room), floats(room)
        self.expected, self.counts = floats(room), floats(room)

    def lay_out(self, tenant: TenantState | None) -> None:
        """The shared model's probabilities must be in its scores."""
        everyones, classes = self.everyones, self.classes
        labels, aliases = ((), ()) if tenant is None else (tenant.labels, tenant.aliases)
        if len(self.counts) < everyones.size + len(labels) + len(aliases):
            self.make_room(everyones.size + len(labels) + len(aliases))
        classes.labels, classes.names, classes.size = everyones.labels, everyones.names, everyones.size
        for c in range(everyones.size):
            self.order[c] = everyones.order[c]
            classes.weights[c], classes.biases[c] = everyones.weights[c], 0.0
            self.shared[c] = everyones.scores[c] if everyones.known(c) else 0.0
        self.owned, self.total = len(labels), 0.0
        if tenant is not None:
            self.cells.open(tenant.cells, self.owned)
            self.total = self.cells.read(WEIGHT)
            for own in range(self.owned):
                slot = self.shared_slot(labels[own])
                self.slots[own] = slot = slot if slot >= 0 else self.append(labels[own])
                self.counts[own] = self.cells.row[own]
                classes.weights[slot] = max(classes.weights[slot], self.counts[own])
            if aliases:
                self.follow_aliases(aliases)
        classes.order = self.order[: classes.size]  # type: ignore[assignment]
        self.find_likeliest()

    def shared_slot(self, label: Any) -> int:
        everyones = self.everyones
        slot = everyones.slots.get(label)
        if slot is None and (name := label if type(label) is str else label_text(label)) in everyones.texts:
            slot = everyones.slots[everyones.texts[name]]  # 1 and "1"
        return -1 if slot is None else slot

    def append(self, label: Any) -> int:
        classes, slot = self.classes, self.classes.size
        if slot == self.everyones.size:
            classes.labels, classes.names = list(classes.labels), list(classes.names)
        classes.labels.append(label)
        classes.names.append(label if type(label) is str else label_text(label))
        classes.weights[slot] = classes.biases[slot] = self.shared[slot] = 0.0
        self.order[slot] = slot
        classes.size += 1
        return slot

    def slot_of(self, label: Any) -> int:
        slot = self.shared_slot(label)
        return self.classes.labels.index(label) if slot < 0 and label in self.classes.labels else slot

    def follow_aliases(self, aliases: tuple[Any, ...]) -> None:
        """A shared class that the tenant has renamed speaks for the new name, and a dropped one for none."""
        classes = self.classes
        for old, new in aliases:
            slot = self.shared_slot(old)
            if slot < 0:
                continue
            if new is not None:
                target = self.slot_of(new)
                target = target if target >= 0 else self.append(new)
                classes.weights[target] += classes.weights[slot]
                self.shared[target] += self.shared[slot]
            classes.weights[slot] = self.shared[slot] = 0.0
        total = 0.0
        for c in range(self.classes.size):
            total += self.shared[c]
        for c in range(self.classes.size if total else 0):
            self.shared[c] /= total

    def find_likeliest(self) -> None:
        """In order. Ties go to the first by label."""
        self.consulted = 0
        for i in range(self.classes.size):
            c, rank = self.order[i], self.consulted
            while rank and self.shared[self.likeliest[rank - 1]] < self.shared[c]:
                if rank < LIKELIEST:
                    self.likeliest[rank] = self.likeliest[rank - 1]
                rank -= 1
            if rank < LIKELIEST and self.shared[c] > 0:
                self.likeliest[rank] = c
                self.consulted = min(self.consulted + 1, LIKELIEST)

    def expect(self) -> None:
        """Σ P(shared class) · P(the tenant's label | that class). The tenant must have some counts."""
        unit = self.classes.clock.unit
        own_share = OWN_SHARE * self.total / (self.total + 5 * unit) if self.consulted else 1.0
        for c in range(self.classes.size):
            self.expected[c], self.habits[c] = (1 - own_share) * self.shared[c], 0.0
        for rank in range(self.consulted):
            c = self.likeliest[rank]
            seen = self.cells.read(habit_key(self.classes.names[c]))
            share = self.shared[c] / (seen + HABIT_PRIOR)
            self.expected[c] -= (1 - own_share) * share * seen
            for own in range(self.owned):
                self.habits[self.slots[own]] += share * self.cells.row[own]
        for own in range(self.owned):
            slot = self.slots[own]
            self.expected[slot] += (1 - own_share) * self.habits[slot] + own_share * self.counts[own] / self.total
