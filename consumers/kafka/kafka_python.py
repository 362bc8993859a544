"""The port on kafka-python."""

import collections
import contextlib
import logging
import threading
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import kafka
from kafka import errors
from kafka.admin import ConfigResource, ConfigResourceType
from kafka.coordinator.assignors.range import RangePartitionAssignor

from ..errors import ConsumerError, UsageError
from ..records import Batch, Message, Offsets, Partition
from . import ports

_TIMEOUT_MS = ports.REQUEST_SECONDS * 1000
_COMMON = {
    "client_id": "streamnb",
    "bootstrap_timeout_ms": ports.CONNECT_SECONDS * 1000,
    "reconnect_backoff_max_ms": 1000,  # the default adds up to 48 s to an outage
    "metrics_enabled": False,
}
_CLIENTS = (kafka.KafkaAdminClient, kafka.KafkaConsumer, kafka.KafkaProducer)


@contextlib.contextmanager
def _translated(doing: str) -> Iterator[None]:
    try:
        yield
    except errors.KafkaError as error:
        raise ports.failure(doing, type(error).__name__, str(error)[:300]) from None


def _close_producer(producer: Any) -> None:
    """With sends under way, `close` raises and leaves the producer running. They end by the delivery timeout."""

    def close() -> None:
        with contextlib.suppress(errors.KafkaError):
            producer.flush()
        producer.close()

    thread = threading.Thread(target=close, daemon=True)
    thread.start()
    thread.join(0.5)


