"""`streamnb consume` against a real broker on the same machine, with checkpoints and metrics on."""

import contextlib
import itertools
import json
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
from tools.processes import Process, shares, wait_until

from . import data
from .measure import cpu_seconds, table

# How many events a turn has, so that it takes a few seconds.
CLIENTS = {"kafka-python": 50_000, "confluent": 300_000}
RIVER_EVENTS = 6000
TURNS = 3


class Topics(contextlib.ExitStack):
    """Fresh topics, and the processes that work on them."""

    def __init__(self, servers, partitions=4):
        super().__init__()
        self.settings = {"bootstrap.servers": servers, "log_level": 0}
        self.servers, self.partitions = servers, partitions
        roles = ("in", "labels", "out", "state")
        self.input, self.labels, self.output, self.state = (f"{role}-{uuid.uuid4().hex}" for role in roles)
        self.processes = []
        self._sent = 0
        self._admin = admin.AdminClient(self.settings)
        wanted = [admin.NewTopic(name, partitions) for name in (self.input, self.labels, self.output)]
        for created in self._admin.create_topics(wanted).values():
            created.result()
        self._folder = Path(self.enter_context(tempfile.TemporaryDirectory()))

    def consume(self, client, *options, workers=0):
        """One process with a state directory, or a group of workers. Returns once they are all reading."""
        state = ["--group", self.state, "--state-topic", self.state] if workers else ["--state-dir", "state"]
        arguments = ["consume", "--bootstrap-servers", self.servers, "--topic", self.input, "--client", client]
        arguments += ["--output-topic", self.output, *state, *options]
        for _ in range(workers or 1):
            self.processes.append(self.enter_context(Process(self._folder, *arguments, http=True, echo=False)))
        for process in self.processes:
            process.until(lambda status: status["ready"])
        if workers:
            wait_until(lambda: shares(self._admin, self.state) == [self.partitions // workers] * workers)
        return self.processes[0]

    def loop(self, client, work):
        command = [sys.executable, "-m", "benchmarks.loops", client, work, self.servers, self.input, self.output]
        process = self.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
        self.callback(process.kill)
        process.stdout.readline()

    def send_at_once(self, values, labels=()):
        """In one transaction, so that the consumers see nothing until producing has stopped competing."""
        producer = confluent.Producer(
            self.settings | {"transactional.id": self.input, "queue.buffering.max.messages": 0, "linger.ms": 50}
        )
        producer.init_transactions()
        producer.begin_transaction()
        for topic, records in [(self.input, values), (self.labels, labels)]:
            for i, value in enumerate(records, self._sent):
                producer.produce(topic, value, str(i), i % self.partitions)
        self._sent += len(values)
        producer.commit_transaction()

    def _ends(self, topic):
        wanted = {confluent.TopicPartition(topic, n): admin.OffsetSpec.latest() for n in range(self.partitions)}
        return {p.partition: end.result().offset for p, end in self._admin.list_offsets(wanted).items()}

    def answered(self):
        return sum(self._ends(self.output).values())

    def wait_until_saved(self):
        """A checkpoint ends with a commit. Each partition ends with a transaction's marker."""

        def committed():
            request = confluent.ConsumerGroupTopicPartitions(self.state)
            found = self._admin.list_consumer_group_offsets([request])[self.state].result()
            return {p.partition: p.offset for p in found.topic_partitions}

        wait_until(lambda: self.answered() >= self._sent, 300)
        ends = self._ends(self.input)
        wait_until(lambda: all(committed().get(number, 0) >= end - 1 for number, end in ends.items()), 300)

    def events_per_second(self, values, labels=()):
        """Until the broker has every answer, and every label is learnt."""
        self.send_at_once(values, labels)
        start = time.perf_counter()
        wait_until(lambda: self.answered() >= self._sent, 300, pause=0.02)
        if labels:
            self.processes[0].until(lambda status: status["learned"] >= self._sent)
        return len(values) / (time.perf_counter() - start)


def metric(process, name):
    families = text_string_to_metric_families(process.get("/metrics").text)
    return next(sample.value for family in families for sample in family.samples if sample.name == name)


def as_json(rows, count):
    return list(itertools.islice(itertools.cycle([json.dumps(row).encode() for row in rows]), count))


def throughput_rows(servers, client, samples):
    """All are started first and then take turns, so that a slow spell of the machine falls on each."""
    events = as_json([x | {"label": y} for x, y in samples], CLIENTS[client])
    fewer = min(len(events) // 2, 100_000)
    apart = as_json([x for x, _ in samples], fewer), as_json([{"label": y} for _, y in samples], fewer)
    often = ("--checkpoint-interval", "1s")  # so that no turn goes without one
    contestants = {
        "A loop that only moves bytes": (lambda topics: topics.loop(client, "bytes"), [events]),
        "A loop with river's `GaussianNB`": (lambda topics: topics.loop(client, "river"), [events[:RIVER_EVENTS]]),
        "`--state-dir`": (lambda topics: topics.consume(client, *often), [events]),
        "`--state-dir`, each label in a record of its own": (
            lambda topics: topics.consume(client, *often, "--label-topic", topics.labels, "--label-wait", "1h"),
            apart,
        ),
        "Two workers": (lambda topics: topics.consume(client, *often, workers=2), [events]),
        "`--state-dir --model naive`": (lambda topics: topics.consume(client, *often, "--model=naive"), [events]),
    }
    with contextlib.ExitStack() as stack:
        turns = []
        for start, work in contestants.values():
            start(topics := stack.enter_context(Topics(servers)))
            topics.events_per_second(*(records[:2000] for records in work))  # connections and caches
            turns.append((topics, work))
        rounds = [[topics.events_per_second(*work) for topics, work in turns] for _ in range(TURNS)]
    rates = [max(column) for column in zip(*rounds, strict=True)]
    for name, rate in zip(contestants, rates, strict=True):
        yield name, f"{rate:,.0f}", f"{rate / rates[0]:.0%}", f"{rate / rates[1]:.1f}×"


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
            process = topics.consume(client)
            after_first_second = delays(topics, events)[1000:]
            median, high = np.percentile(after_first_second, [50, 99]) * 1000
            before = metric(process, "process_cpu_seconds_total")
            time.sleep(4)
            idle = (metric(process, "process_cpu_seconds_total") - before) / 4
            yield client, f"{median:.0f}", f"{high:.0f}", f"{idle:.1%}"


def merge_seconds(documents, partitions):
    shard = streamnb.CalibratedNB()
    shard.learn_many(documents, [i % 2 for i in range(len(documents))])
    saved, whole = shard.to_bytes(), streamnb.CalibratedNB()
    return cpu_seconds(lambda: [whole.merge(streamnb.from_bytes(saved)) for _ in range(partitions)])


def shard_rows(servers):
    """The worst case: every partition sees every token."""
    for tokens, partitions in [(10_000, 4), (100_000, 4), (100_000, 16)]:
        documents = [{"words": [f"w{start + i}" for i in range(500)]} for start in range(0, tokens, 500)]
        values = [json.dumps(x | {"label": i % 2}) for i, x in enumerate(documents) for _ in range(partitions)]
        with Topics(servers, partitions) as topics:
            topics.send_at_once(values)
            worker = topics.consume("confluent", "--checkpoint-interval", "3s", workers=1)
            topics.wait_until_saved()
            # One more event for each partition, so that the last checkpoint has every shard.
            topics.send_at_once(values[:partitions])
            topics.wait_until_saved()
            written, resident = (
                metric(worker, name) / 1e6
                for name in ("streamnb_checkpoint_bytes", "process_resident_memory_bytes")
            )
        seconds = merge_seconds(documents, partitions)
        yield f"{tokens:,}", partitions, f"{written:.1f}", f"{resident:.0f}", f"{seconds:.2f}"


def run(options):
    samples = list(data.load("Shuttle", None))
    with Broker() as broker:
        servers = broker.address
        # The faster client goes first: its traffic warms the broker up soonest.
        for client in reversed(CLIENTS):
            header = ["Consumer", "Events a second", "Of moving bytes", "Against river"]
            table(f"Throughput on {client}", header, throughput_rows(servers, client, samples))
        events = as_json([x | {"label": y} for x, y in samples], 6000)
        header = ["Client", "Median ms", "99th percentile ms", "Idle CPU"]
        table("Delay at 1,000 events a second", header, delay_rows(servers, events))
        header = ["Tokens", "Partitions", "MB a checkpoint", "Worker's MB", "Seconds to load and merge"]
        table("Shards", header, shard_rows(servers))
