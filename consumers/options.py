"""How options are declared: once, as the fields of a group. Flags, variables and keywords all follow from them."""

import dataclasses
import datetime
import functools
import json
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Self, dataclass_transform

from streamnb._hosting import quote

from .errors import UsageError

# The panels of --help.
MODEL, FILE, KAFKA, LABELS, RUNNING = "Model", "Reading files", "Kafka", "Late labels", "Running"
REQUIRED: Any = dataclasses.MISSING

Duration = str | float | datetime.timedelta

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}


class Flag(NamedTuple):
    """An option's form on the command line. `parse` turns what was given there into the field's value."""

    help: str
    metavar: str | None
    panel: str | None
    kind: Any
    parse: Callable[[Any], Any] | None
    spellings: tuple[str, ...]


def option(
    default: Any,
    help: str,
    metavar: str | None = None,
    panel: str | None = None,
    *,
    kind: Any = None,
    parse: Callable[[Any], Any] | None = None,
    spellings: tuple[str, ...] = (),
    secret: bool = False,
) -> Any:
    """`kind` is the type on the command line, `list[str]` if repeatable: by default the default's, or else text."""
    kind = kind or (type(default) if isinstance(default, int | float) else str)
    flag = Flag(help, metavar, panel, kind, parse, spellings)
    return dataclasses.field(default=default, repr=not secret, metadata={"flag": flag})


def settings_option(help: str, panel: str, *spellings: str) -> Any:
    """Another program's settings, which may hold a password."""
    parse = functools.partial(assignments, flag=spellings[-1], secret=True)
    return option(None, help, "KEY=VALUE", panel, kind=list[str], parse=parse, spellings=spellings, secret=True)


@dataclass_transform(frozen_default=True, kw_only_default=True)
@dataclasses.dataclass(frozen=True, kw_only=True)
class OptionGroup:
    """Each group is a frozen dataclass. They combine by inheritance, so each `__post_init__` calls the next."""

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(frozen=True, kw_only=True)(cls)

    def __new__(cls, **given: Any) -> Self:
        group = super().__new__(cls)
        vars(group)["_named"] = {name: value for name, value in given.items() if value is not None}
        return group

    def __post_init__(self) -> None:
        pass

    @property
    def named(self) -> dict[str, Any]:
        """The options that were given, as against left to their defaults."""
        return dict(vars(self)["_named"])

    def filled(self, remembered: Mapping[str, Any]) -> Self:
        """A copy in which each option that was not named has its value from a state or a model file, if any."""
        names = {field.name for field in dataclasses.fields(self)}
        defaults = {name: value for name, value in remembered.items() if name in names and value is not None}
        return type(self)(**defaults | self.named)


def refuse(*problems: tuple[Any, str]) -> None:
    """Takes pairs of a condition and the message for it."""
    for applies, message in problems:
        if applies:
            raise UsageError(message)


def seconds(duration: Duration, name: str, *, zero_allowed: bool = False) -> float:
    """A `timedelta`, a number of seconds, or a text such as "90s" or "2h"."""
    if isinstance(duration, str):
        match = re.fullmatch(r"(\d{1,9}\.?\d*|\.\d+) ?(ms|s|m|h|d)", duration.strip())
        if not match:
            raise UsageError(f"{name} must be a number with ms, s, m, h or d, not {quote(duration)}")
        duration = float(match[1]) * _UNITS[match[2]]
    value = duration.total_seconds() if isinstance(duration, datetime.timedelta) else float(duration)
    if not (value > 0 or (zero_allowed and value == 0)):
        raise UsageError(f"{name} must be above zero")
    return value


def instant(time: str | datetime.datetime, name: str) -> float:
    """The Unix time of a `datetime` or an ISO 8601 text, which is in UTC unless it says otherwise."""
    try:
        moment = (
            time if isinstance(time, datetime.datetime) else datetime.datetime.fromisoformat(time.strip().upper())
        )
    except (ValueError, AttributeError):
        raise UsageError(f"{name} takes a time in ISO 8601, such as 2026-03-01T12:00Z, not {quote(time)}") from None
    return moment.replace(tzinfo=moment.tzinfo or datetime.UTC).timestamp()


def iso_time(seconds: float) -> str:
    """In whole milliseconds. A checkpoint is named in this way, in answers and for `export --at`."""
    moment = datetime.datetime.fromtimestamp(seconds, datetime.UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def span_text(span: tuple[int, int]) -> str:
    """From milliseconds to the form of --skip."""
    return "/".join(iso_time(moment / 1000) for moment in span)


def literal(text: str) -> Any:
    """The value that the text has as JSON, or else the text."""
    try:
        return json.loads(text)
    except ValueError:
        return text


def assignments(pairs: list[str] | None, flag: str, secret: bool = False) -> dict[str, str]:
    """Errors do not repeat the text. If it is `secret`, no part of a value may pass for a name, which they do."""
    split = [pair.partition("=") for pair in pairs or []]
    if not all(sign and re.fullmatch(r"\s*[\w.-]+\s*" if secret else ".+", name) for name, sign, _ in split):
        raise UsageError(f"{flag} must have the form NAME=VALUE")
    return {name.strip(): value for name, _, value in split}


def check_topic_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9._-]{1,249}", name):
        raise UsageError(f"{quote(name)} is not a topic name: use letters, digits, '.', '_' and '-'")
