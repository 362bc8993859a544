"""The ensemble's core: a weighted sum of its members' terms, with weights learnt from the log loss."""

from typing import Any, Final

import cython
import numpy as np

from ..arrays import Array, Floats, floats, ints, resized, size_of
from ..classes import Classes
from ..clock import Clock
from ..learner import Learner, Terms
from ..naive.engine import Engine
from ..state import BlendState, Keys, VotesState, pack, require, require_distinct, unpack

if not cython.compiled:
    from math import inf as INFINITY
    from math import sqrt

    from ..learner import weight_of

# No term may put a class further than this below its best one, so no single field can veto.
CLIP: Final = 8.0
# AdaGrad starts from this sum of squares, so that rounding noise is not taken for a gradient.
DAMPING: Final = 1.0
# Rows of `Member.votes`. A term's weight is the member's shared one plus its own.
SHARED: Final = 0
PRIOR: Final = 1
FIRST_FIELD: Final = 2


def adagrad(table: Floats, row: int, gradient: float, rate: float) -> None:
    """`table[row]` is a weight and its sum of squared gradients."""
    table[row, 1] += gradient * gradient
    table[row, 0] += rate * gradient / sqrt(DAMPING + table[row, 1])


class Member:
    def __init__(self, engine: Engine, share: float, takes_time: bool) -> None:
        self.engine = engine
        self.takes_time = takes_time
        self.rows: dict[Any, int] = {}  # by path
        self.votes: Floats = np.zeros((8, 2))
        self.votes[SHARED, 0] = share
        self.slots = ints(0)  # its slot for each of the ensemble's classes, or -1

    def row_of(self, path: Any) -> int:
        row = self.rows.get(path, -1)
        if row < 0:
            row = FIRST_FIELD + len(self.rows)
            if row == len(self.votes):
                self.votes = resized(self.votes, 2 * row)
            self.rows[path] = row
        return row

    def drop_old_rows(self) -> None:
        """A forgetting member's fields come and go."""
        if len(self.rows) > 2 * len(self.engine.fields.stored) + 100:
            kept = [path for path in self.rows if path in self.engine.fields.stored]
            self.votes = np.asarray(self.votes)[[SHARED, PRIOR] + [self.rows[path] for path in kept]]
            self.rows = {path: row for row, path in enumerate(kept, FIRST_FIELD)}

    def weight(self, row: int) -> float:
        return self.votes[SHARED, 0] + (self.votes[row, 0] if row >= 0 else 0.0)


