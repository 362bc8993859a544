"""What a shard remembers of the tenants that it forgot, so that they stay forgotten. It holds no name."""

from collections.abc import Mapping

import msgspec

from streamnb._hosting import tenant_key

from ..cases import Case
from ..records import Offsets, Partition
from .backlog import Backlog


class Bar(msgspec.Struct):
    """The records of a tenant that were written before the one that asked to forget it.

    They are those that had been applied, and those that other partitions held with no later timestamp.
    Offsets go by the partition's text.
    """

    owner: int
    partition: str
    timestamp: int
    applied: dict[str, int]
    ends: dict[str, int] | None = None  # None until the broker is next asked

    def covers(self, partition: str, offset: int, timestamp: int) -> bool:
        if offset < self.applied.get(partition, 0):
            return True
        was_there = self.ends is None or offset < self.ends.get(partition, 0)
        return was_there and partition != self.partition and timestamp <= self.timestamp


class ErasureMark(msgspec.Struct):
    count: int = 0  # of the checkpoints so far that followed a forgetting
    pending: list[float] = []  # the times of the last of those, until --keep has passed
    bars: list[Bar] = []

    @property
    def expired(self) -> int:
        """A checkpoint with a lower `count` holds a tenant that may no longer be kept."""
        return self.count - len(self.pending)

    def restart_topic(self, topic: str) -> None:
        for bar in self.bars:
            bar.applied, bar.ends = (
                {name: at for name, at in (offsets or {}).items() if not name.startswith(f"{topic}/")}
                for offsets in (bar.applied, bar.ends)
            )


class Erasures:
    """`backlogs` are the shard's, and tell how far it has come."""

    def __init__(self, mark: ErasureMark, keep: float) -> None:
        self.backlogs: Mapping[Partition, Backlog] = {}
        self.has_new = False  # since the last checkpoint
        self._mark, self._keep = mark, keep
        self._bars = {bar.owner: bar for bar in mark.bars}
        # A run may have ended before it removed all that it should.
        self._saves_again = mark.count > 0

    def bar(self, case: Case) -> None:
        applied = {str(partition): backlog.next_offset for partition, backlog in self.backlogs.items()}
        owner = tenant_key(case.tenant)
        self._bars[owner] = Bar(owner, str(case.partition), case.record.timestamp, applied)

    def bars(self, case: Case) -> bool:
        bar = self._bars.get(tenant_key(case.tenant)) if self._bars else None
        return bar is not None and bar.covers(str(case.partition), case.record.offset, case.record.timestamp)

    def note_ends(self, ends: Offsets) -> None:
        for bar in self._bars.values():
            if bar.ends is None:
                bar.ends = {str(partition): ends.get(partition, 0) for partition in self.backlogs}

    def needs_checkpoint(self, now: float) -> bool:
        """Older checkpoints go only when a new one is saved, which an idle shard would never do."""
        return self._saves_again or any(time + self._keep <= now for time in self._mark.pending[:1])

    def note_checkpoint(self, now: float, reread: Offsets) -> None:
        """No record before `reread` is ever read again."""
        mark, expired = self._mark, self._mark.expired
        mark.count += self.has_new
        mark.pending = [time for time in mark.pending + [now] * self.has_new if time + self._keep > now]
        # When all older ones go, a second checkpoint is wanted in case this one is damaged.
        self.has_new, self._saves_again = False, mark.expired > expired
        firsts = {str(partition): offset for partition, offset in reread.items()}
        mark.bars = [
            bar
            for bar in self._bars.values()
            if bar.ends is None
            or any(at < max(bar.applied.get(name, 0), bar.ends.get(name, 0)) for name, at in firsts.items())
        ]
        self._bars = {bar.owner: bar for bar in mark.bars}
