"""One table of payments, and its rows as JSON, Avro and Protobuf write them."""

import datetime
import decimal
import functools
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, timestamp_pb2, wrappers_pb2

CARD = {
    "type": "record",
    "name": "Card",
    "namespace": "shop.cards",
    "fields": [{"name": "brand", "type": "string"}, {"name": "age_days", "type": "int"}],
}
PAYMENT = {
    "type": "record",
    "name": "Payment",
    "namespace": "shop",
    "fields": [
        {"name": "amount", "type": {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}},
        {"name": "volume", "type": "long"},
        {"name": "retries", "type": "int"},
        {"name": "abroad", "type": "boolean"},
        {"name": "channel", "type": {"type": "enum", "name": "Channel", "symbols": ["WEB", "APP", "TILL"]}},
        {"name": "discount", "type": ["null", "double"], "default": None},
        {"name": "paid", "type": {"type": "long", "logicalType": "timestamp-millis"}},
        {"name": "card", "type": ["null", "shop.cards.Card"], "default": None},
        {"name": "tags", "type": {"type": "array", "items": "string"}},
        {"name": "scores", "type": {"type": "map", "values": "double"}},
        {"name": "label", "type": ["null", "int"], "default": None},
    ],
}
CARD_PROTO = 'syntax = "proto3"; package shop.cards; message Card { string brand = 1; int32 age_days = 2; }'
PAYMENT_PROTO = """
syntax = "proto3";
package shop;
import "shop/card.proto";
import "confluent/type/decimal.proto";
import "google/protobuf/timestamp.proto";
message Verdict { int32 label = 1; }
message Till {
  map<string, string> notes = 1;
  message Payment {
    enum Channel { WEB = 0; APP = 1; TILL = 2; }
    confluent.type.Decimal amount = 1;
    int64 volume = 2;
    int32 retries = 3;
    bool abroad = 4;
    Channel channel = 5;
    optional double discount = 6;
    google.protobuf.Timestamp paid = 7;
    shop.cards.Card card = 8;
    repeated string tags = 9;
    map<string, double> scores = 10;
    optional int32 label = 11;
  }
}
"""


def payments(size, seed=0):
    """As JSON has them. Zeros and falses are most of the evidence."""
    rng, rows = random.Random(seed), []
    for i in range(size):
        fraud = rng.random() < 0.4
        rows.append(
            {
                "amount": rng.randint(-500, 90_000 if fraud else 20_000) / 100,
                "volume": rng.randint(2**40, 2**41),
                "retries": rng.choice([0, 2, 3] if fraud else [0, 0, 0, 1]),
                "abroad": rng.random() < (0.8 if fraud else 0.1),
                "channel": rng.choice(["WEB", "WEB", "APP"] if fraud else ["WEB", "APP", "TILL"]),
                "discount": rng.choice([None, 0.0, 0.25]),
                "paid": f"2025-03-01T10:{i % 60:02}:00+00:00",
                "card": rng.choice([None, {"brand": rng.choice(["visa", "amex"]), "age_days": rng.randint(0, 3)}]),
                "tags": rng.sample(["gift", "new", "bulk"], rng.randint(0, 2)),
                "scores": {name: rng.random() for name in rng.sample("ab", rng.randint(0, 2))},
                "label": None if i % 10 == 9 else int(fraud),
            }
        )
    return rows


def for_avro(row):
    return row | {
        "amount": decimal.Decimal(str(row["amount"])),
        "paid": datetime.datetime.fromisoformat(row["paid"]),
    }


def for_protobuf(row, source=PAYMENT_PROTO):
    amount = {"value": round(row["amount"] * 100).to_bytes(4, signed=True), "scale": 2}
    paid = {"seconds": int(datetime.datetime.fromisoformat(row["paid"]).timestamp())}
    return message_class(source, "shop.Till.Payment")(**row | {"amount": amount, "paid": paid})


def message_class(source, name):
    """What a producer would generate, made without the code under test."""
    return message_factory.GetMessageClass(compiled(source).pool.FindMessageTypeByName(name))


@functools.cache
def compiled(source):
    from confluent_kafka.schema_registry.confluent.type import decimal_pb2
    from google.protobuf import duration_pb2, struct_pb2

    known = descriptor_pb2.FileDescriptorSet()
    for module in (timestamp_pb2, wrappers_pb2, duration_pb2, struct_pb2, decimal_pb2):
        module.DESCRIPTOR.CopyToProto(known.file.add())
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "shop").mkdir()
        Path(folder, "shop/card.proto").write_text(CARD_PROTO)
        Path(folder, "main.proto").write_text(source)
        Path(folder, "known").write_bytes(known.SerializeToString())
        options = ["-I.", "--descriptor_set_in=known", "--include_imports", "-oall", "main.proto"]
        subprocess.run([sys.executable, "-m", "grpc_tools.protoc", *options], cwd=folder, check=True)
        files = descriptor_pb2.FileDescriptorSet.FromString(Path(folder, "all").read_bytes()).file
    pool = descriptor_pool.DescriptorPool()
    for file in files:
        pool.Add(file)
    return pool.FindFileByName("main.proto")
