"""A group's offsets, read and written without joining it."""

from collections.abc import Callable
from typing import Any

from confluent_kafka import OFFSET_INVALID, KafkaError, KafkaException

from ...records import Offsets, Partition
from .. import ports
from .translation import native, raise_errors

_TIMEOUT_MS = ports.REQUEST_SECONDS * 1000
# A commit takes no timeout. These bound its wait for a coordinator, and for an answer.
_SETTINGS = {"session.timeout.ms": _TIMEOUT_MS, "socket.timeout.ms": _TIMEOUT_MS, "enable.auto.commit": False}


def _note_of(partition: Any) -> str:
    """The client can read on past the end of a note that another client wrote."""
    try:
        return partition.metadata or ""
    except UnicodeDecodeError as error:
        return error.object.decode(errors="replace")


class GroupOffsets:
    """It uses a consumer: the admin client's calls for groups can abort the process if a coordinator goes down."""

    def __init__(self, open_consumer: Callable[[dict[str, Any]], Any], group: str) -> None:
        self._open_consumer = open_consumer
        self._group = group
        self._consumer: Any = None

    def committed(self, partitions: list[Partition]) -> dict[Partition, ports.Committed]:
        if self._consumer is None:
            self._consumer = self._open_consumer(_SETTINGS | {"group.id": self._group})
        try:
            found = self._fetch(native(dict.fromkeys(partitions, OFFSET_INVALID)))
        except KafkaException:
            self.close()  # it tells of a denial only once
            raise
        return {
            Partition(p.topic, p.partition): ports.Committed(p.offset, _note_of(p)) for p in found if p.offset >= 0
        }

    def _fetch(self, wanted: list[Any]) -> list[Any]:
        """A denied group only makes the call time out. The denial comes as a message, so the first try is short."""
        for seconds in (0.25, 0.75, ports.REQUEST_SECONDS - 1):
            try:
                return raise_errors(self._consumer.committed(wanted, seconds))
            except KafkaException as error:
                if error.args[0].code() != KafkaError._TIMED_OUT:
                    raise
            for message in self._consumer.consume(10, 0):
                if message.error().code() == KafkaError.GROUP_AUTHORIZATION_FAILED:
                    raise KafkaException(message.error())
        raise KafkaException(KafkaError(KafkaError._TIMED_OUT))

    def commit(self, offsets: Offsets, note: str) -> None:
        if self._consumer is None:
            self.committed(list(offsets))
        self._consumer.poll(0)  # or its log lines pile up
        try:
            raise_errors(self._consumer.commit(offsets=native(offsets, note), asynchronous=False))
        except KafkaException as error:
            if error.args[0].code() == KafkaError._TIMED_OUT:
                self.close()
            raise

    def close(self) -> None:
        consumer, self._consumer = self._consumer, None
        if consumer is not None:
            consumer.close()
