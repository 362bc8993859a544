"""Numbers as people write them: -$14.99, 12,50 €, (14.99), 14.99-. A change here needs new reading rules."""

import functools
import re
from typing import NamedTuple

LONGEST = 64
_SPACES = " \u00a0\u202f\u2009"
_MINUS = "-−–"
# Listed, since a code of any three letters would make an amount of "INV 1234".
_CODES = (
    "AED ARS AUD BDT BGN BRL BTC CAD CHF CLP CNY COP CZK DKK EGP EUR GBP GHS HKD HUF IDR ILS INR ISK JPY "
    "KES KRW KWD KZT LKR MAD MXN MYR NGN NOK NZD PEN PHP PKR PLN QAR RMB RON RSD RUB SAR SEK SGD THB TRY TWD "
    "UAH USD VND ZAR BHD BWP BYN CRC DOP DZD ETB GTQ IQD JMD JOD MUR MZN NAD NPR OMR TND TZS UGX UYU "
    "UZS XAF XOF ZMW"
)
_NAMES = (
    "kr Kr zł Kč Ft lei TL Fr SFr Rs Rp RM KSh Ksh TSh USh Tk Dh Dhs Bs Gs S/ B/ Php kn din GH₵ E£ лв руб грн ден "
    "円 元 원 đ บาท Euro euro eur usd gbp"
)
# As in R 12.50. But Q1, P 3 and L2.10 are codes, so these need a space and the form of money; R needs either.
_LETTERS = frozenset("RKLNPQ")
_MONEY = re.compile(rf".*(?:[.,]\d\d|[,{_SPACES}]\d{{3}})")
_CURRENCY = (
    rf"[A-Z]{{0,3}}\$(?:US|CA)?|[¢£¤¥֏৳฿\u20a0-\u20c0＄￡￥￦]|(?:{'|'.join(f'{_CODES} {_NAMES}'.split())})\.?"
)
# With these the point is the decimal mark. Those with a space stand after the digits.
_CURRENCIES_WITH_A_POINT = frozenset(
    ["$", "US$", "CA$", "C$", "AU$", "A$", "NZ$", "HK$", "S$", "£", "¥", "￥", "₹", " 円", " 元", " 원"]
)
# What stands before the digits, the digits with their marks, and what stands after them.
_PIECES = re.compile(
    rf"([^0-9]{{0,10}}?)((?:(?<![^\W\d])[.,])?[0-9](?:[0-9.,'’{_SPACES}]*[0-9])?(?:[eE][-+]?[0-9]+)?)([^0-9]{{0,10}})"
)
_USUAL = re.compile(r"([^\w.,]{0,4})(0|[1-9][0-9]{0,14})[.,]([0-9][0-9])([^\w.,]{0,4})")
_NO_CENTS = re.compile(rf"[.,][{_MINUS}]{{1,2}}")  # as in 12,-
# Exports put an apostrophe before a sign, so that a spreadsheet takes it for no formula.
_BEFORE = re.compile(rf"(?:'(?=[-+]))?[{_MINUS}+(]? ?(?:(?P<unit>{_CURRENCY}|[A-Z]) ?[{_MINUS}+(]? ?)?")
_AFTER = re.compile(
    rf"[{_MINUS})]? ?(?P<unit>{_CURRENCY}|%)? ?[{_MINUS})]? ?"
    r"(?P<side>(?i:CR|DR|DB)\.?)?"
)


