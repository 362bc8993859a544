"""`streamnb consume` against a real broker on the same machine, with checkpoints and metrics on."""

import contextlib
import itertools
import json
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from pathlib import Path

import confluent_kafka as confluent
import numpy as np
from confluent_kafka import admin
from prometheus_client.parser import text_string_to_metric_families

import streamnb
from tools.broker import Broker
from tools.processes import Process, wait_until

from . import data
from .measure import table

CLIENTS = ("kafka-python", "confluent")


class Topics(contextlib.ExitStack):
    """A fresh input and output topic, and the processes that work on them."""

    def __init__(self, servers, partitions=4):
        super().__init__()
        self.settings = {"bootstrap.servers": servers, "log_level": 0}
        self.servers, self.partitions = servers, partitions
        self.input, self.output, self.state = (f"{role}-{uuid.uuid4().hex}" for role in ("in", "out", "state"))
        self._admin = admin.AdminClient(self.settings)
        wanted = [admin.NewTopic(name, partitions) for name in (self.input, self.output)]
        for created in self._admin.create_topics(wanted).values():
            created.result()
        self._folder = Path(self.enter_context(tempfile.TemporaryDirectory()))

    def consume(self, client, *options, workers=0):
        """One process with a state directory, or a group of workers. Returns them once they are all reading."""
        state = ["--group", self.state, "--state-topic", self.state] if workers else ["--state-dir", "state"]
        arguments = ["consume", "--bootstrap-servers", self.servers, "--topic", self.input, "--client", client]
        arguments += ["--output-topic", self.output, *state, *options]
        started = [
            self.enter_context(Process(self._folder, *arguments, http=True, echo=False))
            for _ in range(workers or 1)
        ]
        for process in started:
            wait_until(lambda process=process: self._share_of(process) == self.partitions // len(started))
        return started

    def _share_of(self, process):
        return process.output.rpartition("reading ")[2].count(" from ")

    def usual_loop(self):
        command = [sys.executable, "-m", "benchmarks.usual_loop", self.servers, self.input, self.output]
        process = self.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
        self.callback(process.kill)
        process.stdout.readline()

    def send_at_once(self, values):
        """In one transaction, so that the consumers see nothing until producing has stopped competing."""
        producer = confluent.Producer(
            self.settings | {"transactional.id": self.input, "queue.buffering.max.messages": 0, "linger.ms": 50}
        )
        producer.init_transactions()
        producer.begin_transaction()
        for i, value in enumerate(values):
            producer.produce(self.input, value, str(i), i % self.partitions)
        producer.commit_transaction()

    def answered(self):
        ends = {confluent.TopicPartition(self.output, n): admin.OffsetSpec.latest() for n in range(self.partitions)}
        return sum(end.result().offset for end in self._admin.list_offsets(ends).values())

    def events_per_second(self, values):
        self.send_at_once(values)
        start = time.perf_counter()
        wait_until(lambda: self.answered() >= len(values), 300)
        return len(values) / (time.perf_counter() - start)


def metric(process, name):
    families = text_string_to_metric_families(process.get("/metrics").text)
    return next(sample.value for family in families for sample in family.samples if sample.name == name)


def throughput_rows(servers, events):
    """The faster contestants read the data several times over, so that each runs for ten seconds or so."""
    contestants = {
        "The usual loop, kafka-python": (Topics.usual_loop, 1),
        "`--state-dir`, kafka-python": (lambda topics: topics.consume("kafka-python"), 4),
        "One worker, kafka-python": (lambda topics: topics.consume("kafka-python", workers=1), 4),
        "Two workers, kafka-python": (lambda topics: topics.consume("kafka-python", workers=2), 6),
        "`--state-dir`, confluent": (lambda topics: topics.consume("confluent"), 20),
        "One worker, confluent": (lambda topics: topics.consume("confluent", workers=1), 20),
        "Two workers, confluent": (lambda topics: topics.consume("confluent", workers=2), 20),
    }
    best = dict.fromkeys(contestants, 0)
    for _, (name, (start, repeats)) in itertools.product(range(3), contestants.items()):
        with Topics(servers) as topics:
            start(topics)
            best[name] = max(best[name], topics.events_per_second(events * repeats))
    usual = best["The usual loop, kafka-python"]
    return [(name, f"{rate:,.0f}", f"{rate / usual:.1f}×") for name, rate in best.items()]


def delays(topics, events, rate=1000):
    """From each event's `produce` call until a consumer has its prediction."""
    producer = confluent.Producer(topics.settings | {"linger.ms": 0})
    reader = confluent.Consumer(topics.settings | {"group.id": "reader", "fetch.wait.max.ms": 10})
    reader.assign([confluent.TopicPartition(topics.output, n, 0) for n in range(topics.partitions)])

    def send():
        start = time.perf_counter()
        for i, event in enumerate(events):
            time.sleep(max(start + i / rate - time.perf_counter(), 0))
            producer.produce(topics.input, event, repr(time.perf_counter()), i % topics.partitions)
        producer.flush(30)

    threading.Thread(target=send).start()
    with contextlib.closing(reader):
        return [-float(reader.poll(30).key()) + time.perf_counter() for _ in events]


def delay_rows(servers, events):
    for client in CLIENTS:
        with Topics(servers) as topics:
            (process,) = topics.consume(client)
            after_first_second = delays(topics, events[:21_000])[1000:]
            median, high = np.percentile(after_first_second, [50, 99]) * 1000
            before = metric(process, "process_cpu_seconds_total")
            time.sleep(20)
            idle = (metric(process, "process_cpu_seconds_total") - before) / 20
            yield client, f"{median:.0f}", f"{high:.0f}", f"{idle:.1%}"


def merge_seconds(documents, partitions):
    shard = streamnb.NaiveBayes()
    shard.learn_many(documents, [0] * len(documents))
    saved, times = shard.to_bytes(), []
    for _ in range(3):
        whole, start = streamnb.NaiveBayes(), time.process_time()
        for _ in range(partitions):
            whole.merge(streamnb.from_bytes(saved))
        times.append(time.process_time() - start)
    return statistics.median(times)


def shard_rows(servers):
    """The worst case: every partition sees every token."""
    for tokens, partitions in [(10_000, 4), (100_000, 4), (100_000, 16), (500_000, 16)]:
        documents = [{"words": [f"w{start + i}" for i in range(500)]} for start in range(0, tokens, 500)]
        values = [json.dumps(x | {"label": i % 2}) for i, x in enumerate(documents) for _ in range(partitions)]
        with Topics(servers, partitions) as topics:
            (worker,) = topics.consume("confluent", workers=1)
            topics.events_per_second(values)
            time.sleep(10)
            # One more event for each partition, so that the last checkpoint has every shard.
            topics.send_at_once(values[:partitions])
            time.sleep(15)
            written, resident = (
                metric(worker, name) / 1e6
                for name in ("streamnb_checkpoint_bytes", "process_resident_memory_bytes")
            )
        seconds = merge_seconds(documents, partitions)
        yield f"{tokens:,}", partitions, f"{written:.1f}", f"{resident:.0f}", f"{seconds:.2f}"


def run(options):
    events = [json.dumps(x | {"label": y}).encode() for x, y in data.load("Shuttle", None)]
    with Broker() as broker:
        servers = broker.address
        table("Throughput", ["Consumer", "Events a second", "Speed"], throughput_rows(servers, events))
        header = ["Client", "Median ms", "99th percentile ms", "Idle CPU"]
        table("Delay at 1,000 events a second", header, delay_rows(servers, events))
        header = ["Tokens", "Partitions", "MB a checkpoint", "Worker's MB", "Seconds to load and merge"]
        table("Shards", header, shard_rows(servers))
