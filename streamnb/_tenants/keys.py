"""The keys under which a tenant counts a sample. They are saved, so their hashes may never change."""

from typing import Any, Final

import cython
import numpy as np

from .._core.arrays import floats, ints, resized
from .._core.clock import Clock
from .._core.reading.prose import Prose, chained
from .._core.reading.sample import Sample
from .cells import Cells

if not cython.compiled:
    from math import copysign, log1p

    from .._core.calibrated.buckets import bucket_of
    from .._core.calibrated.numbers import code_key, is_code
    from .._core.reading.prose import key_of
    from .._core.reading.sample import NUMBER, POINT, TOKEN
    from .._core.weighing.matrix import WHOLE
    from .cells import MOMENT, RECENT, TOKEN_COUNT, WEIGHT, cell_key

# The kinds of term, of which the first five have no keys in the sample.
SHARED: Final = 0
EXPECTED: Final = 1
HABITS: Final = 2
USED: Final = 3
PRIOR: Final = 4
LATEST: Final = 5
SAME_SAMPLE: Final = 6
SAME_TEXT: Final = 7
WORDS: Final = 8
BUCKETS: Final = 9
CURVE: Final = 10
NO_TERM: Final = -1

# What is left of the labels under a key when the next one comes.
LATEST_KEPT: Final = 0.8
SAMPLE_KEPT: Final = 0.25
TEXT_KEPT: Final = 0.5
HABIT_KEPT: Final = 0.95
VECTOR_TOKENS: Final = 64
# A word's first letters are a token too. They gain half of what its 4-grams would, in far less room.
STEM_LETTERS: Final = 4
ALL_BITS: Final = 0xFFFFFFFFFFFFFFFF


def habit_key(name: str) -> int:
    """For a tenant's labels when the shared model expected the class of this name."""
    return cell_key(chained(HABITS, key_of(name)), RECENT)


def stem_key(word: str) -> int:
    key = WORDS
    for i in range(STEM_LETTERS):
        letter = word[i]
        key = chained(key, ord(letter))
    return key


