"""`streamnb consume --label-topic` with millions of events waiting, on confluent-kafka and a real broker."""

import random
import re
import time
from pathlib import Path

import confluent_kafka as confluent

from tools.broker import Broker
from tools.processes import wait_until

from . import data
from .daemon import RIVER_EVENTS, Topics, as_json
from .measure import table

TURN = 200_000


def resident_megabytes(process):
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1000


def river_rate(servers, client, samples):
    events = as_json([x | {"label": y} for x, y in samples], 3 * RIVER_EVENTS)
    with Topics(servers) as topics:
        topics.loop(client, "river")
        topics.events_per_second(events[:2000])
        return topics.events_per_second(events)


class Wait:
    """A daemon whose events wait 30 days. Labels are for events drawn at random from all that wait."""

    def __init__(self, topics, samples):
        self.topics = topics
        self.events = as_json([x for x, _ in samples], len(samples))
        self.labels = as_json([{"label": y} for _, y in samples], len(samples))
        self.sent = self.labelled = 0
        self._unlabelled = None
        self.start()

    def start(self):
        options = "--label-topic", self.topics.labels, "--label-wait", "30d", "--default-label", "0"
        self.topics.processes.clear()
        self.process = self.topics.consume("confluent", *options)

    def rate(self, count, label_every=0, live=False):
        """A backlog appears at once, in a transaction. Live, the producer runs beside the daemon."""
        settings = {"queue.buffering.max.messages": 0, "linger.ms": 20}
        settings |= {} if live else {"transactional.id": self.topics.input}
        producer, partitions = confluent.Producer(self.topics.settings | settings), self.topics.partitions
        if label_every and self._unlabelled is None:
            self._unlabelled = random.Random(0).sample(range(self.sent), min(self.sent, 3 * TURN))
        if not live:
            producer.init_transactions()
            producer.begin_transaction()
        start = time.perf_counter()
        for i in range(self.sent, self.sent + count):
            producer.produce(self.topics.input, self.events[i % len(self.events)], str(i), i % partitions)
            if label_every and i % label_every == 0:
                old = self._unlabelled.pop()
                producer.produce(
                    self.topics.labels, self.labels[old % len(self.labels)], str(old), old % partitions
                )
                self.labelled += 1
        self.sent += count
        if live:
            producer.flush()
        else:
            producer.commit_transaction()
            start = time.perf_counter()
        wait_until(lambda: self.topics.answered() >= self.sent, 900, pause=0.1)
        self.process.until(lambda status: status["waiting_events"] == self.sent - self.labelled)
        return count / (time.perf_counter() - start)

    def seconds_to_restart(self):
        self.process.kill()
        self.process.wait()
        start = time.perf_counter()
        self.start()
        seconds = time.perf_counter() - start
        assert "reading the waiting records again" not in self.process.output
        self.process.until(lambda status: status["waiting_events"] == self.sent - self.labelled)
        return seconds


def rows(wait, waiting, rivers):
    def row(work, rate):
        ratios = (f"{rate / river:.1f}×" for river in rivers)
        return f"{wait.sent / 1e6:.1f}", work, f"{rate:,.0f}", *ratios, f"{resident_megabytes(wait.process):.0f}"

    for tenth in range(1, 11):
        rate = wait.rate(waiting // 10)
        if tenth in (1, 5, 10):
            yield row("Backlog, no labels", rate)
    for every, share in [(20, "one label in 20 events"), (1, "a label for each event")]:
        yield row(f"Backlog, {share}", wait.rate(TURN, every))
        yield row(f"Live, {share}", wait.rate(TURN, every, live=True))


def run(options):
    samples = list(data.load("Shuttle", None))
    with Broker() as broker, Topics(broker.address) as topics:
        rivers = [river_rate(broker.address, client, samples) for client in ("kafka-python", "confluent")]
        wait = Wait(topics, samples)
        header = ["Millions waiting", "Work", "Events a second"]
        header += [
            f"Against river on {name} ({rate:,.0f})"
            for name, rate in zip(("kafka-python", "confluent"), rivers, strict=True)
        ]
        table("Late labels", [*header, "Resident MB"], rows(wait, options.waiting, rivers))
        print(f"\nReady {wait.seconds_to_restart():.1f} s after kill -9.", flush=True)
