"""The figures of a run, updated once a batch and read by the report, the page and the metrics."""

import collections
import logging
import threading
import time
from typing import Any

from streamnb._hosting import ServedModel, kind_of, size_of

from ..errors import CAUSES
from ..events.reserved_fields import ReservedFields
from ..outcome import LABEL_OUTCOMES, Outcome
from .advice import Advisor
from .health import Health
from .scoreboard import Scoreboard
from .warnings import Warnings

log = logging.getLogger("streamnb")

_HISTORY_POINTS = 600
_RATE_POINTS = 5
_CONFUSION_CLASSES = 12


class Monitor:
    """Counts are of this process's work, so records that it reads again after a failure count again."""

    def __init__(self, served: ServedModel, fields: ReservedFields, health: Health | None = None) -> None:
        self._served = served
        self.warnings = Warnings()
        self.health = health or Health()
        self._advisor = Advisor(served.model, fields, self.warnings)
        self._outage: str | None = None
        self.skipped = self.skipped_labels = 0
        self.restored = False
        self.events = self.learned = 0
        self.rejected = dict.fromkeys(CAUSES, 0)
        self.late_labels = dict.fromkeys(LABEL_OUTCOMES, 0)
        self.waiting_events = self.waiting_labels = 0
        self.lag: int | None = None
        self.checkpointed_at: float | None = None
        self.checkpoint_bytes = 0
        self._started = time.monotonic()
        self._scoreboard = Scoreboard()
        self._recent_rejects: collections.deque[dict[str, Any]] = collections.deque(maxlen=20)
        self._history: collections.deque[dict[str, Any]] = collections.deque(maxlen=_HISTORY_POINTS)
        self._lock = threading.Lock()

    def add(self, outcome: Outcome, shard: int = 0) -> None:
        self._advisor.watch(outcome)
        with self._lock:
            self.events += outcome.answered + len(outcome.rejects)
            self.skipped += outcome.skipped
            self.skipped_labels += outcome.skipped_labels
            for name, count in outcome.late_labels.items():
                self.late_labels[name] += count
            self.learned += outcome.learned
            scored = outcome.scored
            self._scoreboard.add(
                list(zip(scored.labels, zip(scored.predictions, scored.probabilities, strict=True), strict=True))
            )
            for reject in outcome.rejects:
                self.rejected[reject.cause] += 1
                self._recent_rejects.append(
                    {"position": reject.position, "cause": reject.cause, "detail": reject.detail}
                )
        self._advisor.review(self.events - sum(self.rejected.values()), self.learned)

    def review(self) -> None:
        """Look for problems now, as at the end of a file."""
        self._advisor.review(self.events, self.learned, force=True)

    def note_restored(self) -> None:
        self.restored = True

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
        self._outage, self.lag = outage, lag
        self.mark()

    def sections(self, shard: int) -> dict[str, bytes]:
        """What to save with the shard."""
        return {}

    def restore(self, shard: int, sections: dict[str, bytes]) -> None:
        """The shard was loaded."""

    def drop(self, shard: int) -> None:
        """The shard was given up."""

    def mark(self) -> None:
        """Add a point to the history, at most once a second."""
        now = time.monotonic() - self._started
        if self._history and now - self._history[-1]["seconds"] < 0.95:
            return
        with self._lock:
            earlier = self._history[-min(_RATE_POINTS, len(self._history))] if self._history else None
            unchanged = earlier is not None and self._history[-1]["learned"] == self.learned
            scores = self._history[-1] if unchanged else self._scoreboard.recent()
            rate = (self.events - earlier["events"]) / (now - earlier["seconds"]) if earlier else 0.0
            counts = {"events": self.events, "learned": self.learned, "lag": self.lag}
            self._history.append(scores | counts | {"seconds": now, "events_per_second": rate})

    def report(self) -> dict[str, Any]:
        with self._lock:
            return {
                "events": self.events,
                "learned": self.learned,
                "rejected": sum(self.rejected.values()),
                "skipped": self.skipped,
                "skipped_labels": self.skipped_labels,
                **self._scoreboard.overall(),
                "classes": self._scoreboard.by_class(),
                "rejected_by_cause": {cause: count for cause, count in self.rejected.items() if count},
                "late_labels": dict(self.late_labels),
                "warnings": self.warnings.current(),
                "seconds": time.monotonic() - self._started,
            }

    def status(self) -> dict[str, Any]:
        report, model = self.report(), self._served.model
        read = self.late_labels["joined"] + self.late_labels["unmatched"]
        with self._lock:
            return report | {
                "healthy": self.health.healthy,
                "ready": self.health.ready,
                "events_per_second": self._history[-1]["events_per_second"] if self._history else 0.0,
                "lag": self.lag,
                "checkpoint_age_seconds": self.checkpointed_at and time.monotonic() - self.checkpointed_at,
                "checkpoint_bytes": self.checkpoint_bytes,
                "waiting_events": self.waiting_events,
                "waiting_labels": self.waiting_labels,
                "unmatched_share": self.late_labels["unmatched"] / read if read else None,
                "recent": self._scoreboard.recent(),
                "confusion": self._scoreboard.confusion(_CONFUSION_CLASSES),
                "recent_rejects": list(reversed(self._recent_rejects)),
                "history": list(self._history),
                "model": {"kind": kind_of(model), **size_of(model)},
            }
