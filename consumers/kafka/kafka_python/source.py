"""Reading."""

import contextlib
import functools
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import kafka
from kafka import errors

from ...errors import ConsumerError
from ...records import Batch, Offsets, Partition, Record
from .. import ports
from .translation import TIMEOUT_MS, translated


class Source(kafka.ConsumerRebalanceListener):  # type: ignore[misc]
    """A consumer that has a group reads nothing without its coordinator, so only a member reads through one."""

    def __init__(self, open_consumer: Callable[[str | None], Any], group: str | None) -> None:
        self._open_consumer = open_consumer
        self._group = group
        self._subscribed = False
        self._assignment: list[Partition] | None = None
        self._assignment_lock = threading.Lock()
        self._positions: Offsets = {}
        self._paused: set[Partition] = set()
        self._next_position_check = 0.0

    @functools.cached_property
    def _consumer(self) -> Any:
        return self._in_group if self._subscribed else self._open_consumer(None)

    @functools.cached_property
    def _in_group(self) -> Any:
        return self._open_consumer(self._group)

    def subscribe(self, topics: list[str]) -> None:
        self._subscribed = True
        with translated(f"cannot join the group {self._group}"):
            for topic in topics:
                self._consumer.partitions_for_topic(topic)  # or the first assignment is empty
            self._consumer.subscribe(topics, listener=self)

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
        if partitions == self._paused:
            return
        with self._unless_rebalanced():
            self._consumer.pause(*(kafka.TopicPartition(*p) for p in partitions - self._paused))
            self._consumer.resume(*(kafka.TopicPartition(*p) for p in self._paused - partitions))
        self._paused = partitions

    def poll(self, seconds: float) -> list[Batch]:
        if self._subscribed and self._consumer.group_metadata().state != "<stable>":
            seconds = 5.0 if not self._positions else 1.0  # a join that ends between polls is discarded
        with translated(f"cannot read {' and '.join(sorted({p.topic for p in self._positions})) or 'the input'}"):
            try:
                polled = self._consumer.poll(seconds * 1000)
            except errors.GroupAuthorizationFailedError as error:
                raise ports.failure(f"cannot join the group {self._group}", type(error).__name__, "") from None
            except RuntimeError as error:
                raise ConsumerError(
                    f"kafka-python cannot read this topic ({error}); compacted topics that were written in "
                    "transactions need --client confluent"
                ) from None
            except UnicodeDecodeError:
                raise ConsumerError("kafka-python cannot read a header whose name is not UTF-8") from None
            batches = [
                Batch(
                    Partition(*p),
                    [Record(r.offset, r.key, r.value, _wrapped(r.timestamp), r.headers) for r in records],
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

    def commit(self, offsets: Offsets, note: str = "") -> bool:
        marks = {kafka.TopicPartition(*p): kafka.OffsetAndMetadata(offset, note) for p, offset in offsets.items()}
        assert self._group is not None
        with ports.asking_group(self._group), translated(ports.committing(self._group, offsets)):
            try:
                self._in_group.commit(marks, timeout_ms=TIMEOUT_MS)
            except (errors.CommitFailedError, errors.RebalanceInProgressError):
                return False
        return True


def _wrapped(timestamp: int | None) -> int:
    """A batch holds differences that are meant to wrap round at 64 bits, and kafka-python adds them without."""
    if timestamp is None:  # Kafka's first record format has none
        return -1
    return timestamp if timestamp.bit_length() < 64 else (timestamp + 2**63) % 2**64 - 2**63
