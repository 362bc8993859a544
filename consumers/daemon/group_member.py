"""A worker: the shards that its group gives it, kept in the state topic."""

import collections

from streamnb._hosting import Model, Pieces, merged

from ..errors import ConsumerError, Interruption, UsageError
from ..kafka import ports
from ..kafka.ports import Topics
from ..records import Offsets, Partition
from ..spellings import shared_spellings
from ..state import state_topic
from ..state.shard import Shard
from ..state.start import Start
from .held_shards import Context
from .lag_marks import LagMarks
from .ownership import Assignment
from .probe import PROBE_SECONDS
from .topic_setup import EqualSizes, check_inputs, prepare_state_topic

_GROUP_CHECK_SECONDS = 10.0


class GroupMember:
    """Shard P learns from partition P of each input. Shard 0 starts from the seed, so that it counts once."""

    def __init__(self, client: ports.Client, source: ports.Source, start: Start, context: Context) -> None:
        options, clock, monitor = context.options, context.clock, context.monitor
        assert options.state_topic is not None
        self._client = client
        self._source = source
        self._start = start
        self._options = options
        self._clock = clock
        self._health = monitor.health
        self._warnings = monitor.warnings
        self._lag_marks = LagMarks(source, clock, monitor.warnings)
        self._sizes = EqualSizes(clock, monitor.warnings, options.seconds("stall_timeout"))
        self._assigned: list[Partition] = []
        self._retry_at = float("inf")
        self._foreign: dict[int, tuple[object, Shard]] = {}
        self._next_view = self._next_topic_check = 0.0
        topics = {name: ports.require_topic(client, name) for name in options.inputs}
        check_inputs(client, options, monitor.warnings)
        # A worker writes its claim to the state topic before it commits. Asked in this order, an offset
        # with no claim therefore proves that the state topic lost records.
        committed = self._ask_group([partition for topic in topics.values() for partition in topic.partitions])
        prepare_state_topic(client, options.state_topic, monitor.warnings)
        self._reader = state_topic.StateReader(client, options.state_topic, clock, options.group)
        self._writer = state_topic.StateWriter(client, self._reader)
        self._reader.catch_up(on_progress=self._health.beat)
        # What is wrong is refused now, before joining disturbs the group.
        if not self._reader.log.latest:
            self._sizes.require(topics)
        self._refuse_lost_state(committed)
        self.view({}, force=True)
        source.subscribe(options.inputs)

    def _ask_group(self, partitions: list[Partition]) -> list[Partition]:
        """Those of the partitions that have committed offsets."""
        try:
            committed = self._client.committed(self._options.group_name, partitions)
        except Interruption as error:
            self._warnings.post("coordinator", str(error))
            raise
        self._warnings.clear("coordinator")
        self._next_group_check = self._clock.monotonic() + _GROUP_CHECK_SECONDS
        return list(committed)

    def _refuse_lost_state(self, committed: list[Partition]) -> None:
        options, known = self._options, self._reader.log.claimed | self._reader.log.latest.keys()
        if not (lost := sorted({partition.number for partition in committed} - known)):
            return
        problem = (
            f"the state topic {options.state_topic} has nothing for partition {', '.join(map(str, lost))}, "
            f"although the group {options.group} has committed offsets there, so what was learnt may be lost"
        )
        if not (options.accept_gap or self._start.says_where):
            raise ConsumerError(
                f"{problem}. Restore the topic, or --load a backup; --accept-gap or --start-at begins a new state"
            )
        self._warnings.post("lost_state", f"{problem}; a new state begins, as the options allow")

    def changed(self, topics: Topics) -> bool:
        self._sizes.watch(topics)
        if self._retry_at < float("inf") and not self._source.has_new_assignment():
            return self._clock.monotonic() > self._retry_at
        return self._source.has_new_assignment() or self._writer.is_outranked()

    def acquire(self, topics: Topics) -> Assignment:
        if (assigned := self._source.take_assignment()) is not None:
            self._assigned = assigned
        self._retry_at = float("inf")
        # While the inputs differ in size, the group can part a shard's two partitions. Nobody runs that one.
        counts = collections.Counter(partition.number for partition in self._assigned)
        numbers = sorted(number for number, count in counts.items() if count == len(topics))
        self._reader.check_topic()
        self._writer.claim(
            numbers, lambda: self._reader.catch_up(topics[self._options.topic].size, self._health.beat)
        )
        saved = {number: self._reader.shard(number) for number in numbers}
        shards = self._start.shards(saved, self._reader.newest_shard, self._client, topics)
        for shard in shards.values():
            # Save at once, so that readers prefer this worker's shard to one that a frozen owner writes later.
            shard.changed = True
        return {n: (shard, [p for p in self._assigned if p.number == n]) for n, shard in shards.items()}

    def confirm(self, offsets: Offsets) -> bool:
        if offsets and not self._reader.log.latest:
            self._take_empty_topic()
        # A worker that froze and lost its partitions can still write the newest claim, but cannot commit.
        if not offsets or (self._source.commit(offsets) and not self._source.has_new_assignment()):
            return True
        self._retry_at = self._clock.monotonic() + 1
        return False

    def _take_empty_topic(self) -> None:
        """Of two deployments that start on an empty state topic, the first to write its settings keeps it."""
        if self._reader.log.deed is None:
            self._writer.write_deed(Shard(self._start.template, self._options.identity))
            self._reader.catch_up(on_progress=self._health.beat)
        if (deed := self._reader.deed()) is None:
            raise Interruption(f"the state topic {self._reader.name} lost a record that it had taken")
        try:
            deed.adopt(self._options.identity, self._start.template)
        except UsageError as error:
            raise UsageError(f"another deployment has taken the state topic {self._reader.name}: {error}") from None

    def save(self, number: int, data: Pieces) -> None:
        self._writer.save(number, bytes(data))

    def publish(self, offsets: Offsets) -> None:
        self._reader.check_topic()
        self._lag_marks.publish(offsets)

    def close(self) -> None:
        self._writer.close()

    def view(self, own: dict[int, Model], force: bool) -> Model | None:
        self._check_surroundings(bool(own) or force)
        while self._reader.poll():
            pass
        latest = {n: version for n, version in self._reader.log.versions().items() if n not in own}
        unchanged = latest == {number: version for number, (version, _) in self._foreign.items()}
        if not force and (unchanged or self._clock.monotonic() < self._next_view):
            return None
        started = self._clock.monotonic()
        known, self._foreign = self._foreign, {}
        for number, version in latest.items():
            if number in known and known[number][0] == version:
                self._foreign[number] = known[number]
            elif shard := self._reader.shard(number):
                self._foreign[number] = version, self._start.adopted(shard)
        models = self._start.stand_ins() | {n: shard.model for n, (_, shard) in self._foreign.items()} | own
        shards = [models[number] for number in sorted(models)]
        view = merged(shards, self._start.template, shared_spellings(shards, self._options.class_texts))
        # However large the model, merging takes a fifth of the time at most.
        self._next_view = self._clock.monotonic() + 4 * (self._clock.monotonic() - started)
        return view

    def _check_surroundings(self, has_shards: bool) -> None:
        if self._clock.monotonic() >= self._next_topic_check:
            self._reader.check_topic()
            self._next_topic_check = self._clock.monotonic() + PROBE_SECONDS
        # A spare worker and one whose group has no coordinator look alike: no partitions, and no lag.
        if not has_shards and self._clock.monotonic() >= self._next_group_check:
            self._ask_group([Partition(self._options.topic, 0)])

    def foreign_offsets(self) -> Offsets:
        return {p: offset for _, shard in self._foreign.values() for p, offset in shard.offsets.items()}
