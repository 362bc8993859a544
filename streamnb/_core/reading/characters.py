"""The part that each character plays in a text. A change here needs a new version of the reading rules."""

import enum
import unicodedata

Ranges = list[tuple[int, int]]


class Role(enum.IntEnum):
    LETTER = 1  # or digit, or a mark of the letter's own script
    UNSPACED = 2  # the same, in a script that puts no spaces between words
    SYMBOL = 3
    PICTURE = 4
    STOP = 5  # punctuation that may stand around a word without changing it
    SPACE = 6
    INVISIBLE = 7
    DECORATION = 8
    OTHER = 9


_UNSPACED: Ranges = [
    (0x0E01, 0x109F),  # Thai, Lao, Tibetan, Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x1950, 0x1AAF),  # Tai Le, New Tai Lue, Buginese, Tai Tham
    (0x1B00, 0x1B7F),  # Balinese
    (0x3005, 0x312F),  # kana, Bopomofo
    (0x31A0, 0x31FF),
    (0x3400, 0xA4CF),  # Han, Yi
    (0xA980, 0xA9FF),  # Javanese, Myanmar
    (0xAA60, 0xAADF),  # Myanmar, Tai Viet
    (0xF900, 0xFAFF),  # Han
    (0xFF66, 0xFF9F),  # narrow kana
    (0x11700, 0x1174F),  # Ahom
    (0x17000, 0x1B2FF),  # Tangut, old kana, Nushu
    (0x20000, 0x323AF),  # Han
]
# Beside the format and control characters: fillers, variation selectors, Arabic's tatweel and the tones of emoji.
_INVISIBLE: Ranges = [
    (0x034F, 0x034F),
    (0x0640, 0x0640),
    (0x115F, 0x1160),
    (0x17B4, 0x17B5),
    (0x180B, 0x180F),
    (0x3164, 0x3164),
    (0xFE00, 0xFE0F),
    (0xFFA0, 0xFFA0),
    (0x1F3FB, 0x1F3FF),
    (0xE0000, 0xE0FFF),
]
# Marks of no one script, and the vowel signs that Hebrew, Arabic and Syriac mostly leave out.
_DECORATING: Ranges = [(0x0300, 0x074A), (0x0898, 0x08FF), (0x1AB0, 0x1AFF), (0x1DC0, 0x20FF), (0xFE20, 0xFE2F)]
# Whole blocks, so that an emoji newer than this Python's tables is read as later versions read it.
_PICTURES: Ranges = [(0x2600, 0x27BF), (0x1F000, 0x1FAFF)]
_FIRST_PICTURE = 0x2190


def _within(code: int, ranges: Ranges) -> bool:
    return any(low <= code <= high for low, high in ranges)


def role_of(code: int) -> Role:
    character = chr(code)
    category = unicodedata.category(character)
    if character.isspace() or character == "\N{BRAILLE PATTERN BLANK}":
        return Role.SPACE
    if category in ("Cf", "Cc") or _within(code, _INVISIBLE):
        return Role.INVISIBLE
    if category[0] == "M" and _within(code, _DECORATING):
        return Role.DECORATION
    if category[0] == "M" or character.isalnum():
        return Role.UNSPACED if _within(code, _UNSPACED) else Role.LETTER
    if _within(code, _PICTURES) or (category == "So" and code >= _FIRST_PICTURE and character != "\ufffd"):
        return Role.PICTURE
    if category in ("Sm", "Sc", "So") or character in "#%‰":
        return Role.SYMBOL
    return Role.STOP if category[0] == "P" and character not in "-_/\\@&" else Role.OTHER
