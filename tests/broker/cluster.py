"""One test's topics, and the ways to fill them, consume them and look at the result."""

import concurrent.futures
import contextlib
import json
import threading
import time
import uuid

import confluent_kafka as confluent
import pytest
from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic

import streamnb
from streamnb.consumers import Consumer
from streamnb.consumers.daemon.daemon import Daemon
from streamnb.consumers.daemon.options import Options
from streamnb.consumers.daemon.runtime import Runtime
from streamnb.consumers.kafka import ports
from streamnb.consumers.state.state_dir import StateDir
from tests.state.saved_models import whole_model
from tests.streams import assert_same, probes, stream, taught
from tools.processes import Process, shares, wait_until

PARTITIONS = 4
# For what lies wholly above the port. A worker on kafka-python takes five seconds to join its group.
one_client = pytest.mark.parametrize("client", ["confluent"])


def slow_on(client):
    """For a long test: one client is enough for each run, and the other is left to `make test-slow`."""
    other = "confluent" if client == "kafka-python" else "kafka-python"
    return pytest.mark.parametrize("client", [other, pytest.param(client, marks=pytest.mark.slow)])


def labelled(size, seed=0):
    return [x | {"label": y} for x, y in stream(streamnb.NaiveBayes, size, seed)]


def turn_until(daemon, condition):
    wait_until(lambda: condition() or daemon.turn(), pause=0)
    assert condition()


@contextlib.contextmanager
def in_a_thread(consumer):
    """Stops it cleanly at the end, and raises what it raised."""
    with concurrent.futures.ThreadPoolExecutor() as threads:
        run = threads.submit(consumer.run)
        try:
            yield consumer
        finally:
            consumer.stop()
            run.result()


def offline(events, **settings):
    return taught(
        streamnb.NaiveBayes(**settings), [({k: e[k] for k in e if k != "label"}, e["label"]) for e in events]
    )


def assert_equal_models(found, expected):
    assert_same(found, expected, probes(streamnb.NaiveBayes))


