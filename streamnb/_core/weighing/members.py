"""What a blend asks of its members, and the member that any naive model or network makes."""

from typing import Any, NamedTuple

import cython
import numpy as np

from ..arrays import Array, floats, ints
from ..classes import Classes
from ..naive.engine import Engine
from .credit import Parts, add_parts, shrunk_to
from .matrix import TermMatrix

if not cython.compiled:
    from math import inf as INFINITY

    from ..wide import onward
    from .matrix import WHOLE

TermKind = NamedTuple("TermKind", [("name", str), ("first_weight", float)])  # noqa: UP014


class Member:
    """Writes one or more kinds of term into its blend's matrix. It learns in the steps that `Learner` describes."""

    classes: Classes
    matrix: TermMatrix

    def __init__(self, kinds: list[TermKind]) -> None:
        self.kinds = kinds
        self.first_kind = 0
        self.scores = floats(0)  # the next term, by the blend's classes

    def read(self, x: Any) -> None:
        pass

    def collect(self) -> None:
        """Put the terms of the sample that was read on the matrix, kind by kind."""
        raise NotImplementedError

    def check(self, x: Any, y: Any, w: Any, t: Any) -> None:
        pass

    def take_errors(self) -> None:
        """Called while `matrix.errors` is the loss's slope on the sample that is about to be learnt."""

    def reserve(self, y: Any, classes: int) -> None:
        pass

    def apply(self, y: Any, slot: int, weight: float) -> None:
        pass

    def upkeep(self) -> None:
        pass

    def check_unlearn(self, x: Any, y: Any, w: Any, t: Any, exactly: bool) -> None:
        pass

    def subtract(self, slot: int) -> None:
        pass

    def drop_class(self, slot: int) -> None:
        """The blend is about to remove this class, and to move those above it down a slot."""

    def place_count(self) -> int:
        return 0

    def path_at(self, place: int) -> Any:
        raise NotImplementedError

    def clear_scores(self) -> int:
        if len(self.scores) < self.classes.size:
            self.scores = floats(self.classes.capacity)
        for c in range(self.classes.size):
            self.scores[c] = 0.0
        return 0

    def take(self, kind: int, place: int, path: Any, scale: float) -> int:
        """Make a term of `scores`: measured from its best class, scaled and clipped."""
        return self.matrix.take(self.first_kind + kind, place, path, onward(self.scores, 0), scale)

    def weighted_terms(self) -> list[tuple[int, Array]]:
        matrix = self.matrix
        own = [t for t in range(matrix.count) if 0 <= matrix.kinds[t] - self.first_kind < len(self.kinds)]
        return [(term, matrix.weight(term) * np.asarray(matrix.values)[term, : matrix.width]) for term in own]

    def token_terms(self, x: Any) -> dict[Any, Parts]:
        """By field, each token's part of this member's terms on the matrix."""
        return {}

    def explain(self, prior: Array, evidence: dict[Any, Array]) -> None:
        """Add its terms on the matrix to these sums."""
        for term, part in self.weighted_terms():
            if np.asarray(self.matrix.places)[term] == WHOLE:
                prior += part
            else:
                evidence[self.matrix.paths[term]] = evidence.get(self.matrix.paths[term], 0.0) + part

    def memory(self) -> int:
        raise NotImplementedError

    def clear(self) -> None:
        raise NotImplementedError

    def state(self, classes: int) -> Any:
        raise NotImplementedError

    def restore(self, state: Any) -> None:
        raise NotImplementedError

    def drop_fields(self, paths: set[Any]) -> None:
        pass


