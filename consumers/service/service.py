"""The host: it takes requests in groups that share a sync, saves checkpoints, and goes back after a failure."""

import contextlib
import dataclasses
import logging
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, cast

from streamnb._hosting import Model, ServedModel, notices_to

from ..daemon.checkpoints import Checkpointer
from ..daemon.runtime import Runtime
from ..daemon.signals import stopped_by_signals, wait_for
from ..decisions.decider import Decider
from ..engine.waiting.database import DamagedStore
from ..errors import ConsumerError
from ..events.answers import encode
from ..events.decoding import parse_json
from ..events.tenant_field import tenant_in
from ..kafka import ports
from ..monitoring.health import Health
from ..monitoring.monitor import Monitor
from ..outcome import Outcome
from ..state.shard import Shard
from ..state.start import Start
from ..state.state_dir import StateDir
from ..state.waiting import WaitingFolder
from ..steps import check_steps
from ..tenants import own_classes, tenant_path
from ..web.learning import Post, Refused
from ..web.serving import serving
from .exporting import requests_in
from .holds import Holds
from .intake import Intake, Spoilt
from .journal import DamagedJournal, Journal
from .options import EVENTS, LABELS, ServiceOptions
from .review import ReviewQueue
from .session import Counted, Session, options_of, rule_of
from .steady_time import SteadyTime

log = logging.getLogger("streamnb")

_TOPICS = {topic: ports.Topic(topic, ports.UNKNOWN_ID, 1) for topic, _ in (EVENTS, LABELS)}
_TEND_SECONDS = 0.1
_SWEEP_SECONDS = 0.02
_RETRY_SECONDS = 1.0
_LEAST_TOO_LATE = 10
_REVIEW_BYTES = 16 << 20


class _Running(NamedTuple):
    session: Session
    review: ReviewQueue
    checkpointer: Checkpointer


