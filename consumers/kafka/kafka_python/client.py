"""Topics, offsets and groups, and the settings of the consumers and producers."""

import collections
import contextlib
import logging
import uuid
from collections.abc import Iterable, Mapping
from typing import Any

import kafka
from kafka import errors
from kafka.admin import ConfigResource, ConfigResourceType
from kafka.coordinator.assignors.range import RangePartitionAssignor

from ...errors import UsageError
from ...records import Offsets, Partition
from .. import ports
from .settings import producer_timeouts, typed
from .sink import Sink, close_producer
from .source import Source
from .translation import TIMEOUT_MS, translated

_COMMON = {
    "client_id": "streamnb",
    "bootstrap_timeout_ms": ports.CONNECT_SECONDS * 1000,
    "reconnect_backoff_max_ms": 1000,  # the default adds up to 48 s to an outage
    "metrics_enabled": False,
}


class _Clues(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.lines: collections.deque[str] = collections.deque(maxlen=50)

    def emit(self, record: logging.LogRecord) -> None:
        self.lines.append(record.getMessage())


class Client(ports.Client):
    def __init__(self, servers: str, settings: Mapping[str, Any]) -> None:
        self._servers = servers
        self._settings = typed(settings)
        self._groups: dict[str, Any] = {}
        self._closers = contextlib.ExitStack()
        logger = logging.getLogger("kafka")
        # Its DEBUG lines hold the password, and its errors repeat all through an outage.
        logger.setLevel(max(logger.getEffectiveLevel(), logging.INFO))
        self._admin = self._open(kafka.KafkaAdminClient, request_timeout_ms=TIMEOUT_MS)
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
        with translated(f"cannot look up the topic {name}"):
            (found,) = self._admin.describe_topics([name])
            failure = errors.for_code(found["error_code"])
            if failure is errors.UnknownTopicOrPartitionError:
                return None
            if failure is not errors.NoError:
                raise failure()
        topic_id = uuid.UUID(str(found.get("topic_id") or uuid.UUID(int=0)))
        replicas = min((len(partition["replica_nodes"]) for partition in found["partitions"]), default=0)
        return ports.Topic(name, topic_id.hex, len(found["partitions"]), replicas)

    def topic_settings(self, name: str) -> dict[str, str]:
        with translated(f"cannot read the settings of {name}"):
            found = self._admin.describe_configs(
                [ConfigResource(ConfigResourceType.TOPIC, name)], config_filter="all"
            )
        return {key: entry["value"] for key, entry in found.get("topic", {}).get(name, {}).items()}

    def broker_count(self) -> int:
        with translated("cannot describe the cluster"):
            return sum(not broker.get("is_fenced") for broker in self._admin.describe_cluster()["brokers"])

    def create_topic(self, name: str, settings: Mapping[str, str], replicas: int = -1) -> None:
        wanted = {name: {"num_partitions": 1, "replication_factor": replicas, "configs": dict(settings)}}
        with translated(f"cannot create the topic {name}"):
            (answer,) = self._admin.create_topics(wanted, raise_errors=False)["topics"]
            failure = errors.for_code(answer["error_code"])
            if failure not in (errors.NoError, errors.TopicAlreadyExistsError):
                raise failure(answer.get("error_message"))
            self._admin.wait_for_topics([name])

    def list_offsets(self, partitions: Iterable[Partition], timestamp_ms: int) -> Offsets:
        spec = kafka.OffsetSpec(timestamp_ms) if timestamp_ms < 0 else timestamp_ms
        wanted = {kafka.TopicPartition(*p): spec for p in partitions}
        isolation = self._settings.get("isolation_level", "read_committed")
        with translated("cannot fetch offsets"):
            found = self._admin.list_partition_offsets(wanted, isolation, TIMEOUT_MS) if wanted else {}
        return {Partition(*p): entry.offset for p, entry in found.items()}

    def committed(self, group: str, partitions: Iterable[Partition]) -> dict[Partition, ports.Committed]:
        # Not through the admin client, which never notices that a coordinator has moved.
        if group not in self._groups:
            self._groups[group] = self._consumer(group)
        ask = self._groups[group].committed
        with ports.asking_group(group), translated(f"cannot read the offsets of the group {group}"):
            found = {p: ask(kafka.TopicPartition(*p), metadata=True, timeout_ms=TIMEOUT_MS) for p in partitions}
        return {
            p: ports.Committed(mark.offset, mark.metadata or "") for p, mark in found.items() if mark is not None
        }

    def source(self, group: str | None) -> Source:
        return Source(self._consumer, group)

    def _consumer(self, group: str | None) -> Any:
        session_ms = self._settings.get("session_timeout_ms", 30_000)
        consumer = self._open(
            kafka.KafkaConsumer,
            group_id=group,
            enable_auto_commit=False,
            auto_offset_reset="none",  # any other value jumps over a gap silently
            isolation_level="read_committed",
            partition_assignment_strategy=[RangePartitionAssignor],  # keeps events and labels together
            max_poll_records=ports.MAX_POLL_RECORDS,
            fetch_max_wait_ms=min(500, self._settings.get("request_timeout_ms", 30_000) // 2),
            metadata_max_age_ms=10_000,
            session_timeout_ms=session_ms,
            heartbeat_interval_ms=min(1000, session_ms // 3),
        )
        self._closers.callback(consumer.close, autocommit=False, timeout_ms=2000)
        return consumer

    def sink(self, batch_bytes: int) -> Sink:
        producer = self._open(
            kafka.KafkaProducer,
            batch_size=batch_bytes,
            max_block_ms=TIMEOUT_MS,
            **producer_timeouts(self._settings),
        )
        self._closers.callback(close_producer, producer)
        return Sink(producer)

    def close(self) -> None:
        with contextlib.suppress(errors.KafkaError):
            self._closers.close()
