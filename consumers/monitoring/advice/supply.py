"""Whether labels come, and of more than one class."""

import collections
from collections.abc import Collection, Iterator

from streamnb._hosting import quote

from ...outcome import Outcome
from ...pipeline.options import LabelOptions
from .finding import Finding

_PATIENCE = 1000
_LEARNT_OF_ONE_CLASS = 200


class LabelSupply:
    """An event that is still waiting for its label says nothing about the set-up."""

    def __init__(self, label: str, options: LabelOptions) -> None:
        self._label = label
        self._options = options
        self._late: collections.Counter[str] = collections.Counter()
        self._passed_over = False
        self._first_unlabelled = 0

    def watch(self, outcome: Outcome) -> None:
        self._late.update(outcome.late_labels)
        self._passed_over |= outcome.skipped_labels > 0

    def absence(self, events: int, learned: int, waiting: int) -> Iterator[Finding]:
        is_late, where = bool(self._options.label_topic), quote(self._label)
        unlabelled = self._late["expired"] if is_late else events - waiting
        if learned or self._late["joined"] or self._passed_over or unlabelled < _PATIENCE:
            return
        self._first_unlabelled = self._first_unlabelled or unlabelled
        question = (
            f"do labels come within --label-wait, under their events' keys, at {where}"
            if is_late
            else f"is it at {where}"
        )
        text = f"no label in the first {self._first_unlabelled} events, so nothing is learnt; {question}?"
        yield Finding("no_label", "", text)

    def one_class(self, classes: Collection[str], learned: int) -> Iterator[Finding]:
        if len(classes) != 1 or learned < _LEARNT_OF_ONE_CLASS:
            return
        if not self._options.fills_in:
            remedy = "if only it is reported, see --default-label"
        elif self._late["defaulted"] or self._late["confirmed"]:
            remedy = "do the others' labels come within --label-wait, under their events' keys?"
        else:
            return  # the other class is learnt when the first waits end
        yield Finding("one_class", "", f"only one class, {quote(next(iter(classes)))}, so far; {remedy}")
