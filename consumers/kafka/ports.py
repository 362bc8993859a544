"""What the consumer needs of a Kafka client. Methods raise `ConsumerError`, or `Interruption` if it may pass."""

import contextlib
import importlib
import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from streamnb._hosting import quote

from ..errors import ConsumerError, Interruption, UsageError
from ..records import Batch, Message, Offsets, Partition

CONNECT_SECONDS = 10
REQUEST_SECONDS = 5
DELIVERY_SECONDS = 60
LINGER_MS = 5
MAX_POLL_RECORDS = 2000
MAX_MESSAGE_BYTES = 1_000_000
# Parts of error names, as either client spells them.
_LASTING = (
    "auth|toolarge|invalid(timestamp|record|topic|msg|arg)|corrupt|badmsg|badcompression"
    "|unsupported|incompatible|inconsistentgroup|invalidsession|invalidgroupid|maxsizereached"
)
_REFUSAL = "invalid(config|replication|request)|policyviolation"
_PAUSES_BETWEEN_LOOKS = (0.05, 0.1, 0.2, 0.4, 0.75, 0.75, 0.75)
_ADAPTERS = {"kafka-python": "kafka_python", "confluent": "confluent"}

UNKNOWN_ID = "0" * 32  # from a broker that has no topic ids
EARLIEST, LATEST = -2, -1  # in the place of a timestamp, as in Kafka's protocol

Headers = list[tuple[str, bytes]]


class Denied(ConsumerError):
    """The cluster's authorizer does not allow it."""


class Refused(ConsumerError):
    """The cluster does not take what was asked for, such as a topic's setting."""


class Topic(NamedTuple):
    name: str
    id: str  # 32 hex digits, the same from every client
    size: int
    replicas: int = 1

    @property
    def partitions(self) -> list[Partition]:
        return [Partition(self.name, number) for number in range(self.size)]


Topics = dict[str, Topic]  # by name


class Committed(NamedTuple):
    offset: int
    note: str  # Kafka's `metadata`, perhaps with stray characters after it


class Source(Protocol):
    """Reads committed records from offsets that the caller chooses, and never jumps by itself.

    It needs its group only to `subscribe` and to `commit`.
    """

    def subscribe(self, topics: list[str]) -> None:
        """Join the group. Assigned partitions give nothing until `read_from`."""

    def take_assignment(self) -> list[Partition] | None:
        """The partitions now owned, once after each change; None if there was none."""

    def has_new_assignment(self) -> bool: ...

    def read_from(self, offsets: Offsets) -> None:
        """Read exactly these partitions, none of them paused."""

    def pause(self, partitions: set[Partition]) -> None:
        """Pause these, and resume the others."""

    def poll(self, seconds: float) -> list[Batch]: ...

    def commit(self, offsets: Offsets, note: str = "") -> bool:
        """Whether the group took them, which for a member is the only proof of owning them.

        False means that the group has moved on, or is busy with members other than this. Any other failure raises.
        """


class Sink(Protocol):
    def partition_count(self, topic: str) -> int:
        """0 if the topic is missing and the broker does not create it."""

    def send(
        self, topic: str, partition: int | None, messages: Sequence[Message], headers: Headers | None = None
    ) -> None: ...

    def send_dated(self, topic: str, messages: Sequence[Message], timestamps_ms: Sequence[int]) -> None: ...

    def send_now(self, topic: str, partition: int, message: Message) -> int:
        """Wait for the record's offset."""

    def unacknowledged(self) -> int:
        """How many sends are under way. Raises if any has failed."""

    def wait(self, seconds: float) -> bool:
        """Whether everything sent is now acknowledged. Raises if any send has failed."""


