"""What the first events show and a model's statistics do not: counters, and numbers sent as text."""

import collections
import re
from collections.abc import Iterator
from typing import Any

from streamnb._hosting import Model, is_declared, names_id_or_time, quote

from ...events.decoding import Event
from ...outcome import Outcome
from ...records import Partition
from .finding import Finding, feature_flag, leave_out

_WATCHED_EVENTS = 300
_WATCHED_FIELDS = 1000
_LONGEST_PATH = 100
_TELLTALE_RISES = 50
_TELLTALE_FRACTIONS = 20
_MORE_THAN_CODES = 32
_TOLERATED_OTHER_TEXTS = 0.1
# With a fraction, so not a code or an id: "12.50", "$1,299.00", "3,5 kg".
_FRACTION = re.compile(r"\W{0,3}\d{1,3}(,?\d{3}){0,4}[.,]\d{1,17}([eE][-+]?\d{1,3}| ?\D{0,4})")
# With a leading zero it is a code, and with more digits an id or a time.
_WHOLE = re.compile(r"-?(0|[1-9][0-9]{0,11})")
_PADDED = re.compile(r"0[0-9]+")
# The keys under which MongoDB and DynamoDB put a value, to tell its type.
_TYPE_KEY = re.compile(r"\.(\$number\w+|N|S)$")


class _Texts:
    """One field's texts."""

    def __init__(self) -> None:
        self._fractions: set[str] = set()
        self._wholes: set[str] = set()
        self._count = self._others = 0
        self._has_codes = False

    def add(self, text: str) -> None:
        self._count += 1
        if _WHOLE.fullmatch(text):
            self._wholes.add(text)
        elif _FRACTION.fullmatch(text):
            self._fractions.add(text)
        else:
            self._others += 1
            self._has_codes |= _PADDED.fullmatch(text) is not None

    @property
    def are_fractions(self) -> bool:
        return len(self._fractions) >= _TELLTALE_FRACTIONS

    @property
    def are_whole_numbers(self) -> bool:
        mostly = self._others <= _TOLERATED_OTHER_TEXTS * self._count
        return len(self._wholes) >= _MORE_THAN_CODES and mostly and not self._has_codes


class FirstEvents:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._watched: collections.Counter[Partition] = collections.Counter()
        self._latest: dict[tuple[Partition, str], float] = {}
        self._rises: collections.Counter[str] = collections.Counter()
        self._fell: set[str] = set()
        self._texts: dict[str, _Texts] = collections.defaultdict(_Texts)

    def wants(self, partition: Partition) -> bool:
        return self._watched[partition] < _WATCHED_EVENTS

    def watch(self, outcome: Outcome) -> None:
        """Each partition is followed apart: only within one is there an order."""
        for partition, answers in outcome.answers.items():
            for event in answers.events[: _WATCHED_EVENTS - self._watched[partition]]:
                self._watched[partition] += 1
                for path, leaf in _leaves(event):
                    if type(leaf) in (int, float):
                        self._follow(partition, path, leaf)
                    elif type(leaf) is str and leaf and (path in self._texts or len(self._texts) < _WATCHED_FIELDS):
                        self._texts[path].add(leaf.strip())

    def _follow(self, partition: Partition, path: str, number: float) -> None:
        if path in self._rises or len(self._rises) < _WATCHED_FIELDS:
            previous = self._latest.get((partition, path), number)
            self._latest[partition, path] = number
            self._rises[path] += number > previous
            if number < previous:
                self._fell.add(path)

    def numbers_as_text(self) -> Iterator[Finding]:
        for path, texts in self._texts.items():
            if texts.are_fractions:
                remedy = f"send plain numbers, or if it has no unit use {feature_flag(path, 'gaussian')}"
            elif texts.are_whole_numbers and not names_id_or_time(self._model, _TYPE_KEY.sub("", path)):
                remedy = f"use {feature_flag(path, 'gaussian')}, or for codes {feature_flag(path, 'categorical')}"
            else:
                continue
            if not is_declared(self._model, path):
                yield Finding(
                    "numeric_text", path, f"the field {quote(path)} has numbers as text, which are tokens; {remedy}"
                )

    def counters(self, summary: dict[str, Any]) -> Iterator[Finding]:
        for field in summary["fields"]:
            name = field["name"]
            if "distinct" not in field and self._rises[name] >= _TELLTALE_RISES and name not in self._fell:
                yield Finding(
                    "rising", name, f"the number {quote(name)} only ever rises, like a counter; {leave_out(name)}"
                )


def _leaves(event: Event, prefix: str = "", in_list: bool = False) -> Iterator[tuple[str, Any]]:
    """Objects in a list pool their members, so their numbers have no order."""
    for key, value in event.items():
        if type(value) not in (dict, list):
            if type(value) is str or not in_list:
                yield f"{prefix}{key}", value
        elif len(prefix) < _LONGEST_PATH:
            for inner in [value] if type(value) is dict else value[:10]:
                if type(inner) is dict:
                    yield from _leaves(inner, f"{prefix}{key}.", in_list or inner is not value)
