"""The classes of a model: their slots, weights and order, and the scores of the current sample."""

from collections.abc import Iterable
from typing import Any, Final

import cython
import numpy as np

from .._errors import InvalidSample, quote
from .arrays import Array, Floats, Ints, close_gap, floats, ints, resized
from .clock import Clock
from .values import checked_label_text, label_rank, label_text, native

if not cython.compiled:
    from math import exp, log
    from math import inf as INFINITY

    from .wide import add_logs, onward

MANY: Final = 8  # classes, from where it pays to take their logarithms together


class Classes:
    """Slots are dense and in order of arrival. `order` sorts them by label, which settles ties."""

    def __init__(self, clock: Clock, limit: int) -> None:
        self.clock = clock
        self.limit = limit
        self.clear()

    def clear(self) -> None:
        self.size = 0
        self.order = ints(0)
        self.labels: list[Any] = []
        self.names: list[str] = []
        self.slots: dict[Any, int] = {}
        self.last_label: Any = None  # which `find` is asked for several times in a row
        self.last_slot = -1
        self.texts: dict[str, Any] = {}
        self.capacity = 2
        self.weights = floats(2)
        # A blend's bias for each class, and its sum of squared gradients. They come and go with the class.
        self.biases, self.bias_squares = floats(2), floats(2)
        self.scores = floats(2)
        self.scales: Floats = np.ones(2)
        self.row = floats(2)

    def find(self, label: Any) -> int:
        """The label's slot, or -1."""
        if label is self.last_label:
            return self.last_slot
        try:
            slot = self.slots.get(label)
            if slot is None:
                return self.slots.get(native(label), -1)
            self.last_label, self.last_slot = label, slot
            return self.last_slot
        except TypeError:
            raise InvalidSample(f"the label {quote(label)} is not hashable") from None

    def check_new(self, labels: Iterable[Any]) -> None:
        """Refuse unless all these labels can be classes together with the present ones."""
        fresh: dict[str, Any] = {}
        seen = set()
        for given in labels:
            if self.find(given) >= 0 or given in seen:
                continue
            label = native(given)
            text = checked_label_text(label)
            if text in self.texts or text in fresh:
                twin = self.texts[text] if text in self.texts else fresh[text]
                raise InvalidSample(f"the label {quote(label)} has the same text as the class {quote(twin)}")
            if self.size + len(fresh) >= self.limit:
                raise InvalidSample(f"the label {quote(label)} is one class too many (max_classes={self.limit})")
            fresh[text] = label
            seen.add(given)

    def encode(self, labels: list[Any], codes: Ints) -> list[Any]:
        """Check a batch's labels. Returns the distinct ones, and writes each row's index among them."""
        indexes: dict[Any, int] = {}
        distinct: list[Any] = []
        for row in range(len(codes)):
            if row >= len(labels):
                raise InvalidSample("the labels changed while they were read")
            label = labels[row]
            # Labels are mostly a few objects over and over, which are found sooner by identity.
            code = -1
            for early in range(min(len(distinct), 8)):
                code = early if distinct[early] is label else code
            if code < 0:
                try:
                    code = self.code_of(label, indexes, distinct)
                except InvalidSample as error:
                    raise InvalidSample(f"row {row}: {error}") from None
            codes[row] = code
        return distinct

    def code_of(self, label: Any, indexes: dict[Any, int], distinct: list[Any]) -> int:
        if type(label) is str and label in indexes:
            return indexes[label]
        is_known = self.find(label) >= 0
        if label not in indexes:
            indexes[label] = len(distinct)
            distinct.append(label)
            if not is_known:
                self.check_new(distinct)
        return indexes[label]

    def make_room(self) -> bool:
        """For one more class. Returns whether `capacity` grew: widen what depends on it, then `add`."""
        if self.size < self.capacity:
            return False
        capacity = 2 * self.capacity
        self.weights = resized(self.weights, capacity)
        self.biases, self.bias_squares = resized(self.biases, capacity), resized(self.bias_squares, capacity)
        self.scores = resized(self.scores, capacity)
        self.scales = np.ones(capacity)
        self.row = floats(capacity)
        self.capacity = capacity
        return True

    def add(self, label: Any) -> int:
        self.make_room()
        label = native(label)
        rank = label_rank(label)
        low, high = 0, self.size
        while low < high:
            middle = (low + high) // 2
            if label_rank(self.labels[self.order[middle]]) < rank:
                low = middle + 1
            else:
                high = middle
        order = np.insert(np.asarray(self.order), low, self.size)
        self.slots[label] = self.size
        self.texts[label_text(label)] = label
        self.names.append(label_text(label))
        self.order = order
        # Last, and together: these two are what a state is taken from.
        self.labels.append(label)
        self.size += 1
        return self.size - 1

    def check_relabel(self, slot: int, label: Any) -> None:
        text = checked_label_text(native(label))
        if text in self.texts and text != self.names[slot]:
            raise InvalidSample(
                f"the label {quote(label)} has the same text as the class {quote(self.texts[text])}"
            )

    def relabel(self, slot: int, label: Any) -> None:
        """Give a class a label that no other has."""
        self.check_relabel(slot, label)
        self.last_label, self.last_slot = None, -1
        self.labels[slot] = native(label)
        self.names[slot] = label_text(self.labels[slot])
        self.slots = {known: index for index, known in enumerate(self.labels)}
        self.texts = dict(zip(self.names, self.labels, strict=True))
        self.order = np.argsort(np.fromiter(map(label_rank, self.labels), object), kind="stable").astype("i4")

    def remove(self, slot: int) -> None:
        self.last_label, self.last_slot = None, -1
        del self.labels[slot], self.texts[self.names.pop(slot)]
        self.slots = {label: index for index, label in enumerate(self.labels)}
        self.size -= 1
        close_gap(self.weights, slot)
        close_gap(self.biases, slot)
        close_gap(self.bias_squares, slot)
        self.order = np.array([c - (c > slot) for c in self.order_list() if c != slot], "i4")

    def label(self, slot: int) -> Any:
        return self.labels[slot] if slot >= 0 else None

    def order_list(self) -> list[int]:
        return [self.order[i] for i in range(len(self.order))]

    def known(self, slot: int) -> bool:
        return self.weights[slot] > self.clock.floor

    def known_slots(self) -> list[int]:
        return [slot for slot in self.order_list() if self.known(slot)]

    def unseen_chance(self) -> float:
        """That the next sample is of a new class: Good and Turing's share of classes seen once, plus one."""
        once = total = self.clock.unit
        for c in range(self.size):
            total += self.weights[c]
            once += self.weights[c] if self.weights[c] < 1.5 * self.clock.unit else 0.0
        return once / total

    def clear_scores(self) -> None:
        for c in range(self.size):
            self.scores[c] = 0.0
            self.scales[c] = 1.0

    def settle(self) -> None:
        """Complete the scores: `scales` has the product of 2π·variance over the Gaussian fields scored."""
        for c in range(self.size):
            if self.scales[c] != 1:
                self.scores[c] -= 0.5 * log(self.scales[c])
                self.scales[c] = 1.0

    def take_scores(self) -> Array:
        self.settle()
        scores = np.array(self.scores)[: self.size]
        self.clear_scores()
        return scores

    def score_prior(self) -> None:
        total = 0.0
        for c in range(self.size):
            total += self.weights[c]
        for c in range(self.size):
            self.scores[c], self.scales[c] = 0.0, self.weights[c] / total
        if self.size >= MANY:
            add_logs(onward(self.scores, 0), onward(self.scales, 0), self.size)
        for c in range(self.size):
            if self.size < MANY or not self.scales[c] > 1e-300:
                self.scores[c] = log(self.scales[c])
            self.scales[c] = 1.0

    def choose(self) -> int:
        """The best slot, or -1 if no class is known. If every class is impossible, the prior decides."""
        best = -1
        top = -INFINITY
        for i in range(self.size):
            c = self.order[i]
            if not self.known(c) or self.scores[c] != self.scores[c]:
                self.scores[c] = -INFINITY
            best = c if self.scores[c] > top else best
            top = max(top, self.scores[c])
        if best < 0 and self.known_slots():
            self.score_prior()
            return self.choose()
        return best

    def normalise(self) -> int:
        """Turn the scores into probabilities. Returns what `choose` does."""
        best = self.choose()
        if best < 0:
            return best
        top = self.scores[best]
        total = 0.0
        for i in range(self.size):
            c = self.order[i]
            self.scores[c] = 1.0 if self.scores[c] == top else exp(self.scores[c] - top)
            total += self.scores[c]
        for c in range(self.size):
            self.scores[c] /= total
        return best

    def finish_rows(self, rows: Floats, slots: Ints, as_probabilities: bool) -> None:
        """Rewrite rows of scores in place, with these slots as their first columns."""
        for i in range(len(rows)):
            for c in range(self.size):
                self.scores[c] = rows[i, c]
            if as_probabilities:
                self.normalise()
            for c in range(len(slots)):
                rows[i, c] = self.scores[slots[c]]

    def scores_by(self, keys: list[Any]) -> dict[Any, float]:
        result = {}
        for i in range(self.size):
            c = self.order[i]
            if self.known(c):
                result[keys[c]] = self.scores[c]
        return result
