# cython: boundscheck=True, wraparound=True
"""The loops over each of the client's messages."""

from collections.abc import Callable, Sequence
from typing import Any

from ...records import Message, Partition, Record


def sort_out(messages: list[Any]) -> tuple[dict[Partition, list[Record]], list[Any]]:
    """The records by partition, and the messages that carry an error instead."""
    by_partition: dict[Partition, list[Record]] = {}
    errors = []
    run: list[Record] = []
    topic = number = None
    for message in messages:
        if message.error() is not None:
            errors.append(message)
            continue
        if message.partition() != number or message.topic() != topic:
            topic, number = message.topic(), message.partition()
            run = by_partition.setdefault(Partition(topic, number), [])
        run.append(
            Record(message.offset(), message.key(), message.value(), message.timestamp()[1], message.headers())
        )
    return by_partition, errors


def send_each(
    produce: Callable[..., None], topic: str, number: int, messages: Sequence[Message], make_room: Callable[[], Any]
) -> None:
    for key, value in messages:
        while True:
            try:
                produce(topic, value, key, number)
                break
            except BufferError:
                make_room()
