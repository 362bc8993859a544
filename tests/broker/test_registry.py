"""Records from Confluent's own serializers, read by the schemas in a real registry."""

import base64
import json
import logging
import subprocess
import sys
import uuid

import pytest
from confluent_kafka.schema_registry import (
    Schema,
    SchemaReference,
    SchemaRegistryClient,
    header_schema_id_serializer,
)
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from streamnb._hosting import field_names
from streamnb.consumers import ConsumerError
from tests.broker.cluster import PARTITIONS, one_client
from tests.broker.gateway import Gateway
from tests.conftest import unavailable
from tests.events import payments
from tests.events.payments import for_avro, for_protobuf
from tests.events.tables import assert_follows, captured
from tools.java import MissingTools
from tools.processes import wait_until
from tools.registry import Registry

JSON_SCHEMA = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "Payment", "type": "object"}


@pytest.fixture(scope="session")
def registry():
    try:
        local = Registry()
    except MissingTools as error:
        unavailable(str(error))
    with local:
        yield local


class Writers:
    """Each method takes a row as JSON has it, and gives a record's value."""

    def __init__(self, url):
        self.client = SchemaRegistryClient({"url": url})
        self._name = uuid.uuid4().hex
        self.client.register_schema(f"{self._name}-card", Schema(json.dumps(payments.CARD), "AVRO"))
        self._card = [SchemaReference("shop.cards.Card", f"{self._name}-card", 1)]
        self._avro = self.avro_serializer(payments.PAYMENT)
        self._protobuf = ProtobufSerializer(type(for_protobuf(payments.payments(1)[0])), self.client)
        self._json = JSONSerializer(json.dumps(JSON_SCHEMA), self.client)

    def context(self, kind, headers=None):
        return SerializationContext(f"{self._name}-{kind}", MessageField.VALUE, headers)

    def avro_serializer(self, schema, **settings):
        return AvroSerializer(self.client, Schema(json.dumps(schema), "AVRO", self._card), conf=settings)

    def avro(self, row):
        return self._avro(for_avro(row), self.context("avro"))

    def protobuf(self, row):
        return self._protobuf(for_protobuf(row), self.context("protobuf"))

    def json_schema(self, row):
        return self._json(row, self.context("json"))

    def json(self, row):
        return json.dumps(row).encode()


@pytest.fixture(scope="session")
def write(registry):
    return Writers(registry.url)


@pytest.fixture
def gateway(registry):
    with Gateway(registry.url) as front:
        yield front


@pytest.mark.parametrize("form", ["avro", "protobuf", "json_schema"])
def test_the_same_rows_give_the_same_model_in_every_format(job, registry, write, form):
    rows = payments.payments(300)
    job.send(map(getattr(write, form), rows))
    report = job.run_to_end(schema_registry=registry.url)
    assert (report["events"], report["learned"], report["rejected"]) == (300, 270, 0)
    assert_follows(job.exported(), rows)


