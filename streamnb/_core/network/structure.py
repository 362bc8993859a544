"""Choosing each node's parents: a spanning tree, k-dependence, or a search by score. Nodes are indexes."""

import functools
import itertools
import math
from collections.abc import Iterator

import numpy as np

from ..arrays import Array
from ..information import by_chance

Parents = list[list[int]]

_TABU_STEPS = 12
_EQUIVALENT_SAMPLES = 8.0
MAX_FAMILY_CELLS = 1 << 16


def _plogp(counts: Array) -> Array:
    terms: Array = counts * np.log(np.where(counts > 0, counts, 1))
    return terms


def information(pairs: Array, offsets: list[int], unit: float) -> tuple[Array, Array]:
    """I(X; class) of each node, and I(X; Y | class) of each pair, less what chance alone would give.

    Each pair's own table gives its margins, so missing values and late fields do no harm.
    """

    def blocks(values: Array, *axes: int) -> Array:
        for axis in axes:
            values = np.add.reduceat(values, offsets, axis)
        return values

    gain, totals, chance = (np.zeros((len(offsets), len(offsets))) for _ in range(3))
    for stored in pairs:
        counts = stored / unit
        rows, columns, both = blocks(counts, 1), blocks(counts, 0), blocks(counts, 0, 1)
        gain += blocks(_plogp(counts), 0, 1) - blocks(_plogp(rows), 0) - blocks(_plogp(columns), 1) + _plogp(both)
        chance += by_chance(blocks(np.minimum(rows, 1), 0), blocks(np.minimum(columns, 1), 1))
        totals += both
    between = np.triu((gain - chance) / np.where(totals > 0, totals, 1), 1)
    singles = np.diagonal(pairs, axis1=1, axis2=2) / unit
    by_class = blocks(singles, 1)
    seen = by_class.sum(0)
    own = blocks(_plogp(singles).sum(0) - _plogp(singles.sum(0)), 0) - _plogp(by_class).sum(0) + _plogp(seen)
    # Rounded, so that the order of adding does not decide ties.
    return np.round(own / np.where(seen > 0, seen, 1), 9), np.round(between + between.T, 9)


def spanning_tree(with_class: Array, between: Array) -> Parents:
    """Prim's maximum spanning tree, rooted at the node that says most about the class."""
    parents: Parents = [[] for _ in with_class]
    root = int(with_class.argmax())
    outside = np.arange(len(parents)) != root
    best, source = between[root].copy(), np.full(len(parents), root)
    while outside.any():
        node = int(np.where(outside, best, -np.inf).argmax())
        parents[node] = [int(source[node])]
        outside[node] = False
        closer = between[node] > best
        best[closer], source[closer] = between[node][closer], node
    return parents


def k_dependence(with_class: Array, between: Array, most: int) -> Parents:
    """Sahami's: in order of relevance, each node takes the earlier ones that it depends on most."""
    order = np.argsort(-with_class, kind="stable").tolist()
    parents: Parents = [[] for _ in order]
    for rank, node in enumerate(order):
        earlier = sorted(order[:rank], key=(-between[node]).__getitem__)
        parents[node] = [parent for parent in earlier[:most] if between[node, parent] > 0]
    return parents


class ScoreSearch:
    """Hill climbing on the BDeu score, with a few steps downhill to cross plateaus. The class is the last node."""

    def __init__(self, states: Array, weights: Array, most: int) -> None:
        """`states[node, row]` counts from 0; a missing value is a state of its own."""
        self._states = states
        self._sizes = (states.max(axis=1) + 1).tolist()
        self._weights = weights
        self._most = most
        self._score = functools.cache(self._family_score)
        self._gains = functools.cache(self._toggle_gains)

    def best(self) -> Parents:
        count = len(self._sizes)
        empty: list[frozenset[int]] = [frozenset()] * count
        naive = [frozenset([count - 1])] * (count - 1) + [frozenset()]
        climbs = [self._climb(start) for start in ([naive, empty] if self._most else [empty])]
        families = max(climbs, key=self._total)
        # The parent that matters most comes first, as it is the last to be backed off from.
        return [
            sorted(family, key=lambda parent, node=node: (-self._score(node, frozenset([parent])), parent))  # type: ignore[misc]
            for node, family in enumerate(families)
        ]

    def _family_score(self, node: int, parents: frozenset[int]) -> float:
        from scipy.special import gammaln

        contexts = math.prod(self._sizes[parent] for parent in parents)
        size = self._sizes[node]
        if contexts * size > MAX_FAMILY_CELLS:
            return -math.inf
        codes = self._states[node]
        stride = size
        for parent in sorted(parents):
            codes = codes + stride * self._states[parent]
            stride *= self._sizes[parent]
        counts = np.bincount(codes, self._weights, stride)
        seen, totals = counts[counts > 0], counts.reshape(contexts, size).sum(axis=1)
        totals = totals[totals > 0]
        cell, context = _EQUIVALENT_SAMPLES / stride, _EQUIVALENT_SAMPLES / contexts
        score = gammaln(seen + cell).sum() - len(seen) * math.lgamma(cell)
        return float(score - gammaln(totals + context).sum() + len(totals) * math.lgamma(context))

    def _toggle_gains(self, node: int, parents: frozenset[int]) -> Array:
        """What adding or removing each parent would change."""
        gains = np.full(len(self._sizes), -np.inf)
        for other in range(len(gains)):
            if other in parents or (other != node and len(parents) < self._most):
                gains[other] = self._score(node, parents ^ {other}) - self._score(node, parents)
        return gains

    def _total(self, families: list[frozenset[int]]) -> float:
        return round(sum(itertools.starmap(self._score, enumerate(families))), 6)

    def _moves(self, families: list[frozenset[int]]) -> Iterator[list[frozenset[int]]]:
        """The graphs one added, removed or reversed arc away, best first."""
        count = len(families)
        toggle = np.array([self._gains(node, family) for node, family in enumerate(families)])
        arcs = np.zeros((count, count), bool)
        for node, family in enumerate(families):
            arcs[node, list(family)] = True
        gains = np.round(np.stack([toggle, np.where(arcs, toggle + toggle.T, -np.inf)]), 6).ravel()
        for move in np.argsort(-gains, kind="stable")[: np.isfinite(gains).sum()].tolist():
            reverse, (node, other) = move >= count * count, divmod(move % (count * count), count)
            changed = list(families)
            changed[node] ^= {other}
            if reverse:
                changed[other] |= {node}
            if not is_in_cycle(changed, other if reverse else node):
                yield changed

    def _climb(self, families: list[frozenset[int]]) -> list[frozenset[int]]:
        best, visited, downhill = families, {tuple(families)}, 0
        while downhill < _TABU_STEPS:
            step = next((graph for graph in self._moves(families) if tuple(graph) not in visited), None)
            if step is None:
                break
            families = step
            visited.add(tuple(step))
            best, downhill = (step, 0) if self._total(step) > self._total(best) + 1e-4 else (best, downhill + 1)
        return best


def is_in_cycle(families: "list[frozenset[int]] | Parents", node: int) -> bool:
    seen: set[int] = set()
    pending = list(families[node])
    while pending:
        if (parent := pending.pop()) not in seen:
            seen.add(parent)
            pending += families[parent]
    return node in seen
