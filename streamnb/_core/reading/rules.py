"""Each version of the rules for reading values, as one object. Saved models keep theirs, so none may change."""

import re
from typing import Any, Final

import cython

from ..values import plain
from . import dates, keys, numerals

if not cython.compiled:
    from .text import bare, cut, fold, has_digit, is_iso_moment, is_prose, may_be_number, plain_number, words
    from .text_v1 import fold_v1, is_prose_v1, words_v1

# One word, such as don't or self-employed. In capitals a hyphen more often parts a payee from a reference.
_COMPOUND = re.compile(r"[^\W\d]+(['’-][^\W\d]+)*")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_STEM = re.compile(r"[^\W\d_]{4,}(?=\d{3})")
# Wide digits, as Japanese and Chinese keyboards type them, and what `as_shown` removes.
_DISGUISE = re.compile(f"[\uff10-\uff19{numerals.UNSEEN}]")
_NARROW = {0xFEE0 + code: code for code in range(0x21, 0x7F)}
PROSE: Final = "prose"
DATE: Final = "date"
REMEMBERED_LENGTH: Final = 64
REMEMBERED_STRINGS: Final = 4096
LONGEST_DATE = dates.LONGEST
_NAME_KEYS = ("name", "key", "id")


class ReadingRules:
    """Version 1. Each later version is a subclass that has what it changed."""

    def __init__(self) -> None:
        self.keeps_known_lists = True  # it may have learnt the start of a list that is too long for `max_fields`
        self.weighs_codes_and_presence = self.reads_vectors = False  # in `CalibratedNB` and the ensemble
        # For each kind of key. Categories come over and over, and an event is usually predicted and then learnt.
        self.remembered: list[dict[str, Any]] = [{}, {}, {}, {}]

    def reading_of(self, given: str, under_date_key: bool, under_id_key: bool) -> Any:
        """What a string is: a tuple of tokens, `PROSE`, `DATE`, or what `number_in` gives."""
        if len(given) > REMEMBERED_LENGTH:
            return self.read(given.strip(), under_date_key, under_id_key)
        remembered = self.remembered[2 * under_date_key + under_id_key]
        reading = remembered.get(given)
        if reading is None:
            if len(remembered) >= REMEMBERED_STRINGS:
                remembered.clear()
            reading = remembered[given] = self.read(given.strip(), under_date_key, under_id_key)
        return reading

    def read(self, text: str, under_date_key: bool, under_id_key: bool) -> Any:
        number = self.number_in(text)
        if number is not None and (type(number) is int or not under_id_key):
            return number
        if self.is_date(text, under_date_key, under_id_key):
            return DATE
        if self.is_prose(text):
            return PROSE
        return self.whole(text) if under_id_key else self.tokens(text)

    def hints(self, path: Any) -> keys.KeyHints:
        return keys.by_last_word(keys.words_of(path))

    def is_date(self, text: str, under_date_key: bool, under_id_key: bool) -> bool:
        return is_iso_moment(text)

    def number_in(self, text: str) -> Any:
        """An int for bare digits, which may be a code; else a float, `Credit` or `AmbiguousNumber`, or None."""
        return None

    def is_prose(self, text: str) -> bool:
        return is_prose_v1(text)

    def words(self, text: str) -> list[str]:
        return words_v1(fold_v1(text))

    def token(self, text: str) -> str:
        return cut(fold_v1(text))

    def whole(self, text: str) -> tuple[str, ...]:
        token = self.token(text)
        return (token,) if token else ()

    def tokens(self, text: str) -> tuple[str, ...]:
        """Of a string that is no prose: any parts, and then the whole."""
        return self.whole(text)

    def item_tokens(self, text: str) -> tuple[str, ...]:
        """Of a string in a list."""
        return self.whole(text)

    def members(self, item: Any) -> Any:
        """Of an object in a list. They are pooled with those of the list's other objects."""
        return item


