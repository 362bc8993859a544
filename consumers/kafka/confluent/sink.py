"""Writing."""

import functools
import time
from collections.abc import Sequence
from typing import Any

from ...errors import Interruption
from ...records import Message
from .. import ports
from .messages import send_each
from .translation import failure, translated


class Sink:
    def __init__(self, producer: Any, failures: list[Any], open_reporting_producer: Any) -> None:
        self._producer = producer
        self._failures = failures
        self._open_reporting_producer = open_reporting_producer
        self._reporting_producer: Any = None

    def partition_count(self, topic: str) -> int:
        deadline = time.monotonic() + ports.REQUEST_SECONDS
        with translated(f"cannot look up the topic {topic}"):
            while time.monotonic() < deadline:
                if count := len(self._producer.list_topics(topic, ports.REQUEST_SECONDS).topics[topic].partitions):
                    return count
                time.sleep(0.1)
        return 0

    def send(
        self, topic: str, partition: int | None, messages: Sequence[Message], headers: ports.Headers | None = None
    ) -> None:
        produce = functools.partial(self._producer.produce, headers=headers) if headers else self._producer.produce
        with translated(f"cannot send to {topic}"):
            # A full queue stays full until a poll, even when all is acknowledged.
            send_each(produce, topic, -1 if partition is None else partition, messages, lambda: self.wait(0.05))

    def send_dated(self, topic: str, messages: Sequence[Message], timestamps_ms: Sequence[int]) -> None:
        with translated(f"cannot send to {topic}"):
            for message, timestamp in zip(messages, timestamps_ms, strict=True):
                produce = functools.partial(self._producer.produce, timestamp=timestamp)
                send_each(produce, topic, -1, [message], lambda: self.wait(0.05))

    def send_now(self, topic: str, partition: int, message: Message) -> int:
        # The main producer reports failures only, so it never tells an offset.
        if self._reporting_producer is None:
            self._reporting_producer = self._open_reporting_producer()
        reports: list[Any] = []
        with translated(f"cannot send to {topic}"):
            self._reporting_producer.produce(
                topic, message[1], message[0], partition, on_delivery=lambda *report: reports.append(report)
            )
            self._reporting_producer.flush(ports.CONNECT_SECONDS)
        if not reports:
            raise Interruption(f"cannot send to {topic}: timed out")
        ((error, sent),) = reports
        if error is not None:
            raise failure(f"cannot send to {topic}", error)
        return int(sent.offset())

    def unacknowledged(self) -> int:
        with translated("a send failed"):
            self._producer.poll(0)
        if self._failures:
            error, topic = self._failures[0]
            raise failure(f"a send failed on {topic}", error)
        return len(self._producer)

    def wait(self, seconds: float) -> bool:
        with translated("a send failed"):
            self._producer.flush(seconds)
        return not self.unacknowledged()
