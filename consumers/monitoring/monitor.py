"""The figures of a run, updated once a batch and read by the report, the page and the metrics."""

import collections
import threading
import time
from typing import Any

from ..errors import CAUSES
from ..pipeline.step import Outcome, Step
from .advice import Advisor
from .health import Health
from .scoreboard import Scoreboard

_HISTORY_POINTS = 600
_RATE_POINTS = 5
_CONFUSION_CLASSES = 12
LABEL_OUTCOMES = ("joined", "corrected", "withdrawn", "defaulted", "expired", "unmatched", "evicted")


class Monitor:
    """Counts are of this process's work, so records that it reads again after a failure count again."""

    def __init__(self, step: Step, health: Health | None = None) -> None:
        self.step = step
        self.health = health or Health()
        self.advisor = Advisor(step)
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

    def add(self, outcome: Outcome) -> None:
        with self._lock:
            self.events += len(outcome.answers) + len(outcome.rejects)
            self.learned += outcome.learned
            self._scoreboard.add(outcome.scored)
            for reject in outcome.rejects:
                self.rejected[reject.cause] += 1
                self._recent_rejects.append(
                    {"position": reject.position, "cause": reject.cause, "detail": reject.detail}
                )
        self.advisor.review(self.events - sum(self.rejected.values()), self.learned)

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
                **self._scoreboard.overall(),
                "classes": self._scoreboard.by_class(),
                "rejected_by_cause": {cause: count for cause, count in self.rejected.items() if count},
                "late_labels": dict(self.late_labels),
                "warnings": list(self.advisor.warnings.values()),
                "seconds": time.monotonic() - self._started,
            }

    def status(self) -> dict[str, Any]:
        report, model = self.report(), self.step.model
        engine = model._core.main_engine()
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
                "model": {
                    "kind": model._kind,
                    "classes": engine.classes.size,
                    "fields": len(engine.fields.stored),
                    "tokens": engine.token_count,
                },
            }
