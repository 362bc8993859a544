"""Naive Bayes with arcs between fields: TAN, BAN and GBN differ only in how the arcs are chosen."""

from typing import Any

import cython
import numpy as np

from ..._errors import InvalidSample
from ..arrays import close_gap, size_of
from ..columns.counts import Shrunk
from ..columns.histogram import Histogram
from ..naive.engine import Engine
from ..reading.fields import Fields
from ..reading.reader import EventReader
from ..settings import Settings
from . import architect, network_transfer
from .graph import MAX_NODES, Graph
from .reservoir import Reservoir

if not cython.compiled:
    from math import nan as NAN

    from ..reading.fields import AUTOMATIC, CATEGORICAL
    from ..reading.sample import NUMBER

NOT_A_NODE_YET = architect.NOT_A_NODE_YET
NAIVE_ONLY = architect.NAIVE_ONLY
PARENT = architect.PARENT
UNRELATED = architect.UNRELATED


class Network(Engine):
    """Every field keeps its naive term. A node adds to it how its parents change the chance of its state."""

    def __init__(self, settings: Settings, search: architect.Search) -> None:
        Engine.__init__(self, settings, EventReader(Fields(dict(settings.features or {}))), Shrunk)
        self.bins_numbers = True
        self.graph = Graph(self.classes)
        self.reservoir = Reservoir(keeps_latest=settings.half_life is not None)
        self.architect = architect.Architect(self.graph, self.reservoir, search, settings.max_parents)
        # A tree over categories needs nothing but the pairs.
        self.keeps_rows = search != "tree"
        self.seen = 0
        self.next_review = 4

    def encode(self) -> bool:
        """Find each node's state in the sample. Returns whether it fits the nodes as they are."""
        graph = self.graph
        fits = len(graph.pairs) >= self.classes.size
        for index in range(len(graph.nodes)):
            graph.values[index] = NAN
        for i in range(self.sample.size):
            column = self.column_of(i)
            if column is None or column.node == NAIVE_ONLY:
                continue
            if column.node == NOT_A_NODE_YET:
                fits &= len(graph.nodes) == MAX_NODES
                continue
            value = graph.node(column.node).value_of(self.sample.numbers[i], self.sample.items[i])
            # A second value makes it text or a list.
            fits &= value == value and graph.values[column.node] != graph.values[column.node]
            graph.values[column.node] = value
        graph.find_states()
        return fits

    def make_room(self) -> None:
        observed: dict[Any, Any] = {}
        for i in range(self.sample.size):
            column = self.column_of(i)
            if column is not None:
                field = self.sample.field(i)
                is_binned = self.sample.roles[i] == NUMBER and isinstance(column, Histogram)
                is_category = self.sample.roles[i] != NUMBER and field.kind in (AUTOMATIC, CATEGORICAL)
                if column in observed or not (is_binned or is_category):
                    column.node = NAIVE_ONLY
                observed[column] = (field.path, column, self.sample.items[i])
        self.architect.admit(list(observed.values()))
        self.keeps_rows |= any([node.is_numeric for node in self.graph.nodes])

    def update(self, slot: int, weight: float) -> None:
        Engine.update(self, slot, weight)
        if not self.encode():
            self.make_room()
            self.encode()
        self.graph.count(slot, weight)
        if self.keeps_rows:
            self.reservoir.offer(self.graph.values, len(self.graph.nodes), slot, weight)
        self.seen += 1
        if self.seen >= self.next_review:
            self.review()

    def review(self) -> None:
        """Each time the stream has grown by a fixed share, and later at a gap that grows with the cost."""
        self.drop_orphans()
        self.architect.review()
        if self.architect.search == "general":
            gap = min(self.seen // 2, 20_000 + 20 * len(self.graph.nodes) ** 2)
        else:
            gap = min(self.seen // 4, 5_000 + np.asarray(self.graph.pairs).size // 200)
        self.next_review = self.seen + max(gap, 4)

    def prepare(self) -> None:
        self.encode()

    def score_observation(self, i: int) -> int:
        column = self.column_of(i)
        if column is None or column.node < 0:
            return Engine.score_observation(self, i)
        node = self.graph.node(column.node)
        if node.role == UNRELATED:
            return 0
        if node.role == PARENT:
            return self.graph.score_class_parent(node) or Engine.score_observation(self, i)
        return Engine.score_observation(self, i) | self.graph.score_parents(node)

    def rescale(self, factor: float) -> None:
        for counts in [*self.architect.all_counts(), self.reservoir.contents()[2]]:
            counts *= factor
        Engine.rescale(self, factor)

    def drop_class(self, slot: int) -> None:
        for counts in self.architect.all_counts():
            if slot < len(counts):
                close_gap(counts, slot)
        self.reservoir.drop_class(slot)
        Engine.drop_class(self, slot)

    def tidy(self) -> None:
        Engine.tidy(self)
        self.drop_orphans()

    def drop_orphans(self) -> None:
        columns = set(self.columns())
        self.architect.lay_out([node for node in self.graph.nodes if node.column in columns])

    def require_exact(self, action: str, keeps_rows: bool) -> None:
        if keeps_rows:
            raise ValueError(
                f"this network cannot {action} exactly, since its bins and tables depend on the order of "
                "the stream; only a TAN without numeric fields can"
            )

    def unlearn(self, x: Any, y: Any, w: Any, t: Any) -> None:
        self.require_exact("unlearn", self.keeps_rows)
        Engine.unlearn(self, x, y, w, t)

    def subtract(self, slot: int, weight: float) -> None:
        self.encode()
        places = [self.graph.positions[i] for i in range(len(self.graph.nodes)) if self.graph.positions[i] >= 0]
        cells = [(row, column) for row in places for column in places if row <= column]
        square = np.asarray(self.graph.pairs)[slot]
        if not all([self.clock.covers(square[cell], weight) for cell in cells]):
            raise InvalidSample("cannot unlearn: these values were not learnt together")
        for cell in cells:
            square[cell] = self.clock.subtract(square[cell], weight)
        emptied = not all([square[place, place] for place in places])
        Engine.subtract(self, slot, weight)
        self.seen = max(self.seen - 1, 0)
        if emptied:
            self.drop_orphans()
            network_transfer.drop_unused_categories(self)

    def state(self) -> Any:
        return network_transfer.state_of(self, Engine.state(self))

    def restore(self, state: Any) -> None:
        Engine.restore(self, network_transfer.naive_part(state))
        network_transfer.restore(self, state)

    def merge(self, state: Any) -> None:
        self.require_exact("merge", self.keeps_rows or state.keeps_rows)
        network_transfer.merge(self, state)
        self.review()

    def memory(self) -> int:
        return Engine.memory(self) + size_of(*self.architect.all_counts(), *self.reservoir.contents())
