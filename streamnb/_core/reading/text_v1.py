"""From strings to tokens by the rules of version 1. Saved models read this way, so it may never change."""

import unicodedata

import cython

if not cython.compiled:
    from .text import cut


def fold_v1(text: str) -> str:
    """NFKC-normalised and case-folded."""
    upper = False
    for letter in text:
        if ord(letter) > 127:
            return unicodedata.normalize("NFKC", text).casefold()
        upper |= 65 <= ord(letter) <= 90
    return text.lower() if upper else text


def is_unspaced(code: int) -> bool:
    """Thai, kana and Han."""
    return code >= 0x0E01 and (
        code <= 0x0E4E
        or 0x3005 <= code <= 0x3007
        or 0x3041 <= code <= 0x30FF
        or 0x3400 <= code <= 0x9FFF
        or 0xF900 <= code <= 0xFAFF
        or 0xFF66 <= code <= 0xFF9F
        or 0x20000 <= code <= 0x323AF
    )


def is_prose_v1(text: str) -> bool:
    for letter in text:  # noqa: SIM110 - a generator would not compile to a C loop
        if letter.isspace() or is_unspaced(ord(letter)):
            return True
    return False


def in_word(letter: str) -> bool:
    code = ord(letter)
    if code < 128:
        return 97 <= code <= 122 or 48 <= code <= 57
    return letter.isalnum() or unicodedata.category(letter).startswith("M")


def words_v1(text: str) -> list[str]:
    """The runs of letters, marks and digits in a folded text; pairs where the script has no spaces."""
    found: list[str] = []
    end = 0
    while end < len(text):
        start = end
        end += 1
        if not in_word(text[start]):
            continue
        unspaced = is_unspaced(ord(text[start]))
        while end < len(text) and in_word(text[end]) and is_unspaced(ord(text[end])) == unspaced:
            end += 1
        if unspaced and end - start > 2:
            for first in range(start, end - 1):
                found.append(text[first : first + 2])
        else:
            found.append(cut(text[start:end]))
    return found
