"""Which shards a process has and where they are kept: all of them alone, or some as a worker in a group."""

import logging
from typing import Protocol

from streamnb._hosting import Model, empty_like, merged

from ..clock import Clock
from ..errors import ConsumerError, UsageError
from ..kafka import ports
from ..monitoring.monitor import Monitor
from ..records import Offsets, Partition
from ..state import state_topic
from ..state.shard import Shard, ShardStore
from ..state.start import adopted, new_shard
from ..state.state_dir import StateDir
from .options import Options
from .probe import Topics

log = logging.getLogger("streamnb")

# By shard number: the shard, and the partitions that it learns from.
Assignment = dict[int, tuple[Shard, list[Partition]]]


class Ownership(ShardStore, Protocol):
    def changed(self, topics: Topics) -> bool:
        """Whether `acquire` is due."""

    def acquire(self, topics: Topics) -> Assignment:
        """Restore the shards that this process is to run."""

    def confirm(self, offsets: Offsets) -> bool:
        """Whether the acquired shards may be written. If not, `changed` is soon true again."""

    def publish(self, offsets: Offsets) -> None:
        """Commit saved offsets to the group, for lag tools only."""

    def close(self) -> None:
        """Make a save that is under way end soon."""

    def view(self, own: dict[int, Model], force: bool) -> Model | None:
        """The model to predict with, if there is a new one."""

    def foreign_offsets(self) -> Offsets:
        """How far other workers have saved."""


def _restored(saved: Shard | None, fresh: Model, options: Options) -> Shard:
    return new_shard(fresh, options.identity) if saved is None else adopted(saved, fresh, options.identity)


def _refuse_compacted(client: ports.Client, options: Options) -> None:
    for name in options.inputs if options.label_topic else []:
        if "compact" in client.topic_settings(name).get("cleanup.policy", ""):
            raise UsageError(f"late labels are rebuilt from their topics, so {name} must not be compacted")


def _publish(source: ports.Source, offsets: Offsets) -> None:
    try:
        source.commit(offsets)
    except ConsumerError as error:
        log.debug("the group did not take the offsets: %s", error)


class SoleOwner:
    def __init__(
        self,
        store: StateDir,
        client: ports.Client,
        source: ports.Source,
        seed: Model,
        options: Options,
        clock: Clock,
        monitor: Monitor,
    ) -> None:
        _refuse_compacted(client, options)
        self._source = source
        self._store = store
        self._seed = seed
        self._options = options
        self._topics: Topics = {}

    def changed(self, topics: Topics) -> bool:
        return topics != self._topics

    def acquire(self, topics: Topics) -> Assignment:
        saved = self._store.load()
        if saved and self._seed.classes_ and not self._topics:
            log.info("the saved state is used, not the model that was given: that only starts a new state")
        self._topics = topics
        partitions = [partition for topic in topics.values() for partition in topic.partitions]
        return {0: (_restored(saved, self._seed, self._options), partitions)}

    def confirm(self, offsets: Offsets) -> bool:
        return True

    def save(self, number: int, data: bytes) -> None:
        self._store.save(number, data)

    def publish(self, offsets: Offsets) -> None:
        _publish(self._source, offsets)

    def close(self) -> None:
        pass

    def view(self, own: dict[int, Model], force: bool) -> Model | None:
        return own[0] if force else None

    def foreign_offsets(self) -> Offsets:
        return {}


class GroupMember:
    """Shard P learns from partition P of each input. Shard 0 starts from the seed, so that it counts once."""

    def __init__(
        self,
        client: ports.Client,
        source: ports.Source,
        seed: Model,
        options: Options,
        clock: Clock,
        monitor: Monitor,
    ) -> None:
        assert options.state_topic is not None
        _refuse_compacted(client, options)
        state_topic.prepare(client, options.state_topic)
        self._reader = state_topic.StateReader(client, options.state_topic, clock)
        self._writer = state_topic.StateWriter(client, self._reader)
        self._clock = clock
        self._source = source
        self._seed = seed
        self._empty = empty_like(seed)
        self._options = options
        self._health = monitor.health
        self._assigned: list[Partition] = []
        self._retry_at: float | None = None
        self._foreign: dict[int, tuple[object, Shard]] = {}
        self._next_view = 0.0
        self._reader.catch_up(on_progress=self._health.beat)
        # Wrong settings are refused now, before joining disturbs the group.
        self.view({}, force=True)
        source.subscribe(options.inputs)

    def changed(self, topics: Topics) -> bool:
        if len({topic.size for topic in topics.values()}) > 1:
            raise UsageError("workers need as many partitions in the label topic as in the input topic")
        return self._source.has_new_assignment() or self._clock.monotonic() > (self._retry_at or float("inf"))

    def acquire(self, topics: Topics) -> Assignment:
        if (assigned := self._source.take_assignment()) is not None:
            self._assigned = assigned
        self._retry_at = None
        numbers = sorted({partition.number for partition in self._assigned})
        for number in numbers:
            self._writer.claim(number)
        self._reader.catch_up(topics[self._options.topic].size, self._health.beat)
        return {
            number: (
                _restored(self._reader.shard(number), self._empty if number else self._seed, self._options),
                [partition for partition in self._assigned if partition.number == number],
            )
            for number in numbers
        }

    def confirm(self, offsets: Offsets) -> bool:
        # A worker that froze before claiming may have claimed above the real owner; then its commit fails.
        if not offsets or (self._source.commit(offsets) and not self._source.has_new_assignment()):
            return True
        self._retry_at = self._clock.monotonic() + 1
        return False

    def save(self, number: int, data: bytes) -> None:
        self._writer.save(number, data)

    def publish(self, offsets: Offsets) -> None:
        _publish(self._source, offsets)

    def close(self) -> None:
        self._writer.close()

    def view(self, own: dict[int, Model], force: bool) -> Model | None:
        while self._reader.poll():
            pass
        latest = {n: version for n, (version, _) in self._reader.log.latest.items() if n not in own}
        unchanged = latest == {number: version for number, (version, _) in self._foreign.items()}
        if not force and (unchanged or self._clock.monotonic() < self._next_view):
            return None
        started = self._clock.monotonic()
        known, self._foreign = self._foreign, {}
        for number, version in latest.items():
            fresh = number not in known or known[number][0] != version
            shard = _restored(self._reader.shard(number), self._empty, self._options) if fresh else known[number][1]
            self._foreign[number] = version, shard
        models = {0: self._seed} | {number: shard.model for number, (_, shard) in self._foreign.items()} | own
        view = merged([models[number] for number in sorted(models)], self._empty)
        # However large the model, merging takes a fifth of the time at most.
        self._next_view = self._clock.monotonic() + 4 * (self._clock.monotonic() - started)
        return view

    def foreign_offsets(self) -> Offsets:
        return {p: offset for _, shard in self._foreign.values() for p, offset in shard.offsets.items()}
