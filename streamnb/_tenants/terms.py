"""The terms that a tenant's own counts add to the shared model's answer. One set of weights serves all tenants."""

from typing import Any, Final

import cython

from .._core.arrays import floats
from .._core.reading.sample import Sample
from .._core.weighing.members import Member, TermKind
from .keys import SampleKeys
from .offer import Offer

if not cython.compiled:
    from math import log, sqrt

    from .._core.reading.prose import key_of
    from .._core.weighing.matrix import WHOLE
    from .keys import BUCKETS, CURVE, EXPECTED, HABITS, LATEST, PRIOR, SAME_SAMPLE, SAME_TEXT, SHARED, USED, WORDS

TERM_KINDS = [
    TermKind("shared model", 0.3),
    TermKind("expected", 0.7),
    TermKind("habits", 0.1),
    TermKind("used before", 0.0),
    TermKind("own prior", 0.0),
    TermKind("latest labels", 0.1),
    TermKind("same sample", 1.2),
    TermKind("same text", 0.3),
    TermKind("own words", 0.6),
    TermKind("own buckets", 0.2),
    TermKind("own curves", 0.2),
]
LEAST_SHARE: Final = 1e-4  # of the likeliest class's probability, that any other is granted
SMOOTHING: Final = 0.4  # times the root of a tenant's samples: so many average ones are added to each class
NAME_BITS: Final = 0xFFFFFFFFFFFF


def field_code(path: Any) -> int:
    """The weights know a field by this, so that an erased tenant leaves none of its fields' names."""
    return key_of(path) & NAME_BITS