def test_formats_mix_on_both_topics(job, registry, write):
    rows, forms = payments.payments(200), [write.avro, write.protobuf, write.json_schema, write.json]
    job.create(job.labels)
    job.send(forms[i // 4 % 4](row | {"label": None}) for i, row in enumerate(rows))
    places = [{"key": str(i), "partition": i % PARTITIONS} for i in range(len(rows))]
    job.send([(forms[i // 3 % 4](row), places[i]) for i, row in enumerate(rows)], job.labels)
    assert job.run_to_end(schema_registry=registry.url, label_topic=job.labels, label_wait="1h")["rejected"] == 0
    assert_follows(job.exported(), rows)


@one_client
def test_schemas_evolve_in_mid_stream(job, registry, write):
    old, new = (
        payments.payments(100),
        [row | {"till": row["retries"] % 2} for row in payments.payments(100, seed=1)],
    )
    fields = [{"name": "till", "type": "long", "default": 0}, *payments.PAYMENT["fields"]]
    avro = write.avro_serializer(payments.PAYMENT | {"fields": fields})
    source = payments.PAYMENT_PROTO.replace("label = 11;", "label = 11; int32 till = 12;")
    protobuf = ProtobufSerializer(payments.message_class(source, "shop.Till.Payment"), write.client)
    job.send([*map(write.avro, old[:50]), *map(write.protobuf, old[50:])])
    with job.running(schema_registry=registry.url) as consumer:
        wait_until(lambda: consumer.status()["events"] == 100)
        job.send(avro(for_avro(row), write.context("avro")) for row in new[:50])
        job.send(protobuf(for_protobuf(row, source), write.context("protobuf")) for row in new[50:])
        wait_until(lambda: consumer.status()["events"] == 200)
    assert_follows(job.exported(), new + old)


@one_client
def test_protobuf_that_was_registered_as_text(job, registry, write):
    """As Java's serializer does, which leaves a map's entry out when it numbers the messages."""
    rows, card = payments.payments(100), SchemaReference("shop/card.proto", f"{job.topic}-card", 1)
    write.client.register_schema(card.subject, Schema(payments.CARD_PROTO, "PROTOBUF"))
    number = write.client.register_schema(job.topic, Schema(payments.PAYMENT_PROTO, "PROTOBUF", [card]))
    job.send(b"\0" + number.to_bytes(4) + b"\4\2\0" + for_protobuf(row).SerializeToString() for row in rows)
    job.send([b"\0" + number.to_bytes(4) + b"\0"])
    with pytest.raises(ConsumerError, match="'shop.Verdict.label' is not `optional`"):
        job.run_to_end(schema_registry=registry.url)
    job.run_to_end(schema_registry=registry.url, classes={0, *(row["label"] for row in rows)} - {None})
    assert_follows(job.exported(), [*rows, {"label": 0}])


@one_client
def test_each_topic_is_read_by_the_schemas_of_its_own_context(job, gateway):
    """The real registry here has no contexts, so the gateway answers as Confluent's source does."""

    def record(*names, more=()):
        fields = [{"name": name, "type": "string"} for name in names]
        return json.dumps({"type": "record", "name": "R" + names[0], "fields": [*fields, *more]})

    payment = record("country", more=[{"name": "card", "type": "Rbrand"}])
    card = {"name": "Rbrand", "subject": "card", "version": 1}
    gateway.answers = {
        ("/schemas/ids/1", None): {"schema": record("label", "country")},
        ("/schemas/ids/1", f"{job.topic}-value"): {"schema": payment, "references": [card], "subject": ":.eu:p"},
        ("/schemas/ids/1", f"{job.labels}-value"): {"schema": record("label")},
        ("/subjects/card/versions/1", None): {"schema": record("brand", "other")},
        ("/subjects/:.eu:card/versions/1", None): {"schema": record("brand")},
    }
    job.create(job.labels)
    job.send([(b"\0\0\0\0\1\4FR\x08visa", {"key": "a"})])
    job.send([(b"\0\0\0\0\1\4ok", {"key": "a"})], job.labels)
    assert job.run_to_end(schema_registry=gateway.url, label_topic=job.labels, label_wait="1h")["rejected"] == 0
    assert (job.exported().class_counts, field_names(job.exported())) == ({"ok": 1}, ["country", "card.brand"])


def test_the_id_may_be_in_a_header(job, gateway, write):
    def with_guid(payload, context, schema_id):
        schema_id.guid = uuid.UUID(int=schema_id.id)
        return header_schema_id_serializer(payload, context, schema_id)

    rows, settings = payments.payments(100), {"schema.id.serializer": with_guid}
    avro = write.avro_serializer(payments.PAYMENT, **settings)
    protobuf = ProtobufSerializer(type(for_protobuf(rows[0])), write.client, settings)
    records = []
    for i, row in enumerate(rows):
        context = write.context("avro" if i % 2 else "protobuf", [])
        value = avro(for_avro(row), context) if i % 2 else protobuf(for_protobuf(row), context)
        records.append((value, {"headers": context.headers}))
    job.send(records)
    assert job.run_to_end(schema_registry=gateway.url)["rejected"] == 0
    assert_follows(job.exported(), rows)


@one_client
def test_an_unknown_id_or_a_corrupt_payload_is_a_dead_letter(job, registry, write):
    rows = payments.payments(100)
    unknown = [b"\0\0\1\0\0x", b"\0\xff\xff\xff\xffx", b"\1" + bytes(16) + b"x"]
    corrupt = [write.avro(rows[0])[:-9], write.protobuf(rows[0]) + b"\xff", write.json_schema(rows[0])[:-1]]
    job.send([*unknown, *corrupt, *map(write.avro, rows)])
    report = job.run_to_end(schema_registry=registry.url, dead_letter_topic=job.dead)
    assert report["rejected_by_cause"] == {"schema_registry": 3, "bad_payload": 2, "not_json": 1}
    assert {message.value() for message in job.read(job.dead)} == {*unknown, *corrupt}
    assert_follows(job.exported(), rows)


def test_an_outage_is_waited_out_and_rejects_nothing(job, gateway, write):
    rows = payments.payments(200)
    job.send(map(write.avro, rows[:100]))
    with job.running(schema_registry=gateway.url, stall_timeout="2s") as consumer:
        wait_until(lambda: consumer.status()["events"] == 100)
        gateway.trouble = 0
        job.send(map(write.protobuf, rows[100:]))
        for gateway.trouble, shown in [(0, "does not answer"), (503, "HTTP 503"), (404, "HTTP 404")]:
            wait_until(lambda shown=shown: shown in str(consumer.status()["warnings"]))
        gateway.trouble = None
        wait_until(lambda: consumer.status()["events"] == 200)
        assert consumer.status()["rejected"] == 0
    assert_follows(job.exported(), rows)


@one_client
def test_a_password_and_tls_work_and_no_secret_is_told(job, registry, write, caplog):
    rows, secret = payments.payments(50), "123456789012"
    job.send(map(write.avro, rows))
    caplog.set_level(logging.DEBUG)
    with Gateway(registry.url, f"ann:{secret}", job.folder) as gateway:
        trust = {"ssl.ca.location": str(gateway.certificate)}
        for url, settings, named in [
            (gateway.url.replace("//", f"//ann:{secret}@"), {}, "ssl.ca.location"),
            (gateway.url, trust | {"basic.auth.user.info": f"bob:{secret}"}, "basic.auth.user.info"),
            (gateway.url, {"basic.auth.userinfo": f"ann:{secret}"}, "basic.auth.userinfo"),
            (f"ann:{secret}@127.0.0.1", {}, "must be a URL"),
            (f"http://127.0.0.1:{registry.port}", {}, "is that the address"),
            (registry.url.replace("http:", "https:"), {}, "does not speak TLS"),
            (gateway.url, {"ssl.ca.location": str(job.folder / "absent")}, "ssl.ca.location names a file"),
            (gateway.url, {"timeout": "-1"}, "timeout must be a positive number"),
        ]:
            with pytest.raises(ConsumerError, match=named) as error:
                job.run_to_end(schema_registry=url, registry_settings=settings)
            assert secret not in str(error.value)
        in_url = {"schema_registry": gateway.url.replace("//", f"//ann:{secret}@"), "registry_settings": trust}
        assert job.run_to_end(**in_url, state_dir=job.folder / "other")["learned"] == 45
        assert secret not in caplog.text
        settings = [f"basic.auth.user.info=ann:{secret}", f"ssl.ca.location={gateway.certificate}", "max.retries=1"]
        settings += ["cache.capacity=10"]
        flags = [
            *job.flags(schema_registry=gateway.url, until_end=True),
            *(f"--registry-setting={s}" for s in settings),
        ]
        done = subprocess.run([sys.executable, "-m", "streamnb.consumers", *flags], capture_output=True, text=True)
    assert (done.returncode, secret in done.stdout + done.stderr) == (0, False), done.stderr
    assert_follows(job.exported(), rows)


def as_avro(schema, defined):
    """A Connect schema as Confluent's Avro converter writes it."""
    kind, name = schema["type"], schema.get("name")
    if kind == "struct":
        fields = [{"name": field["field"], "type": as_avro(field, defined)} for field in schema["fields"]]
        written = (
            name if name in defined else {"type": "record", "name": name, "fields": fields, "connect.name": name}
        )
        defined.add(name)
    else:
        written = {"type": {"int32": "int", "int64": "long"}.get(kind, kind), "connect.name": name or ""}
        if kind == "bytes" and name:
            written |= {"logicalType": "decimal", "precision": 10, "scale": int(schema["parameters"]["scale"])}
    return ["null", written] if schema["optional"] else written


@one_client
def test_debezium_in_avro(job, registry, write):
    capture = captured()

    def converted(text, kind):
        wrapper = json.loads(text)
        payload = wrapper["payload"]
        for row in filter(None, (payload.get("before"), payload.get("after"))):
            row["amount"], row["rate"]["value"] = map(base64.b64decode, (row["amount"], row["rate"]["value"]))
        serialize = AvroSerializer(write.client, json.dumps(as_avro(wrapper["schema"], set())))
        return serialize(payload, write.context(kind))

    job.send(
        (value and converted(value, "change"), {"key": converted(key, "key"), "partition": 0})
        for key, value in capture["wrapped"]
    )
    assert job.run_to_end(schema_registry=registry.url, envelope="debezium")["rejected"] == 0
    assert_follows(job.exported(), capture["table"])


def test_without_the_extra_the_message_says_what_to_install(tmp_path):
    script = "import sys; sys.modules['fastavro'] = None; from streamnb.consumers.cli import main; main()"
    flags = [
        "--bootstrap-servers=127.0.0.1:1",
        "--topic=t",
        "--state-dir=s",
        "--schema-registry=http://127.0.0.1:1",
    ]
    done = subprocess.run(
        [sys.executable, "-c", script, "consume", *flags], capture_output=True, text=True, cwd=tmp_path
    )
    assert (done.returncode, "streamnb[registry]" in done.stderr) == (2, True), done.stderr


@one_client
def test_a_protobuf_label_inside_debeziums_envelope_is_read_alike_on_both_sides(job, registry, write):
    text = """syntax = "proto3";
        message Change { Row before = 1; Row after = 2; string op = 3; }
        message Row { int32 id = 1; double amount = 2; Kind label = 3; }
        enum Kind { KIND_UNSPECIFIED = 0; FRAUD = 1; }"""
    number = write.client.register_schema(f"{job.topic}-value", Schema(text, "PROTOBUF"))
    row, change = {"id": 1, "amount": 2.5}, payments.message_class(text, "Change")
    changes = [change(after=row, op="c"), change(before=row, after=row | {"label": "FRAUD"}, op="u")]
    job.send([(b"\0%b\0%b" % (number.to_bytes(4), c.SerializeToString()), {"partition": 0}) for c in changes])
    job.run_to_end(schema_registry=registry.url, envelope="debezium")
    assert job.exported().class_counts == {"FRAUD": 1}
