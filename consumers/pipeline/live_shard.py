"""One shard at work: its offsets, its replay after a restart, and whether it needs saving. No I/O."""

import logging

from ..daemon.options import Options
from ..errors import ConsumerError
from ..records import Batch, Offsets, Partition
from ..state.shard import Shard
from .late_labels import LateLabels
from .step import Outcome, Step

log = logging.getLogger("streamnb")


class Runner:
    """`shard.offsets` is what has been applied. `positions` is what has been read, and trails it in a replay."""

    def __init__(self, shard: Shard, step: Step, options: Options, label_counts: dict[str, int]) -> None:
        self.shard = shard
        self.positions: Offsets = shard.offsets | dict(shard.join.reread)
        self.dirty = False
        self.late = LateLabels(step, shard, options, label_counts) if options.label_topic else None
        self._step = step
        self._held: list[Batch] = []
        self.replaying = True
        self._finish_replay()

    def run(self, batch: Batch) -> list[tuple[Partition, Outcome]]:
        partition = batch.partition
        if batch.records and batch.records[0][0] < self.positions[partition]:
            batch = batch.split(self.positions[partition])[1]
        if batch.end <= self.positions[partition]:
            return []
        self.positions[partition] = batch.end
        if not self.replaying:
            return [self._apply(batch)]
        assert self.late is not None
        old, new = batch.split(self.shard.offsets[partition])
        self.late.run(old, replaying=True)
        # New records wait until the whole join is as it was.
        if new.end > self.shard.offsets[partition]:
            self._held.append(new)
        return self._finish_replay()

    def _finish_replay(self) -> list[tuple[Partition, Outcome]]:
        if any(self.positions[p] < offset for p, offset in self.shard.offsets.items()):
            return []
        self.replaying = False
        if self.late:
            self.late.join.resume()
        held, self._held = self._held, []
        return [self._apply(batch) for batch in held]

    def _apply(self, batch: Batch) -> tuple[Partition, Outcome]:
        outcome = self.late.run(batch, replaying=False) if self.late else self._step.run(batch, self.shard.model)
        self.shard.offsets[batch.partition] = batch.end
        self.dirty = True
        return batch.partition, outcome

    def expire(self, limit: int) -> Outcome | None:
        if self.late is None or self.replaying:
            return None
        before = self.late.join.size
        outcome = self.late.expire(limit)
        self.dirty |= self.late.join.size != before
        return outcome

    def to_pause(self, ends: Offsets, limit: int) -> set[Partition]:
        if self.replaying:
            return {p for p, offset in self.shard.offsets.items() if self.positions[p] >= offset}
        return self.late.ahead(ends) if self.late and self.late.join.size > limit / 4 else set()

    def to_bytes(self) -> bytes:
        if self.late and not self.replaying:
            self.shard.join = self.late.join.mark(self.shard.offsets)
        return self.shard.to_bytes()


def align(shard: Shard, topic_ids: dict[str, str], starts: Offsets, ends: Offsets, accept_gap: bool) -> None:
    """Make sure that the shard's offsets still mean what they did. `starts` has all its partitions."""

    def gap(problem: str, remedy: str) -> None:
        if not accept_gap:
            raise ConsumerError(f"{problem}; --accept-gap {remedy}")
        log.warning("%s; accepted by --accept-gap", problem)

    reread = shard.offsets | dict(shard.join.reread)
    is_new = not shard.offsets
    for topic, topic_id in topic_ids.items():
        if shard.topic_ids.get(topic, topic_id) != topic_id:
            gap(f"the topic {topic} was deleted and re-created", "keeps the model and reads the new topic")
            fresh = {p: offset for p, offset in starts.items() if p.topic == topic}
            shard.offsets = {p: offset for p, offset in shard.offsets.items() if p.topic != topic} | fresh
            shard.join.closed = [entry for entry in shard.join.closed if entry[0].topic != topic]
            reread = {p: offset for p, offset in reread.items() if p.topic != topic} | fresh
    shard.topic_ids = topic_ids
    for partition, start in starts.items():
        applied = shard.offsets.setdefault(partition, start if is_new else 0)
        needed = reread.setdefault(partition, applied)
        if applied > ends[partition]:
            gap(
                f"{partition} ends at {ends[partition]}, before the saved offset {applied}",
                "goes on from its end",
            )
            shard.offsets[partition] = reread[partition] = ends[partition]
        elif needed < start:
            gap(
                f"retention removed offsets {needed} to {start - 1} of {partition}, which are needed",
                "skips them",
            )
            shard.offsets[partition], reread[partition] = max(applied, start), start
    shard.join.reread = sorted((p, offset) for p, offset in reread.items() if offset < shard.offsets[p])
