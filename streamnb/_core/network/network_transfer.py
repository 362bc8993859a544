"""Moving a network's nodes, tables and structure out to a state and back in."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Array
from ..columns.column import Column
from ..columns.histogram import Histogram
from ..naive import transfer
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
from .architect import MAX_CATEGORIES, MAX_PAIR_CELLS, NAIVE_ONLY
from .binning import MAX_BINS
from .graph import MAX_NODES, Node
from .reservoir import MAX_ROWS
from .structure import is_in_cycle

if TYPE_CHECKING:
    from .network import Network

_CLASS = -1


def _packed(counts: Array) -> SparseCounts:
    return SparseCounts(np.packbits(counts != 0).tobytes(), pack(counts[counts != 0]))


def _unpacked(saved: SparseCounts, shape: tuple[int, ...]) -> Array:
    size = int(np.prod(shape))
    present = np.unpackbits(unpack(saved.present, (size + 7) // 8, "u1"), count=size).view(bool).reshape(shape)
    counts = np.zeros(shape)
    counts[present] = unpack(saved.counts, int(present.sum()))
    return counts


def state_of(network: Network, naive: EngineState) -> NetworkState:
    graph, architect = network.graph, network.architect
    places = {
        column: (index, column is field.numbers)
        for index, field in enumerate(network.fields.stored.values())
        for column in field.columns()
    }
    index_of = {None: _CLASS} | {node: node.column.node for node in graph.nodes}
    rows, slots, weights = network.reservoir.contents()
    return NetworkState(
        naive=naive,
        nodes=[NodeState(places[n.column], Keys(n.categories), pack(n.edges), n.room) for n in graph.nodes],
        naive_only=[place for column, place in places.items() if column.node == NAIVE_ONLY],
        depth=len(graph.pairs),
        pairs=_packed(np.asarray(graph.pairs)),
        parents=[(index_of[n], [index_of[p] for p in parents]) for n, parents in architect.parents.items()],
        wide=[_packed(counts) for counts in architect.wide.values()],
        keeps_rows=network.keeps_rows,
        rows=pack(rows[:, : len(graph.nodes)]),
        row_classes=pack(slots, "<i4"),
        row_weights=pack(weights),
        offered=network.reservoir.offered,
        seen=network.seen,
        next_review=network.next_review,
    )


def naive_part(state: Any) -> EngineState:
    require(isinstance(state, NetworkState), "it holds another model's statistics")
    naive: EngineState = state.naive
    return naive


def _column_at(network: Network, state: NetworkState, place: Place) -> tuple[Any, Column | None]:
    require(place[0] < len(state.naive.names.items), "a node has no field")
    path = state.naive.names.items[place[0]]
    field = network.fields.stored.get(path)
    if field is None:
        return path, None
    return path, field.numbers if place[1] else field.tokens


def _retire(network: Network, state: NetworkState) -> None:
    for place in state.naive_only:
        if column := _column_at(network, state, place)[1]:
            column.node = NAIVE_ONLY


def _restored_node(network: Network, state: NetworkState, saved: NodeState) -> Node:
    path, column = _column_at(network, state, saved.place)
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


def restore(network: Network, state: NetworkState) -> None:
    graph, architect, classes = network.graph, network.architect, network.classes.size
    _retire(network, state)
    nodes = [_restored_node(network, state, saved) for saved in state.nodes]
    require(len({node.column for node in nodes}) == len(nodes) <= MAX_NODES, "too many nodes")
    width = 0
    for index, node in enumerate(nodes):
        node.column.node, node.offset = index, width
        width += node.room
    require(max(classes, 1) <= state.depth <= MAX_PAIR_CELLS / max(width**2, 1), "the pair counts are too large")
    graph.nodes, graph.pairs = nodes, _unpacked(state.pairs, (state.depth, width, width))
    graph.chances, graph.plain = np.zeros(state.depth), np.zeros(state.depth)
    _restore_structure(network, state)
    require(len(state.wide) == len(architect.wide), "wrong number of tables")
    for counts, saved in zip(architect.wide.values(), state.wide, strict=True):
        counts[...] = _unpacked(saved, counts.shape)
    _restore_rows(network, state)
    network.keeps_rows |= state.keeps_rows or any(node.is_numeric for node in nodes)
    network.seen, network.next_review = state.seen, state.next_review


def _restore_structure(network: Network, state: NetworkState) -> None:
    members = [*network.graph.nodes, None]
    families: list[list[int]] = [[] for _ in members]
    for index, parents in state.parents:
        family = [index, *parents]
        require(all(_CLASS <= i < len(members) - 1 for i in family), "an arc has no node")
        require(len(set(family)) == len(family) <= network.architect.max_parents + 1, "wrong parents")
        families[index] = [parent % len(members) for parent in parents]
        network.architect.parents[members[index]] = [members[parent] for parent in parents]
    require(not any(is_in_cycle(families, index) for index in range(len(members))), "the arcs form a cycle")
    network.architect.wire()


def _restore_rows(network: Network, state: NetworkState) -> None:
    nodes, size = network.graph.nodes, len(state.row_classes) // 4
    require(size <= min(MAX_ROWS, state.offered) and len(state.rows) == 8 * size * len(nodes), "wrong rows")
    rows = np.frombuffer(state.rows, "<f8").reshape(size, len(nodes)).astype(float)
    for node, values in zip(nodes, rows.T, strict=True):
        require(node.is_numeric or not ((values < 0) | (values >= node.size())).any(), "a row has a bad category")
    slots = unpack(state.row_classes, size, "<i4", 0, network.classes.size - 1)
    network.reservoir.fill(rows, slots, unpack(state.row_weights, size))
    network.reservoir.offered = state.offered


def merge(network: Network, state: NetworkState) -> None:
    """Add the counts of a tree over categories."""
    graph = network.graph
    transfer.check_merge(network, state.naive)
    mine, theirs = ({node.path for node in graph.nodes}, {state.naive.names.items[n.place[0]] for n in state.nodes})
    if mine != theirs and len(mine | theirs) >= MAX_NODES:
        raise ValueError(f"networks that hold different fields cannot merge past {MAX_NODES} nodes")
    transfer.absorb(network, state.naive)
    _retire(network, state)
    observed = []
    sources: list[int] = []
    width = 0
    for saved in state.nodes:
        path, column = _column_at(network, state, saved.place)
        if column is not None:
            observed += [(path, column, category) for category in saved.categories.items]
            sources += range(width, width + len(saved.categories.items))
        width += saved.room
    network.architect.admit(observed)
    kept = [i for i, (_, column, _) in enumerate(observed) if column.node >= 0]
    sources = [sources[i] for i in kept]
    nodes = [graph.nodes[observed[i][1].node] for i in kept]
    targets = [node.offset + node.categories[observed[i][2]] for node, i in zip(nodes, kept, strict=True)]
    squares = _unpacked(state.pairs, (state.depth, width, width)) * transfer.weight_factor(network, state.naive)
    for label, square in zip(state.naive.labels.items, squares, strict=False):
        _add_moved(np.asarray(graph.pairs)[network.classes.find(label)], targets, square, sources)
    network.seen += state.seen
    network.tidy()


def _add_moved(target: Array, targets: list[int], source: Array, sources: list[int]) -> None:
    """The nodes may be in another order there, which moves some counts across the diagonal."""
    moved = np.zeros_like(target)
    moved[np.ix_(targets, targets)] = source[np.ix_(sources, sources)]
    target += np.triu(moved) + np.tril(moved, -1).T


def drop_unused_categories(network: Network) -> None:
    """For a tree over categories, which remembers no rows."""
    pairs = np.asarray(network.graph.pairs)
    used = np.diagonal(pairs, axis1=1, axis2=2).sum(axis=0) > 0
    for node in network.graph.nodes:
        kept = [category for category, index in node.categories.items() if used[node.offset + index]]
        if 0 < len(kept) < node.size():
            block = np.arange(node.offset, node.offset + node.room)
            order = block[np.argsort(~used[block], kind="stable")]
            pairs[:, block] = pairs[:, order]
            pairs[:, :, block] = pairs[:, :, order]
            node.categories = {category: index for index, category in enumerate(kept)}
