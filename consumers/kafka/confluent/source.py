"""Reading."""

from typing import Any

import confluent_kafka as confluent
from confluent_kafka import KafkaError, KafkaException

from ...records import Batch, Offsets, Partition
from .. import ports
from .group_offsets import GroupOffsets
from .messages import sort_out
from .translation import failure, native, raise_errors, translated

_GROUP_MOVED_ON = {
    KafkaError.REBALANCE_IN_PROGRESS,
    KafkaError.ILLEGAL_GENERATION,
    KafkaError.UNKNOWN_MEMBER_ID,
    KafkaError._ASSIGNMENT_LOST,
}


class Source:
    def __init__(self, consumer: Any, group: str, group_offsets: GroupOffsets) -> None:
        self._consumer = consumer
        self._group = group
        self._group_offsets = group_offsets
        self._subscribed = False
        self._assignment: list[Partition] | None = None
        self._paused: set[Partition] = set()

    def subscribe(self, topics: list[str]) -> None:
        self._consumer.subscribe(topics, on_assign=self._assigned, on_revoke=self._revoked, on_lost=self._revoked)
        self._subscribed = True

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
        with translated("cannot start reading"):
            self._consumer.assign(native(offsets))
            self._consumer.resume(native(offsets))
        self._paused = set()

    def pause(self, partitions: set[Partition]) -> None:
        if partitions != self._paused:
            with translated("cannot pause"):
                self._consumer.pause([confluent.TopicPartition(*p) for p in partitions - self._paused])
                self._consumer.resume([confluent.TopicPartition(*p) for p in self._paused - partitions])
            self._paused = partitions

    def poll(self, seconds: float) -> list[Batch]:
        with translated("cannot read"):
            # `consume` waits out its whole timeout for a full batch, so only the first record is waited for.
            first = self._consumer.poll(seconds)
            messages = [] if first is None else [first, *self._consumer.consume(ports.MAX_POLL_RECORDS, 0)]
        records, errors = sort_out(messages)
        ends = self._ends_among(errors)
        if self.has_new_assignment():
            return []
        for partition in ends:
            records.setdefault(partition, [])
        return [
            Batch(partition, found, max(ends.get(partition, 0), found[-1].offset + 1 if found else 0))
            for partition, found in records.items()
        ]

    def _ends_among(self, messages: list[Any]) -> Offsets:
        """Errors come as messages, and so does the end of a partition."""
        ends = {}
        for message in messages:
            code = message.error().code()
            if code == KafkaError._PARTITION_EOF:
                ends[Partition(message.topic(), message.partition())] = message.offset()
            elif code != KafkaError.GROUP_AUTHORIZATION_FAILED:
                raise failure(f"cannot read {message.topic() or 'the input'}", message.error())
            elif self._subscribed:  # the client looks for the group's coordinator even if it has no use for it
                raise failure(f"cannot join the group {self._group}", message.error())
        return ends

    def commit(self, offsets: Offsets, note: str = "") -> bool:
        with ports.asking_group(self._group), translated(ports.committing(self._group, offsets)):
            try:
                if self._subscribed:
                    raise_errors(self._consumer.commit(offsets=native(offsets, note), asynchronous=False))
                else:
                    self._group_offsets.commit(offsets, note)
            except KafkaException as error:
                if error.args[0].code() not in _GROUP_MOVED_ON:
                    raise
                return False
        return True
