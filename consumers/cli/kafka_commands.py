"""Commands that talk to Kafka."""

import contextlib
import os
from typing import Annotated

from streamnb._core.reading.values import label_text

from ..daemon.consumer import Consumer
from ..daemon.options import Options, check_topic_name
from ..daemon.outbox import MAX_UNACKNOWLEDGED, Target, open_sink
from ..errors import ConsumerError, Rejected, UsageError
from ..events.answers import encode
from ..events.decoding import MAX_RECORD_BYTES, as_event, import_decoder
from ..events.reserved_fields import peek
from ..files.format import FileFormat
from ..files.rows import read_batches
from ..kafka import ports
from ..pipeline.step import Outcome
from ..records import Batch, Message
from ..state.state_dir import StateDir
from ..state.state_topic import whole_model
from . import display, logs
from . import parameters as p
from .file_commands import File, log_rejects
from .models import build_model, check_destination, literal
from .parameters import KAFKA, LABELS, RUNNING, assignments, option


def _connected(client: str, servers: str, settings: list[str] | None) -> contextlib.closing[ports.Client]:
    return contextlib.closing(ports.connect(client, servers, assignments(settings, "-X")))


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


def produce(
    file: File,
    bootstrap_servers: p.Servers,
    topic: p.Topic,
    key_field: Annotated[
        str | None, option("key-field", "Use this field as the record's key.", "PATH", KAFKA)
    ] = None,
    label: p.Label = "label",
    client: p.Client = "kafka-python",
    client_setting: p.ClientSettings = None,
    delimiter: p.Delimiter = None,
    decimal: p.Decimal = None,
    encoding: p.Encoding = None,
    missing: p.Missing = None,
    config: p.Config = None,
) -> None:
    check_topic_name(topic)
    required = {key_field: "--key-field"} if key_field else {}
    batches = read_batches(
        file, FileFormat(delimiter, decimal, encoding, missing, [label, *required], [], required)
    )
    batch = next(batches, None)  # an unreadable file is reported before the broker is called
    rows = sent = 0
    with (
        _connected(client, bootstrap_servers, client_setting) as connection,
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
            print(f"sent {sent:,} events to {topic}, rejected {rows - sent:,} rows")


def consume(
    bootstrap_servers: p.Servers,
    topic: p.Topic,
    state_dir: p.StateDir = None,
    state_topic: p.StateTopic = None,
    group: Annotated[str | None, option("group", "The consumer group.", "NAME", KAFKA)] = None,
    output_topic: Annotated[str | None, option("output-topic", "Where predictions go.", "TOPIC", KAFKA)] = None,
    dead_letter_topic: Annotated[
        str | None, option("dead-letter-topic", "Where rejects go.", "TOPIC", KAFKA)
    ] = None,
    decoder: Annotated[
        str | None, option("decoder", "From bytes to a dict, if not JSON.", "MODULE:FUNCTION", KAFKA)
    ] = None,
    client: p.Client = Options.client,
    client_setting: p.ClientSettings = None,
    label: p.Label = Options.label,
    model: p.Kind = None,
    feature: p.Features = None,
    param: p.Params = None,
    half_life: p.HalfLife = None,
    time_field: p.TimeField = None,
    id_field: p.IdField = None,
    load: p.Load = None,
    label_topic: Annotated[str | None, option("label-topic", "Where labels come later.", "TOPIC", LABELS)] = None,
    label_wait: Annotated[str | None, option("label-wait", "How long, in record time.", "DURATION", LABELS)] = None,
    default_label: Annotated[
        str | None, option("default-label", "Learnt when the wait ends.", "VALUE", LABELS)
    ] = None,
    max_waiting_bytes: Annotated[
        int, option("max-waiting-bytes", "Memory for waiting records.", "BYTES", LABELS)
    ] = Options.max_waiting_bytes,
    checkpoint_interval: Annotated[
        str, option("checkpoint-interval", "How often to save.", "DURATION", RUNNING)
    ] = str(Options.checkpoint_interval),
    until_end: Annotated[
        bool, option("until-end", "Stop at the end offsets seen at the start.", None, RUNNING)
    ] = False,
    accept_gap: Annotated[
        bool, option("accept-gap", "Go on although saved offsets were removed or re-created.", None, RUNNING)
    ] = False,
    max_reject_share: Annotated[
        float,
        option("max-reject-share", "Stop above this share of the last 1,000 records.", "SHARE", RUNNING),
    ] = Options.max_reject_share,
    max_record_bytes: Annotated[
        int, option("max-record-bytes", "Reject larger records.", "BYTES", RUNNING)
    ] = MAX_RECORD_BYTES,
    stall_timeout: Annotated[
        str, option("stall-timeout", "Exit after this long with lag and no progress.", "DURATION", RUNNING)
    ] = str(Options.stall_timeout),
    http: p.Http = None,
    http_no_token: p.HttpNoToken = False,
    log_format: Annotated[str, option("log-format", "text or json.", "FORMAT", RUNNING)] = "text",
    client_logs: Annotated[
        bool, option("client-logs", "Show the Kafka client's warnings too.", None, RUNNING)
    ] = False,
    as_json: p.Json = False,
    config: p.Config = None,
) -> None:
    same_name = {name: value for name, value in locals().items() if name in Options.__dataclass_fields__}
    logs.set_up(log_format, client_logs)
    parsed = {
        "decoder": import_decoder(decoder) if decoder else None,
        "default_label": None if default_label is None else literal(default_label),
        "client_settings": assignments(client_setting, "-X"),
    }
    consumer = Consumer(build_model(model, feature, param, half_life, load), **same_name | parsed)
    consumer._on_stuck = _abandon
    with display.progress(lambda: display.describe_run(consumer._monitor), shown=log_format == "text"):
        report = consumer.run()
    if log_format == "json":
        logs.log.info("stopped", extra={"report": report})
    if as_json or log_format == "text":
        display.finish(report, as_json)


def _abandon(error: ConsumerError) -> None:
    """The main thread is stuck, so nothing gentler ends the process. Like any crash, it loses nothing."""
    logs.log.error("%s", error)
    os._exit(1)


def export(
    save: p.Save,
    state_dir: p.StateDir = None,
    bootstrap_servers: p.OptionalServers = None,
    state_topic: p.StateTopic = None,
    client: p.Client = "kafka-python",
    client_setting: p.ClientSettings = None,
    config: p.Config = None,
) -> None:
    check_destination(save)
    if state_dir and not state_topic:
        shard = StateDir(state_dir).load()
        model = shard.model if shard else None
    elif state_topic and bootstrap_servers and not state_dir:
        check_topic_name(state_topic)
        with _connected(client, bootstrap_servers, client_setting) as connection:
            model = whole_model(connection, state_topic)
    else:
        raise UsageError("give either --state-dir, or --bootstrap-servers and --state-topic")
    if model is None:
        raise UsageError(f"there is no checkpoint in {state_dir or state_topic}")
    model.save(save)
    display.say_saved(model, save)
