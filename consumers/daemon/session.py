"""The daemon's loop over one connection. After any `Interruption`, a new session starts from the checkpoint."""

import logging
import threading
import time
from collections.abc import Callable

from ..errors import ConsumerError, Interruption, UsageError
from ..kafka import ports
from ..monitoring.monitor import Monitor
from ..pipeline.live_shard import Runner, align
from ..pipeline.step import Outcome
from ..records import Batch, Offsets, Partition
from .options import Options
from .outbox import Outbox
from .ownership import Ownership
from .reject_guard import RejectWindow

log = logging.getLogger("streamnb")

POLL_SECONDS = 0.5
PROBE_SECONDS = 1.0
STOP_SECONDS = 10.0


class Session:
    def __init__(
        self,
        client: ports.Client,
        options: Options,
        monitor: Monitor,
        stopping: threading.Event,
        own: Callable[[ports.Source, Outbox], Ownership],
    ) -> None:
        self._client = client
        self._options = options
        self._monitor = monitor
        self._health = monitor.health
        self._stopping = stopping
        self._give_up_at: float | None = None
        self._topics = self._look_up_topics()
        self._ends = self._fetch_ends(self._topics)
        self._reachable = True
        self._next_probe = 0.0
        self._runners: dict[int, Runner] = {}
        self._owner_of: dict[Partition, Runner] = {}
        self._rejects = RejectWindow(options.max_reject_share)
        for name in options.inputs if options.label_topic else []:
            if "compact" in client.topic_settings(name).get("cleanup.policy", ""):
                raise UsageError(f"late labels are rebuilt from their topics, so {name} must not be compacted")
        self._outbox = Outbox(client, options, self._while_waiting)
        self._source = client.source(options.group or f"streamnb-{options.topic}")
        self._ownership = own(self._source, self._outbox)

    @property
    def ends(self) -> Offsets:
        return self._ends

    def run(self, goal: Offsets | None) -> None:
        """Until told to stop, or until every partition has reached its offset in `goal`."""
        interval = self._options.seconds("checkpoint_interval")
        next_checkpoint = time.monotonic() + interval
        while not self._stopping.is_set():
            if self._ownership.changed(self._topics):
                self.checkpoint(commit=False)
                self._acquire()
            done = goal is not None and self._has_reached(goal, self._applied())
            if done or time.monotonic() >= next_checkpoint:
                self.checkpoint()
                next_checkpoint = time.monotonic() + interval
            if goal is not None and done and self._all_workers_reached(goal):
                break
            for batch in self._source.poll(POLL_SECONDS):
                limit = None if goal is None else goal.get(batch.partition, 0)
                self._process(batch if limit is None or batch.end <= limit else batch.split(limit)[0])
            self._look_around(goal)
        self.checkpoint()

    def checkpoint(self, commit: bool = True) -> None:
        """The order is what makes learning exactly-once and predictions at-least-once."""
        dirty = {number: runner for number, runner in self._runners.items() if runner.dirty}
        if dirty:
            self._outbox.flush()
            # A client may have read on into a new topic of the same name since the last probe.
            self._refuse_re_created(self._look_up_topics())
            sizes = 0
            for number, runner in dirty.items():
                data = runner.to_bytes()
                self._ownership.save(number, data)
                runner.dirty = False
                sizes += len(data)
            self._outbox.flush()
            self._monitor.checkpoint_bytes = sizes
            if commit and self._reachable and not self._source.commit(self._applied()):
                log.debug("the group did not take the offsets; they are for lag tools only")
        self._monitor.checkpointed_at = time.monotonic()

    def _acquire(self) -> None:
        self._health.ready = False
        self._runners, self._owner_of = {}, {}
        self._topics = self._look_up_topics()
        assignment = self._ownership.acquire(self._topics)
        ids = {name: topic.id for name, topic in self._topics.items()}
        runners = {}
        for number, (shard, partitions) in assignment.items():
            before = dict(shard.offsets), dict(shard.topic_ids)
            starts, ends = (self._client.offsets(partitions, earliest=earliest) for earliest in (True, False))
            align(shard, ids, starts, ends, self._options.accept_gap)
            runners[number] = Runner(shard, self._monitor.step, self._options, self._monitor.late_labels)
            runners[number].dirty = shard.reconfigured or before != (shard.offsets, shard.topic_ids)
        if not self._ownership.confirm({p: o for r in runners.values() for p, o in r.shard.offsets.items()}):
            return
        self._runners = runners
        self._owner_of = {partition: runner for runner in runners.values() for partition in runner.positions}
        self._refresh_view(force=True)
        self._source.read_from({p: runner.positions[p] for p, runner in self._owner_of.items()})
        self.checkpoint()
        self._health.ready = self._monitor.restored = True
        if self._owner_of:
            log.info("reading %s", ", ".join(f"{p} from {offset}" for p, offset in sorted(self._applied().items())))

    def _refresh_view(self, force: bool = False) -> None:
        view = self._ownership.view({n: runner.shard.model for n, runner in self._runners.items()}, force)
        if view is not None:
            self._monitor.step.model._core = view._core

    def _process(self, batch: Batch) -> None:
        runner = self._owner_of.get(batch.partition)
        if runner is None:
            return
        if batch.partition.topic == self._options.topic:
            self._monitor.advisor.watch(batch)
        position = runner.positions[batch.partition]
        for partition, outcome in runner.run(batch):
            self._emit(partition, outcome)
        if runner.positions[batch.partition] > position:
            self._health.beat()

    def _emit(self, partition: Partition, outcome: Outcome) -> None:
        self._outbox.post(partition, outcome)
        self._monitor.add(outcome)
        if problem := self._rejects.add(outcome):
            # No checkpoint: with the cause mended, a restart reads these records again.
            self._outbox.flush()
            raise ConsumerError(problem)

    def _look_around(self, goal: Offsets | None) -> None:
        if time.monotonic() >= self._next_probe:
            self._probe()
            self._refresh_view()
        if self._options.label_topic and self._runners:
            self._tend_joins(self._ends if goal is None else goal, goal is not None)
        self._health.check()

    def _tend_joins(self, ends: Offsets, ends_are_final: bool) -> None:
        limit = self._options.max_waiting_bytes // len(self._runners)
        paused: set[Partition] = set()
        for number, runner in self._runners.items():
            if runner.late and ends_are_final:
                runner.late.note_ends(ends)
            if outcome := runner.expire(limit):
                self._emit(Partition(self._options.topic, number), outcome)
            paused |= runner.to_pause(ends, limit)
        self._source.pause(paused)
        joins = [runner.late.join for runner in self._runners.values() if runner.late]
        self._monitor.waiting_events = sum(join.waiting_events for join in joins)
        self._monitor.waiting_labels = sum(join.waiting_labels for join in joins)
        if paused:
            self._next_probe = min(self._next_probe, time.monotonic() + 0.05)

    def _probe(self) -> None:
        """Lag, new partitions and re-created topics. It also tells an outage from a stall."""
        try:
            topics = self._look_up_topics()
            ends = self._fetch_ends(topics)
        except Interruption as error:
            self._note_reachable(False, error)
        else:
            self._refuse_re_created(topics)
            self._topics, self._ends = topics, ends
            self._note_reachable(True, None)
            for runner in self._runners.values():
                if runner.late:
                    runner.late.note_ends(self._ends)
        self._next_probe = time.monotonic() + PROBE_SECONDS
        lag = sum(max(self._ends.get(p, 0) - runner.positions[p], 0) for p, runner in self._owner_of.items())
        if not lag or not self._reachable:
            self._health.beat()
        self._monitor.lag = lag
        self._monitor.mark()

    def _refuse_re_created(self, topics: dict[str, ports.Topic]) -> None:
        if any(topic.id != self._topics[name].id for name, topic in topics.items()):
            raise Interruption("a topic was re-created")

    def _note_reachable(self, reachable: bool, error: Interruption | None) -> None:
        if reachable != self._reachable:
            self._reachable = self._health.ready = reachable
            if reachable:
                log.info("the broker is back")
            else:
                log.warning("waiting for the broker: %s", error)

    def _while_waiting(self) -> None:
        if self._stopping.is_set():
            self._give_up_at = self._give_up_at or time.monotonic() + STOP_SECONDS
            if time.monotonic() > self._give_up_at:
                raise ConsumerError(
                    "stopped with unacknowledged output; a restart resumes from the last checkpoint"
                )
        elif time.monotonic() >= self._next_probe:
            self._probe()
        self._health.check()

    def _look_up_topics(self) -> dict[str, ports.Topic]:
        return {name: ports.require_topic(self._client, name) for name in self._options.inputs}

    def _fetch_ends(self, topics: dict[str, ports.Topic]) -> Offsets:
        partitions = [p for topic in topics.values() for p in topic.partitions]
        return self._client.offsets(partitions, earliest=False)

    def _applied(self) -> Offsets:
        return {p: runner.shard.offsets[p] for p, runner in self._owner_of.items()}

    def _has_reached(self, goal: Offsets, offsets: Offsets) -> bool:
        return all(offset >= goal.get(p, 0) for p, offset in offsets.items())

    def _all_workers_reached(self, goal: Offsets) -> bool:
        """A worker stays until the others are done too, in case it has to take over."""
        self._refresh_view()
        everywhere = dict.fromkeys(goal, -1) | self._ownership.foreign_offsets() | self._applied()
        return self._has_reached(goal, everywhere)
