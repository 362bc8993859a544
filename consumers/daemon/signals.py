"""Stopping cleanly on SIGTERM, SIGHUP and Ctrl-C."""

import contextlib
import math
import os
import signal
import threading
import time
from collections.abc import Iterator

_WAKE_SECONDS = 0.25


@contextlib.contextmanager
def stopped_by_signals(stopping: threading.Event) -> Iterator[None]:
    """The first SIGTERM or Ctrl-C asks for a clean stop; a second one acts as usual.

    SIGHUP only ever asks, since a terminal that closes sends it twice. If ignored or handled, it stays so.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def ask_to_stop(number: int, frame: object) -> None:
        if number in usual:
            for each in usual:
                signal.signal(each, previous[each])
        else:
            _leave_closed_terminal()
        # Not here: the interrupted code may be holding the event's lock.
        threading.Thread(target=stopping.set).start()

    usual = (signal.SIGTERM, signal.SIGINT)
    previous = {number: signal.getsignal(number) for number in usual}
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        previous[signal.SIGHUP] = signal.SIG_DFL
    for number in previous:
        signal.signal(number, ask_to_stop)
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _leave_closed_terminal() -> None:
    """A write to it would fail, and end the command before it has saved."""
    for descriptor in (1, 2):
        try:
            os.write(descriptor, b"")
        except OSError:
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), descriptor)


def wait_for(stopping: threading.Event, seconds: float = math.inf) -> bool:
    """Like `stopping.wait`. A signal that lands on another thread is not handled until the main one wakes."""
    deadline = time.monotonic() + seconds
    while not stopping.wait(min(deadline - time.monotonic(), _WAKE_SECONDS)):
        if time.monotonic() >= deadline:
            return False
    return True
