"""The daemon's loop over one connection. After any `Interruption`, a new session starts from the checkpoint."""

import logging
from collections.abc import Callable

from streamnb._hosting import Model, notices_to

from ..engine.guards import RejectGuard
from ..errors import ConsumerError, DecoderUnavailable
from ..kafka import ports
from ..outcome import Outcome
from ..records import Offsets
from .checkpoints import Checkpointer, Saved
from .held_shards import Context, HeldShards
from .outbox import Outbox
from .ownership import Ownership
from .probe import Probe
from .runtime import Runtime

log = logging.getLogger("streamnb")

POLL_SECONDS = 0.5
SLICE_SECONDS = 0.05  # of work between two looks around, however slow the model
STOP_SECONDS = 10.0
DECODER_RETRY_SECONDS = 1.0


class Session:
    def __init__(
        self,
        context: Context,
        runtime: Runtime,
        client: ports.Client,
        own: Callable[[ports.Source], Ownership],
        is_stopping: Callable[[], bool],
    ) -> None:
        options, self._served, self._monitor = context.options, context.served, context.monitor
        self._table, self._is_stopping = context.table, is_stopping
        self._clock = runtime.clock
        self._client = client
        self._health, self._decider = self._monitor.health, self._monitor.decider
        self._interval = options.seconds("checkpoint_interval")
        self._next_checkpoint = self._clock.monotonic() + self._interval
        self._decoder_retry_at: float | None = None
        self._give_up_at: float | None = None
        self._acquired = False
        self._probe = Probe(client, options.inputs, self._clock)
        self._guard = RejectGuard(options.max_reject_share)
        self._held = HeldShards(context)
        self._spellings = context.spellings
        self._outbox = Outbox(client, options, self._clock, self._monitor.warnings, self._while_waiting)
        self._source = client.source(options.group_name)
        self._ownership = own(self._source)
        self._checkpointer = Checkpointer(
            self._ownership, runtime, self._barrier, self._sections, self._while_waiting
        )
        self.goal: Offsets | None = None  # the offsets to stop at

    @property
    def ends(self) -> Offsets:
        return self._probe.ends

    def turn(self) -> bool:
        """One poll and one slice of work. Returns whether the run is over."""
        with notices_to(self._monitor.note_notice):
            return self._turn()

    def _turn(self) -> bool:
        if self._is_stopping():
            self._checkpoint()
            return True
        if self._ownership.changed(self._probe.topics):
            self._checkpoint(publish=False)
            self._acquire()
        if self._has_reached_goal():
            self._checkpoint()
            if self._all_workers_reached_goal():
                return True
        self._tend_checkpoint()
        self._read()
        self._work()
        self._respell(self._spellings.settle)
        if self._probe.is_due():
            self._look_around()
            self._refresh_view()
        self._health.check()
        return False

    def close(self) -> None:
        self._ownership.close()
        self._checkpointer.abandon()
        self._release()

    def _read(self) -> None:
        if self._decoder_retry_at is None and self._held.has_work():
            seconds = 0.0
        else:
            seconds = SLICE_SECONDS if self._checkpointer.is_saving else POLL_SECONDS
        self._held.offer(self._source.poll(seconds), self.goal)
        self._source.pause(self._held.full())

    def _work(self) -> None:
        monotonic, shards = self._clock.monotonic, self._held.shards
        if self._decoder_retry_at is not None and monotonic() < self._decoder_retry_at:
            return
        before = self._held.positions()
        for number, live in shards.items():
            outcome, deadline = Outcome(), monotonic() + SLICE_SECONDS / len(shards)
            try:
                live.work(outcome, lambda deadline=deadline: monotonic() < deadline)  # type: ignore[misc]
            except DecoderUnavailable as error:
                self._emit(number, outcome)
                self._wait_for_decoder(error)
                return
            if self._emit(number, outcome) or monotonic() >= deadline:
                self._health.beat()
            if outcome.forgotten:  # other shards may still have that tenant
                self._refresh_view(force=True)
        if self._held.positions() != before:
            self._health.beat()
        if self._decoder_retry_at is not None:
            self._decoder_retry_at = None
            self._monitor.warnings.clear("decoder_unavailable")
            log.info("the decoder is back")
        self._note_ready()

    def _emit(self, number: int, outcome: Outcome) -> bool:
        """Returns whether anything had come of the work."""
        self._monitor.note_waiting(*self._held.waiting())
        if outcome.is_empty():
            return False
        self._outbox.post(outcome)
        self._monitor.add(outcome, number)
        if problem := self._guard.add(outcome):
            # No checkpoint: with the cause mended, a restart reads these records again.
            self._outbox.flush()
            raise ConsumerError(problem)
        return True

    def _wait_for_decoder(self, error: DecoderUnavailable) -> None:
        self._decoder_retry_at = self._clock.monotonic() + DECODER_RETRY_SECONDS
        self._monitor.warnings.post("decoder_unavailable", f"waiting for the decoder: {error}")
        self._health.beat()
        self._note_ready()

    def _acquire(self) -> None:
        self._release()
        self._probe.start_over()
        assignment = self._ownership.acquire(self._probe.topics)
        starts = self._held.align(assignment, self._probe.topics, self._client)
        shards = {number: shard for number, (shard, _) in assignment.items()}
        if not self._ownership.confirm(
            {p: offset for shard in shards.values() for p, offset in shard.offsets.items()}
        ):
            return
        # First, since what the shards may do depends on the model that is shown.
        if view := self._ownership.view({number: shard.model for number, shard in shards.items()}, force=True):
            self._served.show(view)
        self._held.take(shards, starts)
        for number, shard in shards.items():
            self._monitor.restore(number, shard.sections, shard.renames)
            self._table.restore(shard.sections)
        self._respell(self._spellings.follow)
        if shards:
            self._decider.restore(shards.values())
        self._source.read_from(self._held.positions())
        self._note_ends()
        self._checkpoint()
        self._acquired = True
        self._monitor.note_restored()
        self._note_ready()
        if shards:
            log.info("reading %s", ", ".join(f"{p} from {at}" for p, at in sorted(self._held.applied().items())))

    def _release(self) -> None:
        self._acquired = False
        self._note_ready()
        for number in self._held.shards:
            self._monitor.drop(number)
        self._held.release()

    def _refresh_view(self, force: bool = False) -> None:
        own = {number: live.shard.model for number, live in self._held.shards.items()}
        if view := self._ownership.view(own, force):
            self._served.show(view)
            self._respell(self._spellings.follow)

    def _respell(self, step: Callable[[list[Model]], dict[str, str]]) -> None:
        shards = self._held.shards.values()
        if names := step([live.shard.model for live in shards]):
            self._monitor.rename(names)
            for live in shards:
                live.dirty = True

    def _tend_checkpoint(self) -> None:
        self._note_saved(self._checkpointer.finish(wait=False), publish=True)
        if self._clock.monotonic() >= self._next_checkpoint and not self._checkpointer.is_saving:
            self._begin_checkpoint()

    def _checkpoint(self, publish: bool = True) -> None:
        """Returns once all that was applied is saved."""
        self._note_saved(self._checkpointer.finish(wait=True), publish)
        self._begin_checkpoint()
        self._note_saved(self._checkpointer.finish(wait=True), publish)

    def _begin_checkpoint(self) -> None:
        if not self._checkpointer.begin(self._held.shards):
            self._monitor.note_checkpoint(None)
        self._next_checkpoint = self._clock.monotonic() + self._interval

    def _sections(self, number: int) -> dict[str, bytes]:
        return self._monitor.sections(number) | self._decider.sections() | self._table.sections()

    def _barrier(self) -> None:
        self._outbox.flush()
        # A client may have read on into a new topic of the same name since the last probe.
        self._probe.check_ids()

    def _note_saved(self, saved: Saved | None, publish: bool) -> None:
        if saved is not None:
            self._monitor.note_checkpoint(saved.size)
            self._decider.note_checkpoint(saved.at)
            if publish and self._probe.outage is None:
                self._ownership.publish(saved.offsets)

    def _look_around(self) -> None:
        """It tells an outage from a stall."""
        self._probe.run()
        outage = self._probe.outage
        if outage is None:
            self._note_ends()
        ends = self._probe.ends
        lag = sum(max(ends.get(p, 0) - position, 0) for p, position in self._held.positions().items())
        if not lag or outage or self._decoder_retry_at is not None:
            self._health.beat()
        self._monitor.note_broker(lag, None if outage is None else str(outage))
        self._note_ready()

    def _note_ends(self) -> None:
        for live in self._held.shards.values():
            live.note_ends(self._probe.ends if self.goal is None else self.goal, final=self.goal is not None)

    def _note_ready(self) -> None:
        held_up = self._probe.outage is not None or self._decoder_retry_at is not None
        self._health.note_ready(self._acquired and self._held.is_ready() and not held_up)

    def _while_waiting(self) -> None:
        if self._is_stopping():
            self._give_up_at = self._give_up_at or self._clock.monotonic() + STOP_SECONDS
            if self._clock.monotonic() > self._give_up_at:
                raise ConsumerError(
                    "stopped with unacknowledged output; a restart resumes from the last checkpoint"
                )
        elif self._probe.is_due():
            self._look_around()
        self._health.check()

    def _has_reached_goal(self) -> bool:
        held = self._held
        return self._is_at_goal(held.applied()) and held.is_ready() and not held.has_work()

    def _all_workers_reached_goal(self) -> bool:
        """A worker stays until the others are done too, in case it has to take over."""
        self._refresh_view()
        unknown = dict.fromkeys(self.goal or (), -1)
        return self._is_at_goal(unknown | self._ownership.foreign_offsets() | self._held.applied())

    def _is_at_goal(self, offsets: Offsets) -> bool:
        return self.goal is not None and all(offset >= self.goal.get(p, 0) for p, offset in offsets.items())