class Service:
    """`run` is `start`, `tend` over and over, and `stop`, with a lock, signals, HTTP and a watchdog.

    Requests come on other threads. Each method holds `lock`, and leaves the journal with all that was applied.
    """

    def __init__(self, model: Model, options: ServiceOptions, runtime: Runtime | None = None) -> None:
        check_steps(model, options, False)
        options.require_familiarity(model)
        runtime = runtime or Runtime()
        self._options, self._monotonic, self._time = options, runtime.clock.monotonic, SteadyTime(runtime.clock)
        self._runtime = dataclasses.replace(
            runtime, clock=dataclasses.replace(runtime.clock, time=self._time.seconds)
        )
        self._start = Start(model, options, options.identity, False, False)
        self._state_dir = StateDir(Path(str(options.state_dir)), options.keep_seconds())
        self.served = ServedModel(model)
        self.monitor = Monitor(self.served, options, Health(options.seconds("stall_timeout")), Decider(options))
        self.lock = threading.RLock()
        self._holds = Holds(self._monotonic)
        self._opened = contextlib.ExitStack()
        self._running: _Running | None = None
        self._counted = Counted()
        self._failure: Exception | None = None
        self._next_checkpoint = self._next_try = 0.0

    def run(self, on_stuck: Callable[[ConsumerError], None] = log.error) -> None:
        options, stopping = self._options, threading.Event()
        with (
            stopped_by_signals(stopping),
            self._state_dir.locked(),
            self.monitor.health.watched(on_stuck),
            contextlib.closing(self),
        ):
            with serving(self.monitor, self.served, options, str(options.http), options.http_no_token, self):
                try:
                    self.start()
                except DamagedStore as error:
                    log.warning("%s", error)
                    self.start()
                while not wait_for(stopping, _TEND_SECONDS):
                    self.tend()
            self.stop()

    def start(self) -> None:
        """Load the last checkpoint, and apply the requests since. Predictions go on from the model as it was."""
        with self.lock, notices_to(self.monitor.note_notice):
            self.close()
            self._next_try = self._monotonic() + _RETRY_SECONDS
            self.monitor.note_starting("loading the saved state")
            journal = self._opened.enter_context(contextlib.closing(Journal(self._state_dir.path)))
            folder: WaitingFolder = self._runtime.waiting(self._options)
            self._opened.callback(folder.close)
            shard = self._shard(journal, folder)
            self._time.not_before(max(shard.saved_at or 0, journal.latest_time / 1000))
            session = Session(shard, journal, self._options, self.monitor, folder)
            review = ReviewQueue(session, folder.database)
            session.replay(review.note_replayed, self._counted)
            session.advance(self._time.milliseconds())
            self.served.show(shard.model)
            checkpointer = Checkpointer(
                self._state_dir, self._runtime, review.flush, session.sections, lambda: None
            )
            self._opened.callback(checkpointer.abandon)
            running = _Running(session, review, checkpointer)
            self._checkpoint(running, wait=True)
            self._running, self._failure = running, None
            self.monitor.warnings.clear("cannot_write")
            self.monitor.note_restored()
            self.monitor.health.note_ready(True)

    def _shard(self, journal: Journal, folder: WaitingFolder) -> Shard:
        saved, backup = self._state_dir.load(), self._start.backup
        if saved is not None and journal.end > saved.offsets.get(EVENTS, journal.end):
            before = options_of(saved, self._state_dir.path)
            if (before.identity, rule_of(before)) != (self._options.identity, rule_of(self._options)):
                self._finish_last_run(saved, journal, folder, before)
                saved = self._state_dir.load()
        if saved is None and backup is not None:
            journal.fill(requests_in(backup.path))
            self._counted.offset = 0  # for this state, they are new
        elif saved is None and journal.end:
            raise DamagedJournal(
                f"{self._state_dir.path} holds requests but no checkpoint, so what was learnt is lost: "
                "--load a backup, or begin in a new --state-dir"
            )
        return self._start.shards({0: saved}, lambda: None, cast(ports.Client, journal), _TOPICS)[0]

    def _finish_last_run(
        self, shard: Shard, journal: Journal, folder: WaitingFolder, options: ServiceOptions
    ) -> None:
        """What it acknowledged counts as it did then, whatever this run's options are."""
        monitor = Monitor(ServedModel(shard.model), options, self.monitor.health, Decider(options))
        session = Session(shard, journal, options, monitor, folder)
        review = ReviewQueue(session, folder.database)
        session.replay(review.note_replayed)
        session.report()
        self._time.not_before(max(shard.saved_at or 0, journal.latest_time / 1000))
        checkpointer = Checkpointer(self._state_dir, self._runtime, review.flush, session.sections, lambda: None)
        journal.purge()
        checkpointer.begin({0: session.live})
        checkpointer.finish(wait=True)

    def stop(self) -> None:
        """A restart is quicker from a checkpoint, and needs none."""
        with self.lock:
            if self._running is not None:
                self._checkpoint(self._running, wait=True)

    def close(self) -> None:
        with self.lock:
            self._running = None
            self._opened.close()

    @contextlib.contextmanager
    def _at_work(self) -> Iterator[_Running]:
        """After any failure, memory may hold what the journal lacks, so the session is given up."""
        with self.lock, notices_to(self.monitor.note_notice):
            if self._running is None:
                raise self._unavailable()
            try:
                self._running.session.advance(self._time.milliseconds())
                yield self._running
            except Exception as error:
                self._give_up(error)
                raise self._unavailable() from None

    def _give_up(self, error: Exception) -> None:
        self._failure = error
        self.close()
        self.monitor.health.note_ready(False)
        if not isinstance(error, ConsumerError):
            log.error("going back to the last checkpoint", exc_info=error)
        self.monitor.warnings.post("cannot_write", f"taking no events or labels for now: {error}")

    def _unavailable(self) -> Refused:
        return Refused(503, f"try again: {self._failure}" if self._failure else "the model is not restored yet")

    def take(self, posts: list[Post]) -> list[bytes | Refused]:
        """Each one's reply, once they are all on disk."""
        if self._running is None:  # the lock may be held for a long start
            return [self._unavailable()] * len(posts)
        replies: list[bytes | Refused] = []
        with self.lock:
            was_running = self._running is not None
            try:
                while len(replies) < len(posts):
                    replies += self._take_some(posts[len(replies) :])
                    if type(replies[-1]) is Spoilt:
                        self._start_again()
            except Refused as error:
                replies += [error] * (len(posts) - len(replies))
                if was_running and (failure := self._failure):
                    # Predictions must not reflect what is refused, and the next write is tried only after a pause.
                    self._start_again()
                    self._give_up(self._failure or failure)
        return replies

    def _take_some(self, posts: list[Post]) -> list[bytes | Refused]:
        replies: list[bytes | Refused] = []
        with self._at_work() as (session, review, _):
            for post in posts:
                try:
                    replies.append(Intake(post, session, review).reply())
                except Refused as error:
                    replies.append(error)
                    if type(error) is Spoilt:
                        break
            session.journal.commit()
        self.monitor.health.beat()
        return replies

    def _start_again(self) -> None:
        try:
            self.start()
        except Exception as error:
            self._give_up(error)

    def forget(self, tenant: str) -> bytes:
        if self._running is None:
            raise self._unavailable()
        with self._at_work() as running:
            saving = running.checkpointer.saving
            samples = sum(own_classes(self.served.model, tenant).values())
            waiting = running.session.forget(tenant)
            running.review.forget(tenant)
        if saving is not None:  # so that no checkpoint with the tenant appears after the reply
            saving.exception()
        return encode({"tenant": tenant, "samples": samples, "waiting_events": waiting})

    def review(self, limit: int, reviewer: str | None, tenant: str | None = None) -> bytes:
        if self._running is None:
            raise self._unavailable()
        with self._at_work() as (session, review, _):
            others = self._holds.of_others(reviewer)
            offsets = review.pick(limit, others, tenant)
            if others and len(offsets) < limit:  # whoever holds the last few may have left
                offsets += review.pick(limit - len(offsets), set(offsets), tenant)
            self._holds.hold(reviewer, offsets)
            listed, room, path = [], _REVIEW_BYTES, tenant_path(self.served.model)
            for event, answer in map(session.journal.event, offsets):
                named = b'"tenant":%b,' % encode(tenant_in(parse_json(event), path)) if path else b""
                listed.append(b'{%b"event":%b,%b' % (named, event, answer.removeprefix(b"{")))
                if (room := room - len(listed[-1])) < 0:
                    break
            return b"[%b]" % b",".join(listed)

    def figures(self, tenant: str | None = None) -> dict[str, Any]:
        """Bring the monitor up to date, unless that means waiting. Returns what the page needs to offer classes."""
        if self.lock.acquire(timeout=_TEND_SECONDS):
            with contextlib.suppress(Refused), contextlib.ExitStack() as stack:
                stack.callback(self.lock.release)
                self._report(stack.enter_context(self._at_work()).session)
        model, options = self.served.model, self._options
        allowed = options.class_texts and [
            name for name in options.class_texts if name not in options.dropped_texts
        ]
        return {"classes": list(dict.fromkeys([*model.classes_, *own_classes(model, tenant)])), "allowed": allowed}

    def tend(self) -> None:
        """End waits, save and tidy up; or after a failure, try to go on."""
        with self.lock:
            if self._running is None and self._monotonic() >= self._next_try:
                self._start_again()
            with contextlib.suppress(Refused), self._at_work() as running:
                self._report(running.session)
                running.review.flush(if_full=True)
                self._note_saved(running, wait=False)
                if self._monotonic() >= self._next_checkpoint and not running.checkpointer.is_saving:
                    self._checkpoint(running, wait=False)
                self._sweep(running)
            if isinstance(self._failure, DamagedJournal):
                raise self._failure
            if self._running is not None and self._running.session.problem:
                raise ConsumerError(self._running.session.problem)
        self.monitor.health.beat()
        self.monitor.note_broker(0, None)

    def _report(self, session: Session) -> None:
        """Late labels stop it only where a default is learnt in their place. Each was told of finding no event."""
        session.report()
        counts, warnings = self.monitor.late_labels, self.monitor.warnings
        if counts["too_late"] >= counts["joined"] + _LEAST_TOO_LATE:
            warnings.post("too_late", "most labels come when their event's wait has ended: lengthen --label-wait")
        else:
            warnings.clear("too_late")

    def _checkpoint(self, running: _Running, wait: bool) -> None:
        self._note_saved(running, wait)
        self._report(running.session)
        if running.session.live.dirty:
            running.review.drop_ended()
        running.session.journal.purge()
        if not running.checkpointer.begin({0: running.session.live}):
            self.monitor.note_checkpoint(None)
        self._next_checkpoint = self._monotonic() + self._options.seconds("checkpoint_interval")
        self._note_saved(running, wait)

    def _note_saved(self, running: _Running, wait: bool) -> None:
        if (saved := running.checkpointer.finish(wait)) is not None:
            self.monitor.note_checkpoint(saved.size)
            self.monitor.decider.note_checkpoint(saved.at)

    def _sweep(self, running: _Running) -> None:
        """The journal keeps what the oldest checkpoint would need to rebuild its waiting records."""
        session, deadline = running.session, self._monotonic() + _SWEEP_SECONDS
        if session.live.has_work():
            session.live.work(Outcome(), lambda: self._monotonic() < deadline)
        while session.journal.trim(session.live.store.released.oldest_label) and self._monotonic() < deadline:
            pass
