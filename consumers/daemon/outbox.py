"""Predictions and dead letters on their way out. One record that a broker refuses would fail them all."""

import contextlib
import logging
from collections.abc import Callable, Iterator

import msgspec

from ..clock import Clock
from ..errors import ConsumerError, Interruption
from ..events.answers import encode, largest, prediction_records
from ..kafka import ports
from ..kafka.targets import MAX_UNACKNOWLEDGED, Target, open_sink
from ..monitoring.warnings import Warnings
from ..outcome import Outcome
from ..records import Message, Reject
from .options import Options
from .topic_setup import settings_of

log = logging.getLogger("streamnb")

_DETAIL_BYTES = 300
_PATIENCE_SECONDS = 2.0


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
        unchecked = "it is taken to accept 1 MB records, with or without a key"
        self._sink: ports.Sink | None = None
        self._targets: dict[str, Target] = {}
        if names:  # a producer that may write nowhere fails as it starts
            self._sink, self._targets = open_sink(
                client, names, lambda n: settings_of(client, n, warnings, unchecked)
            )
        self._output = self._targets.get(options.output_topic or "")
        self._dead_letters = self._targets.get(options.dead_letter_topic or "")
        self._with_id = options.id_field is not None
        self._logged: set[tuple[str, str]] = set()
        self._client = client
        self._clock = clock
        self._while_waiting = while_waiting

    def post(self, outcome: Outcome) -> None:
        for reject in outcome.rejects:
            self._log(reject)
        if (sink := self._sink) is None:
            return
        with self._blaming_lost_topics():
            if self._output:
                self._send_predictions(sink, self._output, outcome)
            if target := self._dead_letters:
                for reject in outcome.rejects:
                    message, headers = _dead_letter(reject, target)
                    sink.send(target.name, reject.partition.number % target.size, [message], headers)
        self._wait(0.005, lambda: sink.unacknowledged() <= MAX_UNACKNOWLEDGED)

    def _log(self, reject: Reject) -> None:
        """With a dead-letter topic, only the first of each kind."""
        kind = reject.partition.topic, reject.cause
        if self._dead_letters and kind in self._logged:
            return
        self._logged.add(kind)
        rest = f" (this and others like it go to {self._dead_letters.name})" if self._dead_letters else ""
        log.warning("rejected %s: %s%s", reject.position, reject.detail, rest, extra={"cause": reject.cause})

    def flush(self) -> None:
        if (sink := self._sink) is not None:
            self._wait(0.5, lambda: not sink.unacknowledged())

    def _send_predictions(self, sink: ports.Sink, output: Target, outcome: Outcome) -> None:
        for partition, answers in outcome.answers.items():
            if messages := prediction_records(answers, self._with_id):
                if output.compacted or largest(messages) > output.room:
                    messages = [_fitted(message, output) for message in messages]
                sink.send(output.name, partition.number % output.size, messages)

    def _wait(self, seconds: float, is_over: Callable[[], bool]) -> None:
        assert self._sink is not None
        check_at = self._clock.monotonic() + _PATIENCE_SECONDS
        while True:
            with self._blaming_lost_topics():
                if is_over() or self._sink.wait(seconds):
                    return
            self._while_waiting()
            # Sends to a deleted topic would only time out, after a minute.
            if self._clock.monotonic() >= check_at:
                self._check_targets()
                check_at = self._clock.monotonic() + _PATIENCE_SECONDS

    @contextlib.contextmanager
    def _blaming_lost_topics(self) -> Iterator[None]:
        """A client may report a deleted topic as a denial, since it tried to create it again."""
        try:
            yield
        except ConsumerError:
            self._check_targets()
            raise

    def _check_targets(self) -> None:
        for target in self._targets.values():
            if ports.has_gone(self._client, target.name, target.id):
                raise Interruption(f"the topic {target.name} was deleted, with what had been written to it")


def _fitted(message: Message, target: Target) -> Message:
    """A compacted topic needs a key. What is too large keeps only its likeliest classes, and less of its key."""
    key, value = message[0], message[1] or b""
    if key is None and target.compacted:
        key = msgspec.json.decode(value)["id"].encode()
    if len(key or b"") + len(value) > target.room:
        answer = msgspec.json.decode(value)
        answer["probabilities"] = dict(sorted(answer["probabilities"].items(), key=lambda pair: -pair[1])[:3])
        answer.pop("reasons", None)  # they quote the event, which may be as large as a record can be
        value = encode(answer | {"truncated": True})
        if len(value) > target.room:
            raise ConsumerError(f"max.message.bytes of {target.name} is too small for a prediction")
        key = key and key[: target.room - len(value)]
    return key, value


def _dead_letter(reject: Reject, target: Target) -> tuple[Message, ports.Headers]:
    offset, key, value = reject.record.offset, reject.record.key, reject.record.value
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
