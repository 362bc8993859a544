"""One shard at work with late labels: its rebuilding, its store's upkeep and its checkpoints."""

import collections
import itertools
import logging
from collections.abc import Iterator
from typing import Any

from streamnb._hosting import embed_of

from ..cases import Labelled
from ..clock import Clock
from ..engine.backlog import HasTime
from ..engine.engine import Engine
from ..engine.guards import check_lateness
from ..engine.label_filter import LabelFilter
from ..engine.stray_times import DAY, StreamTime, harmless_leap
from ..engine.waiting.store import Store
from ..errors import ConsumerError
from ..monitoring.warnings import Warnings
from ..outcome import Outcome
from ..records import Offsets
from ..state.shard import Shard
from .held_offsets import HeldOffsets
from .lane import Lane
from .live_shard import LiveShard
from .merge import Merge
from .options import Options

log = logging.getLogger("streamnb")

_LEAST_UNMATCHED = 100


class JoiningShard(LiveShard):
    """Unless the store has the checkpoint's version, the records that it held are read again before any new one."""

    def __init__(
        self, shard: Shard, engine: Engine, store: Store, options: Options, clock: Clock, warnings: Warnings
    ) -> None:
        assert engine.policy is not None
        mark, self._policy, self._join = shard.join, engine.policy, engine.policy.join
        self._rebuilding = mark.version is None
        starts = shard.offsets | dict(mark.reread) if self._rebuilding else shard.offsets
        lanes = [Lane(p, offset, p.topic != options.topic) for p, offset in sorted(starts.items())]
        super().__init__(shard, engine, lanes)
        self.held = HeldOffsets([] if self._rebuilding else mark.runs, self._join.wait)
        self._timestamps = StreamTime(mark.timestamps, max(harmless_leap(self._join.wait / 1000), DAY), clock.time)
        self._merge = Merge(lanes, engine, self._timestamps, self.held, mark.newest)
        self._labels = engine.preparer.labels
        self._reread_at_once = 32 if embed_of(shard.model) else 1  # an encoder wants batches; a decoder may be slow
        self.store = store
        self._options = options
        self._clock = clock
        self._warnings = warnings
        self._uncounted: Iterator[Any] | None = None
        self._counted = 0
        self._counts: collections.Counter[str] = collections.Counter()
        self._unfinished, self._has_garbage, self._is_purged = True, False, True
        if self._must_reread():
            log.info("reading the waiting records again from their topics, since they are not on this disk")

    def _must_reread(self) -> bool:
        return any(backlog.next_offset < self.shard.offsets[p] for p, backlog in self.backlogs.items())

    def _oldest(self) -> tuple[int, int]:
        return self._join.oldest_event, self._join.oldest_label

    def _apply(self, outcome: Outcome, has_time: HasTime) -> None:
        self._unfinished, oldest = True, self._oldest()
        try:
            while self._has_garbage:
                self._has_garbage = self.store.sweep(oldest)
                if not has_time():
                    break
            if self._rebuilding:
                self._rebuild(has_time)
            if not self._rebuilding:
                self._unfinished = not self._merge.run(int(self._clock.time() * 1000), outcome, has_time)
        finally:
            self.dirty |= self._oldest() != oldest
        if problem := check_lateness(self.shard.join, outcome, self._options.max_reject_share):
            raise ConsumerError(f"{problem}; --max-reject-share 1 goes on as it is")
        self._counts.update(outcome.late_labels)
        if self._counts["unmatched"] >= max(_LEAST_UNMATCHED, self._counts["joined"]):
            self._warnings.post(
                "unmatched",
                "most labels are for no event that was read (counted as unmatched); unless their topic is shared, "
                "check their keys and timestamps, and with workers that each is in its event's partition",
            )

    def _rebuild(self, has_time: HasTime) -> None:
        preparer, eras = self.engine.preparer, self.shard.join.eras
        spellings = preparer.labels.spellings
        filters = [(dict(era.until), LabelFilter(era.settings, era.settings.renames, spellings)) for era in eras]
        for partition, lane in self.backlogs.items():
            end = self.shard.offsets[partition]
            while records := [r for r in itertools.islice(lane.unseen, self._reread_at_once) if r.offset < end]:
                cases = []
                for record in records:
                    era = (own for until, own in filters if record.offset < until.get(partition, 0))
                    cases.append(preparer.prepare(partition, record, next(era, self._labels)))
                for case in preparer.staged(cases):
                    if isinstance(case, Labelled):
                        case.timestamp = round(1000 * self._timestamps.again(case, case.timestamp / 1000))
                        self.engine.restore(case)
                        self.held.note(partition, case.record.offset, case.timestamp)
                    lane.unseen.popleft()
                if not has_time():
                    return
        if self._must_reread():
            self._unfinished = False
            return
        self._uncounted = self._uncounted or self.store.events.entries(self._join.oldest_event)
        for entry in self._uncounted:
            self._counted += self._policy.is_waiting(entry)
            if not has_time():
                return
        if (saved := self.shard.join.waiting) and saved[0] != self._counted:
            self._warnings.post(
                "rebuilt_otherwise",
                f"{saved[0]:,} events were waiting for a label, but reading their topics again gave "
                f"{self._counted:,}; was --decoder changed, or what it returns?",
            )
        self._policy.waiting_events = self._counted
        self._rebuilding, self.dirty = False, True

    def note_ends(self, ends: Offsets, final: bool) -> None:
        super().note_ends(ends, final)
        self._unfinished |= self._merge.note_ends(ends, final)

    def has_work(self) -> bool:
        return self._unfinished or self._has_garbage

    def is_ready(self) -> bool:
        return not self._rebuilding

    def waiting(self) -> tuple[int, int]:
        return self._policy.waiting_events, self._join.waiting_labels

    def needs_saving(self, now: float) -> bool:
        return super().needs_saving(now) or not self._is_purged

    def prepare_checkpoint(self) -> None:
        if self._rebuilding:
            return
        shard, mark = self.shard, self.shard.join
        self._policy.note_in(mark)
        mark.prune(
            shard.offsets | self.held.first_needed(dict(zip(self._options.inputs, mark.oldest, strict=True)))
        )
        self._policy.forget_closed(mark)
        super().prepare_checkpoint()
        mark.runs, mark.newest = self.held.saved(), self._merge.newest
        # A worker can read its records again, so it need not wait for the disk.
        mark.version = self.store.save(mark.oldest, shard.saved_at or 0.0, sync=not self._options.state_topic)
        self._is_purged = self.engine.erasures is None or self.store.purge()

    def checkpoint_saved(self, kept_since: float) -> None:
        if self.shard.join.version is not None:
            self.store.release(kept_since - 0.01)  # a checkpoint's time is rounded to the millisecond
            self._has_garbage = True
