"""A re-entrant lock that costs nothing unless threads meet."""

import time

import cython

if not cython.compiled:
    from threading import get_ident as PyThread_get_thread_ident


class Lock:
    """Compiled code keeps the GIL between a test and a store, so plain integers are enough."""

    def __init__(self) -> None:
        self.owner = 0
        self.depth = 0
        self.waiting = 0

    def acquire(self) -> int:
        thread = PyThread_get_thread_ident()
        while self.depth and self.owner != thread:
            self.waiting += 1
            try:
                time.sleep(5e-5)
            finally:
                self.waiting -= 1
        self.owner = thread
        self.depth += 1
        return 0

    def release(self) -> int:
        self.depth -= 1
        if self.waiting and not self.depth:
            # Step aside, or a thread that saves in a loop would starve the one that learns.
            time.sleep(1e-4)
        return 0

    def __enter__(self) -> None:
        self.acquire()

    def __exit__(self, *error: object) -> None:
        self.release()
