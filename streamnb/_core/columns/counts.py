"""The event models that count tokens. They share their statistics and differ in one formula."""

from typing import Any

import cython

from ..._errors import InvalidSample
from ..arrays import Array, Floats, Ints, resized
from ..classes import Classes
from ..state import TokenState, require
from .column import Column
from .vocabulary import Vocabulary

if not cython.compiled:
    from math import log


def presence(count: float, samples: float, alpha: float) -> float:
    """(N_vc + α) / (n_c + 2α): the chance of something that either happens or does not."""
    if samples + alpha == 0:
        return 0.5
    return (max(0.0, min(count, samples)) + alpha) / (samples + 2 * alpha)


def add_rows(
    starts: Ints, columns: Ints, counts: Floats, groups: Ints, weights: Floats, sums: Floats, width: int
) -> None:
    """Add each weighted row of a CSR matrix to its group's row of `sums`, which has `width` columns."""
    for i in range(len(groups)):
        group = groups[i]
        weight = weights[i]
        for at in range(starts[i], starts[i + 1]):
            # The matrix is the user's, and another thread may have changed it since it was checked.
            if not 0 <= at < len(counts) or not 0 <= columns[at] < width:
                raise InvalidSample("the sparse matrix changed while it was read")
            sums[group, columns[at]] += counts[at] * weight


class Counts(Column):
    """Categorical and multinomial: (N_vc + α) / (N_c + α·V)."""

    def __init__(self, classes: Classes, alpha: float) -> None:
        Column.__init__(self, classes)
        self.alpha = alpha
        self.vocabulary = Vocabulary(classes)

    def reserve(self, number: float, item: Any, slot: int, weight: float) -> int:
        return self.vocabulary.reserve(item, slot) if number * weight > self.clock.dust else -1

    def learn(self, number: float, place: int, slot: int, weight: float) -> int:
        return self.vocabulary.add(place, slot, number * weight) if place >= 0 else 0

    def prefetch(self, item: Any, step: int) -> int:
        return self.vocabulary.prefetch(item, step)

    def score(self, number: float, item: Any) -> int:
        total = self.vocabulary.spread(item)
        if total == 0:
            return 0
        self.score_row(number, item, total)
        return 1

    def score_row(self, number: float, item: Any, total: float) -> None:
        """Score a known token, whose counts are in `classes.row` and add up to `total`."""
        for c in range(self.classes.size):
            self.classes.scores[c] += number * log(self.laplace(self.classes.row[c], self.vocabulary.totals[c]))

    def token_terms(self, number: float, item: Any, term: Array) -> dict[Any, Array]:
        return {item: term}

    def laplace(self, count: float, total: float) -> float:
        alpha = self.alpha * self.clock.unit
        size = max(self.vocabulary.known, 1)
        return (count + alpha) / (total + alpha * size) if total + alpha > 0 else 1.0 / size

    def probability(self, token: Any, slot: int) -> float:
        """P(token | class); a slot of -1 is a class that was never seen."""
        if slot < 0:
            return self.laplace(0.0, 0.0)
        return self.laplace(self.vocabulary.count(token, slot), self.vocabulary.totals[slot])

    def grand_total(self) -> float:
        total = 0.0
        for c in range(self.classes.size):
            total += self.vocabulary.totals[c]
        return total

    def token_scores(self, tokens: list[Any], scores: Floats) -> None:
        """Write what one occurrence of each token adds to each class: the weights of a linear model."""
        for i in range(len(tokens)):
            self.classes.clear_scores()
            self.score_slope(tokens[i])
            for c in range(self.classes.size):
                scores[i, c] = self.classes.scores[c]

    def score_slope(self, token: Any) -> int:
        return self.score(1.0, token)

    def holds(self, observations: list[tuple[float, Any]], slot: int, weight: float) -> bool:
        amounts: dict[Any, float] = {}
        for number, token in observations:
            amounts[token] = amounts.get(token, 0.0) + number * weight
        short = [t for t in amounts if not self.clock.covers(self.vocabulary.count(t, slot), amounts[t])]
        return self.vocabulary.crowded or not short

    def locate(self, item: Any, slot: int) -> int:
        return self.vocabulary.locate(item, slot)

    def unlearn(self, number: float, place: int, slot: int, weight: float) -> None:
        self.vocabulary.subtract(place, slot, number * weight)

    def prune(self, item: Any) -> int:
        return self.vocabulary.prune(item)

    def evictable(self) -> list[Any]:
        return [self]

    def evict(self, indexes: Array) -> None:
        self.vocabulary.evict(indexes)

    def rescale(self, factor: float) -> None:
        self.vocabulary.sweep(factor)

    def widen(self) -> None:
        self.vocabulary.totals = resized(self.vocabulary.totals, self.classes.capacity)

    def drop_class(self, slot: int) -> None:
        self.vocabulary.drop_class(slot)

    def is_empty(self) -> bool:
        return not self.vocabulary.tokens

    def token_count(self) -> int:
        return len(self.vocabulary.tokens)

    def memory(self) -> int:
        return self.vocabulary.memory()

    def state(self) -> TokenState:
        return self.vocabulary.state()

    def absorb(self, state: Any, slots: Array, factor: float) -> None:
        require(isinstance(state, TokenState) and not state.samples, "a counting field holds other statistics")
        self.vocabulary.absorb(state, slots, factor)

    def deduct(self, state: Any, slots: Array, factor: float) -> None:
        self.vocabulary.deduct(state, slots, factor)


class PooledCounts(Counts):
    """(N_vc + α·V·f) / (N_c + α·V): smoothing towards the token's overall share f spares rare classes."""

    def score_row(self, number: float, item: Any, total: float) -> None:
        alpha = self.alpha * self.clock.unit
        if item is True and self.vocabulary.known == 1:
            # A field with one value is a flag that is sent only when set, so compare with all the class's samples.
            for c in range(self.classes.size):
                self.classes.scores[c] += number * log(
                    presence(self.classes.row[c], self.classes.weights[c], alpha)
                )
            return
        share = total / self.grand_total()
        strength = alpha * self.vocabulary.known
        for c in range(self.classes.size):
            whole = self.vocabulary.totals[c] + strength
            chance = (self.classes.row[c] + strength * share) / whole if whole > 0 else share
            self.classes.scores[c] += number * log(chance)


class Complement(Counts):
    """How badly the token fits all the other classes together."""

    def score_row(self, number: float, item: Any, total: float) -> None:
        grand_total = self.grand_total()
        for c in range(self.classes.size):
            others = self.laplace(total - self.classes.row[c], grand_total - self.vocabulary.totals[c])
            self.classes.scores[c] -= number * log(others)
