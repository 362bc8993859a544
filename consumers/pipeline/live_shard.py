"""One shard at work: the records that it has yet to apply, and whether it needs saving."""

from collections.abc import Iterable

from ..clock import Clock
from ..events.reserved_fields import not_in_future
from ..outcome import Outcome
from ..records import Offsets, Partition
from ..state.shard import Shard
from .backlog import Backlog, HasTime
from .inline_labels import InlineLabels
from .label_filter import LabelFilter
from .options import LabelOptions
from .step import Step

_IN_FUTURE = (
    "some events are dated in the future, so they are learnt as of now; "
    "if one is a table's row that later changes, it is not unlearnt exactly"
)


class LiveShard:
    """`shard.offsets` is what has been applied."""

    def __init__(self, shard: Shard, backlogs: Iterable[Backlog]) -> None:
        self.shard = shard
        self.backlogs = {backlog.partition: backlog for backlog in backlogs}
        self.dirty = shard.changed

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
        raise NotImplementedError

    def has_work(self) -> bool:
        """Whether `work` could do more without new records."""
        return any(backlog.records for backlog in self.backlogs.values())

    def is_ready(self) -> bool:
        return True

    def full(self, room: int) -> set[Partition]:
        return {partition for partition, backlog in self.backlogs.items() if backlog.is_full(room)}

    def waiting(self) -> tuple[int, int]:
        """How many events wait for a label, and how many labels for an event."""
        return 0, 0

    def note_ends(self, ends: Offsets, final: bool) -> None:
        """Takes end offsets fetched just now, or those that the run stops at."""

    def prepare_checkpoint(self) -> None:
        """Bring `shard` up to date."""

    def checkpoint_saved(self) -> None:
        """The one that was prepared last."""

    def close(self) -> None:
        pass


class InlineShard(LiveShard):
    """Events bring their own labels, so the partitions simply take turns."""

    def __init__(self, shard: Shard, step: Step, options: LabelOptions, clock: Clock) -> None:
        super().__init__(shard, [Backlog(*start) for start in sorted(shard.offsets.items())])
        self._step = step
        self._clock = clock
        labels = LabelFilter(options.rules(), shard.renames)
        self._source = InlineLabels(step, step.served.teacher(shard.model), labels, self._moment)

    def _moment(self, seconds: float) -> float:
        moment = not_in_future(seconds, self._clock.time())
        if moment != seconds:
            self._step.reader.warn(_IN_FUTURE)
        return moment

    def _apply(self, outcome: Outcome, has_time: HasTime) -> None:
        for partition, backlog in list(self.backlogs.items()):
            if backlog.records:
                self.backlogs[partition] = self.backlogs.pop(partition)  # to the back of the line
                self._step.run(backlog, self._source, outcome, has_time)
                if not has_time():
                    return
