"""The daemon goes on from what a release saved, and ends with the model that the release itself ended with.

The topics are in memory, since no broker can be given the ids that the checkpoints name.
"""

import itertools
import json
import random
import shutil
from base64 import b64decode

import pytest

from streamnb.consumers.state.state_dir import StateDir
from tests.simulation.client import Client
from tests.simulation.cluster import Cluster, ManualClock
from tests.simulation.process import Process
from tests.state.saved_models import whole_model
from tests.streams import probes
from tests.upgrades.deployments import DEPLOYMENTS, START
from tests.upgrades.releases import each_release, read_json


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


@each_release
@pytest.mark.parametrize("name", DEPLOYMENTS)
@pytest.mark.parametrize("shares", [[0, 1], [0, 0, 0.2, 0.6, 1]], ids=["at-once", "with-restarts"])
def test_the_daemon_goes_on(release, name, shares, tmp_path):
    make_model, options = DEPLOYMENTS[name]
    saved, rng = read_json(release / name / "topics.json"), random.Random(0)
    cluster, after = as_left_by(saved), saved["after"]
    state = shutil.copytree(release / name, tmp_path / "state")
    options = options | {"topic": "events", "until_end": True}
    options |= {"spill_dir": state} if "label_topic" in options else {}
    options |= {} if "state" in saved else {"state_dir": state}
    events = 0
    for start, end in itertools.pairwise(round(share * len(after)) for share in shares):
        append(cluster, after[start:end])
        events += Process(cluster, rng, make_model(), options).run()["events"]
    assert events == sum(record[0] == "events" for record in after)
    model = whole_model(Client(cluster, rng), "state") if "state" in saved else StateDir(state).load().model
    assert dict(model.class_counts) == pytest.approx(saved["class_counts"])
    assert [model.joint_log_likelihood(x) for x in probes(type(model))[:3]] == list(
        map(pytest.approx, saved["scores"])
    )
