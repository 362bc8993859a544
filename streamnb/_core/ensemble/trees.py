"""Randomised decision trees over the remembered rows, regrown in turn. They find what fields say together."""

from typing import Any, Final

import cython
import numpy as np

from ..arrays import Floats, floats, ints, size_of
from ..state import TreesState, pack, require, unpack
from .memory import Memory

if not cython.compiled:
    from math import log, sqrt

    from ..reading.prose import chained
    from ..wide import row_in

    as_int = int

TREES: Final = 16
MAX_NODES: Final = 2048
TALLIES: Final = 4  # the classes that a leaf keeps
JUDGED_ROWS: Final = 256  # a split is chosen on at most this many rows
TURNS: Final = 24  # trees that are regrown while the remembered rows are replaced once
LEAST_SHARE: Final = 384  # a node with less than one in this many rows is a leaf
TRIES: Final = 3.0  # times the square root of the number of axes: how many splits a node tries
FLOOR: Final = 0.05  # the vote that all classes share


def goes_left(value: float, cut: float, is_category: bool) -> bool:
    """A missing value goes right."""
    return value == cut if is_category else value <= cut


class Trees:
    """A node with `lefts` of 0 is a leaf. A right child follows its sibling."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self.grown = self.next_growth = self.dice = 0
        self.sizes, self.leaves = ints(TREES), ints(TREES)
        self.axes: Any = np.zeros((TREES, 0), "i4")
        self.lefts: Any = np.zeros((TREES, 0), "i4")
        self.cuts: Floats = np.zeros((TREES, 0))
        self.slots: Any = np.zeros((TREES, 0, TALLIES), "i4")
        self.tallies: Floats = np.zeros((TREES, 0, TALLIES), "f4")
        # Scratch for growing: the rows in the order of the nodes, each node's range of them, and counts by class.
        self.order = ints(0)
        self.lows, self.highs = ints(MAX_NODES), ints(MAX_NODES)
        self.rows, self.marks, self.present = ints(JUDGED_ROWS), ints(JUDGED_ROWS), ints(JUDGED_ROWS)
        self.by_class, self.passed = ints(JUDGED_ROWS), ints(JUDGED_ROWS + 1)
        self.whole, self.part, self.sums = ints(0), ints(0), floats(0)
        self.best_axis = 0
        self.best_cut = 0.0

    def reserve(self, classes: int, nodes: int) -> None:
        if len(self.whole) < classes:
            whole, part, sums = ints(2 * classes), ints(2 * classes), floats(2 * classes)
            self.whole, self.part, self.sums = whole, part, sums
        if len(self.order) < len(self.memory.slots):
            self.order = ints(len(self.memory.slots))
        if self.axes.shape[1] < min(nodes, MAX_NODES):
            room = min(2 * nodes, MAX_NODES)
            axes, lefts, cuts = _widened(self.axes, room), _widened(self.lefts, room), _widened(self.cuts, room)
            slots, tallies = _widened(self.slots, room), _widened(self.tallies, room)
            self.axes, self.lefts, self.cuts, self.slots, self.tallies = axes, lefts, cuts, slots, tallies

    def roll(self, sides: int) -> int:
        self.dice = chained(self.dice, 0)
        return ((self.dice >> 32) * sides) >> 32

    def find_leaves(self) -> int:
        """Returns how many trees there are. Walked abreast, their cache misses overlap."""
        trees = min(self.grown, TREES)
        for tree in range(trees):
            self.leaves[tree] = 0
        going = 1
        while going:
            going = 0
            for tree in range(trees):
                node = self.leaves[tree]
                first = self.lefts[tree, node]
                if first:
                    axis = self.axes[tree, node]
                    value, is_category = self.memory.query[axis], self.memory.is_category[axis] != 0
                    self.leaves[tree] = first + 1 - goes_left(value, self.cuts[tree, node], is_category)
                    going = 1
        return trees

    def count(self, tree: int, node: int, slot: int, weight: float) -> None:
        """A class that the leaf lacks takes the place of its lightest."""
        lightest = 0
        for k in range(TALLIES):
            if self.slots[tree, node, k] == slot:
                self.tallies[tree, node, k] = min(self.tallies[tree, node, k] + weight, 1e37)
                return
            if self.tallies[tree, node, k] < self.tallies[tree, node, lightest]:
                lightest = k
        self.slots[tree, node, lightest] = slot
        self.tallies[tree, node, lightest] = min(weight, 1e37)

    def score(self, scores: Floats, classes: int) -> None:
        for c in range(classes):
            scores[c] = FLOOR / classes
        for tree in range(self.find_leaves()):
            node = self.leaves[tree]
            total = 0.0
            for k in range(TALLIES):
                total += self.tallies[tree, node, k]
            for k in range(TALLIES if total > 0 else 0):
                scores[self.slots[tree, node, k]] += self.tallies[tree, node, k] / total / TREES
        for c in range(classes):
            scores[c] = log(scores[c])

    def learn(self, slot: int, weight: float) -> None:
        """Call it right after the sample was added to the memory."""
        for tree in range(self.find_leaves()):
            self.count(tree, self.leaves[tree], slot, weight)
        if self.memory.seen >= self.next_growth and self.memory.active_count:
            self.grow(self.grown % TREES)
            self.grown += 1
            self.next_growth = self.memory.seen + self.memory.size // TURNS

    def subtract(self, slot: int, weight: float) -> None:
        for tree in range(self.find_leaves()):
            node = self.leaves[tree]
            for k in range(TALLIES):
                if self.slots[tree, node, k] == slot:
                    left = self.tallies[tree, node, k] - weight
                    self.tallies[tree, node, k] = left if left > 1e-4 * weight else 0.0

    def drop_class(self, slot: int) -> None:
        slots = np.asarray(self.slots)
        np.asarray(self.tallies)[slots == slot] = 0.0
        slots[slots >= max(slot, 1)] -= 1

    def grow(self, tree: int) -> None:
        """Breadth first, so that running out of nodes cuts all branches alike."""
        self.dice = chained(self.grown, self.memory.seen)
        for i in range(self.memory.size):
            self.order[i] = i
        for i in range(len(self.memory.relevance)):
            self.memory.relevance[i] *= 1 - 1.0 / TREES
        self.lows[0], self.highs[0] = 0, self.memory.size
        least = max(2, self.memory.size // LEAST_SHARE)
        node, size = 0, 1
        while node < size:
            low, high = self.lows[node], self.highs[node]
            self.lefts[tree, node] = self.axes[tree, node] = 0
            self.cuts[tree, node] = 0.0
            for k in range(TALLIES):
                self.slots[tree, node, k] = 0
                self.tallies[tree, node, k] = 0.0
            if high - low >= least and size + 2 <= MAX_NODES and self.choose_split(low, high):
                middle = self.partition(low, high)
                self.axes[tree, node], self.cuts[tree, node] = self.best_axis, self.best_cut
                self.lefts[tree, node] = size
                self.lows[size], self.highs[size] = low, middle
                self.lows[size + 1], self.highs[size + 1] = middle, high
                size += 2
            else:
                self.fill_leaf(tree, node)
            node += 1
        self.sizes[tree] = size

    def choose_split(self, low: int, high: int) -> bool:
        """The best of a few random splits, by Gini's measure. False if none separates anything."""
        judged, kinds = min(high - low, JUDGED_ROWS), 0
        for i in range(judged):
            self.rows[i] = self.order[low + (i if judged == high - low else self.roll(high - low))]
            slot = self.memory.slots[self.rows[i]]
            self.marks[i] = slot
            if self.whole[slot] == 0:
                self.present[kinds] = slot
                kinds += 1
            self.whole[slot] += 1
        purity = best = 0.0
        for k in range(kinds):
            purity += self.whole[self.present[k]] * (1.0 * self.whole[self.present[k]] / judged)
        tries = as_int(2 + TRIES * sqrt(self.memory.active_count)) if kinds > 1 or judged < high - low else 0
        self.sort_by_class(judged, kinds)
        for attempt in range(3 * tries):
            if attempt >= tries and best > 0:
                break
            axis = self.memory.active[self.roll(self.memory.active_count)]
            cut = self.memory.values[axis, self.rows[self.roll(judged)]]
            other = self.memory.values[axis, self.rows[self.roll(judged)]]
            if not self.memory.is_category[axis] and other == other:
                cut += (other - cut) * (self.roll(1024) / 1024.0)
            found = self.purity_of(axis, cut, judged, kinds)
            if found > best:
                best, self.best_axis, self.best_cut = found, axis, cut
        for k in range(kinds):
            self.whole[self.present[k]] = 0
        if best > 0:
            # Subtract what the best of a few random splits would gain by chance.
            gain = best - purity - 3 * (1 - purity / judged)
            self.memory.relevance[self.best_axis] += max(gain, 0.0) * (high - low) / judged
        return best > 0

    def sort_by_class(self, judged: int, kinds: int) -> None:
        """Leaves in `part` where each class's rows end."""
        start = 0
        for k in range(kinds):
            self.part[self.present[k]] = start
            start += self.whole[self.present[k]]
        for i in range(judged):
            self.by_class[self.part[self.marks[i]]] = self.rows[i]
            self.part[self.marks[i]] += 1

    def count_passed(self, axis: int, cut: float, judged: int, is_category: bool) -> None:
        """`passed[i]` is how many of the first i sorted rows go left."""
        values, passed = row_in(self.memory.values, axis), 0
        for i in range(judged):
            passed += goes_left(values[self.by_class[i]], cut, is_category)
            self.passed[i + 1] = passed

    def purity_of(self, axis: int, cut: float, judged: int, kinds: int) -> float:
        """Σ n_c² / n over both sides, or 0 if one is empty."""
        if self.memory.is_category[axis]:  # as a constant, it leaves the loop
            self.count_passed(axis, cut, judged, True)
        else:
            self.count_passed(axis, cut, judged, False)
        count = inside = outside = 0.0
        for k in range(kinds):
            left = self.passed[self.part[self.present[k]]] - count
            right = self.whole[self.present[k]] - left
            count += left
            inside += left * left
            outside += right * right
        return inside / count + outside / (judged - count) if 0 < count < judged else 0.0

    def partition(self, low: int, high: int) -> int:
        is_category = self.memory.is_category[self.best_axis] != 0
        middle = low
        for i in range(low, high):
            # Swapping every row is faster than a branch, which the CPU would often mispredict.
            row = self.order[i]
            self.order[i] = self.order[middle]
            self.order[middle] = row
            middle += goes_left(self.memory.values[self.best_axis, row], self.best_cut, is_category)
        return middle

    def fill_leaf(self, tree: int, node: int) -> None:
        for i in range(self.lows[node], self.highs[node]):
            row = self.order[i]
            self.sums[self.memory.slots[row]] += self.memory.weight(row)
        for i in range(self.lows[node], self.highs[node]):
            slot = self.memory.slots[self.order[i]]
            for k in range(TALLIES if self.sums[slot] > 0 else 0):
                if self.tallies[tree, node, k] < self.sums[slot]:
                    self.count(tree, node, slot, self.sums[slot])
                    break
            self.sums[slot] = 0.0

    def memory_used(self) -> int:
        return size_of(self.axes, self.lefts, self.cuts, self.slots, self.tallies)

    def state(self) -> TreesState:
        used = _used(self.sizes, len(self.axes[0]))
        leaves = used & (np.asarray(self.lefts) == 0)
        return TreesState(
            sizes=pack(self.sizes, "<i4"),
            lefts=pack(np.asarray(self.lefts)[used], "<i4"),
            axes=pack(np.asarray(self.axes)[used & ~leaves], "<i4"),
            cuts=pack(np.asarray(self.cuts)[used & ~leaves]),
            slots=pack(np.asarray(self.slots)[leaves], "<i4"),
            tallies=pack(np.asarray(self.tallies)[leaves], "<f4"),
            grown=self.grown,
            next_growth=self.next_growth,
        )

    def restore(self, state: TreesState, classes: int) -> None:
        sizes = unpack(state.sizes, TREES, "<i4", 0, MAX_NODES)
        require(sizes[: state.grown].all() and (classes or not state.grown), "a tree is missing")
        self.reserve(classes, sizes.max())
        used = _used(sizes, len(self.axes[0]))
        trees, nodes = np.nonzero(used)
        lefts = unpack(state.lefts, len(nodes), "<i4", 0, MAX_NODES)
        require(((lefts == 0) | ((lefts > nodes) & (lefts + 1 < sizes[trees]))).all(), "a tree is broken")
        np.asarray(self.lefts)[used] = lefts
        leaves = used & (np.asarray(self.lefts) == 0)
        splits, cells = int((lefts > 0).sum()), TALLIES * int(leaves.sum())
        np.asarray(self.axes)[used & ~leaves] = unpack(state.axes, splits, "<i4", 0, len(self.memory.axes) - 1)
        np.asarray(self.cuts)[used & ~leaves] = unpack(state.cuts, splits, low=-2e100)
        np.asarray(self.slots)[leaves] = unpack(state.slots, cells, "<i4", 0, classes - 1).reshape(-1, TALLIES)
        np.asarray(self.tallies)[leaves] = unpack(state.tallies, cells, "<f4", 0, 2e37).reshape(-1, TALLIES)
        self.sizes, self.grown, self.next_growth = sizes, state.grown, state.next_growth


def _used(sizes: Any, room: int) -> Any:
    """Tree by tree, since NumPy crashes if memory runs out while it broadcasts."""
    return np.array([np.arange(room) < size for size in np.asarray(sizes).tolist()])


def _widened(values: Any, nodes: int) -> Any:
    old = np.asarray(values)
    new = np.zeros((len(old), nodes, *old.shape[2:]), old.dtype)
    new[:, : old.shape[1]] = old
    return new
