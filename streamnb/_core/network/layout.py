"""The slow path of a network: which fields are nodes, where their counts lie, their bins and their parents."""

import math
from typing import Any, Literal

import numpy as np

from ..arrays import Array, floats
from ..columns.column import Column
from ..columns.histogram import Histogram
from ..values import label_text
from . import binning, structure
from .graph import MAX_NODES, Graph, Node, Table
from .reservoir import Reservoir

Search = Literal["tree", "k-dependence", "general"]

MAX_CATEGORIES = 32
MAX_PAIR_CELLS = 1 << 24
MAX_WIDE_CELLS = 1 << 23
# With fewer samples the score would reject every arc and leave only the prior, so the network stays naive.
MIN_ROWS_A_CLASS = 50
CLASS = "<class>"
# `Column.node` is a node's index, or one of these.
NOT_A_NODE_YET, NAIVE_ONLY = -1, -2
# `Node.role`: how it bears on the class.
CHILD, PARENT, UNRELATED = 0, 1, 2


def room_for(node: Node) -> int:
    return binning.MAX_BINS if node.is_numeric else max(node.room, 4 * math.ceil(node.size() / 4))


class Layout:
    """In `parents`, None stands for the class. Only a general network lists it: otherwise it is implied."""

    def __init__(self, graph: Graph, reservoir: Reservoir, search: Search, max_parents: int) -> None:
        self.graph = graph
        self.reservoir = reservoir
        self.search = search
        self.max_parents = max_parents
        self.parents: dict[Node | None, list[Node | None]] = {}
        self.wide: dict[tuple[Node, ...], Array] = {}

    def admit(self, observed: list[tuple[Any, Column, Any]]) -> None:
        """Make nodes of these (path, column, category), and room for them. Too many categories retire a node."""
        nodes = list(self.graph.nodes)
        by_column = {node.column: node for node in nodes}
        for path, column, category in sorted(observed, key=lambda entry: label_text(entry[0])):
            if column.node == NOT_A_NODE_YET and column not in by_column and len(nodes) < MAX_NODES:
                by_column[column] = Node(path, column, isinstance(column, Histogram))
                nodes.append(by_column[column])
            if (node := by_column.get(column)) and not node.is_numeric:
                node.categories.setdefault(category, node.size())
                if node.size() > MAX_CATEGORIES:
                    column.node = NAIVE_ONLY
        self.lay_out([node for node in nodes if node.column.node != NAIVE_ONLY])

    def lay_out(self, nodes: list[Node]) -> None:
        """Make these the nodes, with room for their states and for all classes, and keep their counts."""
        graph, old_pairs = self.graph, np.asarray(self.graph.pairs)
        depth = len(old_pairs) if graph.classes.size <= len(old_pairs) else graph.classes.size * 9 // 8
        while depth * sum(map(room_for, nodes)) ** 2 > MAX_PAIR_CELLS:
            nodes[-1].column.node = NAIVE_ONLY
            nodes = nodes[:-1]
        if nodes == graph.nodes and depth == len(old_pairs) and all(n.room == room_for(n) for n in nodes):
            return
        rows, slots, weights = self.reservoir.contents()
        new_rows = np.full((len(rows), len(nodes)), np.nan)
        sources: list[int] = []
        targets: list[int] = []
        offset = 0
        for index, node in enumerate(nodes):
            if node.room:
                new_rows[:, index] = rows[:, graph.nodes.index(node)]
            sources += range(node.offset, node.offset + node.room)
            targets += range(offset, offset + node.room)
            node.column.node, node.offset, node.room = index, offset, room_for(node)
            offset += node.room
        pairs = np.zeros((depth, offset, offset))
        for c, square in enumerate(old_pairs):
            pairs[c][np.ix_(targets, targets)] = square[np.ix_(sources, sources)]
        graph.nodes, graph.pairs, graph.chances, graph.plain = nodes, pairs, floats(depth), floats(depth)
        self.reservoir.fill(new_rows, slots, weights)
        kept = {None, *nodes}
        self.parents = {n: [p for p in parents if p in kept] for n, parents in self.parents.items() if n in kept}
        self.wire()

    def review(self) -> None:
        """Choose the bins and the structure afresh."""
        if not self.graph.nodes:
            return
        self._rebin()
        # By name, so that the order in which fields arrived decides no tie.
        nodes = sorted(self.graph.nodes, key=lambda node: (label_text(node.path), node.is_numeric))
        members: list[Node | None] = [*nodes, None]
        found = self._search_by_score(nodes) if self.search == "general" else self._search_by_information(nodes)
        self.parents = {members[i]: [members[parent] for parent in parents] for i, parents in enumerate(found)}
        self.wire()

    def _search_by_information(self, nodes: list[Node]) -> structure.Parents:
        graph, order = self.graph, [node.column.node for node in nodes]
        offsets = [node.offset for node in graph.nodes]
        with np.errstate(all="ignore"):
            own, between = structure.information(np.asarray(graph.pairs), offsets, graph.classes.clock.unit)
        own, between = np.nan_to_num(own[order]), np.nan_to_num(between[np.ix_(order, order)])
        if self.search == "tree":
            return structure.spanning_tree(own, between)
        return structure.k_dependence(own, between, self.max_parents)

    def _search_by_score(self, nodes: list[Node]) -> structure.Parents:
        rows, slots, weights = self.reservoir.contents()
        shares = weights / (weights.sum() or 1)
        # The number of equal samples that would carry as much information.
        samples = 1 / (shares @ shares) if shares.any() else 0
        if samples < MIN_ROWS_A_CLASS * max(self.graph.classes.size, 1):
            return []
        columns = [_states_of(node, rows[:, node.column.node]) for node in nodes]
        states = np.array([np.unique(column, return_inverse=True)[1] for column in [*columns, slots]])
        return structure.ScoreSearch(states, shares * samples, self.max_parents).best()

    def _rebin(self) -> None:
        graph, reservoir = self.graph, self.reservoir
        weights = reservoir.contents()[2]
        samples = weights.sum() / graph.classes.clock.unit if graph.classes.clock.half_life else reservoir.offered
        bins = binning.bin_count(samples, graph.classes.size)
        changed = []
        for node in graph.nodes:
            if isinstance(node.column, Histogram):
                old, new = np.asarray(node.edges), binning.best_edges(node.column, bins)
                is_free = reservoir.offered == reservoir.size
                if not np.array_equal(old, new) and (is_free or binning.is_worth_rebinning(node.column, old, new)):
                    node.edges = new
                    changed.append(node)
        pairs = np.asarray(graph.pairs)
        for node in changed:
            pairs[:, node.offset : node.offset + node.room] = pairs[:, :, node.offset : node.offset + node.room] = 0
        self.wide = {family: counts for family, counts in self.wide.items() if not set(changed) & set(family)}
        graph.count_rows([node.column.node for node in changed], [], *reservoir.contents())

    def wire(self) -> None:
        """Give each node its role and its chain of tables, from `parents`."""
        graph = self.graph
        class_parents = [parent for parent in self.parents.get(None, []) if parent]
        old, self.wide = self.wide, {}
        for node in graph.nodes:
            parents = self.parents.get(node)
            if node in class_parents:
                node.role, family = PARENT, class_parents[: class_parents.index(node) + 1]
            elif self.search != "general" or parents is None or None in parents:
                node.role, family = CHILD, [node, *(parent for parent in parents or [] if parent)]
            else:
                node.role, family = UNRELATED, []
            node.chain = []
            for size in range(1, len(family) + 1):
                if size > 2 and not self._make_wide(family[:size], old):
                    # A parent of the class has no term of its own without its table.
                    node.role, node.chain = CHILD, node.chain if node.role == CHILD else []
                    break
                node.chain.append(self._table(family[:size]))
        graph.wide = [self._table(list(family)) for family in self.wide]
        fresh = [table for table, family in zip(graph.wide, self.wide, strict=True) if family not in old]
        if fresh:
            graph.count_rows([], fresh, *self.reservoir.contents())

    def _make_wide(self, family: list[Node], old: dict[tuple[Node, ...], Array]) -> bool:
        key = _in_order(family)
        if key not in self.wide:
            shape = (len(self.graph.pairs), *(node.room for node in key))
            if math.prod(shape) + sum(counts.size for counts in self.wide.values()) > MAX_WIDE_CELLS:
                return False
            self.wide[key] = np.zeros(shape)
            if key in old:
                self.wide[key][tuple(map(slice, old[key].shape))] = old[key]
        return True

    def _table(self, family: list[Node]) -> Table:
        key, pairs = _in_order(family), np.asarray(self.graph.pairs)
        members = [node.column.node for node in family]
        if len(family) > 2:
            counts = self.wide[key]
            return Table(counts, 0, members, [counts.strides[1 + key.index(node)] // 8 for node in family])
        width = pairs.shape[1]
        strides = [width + 1] if len(family) == 1 else [width if node is key[0] else 1 for node in family]
        return Table(pairs, key[0].offset * width + key[-1].offset, members, strides)

    def all_counts(self) -> list[Array]:
        return [np.asarray(self.graph.pairs), *self.wide.values()]

    def structure(self) -> dict[Any, tuple[Any, ...]]:
        def names(nodes: list[Node | None]) -> tuple[Any, ...]:
            return tuple(CLASS if node is None else node.path for node in nodes)

        general = self.search == "general"
        found = {CLASS: names(self.parents.get(None, []))} if general and self.graph.classes.size else {}
        # A field with both numbers and strings is two nodes, and only the first is reported.
        for node in self.graph.nodes:
            found.setdefault(node.path, names(self.parents.get(node, [None] if general else [])))
        return found


def _states_of(node: Node, values: Array) -> Array:
    states = np.searchsorted(np.asarray(node.edges), values) if node.is_numeric else values
    return np.where(np.isnan(values), -1, states)


def _in_order(family: list[Node]) -> tuple[Node, ...]:
    return tuple(sorted(family, key=lambda node: node.offset))
