"""One shard at work: the records that it has yet to apply, and whether it needs saving."""

from collections.abc import Iterable

from ..engine.backlog import Backlog, HasTime
from ..engine.engine import Engine
from ..engine.stray_times import FOLLOWERS
from ..outcome import Outcome
from ..records import Offsets, Partition
from ..state.shard import Shard


class LiveShard:
    """Its events bring their own labels, so the partitions take turns. `shard.offsets` is what was applied."""

    def __init__(self, shard: Shard, engine: Engine, backlogs: Iterable[Backlog]) -> None:
        self.shard = shard
        self.engine = engine
        self.backlogs = {backlog.partition: backlog for backlog in backlogs}
        self.dirty = shard.changed
        self._ends: Offsets = {}
        if engine.erasures is not None:
            engine.erasures.backlogs = self.backlogs
        engine.last_label = engine.preparer.labels.renamed(shard.join.last_label)

    def work(self, outcome: Outcome, has_time: HasTime) -> None:
        """Apply records while there is time. Whatever it raises, it stops between two records."""
        try:
            self._apply(outcome, has_time)
        finally:
            for partition, backlog in self.backlogs.items():
                if backlog.next_offset > self.shard.offsets[partition]:
                    self.shard.offsets[partition] = backlog.next_offset
                    self.dirty = True

    def _apply(self, outcome: Outcome, has_time: HasTime) -> None:
        for partition, backlog in list(self.backlogs.items()):
            if self._can_go_on(backlog):
                self.backlogs[partition] = self.backlogs.pop(partition)  # to the back of the line
                self.engine.run(backlog, outcome, has_time, self._spare(backlog))
                if not has_time():
                    return

    def _spare(self, backlog: Backlog) -> int:
        """A time is judged by those after it, so the last records wait while more are known to be on their way."""
        is_due = self.engine.moments is not None and backlog.end < self._ends.get(backlog.partition, 0)
        return FOLLOWERS if is_due and not backlog.was_full else 0

    def _can_go_on(self, backlog: Backlog) -> bool:
        return len(backlog.cases) + len(backlog.records) > self._spare(backlog)

    def has_work(self) -> bool:
        """Whether `work` could do more without new records."""
        return any(map(self._can_go_on, self.backlogs.values()))

    def is_ready(self) -> bool:
        return True

    def full(self, room: int) -> set[Partition]:
        return {partition for partition, backlog in self.backlogs.items() if backlog.is_full(room)}

    def waiting(self) -> tuple[int, int]:
        """How many events wait for a label, and how many labels for an event."""
        return 0, 0

    def note_ends(self, ends: Offsets, final: bool) -> None:
        """Takes end offsets fetched just now, or those that the run stops at."""
        self._ends = ends
        if self.engine.erasures is not None:
            self.engine.erasures.note_ends(ends)

    def needs_saving(self, now: float) -> bool:
        erasures = self.engine.erasures
        return self.dirty or (erasures is not None and self.is_ready() and erasures.needs_checkpoint(now))

    def prepare_checkpoint(self) -> None:
        """Bring `shard` up to date."""
        mark, label = self.shard.join, self.engine.last_label
        mark.last_label = label if isinstance(label, str | int | float) else None
        if self.engine.policy is None:
            mark.moments.strays = []  # no record that was applied is read again
        if self.engine.erasures is not None:
            self.engine.erasures.note_checkpoint(self.shard.saved_at or 0.0, self.shard.offsets | dict(mark.reread))

    def checkpoint_saved(self, kept_since: float) -> None:
        """The one that was prepared last. None from before that time is kept."""
