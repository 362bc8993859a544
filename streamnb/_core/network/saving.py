"""Moving a network's nodes, tables and structure out to a state and back in."""

from typing import Any

import numpy as np

from ..arrays import Array
from ..columns.column import Column
from ..columns.histogram import Histogram
from ..reading.fields import Fields
from ..state import (
    EngineState,
    Keys,
    NetworkState,
    NodeState,
    Place,
    SparseCounts,
    pack,
    require,
    require_distinct,
    unpack,
)
from .binning import MAX_BINS
from .graph import MAX_NODES, Node
from .layout import MAX_CATEGORIES, MAX_PAIR_CELLS, NAIVE_ONLY, Layout
from .reservoir import MAX_ROWS
from .structure import is_in_cycle

_CLASS = -1


def _packed(counts: Array) -> SparseCounts:
    return SparseCounts(np.packbits(counts != 0).tobytes(), pack(counts[counts != 0]))


def _unpacked(saved: SparseCounts, shape: tuple[int, ...]) -> Array:
    size = int(np.prod(shape))
    present = np.unpackbits(unpack(saved.present, (size + 7) // 8, "u1"), count=size).view(bool).reshape(shape)
    counts = np.zeros(shape)
    counts[present] = unpack(saved.counts, int(present.sum()))
    return counts


def state_of(
    layout: Layout, fields: Fields, naive: EngineState, keeps_rows: bool, seen: int, next_review: int
) -> NetworkState:
    graph = layout.graph
    places = {
        column: (index, column is field.numbers)
        for index, field in enumerate(fields.stored.values())
        for column in field.columns()
    }
    index_of = {None: _CLASS} | {node: node.column.node for node in graph.nodes}
    rows, slots, weights = layout.reservoir.contents()
    return NetworkState(
        naive=naive,
        nodes=[NodeState(places[n.column], Keys(n.categories), pack(n.edges), n.room) for n in graph.nodes],
        naive_only=[place for column, place in places.items() if column.node == NAIVE_ONLY],
        depth=len(graph.pairs),
        pairs=_packed(np.asarray(graph.pairs)),
        parents=[(index_of[n], [index_of[p] for p in parents]) for n, parents in layout.parents.items()],
        wide=[_packed(counts) for counts in layout.wide.values()],
        keeps_rows=keeps_rows,
        rows=pack(rows[:, : len(graph.nodes)]),
        row_classes=pack(slots, "<i4"),
        row_weights=pack(weights),
        offered=layout.reservoir.offered,
        seen=seen,
        next_review=next_review,
    )


def _column_at(fields: Fields, state: NetworkState, place: Place) -> tuple[Any, Column | None]:
    require(place[0] < len(state.naive.names.items), "a node has no field")
    path = state.naive.names.items[place[0]]
    field = fields.stored.get(path)
    if field is None:
        return path, None
    return path, field.numbers if place[1] else field.tokens


def _retire(fields: Fields, state: NetworkState) -> None:
    for place in state.naive_only:
        if column := _column_at(fields, state, place)[1]:
            column.node = NAIVE_ONLY


def _restored_node(fields: Fields, state: NetworkState, saved: NodeState) -> Node:
    path, column = _column_at(fields, state, saved.place)
    is_numeric = saved.place[1]
    require(column and column.node != NAIVE_ONLY and is_numeric == isinstance(column, Histogram), "a bad node")
    assert column is not None
    require_distinct(saved.categories, "categories")
    node = Node(path, column, is_numeric)
    node.categories = {category: index for index, category in enumerate(saved.categories.items)}
    node.edges = unpack(saved.edges, len(saved.edges) // 8, low=-1e100, high=1e100)
    fits = saved.room == MAX_BINS if is_numeric else saved.room % 4 == 0 and saved.room <= MAX_CATEGORIES
    require(fits and 0 < node.size() <= saved.room, "a node has too many states")
    node.room = saved.room
    return node


def restore(layout: Layout, fields: Fields, state: NetworkState) -> None:
    graph, classes = layout.graph, layout.graph.classes.size
    _retire(fields, state)
    nodes = [_restored_node(fields, state, saved) for saved in state.nodes]
    require(len({node.column for node in nodes}) == len(nodes) <= MAX_NODES, "too many nodes")
    width = 0
    for index, node in enumerate(nodes):
        node.column.node, node.offset = index, width
        width += node.room
    require(max(classes, 1) <= state.depth <= MAX_PAIR_CELLS / max(width**2, 1), "the pair counts are too large")
    graph.nodes, graph.pairs = nodes, _unpacked(state.pairs, (state.depth, width, width))
    graph.chances, graph.plain = np.zeros(state.depth), np.zeros(state.depth)
    _restore_structure(layout, state)
    require(len(state.wide) == len(layout.wide), "wrong number of tables")
    for counts, saved in zip(layout.wide.values(), state.wide, strict=True):
        counts[...] = _unpacked(saved, counts.shape)
    _restore_rows(layout, state)


def _restore_structure(layout: Layout, state: NetworkState) -> None:
    members = [*layout.graph.nodes, None]
    families: list[list[int]] = [[] for _ in members]
    for index, parents in state.parents:
        family = [index, *parents]
        require(all(_CLASS <= i < len(members) - 1 for i in family), "an arc has no node")
        require(len(set(family)) == len(family) <= layout.max_parents + 1, "wrong parents")
        families[index] = [parent % len(members) for parent in parents]
        layout.parents[members[index]] = [members[parent] for parent in parents]
    require(not any(is_in_cycle(families, index) for index in range(len(members))), "the arcs form a cycle")
    layout.wire()


def _restore_rows(layout: Layout, state: NetworkState) -> None:
    nodes, size = layout.graph.nodes, len(state.row_classes) // 4
    require(size <= min(MAX_ROWS, state.offered) and len(state.rows) == 8 * size * len(nodes), "wrong rows")
    rows = np.frombuffer(state.rows, "<f8").reshape(size, len(nodes)).astype(float)
    for node, values in zip(nodes, rows.T, strict=True):
        require(node.is_numeric or not ((values < 0) | (values >= node.size())).any(), "a row has a bad category")
    slots = unpack(state.row_classes, size, "<i4", 0, layout.graph.classes.size - 1)
    layout.reservoir.fill(rows, slots, unpack(state.row_weights, size))
    layout.reservoir.offered = state.offered


def check_merge(layout: Layout, state: NetworkState) -> None:
    mine, theirs = {n.path for n in layout.graph.nodes}, {state.naive.names.items[n.place[0]] for n in state.nodes}
    if mine != theirs and len(mine | theirs) >= MAX_NODES:
        raise ValueError(f"networks that hold different fields cannot merge past {MAX_NODES} nodes")


def absorb(layout: Layout, fields: Fields, state: NetworkState) -> None:
    """Add the pair counts of a tree over categories, once its naive part has been added."""
    graph = layout.graph
    _retire(fields, state)
    observed = []
    sources: list[int] = []
    width = 0
    for saved in state.nodes:
        path, column = _column_at(fields, state, saved.place)
        if column is not None:
            observed += [(path, column, category) for category in saved.categories.items]
            sources += range(width, width + len(saved.categories.items))
        width += saved.room
    layout.admit(observed)
    kept = [i for i, (_, column, _) in enumerate(observed) if column.node >= 0]
    sources = [sources[i] for i in kept]
    nodes = [graph.nodes[observed[i][1].node] for i in kept]
    targets = [node.offset + node.categories[observed[i][2]] for node, i in zip(nodes, kept, strict=True)]
    squares = _unpacked(state.pairs, (state.depth, width, width)) * graph.classes.clock.factor_of(state.naive.clock)
    for label, square in zip(state.naive.labels.items, squares, strict=False):
        _add_moved(np.asarray(graph.pairs)[layout.graph.classes.find(label)], targets, square, sources)


def _add_moved(target: Array, targets: list[int], source: Array, sources: list[int]) -> None:
    """The nodes may be in another order there, which moves some counts across the diagonal."""
    moved = np.zeros_like(target)
    moved[np.ix_(targets, targets)] = source[np.ix_(sources, sources)]
    target += np.triu(moved) + np.tril(moved, -1).T


def drop_unused_categories(layout: Layout) -> None:
    """For a tree over categories, which remembers no rows."""
    pairs = np.asarray(layout.graph.pairs)
    used = np.diagonal(pairs, axis1=1, axis2=2).sum(axis=0) > 0
    for node in layout.graph.nodes:
        kept = [category for category, index in node.categories.items() if used[node.offset + index]]
        if 0 < len(kept) < node.size():
            block = np.arange(node.offset, node.offset + node.room)
            order = block[np.argsort(~used[block], kind="stable")]
            pairs[:, block] = pairs[:, order]
            pairs[:, :, block] = pairs[:, :, order]
            node.categories = {category: index for index, category in enumerate(kept)}
