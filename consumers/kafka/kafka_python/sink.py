"""Writing."""

import collections
import contextlib
import threading
import time
from collections.abc import Iterator, Sequence
from typing import Any

from kafka import errors

from ...errors import Interruption
from ...records import Message
from .. import ports
from .translation import translated


def close_producer(producer: Any) -> None:
    """With sends under way, `close` raises and leaves the producer running. They end by the delivery timeout."""

    def close() -> None:
        with contextlib.suppress(errors.KafkaError):
            producer.close()  # its first act removes the client's exit handler, which would print a traceback
        producer.close()

    thread = threading.Thread(target=close, daemon=True)
    thread.start()
    thread.join(0.5)


@contextlib.contextmanager
def _sending_to(topic: str) -> Iterator[None]:
    try:
        with translated(f"cannot send to {topic}"):
            yield
    except ValueError:  # what the client raises for a partition that is no longer in its metadata
        raise Interruption(f"cannot send to {topic}: it was deleted") from None


class Sink:
    """`flush` hides failed sends, so each send's own outcome is checked."""

    def __init__(self, producer: Any) -> None:
        self._producer = producer
        self._sends: collections.deque[tuple[str, list[Any]]] = collections.deque()
        self._unacknowledged = 0

    def partition_count(self, topic: str) -> int:
        with translated(f"cannot look up the topic {topic}"):
            try:
                return len(self._producer.partitions_for(topic))
            except (errors.KafkaTimeoutError, errors.UnknownTopicOrPartitionError):
                return 0

    def send(
        self, topic: str, partition: int | None, messages: Sequence[Message], headers: ports.Headers | None = None
    ) -> None:
        send = self._producer.send
        with _sending_to(topic):
            self._sends.append((topic, [send(topic, value, key, headers, partition) for key, value in messages]))
        self._unacknowledged += len(messages)

    def send_dated(self, topic: str, messages: Sequence[Message], timestamps_ms: Sequence[int]) -> None:
        send, dated = self._producer.send, zip(messages, timestamps_ms, strict=True)
        with _sending_to(topic):
            self._sends.append((topic, [send(topic, value, key, timestamp_ms=at) for (key, value), at in dated]))
        self._unacknowledged += len(messages)

    def send_now(self, topic: str, partition: int, message: Message) -> int:
        with _sending_to(topic):
            sent = self._producer.send(topic, message[1], message[0], partition=partition)
            return int(sent.get(ports.CONNECT_SECONDS).offset)

    def unacknowledged(self) -> int:
        while self._sends and all(send.is_done for send in reversed(self._sends[0][1])):
            topic, sends = self._sends[0]
            with translated(f"a send failed on {topic}"):
                for send in sends:
                    if send.exception is not None:
                        raise send.exception
            self._sends.popleft()
            self._unacknowledged -= len(sends)
        return self._unacknowledged

    def wait(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while self.unacknowledged() and time.monotonic() < deadline:
            time.sleep(0.002)
        return not self._unacknowledged
