"""saved/v2.shard is a backup of two workers' shards, taken after BEFORE. Never write it again."""

import json
import random
from pathlib import Path

import streamnb
from streamnb.consumers.records import Partition
from streamnb.consumers.state.backup import read_model_or_backup
from tests.engine.disk import Disk
from tests.simulation.client import Client
from tests.simulation.cluster import Cluster, ManualClock
from tests.simulation.process import Process
from tests.state.saved_models import whole_model
from tests.streams import assert_same, taught

SAVED = Path(__file__).parent / "saved" / "v2.shard"
START = 1_699_999_200  # 2023-11-14T22:00Z
OPTIONS = {"topic": "events", "group": "group", "state_topic": "state", "until_end": True, "budget": 0.5}
OPTIONS |= {"label_topic": "labels", "label_wait": 100, "default_label": "ok"}
# It began with --start-at second 1, --rename-class fruad=fraud, and --skip from second 20 to 30.
# Seconds, key, and a label or else an event.
BEFORE = [(key, key, None) for key in range(7)] + [
    (10, 1, "ok"),
    (11, 2, "fruad"),
    (12, 3, "fruad"),
    (25, 4, "bad"),
]
AFTER = [(40, 3, "ok"), (41, 5, "fruad"), (900, 8, None), (900, 9, None)]


def cluster_with(records):
    cluster = Cluster(ManualClock(START + 1000))
    for topic in ("events", "labels"):
        cluster.create(topic, 2)
    for seconds, key, label in records:
        topic, value = ("labels", {"label": label}) if label else ("events", {"x": key})
        cluster.append(topic, key % 2, b"%d" % key, json.dumps(value).encode(), START + seconds)
    return cluster


def test_it_opens_whole():
    model, backup = read_model_or_backup(SAVED)
    whole, parts = backup.whole(), backup.parts()
    assert (dict(model.class_counts), whole.renames) == ({"fraud": 2, "ok": 1}, {"fruad": "fraud"})
    assert (whole.offsets[Partition("events", 0)], sorted(parts)) == (4, [0, 1])
    assert dict(parts[1].origin.offsets)[Partition("events", 0)] == 1
    assert all(part.sections and part.saved_at > START for part in parts.values())


def test_the_daemon_goes_on_from_it():
    cluster, rng = cluster_with(BEFORE + AFTER), random.Random(0)
    Process.as_the_command(cluster, rng, streamnb.NaiveBayes(), OPTIONS | {"load": SAVED}, Disk()).run()
    labels = {1: "ok", 2: "fraud", 3: "ok", 5: "fraud", 6: "ok"}
    expected = taught(streamnb.NaiveBayes(), [({"x": key}, label) for key, label in labels.items()])
    assert_same(whole_model(Client(cluster, rng), "state"), expected, [{"x": 2.5}])
