"""A re-entrant lock that costs nothing unless threads meet, and that knows what its last holder left undone."""

import os
import time
from typing import Any

import cython

if not cython.compiled:
    from threading import get_ident as PyThread_get_thread_ident

# How many forks led to this process, and the thread that made the last one: no other exists in the child.
forks = 0
survivor = 0


def note_fork() -> None:
    global forks, survivor
    forks += 1
    survivor = PyThread_get_thread_ident()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=note_fork)


class Lock:
    """Compiled code keeps the GIL between a test and a store, so plain integers are enough.

    `busy` marks work that the holder's own thread must not enter again, from a signal handler or a
    value's `__float__`. `changing` is the learner that is being changed; whoever finds it still set
    once that work is over has it recover.
    """

    def __init__(self) -> None:
        self.owner = 0
        self.depth = 0
        self.waiting = 0
        self.forks = forks
        self.busy = False
        self.changing: Any = None
        self.has_fallbacks = False
        self.turns = 0  # how often it was taken
        self.is_read = False  # the work is on the sample that the readers still hold

    def is_mine(self) -> bool:
        if self.forks != forks:
            self.forks = forks
            self.waiting = 0
            if self.owner != survivor:
                self.depth = 0
                self.busy = False
        return self.depth > 0 and self.owner == PyThread_get_thread_ident()

    def wait(self) -> bool:
        """Until no other thread holds it. Returns whether one did."""
        was_held = False
        while not self.is_mine() and self.depth:
            was_held = True
            self.waiting += 1
            try:
                time.sleep(5e-5)
            finally:
                self.waiting -= 1
        return was_held

    def acquire(self) -> int:
        self.wait()
        self.owner = PyThread_get_thread_ident()
        self.depth += 1
        self.turns += 1
        if self.changing is not None and not self.busy:
            self.recover()
        return 0

    def recover(self) -> int:
        self.busy = True
        try:
            self.changing.recover()
            self.changing = None
        finally:
            self.busy = False
            if self.changing is not None:
                self.depth -= 1
        return 0

    def release(self) -> int:
        self.depth -= 1
        if self.waiting > 0 and not self.depth:
            # Step aside, or a thread that saves in a loop would starve the one that learns.
            time.sleep(1e-4)
        return 0

    def begin(self) -> int:
        self.acquire()
        if self.busy:
            self.depth -= 1
            raise RuntimeError(REENTERED)
        self.busy, self.is_read = True, False  # a fork may have left `is_read` set
        return 0

    def end(self) -> int:
        self.busy = False
        return self.release()

    def __enter__(self) -> None:
        self.acquire()

    def __exit__(self, *error: object) -> None:
        self.release()


REENTERED = "this thread is already inside a call to the model, so it may read or save it but not change it"


class Work:
    """`begin` and `end` as a context manager. With a learner, the work changes it: whole, or not at all."""

    def __init__(self, lock: Lock, learner: Any = None) -> None:
        self.lock = lock
        self.learner = learner

    def __enter__(self) -> None:
        self.lock.begin()
        try:
            if self.learner is not None:
                self.lock.changing = self.learner
                self.learner.protect()
        except BaseException:
            self.lock.end()
            raise

    def __exit__(self, failure: object, error: object, traceback: object) -> None:
        try:
            if self.learner is not None and failure is None:
                self.learner.drop_fallbacks()
                self.lock.changing = None
        finally:
            self.lock.end()
