"""A table's history as Debezium tells it: made up, or captured by tests/broker/test_debezium.py."""

import gzip
import json
import random
from pathlib import Path

import streamnb
from tests.streams import assert_same, taught

CAPTURE = Path(__file__).with_name("captured") / "debezium.json.gz"


def captured():
    """`table` has the rows at the end. Each other entry has one topic's keys and values, as text."""
    return json.loads(gzip.decompress(CAPTURE.read_bytes()))


def change(op, before=None, after=None, connector="postgresql", **source):
    return {"before": before, "after": after, "source": {"connector": connector, "lsn": 7} | source, "op": op}


def history(steps, seed=0, labels=("ok", "fraud", None)):
    """The changes, each with its row's id, and the table after them."""
    rng, table, changes = random.Random(seed), {}, []
    for step in range(steps):
        fresh = {
            "amount": round(rng.gauss(50, 20), 2),
            "country": rng.choice(["FR", "DE", "IT", None]),
            "at": 1_700_000_000 + 600 * step,
            "label": rng.choice(labels),
        }
        op = "r" if step < 6 else rng.choice("ccuuud") if len(table) > 5 else "c"
        key = rng.choice(list(table)) if op in "ud" else step + 1
        before = table.pop(key, None)
        if op != "d":
            kept = {name: before[name] for name in rng.sample(list(fresh), 2)} if before else {}
            table[key] = {"id": key} | fresh | kept
        changes.append((key, change(op, before, table.get(key))))
        if op == "d":
            changes.append((key, None))
    return changes, list(table.values())


def assert_follows(model, table, time_field=None, **settings):
    samples = [({k: row[k] for k in row if k not in ("label", time_field)}, row) for row in table]
    expected = streamnb.NaiveBayes(**settings)
    if time_field:
        for x, row in samples:
            if row["label"] is not None:
                expected.learn_one(x, row["label"], t=row[time_field])
    else:
        taught(expected, [(x, row["label"]) for x, row in samples if row["label"] is not None])
    assert len(expected.classes_) > 1
    if time_field:  # the clock of a model that unlearnt its newest row does not go back
        for each in (model, expected):
            each.learn_one({}, expected.classes_[0], t=1_701_000_000)
    assert_same(model, expected, [x for x, _ in samples[:50]], 1e-7)