class Job:
    def __init__(self, servers, client, folder, replicas=-1):
        self.servers, self.client, self.folder, self.replicas = servers, client, folder, replicas
        self.settings = {"bootstrap.servers": servers, "log_level": 0, "reconnect.backoff.max.ms": 500}
        self.admin = AdminClient(self.settings)
        name = uuid.uuid4().hex[:8]
        self.topic, self.output, self.dead, self.labels, self.state, self.group = (
            f"{name}-{role}" for role in ("events", "out", "dead", "labels", "state", "group")
        )
        self.create(self.topic, self.output, self.dead)
        self.options = {
            "bootstrap_servers": servers,
            "topic": self.topic,
            "output_topic": self.output,
            "state_dir": folder / "state",
            "checkpoint_interval": "100ms",
            "client": client,
        }
        self.client_settings = {}
        self.sent = 0
        self._cleanup = contextlib.ExitStack()

    def as_workers(self):
        self.options |= {"state_dir": None, "group": self.group, "state_topic": self.state}
        self.client_settings = {self.spelt("session.timeout.ms"): 3000}

    def spelt(self, setting):
        return setting if self.client == "confluent" else setting.replace(".", "_")

    def create(self, *topics, partitions=PARTITIONS, config=None):
        for done in self.admin.create_topics(
            [NewTopic(t, partitions, self.replicas, config=config or {}) for t in topics]
        ).values():
            done.result()
        for topic in topics:
            wait_until(lambda topic=topic: self._is_served(topic, partitions))

    def delete(self, topic):
        self.admin.delete_topics([topic])[topic].result()
        wait_until(lambda: topic not in self.admin.list_topics(timeout=10).topics)

    def grow(self, topic, partitions):
        self.admin.create_partitions([NewPartitions(topic, partitions)])[topic].result()
        wait_until(lambda: self._is_served(topic, partitions))

    def _is_served(self, topic, partitions):
        try:
            return len(self.ends(topic)) == partitions
        except confluent.KafkaException:
            return False

    def ends(self, topic):
        numbers = self.admin.list_topics(timeout=10).topics.get(topic)
        wanted = (
            {confluent.TopicPartition(topic, n): confluent.admin.OffsetSpec.latest() for n in numbers.partitions}
            if numbers
            else {}
        )
        return (
            {p.partition: f.result().offset for p, f in self.admin.list_offsets(wanted).items()} if wanted else {}
        )

    def send(self, values, topic=None, settings=None):
        """A value is an event, bytes, None, or a tuple of one of those and `produce`'s keywords."""
        failures = []
        report = {"on_delivery": lambda error, _: failures.append(error), "delivery.report.only.error": True}
        producer = confluent.Producer(self.settings | report | {"enable.idempotence": True} | (settings or {}))
        for item in values:
            value, keywords = item if isinstance(item, tuple) else (item, {})
            defaults = {"key": str(self.sent), "partition": self.sent % PARTITIONS}
            data = json.dumps(value) if isinstance(value, dict) else value
            producer.produce(topic or self.topic, data, **defaults | keywords)
            self.sent += 1
        assert (producer.flush(60), failures) == (0, [])

    def read(self, topic):
        reader = confluent.Consumer(
            self.settings | {"group.id": "reader", "enable.partition.eof": True, "fetch.wait.max.ms": 20}
        )
        unfinished = set(self.ends(topic))
        reader.assign([confluent.TopicPartition(topic, n, confluent.OFFSET_BEGINNING) for n in unfinished])
        messages = []
        deadline = time.monotonic() + 60
        while unfinished and time.monotonic() < deadline:
            for message in reader.consume(10_000, 0.05):
                unfinished.discard(message.partition()) if message.error() else messages.append(message)
        reader.close()
        assert not unfinished
        return messages

    def assert_all_predicted(self):
        predicted = {json.loads(message.value())["id"]: message.key() for message in self.read(self.output)}
        assert predicted == {f"{self.topic}/{m.partition()}/{m.offset()}": m.key() for m in self.read(self.topic)}

    def consumer(self, model=None, **options):
        options = self.options | {"client_settings": self.client_settings} | options
        return Consumer(model or streamnb.NaiveBayes(), **options)

    def daemon(self, model=None, connect=ports.connect, **options):
        """For a test that takes the daemon's turns itself, or stands between it and the client."""
        options = Options(**self.options | {"client_settings": self.client_settings} | options)
        if options.state_dir:
            options.state_dir.mkdir(exist_ok=True)
        made = Daemon(model or streamnb.NaiveBayes(), options, Runtime(connect=connect))
        return self._cleanup.enter_context(contextlib.closing(made))

    def warnings_of_a_run(self, **options):
        daemon = self.daemon(until_end=True, **options)
        daemon.run()
        return daemon.monitor.status()["warnings"]

    def shares(self):
        return shares(self.admin, self.group)

    def run_to_end(self, model=None, **options):
        return self.consumer(model, until_end=True, **options).run()

    def running(self, model=None, **options):
        return in_a_thread(self.consumer(model, **options))

    def flags(self, **options):
        options = {"model": "naive"} | self.options | options  # whose counts `assert_learnt` can compare
        chosen = {name: value for name, value in options.items() if value is not None}
        flags = [f"--{name.replace('_', '-')}" + ("" if v is True else f"={v}") for name, v in chosen.items()]
        return ["consume", *flags, *(f"-X{name}={value}" for name, value in self.client_settings.items())]

    def spawn(self, http=False, **options):
        return self._cleanup.enter_context(Process(self.folder, *self.flags(**options), http=http))

    def connected(self):
        return contextlib.closing(
            ports.connect(self.client, self.options["bootstrap_servers"], self.client_settings)
        )

    def exported(self):
        if self.options["state_dir"]:
            shard = StateDir(self.options["state_dir"]).load()
            return shard and shard.model
        with contextlib.closing(ports.connect(self.client, self.servers, {})) as connection:
            return connection.topic(self.state) and whole_model(connection, self.state)

    def wait_until_learnt(self, count, seconds=60):
        """Until a checkpoint has that many events."""
        wait_until(lambda: (model := self.exported()) and sum(model.class_counts.values()) == count, seconds)

    def assert_learnt(self, events, **settings):
        assert_equal_models(self.exported(), offline(events, **settings))

    @contextlib.contextmanager
    def trickling(self, make, topic=None):
        """Keeps sending `make(round)` in the background, for two minutes at most. Yields all that was sent."""
        sent, done = [], threading.Event()

        def send():
            for round_number in range(1200):
                values = make(round_number)
                self.send(values, topic)
                sent.extend(values)
                if done.wait(0.1):
                    return

        thread = threading.Thread(target=send)
        thread.start()
        try:
            yield sent
        finally:
            done.set()
            thread.join()

    def close(self):
        self._cleanup.close()