class Client(Protocol):
    def topic(self, name: str) -> Topic | None:
        """As one broker sees it. Before acting on None, see `find_topic`."""

    def topic_settings(self, name: str) -> dict[str, str]:
        """Empty if they may not be read."""

    def broker_count(self) -> int: ...

    def create_topic(self, name: str, settings: Mapping[str, str], replicas: int = -1) -> None:
        """With one partition, and by default the broker's number of replicas. It is no error if it exists."""

    def list_offsets(self, partitions: Iterable[Partition], timestamp_ms: int) -> Offsets:
        """Negative for a partition that has no record from that time on."""

    def offsets(self, partitions: Iterable[Partition], *, earliest: bool) -> Offsets:
        return self.list_offsets(partitions, EARLIEST if earliest else LATEST)

    def offsets_at(self, partitions: Iterable[Partition], timestamp_ms: int) -> Offsets:
        """Each partition's first record from that time on, or its end."""
        ends = self.offsets(partitions, earliest=False)  # first, or a record that came in between would be passed
        found = self.list_offsets(ends, max(timestamp_ms, 0))
        return ends | {partition: offset for partition, offset in found.items() if offset >= 0}

    def committed(self, group: str, partitions: Iterable[Partition]) -> dict[Partition, Committed]:
        """For those partitions that have a committed offset."""

    def source(self, group: str | None) -> Source: ...

    def sink(self, batch_bytes: int) -> Sink: ...

    def close(self) -> None:
        """Close the sources and sinks too, without waiting for sends."""


def connect(client: str, servers: str, settings: Mapping[str, Any]) -> Client:
    if "@" in servers:
        raise UsageError("--bootstrap-servers takes HOST:PORT; give a user name and password with -X")
    if client not in _ADAPTERS:
        raise UsageError(f"--client must be {' or '.join(_ADAPTERS)}, not {quote(client)}")
    try:
        adapter = importlib.import_module(f".{_ADAPTERS[client]}.client", __package__)
    except ModuleNotFoundError as error:
        if error.name != "confluent_kafka":
            raise
        raise UsageError("--client confluent needs the extra: install streamnb[confluent]") from None
    connected: Client = adapter.Client(servers, settings)
    return connected


def find_topic(client: Client, name: str) -> Topic | None:
    """Any broker may answer, and one that lags denies a topic that exists. So a denial must last for seconds."""
    for pause in _PAUSES_BETWEEN_LOOKS:
        if topic := client.topic(name):
            return topic
        time.sleep(pause)
    return client.topic(name)


def require_topic(client: Client, name: str) -> Topic:
    topic = find_topic(client, name)
    if topic is None:
        raise missing_topic(name)
    return topic


def re_created(old_id: str, new_id: str) -> bool:
    return old_id != new_id and UNKNOWN_ID not in (old_id, new_id)


def has_gone(client: Client, name: str, known_id: str) -> bool:
    """Whether the topic is known to have been deleted or re-created. In an outage nothing is known."""
    try:
        topic = find_topic(client, name)
    except Interruption:
        return False
    return topic is None or re_created(known_id, topic.id)


def missing_topic(name: str) -> ConsumerError:
    return ConsumerError(f"the topic {name} does not exist")


def failure(doing: str, error_name: str, text: str) -> ConsumerError:
    """An error is taken to pass unless it is known not to. One that lasts ends in the stall timeout."""
    name = error_name.replace("_", "").lower()
    if "authorization" in name:
        resource = name.partition("authorization")[0] or "cluster"
        return Denied(f"{doing}: not authorized; this user lacks a right on the {resource}")
    kind = Refused if re.search(_REFUSAL, name) else ConsumerError if re.search(_LASTING, name) else Interruption
    return kind(f"{doing}: {text}")


def committing(group: str, offsets: Offsets) -> str:
    """A commit needs Read on each topic too, so a failure names them."""
    return f"cannot commit offsets of {' and '.join(sorted({p.topic for p in offsets}))} to the group {group}"


@contextlib.contextmanager
def asking_group(group: str) -> Iterator[None]:
    try:
        yield
    except Interruption:
        raise Interruption(
            f"the coordinator of the group {group} does not answer (on a new cluster, check that the broker's "
            "offsets.topic.replication.factor is not above the number of brokers)"
        ) from None


def connection_failure(servers: str, clues: str) -> ConsumerError:
    """Clients report all of these as a timeout; only their logs tell them apart. The logs are not shown."""
    clues = clues.lower()
    if "certificate_verify_failed" in clues or "certificate verify failed" in clues:
        return ConsumerError(f"the TLS certificate of {servers} is not trusted; give its authority's file with -X")
    if "authentication" in clues:
        return ConsumerError(
            f"authentication failed at {servers}: check the SASL user name, password and mechanism"
        )
    if "refused" not in clues and re.search(r"socket disconnected|disconnected[: ]|reset|ssl|handshake", clues):
        return Interruption(
            f"{servers} closed the connection: authentication failed (check the user name and password), "
            "or it expects other TLS or SASL settings"
        )
    return Interruption(f"cannot reach a Kafka broker at {servers}")
