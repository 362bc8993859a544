"""A field's categories and words, and for prose also its word pairs, 4-grams and short whole texts."""

from collections import Counter
from typing import Any, Final

import cython
import numpy as np

from ..arrays import Array, Ints, ints, resized
from ..classes import Classes
from ..columns.counts import PooledCounts
from ..reading.prose import Prose
from ..state import TextsState, pack, require, unpack
from .hashed import HashedCounts, Likelihood
from .presence import Presence

if not cython.compiled:
    from ..columns.vocabulary import hint

ABREAST: Final = 16
# The place of a text is this plus its start in `Texts.queue`.
QUEUED: Final = 1 << 62
HEADER: Final = 4
NOWHERE: Final = 1 << 63


class Texts(PooledCounts):
    """Words and categories share the vocabulary, as in `NaiveBayes`. The other tables come with the first prose.

    `queue` carries a sample's texts from `reserve` to `learn`, which may touch no Python object. Each has the
    ends of its words, pairs and grams, then the places of its whole and of those. To unlearn, only words have
    places, and the others their keys.
    """

    def __init__(self, classes: Classes, alpha: float, counts_presence: bool) -> None:
        PooledCounts.__init__(self, classes, alpha)
        self.likelihood = Likelihood(classes)
        self.presence = Presence(classes) if counts_presence else None
        self.wholes: Any = None
        self.pairs: Any = None
        self.grams: Any = None
        self.queue = ints(0, "u8")
        self.queued = self.emptied = 0
        self.heads = ints(ABREAST)

    def add_tables(self) -> None:
        wholes, pairs, grams = HashedCounts(self.classes), HashedCounts(self.classes), HashedCounts(self.classes)
        self.wholes, self.pairs, self.grams = wholes, pairs, grams

    def tables(self) -> list[HashedCounts]:
        return [] if self.grams is None else [self.wholes, self.pairs, self.grams]

    def parts(self) -> list[Any]:
        return [*self.tables(), *([] if self.presence is None else [self.presence])]

    def live(self) -> int:
        return 0 if self.grams is None else self.wholes.live + self.pairs.live + self.grams.live

    def enqueue(self, prose: Prose) -> int:
        """Returns where the text's keys start."""
        if self.grams is None:
            self.add_tables()
        start = self.queued + HEADER
        if start + prose.size > len(self.queue):
            self.queue = resized(self.queue, 2 * (start + prose.size))
        self.queue[start - 4], self.queue[start - 3] = prose.first_pair, prose.first_gram
        self.queue[start - 2], self.queue[start - 1] = prose.size, prose.whole_key
        for i in range(prose.size):
            self.queue[start + i] = prose.keys[i]
        self.queued = start + prose.size
        return start

    def reserve(self, number: float, item: Any, slot: int, weight: float) -> int:
        if self.presence is not None:
            if not self.presence.is_noted and self.vocabulary.is_scattered():
                self.vocabulary.gather()  # only now, when the sample has no place here yet
            self.presence.note()
        if not isinstance(item, Prose):
            return PooledCounts.reserve(self, number, item, slot, weight)
        prose = item
        start = self.enqueue(prose)
        for i in range(prose.first_pair):
            self.queue[start + i] = self.vocabulary.reserve(prose.words[i], slot)
        for i in range(prose.first_pair, prose.first_gram):
            self.queue[start + i] = self.pairs.reserve(prose.keys[i], slot)
        for i in range(prose.first_gram, prose.size):
            self.queue[start + i] = self.grams.reserve(prose.keys[i], slot)
        self.queue[start - 1] = NOWHERE
        if prose.whole is not None:
            self.queue[start - 1] = self.wholes.reserve(prose.whole_key, slot)
        return QUEUED + start

    def learn(self, number: float, place: int, slot: int, weight: float) -> int:
        if self.presence is not None:
            self.presence.add(slot, weight)
        if place < QUEUED:
            return PooledCounts.learn(self, number, place, slot, weight)
        start, self.queued = place - QUEUED, 0
        first_pair, first_gram, size = self.queue[start - 4], self.queue[start - 3], self.queue[start - 2]
        added = -self.live()
        for i in range(start, start + first_pair):
            added += self.vocabulary.add(self.queue[i], slot, weight)
        for i in range(start + first_pair, start + first_gram):
            self.pairs.add(self.queue[i], slot, weight)
        for i in range(start + first_gram, start + size):
            self.grams.add(self.queue[i], slot, weight)
        if self.queue[start - 1] != NOWHERE:
            self.wholes.add(self.queue[start - 1], slot, weight)
        return added + self.live()

    def prefetch(self, item: Any, step: int) -> int:
        return 0

    def score_whole(self, prose: Prose) -> int:
        """Among all the class's samples, since the other values of the field are counted elsewhere."""
        if self.wholes is None or not prose.whole_key:
            return 0
        self.likelihood.start(self.classes.weights, self.alpha * self.clock.unit * self.wholes.known)
        self.wholes.multiply(prose.whole_key, self.likelihood)
        return self.likelihood.finish()

    def score_words(self, prose: Prose) -> int:
        vocabulary, likelihood = self.vocabulary, self.likelihood
        likelihood.start(vocabulary.totals, self.alpha * self.clock.unit * vocabulary.known)
        for start in range(0, prose.first_pair, ABREAST):
            count = min(ABREAST, prose.first_pair - start)
            for i in range(count):  # first for several words, so that their cache misses overlap
                index = vocabulary.find(prose.words[start + i])
                cell = self.heads[i] = vocabulary.heads[index] if index >= 0 else 0
                hint(cython.address(vocabulary.links[cell]))
                hint(cython.address(vocabulary.counts[cell]))
                hint(cython.address(vocabulary.owners[cell]))
            for i in range(count):
                self.multiply(self.heads[i])
        return likelihood.finish()

    def multiply(self, head: int) -> None:
        """Take in the word whose chain starts at this cell."""
        total, cell = 0.0, head
        while cell:
            total += self.vocabulary.counts[cell]
            cell = self.vocabulary.links[cell]
        if total > self.clock.floor:
            gain, cell = self.likelihood.gain(total), head
            while cell:
                self.likelihood.products[self.vocabulary.owners[cell]] *= 1 + gain * self.vocabulary.counts[cell]
                cell = self.vocabulary.links[cell]

    def score_pairs(self, prose: Prose) -> int:
        if self.pairs is None:
            return 0
        table: HashedCounts = self.pairs
        return table.score(prose.keys, prose.first_pair, prose.first_gram, self.alpha, self.likelihood)

    def score_grams(self, prose: Prose) -> int:
        if self.grams is None:
            return 0
        table: HashedCounts = self.grams
        return table.score(prose.keys, prose.first_gram, prose.size, self.alpha, self.likelihood)

    def score_keys(self, table: HashedCounts, keys: Ints) -> int:
        return table.score(keys, 0, len(keys), self.alpha, self.likelihood)

    def present(self, slot: int) -> float:
        return self.classes.weights[slot] if self.presence is None else self.presence.samples[slot]

    def holds(self, observations: list[tuple[float, Any]], slot: int, weight: float) -> bool:
        texts = [item for _, item in observations if isinstance(item, Prose)]
        tokens = [(number, item) for number, item in observations if not isinstance(item, Prose)]
        if not PooledCounts.holds(
            self, tokens + [(1.0, word) for text in texts for word in text.words], slot, weight
        ):
            return False
        # Its words vouch for a text's 4-grams, and its pairs for their order.
        pairs = Counter(
            [key for text in texts for key in np.asarray(text.keys)[text.first_pair : text.first_gram].tolist()]
        )
        if self.pairs is None or self.pairs.crowded:
            return self.pairs is not None or self.vocabulary.crowded or not pairs
        return all([self.clock.covers(self.pairs.count(key, slot), weight * pairs[key]) for key in pairs])

    def locate(self, item: Any, slot: int) -> int:
        if self.presence is not None:
            self.presence.note()
        if not isinstance(item, Prose):
            return PooledCounts.locate(self, item, slot)
        prose = item
        start = self.enqueue(prose)
        for i in range(prose.first_pair):
            place = self.vocabulary.locate(prose.words[i], slot)
            self.queue[start + i] = NOWHERE
            if place >= 0:
                self.queue[start + i] = place
        return QUEUED + start

    def unlearn(self, number: float, place: int, slot: int, weight: float) -> None:
        if self.presence is not None:
            self.presence.subtract(slot, weight)
        if place < QUEUED:
            PooledCounts.unlearn(self, number, place, slot, weight)
            return
        start, self.queued = place - QUEUED, 0
        first_pair, first_gram, size = self.queue[start - 4], self.queue[start - 3], self.queue[start - 2]
        live = self.live()
        for i in range(start, start + first_pair):
            if self.queue[i] != NOWHERE:
                self.vocabulary.subtract(self.queue[i], slot, weight)
        for i in range(start + first_pair, start + first_gram):
            self.pairs.subtract(self.queue[i], slot, weight)
        for i in range(start + first_gram, start + size):
            self.grams.subtract(self.queue[i], slot, weight)
        self.wholes.subtract(self.queue[start - 1], slot, weight)
        self.emptied += live - self.live()

    def prune(self, item: Any) -> int:
        if not isinstance(item, Prose):
            return PooledCounts.prune(self, item)
        gone, self.emptied = self.emptied, 0
        for word in item.words:
            gone += self.vocabulary.prune(word)
        for table in self.tables():
            table.prune()
        return gone

    def rescale(self, factor: float) -> None:
        PooledCounts.rescale(self, factor)
        if self.presence is not None:
            self.presence.rescale(factor)
        for table in self.tables():
            table.sweep(factor)

    def widen(self) -> None:
        PooledCounts.widen(self)
        for part in self.parts():
            part.widen()

    def drop_class(self, slot: int) -> None:
        PooledCounts.drop_class(self, slot)
        for part in self.parts():
            part.drop_class(slot)

    def evictable(self) -> list[Any]:
        for table in self.tables():
            if table.size > table.live:
                table.sweep(1.0)
        return [self, *self.tables()]

    def is_empty(self) -> bool:
        return not self.token_count()

    def token_count(self) -> int:
        return len(self.vocabulary.tokens) + self.live()

    def memory(self) -> int:
        return PooledCounts.memory(self) + sum([table.memory() for table in self.tables()])

    def state(self) -> Any:
        tokens = PooledCounts.state(self)
        has_prose = any([table.live or table.crowded for table in self.tables()])
        if self.presence is None and not has_prose:
            return tokens
        wholes, pairs, grams = [table.state() for table in self.tables()] if has_prose else [None] * 3
        return TextsState(
            tokens, wholes, pairs, grams, b"" if self.presence is None else pack(self.presence.weights())
        )

    def absorb(self, state: Any, slots: Array, factor: float) -> None:
        saved = state if isinstance(state, TextsState) else TextsState(state, None, None, None)
        PooledCounts.absorb(self, saved.tokens, slots, factor)
        if self.presence is not None:
            # A model with older rules did not count its samples, but each of them had a token at least.
            samples = unpack(saved.samples or saved.tokens.totals, len(slots))
            np.add.at(self.presence.weights(), slots, samples * factor)
        tables = [table for table in (saved.wholes, saved.pairs, saved.grams) if table is not None]
        require(len(tables) in (0, 3), "a text field lacks some of its tables")
        if tables and self.grams is None:
            self.add_tables()
        for table, counts in zip(self.tables(), tables, strict=False):
            table.absorb(counts, slots, factor)

    def deduct(self, state: Any, slots: Array, factor: float) -> None:
        saved = state if isinstance(state, TextsState) else TextsState(state, None, None, None)
        PooledCounts.deduct(self, saved.tokens, slots, factor)
        if self.presence is not None:
            self.clock.deduct(self.presence.weights(), saved.samples or saved.tokens.totals, slots, factor)
        for table, counts in zip(self.tables(), (saved.wholes, saved.pairs, saved.grams), strict=False):
            if counts is not None:
                table.deduct(counts, slots, factor)
