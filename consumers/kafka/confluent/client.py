"""Topics, offsets and groups, and the settings of the consumers and producers."""

import collections
import contextlib
import logging
import time
from collections.abc import Iterable, Mapping
from typing import Any

import confluent_kafka as confluent
from confluent_kafka import KafkaError, KafkaException, admin

from ...errors import ConsumerError, Interruption, UsageError
from ...records import Offsets, Partition
from .. import ports
from ..settings import checked
from .consumer import Consumer
from .group_offsets import GroupOffsets
from .sink import Sink
from .source import Source
from .translation import translated

_LONGEST_WAIT = 4 * ports.REQUEST_SECONDS  # in case the client lets its own timeout pass


class Client(ports.Client):
    def __init__(self, servers: str, settings: Mapping[str, Any]) -> None:
        self._settings = checked(settings, "oauth_cb") | {"bootstrap.servers": servers}
        self._closers = contextlib.ExitStack()
        self._groups: dict[str, GroupOffsets] = {}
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
                problem = ports.connection_failure(servers, " ".join(c.str().partition(": ")[2] for c in clues))
                if not isinstance(problem, Interruption) or time.monotonic() > deadline:
                    raise problem from None

    def _open(self, kind: Any, defaults: dict[str, Any], fixed: dict[str, Any] | None = None) -> Any:
        common = {
            "client.id": "streamnb",
            "reconnect.backoff.max.ms": 1000,
            "logger": logging.getLogger("kafka"),
        }
        try:
            return kind(common | defaults | self._settings | (fixed or {}))
        except KafkaException as error:
            raise UsageError(f"confluent-kafka refused its settings: {error.args[0].str()}") from None

    def topic(self, name: str) -> ports.Topic | None:
        self._admin.poll(0)  # or its log lines pile up
        with translated(f"cannot look up the topic {name}"):
            request = self._admin.describe_topics(
                confluent.TopicCollection([name]), request_timeout=ports.REQUEST_SECONDS
            )
            try:
                found = request[name].result(_LONGEST_WAIT)
            except KafkaException as error:
                if error.args[0].code() == KafkaError.UNKNOWN_TOPIC_OR_PART:
                    return None
                raise
        halves = found.topic_id.get_most_significant_bits(), found.topic_id.get_least_significant_bits()
        topic_id = "".join(f"{half % 2**64:016x}" for half in halves)
        replicas = min((len(partition.replicas) for partition in found.partitions), default=0)
        return ports.Topic(name, topic_id, len(found.partitions), replicas)

    def topic_settings(self, name: str) -> dict[str, str]:
        resource = admin.ConfigResource(admin.ResourceType.TOPIC, name)
        try:
            with translated(f"cannot read the settings of {name}"):
                request = self._admin.describe_configs([resource], request_timeout=ports.REQUEST_SECONDS)
                return {key: entry.value for key, entry in request[resource].result(_LONGEST_WAIT).items()}
        except Interruption:
            raise
        except ConsumerError:
            return {}

    def broker_count(self) -> int:
        with translated("cannot describe the cluster"):
            return len(
                self._admin.describe_cluster(request_timeout=ports.REQUEST_SECONDS).result(_LONGEST_WAIT).nodes
            )

    def create_topic(self, name: str, settings: Mapping[str, str], replicas: int = -1) -> None:
        with translated(f"cannot create the topic {name}"):
            try:
                self._admin.create_topics([admin.NewTopic(name, 1, replicas, config=dict(settings))])[name].result(
                    _LONGEST_WAIT
                )
            except KafkaException as error:
                if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                    raise
        deadline = time.monotonic() + ports.CONNECT_SECONDS
        while self.topic(name) is None and time.monotonic() < deadline:
            time.sleep(0.05)

    def list_offsets(self, partitions: Iterable[Partition], timestamp_ms: int) -> Offsets:
        named = {ports.EARLIEST: admin.OffsetSpec.earliest(), ports.LATEST: admin.OffsetSpec.latest()}
        spec = named[timestamp_ms] if timestamp_ms < 0 else admin.OffsetSpec.for_timestamp(timestamp_ms)
        wanted = {confluent.TopicPartition(*p): spec for p in partitions}
        if not wanted:
            return {}
        isolation = confluent.IsolationLevel[self._settings.get("isolation.level", "read_committed").upper()]
        with translated("cannot fetch offsets"):
            found = self._admin.list_offsets(
                wanted, isolation_level=isolation, request_timeout=ports.REQUEST_SECONDS
            )
            return {
                Partition(p.topic, p.partition): entry.result(_LONGEST_WAIT).offset for p, entry in found.items()
            }

    def committed(self, group: str, partitions: Iterable[Partition]) -> dict[Partition, ports.Committed]:
        with ports.asking_group(group), translated(f"cannot read the offsets of the group {group}"):
            return self._offsets_of(group).committed(list(partitions))

    def _offsets_of(self, group: str) -> GroupOffsets:
        if group not in self._groups:
            self._groups[group] = GroupOffsets(lambda fixed: self._open(Consumer, {}, fixed), group)
            self._closers.callback(self._groups[group].close)
        return self._groups[group]

    def source(self, group: str | None) -> Source:
        group = group or "streamnb-reader"  # mandatory even if it is never joined
        longest_ms = int(self._settings.get("max.poll.interval.ms", 30_000))
        session_ms = int(self._settings.get("session.timeout.ms", min(30_000, longest_ms)))
        settings = {
            "group.id": group,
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
        consumer = self._open(Consumer, settings)
        self._closers.callback(consumer.close)
        return Source(consumer, group, self._offsets_of(group))

    def sink(self, batch_bytes: int) -> Sink:
        failures: list[Any] = []
        settings = {
            "enable.idempotence": not any(name.endswith("acks") for name in self._settings),
            "linger.ms": ports.LINGER_MS,
            "batch.size": batch_bytes,
            "message.max.bytes": 1 << 20,
            "message.timeout.ms": ports.DELIVERY_SECONDS * 1000,
            "partitioner": "murmur2_random",  # as Java and kafka-python place keys
            # `flush` returns 0 after failures too. This way Python runs for failures alone.
            "delivery.report.only.error": True,
            "on_delivery": lambda error, message: failures.append((error, message.topic())),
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
