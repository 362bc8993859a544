"""Running the command as a process of its own, and waiting for things."""

import contextlib
import os
import subprocess
import sys
import time

import httpx

from .ports import free_port


def wait_until(condition, seconds=60, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(pause)
    return result


def shares(admin, group):
    """How many partitions each member of a group has, by the broker's account. Empty during a rebalance."""
    found = admin.describe_consumer_groups([group])[group].result()
    members = found.members if found.state.name == "STABLE" else []
    return sorted(len(member.assignment.topic_partitions) for member in members)


class Process(subprocess.Popen):
    """Killed when its `with` block ends; `echo` then prints its output. With `http`, it serves on a free port."""

    def __init__(self, folder, *arguments, http=False, env=None, echo=True):
        self._echo = echo
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.client = httpx.Client(base_url=self.url, trust_env=False, verify=False) if http else None
        self._log = folder / f"{port}.log"
        command = [sys.executable, "-m", "streamnb.consumers", *arguments, *(["--http", port] if http else [])]
        with self._log.open("w") as log:
            super().__init__(
                list(map(str, command)), stdout=log, stderr=log, cwd=folder, env=os.environ | (env or {})
            )

    @property
    def output(self):
        return self._log.read_text()

    def get(self, path):
        """The response, or None while nothing listens."""
        assert self.poll() is None, self.output
        with contextlib.suppress(httpx.TransportError):
            return self.client.get(path)
        return None

    def until(self, condition):
        """Wait for a status that meets the condition."""

        def check():
            response = self.get("/status")
            return response is not None and condition(response.json()) and response.json()

        return wait_until(check)

    def ends_with(self, status):
        assert self.wait(90) == status, self.output
        assert "Traceback" not in self.output
        return self.output

    def __exit__(self, *error):
        self.kill()
        self.wait()
        if self._echo or any(error):
            print(self.output[-3000:])
