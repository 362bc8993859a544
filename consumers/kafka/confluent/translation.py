"""Between the client's errors and offsets and the port's."""

import contextlib
from collections.abc import Iterator
from typing import Any

import confluent_kafka as confluent
from confluent_kafka import KafkaException

from ...errors import ConsumerError, Interruption
from ...records import Offsets
from .. import ports


def failure(doing: str, error: Any) -> ConsumerError:
    return ports.failure(doing, error.name(), error.str())


@contextlib.contextmanager
def translated(doing: str) -> Iterator[None]:
    try:
        yield
    except KafkaException as error:
        raise failure(doing, error.args[0]) from None
    except TimeoutError:
        raise Interruption(f"{doing}: timed out") from None


def raise_errors(partitions: list[Any]) -> list[Any]:
    for partition in partitions:
        if partition.error:
            raise KafkaException(partition.error)
    return partitions


def native(offsets: Offsets, note: str = "") -> list[Any]:
    return [confluent.TopicPartition(p.topic, p.number, offset, note) for p, offset in offsets.items()]
