"""From strings to tokens, by the rules in docs/events.md."""

import re
import unicodedata

from .. import values
from . import numerals
from .characters import Role, role_of

MAX_TEXT = values.MAX_TEXT
LONGEST_NUMBER = numerals.LONGEST
_DAY = r"\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])"
_TIME = r"\d\d(:?\d\d(:?\d\d([.,]\d+)?)?)? ?(Z|UTC|[+-]\d\d(:?\d\d)?)?(\[[\w/+-]+\])?"
_MOMENT = re.compile(rf"{_DAY}([T ]{_TIME})?|\d{{8}}T{_TIME}", re.ASCII | re.IGNORECASE)

LETTER, UNSPACED, SYMBOL, PICTURE, STOP, SPACE, INVISIBLE, DECORATION, OTHER = map(int, Role)
ROLES = bytearray(0x110000)  # by code point, filled as they are met
# Grave, acute, circumflex, tilde, macron and caron. Yoruba, for one, puts them on letters such as ẹ.
TONES = "\u0300\u0301\u0302\u0303\u0304\u030c"


def is_iso_moment(text: str) -> bool:
    if len(text) < 10 or not text[0].isdigit() or not (text[4] == "-" or text[8] in "Tt"):
        return False
    return _MOMENT.fullmatch(text) is not None


def has_digit(text: str) -> bool:
    for letter in text:  # noqa: SIM110 - a generator would not compile to a C loop
        if 48 <= ord(letter) <= 57:
            return True
    return False


def may_be_number(text: str) -> bool:
    """A quick test, which spares most dates, codes and prose the full one."""
    if len(text) > LONGEST_NUMBER or not has_digit(text):
        return False
    if (
        len(text) > 1 and 65 <= ord(text[0]) <= 122 and text[0] != "R" and text[1].isdigit()
    ):  # a code, unless in rand
        return False
    digits = letters = 0
    for letter in text:
        if letter in ":*_@" or (letter == "/" and digits):
            return False
        digits += 48 <= ord(letter) <= 57
        letters += 1 if letter.isalpha() else 0
    return letters <= 6


def plain_number(text: str) -> int | float | None:
    """The value of -12 or 12.50. None for every other spelling, such as 007 or 1e3."""
    first = 1 if len(text) > 1 and text[0] in "-+" else 0
    point = -1
    for at in range(first, len(text)):
        if text[at] == "." and point < 0 and first < at < len(text) - 1:
            point = at
        elif not 48 <= ord(text[at]) <= 57:
            return None
    if not text or (text[first] == "0" and (len(text) if point < 0 else point) > first + 1):
        return None
    return int(text) if point < 0 else float(text)


def cut(text: str) -> str:
    return text if len(text) <= MAX_TEXT else text[:MAX_TEXT]


def role(letter: str) -> int:
    code = ord(letter)
    if not ROLES[code]:
        ROLES[code] = role_of(code)
    return ROLES[code]


def role_at(text: str, at: int) -> int:
    return role(text[at]) if 0 <= at < len(text) else SPACE


def fold(text: str) -> str:
    """NFKC-normalised and case-folded, without what only changes a word's looks."""
    upper = False
    for letter in text:
        if not (32 <= ord(letter) < 127 or 9 <= ord(letter) <= 13):
            return fold_unicode(text)
        upper |= 65 <= ord(letter) <= 90
    return text.lower() if upper else text


def fold_unicode(text: str) -> str:
    # Turkish pairs I with a dotless i. No text tells its language, so all four are one letter.
    text = unicodedata.normalize("NFKC", text).casefold().replace("\u0131", "i")
    for letter in text:
        if role(letter) == INVISIBLE:
            text = "".join([kept for kept in text if role(kept) != INVISIBLE])
            break
    # Marks that a language uses mostly join their letters here.
    return undecorated(unicodedata.normalize("NFC", text))


def undecorated(text: str) -> str:
    pieces = []
    start = 0
    base = 32
    for at in range(len(text)):
        letter = text[at]
        if ord(letter) >= 0x300 and decorates(letter, base):
            pieces.append(text[start:at])
            start = at + 1
        else:
            base = ord(letter)
    return "".join(pieces) + text[start:] if start else text


def decorates(letter: str, base: int) -> bool:
    if role(letter) == DECORATION:
        return not ((0xE0 <= base < 0x2B0 or 0x1E00 <= base < 0x1F00) and letter in TONES)
    return base < 128 and role(letter) <= UNSPACED and not letter.isalnum()


def is_prose(text: str) -> bool:
    for letter in text:
        kind = role(letter)
        if kind == SPACE or kind == UNSPACED or kind == PICTURE:  # noqa: SIM109 - stays in C
            return True
    return False


def bare(token: str) -> str:
    """A folded string as one token: a word loses the punctuation around it, and anything else stays whole."""
    start, end = 0, len(token)
    while role_at(token, end - 1) == STOP:
        end -= 1
    while start < end and role(token[start]) == STOP and token[start] != ".":
        start += 1
    if end - start < 2 or end - start == len(token):
        return cut(token)
    for at in range(start, end):
        joins = start < at < end - 1 and token[at] in "'’-"  # as in don't and e-mail
        if (role(token[at]) > UNSPACED and not joins) or token[at].isdigit():
            return cut(token)
    return cut(token[start:end])


def words(text: str) -> list[str]:
    """A folded text's words and symbols; pairs of characters where the script has no spaces."""
    found: list[str] = []
    end = 0
    while end < len(text):
        start = end
        end += 1
        kind = role(text[start])
        if kind <= UNSPACED:
            while end < len(text) and (role(text[end]) == kind or role(text[end]) == DECORATION):
                end += 1
            if kind == UNSPACED and end - start > 2:
                for first in range(start, end - 1):
                    found.append(text[first : first + 2])
                continue
            if end - start <= 2 and not text[start].isdigit():
                end = end_of_grade(text, end)
            found.append(cut(text[start:end]))
        elif kind <= PICTURE:
            end = add_symbol(text, start, found)
        elif text[start] == "-" and is_minus(text, start):
            found.append("-")
    return found


def end_of_grade(text: str, end: int) -> int:
    """The signs in A+, AB- and C# belong to the word; those in a+b and e-mail do not."""
    after = end
    while after < len(text) and after < end + 2 and text[after] in "+-#":
        after += 1
    return after if after > end and role_at(text, after) > UNSPACED else end


def is_minus(text: str, at: int) -> bool:
    return role_at(text, at - 1) > UNSPACED and at + 1 < len(text) and text[at + 1].isdigit()


def add_symbol(text: str, start: int, found: list[str]) -> int:
    """Returns where it ends. A run counts as its symbol, and as itself, since $$$ says more than $."""
    end = start + 1
    if is_half_flag(text[start]) and end < len(text) and is_half_flag(text[end]):
        found.append(text[start : end + 1])
        return end + 1
    while end < len(text) and text[end] == text[start]:
        end += 1
    found.append(text[start : start + 1])
    if end - start > 1:
        found.append(text[start : min(end, start + 5)])
    return end


def is_half_flag(letter: str) -> bool:
    return 0x1F1E6 <= ord(letter) <= 0x1F1FF
