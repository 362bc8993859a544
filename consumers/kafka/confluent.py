"""The port on confluent-kafka."""

import collections
import contextlib
import logging
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import confluent_kafka as confluent
from confluent_kafka import KafkaError, KafkaException, admin

from ..errors import ConsumerError, Interruption, UsageError
from ..records import Batch, Message, Offsets, Partition, Record
from . import ports


def _failure(doing: str, error: Any) -> ConsumerError:
    return ports.failure(doing, error.name(), error.str())


@contextlib.contextmanager
def _translated(doing: str) -> Iterator[None]:
    try:
        yield
    except KafkaException as error:
        raise _failure(doing, error.args[0]) from None


def _native(offsets: Offsets) -> list[Any]:
    return [confluent.TopicPartition(p.topic, p.number, offset) for p, offset in offsets.items()]


class Client:
    def __init__(self, servers: str, settings: Mapping[str, Any]) -> None:
        ports.refuse_reserved(settings)
        self._settings = {**settings, "bootstrap.servers": servers}
        self._closers = contextlib.ExitStack()
        clues: collections.deque[Any] = collections.deque(maxlen=20)
        self._admin = self._open(admin.AdminClient, {"error_cb": clues.append})
        deadline = time.monotonic() + ports.CONNECT_SECONDS
        while True:
            try:
                self._admin.describe_cluster(request_timeout=2).result()
                return
            except KafkaException:
                self._admin.poll(0)
                # Each text starts with the protocol's name, which would read as a TLS problem.
                failure = ports.connection_failure(servers, " ".join(c.str().partition(": ")[2] for c in clues))
                if not isinstance(failure, Interruption) or time.monotonic() > deadline:
                    raise failure from None

    def _open(self, kind: Any, defaults: dict[str, Any]) -> Any:
        common = {
            "client.id": "streamnb",
            "reconnect.backoff.max.ms": 1000,
            "logger": logging.getLogger("kafka"),
        }
        try:
            return kind(common | defaults | self._settings)
        except KafkaException as error:
            raise UsageError(f"confluent-kafka refused its settings: {error.args[0].str()}") from None

    def topic(self, name: str) -> ports.Topic | None:
        self._admin.poll(0)  # or its log lines pile up
        with _translated(f"cannot look up the topic {name}"):
            request = self._admin.describe_topics(
                confluent.TopicCollection([name]), request_timeout=ports.REQUEST_SECONDS
            )
            try:
                found = request[name].result()
            except KafkaException as error:
                if error.args[0].code() == KafkaError.UNKNOWN_TOPIC_OR_PART:
                    return None
                raise
        halves = found.topic_id.get_most_significant_bits(), found.topic_id.get_least_significant_bits()
        return ports.Topic(name, "".join(f"{half % 2**64:016x}" for half in halves), len(found.partitions))

    def topic_settings(self, name: str) -> dict[str, str]:
        resource = admin.ConfigResource(admin.ResourceType.TOPIC, name)
        with _translated(f"cannot read the settings of {name}"):
            try:
                found = self._admin.describe_configs([resource], request_timeout=ports.REQUEST_SECONDS)[
                    resource
                ].result()
            except KafkaException as error:
                if error.args[0].code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
                    return {}
                raise
        return {key: entry.value for key, entry in found.items()}

    def create_topic(self, name: str, settings: Mapping[str, str]) -> None:
        with _translated(f"cannot create the topic {name}"):
            try:
                self._admin.create_topics([admin.NewTopic(name, 1, config=dict(settings))])[name].result()
            except KafkaException as error:
                if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                    raise
        deadline = time.monotonic() + ports.CONNECT_SECONDS
        while self.topic(name) is None and time.monotonic() < deadline:
            time.sleep(0.05)

    def offsets(self, partitions: Iterable[Partition], *, earliest: bool) -> Offsets:
        spec = admin.OffsetSpec.earliest if earliest else admin.OffsetSpec.latest
        wanted = {confluent.TopicPartition(*p): spec() for p in partitions}
        if not wanted:
            return {}
        isolation = confluent.IsolationLevel[self._settings.get("isolation.level", "read_committed").upper()]
        with _translated("cannot fetch offsets"):
            found = self._admin.list_offsets(
                wanted, isolation_level=isolation, request_timeout=ports.REQUEST_SECONDS
            )
            return {Partition(p.topic, p.partition): entry.result().offset for p, entry in found.items()}

    def source(self, group: str | None) -> "Source":
        session_ms = int(self._settings.get("session.timeout.ms", 30_000))
        settings = {
            "group.id": group or "streamnb-reader",  # mandatory even if it is never joined
            "enable.auto.commit": False,
            "auto.offset.reset": "error",
            "enable.partition.eof": True,  # the only sign of a position that moved over transaction markers
            "partition.assignment.strategy": "range",
            "fetch.wait.max.ms": 250,
            "fetch.queue.backoff.ms": 10,  # by default a full queue stalls for a second
            "topic.metadata.refresh.interval.ms": 10_000,
            "session.timeout.ms": session_ms,
            "heartbeat.interval.ms": min(1000, session_ms // 3),
        }
        consumer = self._open(confluent.Consumer, settings)
        self._closers.callback(consumer.close)
        return Source(consumer)

    def sink(self, batch_bytes: int) -> "Sink":
        failures: list[Any] = []
        settings = {
            "enable.idempotence": not any(name.endswith("acks") for name in self._settings),
            "linger.ms": 5,
            "batch.size": batch_bytes,
            "message.max.bytes": 1 << 20,
            "message.timeout.ms": ports.DELIVERY_SECONDS * 1000,
            "partitioner": "murmur2_random",  # as Java and kafka-python place keys
            # `flush` returns 0 after failures too. This way Python runs for failures alone.
            "delivery.report.only.error": True,
            "on_delivery": lambda error, _: failures.append(error),
        }
        return Sink(self._producer(settings), failures, lambda: self._producer({"linger.ms": 0}))

    def _producer(self, settings: dict[str, Any]) -> Any:
        producer = self._open(confluent.Producer, settings)
        self._closers.callback(producer.close)
        self._closers.callback(producer.purge, blocking=False)  # first, or `close` waits for the sends
        return producer

    def close(self) -> None:
        with contextlib.suppress(KafkaException):
            self._closers.close()
        del self._admin  # its threads end with the last reference


class Source:
    def __init__(self, consumer: Any) -> None:
        self._consumer = consumer
        self._assignment: list[Partition] | None = None
        self._paused: set[Partition] = set()

    def subscribe(self, topics: list[str]) -> None:
        self._consumer.subscribe(topics, on_assign=self._assigned, on_revoke=self._revoked, on_lost=self._revoked)

    def _assigned(self, consumer: Any, partitions: list[Any]) -> None:
        consumer.assign([])  # until the shards say where to read from
        self._assignment = [Partition(p.topic, p.partition) for p in partitions]

    def _revoked(self, consumer: Any, partitions: list[Any]) -> None:
        self._assignment = []

    def has_new_assignment(self) -> bool:
        return self._assignment is not None

    def take_assignment(self) -> list[Partition] | None:
        assignment, self._assignment = self._assignment, None
        return assignment

    def read_from(self, offsets: Offsets) -> None:
        with _translated("cannot start reading"):
            self._consumer.assign(_native(offsets))
            self._consumer.resume(_native(offsets))
        self._paused = set()

    def pause(self, partitions: set[Partition]) -> None:
        if partitions != self._paused:
            with _translated("cannot pause"):
                self._consumer.pause([confluent.TopicPartition(*p) for p in partitions - self._paused])
                self._consumer.resume([confluent.TopicPartition(*p) for p in self._paused - partitions])
            self._paused = partitions

    def poll(self, seconds: float) -> list[Batch]:
        with _translated("cannot read"):
            # `consume` waits out its whole timeout for a full batch, so only the first record is waited for.
            first = self._consumer.poll(seconds)
            messages = [] if first is None else [first, *self._consumer.consume(ports.MAX_POLL_RECORDS, 0)]
        records: dict[tuple[str, int], list[Record]] = {}
        ends: dict[tuple[str, int], int] = {}
        for message in messages:
            source = message.topic(), message.partition()
            if source not in records:
                records[source] = []
            if message.error() is None:
                records[source].append((message.offset(), message.key(), message.value(), message.timestamp()[1]))
            elif message.error().code() == KafkaError._PARTITION_EOF:
                ends[source] = message.offset()
            else:
                raise _failure("cannot read", message.error())
        if self.has_new_assignment():
            return []
        return [
            Batch(Partition(*source), found, max(ends.get(source, 0), found[-1][0] + 1 if found else 0))
            for source, found in records.items()
        ]

    def commit(self, offsets: Offsets) -> bool:
        try:
            return not any(p.error for p in self._consumer.commit(offsets=_native(offsets), asynchronous=False))
        except KafkaException:
            return False


class Sink:
    def __init__(self, producer: Any, failures: list[Any], open_reporting_producer: Any) -> None:
        self._producer = producer
        self._failures = failures
        self._open_reporting_producer = open_reporting_producer
        self._reporting_producer: Any = None

    def partition_count(self, topic: str) -> int:
        deadline = time.monotonic() + ports.REQUEST_SECONDS
        with _translated(f"cannot look up the topic {topic}"):
            while time.monotonic() < deadline:
                if count := len(self._producer.list_topics(topic, ports.REQUEST_SECONDS).topics[topic].partitions):
                    return count
                time.sleep(0.1)
        return 0

    def send(
        self,
        topic: str,
        partition: int | None,
        messages: Sequence[Message],
        headers: ports.Headers | None = None,
    ) -> None:
        produce = self._producer.produce
        number = -1 if partition is None else partition
        with _translated(f"cannot send to {topic}"):
            for key, value in messages:
                while True:
                    try:
                        if headers:
                            produce(topic, value, key, number, headers=headers)
                        else:
                            produce(topic, value, key, number)
                        break
                    except BufferError:  # it lasts until a poll, even when all is acknowledged
                        self.wait(0.05)

    def send_now(self, topic: str, partition: int, message: Message) -> int:
        # The main producer reports failures only, so it never tells an offset.
        if self._reporting_producer is None:
            self._reporting_producer = self._open_reporting_producer()
        reports: list[Any] = []
        with _translated(f"cannot send to {topic}"):
            self._reporting_producer.produce(
                topic, message[1], message[0], partition, on_delivery=lambda *report: reports.append(report)
            )
            self._reporting_producer.flush(ports.CONNECT_SECONDS)
        if not reports:
            raise Interruption(f"cannot send to {topic}: timed out")
        ((error, sent),) = reports
        if error is not None:
            raise _failure(f"cannot send to {topic}", error)
        return int(sent.offset())

    def unacknowledged(self) -> int:
        with _translated("a send failed"):
            self._producer.poll(0)
        if self._failures:
            raise _failure("a send failed", self._failures[0])
        return len(self._producer)

    def wait(self, seconds: float) -> bool:
        with _translated("a send failed"):
            self._producer.flush(seconds)
        return not self.unacknowledged()
