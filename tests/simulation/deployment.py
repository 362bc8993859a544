"""Daemons on the in-memory Kafka with no faults, for tests of what options do together."""

import json
import random

from streamnb.consumers.state import backup
from streamnb.consumers.state.state_dir import StateDir
from streamnb.consumers.state.state_topic import read_shards
from tests.engine.disk import Disk
from tests.simulation.client import Client
from tests.simulation.cluster import Cluster, ManualClock
from tests.simulation.process import Process
from tests.simulation.traffic import START, WAIT, Sent

LATE = {"label_topic": "labels", "label_wait": WAIT}
WORKERS = {"state_dir": None, "state_topic": "state", "group": "group"}


def payments(size, first=0):
    """One a second, and a fifth of them fraud: (number, event, label)."""
    rng = random.Random(first)
    for number in range(first, first + size):
        is_fraud = rng.random() < 0.2
        yield number, {"amount": round(rng.gauss(2.5 * is_fraud, 1), 3)}, "fraud" if is_fraud else "ok"


class Deployment:
    def __init__(self, folder, partitions=2, **options):
        self.cluster, self.rng = Cluster(ManualClock()), random.Random(0)
        for name in ("events", "labels", "predictions"):
            self.cluster.create(name, partitions)
        folder.mkdir(exist_ok=True)
        self.options = {"topic": "events", "output_topic": "predictions", "state_dir": folder} | options
        self._disk = Disk()

    def send(self, topic, key, value, seconds=None):
        Sent(START + (key if seconds is None else seconds), topic, key, value).append_to(self.cluster)

    def send_labelled(self, rows):
        for number, event, label in rows:
            self.send("events", number, event | {"label": label})

    def end_all_waits(self):
        for key in range(len(self.cluster.topics["labels"].logs)):
            self.send("labels", 10**6 + key, {"label": None}, 10**5)

    def start(self, model=None, disk=None, **options):
        return Process.as_the_command(self.cluster, self.rng, model, self.options | options, disk or Disk())

    def run(self, model=None, **options):
        """To the end, and always on the same machine. Returns the report."""
        return self.start(model, self._disk, until_end=True, **options).run()

    def answers(self):
        """By the event's number."""
        return {int(record[1]): json.loads(record[2]) for _, record in self.cluster.records("predictions")}

    def saved(self):
        """A backup."""
        if self.options["state_dir"]:
            return StateDir(self.options["state_dir"]).load()
        return backup.of_workers(read_shards(Client(self.cluster, self.rng), self.options["state_topic"]))
