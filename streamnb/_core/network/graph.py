"""A network's counts: every pair of nodes in every class, and the wider tables that its structure needs."""

from typing import Any, Final

import cython
import numpy as np

from ..arrays import Array, Floats, Ints, floats, ints
from ..classes import Classes
from ..columns.column import Column

if not cython.compiled:
    from math import log
    from math import nan as NAN

MAX_NODES: Final = 64
# The weight, in samples, of the estimate with one parent fewer.
BACK_OFF: Final = 16.0


class Node:
    """A field with up to `room` states: its categories, or the bins between its `edges`."""

    def __init__(self, path: Any, column: Column, is_numeric: bool) -> None:
        self.path = path
        self.column = column
        self.is_numeric = is_numeric
        self.categories: dict[Any, int] = {}
        self.edges = floats(0)
        self.offset = 0
        self.room = 0
        self.role = 0
        self.chain: list[Table] = []

    def size(self) -> int:
        return len(self.edges) + 1 if self.is_numeric else len(self.categories)

    def value_of(self, number: float, item: Any) -> float:
        """A number as it is, a category's index, or NaN for a category that is not known."""
        return number if self.is_numeric else self.categories.get(item, NAN)

    def state_of(self, value: float) -> int:
        if value != value:
            return -1
        if not self.is_numeric:
            return int(value)
        state = 0
        for i in range(len(self.edges)):
            state += value > self.edges[i]
        return state


class Table:
    """The joint counts of some nodes: `counts[class, start + Σ state × stride]`."""

    def __init__(self, counts: Array, start: int, members: list[int], strides: list[int]) -> None:
        self.counts: Floats = counts.reshape(len(counts), -1)
        self.start = start
        self.members: Ints = np.array(members, "i4")
        self.strides: Ints = np.array(strides, "i4")


class Graph:
    """`pairs[class]` is a square over all nodes' states. Its diagonal and what lies above are used."""

    def __init__(self, classes: Classes) -> None:
        self.classes = classes
        self.nodes: list[Node] = []
        self.pairs: Floats = np.zeros((1, 0, 0))
        self.wide: list[Table] = []
        self.values = floats(MAX_NODES)
        self.states = ints(MAX_NODES)
        self.positions = ints(MAX_NODES)
        self.chances = floats(0)
        self.plain = floats(0)

    def node(self, index: int) -> Node:
        node: Node = self.nodes[index]
        return node

    def find_states(self) -> None:
        for i in range(len(self.nodes)):
            node = self.node(i)
            state = node.state_of(self.values[i])
            self.states[i] = state
            self.positions[i] = node.offset + state if state >= 0 else -1

    def locate(self, table: Table, skip: int) -> int:
        """The cell of the current states, with the first `skip` members at state 0; -1 if one is missing."""
        cell = table.start
        for k in range(len(table.members)):
            state = self.states[table.members[k]]
            if state < 0:
                return -1
            if k >= skip:
                cell += state * table.strides[k]
        return cell

    def count(self, slot: int, weight: float) -> None:
        size = len(self.nodes)
        for i in range(size):
            row = self.positions[i]
            if row >= 0:
                for j in range(i, size):
                    if self.positions[j] >= 0:
                        self.pairs[slot, row, self.positions[j]] += weight
        self.count_in(self.wide, slot, weight)

    def count_in(self, tables: list[Table], slot: int, weight: float) -> None:
        for table in tables:
            cell = self.locate(table, 0)
            if cell >= 0:
                table.counts[slot, cell] += weight

    def subtract(self, slot: int, weight: float) -> None:
        """Undo `count`. It stops at zero: a bin or table that is newer than the sample may never have had it."""
        clock = self.classes.clock
        for i in range(len(self.nodes)):
            for j in range(i, len(self.nodes)):
                a, b = self.positions[i], self.positions[j]
                if a >= 0 and b >= 0:
                    self.pairs[slot, a, b] = clock.subtract(self.pairs[slot, a, b], weight)
        for table in self.wide:
            cell = self.locate(table, 0)
            if cell >= 0:
                table.counts[slot, cell] = clock.subtract(table.counts[slot, cell], weight)

    def count_rows(self, nodes: list[int], tables: list[Table], rows: Floats, slots: Ints, weights: Floats) -> None:
        """Count remembered rows of values in these nodes' pairs and in these tables."""
        chosen = ints(MAX_NODES)
        for i in nodes:
            chosen[i] = 1
        for r in range(len(slots)):
            for i in range(len(self.nodes)):
                self.values[i] = rows[r, i]
            self.find_states()
            self.count_in(tables, slots[r], weights[r])
            for i in range(len(self.nodes) if nodes else 0):
                for j in range(i, len(self.nodes)):
                    if (chosen[i] or chosen[j]) and self.positions[i] >= 0 and self.positions[j] >= 0:
                        self.pairs[slots[r], self.positions[i], self.positions[j]] += weights[r]

    def score_parents(self, node: Node) -> int:
        """Add log P(state | class, parents) - log P(state | class) to the scores.

        Each table of the chain has one parent more, and is smoothed towards the estimate before it, so a
        thin table counts for little. The chain ends at a missing parent.
        """
        strength = BACK_OFF * self.classes.clock.unit
        size = node.size()
        depth = 0
        for table in node.chain:
            first = self.locate(table, 1)
            if first < 0:
                break
            stride = table.strides[0]
            cell = first + stride * self.states[table.members[0]]
            for c in range(self.classes.size):
                context = 0.0
                for state in range(size):
                    context += table.counts[c, first + state * stride]
                if depth == 0:
                    self.plain[c] = (table.counts[c, cell] + strength / size) / (context + strength)
                    self.chances[c] = self.plain[c]
                else:
                    self.chances[c] = (table.counts[c, cell] + strength * self.chances[c]) / (context + strength)
            depth += 1
        if depth < 2:
            return 0
        for c in range(self.classes.size):
            self.classes.scores[c] += log(self.chances[c] / self.plain[c])
        return 1

    def score_class_parent(self, node: Node) -> int:
        """Add log P(class | parents up to this one) - log P(class | parents before it). 0 if one is missing."""
        strength = BACK_OFF * self.classes.clock.unit
        total = 0.0
        for c in range(self.classes.size):
            total += self.classes.weights[c]
        for c in range(self.classes.size):
            self.chances[c] = self.classes.weights[c] / total
        for table in node.chain:
            cell = self.locate(table, 0)
            if cell < 0:
                return 0
            context = 0.0
            for c in range(self.classes.size):
                context += table.counts[c, cell]
            for c in range(self.classes.size):
                self.plain[c] = self.chances[c]
                self.chances[c] = (table.counts[c, cell] + strength * self.plain[c]) / (context + strength)
        for c in range(self.classes.size):
            self.classes.scores[c] += log(self.chances[c] / self.plain[c])
        return 1
