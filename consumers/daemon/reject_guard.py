"""The share of rejects among each topic's latest records."""

import collections

from ..outcome import Outcome

REJECT_WINDOW = 1000
LEAST_RECORDS = 100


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
    """Notices when most of a topic's latest records are rejected, which means a wrong set-up, not bad records."""

    def __init__(self, max_share: float) -> None:
        self._max_share = max_share
        self._windows: dict[str, _Window] = collections.defaultdict(_Window)

    def add(self, outcome: Outcome) -> str | None:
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
