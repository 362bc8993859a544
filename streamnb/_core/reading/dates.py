"""Dates as people write them: 01 Apr 2024, 01/02/2024, 02/Jan/24 9:12 AM. A change here needs new reading rules."""

import functools
import itertools
import re
from typing import NamedTuple

from .numerals import as_shown

LONGEST = 64
_ENGLISH = "january february march april may june july august september october november december"
_MONTH_NAMES = [
    _ENGLISH,
    "januar februar märz april mai juni juli august september oktober november dezember",
    "januari februari maart april mei juni juli augustus september oktober november december",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
    "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
    "januari februari mars april maj juni juli augusti september oktober november desember",
]


def _months(names: str) -> dict[str, int]:
    """Each month's number by its name, and by the name's first three or four letters."""
    return {name[:size]: month for month, name in enumerate(names.split(), 1) for size in (3, 4, None)}


_ENGLISH_MONTHS = _months(_ENGLISH)
_MONTHS = {name: month for names in _MONTH_NAMES for name, month in _months(names).items() if name != "jui"}
_MONTHS |= {"mrz": 3, "mrt": 3, "févr": 2, "juil": 7}
# Spelt out, since MONZO and SUNOCO are payees. What may be a person's name needs its point.
_WEEKDAY_NAMES = (
    "monday tuesday wednesday thursday friday saturday sunday mon tue tues wed weds thu thur thurs fri sat sun "
    "montag dienstag mittwoch donnerstag freitag samstag sonntag mo di mi do fr sa so "
    "maandag dinsdag woensdag donderdag vrijdag zaterdag zondag ma wo vr za zo "
    "lundi mardi mercredi jeudi vendredi samedi dimanche lun. mer. jeu. ven. sam. dim. "
    "lunes martes miércoles jueves viernes sábado domingo mié. jue. vie. sáb. dom. "
    "lunedì martedì mercoledì giovedì venerdì sabato domenica gio. sab. "
    "segunda-feira terça-feira quarta-feira quinta-feira sexta-feira seg. ter. qua. qui. sex. "
    "måndag tisdag onsdag torsdag fredag lördag söndag mån tis ons tors fre lör sön"
)
_WEEKDAY = "|".join(  # by initial, so that other words fail soon
    f"{initial}(?:{'|'.join(re.escape(name[1:]) for name in names)})"
    for initial, names in itertools.groupby(sorted(_WEEKDAY_NAMES.split()), lambda name: name[0])
)
_LATE_WEEKDAY = (
    rf"(?:,? ?[(（]?(?:(?<![0-9])(?:{_WEEKDAY}|mar)\.?|[月火水木金土日](?:曜日?)?"
    r"|(?:星期|周|週)[一二三四五六日天]|[월화수목금토일](?:요일)?)[)）]?)??"
)
_PLACE = (
    r"(?:africa|america|antarctica|asia|atlantic|australia|canada|etc|europe|indian|pacific|us)/[a-z0-9_/+-]+"
    r"|[a-z. ]+ (?:standard|daylight|summer|mean) time"
)
_PART = r"([0-9]{1,4}(?![0-9])|[a-zäçéû]{3,10}(?![a-zäçéû]))(?:st|nd|rd|th|er)?"
_GAP = r"( de | of |[-/年月년월] ?|\.?,? {0,2})"
_CLOCK = (
    r"(?:(?:,? +(?:at |- )?|t|(?<=[0-9]{4}):)(?P<hour>2[0-3]|[01]?[0-9])(?=[:.h][0-9]| ?[ap]\.?m)"
    r"(?:[:.h](?P<minute>[0-5][0-9]))?(?:[:.](?P<second>(?:[0-5][0-9]|60)(?:[.,][0-9]+)?))?"
    r"(?:\s?(?P<half>[ap])\.?m\.?)?(?: uhr)?"
    r" ?(?P<zone>z|utc|gmt|msk|wib|hkt|sgt|brt|[a-z]{1,3}[sde]t)? ?(?P<offset>[-+][0-9]{1,2}(?::?[0-9]{2})?)?"
    rf"(?: ?[\[(]?(?P<place>{_PLACE})[\])]?)??(?: \([a-z ]+\))?(?: (?P<year>[0-9]{{4}}))?{_LATE_WEEKDAY})?"
)
_DATE = re.compile(
    rf"(?:(?:{_WEEKDAY})\.?,? +)?{_PART}{_GAP}{_PART}(?:{_GAP}{_PART})?[.日일]?{_LATE_WEEKDAY}{_CLOCK}"
)
_TIME_FIRST = re.compile(
    r"([0-9]{1,2}:[0-9:.]+(?:\s?[ap]\.?m\.?| uhr)?(?: (?:utc|gmt|[a-z]{1,3}[sde]t)(?<!sept))?),? +(?:on |- )?(.+)"
)
_OFX = re.compile(r"(\d{4})(\d\d)(\d\d)(?:(\d\d)(\d\d)(\d\d(?:\.\d+)?)?)? ?\[([-+]?)(\d\d?)(?:\.(\d+))?(?::\w*)?\]")
_OFX_MINUTES = {"5": "30", "50": "30", "75": "45"}  # banks write India as both 5.5 and 5.30
# From 1900 to 2100, as YYYYMMDD, then with the minute, the second and the millisecond.
_COMPACT = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(([01]\d|2[0-3])[0-5]\d([0-6]\d(\d{3})?)?)?")