class SampleKeys:
    """Entries of a kind of term, a place in the sample, a key and an amount. A field's are side by side.

    Under a `RECENT` key, learning first multiplies what is there by `kept`.
    """

    def __init__(self) -> None:
        self.size = 0
        self.keys, self.kinds, self.places = ints(0, "i8"), ints(0), ints(0)
        self.amounts, self.kept = floats(0), floats(0)

    def add(self, kind: int, place: int, key: int, amount: float, kept: float) -> int:
        i = self.size
        if i == len(self.kept):
            room = 2 * i + 32
            self.keys, self.kinds = resized(self.keys, room), resized(self.kinds, room)
            self.places, self.amounts = resized(self.places, room), resized(self.amounts, room)
            self.kept = resized(self.kept, room)  # last, since its length stands for all
        self.keys[i], self.kinds[i], self.places[i], self.amounts[i], self.kept[i] = key, kind, place, amount, kept
        self.size += 1
        return 0

    def read(self, sample: Sample) -> None:
        self.size = 0
        self.add(NO_TERM, WHOLE, WEIGHT, 1.0, 1.0)
        self.add(LATEST, WHOLE, RECENT, 1.0, LATEST_KEPT)
        whole = text = parts = start = 0  # sums of hashes, so that the order of the fields does not matter
        for i in range(sample.size):
            if not i or sample.fields[i] is not sample.fields[i - 1]:
                start, field = i, chained(0, key_of(sample.field(i).path))
            if sample.roles[i] == NUMBER:
                self.read_number(field, start, sample.numbers[i])
                whole = (whole + chained(field, hash(sample.numbers[i]) & ALL_BITS)) & ALL_BITS
                parts += 2
            elif sample.roles[i] == POINT:
                text = (text + self.read_vector(field, start, sample.items[i])) & ALL_BITS
            elif sample.roles[i] == TOKEN:
                text = (text + self.read_item(field, start, sample.items[i])) & ALL_BITS
            if text and (i + 1 == sample.size or sample.fields[i + 1] is not sample.fields[i]):
                self.add(SAME_TEXT, start, cell_key(text, RECENT), 1.0, TEXT_KEPT)
                whole, text = (whole + text) & ALL_BITS, 0
                parts += 1
        if parts:  # a sample that is one text has that text's key, and is counted once
            self.add(SAME_SAMPLE, WHOLE, cell_key(whole, RECENT), parts > 1, SAMPLE_KEPT if parts > 1 else 1.0)

    def read_number(self, field: int, place: int, number: float) -> int:
        self.add(
            BUCKETS, place, cell_key(chained(chained(field, BUCKETS), bucket_of(number)), TOKEN_COUNT), 1.0, 1.0
        )
        if is_code(number):
            self.read_token(chained(field, CURVE), place, code_key(number))
        # On a scale of logarithms, so that an outlier does little harm and plain sums keep enough digits.
        logged = copysign(log1p(abs(number)), number)
        self.add(CURVE, place, cell_key(field, MOMENT), 1.0, 1.0)
        self.add(NO_TERM, place, cell_key(field, MOMENT + 1), logged, 1.0)
        return self.add(NO_TERM, place, cell_key(field, MOMENT + 2), logged * logged, 1.0)

    def read_vector(self, field: int, place: int, data: bytes) -> int:
        """As the places of its largest numbers, with their signs or, if it is short, as so many numbers."""
        vector, total = np.frombuffer(data), 0
        for index in np.argsort(-np.abs(vector), kind="stable")[:VECTOR_TOKENS].tolist():
            number = vector.item(index)
            if len(vector) > VECTOR_TOKENS:
                code = chained(chained(field, index), number < 0)
                self.add(BUCKETS, place, cell_key(code, TOKEN_COUNT), 1.0, 1.0)
            else:
                code = chained(chained(field, index), hash(number) & ALL_BITS)
                self.read_number(chained(field, index), place, number)
            total += code
        return total & ALL_BITS

    def read_item(self, field: int, place: int, item: Any) -> int:
        """Returns the sum of its tokens' hashes."""
        total = 0
        if isinstance(item, Prose):
            prose = item
            for i in range(prose.first_pair):
                total += self.read_token(field, place, prose.keys[i])
                if len(word := prose.words[i]) >= STEM_LETTERS:
                    self.read_token(field, place, stem_key(word))
        else:
            for token in item if type(item) is list else (item,):
                total += self.read_token(field, place, key_of(token))
        return total & ALL_BITS

    def read_token(self, field: int, place: int, token: int) -> int:
        code = chained(field, token)
        self.add(WORDS, place, cell_key(code, TOKEN_COUNT), 1.0, 1.0)
        return code

    def prefetch(self, cells: Cells) -> None:
        """Among many tenants a table is seldom in the cache. This way its misses overlap."""
        for i in range(self.size):
            cells.prefetch(self.keys[i])

    def add_habit(self, name: str, share: float) -> int:
        """The shared model gave this share to the class of that name."""
        return self.add(NO_TERM, WHOLE, habit_key(name), share, 1 - (1 - HABIT_KEPT) * share)

    def learn(self, cells: Cells, own: int, weight: float) -> None:
        for i in range(self.size):
            if self.keys[i] & 7 != RECENT:
                cells.add(self.keys[i], own, weight * self.amounts[i])
            elif self.amounts[i]:
                cells.fade(self.keys[i], self.kept[i])
                cells.add(self.keys[i], own, self.amounts[i])

    def unlearn(self, cells: Cells, own: int, weight: float, clock: Clock) -> bool:
        """Stops at zero. Returns whether the table held all that much."""
        was_held = has_numbers = True
        for i in range(self.size):
            key, amount = self.keys[i], weight * self.amounts[i]
            held = cells.value(key, own)
            if key & 7 == RECENT:
                left = max(held - self.amounts[i], 0.0)
            elif key & 7 > MOMENT:
                left = held - amount if has_numbers else 0.0
            else:
                was_held &= clock.covers(held, amount)
                left = clock.subtract(held, amount)
                has_numbers = left > 0
            cells.set(key, own, max(left, 0.0) if key & 7 == MOMENT + 2 else left)
        return was_held