def _digits_form(mark: str, grouper: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?P<by>[{grouper}{_SPACES}'’])\d{{3}}(?:(?P=by)\d{{3}})*"
    indian = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if mark == "." else ""
    return re.compile(
        rf"(?=[{mark}]?\d)(?P<whole>{grouped}{indian}|0|[1-9]\d{{0,99}}|)"
        rf"(?:[{mark}](?P<fraction>\d+))?(?P<exponent>[eE][-+]?\d{{1,3}})?",
        re.ASCII,
    )


_FORMS = {".": _digits_form(".", ","), ",": _digits_form(",", ".")}
_NO_DIGIT = re.compile(r"\D")
# Such as the hash 12e45, and an IP address.
_LOOKALIKE = re.compile(r"\d+[eE]\d+|\d+(\.\d+){3}")
# Marks of direction and of no width, which locales and spreadsheets put around signs and digits.
UNSEEN = "\u061c\u200b\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2060\u2066\u2067\u2068\u2069\ufeff"
_UNSEEN = re.compile(f"[{UNSEEN}]")
_FORMULA = re.compile(r'="((?:[^"]|"")*+)"')


class Credit(NamedTuple):
    """Such as 14.99 CR. Some statements mark only their credits, and then no sign tells them apart."""

    number: float


class AmbiguousNumber(NamedTuple):
    """Such as 1,234. Whichever it means, it compares rightly with the other numbers of its `form`."""

    form: str
    digits: int


def as_shown(text: str) -> str:
    """What a spreadsheet shows. Exports write ="007" so that it keeps a value as it is."""
    text = _UNSEEN.sub("", text).strip()
    formula = _FORMULA.fullmatch(text)
    return formula[1].replace('""', '"').strip() if formula else text


def digit_readings(digits: str) -> dict[str, int | float]:
    """The value of digits and marks with no sign, under each decimal mark that makes them a number."""
    found: dict[str, int | float] = {}
    for mark, form in _FORMS.items():
        if match := form.fullmatch(digits):
            whole, fraction, exponent = match.group("whole", "fraction", "exponent")
            whole = _NO_DIGIT.sub("", whole) if match["by"] or "," in whole else whole or "0"
            found[mark] = float(f"{whole}.{fraction or 0}{exponent or ''}") if fraction or exponent else int(whole)
    return found


def _taken_apart(text: str) -> tuple[dict[str, float], str, str]:
    """An amount's `digit_readings`, its digits and its unit."""
    pieces = _PIECES.fullmatch(text) if len(text) <= LONGEST else None
    if pieces is None or _LOOKALIKE.fullmatch(text):
        return {}, "", ""
    before, digits, after = pieces.groups()
    if no_cents := _NO_CENTS.match(after):
        digits, after = f"{digits}{after[0]}0", after[no_cents.end() :]
    sign, unit = _sign_and_unit(before, after)
    if len(unit) == 1 and "A" <= unit <= "Z":
        signs = (unit == "R") + before.partition(unit)[2][:1].isspace() + bool(_MONEY.fullmatch(digits))
        sign *= unit in _LETTERS and signs > 1
    options = digit_readings(digits) if sign else {}
    return {mark: sign * float(number) for mark, number in options.items() if number <= 1e100}, digits, unit


def amount_readings(text: str) -> dict[str, float]:
    """As `digit_readings`, but with whatever may stand around the digits."""
    return _taken_apart(text)[0]


def number_in(text: str) -> float | Credit | AmbiguousNumber | None:
    """The number that the whole text is, if any."""
    if usual := _USUAL.fullmatch(text):  # a short cut, which gives the same
        before, whole, cents, after = usual.groups()
        sign = _sign_and_unit(before, after)[0]
        return sign * float(f"{whole}.{cents}") if sign else None
    number = _number_in(text)
    return Credit(number) if type(number) is float and text.rstrip(".")[-2:].upper() == "CR" else number


def _number_in(text: str) -> float | AmbiguousNumber | None:
    options, digits, unit = _taken_apart(text)
    if len(options) < 2 or options["."] == options[","]:
        return next(iter(options.values()), None)
    # On its own, 1.234 is what it is in JSON.
    if unit in _CURRENCIES_WITH_A_POINT or (unit in ("", "%") and "." in digits):
        return options["."]
    return (
        AmbiguousNumber("#.###", int(options[","]))
        if "." in digits
        else AmbiguousNumber("#,###", int(options["."]))
    )


@functools.lru_cache(1024)
def _sign_and_unit(before: str, after: str) -> tuple[int, str]:
    """The sign is 0 unless they belong to an amount. A currency after the digits keeps a space before it."""
    front, back = _BEFORE.fullmatch(" ".join(before.split())), _AFTER.fullmatch(" ".join(after.split()))
    if front is None or back is None or ("(" in before) != (")" in after):
        return 0, ""
    negations = sum(map((before + after).count, f"{_MINUS}("))
    if negations > 1:  # as in -5- and (-5), which are no amounts
        return 0, ""
    is_debit = (back["side"] or "").upper().startswith("D")
    unit = front["unit"] or ("" if not back["unit"] else "%" if back["unit"] == "%" else f" {back['unit']}")
    return -1 if negations or is_debit else 1, unit
