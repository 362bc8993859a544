"""The figures of a run, updated once a batch and read by the report, the page and the metrics."""

import collections
import contextlib
import logging
import re
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any

from streamnb._hosting import ServedModel, kind_of, label_text, quote, shared_names, size_of

from ..decisions.decider import Decider
from ..decisions.options import RuleOptions
from ..decisions.score import positive_class
from ..errors import CAUSES
from ..events.answers import encode
from ..events.reserved_fields import ReservedFields
from ..outcome import LABEL_OUTCOMES, Outcome
from ..records import Reject
from ..sections import each_of, pack
from ..tenants import own_classes, tenant_path
from .advice import Advisor
from .health import Health
from .history import History
from .scoreboard import Scoreboard
from .warnings import Warnings

log = logging.getLogger("streamnb")

SECTION = "scores"
_MATRIX_CLASSES = 12
_WORST_CONFUSIONS = 30
_CONFUSIONS_OF_CLASS = 8
_REJECTS_KEPT = 20
_EXCERPT_LENGTH = 300
_TENANT_SCOPE = "only tenant, review and recent_rejects are this tenant's; all other figures cover all tenants"
_LAG_HOLDS_SECONDS = 3  # it is measured about once a second, by the thread that may get stuck


class Monitor:
    """Counts are of this process's work, so records that it reads again after a failure count again.

    Those under `lifetime` are saved with the shards, and so count each record once.
    """

    def __init__(
        self,
        served: ServedModel,
        fields: ReservedFields,
        health: Health | None = None,
        decider: Decider | None = None,
        warnings: Warnings | None = None,
    ) -> None:
        self._served = served
        self.decider = decider or Decider(RuleOptions())
        self.health = health or Health()
        self.warnings = warnings or Warnings()
        self._starting: str | None = "loading the model"
        self.events = self.learned = self.skipped = self.skipped_labels = self.answered = self.forgotten = 0
        self.rejected = dict.fromkeys(CAUSES, 0)
        self.late_labels = dict.fromkeys(LABEL_OUTCOMES, 0)
        self.waiting_events = self.waiting_labels = 0
        self._lag: int | None = None
        self._lag_at = 0.0
        self.checkpointed_at: float | None = None
        self.checkpoint_bytes = 0
        self._notices = self.warnings.part()
        self._declines = self.warnings.part()
        self._advisor = Advisor(served.model, fields, self.warnings.part())
        self._scoreboard = Scoreboard(
            self.decider.positive,
            self.decider.rule is not None,
            self._declines,
            bool(self.decider.options.unfamiliar),
        )
        self._history = History()
        self._recent_rejects: collections.deque[dict[str, Any]] = collections.deque(maxlen=_REJECTS_KEPT)
        self._outage: dict[str, Any] | None = None
        self._replica: dict[str, Any] | None = None
        self._has_ended = False
        self._lock = threading.RLock()

    def add(self, outcome: Outcome, shard: int = 0) -> None:
        if outcome.skipped and not self.skipped:
            log.info("records that a decoder or envelope passes over, or of a forgotten tenant, count as skipped")
        if outcome.skipped_labels and not self.skipped_labels:
            log.info("labels within --skip teach nothing; they count as skipped_labels")
        with self._lock:
            self.events += outcome.events
            self.learned += outcome.learned
            self.skipped += outcome.skipped
            self.skipped_labels += outcome.skipped_labels
            for name, count in outcome.late_labels.items():
                self.late_labels[name] += count
            self._scoreboard.add(outcome, shard, self._private_classes())
            for reject in outcome.rejects:
                self.rejected[reject.cause] += 1
            self._recent_rejects.extend(map(_described, outcome.rejects[-_REJECTS_KEPT:]))
            if outcome.forgotten:
                self._forget(outcome.forgotten)
        self._advise()

    def add_replayed(self, outcome: Outcome, shard: int = 0) -> None:
        """Work that was counted when it was first done, and that the restored shard's scores lack."""
        with self._lock:
            self._scoreboard.add(outcome, shard, self._private_classes())
            self._scoreboard.count_as_loaded(shard)

    def _private_classes(self) -> Callable[[str], bool] | None:
        """That of --positive is no secret, since an option names it."""
        model, positive = self._served.model, self.decider.positive
        if (listed := shared_names(model)) is None:
            return None
        shared = set(map(label_text, [*listed, *model.class_counts]))
        return lambda name: name not in shared and (positive is None or positive_class(positive, [name]) != name)

    def _forget(self, tenants: list[str | None]) -> None:
        """A record that could not be read may be theirs too, and so may a field that a warning names."""
        self.forgotten += len(tenants)
        kept = [reject for reject in self._recent_rejects if reject.get("tenant") not in (None, *tenants)]
        self._recent_rejects = collections.deque(kept, _REJECTS_KEPT)
        self._notices.replace({})
        self._advisor.restore([])

    def _advise(self, force: bool = False) -> None:
        unlabelled = 0 if self.skipped_labels else self.events - sum(self.rejected.values()) - self.waiting_events
        self._advisor.review(self.learned, unlabelled, self.late_labels, force)

    def note_notice(self, text: str) -> None:
        """From the model. Each of a worker's merged models says it anew, with figures of its own."""
        self._notices.post(re.sub(r"(?<![\w'])-?\d[\d.,e+-]*", "", text), text)

    def review(self) -> None:
        """Look for problems now, as at the end of a file."""
        self._advise(force=True)
        with self._lock:
            self._scoreboard.review(force=True)

    @property
    def restored(self) -> bool:
        return self._starting is None

    @property
    def lag(self) -> int | None:
        return self._lag if self._history.seconds() - self._lag_at <= _LAG_HOLDS_SECONDS else None

    def note_starting(self, activity: str) -> None:
        """What the process is doing until it first has its model. The figures say nothing of that model yet."""
        self._starting = self._starting and activity

    def note_restored(self) -> None:
        self._starting = None
        self.mark()

    def note_waiting(self, events: int, labels: int) -> None:
        self.waiting_events, self.waiting_labels = events, labels

    def note_checkpoint(self, size: int | None) -> None:
        """The saved state is current. The size is None if nothing had to be written."""
        self.checkpointed_at = time.monotonic()
        self.checkpoint_bytes = self.checkpoint_bytes if size is None else size

    def note_broker(self, lag: int | None, outage: str | None) -> None:
        """After each look at the broker, about once a second."""
        if outage and not self._outage:
            log.warning("waiting for the broker: %s", outage)
        elif self._outage and not outage:
            log.info("the broker is back")
        since = self._outage["since"] if self._outage else time.time()
        self._outage = {"since": since, "detail": outage} if outage else None
        self._lag, self._lag_at = None if outage else lag, self._history.seconds()
        self.mark()

    def note_answered(self, events: int) -> None:
        """Over HTTP."""
        self.answered += events

    def note_replica(self, figures: dict[str, Any]) -> None:
        """This process only reads its model."""
        self._replica = figures

    def note_ended(self) -> None:
        """No more events will come."""
        self._has_ended, self._lag, self._starting = True, None, None
        self.mark(force=True)

    def sections(self, shard: int) -> dict[str, bytes]:
        """What to save with the shard."""
        with self._lock:
            return {SECTION: pack([self._scoreboard.state(shard), self._advisor.state()])}

    def restore(self, shard: int, sections: Mapping[str, bytes], renames: Mapping[str, Any] | None = None) -> None:
        """The shard was loaded. `renames` leads from the names that classes once had to the classes."""
        saved = each_of(SECTION, sections)
        names = {old: label_text(new) for old, new in (renames or {}).items()}
        with self._lock:
            self._advisor.restore([told for _, advice in saved for told in advice])
            self._scoreboard.restore(shard, [scores for scores, _ in saved], lambda name: names.get(name, name))
            self._scoreboard.review()

    def rename(self, names: Mapping[str, str]) -> None:
        """These classes have got another spelling."""
        if names:
            with self._lock:
                self._scoreboard.rename(lambda name: names.get(name, name))

    def drop(self, shard: int) -> None:
        """The shard was given up."""
        with self._lock:
            self._scoreboard.drop(shard)

    def mark(self, force: bool = False) -> None:
        """Add a point to the history, at most once a second."""
        if force or self._history.is_due():
            with self._lock:
                self._scoreboard.review()
                counts = {"events": self.events, "learned": self.learned, "lag": self.lag}
                self._history.add(self._scoreboard.recent.basics() | counts | {"events_per_second": self._rate()})

    def _rate(self) -> float:
        return 0.0 if self._outage or self._has_ended else self._history.rate(self.events)

    def report(self) -> dict[str, Any]:
        with self._lock:
            scores = self._scoreboard
            run, lifetime = scores.of_run(), scores.of_lifetime()
            return {
                "events": self.events,
                "learned": self.learned,
                "rejected": sum(self.rejected.values()),
                "skipped": self.skipped,
                "skipped_labels": self.skipped_labels,
                **scores.measures(run, run),
                "classes": run.classes(),
                "rejected_by_cause": {cause: count for cause, count in self.rejected.items() if count},
                "late_labels": dict(self.late_labels),
                "waiting_events": self.waiting_events,
                "warnings": self.warnings.current(),
                "seconds": self._history.seconds(),
                "recent": scores.measures(scores.recent.tally(), lifetime),
                "lifetime": {name: lifetime.sums[name] for name in ("events", "learned", "rejected")}
                | scores.measures(lifetime, lifetime),
            }

    def status(self, tenant: str | None = None) -> dict[str, Any]:
        """For a tenant it adds that one's classes, and leaves out all that may quote another's records."""
        status, model = self._status(), self._served.model
        if not (path := tenant_path(model)):
            return status
        status["model"]["tenant_field"] = path
        if tenant is not None:
            classes = {label_text(label): weight for label, weight in own_classes(model, tenant).items()}
            rejects = [reject for reject in status["recent_rejects"] if reject.get("tenant") == tenant]
            own = {"name": tenant, "classes": classes, "scope": _TENANT_SCOPE}
            status = {"tenant": own} | status | {"recent_rejects": rejects, "warnings": []}
        return status

    def _status(self) -> dict[str, Any]:
        model = {"kind": kind_of(self._served.model), **size_of(self._served.model)}
        read = self.late_labels["joined"] + self.late_labels["unmatched"]
        with self._lock:
            report, scores = self.report(), self._scoreboard
            lifetime = scores.of_lifetime()
            report["recent"]["classes"] = scores.recent.classes()
            report["recent"]["tradeoff"] = scores.tradeoff(scores.recent.tally(), lifetime)
            report["lifetime"] |= {
                "classes": lifetime.classes(),
                "tradeoff": scores.tradeoff(lifetime, lifetime),
                "confusion": lifetime.matrix(_MATRIX_CLASSES),
                "worst_confusions": lifetime.worst_confusions(_WORST_CONFUSIONS),
                "taken_for": lifetime.taken_for(_CONFUSIONS_OF_CLASS),
            }
            return report | {
                "healthy": self.health.healthy,
                "ready": self.health.ready,
                "quality_has_fallen": any(key in self._declines for key in ("log_loss", "recall")),
                "starting": self._starting,
                "outage": self._outage,
                "ended": self._has_ended,
                "replica": self._replica,
                "http_predictions": self.answered,
                "events_per_second": self._rate(),
                "lag": self.lag,
                "checkpoint_age_seconds": self.checkpointed_at and time.monotonic() - self.checkpointed_at,
                "checkpoint_bytes": self.checkpoint_bytes,
                "waiting_labels": self.waiting_labels,
                "unmatched_share": self.late_labels["unmatched"] / read if read else None,
                "rule": self.decider.describe(),
                "confusion": scores.of_run().matrix(_MATRIX_CLASSES),
                "curve": scores.curve(),
                "recent_rejects": list(reversed(self._recent_rejects)),
                "history": list(self._history.points),
                "model": model,
            }


def _described(reject: Reject) -> dict[str, Any]:
    value = reject.record.value
    if isinstance(value, dict):
        with contextlib.suppress(TypeError, ValueError, RecursionError):
            value = encode(value)
    text = value[: 4 * _EXCERPT_LENGTH].decode(errors="replace") if isinstance(value, bytes) else quote(value)
    return {
        "position": reject.position,
        "cause": reject.cause,
        "detail": reject.detail,
        "time": time.time(),
        "record": text[:_EXCERPT_LENGTH] + "…" * (len(text) > _EXCERPT_LENGTH),
    } | ({} if reject.tenant is None else {"tenant": reject.tenant})
