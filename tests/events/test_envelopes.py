"""Connect's wrapper and CloudEvents, and what is said of an envelope that is left on."""

import base64
import datetime
import json
from pathlib import Path

import pytest

from streamnb.consumers.errors import Rejected, UsageError
from streamnb.consumers.events.options import FormatOptions
from streamnb.consumers.events.reader import topic_reader
from streamnb.consumers.events.reserved_fields import ReservedFields
from streamnb.consumers.records import Partition, Record
from tests.events.tables import change

EVENT = {"amount": 12.5, "label": "ok"}
CLOUD = {"specversion": "1.0", "type": "paid", "source": "/shop", "id": "7"}
CONNECT = "org.apache.kafka.connect.data"
TOPIC = Partition("events", 0)


def record(value, headers=None, offset=0):
    return Record(offset, None, json.dumps(value).encode(), 0, headers)


def opened(envelope, value, headers=None):
    event = topic_reader(ReservedFields(), FormatOptions(envelope=envelope)).event(TOPIC, record(value, headers))
    return event.features, event.label


def wrapped(kind, value):
    return {"schema": {"type": "struct", "fields": [kind | {"field": "x"}]}, "payload": {"x": value}}


DECIMAL = {"type": "bytes", "name": f"{CONNECT}.Decimal", "parameters": {"scale": "2"}}
MARCH = datetime.datetime(2025, 3, 1, tzinfo=datetime.UTC)


@pytest.mark.parametrize(
    ("kind", "value", "expected"),
    [
        (DECIMAL, "+x4=", -12.5),
        (DECIMAL, 12.5, 12.5),
        (DECIMAL, None, None),
        ({"type": "int32", "name": f"{CONNECT}.Date"}, 20148, MARCH),
        ({"type": "int64", "name": f"{CONNECT}.Timestamp"}, 1_740_787_200_000, MARCH),
        ({"type": "int32", "name": f"{CONNECT}.Time"}, 1500, 1.5),
        ({"type": "array", "items": DECIMAL}, ["BOI="], [12.5]),
        ({"type": "map", "keys": {"type": "int32"}, "values": DECIMAL}, [[3, "BOI="]], {"3": 12.5}),
    ],
)
def test_connect_values_are_read_by_their_schema(kind, value, expected):
    assert opened("connect", wrapped(kind, value)) == ({"x": expected}, None)


@pytest.mark.parametrize(
    ("envelope", "value"),
    [
        ("connect", {"schema": None, "payload": EVENT}),
        ("connect", {"schema": {"type": "string"}, "payload": json.dumps(EVENT)}),
        ("cloudevents", CLOUD | {"data": EVENT}),
        ("cloudevents", CLOUD | {"data": json.dumps(EVENT)}),
        ("cloudevents", CLOUD | {"data_base64": base64.b64encode(json.dumps(EVENT).encode()).decode()}),
    ],
)
def test_the_event_is_what_the_envelope_carries_on_a_topic_and_in_a_file(cli, envelope, value):
    assert opened(envelope, value) == ({"amount": 12.5}, "ok")
    Path("wrapped.jsonl").write_text(json.dumps(value))
    Path("bare.jsonl").write_text(json.dumps(EVENT))
    cli("learn", "wrapped.jsonl", "--envelope", envelope, "--save=wrapped.snb")
    cli("learn", "bare.jsonl", "--save=bare.snb")
    assert Path("wrapped.snb").read_bytes() == Path("bare.snb").read_bytes()


def test_in_binary_mode_the_value_is_the_event_whatever_its_fields():
    assert opened("cloudevents", {"data": 1, "label": "ok"}, [("ce_specversion", b"1.0")]) == ({"data": 1}, "ok")


@pytest.mark.parametrize("kind", [b"application/cloudevents+json; charset=UTF-8", b"Application/CloudEvents"])
def test_the_content_type_chooses_structured_mode_whatever_the_other_headers(kind):
    headers = [("ce_specversion", b"1.0"), ("content-type", kind)]
    assert opened("cloudevents", CLOUD | {"data": EVENT}, headers) == ({"amount": 12.5}, "ok")


