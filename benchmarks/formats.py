"""The daemon on the same rows as JSON, Avro and Protobuf, with a real broker and a real registry."""

import contextlib
import itertools
import json

from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from tools.broker import Broker
from tools.registry import Registry

from . import data
from .daemon import CLIENTS, TURNS, Topics
from .measure import table


def written(rows, url):
    """By Confluent's own serializers. Every field is a whole number, and the label may be absent."""
    names = [name for name in rows[0] if name != "label"]
    fields = [*({"name": name, "type": "long"} for name in names), {"name": "label", "type": ["null", "long"]}]
    file = descriptor_pb2.FileDescriptorProto(name="row.proto", syntax="proto3")
    message = file.message_type.add(name="Row", oneof_decl=[{"name": "_label"}])
    for number, name in enumerate(names, 1):
        message.field.add(name=name, number=number, type="TYPE_SINT64")
    message.field.add(name="label", number=len(names) + 1, type="TYPE_SINT64", oneof_index=0, proto3_optional=True)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    row_class = message_factory.GetMessageClass(pool.FindMessageTypeByName("Row"))

    client = SchemaRegistryClient({"url": url})
    avro = AvroSerializer(client, json.dumps({"type": "record", "name": "Row", "fields": fields}))
    protobuf = ProtobufSerializer(row_class, client)
    return {
        "JSON": [json.dumps(row).encode() for row in rows],
        "Avro": [avro(row, SerializationContext("avro", MessageField.VALUE)) for row in rows],
        "Protobuf": [protobuf(row_class(**row), SerializationContext("proto", MessageField.VALUE)) for row in rows],
    }


def rates(servers, url, client, formats):
    """They take turns, and each keeps its best. JSON runs without --schema-registry."""
    best = dict.fromkeys(formats, 0)
    with contextlib.ExitStack() as stack:
        topics = {name: stack.enter_context(Topics(servers)) for name in formats}
        for name, values in formats.items():
            topics[name].consume(client, *([] if name == "JSON" else ["--schema-registry", url]))
            topics[name].events_per_second(values[:100])  # fetches the schema
        for _, (name, values) in itertools.product(range(TURNS), formats.items()):
            turn = list(itertools.islice(itertools.cycle(values), CLIENTS[client] // 2))
            best[name] = max(best[name], topics[name].events_per_second(turn))
    return [(client, name, f"{rate:,.0f}", f"{rate / best['JSON']:.0%}") for name, rate in best.items()]


def run(options):
    rows = [x | {"label": y} for x, y in data.load("Shuttle", None)]
    with Broker() as broker, Registry() as registry:
        formats = written(rows, registry.url)
        lines = (line for client in CLIENTS for line in rates(broker.address, registry.url, client, formats))
        table("Formats", ["Client", "Format", "Events a second", "Of JSON's rate"], lines)
