"""When each check runs, and the upkeep of what it has posted."""

from collections.abc import Iterable

from streamnb._hosting import Model, arguments_of, label_text, size_of, summarise

from ...events.reserved_fields import ReservedFields
from ...outcome import Outcome
from ...pipeline.options import ClassOptions, LabelOptions
from ...records import Partition
from ..warnings import Warnings
from .classes import class_findings, look_like_ids
from .finding import Finding
from .leaks import leaks
from .names import unmatched_features
from .supply import LabelSupply
from .values import FirstEvents

_FIRST_REVIEW = 1000
_LEARNT_TO_JUDGE_FIELDS = 200
_CLASSES_REVIEWED_EVERY = 10_000


class Advisor:
    """Fields are reviewed after 1,000 events or labels and each time their number doubles, and classes when one
    comes or goes, so it costs next to nothing. `labels` may be left out where `fields` has those options too."""

    def __init__(
        self, model: Model, fields: ReservedFields, warnings: Warnings, labels: ClassOptions | None = None
    ) -> None:
        options = labels or fields
        self._model = model
        self._label = fields.label
        self._reserved = fields.paths
        self._warnings = warnings
        self._are_listed = isinstance(options, ClassOptions) and options.classes is not None
        self._supply = LabelSupply(fields.label, options if isinstance(options, LabelOptions) else LabelOptions())
        self._first_events = FirstEvents(model)
        self._posted: dict[str, set[tuple[str, str]]] = {}  # by check
        self._events_due = self._learned_due = _FIRST_REVIEW
        self._learned_when_due = 0
        self._classes_reviewed = (0, 0)

    def wants_events(self, partition: Partition) -> bool:
        return self._first_events.wants(partition)

    def watch(self, outcome: Outcome) -> None:
        self._first_events.watch(outcome)
        self._supply.watch(outcome)

    def review(self, events: int, learned: int, force: bool = False, waiting: int = 0) -> None:
        self._post("supply", self._supply.absence(events, learned, waiting))
        due = force or events >= self._events_due or learned >= self._learned_due
        classes = size_of(self._model)["classes"], learned // _CLASSES_REVIEWED_EVERY
        if due:
            self._learned_when_due = learned
        if due or classes != self._classes_reviewed:
            self._classes_reviewed = classes
            self._post("classes", self._of_classes())
        if due:
            self._events_due, self._learned_due = (max(2 * count, _FIRST_REVIEW) for count in (events, learned))
            self._post("fields", self._of_fields(learned))

    def state(self) -> list[list[str]]:
        """What is posted, each with its check, so that after `restore` that check can take it down."""
        texts = self._warnings.posted()
        return [
            [check, *key, texts[key]]
            for check, keys in self._posted.items()
            for key in sorted(keys)
            if key in texts
        ]

    def restore(self, state: list[list[str]]) -> None:
        """In place of what is posted now."""
        for check in sorted({*self._posted, *(entry[0] for entry in state)}):
            self._post(check, [Finding(*entry[1:]) for entry in state if entry[0] == check])

    def _weights(self) -> tuple[dict[str, float], int]:
        """Each class's weight, by its text, and the most classes that there may be."""
        weights = {label_text(label): weight for label, weight in self._model.class_counts.items()}
        return weights, arguments_of(self._model)["max_classes"]

    def _of_classes(self) -> Iterable[Finding]:
        weights, limit = self._weights()
        yield from self._supply.one_class(weights, self._learned_when_due)
        if not self._are_listed:
            yield from class_findings(weights, limit, self._label)

    def _of_fields(self, learned: int) -> Iterable[Finding]:
        yield from self._first_events.numbers_as_text()
        # Any field at all seems to explain ids.
        can_judge = learned >= _LEARNT_TO_JUDGE_FIELDS and not look_like_ids(*self._weights())
        if can_judge or arguments_of(self._model).get("features"):
            summary = summarise(self._model)
            yield from unmatched_features(summary, self._reserved)
            if can_judge:
                yield from leaks(summary)
                yield from self._first_events.counters(summary)

    def _post(self, check: str, findings: Iterable[Finding]) -> None:
        """What this check no longer finds is taken down."""
        texts = {(finding.kind, finding.subject): finding.text for finding in findings}
        for key in self._posted.get(check, set()) - texts.keys():
            self._warnings.clear(key)
        for key, text in texts.items():
            self._warnings.post(key, text)
        self._posted[check] = set(texts)
