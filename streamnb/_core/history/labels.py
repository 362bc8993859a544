# cython: boundscheck=True
"""How each entity's events were labelled, in a row whose size does not depend on the number of classes.

A row has the fading weight of all its labels, and that of each of its heaviest classes. Then come its latest
labels, the newest first. Each is one word: the event's time, the class's code, and a tag of the event's entities.
The last word stands for the streak before them, with the time at which that began.
"""

from typing import Any, Final

import numpy as np

from ..state import require
from .pages import Page, Pages

SHARES: Final = 4  # classes
LATEST: Final = 11  # labels
# Places in a row, after the total weight at 0.
CODES: Final = 1
WEIGHTS: Final = CODES + SHARES
FIRST: Final = WEIGHTS + SHARES
EARLIER: Final = FIRST + LATEST
# A word has 14 bits of tag, 17 of code and 32 of time. Codes count from 1, so 0 is no label.
TAGS: Final = 1 << 14
MOST_CODES: Final = 1 << 17
ROUNDING: Final = 1e-9


def word_of(tick: int, code: int, tag: int) -> int:
    return (tick * MOST_CODES + code) * TAGS + tag


def code_in(word: int) -> int:
    return word // TAGS % MOST_CODES


def tick_in(word: int) -> int:
    return word // TAGS // MOST_CODES


class Labels:
    """`open` chooses the row that the other methods work on."""

    def __init__(self) -> None:
        self.table = Pages(EARLIER + 1)
        self.page: Page = self.table.blank
        self.at = 0

    def open(self, row: int, to_write: bool) -> None:
        self.page = self.table.to_write(row) if to_write else self.table.to_read(row)
        self.at = self.table.start(row)

    def word(self, place: int) -> int:
        return self.page.ints[self.at + place]

    def weight(self, slot: int) -> float:
        return self.page.floats[self.at + WEIGHTS + slot]

    def share(self, slot: int) -> float:
        total = self.page.floats[self.at]
        return min(self.weight(slot) / total, 1.0) if total > 0 else 0.0

    def code(self, slot: int) -> int:
        return self.word(CODES + slot)

    def slots(self) -> int:
        return SHARES

    def slot_of(self, code: int) -> int:
        for slot in range(SHARES):
            if self.code(slot) == code:
                return slot
        return -1

    def last_code(self) -> int:
        return code_in(self.word(FIRST))

    def streak_start(self) -> int:
        """When the unbroken run of the last label began; -1 if it has only that one."""
        start, code = -1, self.last_code()
        for place in range(FIRST + 1, EARLIER + 1):
            word = self.word(place)
            if word and code_in(word) != code:
                break
            if word:
                start = tick_in(word)
        return start

    def last_code_with(self, tag: int) -> int:
        for place in range(FIRST, EARLIER):
            if self.word(place) % TAGS == tag:
                return code_in(self.word(place))
        return 0

    def fade(self, factor: float) -> None:
        self.page.floats[self.at] *= factor
        for slot in range(SHARES):
            self.page.floats[self.at + WEIGHTS + slot] *= factor

    def weigh(self, code: int, weight: float) -> None:
        """Misra and Gries's count: where no slot is free, all classes lose alike until one is."""
        page, at, slot = self.page, self.at, self.slot_of(code)
        page.floats[at] += weight
        if slot < 0:
            slot = 0
            for other in range(SHARES):
                slot = other if self.weight(other) < self.weight(slot) else slot
            loss = min(self.weight(slot), weight)
            for other in range(SHARES):
                page.floats[at + WEIGHTS + other] -= loss
            weight -= loss
            if self.weight(slot) == 0:
                page.ints[at + CODES + slot] = code
        page.floats[at + WEIGHTS + slot] += weight

    def add(self, word: int, weight: float) -> None:
        page, at = self.page, self.at
        self.weigh(code_in(word), weight)
        is_placed = False
        for place in range(FIRST, EARLIER):
            is_placed = is_placed or tick_in(word) >= tick_in(self.word(place))
            if is_placed:
                word, page.ints[at + place] = self.word(place), word
        earlier = self.word(EARLIER)
        if word and code_in(word) != code_in(earlier) and tick_in(word) >= tick_in(earlier):
            page.ints[at + EARLIER] = word

    def remove(self, word: int, weight: float) -> None:
        """A label that the row cannot have had changes nothing."""
        page, at = self.page, self.at
        place = FIRST
        while place < EARLIER and self.word(place) != word:
            place += 1
        if place < EARLIER:
            for later in range(place, EARLIER):
                page.ints[at + later] = self.word(later + 1) if later + 1 < EARLIER else 0
        elif not self.word(EARLIER):
            return
        self.lessen(0, weight)
        slot = self.slot_of(code_in(word))
        if slot >= 0:
            self.lessen(WEIGHTS + slot, weight)

    def lessen(self, place: int, weight: float) -> None:
        left = self.page.floats[self.at + place] - weight
        self.page.floats[self.at + place] = left if left > ROUNDING * weight else 0.0

    def join_class(self, old: int, into: int) -> None:
        page, at = self.page, self.at
        source, target = self.slot_of(old), self.slot_of(into)
        if source >= 0 and target >= 0:
            page.floats[at + WEIGHTS + target] += self.weight(source)
            page.ints[at + CODES + source], page.floats[at + WEIGHTS + source] = 0, 0.0
        elif source >= 0:
            page.ints[at + CODES + source] = into
        for place in range(FIRST, EARLIER + 1):
            if code_in(self.word(place)) == old:
                page.ints[at + place] += (into - old) * TAGS

    def restore(self, parts: list[Any], rows: int, classes: int) -> None:
        require(classes < MOST_CODES, "a history has too many classes")
        for floats in self.table.restore(parts, rows):
            words = floats.view("i8")
            codes = np.hstack([words[:, CODES:WEIGHTS], words[:, FIRST:] // TAGS % MOST_CODES])
            weights = np.hstack([floats[:, :CODES], floats[:, WEIGHTS:FIRST]])
            is_named = (words[:, CODES:WEIGHTS] > 0) | (floats[:, WEIGHTS:FIRST] == 0)
            is_right = (words >= 0).all() and (codes <= classes).all() and (weights < 1e30).all() and is_named.all()
            require(is_right, "a history's labels are out of range")
