"""The shards that this process holds: bringing them to life, and feeding them."""

from collections.abc import Iterable

from ..kafka import ports
from ..kafka.ports import Topics
from ..monitoring.warnings import Warnings
from ..pipeline.late.advice import review_skew
from ..pipeline.late.shard import JoiningShard
from ..pipeline.late.store import Store
from ..pipeline.late.tables import Spill
from ..pipeline.live_shard import InlineShard, LiveShard
from ..pipeline.step import Step
from ..records import Batch, Offsets, Partition
from ..state.alignment import align, align_rebuilding, missing_for_rebuilding
from ..state.shard import Shard
from .options import Options
from .ownership import Assignment
from .runtime import Runtime

_READ_AHEAD_BYTES = 64 << 20
_LEAST_READ_AHEAD = 1 << 20


class Holdings:
    def __init__(
        self, options: Options, step: Step, spill: Spill | None, runtime: Runtime, warnings: Warnings
    ) -> None:
        self.shards: dict[int, LiveShard] = {}
        self._holder_of: dict[Partition, LiveShard] = {}
        self._options = options
        self._step = step
        self._spill = spill
        self._clock = runtime.clock
        self._warnings = warnings

    def align(self, assignment: Assignment, topics: Topics, client: ports.Client) -> Offsets:
        """Check the shards against their topics. Returns the partitions' first offsets."""
        ids = {name: topic.id for name, topic in topics.items()}
        everywhere: Offsets = {}
        for shard, partitions in assignment.values():
            starts, ends = (client.offsets(partitions, earliest=earliest) for earliest in (True, False))
            align(shard, ids, starts, ends, self._options.accept_gap)
            everywhere |= starts
        return everywhere

    def take(self, shards: dict[int, Shard], starts: Offsets) -> None:
        for number, shard in shards.items():
            if self._spill is None:
                self.shards[number] = InlineShard(shard, self._step, self._options, self._clock)
            else:
                memory = self._options.max_waiting_bytes // len(shards)
                store = Store(self._spill.open(number, memory), memory)
                try:
                    self.shards[number] = self._joining(shard, store, starts)
                except BaseException:
                    store.close()
                    raise
        # Between two assignments there is an empty one, and the same shards mostly come back.
        if self._spill is not None and shards:
            self._spill.keep_only(shards)
        self._holder_of = {partition: live for live in self.shards.values() for partition in live.backlogs}

    def _joining(self, shard: Shard, store: Store, starts: Offsets) -> JoiningShard:
        options = self._options
        if not store.go_back_to(shard.join.version):
            shard.join.version = None
            align_rebuilding(shard, starts, options.accept_gap)
        elif missing := missing_for_rebuilding(shard, starts):
            advice = "to rebuild the waiting records if this disk is lost; raise it above twice --label-wait"
            self._warnings.post("short_retention", f"{missing[0]} {advice}")
        return JoiningShard(shard, self._step, store, options.topic, options, self._clock, self._warnings)

    def release(self) -> None:
        shards, self.shards, self._holder_of = self.shards, {}, {}
        for live in shards.values():
            live.close()

    def offer(self, batches: Iterable[Batch], goal: Offsets | None) -> None:
        for batch in batches:
            if live := self._holder_of.get(batch.partition):
                # Another worker may have gone past this one's goal, and a rebuilding must follow it there.
                applied = live.shard.offsets[batch.partition]
                limit = batch.end if goal is None else max(goal.get(batch.partition, 0), applied)
                live.backlogs[batch.partition].offer(batch if batch.end <= limit else batch.split(limit)[0])

    def full(self) -> set[Partition]:
        room = min(_READ_AHEAD_BYTES, self._options.max_waiting_bytes) // max(len(self._holder_of), 1)
        return {partition for live in self.shards.values() for partition in live.full(max(room, _LEAST_READ_AHEAD))}

    def has_work(self) -> bool:
        return any(live.has_work() for live in self.shards.values())

    def is_ready(self) -> bool:
        return all(live.is_ready() for live in self.shards.values())

    def waiting(self) -> tuple[int, int]:
        counts = [live.waiting() for live in self.shards.values()]
        return sum(events for events, _ in counts), sum(labels for _, labels in counts)

    def review(self) -> None:
        review_skew(self._step.served.model, self.waiting()[0], self._options, self._warnings)

    def positions(self) -> Offsets:
        """Each partition's next record to apply, or while the waiting records are rebuilt, to read again."""
        return {partition: live.backlogs[partition].next_offset for partition, live in self._holder_of.items()}

    def applied(self) -> Offsets:
        return {partition: live.shard.offsets[partition] for partition, live in self._holder_of.items()}
