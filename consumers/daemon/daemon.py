"""The daemon: sessions, one after another, until it is done."""

import contextlib
import logging
import threading
from collections.abc import Callable
from typing import Any

from streamnb._hosting import Model, ServedModel

from ..decisions.decider import Decider
from ..errors import ConsumerError, Interruption
from ..events.reader import topic_reader
from ..events.table import Table
from ..kafka import ports
from ..monitoring.health import Health
from ..monitoring.monitor import Monitor
from ..options import refuse
from ..records import Offsets
from ..spellings import Spellings
from ..state.start import Start
from ..state.state_dir import StateDir
from ..state.waiting import WaitingFolder
from ..tenants import tenant_path
from ..web.serving import serving
from .group_member import GroupMember
from .held_shards import Context
from .options import Options
from .ownership import Ownership
from .runtime import Runtime
from .session import Session
from .signals import stopped_by_signals
from .sole_owner import SoleOwner

log = logging.getLogger("streamnb")

_RETRY_SECONDS = 1.0


class Daemon:
    """`run` is `turn` until that returns True and then `close`, with a lock, signals, HTTP and a watchdog."""

    def __init__(self, model: Model, options: Options, runtime: Runtime | None = None) -> None:
        options.check_model(model)
        self._options = options
        self._runtime = runtime or Runtime()
        self._start = Start(model, options, options.identity, options.envelope == "debezium", options.accept_gap)
        self._table = Table([model], options.id_field, options.accept_gap, self._warn)
        self._reader = topic_reader(options, options, self._table, options.class_texts)
        self._served, decider = ServedModel(model), Decider(options)
        self._spellings = Spellings(self._served.model, options.class_texts)
        self.monitor = Monitor(self._served, options, Health(options.seconds("stall_timeout")), decider)
        self._stopping = threading.Event()
        self._state_dir = StateDir(options.state_dir, options.keep_seconds()) if options.state_dir else None
        self._waiting: WaitingFolder | None = None
        self._session: Session | None = None
        self._connection = contextlib.ExitStack()
        self._has_connected = False
        self._goal: Offsets | None = None

    def run(self, on_stuck: Callable[[ConsumerError], None] = log.error) -> dict[str, Any]:
        options = self._options
        refuse(
            (options.allow_forget and not tenant_path(self._served.model), "--allow-forget needs --tenant-field")
        )
        with contextlib.ExitStack() as stack:
            stack.enter_context(stopped_by_signals(self._stopping))
            if self._state_dir:
                stack.enter_context(self._state_dir.locked())
            if options.http is not None:
                stack.enter_context(
                    serving(self.monitor, self._served, options, str(options.http), options.http_no_token)
                )
            stack.enter_context(self.monitor.health.watched(on_stuck))
            stack.callback(self.close)
            while not self.turn():
                pass
            # A short topic gets the advice that a file would, if this run saw all of it.
            if options.until_end and 0 < self.monitor.events == self.monitor.report()["lifetime"]["events"]:
                self.monitor.review()
        return self.monitor.report()

    def _warn(self, text: str) -> None:
        self.monitor.warnings.post(text, text)

    def stop(self) -> None:
        self._stopping.set()

    def turn(self) -> bool:
        """Returns whether the run is over. Only the first connection must succeed; later outages pass."""
        try:
            return (self._session or self._connect()).turn()
        except Interruption as error:
            if not self._has_connected:
                raise
            log.warning("going back to the last checkpoint: %s", error)
            cause = error
        self._disconnect()
        if not self._stopping.is_set():
            self._runtime.clock.sleep(_RETRY_SECONDS)
            try:
                self.monitor.health.check()
            except ConsumerError as stall:
                raise ConsumerError(f"{stall}: {cause}") from None
        return self._stopping.is_set()

    def close(self) -> None:
        self._disconnect()
        if self._waiting is not None:
            self._waiting.close()
            self._waiting = None

    def _connect(self) -> Session:
        options, runtime, monitor = self._options, self._runtime, self.monitor
        monitor.note_starting("waiting for the broker, before the saved state is loaded")
        try:
            client = runtime.connect(options.client, options.bootstrap_servers, options.client_settings or {})
        except Interruption as error:
            if self._has_connected:
                monitor.health.beat()
                monitor.note_broker(None, str(error))
            raise
        self._connection.callback(client.close)
        self._has_connected = True
        if options.label_topic and self._waiting is None:
            self._waiting = runtime.waiting(options)

        def own(source: ports.Source) -> Ownership:
            surroundings = client, source, self._start, context
            return SoleOwner(self._state_dir, *surroundings) if self._state_dir else GroupMember(*surroundings)

        context = Context(
            options, runtime.clock, self._served, self._reader, self._table, monitor, self._waiting, self._spellings
        )
        session = self._session = Session(context, runtime, client, own, self._stopping.is_set)
        monitor.note_starting("loading the saved state")
        self._connection.callback(session.close)
        if options.until_end:
            session.goal = self._goal = session.ends if self._goal is None else self._goal
        return session

    def _disconnect(self) -> None:
        self._session = None
        self._connection.close()
