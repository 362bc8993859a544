"""Stopping cleanly on SIGTERM and Ctrl-C."""

import contextlib
import math
import signal
import threading
import time
from collections.abc import Iterator

_WAKE_SECONDS = 0.25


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


def wait_for(stopping: threading.Event, seconds: float = math.inf) -> bool:
    """Like `stopping.wait`. A signal that lands on another thread is not handled until the main one wakes."""
    deadline = time.monotonic() + seconds
    while not stopping.wait(min(deadline - time.monotonic(), _WAKE_SECONDS)):
        if time.monotonic() >= deadline:
            return False
    return True
