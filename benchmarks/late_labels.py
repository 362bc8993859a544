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

TURN = 100_000
TAUGHT = 2000


def peak_megabytes(process):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1000


def river_rate(servers, client, samples):
    events = as_json([x | {"label": y} for x, y in samples], 2 * RIVER_EVENTS)
    with Topics(servers) as topics:
        topics.loop(client, "river")
        topics.events_per_second(events[:2000])
        return max(topics.events_per_second(events) for _ in range(3))


class Wait:
    """A daemon whose events wait 30 days. Labels are for events drawn at random from all that wait."""

    def __init__(self, topics, samples):
        self.topics = topics
        self.events = as_json([x for x, _ in samples], len(samples))
        self.labels = as_json([{"label": y} for _, y in samples], len(samples))
        self.sent = self.labelled = TAUGHT
        self._rng, self._drawn = random.Random(0), set()
        self.start()
        # So that every waiting event has a real answer to keep.
        topics.send_at_once(as_json([x | {"label": y} for x, y in samples], TAUGHT))

    def start(self):
        options = "--label-topic", self.topics.labels, "--label-wait", "30d"
        self.topics.processes.clear()
        self.process = self.topics.consume("confluent", *options)

    def draw(self):
        while (number := self._rng.randrange(TAUGHT, self.sent)) in self._drawn:
            pass
        self._drawn.add(number)
        return number

    def rate(self, count, label_every=0, live=False):
        """A backlog appears at once, in a transaction. Live, the producer runs beside the daemon."""
        settings = {"queue.buffering.max.messages": 0, "linger.ms": 20}
        settings |= {} if live else {"transactional.id": self.topics.input}
        producer, partitions = confluent.Producer(self.topics.settings | settings), self.topics.partitions
        if not live:
            producer.init_transactions()
            producer.begin_transaction()
        start = time.perf_counter()
        for i in range(self.sent, self.sent + count):
            producer.produce(self.topics.input, self.events[i % len(self.events)], str(i), i % partitions)
            if label_every and i % label_every == 0:
                old = self.draw()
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


def rows(wait, waiting, river):
    def row(work, rate):
        return (
            f"{(wait.sent - wait.labelled) / 1e6:.1f}",
            work,
            f"{rate:,.0f}",
            f"{rate / river:.1f}×",
            f"{peak_megabytes(wait.process):.0f}",
        )

    for size in (waiting // 10, waiting):
        while (missing := size - wait.sent + wait.labelled) > 0:
            rate = wait.rate(min(missing, 1_000_000))
        yield row("Backlog, no labels", rate)
        yield row("Backlog, a label for each event", wait.rate(TURN, 1))
        yield row("Live, a label for each event", wait.rate(TURN, 1, live=True))
        yield row("Backlog, one label in 20 events", wait.rate(TURN, 20))


def run(options):
    samples = list(data.load("Shuttle", None))
    with Broker() as broker, Topics(broker.address) as topics:
        river = river_rate(broker.address, "confluent", samples)
        wait = Wait(topics, samples)
        header = ["Millions waiting", "Work", "Events a second", f"Against river ({river:,.0f})", "Peak MB"]
        table("Late labels", header, rows(wait, options.waiting, river))
        print(f"\nReady {wait.seconds_to_restart():.1f} s after kill -9.", flush=True)