class Version2(ReadingRules):
    """Symbols are tokens, a word's looks do not matter, and a unit may follow a time's name."""

    def __init__(self) -> None:
        ReadingRules.__init__(self)
        self.keeps_known_lists = False

    def hints(self, path: Any) -> keys.KeyHints:
        return keys.with_units(keys.words_of(path))

    def is_prose(self, text: str) -> bool:
        return is_prose(text)

    def words(self, text: str) -> list[str]:
        return words(fold(text))

    def token(self, text: str) -> str:
        return bare(fold(text).strip())


class Version3(Version2):
    """Amounts and dates as people write them, the parts of a glued string, and lists of names and values."""

    def __init__(self) -> None:
        Version2.__init__(self)
        self.weighs_codes_and_presence = self.reads_vectors = True

    def hints(self, path: Any) -> keys.KeyHints:
        hints = Version2.hints(self, path)
        return hints._replace(names_date=hints.names_time or keys.names_date(path))

    def is_date(self, text: str, under_date_key: bool, under_id_key: bool) -> bool:
        if is_iso_moment(text):
            return True
        may_be_date = 5 <= len(text) <= LONGEST_DATE and has_digit(text) and (under_date_key or not under_id_key)
        if not may_be_date:
            return False
        # The time first, OFX's zone or a disguise. Other strings are spared a second try.
        is_unusual = text[1] == ":" or text[2] == ":" or text.endswith("]") or text.startswith('="')
        return dates.is_date(
            text, under_date_key, is_unusual or (not text.isascii() and bool(_DISGUISE.search(text)))
        )

    def number_in(self, text: str) -> Any:
        if len(text) <= numerals.LONGEST and (
            text.startswith('="') or (not text.isascii() and _DISGUISE.search(text))
        ):
            text = numerals.as_shown(text).translate(_NARROW)
        if not may_be_number(text):
            return None
        number = plain_number(text)
        return numerals.number_in(text) if number is None else number

    def tokens(self, text: str) -> tuple[str, ...]:
        token = self.token(numerals.as_shown(text) if text.startswith('="') else text)
        if token.isalpha() or not token:
            return (token,) if token else ()
        if token.isalnum():
            stem = _STEM.match(token) if len(token) >= 7 else None  # as in AMAZON40412
            return (token,) if stem is None else (stem[0], token)
        is_compound = not has_digit(token) and _COMPOUND.fullmatch(token) and not ("-" in text and text.isupper())
        if is_compound or (len(token) == 36 and _UUID.fullmatch(token)):
            return (token,)
        parts: dict[str, None] = {}
        count, has_letters = 0, False
        for word in words(token):
            if word[0].isalnum():
                count += 1
                has_letters |= not word.isdigit()
                if len(word) > 1:
                    parts[word] = None
        return (*parts, token) if count > 1 and has_letters else (token,)

    def item_tokens(self, text: str) -> tuple[str, ...]:
        if self.is_date(text, False, False):
            return ()
        return self.whole(text) if is_prose(text) else self.tokens(text)

    def members(self, item: Any) -> Any:
        """{"name": N, "value": V} stands for {N: V}."""
        if not ("value" in item or "Value" in item or "VALUE" in item):
            return item
        spelt = {key.lower(): key for key in item if isinstance(key, str)}
        for word in _NAME_KEYS:
            if word in spelt and (name := _as_name(item[spelt[word]])) is not None:
                others = {key: value for key, value in item.items() if key not in (spelt[word], spelt["value"])}
                return {**others, name: item[spelt["value"]]}
        return item


def _as_name(value: Any) -> str | None:
    value = plain(value)
    if type(value) in (int, float) and abs(value) < 1e100 and value % 1 == 0:
        return str(int(value))
    return value.strip() if type(value) is str else None


BY_VERSION: dict[int, ReadingRules] = {1: ReadingRules(), 2: Version2(), 3: Version3()}
