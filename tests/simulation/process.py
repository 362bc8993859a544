"""The real daemon as a simulated process: its client, clock, disk and second thread are all in the test's hands."""

import concurrent.futures
import contextlib
import dataclasses

from streamnb import NaiveBayes
from streamnb.consumers.clock import Clock
from streamnb.consumers.daemon.daemon import Daemon
from streamnb.consumers.daemon.options import Options
from streamnb.consumers.daemon.recall import recall
from streamnb.consumers.daemon.runtime import Runtime
from tests.simulation.client import Client


class Killed(BaseException):
    """Nothing in the daemon catches it, and nothing that it does afterwards reaches the world."""


class Deferred(concurrent.futures.Future):
    """Work for another thread. It runs at some later step, and at the latest when it is waited for."""

    def __init__(self, work):
        super().__init__()
        self._work = work

    def run(self):
        work, self._work = self._work, None
        if work is not None:
            try:
                work()
            except Exception as error:
                self.set_exception(error)
            except Killed as error:
                self.set_exception(error)
                raise
            else:
                self.set_result(None)

    def exception(self, timeout=None):
        self.run()
        return super().exception(0)


class Process:
    """`on_step(process, name)` may raise, or run other processes. Each look at the clock takes `tick` seconds."""

    def __init__(self, cluster, rng, model, options, disk=None, on_step=lambda process, name: None, tick=0.0):
        self.cluster, self.rng, self.disk = cluster, rng, disk
        self.client = None
        self.killed = False
        self._on_step = on_step
        self._tick = tick
        self._background = Deferred(None)
        clock = Clock(self._monotonic, cluster.clock.sleep, cluster.clock.time)
        waiting = {} if disk is None else {"waiting": lambda options: disk}
        if disk is not None:
            disk.step = self.step
        runtime = Runtime(clock=clock, connect=self._connect, in_background=self._defer, **waiting)
        self.options = Options(**{"bootstrap_servers": "memory"} | options)
        self.daemon = Daemon(model, self.options, runtime)

    @classmethod
    def as_the_command(cls, cluster, rng, model, options, disk=None):
        """With what the state remembers. `model` may be None."""
        given = Options(bootstrap_servers="memory", **options)
        filled, remembered = recall(given, lambda *_: Client(cluster, rng))
        options = {field.name: getattr(filled, field.name) for field in dataclasses.fields(filled)}
        return cls(cluster, rng, model or remembered or NaiveBayes(), options, disk)

    def step(self, name):
        if self.killed:
            raise Killed
        self._on_step(self, name)

    def turn(self):
        """Returns whether it has ended. One that fails ends as the command does, and raises."""
        try:
            if self.rng.random() < 0.4:
                self._background.run()
            ended = self.daemon.turn()
        except Killed:
            return True
        except Exception:
            self._close()
            raise
        if ended:
            self._close()
        return ended

    def run(self):
        for _ in range(1000):
            if self.turn():
                return self.daemon.monitor.report()
        raise AssertionError("it does not end")

    def kill(self):
        self.killed = True
        if self.client:
            self.client.hang_up()

    def release_files(self):
        """What the system does for a process that was killed."""
        self._background.cancel()
        self._background.exception = lambda timeout: None
        self._close()
        self._close()  # the first may have died at the connection, before it reached the waiting records

    def _close(self):
        with contextlib.suppress(Killed):
            self.daemon.close()

    def _monotonic(self):
        self.cluster.clock.sleep(self._tick)
        return self.cluster.clock.now

    def _connect(self, *arguments):
        self.step("connect")
        self.client = Client(self.cluster, self.rng, self._client_step)
        return self.client

    def _client_step(self, name):
        self.step(name)
        if self.rng.random() < 0.1:
            self._background.run()

    def _defer(self, work):
        self._background = Deferred(work)
        return self._background
