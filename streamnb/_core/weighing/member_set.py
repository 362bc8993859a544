"""A blend's members, classes and weights: joining them, and moving them out to a state and back in."""

from typing import Any

import numpy as np

from ..arrays import Array
from ..classes import Classes
from ..clock import Clock
from ..learner import Learner
from ..state import BlendState, Keys, pack, require, require_distinct, unpack
from .fits import Fits
from .matrix import TermMatrix
from .members import EngineMember
from .weights import Weights, averaged


class MemberSet(Learner):
    """The first member wraps the `lead` engine, which reads each sample, and whose fields describe the model."""

    def __init__(
        self, members: list[Any], fits: Fits, retention: float, classes: Classes | None, max_classes: int
    ) -> None:
        """`classes` are those of the only member, if the blend is to share them."""
        Learner.__init__(self, classes or Classes(Clock(0.0, False), max_classes))
        self.owns_classes = classes is None
        self.members = members
        self.lead = members[0].engine
        self.fits = fits
        self.member_of_kind: list[Any] = []
        for member in members:
            member.classes, member.first_kind = self.classes, len(self.member_of_kind)
            self.member_of_kind += [member] * len(member.kinds)
            if isinstance(member, EngineMember):
                self.adopt(member.engine)
                self.adopt_classes(member.engine.classes)
        # A shard saves these in place of its own weights, and these classes' biases in place of its own.
        self.borrowed: Weights | None = None
        self.lender: Classes | None = None
        self.use(Weights([kind.first_weight for m in members for kind in m.kinds], retention))

    def use(self, weights: Weights) -> None:
        matrix = TermMatrix(self.classes, weights)
        self.weights, self.matrix, self.is_scored = weights, matrix, False
        for member in self.members:
            member.matrix = matrix

    def use_saved(self, *states: Any) -> None:
        weights = Weights(self.weights.starts, self.weights.retention)
        for state in states:
            weights.absorb(state)
        self.use(weights)

    def keep_borrowed(self) -> None:
        """Make the borrowed weights and biases its own."""
        self.set_biases(self.classes.labels, self.biases_of(self.classes.labels))
        self.use_saved(self.weights_state())
        self.borrowed = self.lender = None

    def reset_weights(self) -> None:
        self.borrowed = self.lender = None
        self.set_biases(self.classes.labels, np.zeros((self.classes.size, 2)))
        self.fits.clear()
        self.use_saved()

    def biases_of(self, labels: list[Any]) -> Array:
        """A row for each label: its bias and that one's sum of squared gradients. Zeros if it is no class."""
        classes = self.lender or self.classes
        slots = np.array([classes.find(label) for label in labels], "i4")
        biases: list[Any] = [classes.biases, classes.bias_squares]
        rows = np.column_stack([np.asarray(values).take(slots) for values in biases])
        return np.where(slots[:, None] >= 0, rows, 0.0)

    def set_biases(self, labels: list[Any], rows: Array) -> None:
        for label, (bias, squares) in zip(labels, rows.tolist(), strict=True):
            slot = self.classes.find(label)
            if slot >= 0:
                self.classes.biases[slot], self.classes.bias_squares[slot] = bias, squares

    def absorb_weights(self, state: BlendState) -> None:
        """Average the weights and biases with those of a state whose classes it has taken."""
        labels, share = state.class_labels(), self.weights.share_of(state.weights)
        self.set_biases(labels, averaged(self.biases_of(labels), state.biases, share))
        self.use_saved(self.weights_state(), state.weights)
        self.fits.absorb(state.fits, state.seen)

    def adopt_classes(self, known: Classes) -> None:
        """A member may have learnt before it joined."""
        self.classes.check_new(known.labels)
        for c in known.known_slots() if self.owns_classes else []:
            slot = self.class_slot(known.labels[c])
            weights = np.asarray(self.classes.weights)
            weights[slot] = max(weights[slot], np.asarray(known.weights)[c] / known.clock.unit)

    def class_slot(self, label: Any) -> int:
        slot = self.classes.find(label)
        return slot if slot >= 0 else self.classes.add(label)

    def main_engine(self) -> Any:
        return self.lead

    def drop_old_weights(self) -> None:
        kept = [getattr(member, "engine", self.lead).fields.stored for member in self.member_of_kind]
        self.keep_borrowed()
        self.use_saved(self.weights_state(kept))

    def weights_state(self, kept: Any = None) -> Any:
        state = (self.borrowed or self.weights).state(kept)
        state.samples = self.weights.samples
        return state

    def why_inexact(self, any_stream: bool) -> str | None:
        if len(self.parts) < len(self.members):
            return "its trees and remembered rows depend on the order of the stream; CalibratedNB has none"
        reasons = [part.why_inexact(any_stream) for part in self.parts]
        return next(filter(None, reasons), None)

    def rename_class(self, old: Any, new: Any) -> None:
        slot, target = self.classes.find(old), self.classes.find(new)
        if slot < 0:
            return
        joins = target >= 0 and target != slot
        if joins:
            self.require_exact("join classes")
        weights = np.asarray(self.classes.weights)
        self.keep_borrowed()
        labels = list(self.classes.labels)
        biases = self.biases_of(labels)
        if joins:
            biases[target] = np.average(biases[[slot, target]], 0, weights[[slot, target]])
        for part in self.parts:
            part.rename_class(old, new)
        if self.owns_classes and joins:
            weights[target] += weights[slot]
            self.classes.remove(slot)
        elif self.owns_classes:
            self.classes.relabel(slot, new)
        if joins:
            self.set_biases(labels, biases)  # an engine joins two classes by loading itself anew

    def remove_class(self, label: Any) -> None:
        self.keep_borrowed()
        for part in self.parts:
            part.remove_class(label)
        if self.owns_classes and (slot := self.classes.find(label)) >= 0:
            for member in self.members:
                member.drop_class(slot)
            self.classes.remove(slot)
        self.drop_old_weights()

    def drop_ignored_fields(self) -> None:
        paths = set(self.lead.fields.stored)
        Learner.drop_ignored_fields(self)
        for member in self.members:
            member.drop_fields(paths - set(self.lead.fields.stored))
        if len(self.lead.fields.stored) < len(paths):
            self.drop_old_weights()

    def warn(self) -> None:
        self.lead.warn()

    def memory(self) -> int:
        return sum([member.memory() for member in self.members]) + 16 * len(self.weights.table)

    def bulk(self) -> int:
        return Learner.bulk(self) + sum(
            [m.memory() // 100 for m in self.members if not isinstance(m, EngineMember)]
        )

    def state(self) -> Any:
        weights = np.asarray(self.classes.weights)[: self.classes.size if self.owns_classes else 0]
        slots = np.flatnonzero(weights).tolist()
        members = [member.state(len(slots)) for member in self.members]
        labels = Keys([self.classes.labels[slot] for slot in slots])
        state = BlendState(
            labels, pack(weights[slots]), members, self.weights_state(), b"", self.fits.record, self.fits.seen
        )
        state.biases = pack(self.biases_of(state.class_labels()))
        return state

    def clear(self) -> None:
        if self.owns_classes:
            self.classes.clear()
        for member in self.members:
            member.clear()
        self.reset_weights()

    def restore(self, state: Any) -> None:
        require(isinstance(state, BlendState), "it holds another model's statistics")
        require(len(state.members) == len(self.members), "wrong number of members")
        require(self.owns_classes or not state.labels.items, "it holds an ensemble's classes")
        require_distinct(state.labels, "labels")
        require(unpack(state.class_weights, len(state.labels.items)).all(), "a class has no weight")
        self.add_classes(state)
        for member, saved in zip(self.members, state.members, strict=True):
            member.restore(saved)
        self.absorb_weights(state)

    def merge(self, state: Any) -> None:
        self.require_exact("merge")
        self.keep_borrowed()
        self.add_classes(state)
        for engine, saved in zip(self.parts, state.members, strict=True):
            engine.merge(saved)
        if len(state.weights.keys) == len(self.weights.starts):  # under other reading rules it has other terms
            self.absorb_weights(state)

    def add_classes(self, state: BlendState) -> None:
        self.classes.check_new(state.labels.items)
        slots = np.array([self.class_slot(label) for label in state.labels.items], "i4")
        np.add.at(np.asarray(self.classes.weights), slots, unpack(state.class_weights, len(slots)))
