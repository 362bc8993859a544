"""The Bernoulli event model, at a cost that does not depend on the vocabulary.

Every absent token adds log(1 - p). With D = n_c + α that is log(D / (n_c + 2α)) + log(1 - N/D), and
over all rare tokens the second part is -Σ_k (Σ N^k) / (k·D^k): a short series in power sums, which
update in constant time. The few frequent tokens are listed and computed exactly.
"""

from typing import Any, Final

import cython
import numpy as np

from ..arrays import Array, Floats, close_gap, floats, ints, resized, size_of
from ..classes import Classes
from ..state import TokenState, pack, require, unpack
from .counts import Counts

if not cython.compiled:
    from math import inf as INFINITY
    from math import log

    from .counts import presence

# A rare token has N/D <= 1/6, so 14 terms leave an error under 2e-13 each.
RARE: Final = 1.0 / 6
TERMS: Final = 14
ABSENT_TOKENS = "(absent tokens)"


class Bernoulli(Counts):
    """An observation is the list of distinct tokens that are present. A sample has one at most."""

    def __init__(self, classes: Classes, alpha: float) -> None:
        Counts.__init__(self, classes, alpha)
        self.samples = floats(classes.capacity)
        self.places = ints(16, "i8")  # of the sample's tokens
        # The rest is derived. Power sums are of N / yardstick: a recent D, so that they need no update as D grows.
        self.stale = True
        self.yardsticks = floats(0)
        self.power_sums: Floats = np.zeros((0, TERMS))
        self.frequent: list[list[int]] = []
        self.certain = floats(classes.capacity)

    def reach(self, slot: int) -> float:
        return self.samples[slot] + self.alpha * self.clock.unit

    def tally(self, slot: int, cell: int, count: float, sign: float) -> None:
        """Enter a count in the derived sums, or with a sign of -1 take it out."""
        if count > RARE * self.yardsticks[slot]:
            if sign > 0:
                self.frequent[slot].append(cell)
            else:
                self.frequent[slot].remove(cell)
        elif count > 0:
            ratio = count / self.yardsticks[slot]
            power = sign
            for k in range(TERMS):
                power *= ratio
                self.power_sums[slot, k] += power

    def retally(self, slot: int, cell: int, before: float) -> None:
        if not self.stale:
            try:
                self.tally(slot, cell, before, -1.0)
                self.tally(slot, cell, self.vocabulary.counts[cell], 1.0)
            except MemoryError:
                self.stale = True

    def rebuild(self) -> None:
        self.stale = True
        capacity = self.classes.capacity
        self.yardsticks = floats(capacity)
        self.power_sums = np.zeros((capacity, TERMS))
        self.frequent = [[] for _ in range(capacity)]
        for c in range(capacity):
            self.yardsticks[c] = 0.8 * self.reach(c)
        for cell in range(1, self.vocabulary.cells_used):
            if self.vocabulary.counts[cell] > 0:
                self.tally(self.vocabulary.owners[cell], cell, self.vocabulary.counts[cell], 1.0)
        self.stale = False

    def catch_up(self, slot: int) -> None:
        """As a class grows, move the tokens that have become rare from its list to its sums."""
        reach = self.reach(slot)
        if self.stale or reach < self.yardsticks[slot]:
            self.rebuild()
        elif reach > 1.5 * self.yardsticks[slot]:
            self.stale = True
            ratio = self.yardsticks[slot] / (0.8 * reach)
            self.yardsticks[slot] = 0.8 * reach
            power = 1.0
            for k in range(TERMS):
                power *= ratio
                self.power_sums[slot, k] *= power
            cells = self.frequent[slot]
            self.frequent[slot] = []
            for cell in cells:
                self.tally(slot, cell, self.vocabulary.counts[cell], 1.0)
            self.stale = False

    def reserve(self, number: float, item: Any, slot: int, weight: float) -> int:
        """The place is the number of `places` that were filled."""
        if not self.stale:
            self.catch_up(slot)
        self.fit_places(len(item))
        for i in range(len(item)):
            self.places[i] = self.vocabulary.reserve(item[i], slot)
        return len(item)

    def fit_places(self, size: int) -> None:
        if size > len(self.places):
            self.places = ints(2 * size, "i8")

    def learn(self, number: float, place: int, slot: int, weight: float) -> int:
        self.samples[slot] += weight
        added = 0
        for i in range(place):
            cell = self.vocabulary.cell_at(self.places[i])
            before = self.vocabulary.counts[cell]
            added += self.vocabulary.add(self.places[i], slot, weight)
            if not self.stale and before <= RARE * self.yardsticks[slot]:
                self.retally(slot, cell, before)
        return added

    def prefetch(self, item: Any, step: int) -> int:
        for token in item:
            self.vocabulary.prefetch(token, step)
        return 0

    def score(self, number: float, item: Any) -> int:
        if self.vocabulary.known == 0:
            return 0
        self.score_absent(item)
        for token in item:
            self.score_token(token)
        return 1

    def recognises(self, item: Any) -> bool:
        return not item or any([self.vocabulary.spread(token) > 0 for token in item])

    def token_terms(self, number: float, item: Any, term: Array) -> dict[Any, Array]:
        parts = {}
        for token in item:
            if self.score_token(token):
                parts[token] = self.classes.take_scores()
        self.score_absent(item)
        parts[ABSENT_TOKENS] = parts.get(ABSENT_TOKENS, 0.0) + self.classes.take_scores()
        return parts

    def score_row(self, number: float, item: Any, total: float) -> None:
        for c in range(self.classes.size):
            self.classes.scores[c] += log(self.chance(c, self.classes.row[c]))

    def score_token(self, token: Any) -> int:
        return Counts.score(self, 1.0, token)

    def score_slope(self, token: Any) -> int:
        """What it changes that the token is present rather than absent."""
        self.drop_absent_term(token)
        return self.score_token(token)

    def drop_absent_term(self, token: Any) -> None:
        if self.vocabulary.spread(token) > 0:
            for c in range(self.classes.size):
                self.classes.scores[c] += self.log_absent(c, self.classes.row[c], -1.0)

    def chance(self, slot: int, count: float) -> float:
        return presence(count, self.samples[slot], self.alpha * self.clock.unit)

    def log_absent(self, slot: int, count: float, sign: float) -> float:
        """±log(1 - p). With α = 0 a token can be certain; those are counted, as infinities do not cancel."""
        chance = self.chance(slot, self.samples[slot] - count)
        if chance > 0:
            return sign * log(chance)
        self.certain[slot] += sign
        return 0.0

    def score_absent(self, present: list[Any]) -> None:
        """Add the term of every known token but these."""
        for c in range(self.classes.size):
            self.catch_up(c)
        for c in range(self.classes.size):
            self.certain[c] = 0.0
            cells = self.frequent[c]
            total = (self.vocabulary.known - len(cells)) * self.log_absent(c, 0.0, 1.0)
            for cell in cells:
                total += self.log_absent(c, self.vocabulary.counts[cell], 1.0)
            if self.yardsticks[c] > 0:
                ratio = self.yardsticks[c] / self.reach(c)
                power = 1.0
                for k in range(TERMS):
                    power *= ratio
                    total -= self.power_sums[c, k] * power / (k + 1)
            # The sums' last bits depend on their history. Rounding them off lets a reloaded model agree.
            self.classes.scores[c] += (total - 131072.0) + 131072.0
        for token in present:
            self.drop_absent_term(token)
        for c in range(self.classes.size):
            if self.certain[c] > 0:
                self.classes.scores[c] = -INFINITY

    def probability(self, token: Any, slot: int) -> float:
        return self.chance(slot, self.vocabulary.count(token, slot)) if slot >= 0 else 0.5

    def present(self, slot: int) -> float:
        return self.samples[slot]

    def holds(self, observations: list[tuple[float, Any]], slot: int, weight: float) -> bool:
        tokens = [(1.0, token) for _, present in observations for token in present]
        return self.clock.covers(self.samples[slot], weight) and Counts.holds(self, tokens, slot, weight)

    def locate(self, item: Any, slot: int) -> int:
        self.fit_places(len(item))
        for i in range(len(item)):
            self.places[i] = self.vocabulary.locate(item[i], slot)
        return len(item)

    def unlearn(self, number: float, place: int, slot: int, weight: float) -> None:
        self.samples[slot] = self.clock.subtract(self.samples[slot], weight)
        for i in range(place):
            if self.places[i] >= 0:
                cell = self.vocabulary.cell_at(self.places[i])
                before = self.vocabulary.counts[cell]
                self.vocabulary.subtract(self.places[i], slot, weight)
                self.retally(slot, cell, before)

    def prune(self, item: Any) -> int:
        return sum([self.vocabulary.prune(token) for token in item])

    def add_samples(self, slots: Array, weights: Array) -> None:
        np.add.at(np.asarray(self.samples), slots, weights)
        self.stale = True

    def evict(self, indexes: Array) -> None:
        Counts.evict(self, indexes)
        self.stale = True

    def rescale(self, factor: float) -> None:
        Counts.rescale(self, factor)
        for c in range(self.classes.size):
            left = self.samples[c] * factor
            self.samples[c] = left if left > self.clock.dust else 0.0
        self.stale = True

    def widen(self) -> None:
        Counts.widen(self)
        self.samples = resized(self.samples, self.classes.capacity)
        self.certain = floats(self.classes.capacity)
        self.stale = True

    def drop_class(self, slot: int) -> None:
        Counts.drop_class(self, slot)
        close_gap(self.samples, slot)
        self.stale = True

    def is_empty(self) -> bool:
        return not self.vocabulary.tokens and not np.asarray(self.samples).any()

    def memory(self) -> int:
        return Counts.memory(self) + size_of(self.samples, self.power_sums)

    def state(self) -> TokenState:
        state = self.vocabulary.state()
        state.samples = pack(np.asarray(self.samples)[: self.classes.size])
        return state

    def absorb(self, state: Any, slots: Array, factor: float) -> None:
        require(isinstance(state, TokenState), "a Bernoulli field holds other statistics")
        self.add_samples(slots, unpack(state.samples, len(slots)) * factor)
        self.vocabulary.absorb(state, slots, factor)

    def deduct(self, state: Any, slots: Array, factor: float) -> None:
        self.clock.deduct(self.samples, state.samples, slots, factor)
        self.vocabulary.deduct(state, slots, factor)
        self.stale = True
