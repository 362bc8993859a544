"""One shard at work whose events bring their own labels, and whose model has a history."""

from ..engine.backlog import Backlog, HasTime
from ..outcome import Outcome
from .live_shard import LiveShard


class OrderedShard(LiveShard):
    """The oldest record comes first. If partitions took turns, an entity would know its future from another."""

    def _apply(self, outcome: Outcome, has_time: HasTime) -> None:
        while (backlog := self._next()) is not None:
            self.engine.take(self.engine.next_case(backlog, has_time), outcome)
            backlog.cases.popleft()
            outcome.records[backlog.partition.topic] += 1
            if not has_time():
                return

    def _next(self) -> Backlog | None:
        """None also while a partition is known to have more, as that may be older."""
        ready = []
        for partition, backlog in self.backlogs.items():
            if self._can_go_on(backlog):
                ready.append(backlog)
            elif backlog.end < self._ends.get(partition, 0):
                return None
        return min(ready, key=lambda backlog: (backlog.cases or backlog.records)[0].timestamp, default=None)

    def has_work(self) -> bool:
        return self._next() is not None
