"""Whether the daemon is making progress, judged from another thread in case its own is stuck."""

import contextlib
import threading
from collections.abc import Callable, Iterator

from ..errors import ConsumerError

_TICK_SECONDS = 0.25
_GRACE_SECONDS = 10


class Health:
    """Unhealthy after half of `stall_timeout` without a `beat`, and given up after all of it."""

    def __init__(self, stall_timeout: float = 300) -> None:
        self.ready = False
        self._stall_timeout = stall_timeout
        self._quiet_seconds = 0.0

    def beat(self) -> None:
        """Call on progress, when there is nothing to do, and while an outage is waited out."""
        self._quiet_seconds = 0.0

    def note_ready(self, ready: bool) -> None:
        self.ready = ready

    @property
    def healthy(self) -> bool:
        return self._quiet_seconds < self._stall_timeout / 2

    def check(self) -> None:
        if self._quiet_seconds >= self._stall_timeout:
            raise self._error()

    def _error(self) -> ConsumerError:
        return ConsumerError(
            f"no progress for {self._stall_timeout:g}s although records are waiting (--stall-timeout)"
        )

    @contextlib.contextmanager
    def watched(self, on_stuck: Callable[[ConsumerError], None]) -> Iterator[None]:
        """`on_stuck` is called if the daemon's thread does not even get to `check`."""
        done = threading.Event()

        def watch() -> None:
            # Counting ticks, not reading a clock: time spent suspended is no stall.
            while not done.wait(_TICK_SECONDS):
                self._quiet_seconds += _TICK_SECONDS
                if self._quiet_seconds >= self._stall_timeout + min(self._stall_timeout, _GRACE_SECONDS):
                    on_stuck(self._error())
                    return

        thread = threading.Thread(target=watch, name="streamnb-watchdog", daemon=True)
        thread.start()
        try:
            yield
        finally:
            self.ready = False
            done.set()
            thread.join()