class _Clues(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.lines: collections.deque[str] = collections.deque(maxlen=50)

    def emit(self, record: logging.LogRecord) -> None:
        self.lines.append(record.getMessage())


def _typed(name: str, value: Any) -> Any:
    """`-X` gives text, and the client checks no types."""
    defaults = [kind.DEFAULT_CONFIG[name] for kind in _CLIENTS if name in kind.DEFAULT_CONFIG]
    if not defaults:
        raise UsageError(f"-X {name}: kafka-python has no such setting (its names have underscores)")
    if not isinstance(value, str) or value == "all":
        return value
    try:
        if isinstance(defaults[0], bool):
            return {"true": True, "false": False}[value.lower()]
        return int(value) if isinstance(defaults[0], int | float) or name.endswith("_bytes") else value
    except (KeyError, ValueError):
        raise UsageError(
            f"-X {name} must be {'true or false' if isinstance(defaults[0], bool) else 'a number'}"
        ) from None


class Client:
    def __init__(self, servers: str, settings: Mapping[str, Any]) -> None:
        ports.refuse_reserved(settings)
        self._servers = servers
        self._settings = {name: _typed(name, value) for name, value in settings.items()}
        self._closers = contextlib.ExitStack()
        logger = logging.getLogger("kafka")
        # Its DEBUG lines hold the password, and its errors repeat all through an outage.
        logger.setLevel(max(logger.getEffectiveLevel(), logging.INFO))
        self._admin = self._open(kafka.KafkaAdminClient, request_timeout_ms=_TIMEOUT_MS)
        self._closers.callback(self._admin.close)

    def _open(self, kind: Any, **defaults: Any) -> Any:
        wanted = _COMMON | defaults | self._settings | {"bootstrap_servers": self._servers}
        clues = _Clues()
        logging.getLogger("kafka").addHandler(clues)
        try:
            return kind(**{name: value for name, value in wanted.items() if name in kind.DEFAULT_CONFIG})
        except (errors.KafkaConfigurationError, ValueError, OSError, AssertionError) as error:
            raise UsageError(f"kafka-python refused its settings: {error}") from None
        except errors.KafkaError as error:
            raise ports.connection_failure(self._servers, " ".join([repr(error), *clues.lines])) from None
        finally:
            logging.getLogger("kafka").removeHandler(clues)

    def topic(self, name: str) -> ports.Topic | None:
        with _translated(f"cannot look up the topic {name}"):
            (found,) = self._admin.describe_topics([name])
            failure = errors.for_code(found["error_code"])
            if failure is errors.UnknownTopicOrPartitionError:
                return None
            if failure is not errors.NoError:
                raise failure()
        topic_id = uuid.UUID(str(found.get("topic_id") or uuid.UUID(int=0)))
        return ports.Topic(name, topic_id.hex, len(found["partitions"]))

    def topic_settings(self, name: str) -> dict[str, str]:
        with _translated(f"cannot read the settings of {name}"):
            found = self._admin.describe_configs(
                [ConfigResource(ConfigResourceType.TOPIC, name)], config_filter="all"
            )
        return {key: entry["value"] for key, entry in found.get("topic", {}).get(name, {}).items()}

    def create_topic(self, name: str, settings: Mapping[str, str]) -> None:
        with _translated(f"cannot create the topic {name}"):
            with contextlib.suppress(errors.TopicAlreadyExistsError):
                self._admin.create_topics({name: {"num_partitions": 1, "configs": dict(settings)}})
            self._admin.wait_for_topics([name])

    def offsets(self, partitions: Iterable[Partition], *, earliest: bool) -> Offsets:
        wanted = {
            kafka.TopicPartition(*p): kafka.OffsetSpec.EARLIEST if earliest else kafka.OffsetSpec.LATEST
            for p in partitions
        }
        isolation = self._settings.get("isolation_level", "read_committed")
        with _translated("cannot fetch offsets"):
            found = self._admin.list_partition_offsets(wanted, isolation, _TIMEOUT_MS) if wanted else {}
        return {Partition(*p): entry.offset for p, entry in found.items()}

    def source(self, group: str | None) -> "Source":
        session_ms = self._settings.get("session_timeout_ms", 30_000)
        consumer = self._open(
            kafka.KafkaConsumer,
            group_id=group,
            enable_auto_commit=False,
            auto_offset_reset="none",  # any other value jumps over a gap silently
            isolation_level="read_committed",
            partition_assignment_strategy=[RangePartitionAssignor],  # keeps events and labels together
            max_poll_records=ports.MAX_POLL_RECORDS,
            fetch_max_wait_ms=500,
            metadata_max_age_ms=10_000,
            session_timeout_ms=session_ms,
            heartbeat_interval_ms=min(1000, session_ms // 3),
        )
        self._closers.callback(consumer.close, autocommit=False, timeout_ms=2000)
        return Source(consumer)

    def sink(self, batch_bytes: int) -> "Sink":
        producer = self._open(
            kafka.KafkaProducer,
            linger_ms=5,
            batch_size=batch_bytes,
            max_block_ms=_TIMEOUT_MS,
            delivery_timeout_ms=ports.DELIVERY_SECONDS * 1000,
        )
        self._closers.callback(_close_producer, producer)
        return Sink(producer)

    def close(self) -> None:
        with contextlib.suppress(errors.KafkaError):
            self._closers.close()


class Source(kafka.ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, consumer: Any) -> None:
        self._consumer = consumer
        self._subscribed = False
        self._assignment: list[Partition] | None = None
        self._assignment_lock = threading.Lock()
        self._positions: Offsets = {}
        self._paused: set[Partition] = set()
        self._next_position_check = 0.0

    def subscribe(self, topics: list[str]) -> None:
        with _translated("cannot join the group"):
            for topic in topics:
                self._consumer.partitions_for_topic(topic)  # or the first assignment is empty
            self._consumer.subscribe(topics, listener=self)
        self._subscribed = True

    # The listeners run on the client's IO thread, where they must not block or call the broker.
    def on_partitions_assigned(self, assigned: Any) -> None:
        self._consumer.pause(*assigned)
        for partition in assigned:
            self._consumer.seek(partition, 0)  # a partition with no position makes poll raise
        with self._assignment_lock:
            self._assignment = [Partition(*p) for p in assigned]

    def on_partitions_revoked(self, revoked: Any) -> None:
        with self._assignment_lock:
            self._assignment = []

    def has_new_assignment(self) -> bool:
        return self._assignment is not None

    def take_assignment(self) -> list[Partition] | None:
        with self._assignment_lock:
            assignment, self._assignment = self._assignment, None
        if assignment is not None:
            self._positions = {}
        return assignment

    @contextlib.contextmanager
    def _unless_rebalanced(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, KeyError, errors.IllegalStateError):
            if not self.has_new_assignment():
                raise

    def read_from(self, offsets: Offsets) -> None:
        partitions = {kafka.TopicPartition(*p): offset for p, offset in offsets.items()}
        if not self._subscribed:
            self._consumer.assign(list(partitions))
        with self._unless_rebalanced():
            for partition, offset in partitions.items():
                self._consumer.seek(partition, offset)
            self._consumer.resume(*partitions)
        self._positions, self._paused = dict(offsets), set()

    def pause(self, partitions: set[Partition]) -> None:
        with self._unless_rebalanced():
            self._consumer.pause(*(kafka.TopicPartition(*p) for p in partitions - self._paused))
            self._consumer.resume(*(kafka.TopicPartition(*p) for p in self._paused - partitions))
        self._paused = partitions

    def poll(self, seconds: float) -> list[Batch]:
        if self._subscribed and self._consumer.group_metadata().state != "<stable>":
            seconds = 5.0 if not self._positions else 1.0  # a join that ends between polls is discarded
        with _translated("cannot read"):
            try:
                polled = self._consumer.poll(seconds * 1000)
            except RuntimeError as error:
                raise ConsumerError(
                    f"kafka-python cannot read this topic ({error}); compacted topics that were written in "
                    "transactions need --client confluent"
                ) from None
            batches = [
                Batch(
                    Partition(*p),
                    [(r.offset, r.key, r.value, r.timestamp) for r in records],
                    records[-1].offset + 1,
                )
                for p, records in polled.items()
            ]
            return [] if self.has_new_assignment() else batches + self._gaps(batches)

    def _gaps(self, batches: list[Batch]) -> list[Batch]:
        """Transaction markers move a position without any record, and nothing announces it."""
        self._positions.update((batch.partition, batch.end) for batch in batches)
        if time.monotonic() < self._next_position_check:
            return []
        self._next_position_check = time.monotonic() + 0.2
        gaps = []
        with self._unless_rebalanced():
            for partition, known in self._positions.items():
                position = self._consumer.position(kafka.TopicPartition(*partition), timeout_ms=0)
                if position is not None and position > known:
                    self._positions[partition] = position
                    gaps.append(Batch(partition, [], position))
        return gaps

    def commit(self, offsets: Offsets) -> bool:
        marks = {kafka.TopicPartition(*p): kafka.OffsetAndMetadata(offset) for p, offset in offsets.items()}
        try:
            self._consumer.commit(marks, timeout_ms=_TIMEOUT_MS)
        except errors.KafkaError:
            return False
        return True


class Sink:
    """`flush` hides failed sends, so each send's own outcome is checked."""

    def __init__(self, producer: Any) -> None:
        self._producer = producer
        self._sends: collections.deque[Any] = collections.deque()

    def partition_count(self, topic: str) -> int:
        with _translated(f"cannot look up the topic {topic}"):
            try:
                return len(self._producer.partitions_for(topic))
            except (errors.KafkaTimeoutError, errors.UnknownTopicOrPartitionError):
                return 0

    def send(
        self,
        topic: str,
        partition: int | None,
        messages: Sequence[Message],
        headers: ports.Headers | None = None,
    ) -> None:
        send = self._producer.send
        with _translated(f"cannot send to {topic}"):
            self._sends += [send(topic, value, key, headers, partition) for key, value in messages]

    def send_now(self, topic: str, partition: int, message: Message) -> int:
        with _translated(f"cannot send to {topic}"):
            sent = self._producer.send(topic, message[1], message[0], partition=partition)
            return int(sent.get(ports.CONNECT_SECONDS).offset)

    def unacknowledged(self) -> int:
        sends = self._sends
        while sends and sends[0].is_done:
            if sends[0].exception is not None:
                with _translated("a send failed"):
                    raise sends[0].exception
            sends.popleft()
        return len(sends)

    def wait(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while self.unacknowledged() and time.monotonic() < deadline:
            time.sleep(0.002)
        return not self._sends
