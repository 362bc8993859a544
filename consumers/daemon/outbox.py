"""Predictions and dead letters on their way out. One record that a broker refuses would fail them all."""

import logging
from collections.abc import Callable

import msgspec

from ..clock import Clock
from ..errors import ConsumerError
from ..events.answers import encode, prediction_records
from ..kafka import ports
from ..kafka.targets import MAX_UNACKNOWLEDGED, Target, open_sink
from ..monitoring.warnings import Warnings
from ..outcome import Outcome
from ..records import Message, Reject
from .options import Options

log = logging.getLogger("streamnb")

_DETAIL_BYTES = 300


class Outbox:
    """Output goes to the input's partition number, which keeps each key's order and saves hashing it."""

    def __init__(
        self,
        client: ports.Client,
        options: Options,
        clock: Clock,
        warnings: Warnings,
        while_waiting: Callable[[], None],
    ) -> None:
        names = [name for name in (options.output_topic, options.dead_letter_topic) if name]
        self.sink, self.targets = open_sink(client, names)
        self._output = self.targets.get(options.output_topic or "")
        self._dead_letters = self.targets.get(options.dead_letter_topic or "")
        self._with_id = options.id_field is not None
        self._while_waiting = while_waiting

    def post(self, outcome: Outcome) -> None:
        for partition, answers in outcome.answers.items():
            if not (output := self._output) or not answers.records:
                continue
            messages = prediction_records(answers, self._with_id)
            if output.compacted or max([len(k or b"") + len(v or b"") for k, v in messages]) > output.room:
                messages = [_fitted(message, output) for message in messages]
            self.sink.send(output.name, partition.number % output.size, messages)
        for reject in outcome.rejects:
            if target := self._dead_letters:
                message, headers = _dead_letter(reject, target)
                self.sink.send(target.name, reject.partition.number % target.size, [message], headers)
            else:
                log.warning("rejected %s: %s", reject.position, reject.detail, extra={"cause": reject.cause})
        while self.sink.unacknowledged() > MAX_UNACKNOWLEDGED:
            self.sink.wait(0.005)
            self._while_waiting()

    def flush(self) -> None:
        while not self.sink.wait(0.5):
            self._while_waiting()


def _fitted(message: Message, target: Target) -> Message:
    """A compacted topic needs a key. What is too large keeps only its likeliest classes, and less of its key."""
    key, value = message[0], message[1] or b""
    if key is None and target.compacted:
        key = msgspec.json.decode(value)["id"].encode()
    if len(key or b"") + len(value) > target.room:
        answer = msgspec.json.decode(value)
        answer["probabilities"] = dict(sorted(answer["probabilities"].items(), key=lambda pair: -pair[1])[:3])
        value = encode(answer | {"truncated": True})
        if len(value) > target.room:
            raise ConsumerError(f"max.message.bytes of {target.name} is too small for a prediction")
        key = key and key[: target.room - len(value)]
    return key, value


def _dead_letter(reject: Reject, target: Target) -> tuple[Message, ports.Headers]:
    offset, key, value = reject.record[:3]
    fields = {
        "cause": reject.cause,
        "error": reject.detail[:_DETAIL_BYTES],
        "topic": reject.partition.topic,
        "partition": reject.partition.number,
        "offset": offset,
        "source": reject.position,
    }
    if key is None and target.compacted:
        key = reject.position.encode()
    if key is None and value is None:
        value = b""  # kafka-python sends no record that has neither
    headers = [(f"streamnb.{name}", str(text).encode(errors="backslashreplace")) for name, text in fields.items()]
    room = max(target.room - sum(len(name) + len(text) + 4 for name, text in headers) - 40, 0)
    if len(key or b"") + len(value or b"") > room:
        headers.append(("streamnb.truncated_from", str(len(value or b"")).encode()))
        key = key and key[: room // 2]
        value = value and value[: room - len(key or b"")]
    return (key, value), headers