class Day(NamedTuple):
    """The year or the day may be None, as in Apr 1 and Apr 2024."""

    year: int | None
    month: int
    day: int | None


class WrittenDate(NamedTuple):
    """`days` has two readings where day and month could be either way round: then the day is first in the first.

    `is_day_first` is None unless the text is of a form that is written both ways, and only one of them fits.
    """

    days: list[Day]
    is_day_first: bool | None
    seconds: float  # since midnight
    zone: str
    offset: str


def is_compact_date(number: float) -> bool:
    """Such as 20240102. A float cannot hold the last digit of a time in milliseconds, which is no matter here."""
    return 19e6 <= number < 21e15 and number % 1 == 0 and _COMPACT.fullmatch(str(int(number))) is not None


def _in_usual_form(text: str) -> re.Match[str] | None:
    """For a lower-case text that `_DATE` does not match as it stands."""
    text = as_shown(text)
    if parts := _TIME_FIRST.fullmatch(text):
        text = f"{parts[2]} {parts[1]}"
    elif parts := _OFX.fullmatch(text):
        *moment, sign, hours, minutes = parts.groups("00")
        text = (
            "{}-{}-{} {}:{}:{} ".format(*moment) + f"{sign or '+'}{hours}:{_OFX_MINUTES.get(minutes, minutes):0<2}"
        )
    return _DATE.fullmatch(text)


def is_date(text: str, is_expected: bool, may_be_unusual: bool) -> bool:
    match = _DATE.fullmatch(text.lower()) or (_in_usual_form(text.lower()) if may_be_unusual else None)
    return match is not None and bool(_days(*match.group(1, 2, 3, 4, 5, "year"), is_expected)[0])


def date_in(text: str, is_expected: bool) -> WrittenDate | None:
    """The date that the whole text is, if any. Unless one `is_expected`, 1.2.24 is a version and 2024-04 a code."""
    match = (_DATE.fullmatch(text.lower()) or _in_usual_form(text.lower())) if len(text) <= LONGEST else None
    if match is None:
        return None
    days, is_day_first = _days(*match.group(1, 2, 3, 4, 5, "year"), is_expected)
    hour = int(match["hour"] or 0)
    hour = hour % 12 + 12 * (match["half"] == "p") if match["half"] and hour <= 12 else hour
    seconds = 3600 * hour + 60 * int(match["minute"] or 0) + float((match["second"] or "0").replace(",", "."))
    zone = match["zone"] or match["place"] or ""
    return WrittenDate(days, is_day_first, seconds, zone, match["offset"] or "") if days else None


@functools.lru_cache(4096)
def _days(
    first: str, gap: str, second: str, next_gap: str, third: str, late_year: str, is_expected: bool
) -> tuple[list[Day], bool | None]:
    """As in a `WrittenDate`. `late_year` is one that follows the time of day."""
    parts = [part for part in (first, second, third, late_year) if part]
    days, is_day_first = [], None
    if not all(map(str.isdigit, parts)):
        days = _with_a_name(parts, is_expected) if gap or third or is_expected else []  # jan24 is a name
    elif not third:
        days = [Day(int(first), int(second), None)] if is_expected and len(first) == 4 and gap in "-/" else []
    elif late_year or not gap.strip(", ") or (gap != next_gap and gap.isascii()):
        days = []
    elif len(first) == 4:
        days = [Day(int(first), int(second), int(third))]
    elif len(third) == 4 or (len(third) == 2 and (is_expected or gap == "/" or len(first + second) == 4)):
        days = [Day(_year(third), int(second), int(first))]
        if gap[0] != "." or not _exists(days[0]):  # with points, the day comes first if it can
            days = [day for day in (days[0], Day(_year(third), int(first), int(second))) if _exists(day)]
            is_day_first = int(first) > 12 if len(days) == 1 else None
    return [day for day in dict.fromkeys(days) if _exists(day)], is_day_first


def _with_a_name(parts: list[str], is_expected: bool) -> list[Day]:
    names = [part for part in parts if not part.isdigit()]
    numbers = [part for part in parts if part.isdigit()]
    # With so little else to go by, "out 2" and "Gen 5" are not taken for dates.
    months = _MONTHS if is_expected or len(numbers) > 1 else _ENGLISH_MONTHS
    if len(names) > 1 or names[0] not in months or len(numbers) > 2:
        return []
    month = months[names[0]]
    if len(numbers) == 1:
        return [Day(int(numbers[0]), month, None) if len(numbers[0]) > 2 else Day(None, month, int(numbers[0]))]
    day, year = reversed(numbers) if len(numbers[0]) == 4 else numbers
    return [Day(_year(year), month, int(day))] if len(year) in (2, 4) else []


def _year(digits: str) -> int:
    """Two digits are from 1969 to 2068, as in POSIX."""
    return int(digits) if len(digits) > 2 else 1969 + (int(digits) - 69) % 100


def _exists(day: Day) -> bool:
    has_year = day.year is None or 1900 <= day.year < 2200
    return has_year and 1 <= day.month <= 12 and (day.day is None or 1 <= day.day <= 31)
