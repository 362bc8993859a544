"""The daemon: sessions, one after another, until it is done."""

import contextlib
import logging
import signal
import threading
from collections.abc import Callable, Iterator
from typing import Any

from streamnb._models.base import Model

from ..errors import ConsumerError, Interruption
from ..events.decoding import event_decoder
from ..kafka import ports
from ..monitoring.health import Health
from ..monitoring.monitor import Monitor
from ..pipeline.step import Step
from ..records import Offsets
from ..state import state_topic
from ..state.state_dir import StateDir
from ..web.serving import serving
from .options import Options
from .outbox import Outbox
from .ownership import Alone, Ownership, Worker
from .session import Session

log = logging.getLogger("streamnb")

_RETRY_SECONDS = 1.0


class Consumer:
    """Predicts and learns each event of a Kafka topic exactly once, as `streamnb consume` does.

    The keyword options are that command's, with underscores. `model` gives the settings, and the starting
    point if no state is saved yet. It is updated in place, so other threads can predict with it meanwhile.
    """

    def __init__(self, model: Model, **options: Any) -> None:
        self._options = Options(**options)
        self._options.check_model(model)
        self.model = model
        self._seed = model._with_settings_of(model)
        decode = event_decoder(self._options.decoder, self._options.max_record_bytes)
        step = Step(model, self._options.schema, decode, live=True)
        self._monitor = Monitor(step, Health(self._options.seconds("stall_timeout")))
        self._stopping = threading.Event()
        self._connected = False
        self._goal: Offsets | None = None
        self._on_stuck: Callable[[ConsumerError], None] = lambda error: log.error("%s", error)

    def run(self) -> dict[str, Any]:
        """Run until `stop`, SIGTERM, Ctrl-C or, with `until_end`, the end. Returns the run's report."""
        options = self._options
        store = StateDir(options.state_dir) if options.state_dir else None
        with contextlib.ExitStack() as stack:
            stack.enter_context(stopped_by_signals(self._stopping))
            if store:
                stack.enter_context(store.locked())
            if options.http is not None:
                stack.enter_context(serving(self._monitor, str(options.http), options.http_no_token))
            stack.enter_context(self._monitor.health.watched(self._on_stuck))
            while not self._run_session(store) and not self._stopping.wait(_RETRY_SECONDS):
                self._monitor.health.check()
        return self._monitor.report()

    def stop(self) -> None:
        """Make `run` checkpoint and return. Safe to call from any thread."""
        self._stopping.set()

    def status(self) -> dict[str, Any]:
        """What `/status` answers."""
        return self._monitor.status()

    def _run_session(self, store: StateDir | None) -> bool:
        """Returns whether the run is over. Only the first connection must succeed; later outages pass."""
        options, health = self._options, self._monitor.health
        client = None

        def own(source: ports.Source, outbox: Outbox) -> Ownership:
            assert client is not None
            return (
                Alone(store, self._seed, options)
                if store
                else Worker(client, source, outbox, self._seed, options, health)
            )

        try:
            client = ports.connect(options.client, options.bootstrap_servers, options.client_settings)
            self._connected = True
            if options.state_topic:
                ports.require_topic(client, options.topic)
                state_topic.prepare(client, options.state_topic)
            session = Session(client, options, self._monitor, self._stopping, own)
            if options.until_end and self._goal is None:
                self._goal = session.ends
            session.run(self._goal)
        except Interruption as error:
            if not self._connected:
                raise
            if client is None:
                health.beat()
            log.warning("going back to the last checkpoint: %s", error)
            return False
        finally:
            health.ready = False
            if client is not None:
                client.close()
        return True


@contextlib.contextmanager
def stopped_by_signals(stopping: threading.Event) -> Iterator[None]:
    """The first SIGTERM or Ctrl-C asks for a clean stop; a second one acts as usual."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def restore() -> None:
        for number, handler in previous.items():
            signal.signal(number, handler)

    def ask_to_stop(number: int, frame: object) -> None:
        restore()
        # Not here: the interrupted code may be holding the event's lock.
        threading.Thread(target=stopping.set).start()

    previous = {number: signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGINT)}
    for number in previous:
        signal.signal(number, ask_to_stop)
    try:
        yield
    finally:
        restore()
