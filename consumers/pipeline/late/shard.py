"""One shard at work with late labels: its rebuilding, its store's upkeep and its checkpoints."""

import collections
import logging
from collections.abc import Iterator

from streamnb._hosting import quote

from ...clock import Clock
from ...monitoring.warnings import Warnings
from ...outcome import Outcome
from ...records import Offsets
from ...state.shard import Shard
from ..backlog import HasTime
from ..label_filter import LabelFilter
from ..live_shard import LiveShard
from ..options import LabelOptions
from ..step import Step
from .advice import review_join, warn_of_nameless
from .join import Join
from .labels import LateLabels
from .lane import Lane
from .merge import Merge
from .positions import Position
from .store import Store

log = logging.getLogger("streamnb")


class JoiningShard(LiveShard):
    """Unless the store has the checkpoint's version, the records that it held are read again before any new one."""

    def __init__(
        self,
        shard: Shard,
        step: Step,
        store: Store,
        topic: str,
        options: LabelOptions,
        clock: Clock,
        warnings: Warnings,
    ) -> None:
        assert options.label_topic is not None
        mark = shard.join
        rules = options.rules()
        rules.renames = dict(shard.renames) if rules.classes else {}
        shard.changed |= mark.adopt(rules, shard.offsets)
        self._rebuilding = mark.version is None
        starts = shard.offsets | dict(mark.reread) if self._rebuilding else shard.offsets
        lanes = [Lane(p, offset, p.topic != topic) for p, offset in sorted(starts.items())]
        super().__init__(shard, lanes)
        if self._rebuilding:
            mark.rungs = []
        self._topics = topic, options.label_topic
        self._join = Join(store, mark, options.label_topic)
        self._filter = LabelFilter(rules, shard.renames)
        teacher = step.served.teacher(shard.model)
        self._labels = LateLabels(step, teacher, self._filter, self._join, mark, topic, options, clock)
        self._merge = Merge(lanes, step, self._labels, mark.newest, warnings)
        self._id_field = step.reader.fields.id_field
        self._store = store
        self._clock = clock
        self._warnings = warnings
        self._uncounted: Iterator[Position] | None = None
        self._counted = 0
        self._counts: collections.Counter[str] = collections.Counter()
        self._unfinished = True
        if (default := options.default_label) is not None and not self._filter.lists(self._filter.renamed(default)):
            warnings.post("default", f"--default-label {quote(default)} is learnt, although --classes lacks it")
        if self._must_reread():
            log.info("reading the waiting records again from their topics, since they are not on this disk")
            if options.silence_confirms:
                warnings.post(
                    "predicted_again",
                    "the waiting records were rebuilt without their predictions, so for those events "
                    "--silence-confirms learns what the model says when their wait ends",
                )

    def _must_reread(self) -> bool:
        return any(backlog.next_offset < self.shard.offsets[p] for p, backlog in self.backlogs.items())

    def _apply(self, outcome: Outcome, has_time: HasTime) -> None:
        outcome.repeats = []
        self._unfinished = True
        oldest = self._join.oldest_event
        try:
            if self._store.has_garbage():
                self._store.sweep()
            while self._store.has_garbage() and has_time():
                self._store.sweep()
            if self._rebuilding:
                self._rebuild(has_time)
            if not self._rebuilding:
                self._unfinished = not self._merge.run(int(self._clock.time() * 1000), outcome, has_time)
        finally:
            self.dirty |= self._join.oldest_event != oldest
        self._store.flush()
        self._counts.update(outcome.late_labels)
        review_join(self._counts, self._labels.overdue, self._warnings)
        if self._labels.nameless:
            warn_of_nameless(self._id_field, self._warnings)

    def _rebuild(self, has_time: HasTime) -> None:
        eras = [(dict(era.until), LabelFilter(era.rules, era.rules.renames)) for era in self.shard.join.eras]
        for partition, backlog in self.backlogs.items():
            records = backlog.records
            while records and (offset := records[0][0]) < self.shard.offsets[partition]:
                rules = next((own for until, own in eras if offset < until.get(partition, 0)), self._filter)
                self._labels.restore(partition, records[0], rules)
                records.popleft()
                if not has_time():
                    return
        if self._must_reread():
            self._unfinished = False
            return
        self._uncounted = self._uncounted or self._join.events()
        for at in self._uncounted:
            self._counted += self._labels.is_waiting(at)
            if not has_time():
                return
        if (saved := self.shard.join.waiting) and saved[0] != self._counted:
            self._warnings.post(
                "rebuilt_otherwise",
                f"{saved[0]:,} events were waiting for a label, but reading their topics again gave "
                f"{self._counted:,}; was --decoder changed, or what it returns?",
            )
        self._labels.waiting_events = self._counted
        self._rebuilding, self.dirty = False, True

    def note_ends(self, ends: Offsets, final: bool) -> None:
        self._unfinished |= self._merge.note_ends(ends, final)

    def has_work(self) -> bool:
        return self._unfinished or self._store.has_garbage()

    def is_ready(self) -> bool:
        return not self._rebuilding

    def waiting(self) -> tuple[int, int]:
        return self._labels.waiting_events, self._join.waiting_labels

    def prepare_checkpoint(self) -> None:
        if self._rebuilding:
            return
        mark, labels = self.shard.join, self._labels
        mark.oldest = self._join.oldest_event, self._join.oldest_label
        mark.closed, mark.clamps = sorted(labels.closed), labels.clamps.saved
        mark.prune(
            self.shard.offsets | labels.ladder.first_needed(dict(zip(self._topics, mark.oldest, strict=True)))
        )
        labels.closed = set(mark.closed)
        labels.clamps.keep_only(mark.clamps)
        mark.rungs, mark.waiting, mark.last_tombstone = labels.ladder.saved(), self.waiting(), labels.last_tombstone
        mark.newest = self._merge.newest
        mark.watermark, mark.version = None, self._store.version()

    def checkpoint_saved(self) -> None:
        if (mark := self.shard.join).version and mark.oldest:
            self._join.release(mark.version, mark.oldest)

    def close(self) -> None:
        self._store.close()
