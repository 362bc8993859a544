"""Naive Bayes with arcs between fields: TAN, BAN and GBN differ only in how the arcs are chosen."""

from typing import Any

import cython
import numpy as np

from ..._errors import InvalidSample
from ..arrays import close_gap, size_of
from ..columns.column import Column
from ..columns.counts import PooledCounts
from ..columns.histogram import Histogram
from ..naive.engine import Engine
from ..reading.fields import Field, Fields
from ..reading.reader import AutomaticReader
from ..settings import Settings
from ..state import NetworkState, require
from . import layout, saving
from .graph import MAX_NODES, Graph
from .reservoir import Reservoir

if not cython.compiled:
    from math import nan as NAN

    from ..reading.fields import AUTOMATIC, CATEGORICAL
    from ..reading.sample import NUMBER, TOKEN

NOT_A_NODE_YET = layout.NOT_A_NODE_YET
NAIVE_ONLY = layout.NAIVE_ONLY
PARENT = layout.PARENT
UNRELATED = layout.UNRELATED
INEXACT = "a network's bins and tables depend on the order of the stream, unless it is a TAN without numeric fields"


class Network(Engine):
    """Every field keeps its naive term. A node adds to it how its parents change the chance of its state."""

    def __init__(self, settings: Settings, search: layout.Search) -> None:
        Engine.__init__(self, settings, AutomaticReader(Fields(settings)), PooledCounts)
        self.search = search
        self.may_empty = False
        self.start_graph()

    def start_graph(self) -> None:
        self.graph = Graph(self.classes)
        self.reservoir = Reservoir(keeps_latest=self.settings.half_life is not None)
        self.layout = layout.Layout(self.graph, self.reservoir, self.search, self.settings.max_parents)
        # A tree over categories needs nothing but the pairs.
        self.keeps_rows = self.search != "tree"
        self.seen = 0
        self.next_review = 4

    def clear(self) -> None:
        Engine.clear(self)
        self.start_graph()

    def has_histograms(self) -> bool:
        return True

    def new_numbers(self, field: Field, saved: Any) -> Column:
        if field.kind == AUTOMATIC:
            return Histogram(self.classes, self.settings.alpha)
        return Engine.new_numbers(self, field, saved)

    def encode(self) -> bool:
        """Find each node's state in the sample. Returns whether it fits the nodes as they are."""
        graph = self.graph
        fits = len(graph.pairs) >= self.classes.size
        for index in range(len(graph.nodes)):
            graph.values[index] = NAN
        last = self.sample.size - 1
        for i in range(self.sample.size - 1, -1, -1):
            column = self.column_of(i)
            if self.is_last(i):
                last = i
            if column is None or column.node == NAIVE_ONLY or self.is_part(i, last):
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

    def is_last(self, i: int) -> bool:
        """Of a run of one field's tokens. A number stands alone."""
        sample = self.sample
        if sample.roles[i] != TOKEN:
            return True
        return i + 1 == sample.size or sample.fields[i + 1] is not sample.fields[i] or sample.roles[i + 1] != TOKEN

    def is_part(self, i: int, last: int) -> bool:
        """A glued string, such as 7th-8th, is read as its parts and then whole. A node's value is the whole."""
        if i == last:
            return False
        part, whole = self.sample.items[i], self.sample.items[last]
        return type(part) is str and type(whole) is str and part != whole and part in whole

    def make_room(self) -> None:
        observed: dict[Any, Any] = {}
        last = self.sample.size - 1
        for i in range(self.sample.size - 1, -1, -1):
            column = self.column_of(i)
            if self.is_last(i):
                last = i
            if column is not None and not self.is_part(i, last):
                field = self.sample.field(i)
                is_binned = self.sample.roles[i] == NUMBER and isinstance(column, Histogram)
                is_category = self.sample.roles[i] != NUMBER and field.kind in (AUTOMATIC, CATEGORICAL)
                if column in observed or not (is_binned or is_category):
                    column.node = NAIVE_ONLY
                observed[column] = (field.path, column, self.sample.items[i])
        self.layout.admit(list(observed.values()))
        self.keeps_rows |= any([node.is_numeric for node in self.graph.nodes])

    def reserve(self, y: Any) -> None:
        if self.slot < 0 and self.classes.size >= len(self.graph.pairs):
            self.protect()
        Engine.reserve(self, y)
        if self.stored_weight and not self.encode():
            self.protect()
            self.make_room()
            self.encode()
        if self.keeps_rows:
            self.reservoir.reserve()

    def apply(self, y: Any) -> None:
        Engine.apply(self, y)
        if self.stored_weight:
            self.graph.count(self.slot, self.stored_weight)
            if self.keeps_rows:
                self.reservoir.offer(self.graph.values, len(self.graph.nodes), self.slot, self.stored_weight)
            self.seen += 1

    def upkeep(self) -> None:
        if self.has_strays:
            self.note_strays(1)
            self.has_strays = False
        if self.stored_weight and self.seen >= self.next_review:
            self.protect()
            self.review()
        Engine.upkeep(self)

    def review(self) -> None:
        """The next is due when the stream has grown by a fixed share, up to a gap that suits its cost."""
        self.drop_orphans()
        self.layout.review()
        if self.layout.search == "general":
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
        if not self.is_last(i):
            return Engine.score_observation(self, i)
        if node.role == PARENT:
            return self.graph.score_class_parent(node) or Engine.score_observation(self, i)
        return Engine.score_observation(self, i) | self.graph.score_parents(node)

    def rescale(self, factor: float) -> None:
        for counts in [*self.layout.all_counts(), self.reservoir.contents()[2]]:
            counts *= factor
        Engine.rescale(self, factor)

    def drop_class(self, slot: int) -> None:
        for counts in self.layout.all_counts():
            if slot < len(counts):
                close_gap(counts, slot)
        self.reservoir.drop_class(slot)
        Engine.drop_class(self, slot)

    def tidy(self) -> None:
        Engine.tidy(self)
        self.drop_orphans()

    def drop_orphans(self) -> None:
        columns = set(self.columns())
        self.layout.lay_out([node for node in self.graph.nodes if node.column in columns])

    def why_inexact(self, any_stream: bool) -> str | None:
        return INEXACT if any_stream or self.keeps_rows else None

    def check_unlearn(self, x: Any, y: Any, w: Any, t: Any, exactly: bool) -> None:
        Engine.check_unlearn(self, x, y, w, t, exactly)
        self.encode()
        if self.stored_weight and exactly:
            square, places = np.asarray(self.graph.pairs)[self.slot], self.places()
            if not all(
                [self.clock.covers(square[p, q], self.stored_weight) for p in places for q in places if p <= q]
            ):
                raise InvalidSample("cannot unlearn: these values were not learnt together")

    def places(self) -> list[int]:
        """Where the sample's states are in the pairs."""
        return [self.graph.positions[i] for i in range(len(self.graph.nodes)) if self.graph.positions[i] >= 0]

    def reserve_unlearn(self) -> None:
        least = 1.01 * self.stored_weight + self.clock.floor
        self.may_empty = bool(self.stored_weight) and any(
            [np.asarray(self.graph.pairs)[self.slot, p, p] < least for p in self.places()]
        )
        if self.may_empty:
            self.protect()

    def subtract(self) -> None:
        if self.stored_weight:
            self.graph.subtract(self.slot, self.stored_weight)
            self.reservoir.remove(self.graph.values, len(self.graph.nodes), self.slot)
            self.seen -= self.seen > 0
        Engine.subtract(self)

    def after_unlearn(self) -> None:
        if self.keeps_rows and any([node.column.is_empty() for node in self.graph.nodes]):
            self.protect()  # the pairs of a binned number do not tell how much its histogram has
            self.may_empty = True
        Engine.after_unlearn(self)
        if self.may_empty:
            self.drop_orphans()
        if self.may_empty and not self.keeps_rows:
            saving.drop_unused_categories(self.layout)

    def state(self) -> Any:
        naive = Engine.state(self)
        return saving.state_of(self.layout, self.fields, naive, self.keeps_rows, self.seen, self.next_review)

    def restore(self, state: Any) -> None:
        require(isinstance(state, NetworkState), "it holds another model's statistics")
        self.load(state.naive)
        saving.restore(self.layout, self.fields, state)
        self.keeps_rows |= state.keeps_rows or any([node.is_numeric for node in self.graph.nodes])
        self.seen, self.next_review = state.seen, state.next_review
        self.tidy()
        if self.seen >= self.next_review:
            self.review()  # it was due when the state was taken

    def check_merge(self, state: Any) -> None:
        if self.keeps_rows or state.keeps_rows:
            raise ValueError(f"this model cannot merge exactly, since {INEXACT}")
        Engine.check_merge(self, state.naive)
        saving.check_merge(self.layout, state)

    def absorb(self, state: Any) -> None:
        Engine.absorb(self, state.naive)
        saving.absorb(self.layout, self.fields, state)
        self.seen += state.seen
        self.tidy()
        self.review()

    def bulk(self) -> int:
        return Engine.bulk(self) + self.memory_of_tables() // 100

    def memory_of_tables(self) -> int:
        return size_of(*self.layout.all_counts(), *self.reservoir.contents())

    def memory(self) -> int:
        return Engine.memory(self) + self.memory_of_tables()
