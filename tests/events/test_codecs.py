"""Avro and Protobuf payloads, with the schemas given directly. tests/broker/test_registry.py has the real one."""

import datetime
import decimal
import functools
import io
import json
import random
import uuid

import fastavro
import pytest

from streamnb.consumers.errors import Rejected, UsageError
from streamnb.consumers.events.registry import decoder as framing
from streamnb.consumers.events.registry.client import Schema
from tests.events import payments
from tests.events.payments import message_class

ID = b"\0\0\0\0\7"
NOON = datetime.datetime(2025, 3, 1, 12, tzinfo=datetime.UTC)
LIST = {"type": "record", "name": "Node", "fields": [{"name": "next", "type": ["null", "Node"]}]}


class OneSchema:
    """Every id has this schema."""

    def __init__(self, kind, text, references=None, label="label", max_values=1 << 20, classes=()):
        self.found, self.asked = Schema(kind, text, references or {}), 0
        self.decoder = functools.partial(framing.RegistryDecoder(self, label, max_values, classes), topic="t")

    def schema(self, schema_id, subject):
        self.asked += 1
        return self.found

    def read(self, payload):
        return self.decoder(ID + payload, None)

    def cause(self, payload):
        with pytest.raises(Rejected) as rejected:
            self.read(payload)
        return rejected.value.cause


def record_of(kind):
    return {"type": "record", "name": "R", "namespace": "a.b", "fields": [{"name": "x", "type": kind}]}


def avro(schema, **options):
    return OneSchema("AVRO", json.dumps(schema), **options)


def written(schema, value):
    stream = io.BytesIO()
    fastavro.schemaless_writer(stream, schema, value)
    return stream.getvalue()


def logical(kind, name, /, **more):
    return {"type": kind, "logicalType": name, **more}


@pytest.mark.parametrize(
    ("kind", "value", "expected"),
    [
        (logical("bytes", "decimal", precision=9, scale=2), decimal.Decimal("-19.99"), -19.99),
        (logical("fixed", "decimal", name="F", size=8, precision=9), decimal.Decimal("7"), 7),
        (logical("bytes", "big-decimal"), b"\4\xf8\x31\4", -19.99),
        (logical("long", "timestamp-micros"), NOON, NOON),
        (logical("long", "timestamp-nanos"), 1_740_830_400 * 10**9, NOON),
        (logical("long", "local-timestamp-millis"), 1_740_830_400_000, NOON),
        (logical("long", "timestamp-millis"), 2**63 - 1, datetime.datetime.max.replace(tzinfo=datetime.UTC)),
        (logical("int", "date"), NOON.date(), NOON.replace(hour=0)),
        (logical("int", "time-millis"), datetime.time(0, 1, 30), 90.0),
        (logical("string", "uuid"), uuid.UUID(int=5), str(uuid.UUID(int=5))),
        (logical("string", "date"), "2025-03-01", "2025-03-01"),
        (logical("long", "made-up"), 4, 4),
        ({"type": "long", "connect.name": "io.debezium.time.MicroTimestamp"}, 1_740_830_400 * 10**6, NOON),
        ("bytes", b"\xff\0", "/wA="),
        (["null", "long", "string"], "text", "text"),
        (["null", {"type": "array", "items": "null"}], [None, None], [None, None]),
    ],
)
def test_avro_types_become_plain_values(kind, value, expected):
    found = avro(record_of(kind)).read(written(record_of(kind), {"x": value}))["x"]
    assert (found, type(found)) == (expected, type(expected))


def test_an_avro_union_of_referenced_records_gives_the_record_itself():
    card, other = payments.CARD, record_of("int")
    references = {"card": json.dumps(card), "other": json.dumps(other)}
    registry = avro(["shop.cards.Card", "a.b.R"], references=references)
    for value in ({"brand": "visa", "age_days": 2}, {"x": 3}):
        assert registry.read(written([card, other], value)) == value


def test_an_avro_default_that_breaks_the_rules_costs_nothing():
    schema = {"type": "record", "name": "R", "fields": [{"name": "x", "type": "int", "default": "none"}]}
    assert avro(schema).read(b"\6") == {"x": 3}


def test_recursive_avro_is_read_to_the_limit_and_no_further():
    registry = avro(LIST)
    assert registry.read(b"\2\2\0") == {"next": {"next": {"next": None}}}
    assert registry.read(b"\2" * 31 + b"\0")
    assert registry.cause(b"\2" * 32 + b"\0") == registry.cause(b"\2" * 1_000_000 + b"\0") == "too_deep"


def test_avro_values_of_no_size_are_not_read_without_end():
    registry = avro(
        record_of({"type": "array", "items": {"type": "fixed", "name": "F", "size": 0}}), max_values=1000
    )
    # From 1.15 on, fastavro refuses the schema itself.
    assert registry.cause(written("long", 2**60) + b"\0") in ("too_large", "schema_registry")


@pytest.mark.parametrize("item", ["null", {"type": "record", "name": "E", "fields": []}])
def test_a_few_bytes_of_avro_cannot_stand_for_endless_values(item):
    registry = avro(record_of({"type": "array", "items": item}), max_values=1000)
    assert registry.cause(written("long", 2**60) + b"\0") == "too_large"
    assert len(registry.read(written("long", 900) + b"\0")["x"]) == 900


@pytest.mark.parametrize(
    "payload", [b"", b"\x08ab", b"\2a!", b"\4\xff\xfe", written("long", 2**60) + b"a", b"\xff" * 50]
)
def test_corrupt_avro_is_rejected(payload):
    assert avro(record_of("string")).cause(payload) == "bad_payload"


