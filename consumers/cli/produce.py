"""The command that sends a file to a topic."""

import contextlib
import time
from collections.abc import Iterable, Iterator

from streamnb._hosting import label_text, quote

from ..errors import Rejected, UsageError
from ..events.answers import encode
from ..events.decoding import Event, as_event
from ..events.reserved_fields import LabelField, peek
from ..events.times import TimeColumn
from ..files.day_order import with_plain_dates
from ..files.options import LayoutOptions
from ..files.rows import read_batches
from ..files.source import is_pipe
from ..kafka import ports
from ..kafka.options import TopicOptions
from ..kafka.targets import MAX_UNACKNOWLEDGED, Target, open_sink
from ..options import KAFKA, iso_time, option, refuse
from ..records import Batch, Message, Reject
from . import display
from . import parameters as p


class ProduceOptions(LabelField, TopicOptions):
    key_field: str | None = option(None, "Use this field as the record's key.", "PATH", KAFKA)
    time_field: str | None = option(None, "Use this field as the record's timestamp.", "PATH", KAFKA)


class _Timestamps:
    """Rows' times in milliseconds, as far as the topic's settings let records have them."""

    def __init__(self, path: str, topic: str, settings: dict[str, str]) -> None:
        self._path, self._topic, self._times = path, topic, TimeColumn()
        refuse(
            (not settings, f"--time-field needs the right DescribeConfigs on {topic}, to check its retention.ms"),
            (
                settings.get("message.timestamp.type") == "LogAppendTime",
                f"{topic} would replace the times of --time-field: set its message.timestamp.type=CreateTime",
            ),
        )
        names = ["message.timestamp.before.max.ms", *["retention.ms"] * ("delete" in settings["cleanup.policy"])]
        self._max_ages = {name: int(settings[name]) for name in names if int(settings.get(name, -1)) >= 0}
        self._max_lead = int(settings.get("message.timestamp.after.max.ms", 1 << 62))

    def of(self, event: Event) -> int:
        value = peek(event, self._path)
        timestamp = round(self._times.seconds(value) * 1000)
        age = time.time() * 1000 - timestamp
        if timestamp < 1 or -age > self._max_lead:  # the broker's refusal would fail all other sends too
            raise Rejected("bad_time", f"the topic takes no record with the time {quote(value)}")
        for name, limit in self._max_ages.items():
            if age > limit:
                raise UsageError(
                    f"{self._topic} has {name}={limit}, so it would not keep a record from "
                    f"{iso_time(timestamp / 1000)}: raise that above the age of the oldest row"
                )
        return timestamp

    def check(self, batches: Iterable[Batch]) -> None:
        for batch in batches:
            for record in batch.records:
                with contextlib.suppress(Rejected):
                    self.of(as_event(record.value))


def _send(batch: Batch, sink: ports.Sink, target: Target, key_field: str | None, times: _Timestamps | None) -> int:
    messages: list[Message] = []
    timestamps = []
    rejects = []
    for record in batch.records:
        try:
            event = as_event(record.value)
            name = peek(event, key_field) if key_field else None
            key, value = None if name is None else label_text(name).encode(), encode(event)
            if len(key or b"") + len(value) > target.room:
                raise Rejected("too_large", f"the event has {len(value)} bytes; the topic takes {target.room}")
            if times:
                timestamps.append(times.of(event))
            messages.append((key, value))
        except Rejected as error:
            rejects.append(Reject(batch.partition, record, error.cause, error.detail))
    display.log_rejects(rejects)
    if times:
        sink.send_dated(target.name, messages, timestamps)
    else:
        sink.send(target.name, None, messages)
    return len(messages)


def produce(file: p.File, options: ProduceOptions, reading: LayoutOptions, config: p.Config = None) -> None:
    topic, key_field, time_field = options.topic, options.key_field, options.time_field
    required = {path: flag for path, flag in [(key_field, "--key-field"), (time_field, "--time-field")] if path}
    form = reading.format(special=[options.label, *required], required=required, label=options.label)

    def read() -> Iterator[Batch]:
        return with_plain_dates(read_batches(file, form), time_field) if time_field else read_batches(file, form)

    batches = read()
    batch = next(batches, None)  # an unreadable file is reported before the broker is called
    rows = sent = 0
    with options.connected() as connection, display.progress(lambda: f"{sent:,} sent"):
        sink, targets = open_sink(connection, [topic])
        times = _Timestamps(time_field, topic, connection.topic_settings(topic)) if time_field else None
        if times and file != "-" and not is_pipe(file):  # so that a refusal comes before anything is sent
            times.check(read())
        try:
            while batch is not None:
                sent += _send(batch, sink, targets[topic], key_field, times)
                rows += len(batch.records)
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
