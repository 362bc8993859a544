"""A weighted sum of some members' terms, with weights learnt from the log loss."""

import math
from typing import Any, Final, NamedTuple

import cython
import numpy as np

from ..arrays import Array
from ..classes import Classes
from ..learner import Terms
from ..reading.sample import Sample
from .credit import credited
from .fits import Fits
from .member_set import MemberSet
from .members import EngineMember

if not cython.compiled:
    from math import log

    from ..learner import weight_of
    from .matrix import WHOLE
    from .memo import class_code, read_memo, write_memo

UNUSABLE: Final = -2
FEW_CLASSES: Final = 8  # a memo has no more


class Pace(NamedTuple):
    """AdaGrad's step sizes, for the shared weights and for a field's own, and `Weights.retention`."""

    rate: float
    own_rate: float
    retention: float
    patience: float = math.inf  # see `Blend.follow_run`


class Blend(MemberSet):
    def __init__(
        self, members: list[Any], fits: Fits, pace: Pace, classes: Classes | None, max_classes: int
    ) -> None:
        MemberSet.__init__(self, members, fits, pace.retention, classes, max_classes)
        self.rate, self.own_rate, self.patience = pace.rate, pace.own_rate, pace.patience
        self.run, self.surprise = 0, 0.0
        self.has_corrections = len(self.parts) < len(members)
        # Whether learning may reuse a prediction's terms. Not if a member can also be taught from outside.
        self.reuses_terms = False
        self.scored = Sample()
        # What `check` and `reserve` leave for `apply`, with `run` and `surprise`.
        self.descends = False
        self.weight = 0.0
        self.slot = -1

    def collect(self) -> None:
        self.matrix.start()
        for member in self.members:
            member.collect()
        self.matrix.add_up()

    def score(self, x: Any) -> None:
        self.is_scored = False
        for member in self.members:
            member.read(x)
        self.collect()
        for c in range(self.classes.size):
            self.classes.scores[c] = self.matrix.scores[c]
        if self.reuses_terms:
            self.scored.copy(self.lead.sample)
            self.is_scored = True

    def was_just_scored(self) -> bool:
        """A sample is usually predicted and then learnt, and then the matrix still has its terms."""
        return self.is_scored and self.scored.equals(self.lead.sample)

    def answer_and_memo(self, x: Any) -> tuple[Any, bytes | None]:
        self.lock.begin()
        try:
            self.score(x)
            self.is_scored = False
            self.answered, self.answered_turn = x, self.lock.turns
            answer = self.classes.label(self.classes.normalise()), self.classes.scores_by(self.classes.names)
            return answer, self.memo()
        finally:
            self.lock.end()

    def memo(self) -> bytes | None:
        # Counts have no short memory, so scoring again misleads less than a memo of a few classes does.
        if self.classes.size > FEW_CLASSES and not self.has_corrections:
            return None
        return write_memo(self.matrix, self.member_of_kind)

    def familiarity(self, x: Any) -> float:
        """Right after `answer`, the sample is not read again."""
        self.lock.begin()
        try:
            if x is self.answered and self.lock.turns == self.answered_turn + 1:
                self.answered_turn = self.lock.turns
            else:
                self.lead.reader.read(x)
            return self.fits.rank(self.fits.record, self.fits.measure())
        finally:
            self.lock.end()

    def found_evidence(self) -> bool:
        """Judged by the terms from counts alone: trees and neighbours favour a class even with no evidence."""
        matrix = self.matrix
        for term in range(matrix.count):
            if matrix.places[term] != WHOLE and isinstance(self.member_of_kind[matrix.kinds[term]], EngineMember):
                for c in range(self.classes.size):
                    if matrix.values[term, c] < -1e-9 and self.classes.known(c):
                        return self.recognises_sample()
        return False

    def recognises_sample(self) -> bool:
        engine: Any
        for engine in self.parts:  # noqa: SIM110 - a generator would not compile to a C loop
            if engine.recognises_sample():
                return True
        return False

    def terms(self, x: Any) -> Terms:
        self.score(x)
        self.is_scored = False
        prior = np.array(self.classes.biases)[: self.classes.size]
        evidence: dict[Any, Array] = {}
        by_member = [member.token_terms(x) for member in self.members] if self.classes.size else []
        for member in self.members:
            member.explain(prior, evidence)
        return prior, evidence, credited(evidence, by_member)

    def learn_late(self, x: Any, y: Any, t: Any, memo: bytes | None) -> None:
        """The weights learn from what the memo says, if it still fits the model."""
        self.learn_hosted(x, y, t, memo, None)

    def learn_counts(self, x: Any, y: Any, t: Any, whole: "Blend") -> None:
        """For a shard of a larger model. It learns no weights, and saves those of the whole."""
        self.learn_hosted(x, y, t, None, whole)

    def learn_hosted(self, x: Any, y: Any, t: Any, memo: bytes | None, whole: "Blend | None") -> None:
        self.lock.begin()
        try:
            self.check(x, y, 1.0, t)
            self.lock.changing = self
            if whole is None:
                self.reserve_weights(y, memo)
            else:
                self.borrowed, self.lender = whole.weights, whole.classes
                self.fits.follow(whole.fits)
            self.reserve_counts(y)
            self.learn_reserved(y, False)
            self.lock.changing = None
        finally:
            self.lock.end()
        self.warn()

    def check(self, x: Any, y: Any, w: Any, t: Any) -> None:
        for member in self.members:
            member.check(x, y, w, t)
        self.weight = weight_of(w)
        if self.classes.find(y) < 0:
            self.classes.check_new([y])
        self.descends = False
        self.run, self.surprise = 0, 0.0

    def reserve(self, y: Any) -> None:
        self.reserve_weights(y, None)
        self.reserve_counts(y)

    def may_lose_classes(self) -> bool:
        """Whether the engine whose classes it shares is about to drop those that have faded, and move the rest."""
        return not self.owns_classes and self.lead.clock.starts_epoch(self.lead.moment)

    def reserve_weights(self, y: Any, memo: bytes | None) -> None:
        slot = self.classes.find(y)
        can_judge = self.weight > 0 and slot >= 0 and self.classes.known(slot) and not self.may_lose_classes()
        if can_judge and self.classes.size > 1 and self.follow_run(slot):
            self.judge(slot, memo)
        self.fits.reserve()

    def reserve_counts(self, y: Any) -> None:
        if self.may_lose_classes():
            self.protect()
        self.is_scored = False
        slot = self.classes.find(y)
        if slot < 0 and self.weight > 0 and self.owns_classes:
            slot = self.classes.add(y)
        self.slot = slot
        for member in self.members:
            member.reserve(y, self.classes.size)

    def follow_run(self, slot: int) -> bool:
        """False once a run of one label is far too long for chance, as in a file that is sorted by class.

        The weights would learn from it to give that label whatever the sample says.
        """
        total = 0.0
        for c in range(self.classes.size):
            total += self.classes.weights[c]
        self.run = class_code(self.classes, slot)
        self.surprise = log(total) - log(self.classes.weights[slot])
        if self.run == self.weights.run:
            self.surprise += self.weights.surprise
        return self.surprise <= self.patience

    def judge(self, slot: int, memo: bytes | None) -> None:
        """Find the errors on the sample, which the members have not learnt yet."""
        if self.has_corrections:
            # Corrections learn from the present errors, not the memo's, or they would overshoot a mended error.
            self.find_errors(slot)
            for member in self.members:
                member.take_errors()
        column = UNUSABLE if memo is None else self.recall(slot, memo)
        if column >= 0:
            self.matrix.add_up()
            self.matrix.find_errors(column, self.weight)
        elif column == UNUSABLE and (memo is not None or not self.has_corrections):
            self.find_errors(slot)
        if column != -1:
            self.matrix.reserve()
            self.descends = True

    def find_errors(self, slot: int) -> None:
        if not self.was_just_scored():
            self.collect()
        self.matrix.find_errors(slot, self.weight)

    def recall(self, slot: int, memo: bytes) -> int:
        self.is_scored = False
        try:
            return read_memo(memo, self.matrix, self.member_of_kind, slot)
        except LookupError:
            return UNUSABLE

    def apply(self, y: Any) -> None:
        if self.descends:
            self.matrix.descend(self.rate, self.own_rate)
        if self.weight > 0:
            self.weights.samples += self.weight
            self.fits.apply()
            self.weights.run, self.weights.surprise = self.run, self.surprise
        if self.owns_classes and self.weight > 0:
            self.classes.weights[self.slot] += self.weight
        for member in self.members:
            member.apply(y, self.slot, self.weight)

    def upkeep(self) -> None:
        for member in self.members:
            member.upkeep()
        # A model that forgets keeps losing fields, whose weights would pile up.
        if self.weights.size > 2 * self.weights.kinds * (self.field_count() + 1) + 100:
            self.drop_old_weights()

    def check_unlearn(self, x: Any, y: Any, w: Any, t: Any, exactly: bool) -> None:
        for member in self.members:
            member.check_unlearn(x, y, w, t, exactly)
        self.weight = weight_of(w)
        self.slot = self.classes.find(y) if self.owns_classes else -1

    def reserve_unlearn(self) -> None:
        self.is_scored = False
        for engine in self.parts:
            engine.reserve_unlearn()

    def field_count(self) -> int:
        count = 0
        engine: Any
        for engine in self.parts:
            count += len(engine.fields.stored)
        return count

    def subtract(self) -> None:
        for member in self.members:
            member.subtract(self.slot)
        if self.slot >= 0:
            self.classes.weights[self.slot] = self.classes.clock.subtract(
                self.classes.weights[self.slot], self.weight
            )

    def after_unlearn(self) -> None:
        fields = self.field_count()
        for c in range(self.classes.size):
            if self.classes.weights[c] == 0:
                self.protect()  # it is about to be removed
        for engine in self.parts:
            engine.after_unlearn()
        if self.slot >= 0 and self.classes.weights[self.slot] == 0:
            for member in self.members:
                member.drop_class(self.slot)
            self.classes.remove(self.slot)
        if self.field_count() < fields:
            self.drop_old_weights()  # an erased sample must not leave its fields' names behind
