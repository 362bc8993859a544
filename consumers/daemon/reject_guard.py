"""The share of rejects among the latest records."""

import collections

from ..outcome import Outcome

REJECT_WINDOW = 1000


class RejectGuard:
    """Notices when most of the latest records are rejected, which means a wrong set-up, not bad records."""

    def __init__(self, max_share: float) -> None:
        self._max_share = max_share
        self._batches: collections.deque[tuple[int, int]] = collections.deque()
        self._records = self._rejects = 0

    def add(self, outcome: Outcome) -> str | None:
        rejects = len(outcome.rejects)
        records = outcome.records.total()
        if not records:
            return None
        self._batches.append((records, rejects))
        self._records += records
        self._rejects += rejects
        while self._records - self._batches[0][0] >= REJECT_WINDOW:
            old_records, old_rejects = self._batches.popleft()
            self._records -= old_records
            self._rejects -= old_rejects
        if not rejects or self._records < REJECT_WINDOW or self._rejects <= self._max_share * self._records:
            return None
        last = outcome.rejects[-1]
        return (
            f"{self._rejects} of the last {self._records} records were rejected, above --max-reject-share "
            f"{self._max_share:g}; the last was {last.position}: {last.detail}"
        )
