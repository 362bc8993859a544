"""The command that sends a file to a topic."""

import contextlib
import dataclasses

from streamnb._hosting import label_text

from ..errors import Rejected
from ..events.answers import encode
from ..events.decoding import as_event
from ..events.reserved_fields import LabelField, peek
from ..files.options import LayoutOptions
from ..files.rows import read_batches
from ..kafka import ports
from ..kafka.options import TopicOptions
from ..kafka.targets import MAX_UNACKNOWLEDGED, Target, open_sink
from ..options import KAFKA, option
from ..outcome import Outcome
from ..records import Batch, Message
from . import display
from . import parameters as p
from .display import log_rejects


@dataclasses.dataclass(frozen=True, kw_only=True)
class ProduceOptions(LabelField, TopicOptions):
    key_field: str | None = option(None, "Use this field as the record's key.", "PATH", KAFKA)


def _messages(batch: Batch, target: Target, key_field: str | None) -> list[Message]:
    messages: list[Message] = []
    outcome = Outcome()
    for record in batch.records:
        try:
            event = as_event(record[2])
            name = peek(event, key_field) if key_field else None
            key, value = None if name is None else label_text(name).encode(), encode(event)
            if len(key or b"") + len(value) > target.room:
                raise Rejected("too_large", f"the event has {len(value)} bytes; the topic takes {target.room}")
            messages.append((key, value))
        except Rejected as error:
            outcome.reject(batch.partition, record, error)
    log_rejects(outcome.rejects)
    return messages


def produce(file: p.File, options: ProduceOptions, reading: LayoutOptions, config: p.Config = None) -> None:
    topic, key_field = options.topic, options.key_field
    required = {key_field: "--key-field"} if key_field else {}
    batches = read_batches(file, reading.format([options.label, *required], [], required))
    batch = next(batches, None)  # an unreadable file is reported before the broker is called
    rows = sent = 0
    with (
        contextlib.closing(
            ports.connect(options.client, options.bootstrap_servers, options.client_settings or {})
        ) as connection,
        display.progress(lambda: f"{sent:,} sent"),
    ):
        sink, targets = open_sink(connection, [topic])
        try:
            while batch is not None:
                messages = _messages(batch, targets[topic], key_field)
                sink.send(topic, None, messages)
                rows, sent = rows + len(batch.records), sent + len(messages)
                while sink.unacknowledged() > MAX_UNACKNOWLEDGED:
                    sink.wait(0.01)
                batch = next(batches, None)
        finally:
            # Even if the file fails midway, so that the count is true.
            while not sink.wait(1):
                pass
            print(
                f"sent {display.counted(sent, 'event')} to {topic}, rejected {display.counted(rows - sent, 'row')}"
            )
