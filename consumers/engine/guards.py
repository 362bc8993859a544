"""When most records or labels are lost, the set-up is wrong, and going on would teach a wrong model."""

import collections

from ..outcome import Outcome
from .join_mark import JoinMark

REJECT_WINDOW = 1000
LEAST_RECORDS = 100
_LEAST_EXCESS = 5  # of late labels over the share allowed; labels may be far rarer than records


def check_lateness(mark: JoinMark, outcome: Outcome, max_share: float) -> str | None:
    """The problem, if over that share of recent labels came too late. The counts are saved, as labels may be rare.

    Labels for events that were never read do not count: the topic may be shared, or begin earlier.
    A run of one tenant's counts once, so that it cannot stop all the others.
    """
    late = outcome.late_labels.get("too_late", 0) - outcome.late_again
    labels = late + outcome.repeated_labels
    labels += sum(outcome.late_labels.get(name, 0) for name in ("joined", "corrected", "withdrawn"))
    kept = (1 - 1 / REJECT_WINDOW) ** labels
    mark.recent_labels, mark.recent_late = mark.recent_labels * kept + labels, mark.recent_late * kept + late
    if late and mark.recent_late >= max_share * mark.recent_labels + _LEAST_EXCESS:
        return (
            f"{mark.recent_late:.0f} of the last {mark.recent_labels:.0f} labels came when their event's wait had "
            "ended, and taught nothing: lengthen --label-wait. Events that got a default in their place keep it, "
            "unless you roll back or begin a new state"
        )
    return None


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
    """`add` gives the problem if over that share of a topic's latest records was rejected.

    A run of one tenant's rejects counts once, so that it cannot stop all the others.
    """

    def __init__(self, max_share: float) -> None:
        self._max_share = max_share
        self._last_tenant: str | None = None
        self._windows: dict[str, _Window] = collections.defaultdict(_Window)

    def add(self, outcome: Outcome) -> str | None:
        # In a join, an event can be rejected long after it was read, so a topic may have rejects alone.
        for topic in dict.fromkeys([*outcome.records, *(reject.partition.topic for reject in outcome.rejects)]):
            rejects = [reject for reject in outcome.rejects if reject.partition.topic == topic]
            window, records = self._windows[topic], max(outcome.records[topic] - len(rejects), 0)
            rejects = [reject for reject in rejects if self._counts(reject.tenant)]
            if records := records + len(rejects):
                window.add(records, len(rejects))
            if rejects and window.records >= LEAST_RECORDS and window.rejects > self._max_share * window.records:
                last = rejects[-1]
                return (
                    f"{window.rejects} of the last {window.records} records of {topic} were rejected, above "
                    f"--max-reject-share {self._max_share:g}; the last was {last.position}: {last.detail}"
                )
        return None

    def _counts(self, tenant: str | None) -> bool:
        is_again, self._last_tenant = tenant == self._last_tenant, tenant or self._last_tenant
        return tenant is None or not is_again
