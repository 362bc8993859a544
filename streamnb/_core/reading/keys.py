"""What a field's name says about its values."""

import re
from typing import NamedTuple

_TIME_WORDS = frozenset(["ts", "time", "timestamp", "date", "at", "created", "updated"])
# What may follow a time's word, with the least number that is then a moment: `response_time_ns` is a duration.
_TIME_UNITS = {
    **dict.fromkeys(["s", "sec", "secs", "seconds", "utc", "unix", "epoch"], 1e9),
    **dict.fromkeys(["ms", "msec", "milli", "millis", "milliseconds"], 1e11),
    **dict.fromkeys(["us", "usec", "micro", "micros", "microseconds"], 1e14),
    **dict.fromkeys(["ns", "nsec", "nano", "nanos", "nanoseconds"], 1e17),
}
# Loose, since the value must spell a date as well. An ending covers TRANDATE and Buchungsdatum.
_DATE_WORDS = _TIME_WORDS | {
    *("dt", "dob", "on", "due", "month", "period", "booked", "settled", "data", "dato", "fecha", "valuta"),
    *(
        "wertstellung",
        "buchung",
        "fälligkeit",
        "échéance",
        "scadenza",
        "vencimiento",
        "vencimento",
        "tarih",
        "tarihi",
    ),
}
_DATE_ENDINGS = (
    *("date", "datum", "day", "dag", "päivä", "posted", "ungstag", "valutatag", "yyyymmdd", "ymd"),
    *("日期", "日付", "日時", "日", "날짜", "일자", "дата"),
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")


class KeyHints(NamedTuple):
    """A number from `least_time` up is a moment, if the key names a time."""

    names_id: bool
    names_time: bool
    least_time: float = 1e9
    names_date: bool = False


def words_of(path: object) -> list[str]:
    return [word.lower() for word in _WORD.findall(path)] if isinstance(path, str) else []


def by_last_word(words: list[str]) -> KeyHints:
    last_word = words[-1] if words else ""
    return KeyHints(last_word == "id", last_word in _TIME_WORDS)


def with_units(words: list[str]) -> KeyHints:
    """As `by_last_word`, but units may follow the time's word, as in `ts_ms`."""
    rest, units = list(words), []
    while rest and rest[-1] in _TIME_UNITS:
        units.append(rest.pop())
    names_time = by_last_word(rest).names_time or "unix" in units or "epoch" in units
    least_time = max(_TIME_UNITS[unit] for unit in units) if units and rest[-1:] == ["time"] else 1e9
    return KeyHints(by_last_word(words).names_id, names_time, least_time)


def names_date(path: object) -> bool:
    words = words_of(path.rpartition(".")[2] if isinstance(path, str) else None)
    return any(word in _DATE_WORDS or word.endswith(_DATE_ENDINGS) for word in words)
