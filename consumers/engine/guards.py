"""When most records or labels are lost, the set-up is wrong, and going on would teach a wrong model."""

import collections

from ..outcome import Outcome

REJECT_WINDOW = 1000
LEAST_RECORDS = 100
_LEAST_EXCESS = 5  # of late labels over the share allowed; labels may be far rarer than records


class _Window:
    def __init__(self) -> None:
        self._batches: collections.deque[tuple[int, int]] = collections.deque()
        self.records = self.rejects = 0

    def add(self, records: int, rejects: int) -> None:
        self._batches.append((records, rejects))
        self.records += records
        self.rejects += rejects
        while self.records - self._batches[0][0] >= REJECT_WINDOW:
            old_records, old_rejects = self._batches.popleft()
            self.records -= old_records
            self.rejects -= old_rejects


class RejectGuard:
    """`add` gives the problem if over that share of recent records was rejected, or of labels too late."""

    def __init__(self, max_share: float) -> None:
        self._max_share = max_share
        self._windows: dict[str, _Window] = collections.defaultdict(_Window)
        self._labels = _Window()

    def add(self, outcome: Outcome) -> str | None:
        return self.check_rejects(outcome) or self.check_labels(outcome)

    def check_labels(self, outcome: Outcome) -> str | None:
        """Labels for events that were never read do not count: the topic may be shared, or begin earlier."""
        late, window = outcome.late_labels.get("too_late", 0), self._labels
        if labels := late + sum(outcome.late_labels.get(name, 0) for name in ("joined", "corrected", "withdrawn")):
            window.add(labels, late)
        if late and window.rejects >= self._max_share * window.records + _LEAST_EXCESS:
            return (
                f"{window.rejects} of the last {window.records} labels came when their event's wait had ended, and "
                "taught nothing: lengthen --label-wait. Events that got a default in their place keep it, unless "
                "you roll back or begin a new state; --max-reject-share 1 goes on as it is"
            )
        return None

    def check_rejects(self, outcome: Outcome) -> str | None:
        # In a join, an event can be rejected long after it was read, so a topic may have rejects alone.
        for topic in dict.fromkeys([*outcome.records, *(reject.partition.topic for reject in outcome.rejects)]):
            rejects = [reject for reject in outcome.rejects if reject.partition.topic == topic]
            window = self._windows[topic]
            if records := max(outcome.records[topic], len(rejects)):
                window.add(records, len(rejects))
            if rejects and window.records >= LEAST_RECORDS and window.rejects > self._max_share * window.records:
                last = rejects[-1]
                return (
                    f"{window.rejects} of the last {window.records} records of {topic} were rejected, above "
                    f"--max-reject-share {self._max_share:g}; the last was {last.position}: {last.detail}"
                )
        return None
