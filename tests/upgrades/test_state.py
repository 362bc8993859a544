"""The daemon goes on from what a release saved, and ends with the model that the release itself ended with.

The topics are in memory here. tests/broker/test_releases.py has the state topics on a real broker.
"""

import itertools
import json
import random
import shutil
from base64 import b64decode

import pytest

from streamnb._hosting import field_names
from streamnb.consumers.state.state_dir import StateDir
from streamnb.consumers.state.state_topic import read_shards
from tests.simulation.client import Client
from tests.simulation.cluster import Cluster, Log, ManualClock
from tests.simulation.process import Process
from tests.state.saved_models import whole_model
from tests.upgrades.customers import START
from tests.upgrades.deployments import DEPLOYMENTS
from tests.upgrades.releases import RELEASES, assert_as_released, each_saved, read_json


def append(cluster, records):
    for topic, partition, key, value, seconds in records:
        cluster.append(
            topic, partition, key.encode(), None if value is None else json.dumps(value).encode(), seconds
        )


def as_left_by(saved):
    cluster = Cluster(ManualClock(START + 10**6))
    for topic, topic_id in saved["ids"].items():
        cluster.create(topic, saved["partitions"], topic_id=topic_id)
    append(cluster, saved["before"])
    if "state" in saved:
        cluster.create("state", 1, {"cleanup.policy": "compact"})
        for key, value in saved["state"]:
            cluster.append("state", 0, key.encode(), value and b64decode(value))
    return cluster


def go_on(cluster, saved, folder, state, shares, names_model=True, **more):
    """Through the rest of the traffic, with a restart at each share of it."""
    (make_model, options), rng, after = DEPLOYMENTS[folder.name], random.Random(0), saved["after"]
    options = options | ({"spill_dir": state} if "label_topic" in options else {})
    options |= {"topic": "events", "until_end": True} | more
    options |= {} if "state" in saved else {"state_dir": state}
    events = 0
    for start, end in itertools.pairwise(round(share * len(after)) for share in shares):
        append(cluster, after[start:end])
        model = make_model() if names_model else None
        events += (report := Process.as_the_command(cluster, rng, model, options).run())["events"]
    assert events == sum(record[0] == "events" and record[2] != "forget" for record in after)
    if (folder.parent.name, folder.name) == ("0.2.0", "directory-decisions"):
        saved["lifetime"]["acted"]["share"] -= 1 / 31  # it acted on the last event, which gives no evidence
    for key, figures in saved.get("lifetime", {}).items():
        assert report["lifetime"][key] == pytest.approx(figures)
    model = whole_model(Client(cluster, rng), "state") if "state" in saved else StateDir(state).load().model
    assert_as_released(model, saved)


@each_saved("*/topics.json")
@pytest.mark.parametrize("shares", [[0, 1], [0, 0, 0.2, 0.6, 1]], ids=["at-once", "with-restarts"])
def test_the_daemon_goes_on(folder, shares, tmp_path, caplog):
    caplog.set_level("INFO", "streamnb")
    saved, state = read_json(folder / "topics.json"), shutil.copytree(folder, tmp_path / "state")
    if has_store := (folder / "waiting.zip").exists():
        shutil.unpack_archive(folder / "waiting.zip", state)
    go_on(as_left_by(saved), saved, folder, state, shares)
    assert not (has_store and "reading the waiting records again" in caplog.text)


@each_saved("*/topics.json")
def test_a_restart_need_not_name_the_model_or_the_rules_for_late_labels(folder, tmp_path):
    saved, state = read_json(folder / "topics.json"), shutil.copytree(folder, tmp_path / "state")
    if (folder / "waiting.zip").exists():
        shutil.unpack_archive(folder / "waiting.zip", state)
    unnamed = dict.fromkeys(["label_topic", "label_wait", "default_label", "silence_confirms", "learn_when"])
    go_on(as_left_by(saved), saved, folder, state, [0, 1], names_model=False, **unnamed)


@each_saved("*/backup")
def test_a_new_state_goes_on_from_a_backup(folder, tmp_path):
    saved = read_json(folder / "topics.json")
    cluster = as_left_by(saved)
    cluster.topics.pop("state", None)
    go_on(cluster, saved, folder, tmp_path, [0, 1], load=folder / "backup")


def test_a_new_shard_reads_values_as_the_saved_ones_do():
    cluster, rng = as_left_by(read_json(RELEASES[0] / "workers" / "topics.json")), random.Random(0)
    cluster.topics["events"].logs.append(Log())
    append(cluster, [("events", 2, "key", {"ts_ms": 1.7e12, "label": "p"}, START + 300)])
    make_model, options = DEPLOYMENTS["workers"]
    Process(cluster, rng, make_model(), options | {"topic": "events", "until_end": True}).run()
    # Rules 2 take that key for a time, and leave it out.
    assert field_names(read_shards(Client(cluster, rng), "state")[2].model) == ["ts_ms"]