@pytest.mark.parametrize(
    ("kind", "text"),
    [("AVRO", "{"), ("AVRO", '"a.Missing"'), ("PROTOBUF", "message {"), ("PROTOBUF", "AAAA"), ("XML", "<a/>")],
)
def test_a_schema_that_cannot_be_used_is_fetched_once(kind, text):
    registry = OneSchema(kind, text)
    assert [registry.cause(b"\0"), registry.cause(b"\0"), registry.asked] == ["schema_registry"] * 2 + [1]


def test_the_cache_of_schemas_is_bounded(monkeypatch):
    monkeypatch.setattr(framing, "MAX_SCHEMAS", 3)
    registry = avro(record_of("int"))
    for number in [1, 2, 3, 1, 2, 3, 4, 1]:
        assert registry.decoder(b"\0" + number.to_bytes(4) + b"\2", None) == {"x": 1}
    assert registry.asked == 5


@pytest.mark.parametrize(("value", "header"), [(b"\0\0", None), (b"\2", b"\5"), (b"\2", b"\1short")])
def test_a_malformed_id_is_rejected(value, header):
    with pytest.raises(Rejected, match="schema id is malformed"):
        avro(record_of("int")).decoder(value, [("__value_schema_id", header)])


KINDS = """
syntax = "proto3";
import "google/protobuf/duration.proto";
import "google/protobuf/struct.proto";
import "google/protobuf/wrappers.proto";
message Kinds {
  enum Colour { RED = 0; BLUE = 1; }
  uint64 big = 1;
  bytes blob = 2;
  Colour colour = 3;
  oneof either { int32 left = 4; string right = 5; }
  google.protobuf.Int64Value boxed = 6;
  google.protobuf.Duration took = 7;
  google.protobuf.Struct extra = 8;
  map<int32, Colour> by_number = 9;
  repeated Kinds children = 10;
}
message Plain { bool label = 1; }
message Text { string label = 1; }
message Chosen { optional bool label = 1; }
message Named { enum Kind { KIND_UNSPECIFIED = 0; SPAM = 1; } Kind label = 1; }
message Outer {
  map<string, string> notes = 1;
  message Inner { Plain verdict = 1; }
}
"""
NOTHING = {"big": 0, "blob": "", "colour": "RED", "by_number": {}, "children": []} | dict.fromkeys(
    ["left", "right", "boxed", "took", "extra"]
)


@pytest.fixture(scope="module")
def kinds():
    return OneSchema("PROTOBUF", KINDS, max_values=5000)


def test_protobuf_fills_in_zeros_and_leaves_unset_fields_missing(kinds):
    assert kinds.read(b"\0") == NOTHING
    given = {"big": 2**63, "left": 0, "colour": 7, "blob": b"\xff", "children": [{}], "by_number": {4: "BLUE"}}
    message = message_class(KINDS, "Kinds")(**given, boxed={"value": 0}, took={"seconds": 1, "nanos": 5 * 10**8})
    message.extra.update({"a": [1, "b"]})
    assert kinds.read(b"\0" + message.SerializeToString()) == NOTHING | given | {
        "colour": "7",
        "blob": "/w==",
        "children": [NOTHING],
        "by_number": {"4": "BLUE"},
        "boxed": 0,
        "took": 1.5,
        "extra": {"a": [1, "b"]},
    }


def test_an_absent_protobuf_label_is_never_taken_for_a_class(kinds):
    assert [kinds.read(bytes([2, 2 * index]))["label"] for index in (2, 3, 4)] == ["", None, None]
    assert [kinds.read(bytes([2, 2 * index]) + b"\x08\1")["label"] for index in (1, 4)] == [True, "SPAM"]
    with pytest.raises(UsageError, match=r"'Plain.label' is not `optional`.*--classes"):
        kinds.read(b"\2\2")


@pytest.mark.parametrize("classes", [["0", "1"], None], ids=["listed", "on-the-label-topic"])
def test_a_nested_message_is_numbered_as_in_its_text_and_its_zero_can_be_a_class(classes):
    registry = OneSchema("PROTOBUF", KINDS, label="verdict.label", classes=classes)
    assert registry.read(b"\4\x0a\0" + b"\x0a\0") == {"verdict": {"label": False}}


def test_protobuf_past_the_limits_or_corrupt_is_rejected(kinds):
    root = inner = message_class(KINDS, "Kinds")()
    for _ in range(40):
        inner = inner.children.add()
    assert kinds.cause(b"\0" + root.SerializeToString()) == "too_deep"
    assert kinds.cause(b"\0" + b"\x52\0" * 1000) == "too_large"
    for payload in [b"", b"\0\x12\x09ab", b"\0\xff\xff", b"\2\x40", b"\1", b"\xfe" * 1000]:
        assert kinds.cause(payload) == "bad_payload"


def test_random_damage_is_read_or_rejected(kinds):
    rng, named = random.Random(0), {}
    fastavro.parse_schema(payments.CARD, named)
    whole = written(fastavro.parse_schema(payments.PAYMENT, named), payments.for_avro(payments.payments(1)[0]))
    registry = avro(payments.PAYMENT, references={"card": json.dumps(payments.CARD)})
    message = message_class(KINDS, "Kinds")(big=5, right="abc", children=[{"took": {"seconds": 4}}])
    for reader, payload in [(registry, whole), (kinds, b"\0" + message.SerializeToString())]:
        outcomes = set()
        for _ in range(2000):
            damaged = bytearray(payload)
            damaged[rng.randrange(len(damaged))] = rng.randrange(256)
            try:
                outcomes.add(type(reader.read(bytes(damaged))))
            except Rejected as error:
                outcomes.add(error.cause)
        assert outcomes == {dict, "bad_payload"}