class EngineMember(Member):
    """One kind of term, with a term for the prior and one for each field."""

    def __init__(self, engine: Engine, kinds: list[TermKind], takes_time: bool) -> None:
        Member.__init__(self, kinds)
        self.engine = engine
        self.takes_time = takes_time
        # The engine's slot for each of the blend's classes, or -1. In `slots`, a class that has faded is -1 too.
        self.found, self.slots = ints(0), ints(0)
        self.is_aligned = False  # whether each class has the same slot in both
        self.our_labels: list[Any] = []
        self.its_labels: list[Any] = []

    def read(self, x: Any) -> None:
        self.engine.reader.read(x)

    def begin(self) -> None:
        """Map the blend's classes to the engine's, and write the prior as the first term."""
        known = self.engine.classes
        if known is self.classes:
            is_stale = len(self.found) != known.size
        else:
            is_stale = self.our_labels != self.classes.labels or self.its_labels != known.labels
        if is_stale:
            ours, its = list(self.classes.labels), list(known.labels)
            found, slots = np.array([known.find(label) for label in ours], "i4"), ints(len(ours))
            self.found, self.slots, self.our_labels, self.its_labels = found, slots, ours, its
        self.is_aligned = known.size == self.classes.size
        for c in range(self.classes.size):
            slot = self.found[c]
            self.slots[c] = slot if slot >= 0 and known.weights[slot] > known.clock.floor else -1
            self.is_aligned &= self.slots[c] == c
        self.clear_scores()
        self.engine.prepare()
        self.engine.score_prior()
        self.take_term(0, WHOLE, 1.0)

    def take_term(self, kind: int, place: int, scale: float) -> int:
        """Move the engine's scores into a term."""
        known = self.engine.classes
        known.settle()
        path = None if place == WHOLE else self.engine.sample.field(place).path
        if self.is_aligned:
            self.matrix.take(self.first_kind + kind, place, path, onward(known.scores, 0), scale)
        else:
            self.align_scores(-INFINITY if place == WHOLE else INFINITY)
            self.take(kind, place, path, scale)
        known.clear_scores()
        return 0

    def align_scores(self, low: float) -> None:
        for c in range(self.classes.size):
            if self.slots[c] >= 0:
                self.scores[c] = self.engine.classes.scores[self.slots[c]]
                low = min(low, self.scores[c])
        for c in range(self.classes.size):
            if self.slots[c] < 0:
                self.scores[c] = low  # a class that the engine has forgotten is as unlikely as any

    def collect(self) -> None:
        self.begin()
        sample = self.engine.sample
        evidence = 0
        for i in range(sample.size):
            evidence |= self.engine.score_observation(i)
            if evidence and (i + 1 == sample.size or sample.fields[i + 1] is not sample.fields[i]):
                self.take_term(0, i, 1.0)
                evidence = 0

    def token_terms(self, x: Any) -> dict[Any, Parts]:
        matrix = self.matrix
        terms: dict[tuple[int, Any], list[int]] = {}
        for term, _ in self.weighted_terms():
            key = (np.asarray(matrix.kinds)[term] - self.first_kind, matrix.paths[term])
            if np.asarray(matrix.places)[term] != WHOLE:
                terms.setdefault(key, []).append(term)
        found: dict[Any, Parts] = {}
        for (kind, path), parts in self.plain_token_terms(x).items():
            if parts and (own := terms.get((kind, path))):
                total = np.asarray(matrix.values)[own, : matrix.width].sum(axis=0)
                ours = {token: self.by_our_classes(part) for token, part in parts.items()}
                add_parts(found.setdefault(path, {}), shrunk_to(total, ours, matrix.weight(own[0])))
        return found

    def plain_token_terms(self, x: Any) -> dict[tuple[int, Any], Parts]:
        """By kind of term and field: the engine's own view of each token, before scaling, clipping and weighing."""
        return {(0, path): parts for path, parts in self.engine.terms(x)[2].items()}

    def by_our_classes(self, term: Array) -> Array:
        slots = np.asarray(self.slots)
        ours: Array = np.where(slots >= 0, term.take(slots), term.min())
        return ours

    def check(self, x: Any, y: Any, w: Any, t: Any) -> None:
        self.engine.check(x, y, w, t if self.takes_time else None)

    def reserve(self, y: Any, classes: int) -> None:
        self.engine.reserve(y)

    def apply(self, y: Any, slot: int, weight: float) -> None:
        self.engine.apply(y)

    def upkeep(self) -> None:
        self.engine.upkeep()

    def check_unlearn(self, x: Any, y: Any, w: Any, t: Any, exactly: bool) -> None:
        self.engine.check_unlearn(x, y, w, t if self.takes_time else None, exactly)

    def subtract(self, slot: int) -> None:
        self.engine.subtract()

    def place_count(self) -> int:
        return self.engine.sample.size

    def path_at(self, place: int) -> Any:
        return self.engine.sample.field(place).path

    def memory(self) -> int:
        return self.engine.memory()

    def clear(self) -> None:
        self.engine.clear()

    def state(self, classes: int) -> Any:
        return self.engine.snapshot()

    def restore(self, state: Any) -> None:
        self.engine.restore(state)