@pytest.mark.parametrize(
    ("envelope", "value", "cause"),
    [
        ("connect", EVENT, "bad_envelope"),
        ("connect", wrapped(DECIMAL, "not base64"), "bad_envelope"),
        ("connect", wrapped(DECIMAL | {"parameters": {"scale": "2000000000"}}, "BOI="), "bad_envelope"),
        ("connect", {"schema": {"type": "struct", "fields": 5}, "payload": EVENT}, "bad_envelope"),
        ("connect", {"schema": {"type": "string"}, "payload": "words"}, "not_json"),
        ("connect", {"schema": None, "payload": None}, "null_value"),
        ("cloudevents", EVENT, "bad_envelope"),
        ("cloudevents", CLOUD, "null_value"),
        ("cloudevents", CLOUD | {"data": [1]}, "not_an_object"),
        ("cloudevents", CLOUD | {"data_base64": "?"}, "bad_envelope"),
    ],
)
def test_a_bad_envelope_is_rejected(envelope, value, cause):
    with pytest.raises(Rejected) as rejected:
        opened(envelope, value)
    assert rejected.value.cause == cause


def test_a_label_record_may_have_the_envelope_or_not():
    reader = topic_reader(ReservedFields(), FormatOptions(envelope="cloudevents"))
    assert [reader.label(TOPIC, record(value)).label for value in (EVENT, CLOUD | {"data": EVENT})] == ["ok", "ok"]


LEFT_ON = [
    ({"schema": {"type": "struct"}, "payload": EVENT}, "label", "--envelope connect"),
    (CLOUD | {"data": EVENT}, "label", "--envelope cloudevents"),
    (change("c", after=EVENT), "after.label", "--envelope debezium"),
    ({"schema": {}, "payload": change("c", after=EVENT)}, "payload.after.label", "--envelope debezium"),
    (EVENT | {"__op": "u"}, "label", "ExtractNewRecordState"),
    (EVENT | {"__deleted": "false"}, "label", "ExtractNewRecordState"),
]


@pytest.mark.parametrize(("value", "label", "named"), LEFT_ON)
def test_an_envelope_that_is_left_on_stops_the_run_or_later_is_rejected(cli, value, label, named):
    Path("a.jsonl").write_text(f"{json.dumps(value)}\n" * 3)
    assert named in cli("learn", "a.jsonl", "--label", label, status=2).stderr
    reader = topic_reader(ReservedFields(label=label), FormatOptions())
    with pytest.raises(UsageError, match=named):
        reader.event(TOPIC, record(value))
    with pytest.raises(Rejected, match=named):
        reader.event(TOPIC, record(value, offset=1))


@pytest.mark.parametrize(
    ("event", "label"),
    [
        ({"schema": "v2", "payload": "hello", "label": "ok"}, "label"),
        ({"op": "add", "before": 3, "after": 4, "label": "ok"}, "label"),
        (CLOUD | EVENT, "label"),
        (CLOUD | {"data": EVENT}, "data.label"),
    ],
)
def test_an_event_is_learnt_as_it_is_if_that_is_meant(cli, event, label):
    Path("a.jsonl").write_text(json.dumps(event))
    assert json.loads(cli("learn", "a.jsonl", "--label", label, "--json").stdout)["learned"] == 1


def test_an_envelope_needs_json_and_a_known_name(cli):
    Path("a.csv").write_text("amount,label\n1,ok\n")
    assert "--envelope is for JSON" in cli("learn", "a.csv", "--envelope=connect", status=2).stderr
    assert "connect, cloudevents or debezium" in cli("learn", "a.csv", "--envelope=avro", status=2).stderr


def test_a_schema_id_in_the_header_names_the_registry_option():
    reader, headers = topic_reader(ReservedFields(), FormatOptions()), [("__value_schema_id", b"\1" * 17)]
    with pytest.raises(Rejected, match="use --schema-registry"):
        reader.event(TOPIC, Record(0, None, b"\x08\1", 0, headers))
    assert reader.event(TOPIC, record(EVENT, headers)).label == "ok"
