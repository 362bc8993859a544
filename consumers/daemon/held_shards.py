"""The shards that this process holds: bringing them to life, and feeding them."""

from collections.abc import Iterable
from typing import NamedTuple

from streamnb._hosting import ServedModel, embed_of, served_history

from ..clock import Clock
from ..engine.backlog import Backlog
from ..engine.engine import Engine
from ..engine.erasures import Erasures
from ..engine.join import Join
from ..engine.label_filter import LabelFilter
from ..engine.policy import LabelPolicy
from ..engine.preparing import Preparer
from ..engine.stray_times import StreamTime, TableTime, half_life_of, harmless_leap
from ..engine.waiting.store import Store, keep_only
from ..events.reader import CaseReader
from ..events.table import Table
from ..kafka import ports
from ..kafka.ports import Topics
from ..monitoring.monitor import Monitor
from ..records import Batch, Offsets, Partition
from ..spellings import Spellings
from ..state.alignment import align, align_rebuilding
from ..state.shard import Shard
from ..state.waiting import WaitingFolder
from ..tenants import tenant_path
from .joining_shard import JoiningShard
from .live_shard import LiveShard
from .options import Options
from .ordered_shard import OrderedShard
from .ownership import Assignment

_READ_AHEAD_BYTES = 64 << 20
_LEAST_READ_AHEAD = 1 << 20


class Context(NamedTuple):
    """What outlasts a session."""

    options: Options
    clock: Clock
    served: ServedModel
    reader: CaseReader
    table: Table
    monitor: Monitor
    waiting: WaitingFolder | None
    spellings: Spellings


class HeldShards:
    def __init__(self, context: Context) -> None:
        self.shards: dict[int, LiveShard] = {}
        self._holder_of: dict[Partition, LiveShard] = {}
        self._context = context
        self._options = context.options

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
        options, context, folder = self._options, self._context, self._context.waiting
        models = [*(shard.model for shard in shards.values()), context.served.model]
        context.reader.read_for(models, options.allow_forget)
        for number, shard in shards.items():
            settings = options.label_settings()
            labels = LabelFilter(settings, shard.renames, context.spellings)
            if folder is None:
                backlogs = [Backlog(*start) for start in sorted(shard.offsets.items())]
                engine = self._engine(shard, labels, None)
                kind = OrderedShard if engine.preparer.history and len(backlogs) > 1 else LiveShard
                self.shards[number] = kind(shard, engine, backlogs)
                continue
            labels.check_default(options.default_label)
            settings.renames = dict(shard.renames) if settings.classes or settings.dropped else {}
            shard.changed |= shard.join.adopt(settings, shard.offsets)
            store = self._store(folder, number, shard, options.max_waiting_bytes // len(shards))
            if shard.join.version is None:
                align_rebuilding(shard, starts, options.accept_gap)
            events, label_topic = options.inputs
            join = Join(store, shard.join, label_topic)
            topics, has_tenants = (events, label_topic), bool(tenant_path(shard.model))
            policy = LabelPolicy(join, shard.join, options, labels, topics, bool(options.id_field), has_tenants)
            if has_tenants and store.may_lack_entries:
                policy.recount(context.monitor.health.beat)
            engine = self._engine(shard, labels, policy)
            self.shards[number] = JoiningShard(
                shard, engine, store, options, context.clock, context.monitor.warnings
            )
        # Between two assignments there is an empty one, and the same shards mostly come back.
        if folder is not None and shards:
            keep_only(folder.database, shards)
        self._holder_of = {partition: live for live in self.shards.values() for partition in live.backlogs}

    def _engine(self, shard: Shard, labels: LabelFilter, policy: LabelPolicy | None) -> Engine:
        options, context, served = self._options, self._context, self._context.served
        moments = None
        half_life = half_life_of(served.model, bool(options.time_field))
        history = served_history(shard.model, half_life is not None)
        if spans := [span for span in (half_life, history and history.shortest_span) if span]:
            kind = TableTime if options.envelope == "debezium" else StreamTime
            moments = kind(shard.join.moments, harmless_leap(min(spans)), context.clock.time, half_life is not None)
        preparer = Preparer(
            context.reader,
            labels,
            policy is not None,
            options.label_topic,
            moments is not None,
            (),
            history,
            embed_of(shard.model),
        )
        teacher, decider = served.teacher(shard.model), context.monitor.decider.if_needed()
        engine = Engine(preparer, served, teacher, decider, policy, moments)
        if tenant_path(shard.model):
            engine.erasures = Erasures(shard.join.erasures, options.keep_seconds())
        return engine

    def _store(self, folder: WaitingFolder, number: int, shard: Shard, memory: int) -> Store:
        """As of the shard's checkpoint. If that cannot be had, it is empty, and the shard names no version."""
        mark, is_alone = shard.join, not self._options.state_topic
        store = Store(folder.database, number, mark.version, memory)
        if not store.has_version and (entries := folder.elsewhere(shard, number)) is not None:
            store.fill(entries, mark.oldest, self._context.monitor.health.beat)
            store.save(mark.oldest, shard.saved_at or 0.0, is_alone, mark.version)
            folder.remove_migrated(number)
            if tenant_path(shard.model):
                folder.remove_former(shard)
        elif not store.has_version:
            mark.version = None
        shard.changed |= mark.folder != folder.location
        mark.folder = folder.location
        return store

    def release(self) -> None:
        self.shards, self._holder_of = {}, {}
        if self._context.waiting is not None:
            self._context.waiting.database.close()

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

    def positions(self) -> Offsets:
        """Each partition's next record to apply, or while the waiting records are rebuilt, to read again."""
        return {partition: live.backlogs[partition].next_offset for partition, live in self._holder_of.items()}

    def applied(self) -> Offsets:
        return {partition: live.shard.offsets[partition] for partition, live in self._holder_of.items()}
