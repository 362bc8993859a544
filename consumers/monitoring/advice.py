"""Warnings about what spoils a model without causing any error."""

import collections
import re
import unicodedata
from collections.abc import Iterator
from typing import Any

from streamnb._hosting import Model, quote, size_of, summarise

from ..events.decoding import Event
from ..events.reserved_fields import ReservedFields
from ..outcome import Outcome
from ..records import Partition
from .warnings import Warnings

FIRST_REVIEW = 1000
_WATCHED_EVENTS = 300
_WATCHED_FIELDS = 1000
_TELLTALE_RISES = 50
_TELLTALE_INFORMATION = 0.97
_TELLTALE_TEXTS = 20
# With a fraction, so not a code or an id: "12.50", "$1,299.00", "3,5 kg".
_NUMBER_AS_TEXT = re.compile(r"\W{0,3}\d{1,3}(,?\d{3}){0,4}[.,]\d{1,17} ?\D{0,4}")


class Advisor:
    """Reviews the model after 1,000 events and each time their number doubles, so it costs next to nothing."""

    def __init__(self, model: Model, fields: ReservedFields, warnings: Warnings) -> None:
        self._model = model
        self._fields = fields
        self._warnings = warnings
        self._posted: set[tuple[str, str]] = set()  # by kind and field
        self._next_review = FIRST_REVIEW
        self._watched: collections.Counter[Partition] = collections.Counter()
        self._latest: dict[tuple[Partition, str], float] = {}
        self._rises: collections.Counter[str] = collections.Counter()
        self._fell: set[str] = set()
        self._numeric_texts: dict[str, set[str]] = {}

    def watch(self, outcome: Outcome) -> None:
        """Follow the numbers in each partition's first events: only within a partition is there an order."""
        for partition, answers in outcome.answers.items():
            for event in answers.events[: _WATCHED_EVENTS - self._watched[partition]]:
                self._watched[partition] += 1
                self._watch_event(partition, event)

    def _watch_event(self, partition: Partition, event: Event) -> None:
        for path, leaf in _leaves(event):
            if type(leaf) in (int, float):
                self._follow(partition, path, leaf)
            elif (
                type(leaf) is str and _NUMBER_AS_TEXT.fullmatch(leaf) and len(self._numeric_texts) < _WATCHED_FIELDS
            ):
                self._numeric_texts.setdefault(path, set()).add(leaf)

    def _follow(self, partition: Partition, path: str, number: float) -> None:
        if path in self._rises or len(self._rises) < _WATCHED_FIELDS:
            previous = self._latest.get((partition, path), number)
            self._latest[partition, path] = number
            self._rises[path] += number > previous
            if number < previous:
                self._fell.add(path)

    def review(self, events: int, learned: int, force: bool = False) -> None:
        if learned:
            self._warnings.clear(("no_label", ""))
        if ("one_class", "") in self._posted and size_of(self._model)["classes"] > 1:
            self._warnings.clear(("one_class", ""))
        if events < self._next_review and not force:
            return
        self._next_review = 2 * events
        found = dict(self._problems(summarise(self._model), events, learned))
        for key in self._posted - found.keys():
            self._warnings.clear(key)
        for key, warning in found.items():
            self._warnings.post(key, warning)
        self._posted = set(found)

    def _problems(
        self, summary: dict[str, Any], events: int, learned: int
    ) -> Iterator[tuple[tuple[str, str], str]]:
        if not learned and events >= FIRST_REVIEW:
            label = quote(self._fields.label)
            yield (
                ("no_label", ""),
                f"no label in the first {events} events, so nothing is learnt; is it at {label}?",
            )
        for one, other in _look_alikes(summary["classes"]):
            yield (
                ("look_alike", other),
                f"the labels {quote(one)} and {quote(other)} look alike, but are two classes",
            )
        for field in summary["fields"]:
            name = field["name"]
            if len(self._numeric_texts.get(name, ())) >= _TELLTALE_TEXTS and "distinct" in field:
                remedy = f"send plain numbers, or if it has no unit use --feature {quote(name + '=gaussian')}"
                yield (
                    ("numeric_text", name),
                    f"the field {quote(name)} has numbers as text, which are tokens; {remedy}",
                )
        if learned < 200:
            return
        if len(summary["classes"]) == 1:
            only = quote(next(iter(summary["classes"])))
            yield (
                ("one_class", ""),
                f"only one class, {only}, so far; if only it is reported, see --default-label",
            )
        for field in summary["fields"]:
            name = field["name"]
            remedy = f"unless that is intended, leave it out with --feature {quote(name + '=ignore')}"
            if field["information"] >= _TELLTALE_INFORMATION:
                yield ("leak", name), f"the field {quote(name)} gives the label away; {remedy}"
            if "distinct" not in field and self._rises[name] >= _TELLTALE_RISES and name not in self._fell:
                yield ("rising", name), f"the number {quote(name)} only ever rises, like a counter; {remedy}"


def _leaves(event: Event, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in event.items():
        if type(value) is not dict:
            yield f"{prefix}{key}", value
        elif len(prefix) < 100:
            yield from _leaves(value, f"{prefix}{key}.")


def _look_alikes(labels: list[str]) -> Iterator[tuple[str, str]]:
    """Labels compare exactly, so "Spam" is a class of its own. Single letters may well be meant so."""
    first: dict[str, str] = {}
    for label in labels:
        plain = unicodedata.normalize("NFKC", label).casefold().strip().rstrip(".")
        if len(plain) > 1 and first.setdefault(plain, label) != label:
            yield first[plain], label