class OwnTerms(Member):
    def __init__(self, offer: Offer, sample: Sample) -> None:
        Member.__init__(self, TERM_KINDS)
        self.offer, self.classes, self.sample = offer, offer.classes, sample
        self.entries = SampleKeys()
        self.products, self.sizes, self.means = floats(0), floats(0), floats(0)  # by the tenant's own classes
        self.least = 0.0

    def place_count(self) -> int:
        return self.sample.size

    def path_at(self, place: int) -> Any:
        return field_code(self.sample.field(place).path)

    def collect(self) -> None:
        offer = self.offer
        if len(self.means) < offer.owned:
            self.products, self.sizes = floats(2 * offer.owned), floats(2 * offer.owned)
            self.means = floats(2 * offer.owned)
        offer.expect()
        self.collect_expectations()
        self.collect_priors()
        for kind in range(LATEST, CURVE + 1):
            self.collect_entries(kind)

    def collect_expectations(self) -> None:
        offer = self.offer
        self.least = 0.0
        for c in range(self.classes.size):
            self.least = max(self.least, LEAST_SHARE * offer.expected[c])
        lowest = log(self.least)
        if offer.consulted:
            # The shared model has no opinion of a private class.
            self.clear_scores()
            for c in range(self.classes.size):
                share = offer.shared[c] if c < offer.everyones.size else offer.expected[c]
                self.scores[c] = log(share) if share > self.least else lowest
            self.take(SHARED, WHOLE, None, 1.0)
        self.clear_scores()
        for c in range(self.classes.size):
            self.scores[c] = log(offer.expected[c]) if offer.expected[c] > self.least else lowest
        self.take(EXPECTED, WHOLE, None, 1.0)

    def collect_priors(self) -> None:
        offer, unit = self.offer, self.classes.clock.unit
        if offer.consulted:
            self.clear_scores()
            for own in range(offer.owned):
                self.add_ratio(own, 50 * offer.habits[offer.slots[own]])
            self.take(HABITS, WHOLE, None, 1.0)
            self.clear_scores()
            for own in range(offer.owned):
                self.scores[offer.slots[own]] = min(offer.counts[own] / unit, 1.0)
            self.take(USED, WHOLE, None, 1.0)
        self.clear_scores()
        for own in range(offer.owned):
            self.add_ratio(own, 2 * offer.counts[own] / unit)
        self.take(PRIOR, WHOLE, None, 1.0)

    def add_ratio(self, own: int, excess: float) -> None:
        if excess > 0:
            self.scores[self.offer.slots[own]] += log(1 + excess)

    def collect_entries(self, kind: int) -> None:
        """A term for each field. It is divided by the root of its known tokens, as the shared model's is."""
        entries, known, place = self.entries, 0, WHOLE
        for i in range(entries.size):
            if entries.kinds[i] != kind:
                continue
            if known and entries.places[i] != place:
                self.take_entries(kind, place, known)
                known = 0
            if not known:
                self.begin_entries()
            place = entries.places[i]
            known += self.score_entry(i)
        if known:
            self.take_entries(kind, place, known)

    def begin_entries(self) -> int:
        for own in range(self.offer.owned):
            self.products[own] = 1.0
        return self.clear_scores()

    def end_entries(self) -> None:
        for own in range(self.offer.owned):
            if self.products[own] != 1:
                self.scores[self.offer.slots[own]] += log(self.products[own])

    def take_entries(self, kind: int, place: int, known: int) -> int:
        self.end_entries()
        return self.take(kind, place, None if place == WHOLE else self.path_at(place), 1 / sqrt(known))

    def score_entry(self, i: int) -> int:
        """Returns 0 if the tenant has not met the key."""
        offer, kind = self.offer, self.entries.kinds[i]
        total = offer.cells.read(self.entries.keys[i])
        if total <= self.classes.clock.floor:
            return 0
        if kind == CURVE:
            return self.score_curve(i, total)
        if kind == WORDS or kind == BUCKETS:  # noqa: SIM109 (a tuple would not compile to C)
            self.score_token(total)
        for own in range(offer.owned if kind <= SAME_TEXT else 0):
            if offer.cells.row[own]:
                self.add_ratio(own, offer.cells.row[own] / self.usual_share(kind, offer.slots[own]))
        return 1

    def usual_share(self, kind: int, slot: int) -> float:
        """What a recent label is set against. The less likely it was, the more it says."""
        if kind == LATEST:
            return 0.05
        expected = max(self.offer.expected[slot], self.least)
        # Squared, so that a correction overturns a sure answer, for which all the other terms still speak.
        return expected * expected if kind == SAME_SAMPLE else expected

    def score_token(self, total: float) -> None:
        """How much more often than by chance each class has had it. The tokens share their logarithms."""
        offer, smoothing = self.offer, SMOOTHING * sqrt(self.offer.total * self.classes.clock.unit)
        share = total / offer.total
        for own in range(offer.owned):
            self.products[own] *= (offer.cells.row[own] / share + smoothing) / (offer.counts[own] + smoothing)
            if not 1e-100 < self.products[own] < 1e100:
                self.scores[offer.slots[own]] += log(max(self.products[own], 1e-300))
                self.products[own] = 1.0

    def score_curve(self, i: int, total: float) -> int:
        """A class's Gaussian against that of all classes, towards which its variance is smoothed."""
        offer, entries, unit = self.offer, self.entries, self.classes.clock.unit
        for own in range(offer.owned):
            self.sizes[own] = offer.cells.row[own]
        mean = offer.cells.read(entries.keys[i + 1]) / total
        for own in range(offer.owned):
            self.means[own] = offer.cells.row[own]
        variance = offer.cells.read(entries.keys[i + 2]) / total - mean * mean
        if not variance > 1e-11 * mean * mean + 1e-300:  # less is rounding error
            return 0
        value = entries.amounts[i + 1]
        for own in range(offer.owned):
            size = self.sizes[own]
            if size > self.classes.clock.floor:
                centre = self.means[own] / size
                squares = max(offer.cells.row[own] - size * centre * centre, 0.0)
                spread = max((squares + unit * variance) / (size + unit), 1e-9 * variance)
                distances = (value - mean) * (value - mean) / variance - (value - centre) * (
                    value - centre
                ) / spread
                self.scores[offer.slots[own]] += 0.5 * (distances + log(variance / spread))
        return 1

    def entry_scores(self, i: int) -> list[float] | None:
        """For explanations: one entry's own part of its term, if it has any."""
        self.begin_entries()
        if not self.score_entry(i):
            return None
        self.end_entries()
        return [self.scores[c] for c in range(self.classes.size)]
