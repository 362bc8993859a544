"""A backlog with late labels replays in one way, however it is fetched and however the work is sliced."""

import json
import random

import pytest

import streamnb
from tests.engine.disk import Disk
from tests.simulation import traffic
from tests.simulation.cluster import Cluster, ManualClock
from tests.simulation.process import Process

OPTIONS = {"topic": "events", "output_topic": "predictions", "label_topic": "labels", "label_wait": traffic.WAIT}
OPTIONS |= {"id_field": "n", "max_reject_share": 1}


def replay(records, model, options, folder, seed):
    """Each event's answer, and the model's bytes."""
    cluster, rng = Cluster(ManualClock()), random.Random(seed)
    for name in ("events", "labels", "predictions"):
        cluster.create(name, 3)
    for record in records:
        record.append_to(cluster, shift=1)
    (state := folder.with_name(f"run-{seed}")).mkdir()
    options = OPTIONS | options | {"state_dir": state, "until_end": True}
    Process(cluster, rng, model, options, Disk(), tick=rng.choice([0, 0.003, 0.02])).run()
    answers = [json.loads(record[2]) for _, record in cluster.records("predictions")]
    return {answer["id"]: answer for answer in answers}, model.to_bytes()


@pytest.mark.usefixtures("no_logs")
@pytest.mark.parametrize("out_of_order", [0, 15])
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (streamnb.NaiveBayes, {}),
        (streamnb.NaiveBayes, {"default_label": "r"}),
        (streamnb.NaiveBayes, {"silence_confirms": True}),
        (streamnb.BayesEnsemble, {"default_label": "r", "learn_when": "wait-ends"}),
        (streamnb.TAN, {}),
    ],
)
def test_every_run_gives_the_same_answers_and_model(kind, options, out_of_order, folder):
    rng = random.Random(1)
    records = [r._replace(seconds=r.seconds - rng.randint(0, out_of_order)) for r in traffic.draw(rng, 80, 3, True)]
    first, *others = (replay(records, kind(), options, folder, seed) for seed in range(5))
    assert len({answer["prediction"] for answer in first[0].values()}) > 2
    assert all(other == first for other in others)


def test_no_answer_knows_a_label_from_its_future(folder):
    records = traffic.draw(random.Random(2), 60, 3, late=True)
    middle = records[len(records) // 2].seconds
    changed = [
        r._replace(value={"label": "z", "n": r.key}) if r.topic == "labels" and r.seconds >= middle else r
        for r in records
    ]
    answers, _ = replay(changed, streamnb.NaiveBayes(), {}, folder, 0)
    times = {}
    for record in records:
        if record.topic == "events":
            place = f"events/{record.key % 3}/"
            times[place + str(sum(name.startswith(place) for name in times))] = record.seconds
    knowing = [times[name] for name, answer in answers.items() if "z" in answer["probabilities"]]
    assert knowing and min(knowing) > middle
