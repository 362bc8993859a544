"""A prediction's terms in a few bytes, so that a late label judges what was said then.

Scored again when its label comes, a sample would have the benefit of all the labels since, and a term with a
short memory would look far better than it was.

A memo has the likeliest classes, by a hash of their names. Then each term has its kind, counted from 1, its place,
and a byte for each class but the first. Memos are stored with waiting events, so this layout is part of the saved
state.

The weights learn only the choice among those classes. One more column for all the others would be true only near
the weights of that time, and after a long delay it leads them far astray.
"""

from typing import Any, Final

import cython

from ..classes import Classes
from .matrix import TermMatrix

if not cython.compiled:
    from math import inf as INFINITY
    from math import sqrt

    from ..reading.prose import key_of
    from .matrix import CLIP, WHOLE

    as_int = int

HEADER: Final = 2
# A memo keeps fewer classes if it has many terms, so as to stay near this many values.
VALUES: Final = 256
MIN_CLASSES: Final = 3
MAX_CLASSES: Final = 8
CODE_BITS: Final = 0xFFFFFFF


def to_byte(value: float) -> int:
    """From -CLIP to CLIP, in finer steps near zero."""
    level = as_int(127 * sqrt(min(abs(value) / CLIP, 1.0)) + 0.5)
    return 127 + level if value > 0 else 127 - level


def from_byte(byte: int) -> float:
    level = (byte - 127) / 127.0
    return CLIP * level * abs(level)


def layout_of(member_of_kind: list[Any]) -> int:
    """A checksum of the sample's size in each member. If that changes, the memo's places name other fields."""
    code = len(member_of_kind) + 1
    for member in member_of_kind:
        code = (31 * code + member.place_count()) % 251
    return code


def class_code(classes: Classes, slot: int) -> int:
    return key_of(classes.names[slot]) & CODE_BITS


def choose_classes(matrix: TermMatrix, most: int) -> int:
    """Put the likeliest classes in `matrix.slots`. Meanwhile `matrix.errors` marks those that are left."""
    for c in range(matrix.width):
        matrix.errors[c] = matrix.scores[c] > -INFINITY
    for chosen in range(most):
        best = -1
        for c in range(matrix.width):
            if matrix.errors[c] and (best < 0 or matrix.scores[c] > matrix.scores[best]):
                best = c
        if best < 0:
            return chosen
        matrix.slots[chosen] = best
        matrix.errors[best] = 0.0
    return most


def put_number(memo: bytearray, at: int, number: int) -> int:
    """Seven bits to a byte. Returns where the next byte goes."""
    while number >= 128:
        memo[at] = 128 + (number & 127)
        number >>= 7
        at += 1
    memo[at] = number
    return at + 1


def write_memo(matrix: TermMatrix, member_of_kind: list[Any]) -> bytes | None:
    """The memo of the matrix that was just added up. None if fewer than two classes are known."""
    kept = choose_classes(matrix, max(MIN_CLASSES, min(VALUES // max(matrix.count, 1), MAX_CLASSES)))
    if kept < 2:
        return None
    memo = bytearray(HEADER + 5 * kept + matrix.count * (kept + 10))
    memo[0], memo[1] = layout_of(member_of_kind), kept
    at = HEADER
    for k in range(kept):
        at = put_number(memo, at, class_code(matrix.classes, matrix.slots[k]))
    previous = 0
    for term in range(matrix.count):
        # Within a kind the places rise, so most terms take one byte to name.
        if term and matrix.kinds[term] == matrix.kinds[term - 1] and matrix.places[term] >= previous:
            at = put_number(memo, at, 2 * (matrix.places[term] - previous))
        else:
            at = put_number(memo, at, 2 * (matrix.kinds[term] + 1) + 1)
            at = put_number(memo, at, matrix.places[term] - WHOLE)
        previous = matrix.places[term]
        first = matrix.values[term, matrix.slots[0]]
        for k in range(1, kept):
            memo[at] = to_byte(matrix.values[term, matrix.slots[k]] - first)
            at += 1
    return bytes(memo[:at])


class MemoReader:
    """Raises `LookupError` for a memo that does not fit the model as it now is."""

    def __init__(self, memo: bytes) -> None:
        self.memo = memo
        self.at = 0

    def byte(self) -> int:
        if self.at >= len(self.memo):
            raise LookupError
        self.at += 1
        return self.memo[self.at - 1]

    def number(self) -> int:
        number = 0
        for shift in range(0, 28, 7):
            part = self.byte()
            number |= (part & 127) << shift
            if part < 128:
                return number
        raise LookupError

    def read_classes(self, matrix: TermMatrix, slot: int) -> int:
        """Returns the column of this class, or -1 if the memo lacks it."""
        kept = self.byte()
        if not 2 <= kept <= min(matrix.width, MAX_CLASSES):  # 0.2.0 added 128 if it had a column for the others
            raise LookupError
        column = -1
        for k in range(kept):
            code, found = self.number(), -1
            for c in range(matrix.classes.size):
                if class_code(matrix.classes, c) == code:
                    found = c
                    break
            if found < 0:
                raise LookupError
            matrix.slots[k] = found
            matrix.offsets[k] = 0.0
            column = k if found == slot else column
        matrix.width = kept
        return column

    def read_terms(self, matrix: TermMatrix, member_of_kind: list[Any]) -> None:
        kind, place = -1, 0
        while self.at < len(self.memo):
            code = self.number()
            if code & 1:
                kind, place = (code >> 1) - 1, self.number() + WHOLE
            else:
                place += code >> 1
            if not 0 <= kind < len(member_of_kind):
                raise LookupError
            member = member_of_kind[kind]
            if place >= member.place_count():
                raise LookupError
            term = matrix.add(kind, place, None if place == WHOLE else member.path_at(place))
            matrix.values[term, 0] = 0.0
            for c in range(1, matrix.width):
                matrix.values[term, c] = from_byte(self.byte())


def read_memo(memo: bytes, matrix: TermMatrix, member_of_kind: list[Any], slot: int) -> int:
    """Fill the matrix, once the members have read the memo's event. Returns the class's column, or -1."""
    reader = MemoReader(memo)
    if reader.byte() != layout_of(member_of_kind):
        raise LookupError
    matrix.start()
    column = reader.read_classes(matrix, slot)
    reader.read_terms(matrix, member_of_kind)
    return column
