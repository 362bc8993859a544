"""The real late-label code, driven by hand with bytes: any order of reading, and restarts at any point."""

import datetime
import json
import random

import pytest

import streamnb
from streamnb.consumers.daemon.options import Options
from streamnb.consumers.events.decoding import event_decoder
from streamnb.consumers.monitoring.monitor import Monitor
from streamnb.consumers.pipeline.live_shard import Runner
from streamnb.consumers.pipeline.step import Step
from streamnb.consumers.records import Batch, Partition
from streamnb.consumers.state.shard import Shard
from tests.streams import assert_same, taught

EVENTS, LABELS = Partition("events", 0), Partition("labels", 0)
WAIT = 10


class Driver:
    def __init__(self, events, labels, model=None, limit=10**9, **options):
        self.logs = {
            partition: [
                (offset, key and key.encode(), body and json.dumps(body).encode(), seconds * 1000)
                for offset, (seconds, key, body) in enumerate(records)
            ]
            for partition, records in [(EVENTS, events), (LABELS, labels)]
        }
        topics = {"topic": "events", "label_topic": "labels", "label_wait": WAIT}
        self.options = Options(bootstrap_servers="", state_dir="unused", **topics, **options)
        self.limit = limit
        self.saved = Shard(model or streamnb.NaiveBayes(), {}, offsets={EVENTS: 0, LABELS: 0}).to_bytes()
        self.restart()

    def restart(self):
        shard = Shard.from_bytes(self.saved)
        self.model = shard.model
        self.monitor = Monitor(Step(shard.model, self.options.schema, event_decoder()))
        self.runner = Runner(shard, self.monitor.step, self.options, self.monitor.late_labels)

    def read(self, partition, count):
        start = self.runner.positions[partition]
        records = self.logs[partition][start : start + count]
        for _, outcome in self.runner.run(Batch(partition, records, start + len(records))):
            self.monitor.add(outcome)
        self.runner.late.note_ends({partition: len(log) for partition, log in self.logs.items()})
        if outcome := self.runner.expire(self.limit):
            self.monitor.add(outcome)

    def finish(self, rng=None):
        while any(self.runner.positions[partition] < len(log) for partition, log in self.logs.items()):
            self.read(*((rng.choice([EVENTS, LABELS]), rng.randint(1, 30)) if rng else (EVENTS, 10**6)))
            if rng is None:
                self.read(LABELS, 10**6)
            elif rng.random() < 0.4:
                self.saved = self.runner.to_bytes()
            elif rng.random() < 0.2:
                self.restart()
        return self


def story(rng):
    events = [(i, f"k{i % 70}", {"v": rng.random(), "word": f"w{i}"}) for i in range(150)]
    bodies = [{"label": "a"}, {"label": "b"}, {"label": None}, None]
    labels = [
        (i + rng.randint(-12, 14), key, rng.choice(bodies))
        for i, key, _ in events
        for _ in range(rng.randint(0, 3))
    ]
    return events, [*sorted(labels, key=lambda label: label[0]), (1000, "last", {"label": "a"})]


@pytest.mark.parametrize("half_life", [None, datetime.timedelta(seconds=50)])
@pytest.mark.parametrize("seed", range(15))
def test_any_reading_order_and_restarts_learn_each_events_last_label(seed, half_life):
    rng = random.Random(seed)
    events, labels = story(rng)
    expected = streamnb.NaiveBayes(half_life=half_life)
    for at, key, x in events:
        near = [body and body["label"] for then, name, body in labels if name == key and abs(then - at) <= WAIT]
        expected.learn_one(x, near[-1] if near and near[-1] else "default", t=at)
    driver = Driver(events, labels, expected.clone(), default_label="default").finish(rng)
    assert_same(driver.model, expected, [x for *_, x in events])


@pytest.mark.parametrize("seed", range(15))
def test_past_the_memory_bound_nothing_is_learnt_twice(seed):
    rng = random.Random(seed)
    events, labels = story(rng)
    driver = Driver(events, labels, streamnb.NaiveBayes(alpha=0), limit=30_000, default_label="default").finish(rng)
    column = driver.model._core.fields.stored["word"].tokens
    assert set(column.vocabulary.weights()) == {1}
    assert driver.runner.late.join.size <= 30_000


def test_what_is_counted_and_which_prediction_is_scored():
    events = [(0, None, {"v": 0, "label": "a"}), *((1, key, {"v": 1}) for key in "wxyz")]
    labels = [
        (2, "w", {"label": "b"}),
        (2, "w", {"label": "b"}),
        (3, "x", {"label": "b"}),
        (4, "x", {"label": "a"}),
    ]
    labels += [(5, "y", {"label": "b"}), (6, "y", None), (7, "stray", {"label": "b"}), (8, None, {"label": "b"})]
    labels += [(9, "z", {"wrong": "b"}), (99, "last", {"label": "b"})]
    driver = Driver(events, labels).finish()
    report = driver.monitor.report()
    counted = {
        "joined": 3,
        "corrected": 1,
        "withdrawn": 1,
        "defaulted": 0,
        "expired": 2,
        "unmatched": 1,
        "evicted": 0,
    }
    assert (report["late_labels"], report["rejected_by_cause"]) == (counted, {"bad_label": 1, "bad_id": 1})
    assert (report["scored"], report["accuracy"]) == (3, 0)
    expected = taught(streamnb.NaiveBayes(), [({"v": 0}, "a"), ({"v": 1}, "b"), ({"v": 1}, "a")])
    assert_same(driver.model, expected, [{"v": 1}])


def test_a_refused_label_stays_refused_after_a_restart():
    labels = [(1, "x", {"label": 1}), (2, "x", {"label": "1"}), (3, "x", {"label": 2})]
    driver = Driver([(0, "x", {"v": 1})], labels)
    driver.read(EVENTS, 1)
    driver.read(LABELS, 2)
    driver.saved = driver.runner.to_bytes()
    driver.restart()
    assert dict(driver.finish().model.class_counts) == {2: 1}