class Blend(Learner):
    def __init__(self, engines: list[Engine], takes_time: list[bool], rate: float, max_classes: int) -> None:
        Learner.__init__(self, Classes(Clock(0.0, False), max_classes))
        self.members = [Member(engines[m], 1.0 / len(engines), takes_time[m]) for m in range(len(engines))]
        self.rate = rate
        self.weight = 0.0
        self.biases: Floats = np.zeros((2, 2))
        # The current sample's terms: their values by class, and whose and which they are.
        self.count = 0
        self.values: Floats = np.zeros((16, 2))
        self.owners: list[Any] = []
        self.paths: list[Any] = []
        self.errors = floats(2)
        for engine in engines:
            engine.lock = self.lock
            self.adopt_classes(engine.classes)

    def adopt_classes(self, known: Classes) -> None:
        """A member may have learnt before it joined."""
        self.classes.check_new(known.labels)
        for c in known.known_slots():
            slot = self.class_slot(known.labels[c])
            weights = np.asarray(self.classes.weights)
            weights[slot] = max(weights[slot], np.asarray(known.weights)[c] / known.clock.unit)

    def class_slot(self, label: Any) -> int:
        slot = self.classes.find(label)
        if slot < 0:
            slot = self.classes.add(label)
            if self.classes.capacity > len(self.biases):
                self.biases = resized(self.biases, self.classes.capacity)
                self.values = np.zeros((len(self.values), self.classes.capacity))
                self.errors = floats(self.classes.capacity)
        return slot

    def main_engine(self) -> Any:
        return self.members[0].engine

    def take_term(self, member: Member, path: Any) -> None:
        """Move the member's scores into a new term, measured from its best class and clipped."""
        known = member.engine.classes
        known.settle()
        top = -INFINITY
        low = INFINITY
        for c in range(self.classes.size):
            if member.slots[c] >= 0:
                top = max(top, known.scores[member.slots[c]])
                low = min(low, known.scores[member.slots[c]])
        if self.count == len(self.values):
            self.values = resized(self.values, 2 * self.count)
        for c in range(self.classes.size):
            # A class that the member has forgotten is as unlikely as any.
            forgotten = -INFINITY if path is self else low
            score = known.scores[member.slots[c]] if member.slots[c] >= 0 else forgotten
            self.values[self.count, c] = 0.0 if score == top else score - top if score > top - CLIP else -CLIP
        self.owners.append(member)
        self.paths.append(path)
        self.count += 1
        known.clear_scores()

    def collect(self, member: Member) -> None:
        """The terms of the sample that the member has read. `self` as a path stands for the prior."""
        engine = member.engine
        if len(member.slots) < self.classes.size:
            member.slots = ints(self.classes.capacity)
        for c in range(self.classes.size):
            slot = engine.classes.find(self.classes.labels[c])
            member.slots[c] = slot if slot >= 0 and engine.classes.known(slot) else -1
        engine.prepare()
        engine.score_prior()
        self.take_term(member, self)
        sample = engine.sample
        evidence = 0
        for i in range(sample.size):
            evidence |= engine.score_observation(i)
            if evidence and (i + 1 == sample.size or sample.fields[i + 1] is not sample.fields[i]):
                self.take_term(member, sample.field(i).path)
                evidence = 0

    def term_weight(self, term: int) -> float:
        member: Member = self.owners[term]
        path = self.paths[term]
        return member.weight(PRIOR if path is self else member.rows.get(path, -1))

    def blend(self) -> None:
        self.count = 0
        self.owners.clear()
        self.paths.clear()
        for member in self.members:
            self.collect(member)
        for c in range(self.classes.size):
            self.classes.scores[c] = self.biases[c, 0]
        for term in range(self.count):
            weight = self.term_weight(term)
            for c in range(self.classes.size):
                self.classes.scores[c] += weight * self.values[term, c]

    def score(self, x: Any) -> None:
        for member in self.members:
            member.engine.reader.read(x)
        self.blend()

    def terms(self, x: Any) -> Terms:
        self.score(x)
        size = self.classes.size
        sums: dict[Any, Array] = {self: np.array(self.biases)[:size, 0]}
        for term in range(self.count):
            part = self.term_weight(term) * np.asarray(self.values)[term, :size]
            sums[self.paths[term]] = sums.get(self.paths[term], 0.0) + part
        return sums.pop(self), sums, self.token_terms(x, sums)

    def token_terms(self, x: Any, evidence: dict[Any, Array]) -> dict[Any, dict[Any, Array]]:
        """The first member's view of each token, unweighted: clipping applies to whole fields."""
        member = self.members[0]
        slots = np.asarray(member.slots)[: self.classes.size]
        return {
            path: {token: np.where(slots >= 0, term[slots], term.min()) for token, term in parts.items()}
            for path, parts in member.engine.terms(x)[2].items()
            if path in evidence
        }

    def check(self, x: Any, y: Any, w: Any, t: Any) -> None:
        for member in self.members:
            member.engine.check(x, y, w, t if member.takes_time else None)
        self.weight = weight_of(w)
        if self.classes.find(y) < 0:
            self.classes.check_new([y])

    def apply(self, y: Any) -> None:
        if self.weight > 0:
            slot = self.classes.find(y)
            if slot >= 0 and self.classes.size > 1:
                self.descend(slot)
            slot = self.class_slot(y)
            self.classes.weights[slot] += self.weight
        for member in self.members:
            member.engine.apply(y)
            member.drop_old_rows()

    def descend(self, slot: int) -> None:
        """One step on the log loss of the sample, which the members have not learnt yet."""
        self.blend()
        self.classes.normalise()
        for c in range(self.classes.size):
            self.errors[c] = self.weight * ((c == slot) - self.classes.scores[c])
            adagrad(self.biases, c, self.errors[c], self.rate)
        shared = 0.0
        for term in range(self.count):
            gradient = 0.0
            for c in range(self.classes.size):
                gradient += self.errors[c] * self.values[term, c]
            member = self.owners[term]
            row = PRIOR if self.paths[term] is self else member.row_of(self.paths[term])
            adagrad(member.votes, row, gradient, self.rate)
            shared += gradient
            if term + 1 == self.count or self.owners[term + 1] is not member:
                adagrad(member.votes, SHARED, shared, self.rate)
                shared = 0.0

    def warn(self) -> None:
        self.main_engine().warn()

    def unlearn(self, x: Any, y: Any, w: Any, t: Any) -> None:
        raise ValueError("an ensemble cannot unlearn, since its weights depend on the order of the stream")

    def merge(self, state: Any) -> None:
        raise ValueError("ensembles cannot merge, since their weights depend on the order of the stream")

    def mean_weights(self) -> list[float]:
        return [float(np.mean([m.weight(row) for row in [PRIOR, *m.rows.values()]])) for m in self.members]

    def memory(self) -> int:
        return sum([member.engine.memory() + size_of(member.votes) for member in self.members])

    def state(self) -> BlendState:
        size = self.classes.size
        members = [
            VotesState(m.engine.state(), Keys(m.rows), pack(np.asarray(m.votes)[: FIRST_FIELD + len(m.rows)]))
            for m in self.members
        ]
        weights, biases = np.asarray(self.classes.weights)[:size], np.asarray(self.biases)[:size]
        return BlendState(Keys(self.classes.labels), pack(weights), pack(biases), members)

    def restore(self, state: Any) -> None:
        require(isinstance(state, BlendState), "it holds another model's statistics")
        require(len(state.members) == len(self.members), "wrong number of members")
        require_distinct(state.labels, "labels")
        self.classes.check_new(state.labels.items)
        size = len([self.class_slot(label) for label in state.labels.items])
        np.asarray(self.classes.weights)[:size] = unpack(state.weights, size)
        np.asarray(self.biases)[:size] = _votes(state.biases, size)
        for member, saved in zip(self.members, state.members, strict=True):
            member.engine.restore(saved.model)
            require_distinct(saved.paths, "field names")
            member.rows = {path: row for row, path in enumerate(saved.paths.items, FIRST_FIELD)}
            member.votes = _votes(saved.votes, FIRST_FIELD + len(member.rows))


def _votes(data: bytes, size: int) -> Array:
    votes = unpack(data, 2 * size, low=-1e30).reshape(size, 2)
    require((votes[:, 0] <= 1e30).all() and (votes[:, 1] >= 0).all(), "a weight is out of range")
    return votes
