"""A text's words, word pairs and character 4-grams. Their keys are saved, so the hash may never change."""

from typing import Any, Final

from ..arrays import ints
from ..values import label_text

SPELLED_WORDS: Final = 60
ALL_BITS: Final = 0xFFFFFFFFFFFFFFFF
PRIME: Final = 0x9E3779B97F4A7C15
EDGE: Final = 1  # marks the start and the end of a text or word


def chained(key: int, part: int) -> int:
    code = ((key ^ part) * PRIME + EDGE) & ALL_BITS
    return code ^ (code >> 32)


def text_key(text: str) -> int:
    key = PRIME
    for letter in text:
        key = chained(key, ord(letter))
    return key


def key_of(value: Any) -> int:
    """A hash of a path or category that is the same in every process."""
    return text_key(value if type(value) is str else "".join(label_text(value)))


class Prose:
    """`keys` has the distinct words, then the distinct pairs, then the distinct 4-grams.

    A short text, such as the name of a city, is also a category: `whole`.
    """

    def __init__(self, words: list[str], whole: str | None) -> None:
        self.whole = whole
        self.whole_key = 0 if whole is None else text_key(whole)
        self.sequence = words
        self.words: list[str] = []  # each once
        self.size = self.first_pair = self.first_gram = self.mask = 0
        self.fill(words)

    def fill(self, words: list[str]) -> None:
        room = 2 * len(words) + 1
        for word in words:
            room += len(word)
        room = min(room, 2 * len(words) + 1 + 256 * SPELLED_WORDS)
        self.mask = 7
        while self.mask < room + room // 2:
            self.mask = 2 * self.mask + 1
        # After the keys comes the set that keeps them distinct.
        self.keys = ints(room + self.mask + 1, "u8")
        # The words' keys wait at the end of the room. A pair's key takes no place before that of its own word.
        waiting = room - len(words)
        for i, word in enumerate(words):
            key = self.keys[waiting + i] = text_key(word)
            if self.add(key):
                self.words.append(word)
        self.first_pair = self.size
        previous = EDGE
        for i in range(len(words)):
            key = self.keys[waiting + i]
            self.add(chained(chained(EDGE, previous), key))
            previous = key
        if words:
            self.add(chained(chained(EDGE, previous), EDGE))
        self.first_gram = self.size
        self.spelled = min(len(self.words), SPELLED_WORDS)
        for i in range(self.spelled):
            self.spell(self.words[i])

    def add(self, key: int) -> bool:
        """Returns whether the key is new."""
        start = len(self.keys) - self.mask - 1
        position = key & self.mask
        while self.keys[start + position] and self.keys[start + position] != key:
            position = (position + 1) & self.mask
        if self.keys[start + position] == key or self.size == start:
            return False
        self.keys[start + position] = key
        self.keys[self.size] = key
        self.size += 1
        return True

    def spell(self, word: str) -> None:
        # The keys of the last one, two and three letters. A word of one letter has two edges after it.
        one, two, three = chained(ALL_BITS, EDGE), ALL_BITS, ALL_BITS
        for at in range(max(len(word) + 1, 3)):
            code = EDGE
            if at < len(word):
                letter = word[at]
                code = ord(letter)
            if at >= 2:
                self.add(chained(three, code))
            one, two, three = chained(ALL_BITS, code), chained(one, code), chained(two, code)
