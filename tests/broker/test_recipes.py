"""The recipes of docs/operating.md, through the command line. Each ends with the model of an offline pass."""

import datetime
import json
import time

import confluent_kafka as confluent
import pytest

import streamnb
from streamnb._hosting import kinds
from tests.broker.cluster import PARTITIONS, assert_equal_models, labelled, offline, one_client
from tests.streams import assert_same, stream, taught
from tools.processes import wait_until

HOUR_MS = 3_600_000
each_store = pytest.mark.parametrize("store", ["directory", "topic"])


def iso(milliseconds):
    return datetime.datetime.fromtimestamp(milliseconds / 1000, datetime.UTC).isoformat(timespec="milliseconds")


def now_ms():
    return int(time.time() * 1000)


def stamped(values, timestamp, **keywords):
    return [(value, {"timestamp": timestamp, **keywords}) for value in values]


class Operator:
    """Stores are named: each name is a new directory, or a new state topic with its own group."""

    def __init__(self, job, cli):
        self.job, self.cli = job, cli

    def store(self, kind, name="first"):
        if kind == "directory":
            return {"state_dir": self.job.folder / name, "state_topic": None, "group": None}
        return {"state_dir": None, "state_topic": f"{self.job.state}-{name}", "group": f"{self.job.state}-{name}"}

    def consume(self, store, *flags, status=0):
        done = self.cli(*self.job.flags(**store, until_end=True), "--json", *flags, status=status)
        return done.stderr if status else json.loads(done.stdout)

    def export(self, store, *flags):
        where = ["--bootstrap-servers", self.job.servers, "--client", self.job.client]
        where += (
            ["--state-dir", store["state_dir"]] if store["state_dir"] else ["--state-topic", store["state_topic"]]
        )
        self.cli("export", *where, "--save", "exported.snb", *flags)
        return streamnb.load("exported.snb")

    def with_late_labels(self):
        self.job.create(self.job.labels)
        self.job.options |= {"label_topic": self.job.labels, "label_wait": "1d"}

    def send_events(self, events, first=0):
        """Without their labels, under keys that count from `first`."""
        self.job.send(self._keyed([{k: v for k, v in e.items() if k != "label"} for e in events], first))

    def send_labels(self, events, first=0):
        self.job.send(self._keyed([{"label": event["label"]} for event in events], first), self.job.labels)

    def _keyed(self, values, first):
        return [(value, {"key": str(i), "partition": i % PARTITIONS}) for i, value in enumerate(values, first)]


@pytest.fixture
def operator(job, cli):
    return Operator(job, cli)


def relabelled(events, **names):
    return [event | {"label": names.get(event["label"], event["label"])} for event in events]


@each_store
def test_bootstrap_from_a_history_file(operator, job, cli, store):
    events, cut = labelled(200), now_ms() - HOUR_MS
    (job.folder / "history.jsonl").write_text("\n".join(map(json.dumps, events[:120])))
    job.send(stamped(events[60:120], cut - 1) + stamped(events[120:160], cut))
    cli("learn", "history.jsonl", "--model=naive", "--save", "history.snb")
    live, flags = operator.store(store), ["--load", "history.snb", "--start-at", iso(cut)]
    assert operator.consume(live, *flags)["learned"] == 40
    job.send(events[160:])
    assert operator.consume(live, *flags)["learned"] == 40
    assert_equal_models(operator.export(live), offline(events))


@one_client
def test_bootstrap_with_late_labels_loses_none_of_the_last_wait(operator, job, cli):
    operator.with_late_labels()
    events, start = labelled(96), now_ms() - 100 * HOUR_MS
    rows = [event | {"at": start + i * HOUR_MS, "n": i} for i, event in enumerate(events)]
    # Labels take ten hours, so the file lacks the last ten.
    history = [row | {"label": None} if row["n"] >= 86 else row for row in rows]
    (job.folder / "history.jsonl").write_text("\n".join(map(json.dumps, history)))
    job.send([(row | {"label": None}, {"timestamp": row["at"]}) for row in rows])
    job.send([(row, {"timestamp": min(row["at"] + 10 * HOUR_MS, now_ms())}) for row in rows], job.labels)
    options = "--model=naive", "--time-field=at", "--id-field=n", "--label-wait=1d", "--learn-when=wait-ends"
    report = json.loads(cli("learn", "history.jsonl", *options, "--save=history.snb", "--json").stdout)
    live = operator.store("directory")
    assert operator.consume(live, "--load=history.snb", "--start-at", report["start_at"])["learned"] == 25
    assert_equal_models(operator.export(live), offline(events))


@one_client
@each_store
def test_latest_is_settled_once(operator, job, store):
    events, live = labelled(60), operator.store(store)
    job.send(events[:20])
    assert operator.consume(live, "--start-at", "latest")["events"] == 0
    job.grow(job.topic, PARTITIONS + 1)
    job.send(events[20:40] + [(event, {"partition": PARTITIONS}) for event in events[40:]])
    operator.consume(live, "--start-at", "latest")
    assert_equal_models(operator.export(live), offline(events[20:]))


@one_client
@each_store
def test_back_up_while_running_and_restore(operator, job, store):
    live, restored = operator.store(store), operator.store(store, "restored")
    with job.trickling(lambda seed: labelled(20, seed)) as events, job.running(**live) as consumer:
        wait_until(lambda: consumer.status()["learned"] >= 100)
        backed_up = wait_until(lambda: sum(operator.export(live, "--checkpoint", "backup").class_counts.values()))
        wait_until(lambda: len(events) > backed_up)
    assert operator.consume(restored, "--load", "backup")["learned"] == len(events) - backed_up
    assert operator.consume(restored, "--load", "backup")["learned"] == 0
    assert_equal_models(operator.export(restored), offline(events))


@one_client
@each_store
def test_a_backup_that_does_not_fit_is_refused(operator, job, store):
    events, live, new = labelled(40), operator.store("directory"), operator.store(store, "new")
    job.send(events[:20])
    operator.consume(live)
    operator.export(live, "--checkpoint", "backup")
    refusal = operator.consume(new | {"topic": job.dead}, "--load", "backup", status=2)
    assert "the backup backup and this run differ: --topic" in refusal
    job.send(events[20:])
    for deleted in job.admin.delete_records([confluent.TopicPartition(job.topic, 0, 7)]).values():
        deleted.result()
    assert "retention removed offsets 5 to 6" in operator.consume(new, "--load", "backup", status=1)
    operator.consume(new, "--load", "backup", "--accept-gap")
    assert_equal_models(operator.export(new), offline([e for i, e in enumerate(events) if i not in (20, 24)]))
    job.delete(job.topic)
    job.create(job.topic)
    assert "re-created" in operator.consume(operator.store(store, "newer"), "--load", "backup", status=1)


@one_client
def test_move_to_workers_and_back(operator, job):
    events, flags = labelled(180), []
    for i, kind in enumerate(["directory", "topic", "directory"]):
        job.send(events[60 * i : 60 * (i + 1)])
        store = operator.store(kind, f"step-{i}")
        assert operator.consume(store, *flags)["learned"] == 60
        model, flags = operator.export(store, "--checkpoint", "backup"), ["--load", "backup"]
    assert_equal_models(model, offline(events))
    assert len(job.read(job.output)) == len(events)


@one_client
def test_a_model_that_follows_a_table_is_not_split_among_workers(operator):
    alone, flags = operator.store("directory"), ["--envelope", "debezium"]
    operator.consume(alone, *flags)
    operator.export(alone, "--checkpoint", "backup")
    assert "cannot be split" in operator.consume(operator.store("topic"), *flags, "--load", "backup", status=2)


@one_client
@each_store
def test_move_with_events_waiting(operator, store):
    operator.with_late_labels()
    events, old, new = labelled(60), operator.store(store), operator.store(store, "new")
    operator.send_events(events)
    operator.send_labels(relabelled(events[:30], p="q"))
    operator.consume(old)
    operator.export(old, "--checkpoint", "backup")
    other_kind = operator.store("topic" if store == "directory" else "directory", "other")
    assert "with late labels" in operator.consume(other_kind, "--load", "backup", status=2)
    operator.send_labels(events)
    outcomes = operator.consume(new, "--load", "backup")["late_labels"]
    assert (outcomes["joined"], outcomes["corrected"]) == (30, sum(e["label"] == "p" for e in events[:30]))
    assert_equal_models(operator.export(new), offline(events))


@one_client
@pytest.mark.parametrize("kind", kinds())
def test_roll_back_bad_labels(operator, job, cli, kind):
    samples = stream(kinds()[kind], 90)
    events = json.loads(json.dumps([x | {"label": y} for x, y in samples]).replace('["t", 1]', '"t"'))
    live, mended = operator.store("directory"), operator.store("directory", "mended")
    job.send(stamped(events[:30], now_ms(), partition=0))
    operator.consume(live, "--model", kind)
    start = now_ms() + 1
    poison = [event | {"label": "poison"} for event in events[30:60]]
    job.send(stamped(poison, start, partition=0) + stamped(events[60:], start + 9, partition=0))
    operator.consume(live | {"model": None})
    listed = json.loads(cli("checkpoints", "--state-dir", live["state_dir"], "--json").stdout)
    clean = [entry["saved_at"] for entry in listed if "poison" not in entry["classes"]]
    assert 0 < len(clean) < len(listed)
    operator.export(live, "--at", iso(start), "--checkpoint", "backup")
    mended["model"] = None  # the backup remembers it
    report = operator.consume(mended, "--load", "backup", "--skip", f"{iso(start)}/{iso(start + 9)}")
    assert report["skipped_labels"] == 30
    good = [({k: v for k, v in e.items() if k != "label"}, e["label"]) for e in events[:30] + events[60:]]
    assert_same(operator.export(mended), taught(kinds()[kind](), good), [x for x, _ in good[:10]])


@one_client
def test_roll_back_bad_late_labels(operator, job):
    operator.with_late_labels()
    events, live, mended = labelled(60), operator.store("directory"), operator.store("directory", "mended")
    operator.send_events(events)
    operator.send_labels(events[:20])
    operator.consume(live, "--default-label", "r", "--learn-when", "label")
    start = now_ms()
    operator.send_labels([{"label": "poison"}] * 20, first=10)
    end = now_ms() + 1
    operator.consume(live, "--default-label", "r")
    operator.send_labels(events[30:], first=30)
    operator.export(live, "--at", iso(start), "--checkpoint", "backup")
    operator.consume(mended, "--default-label", "r", "--load", "backup", "--skip", f"{iso(start)}/{iso(end)}")
    assert_equal_models(operator.export(mended), offline(events[:20] + events[30:]))


@one_client
@each_store
def test_rename_and_merge_classes_with_events_waiting(operator, job, store):
    operator.with_late_labels()
    events, live = labelled(80), operator.store(store)
    flags = ["--rename-class", "pp=p", "--rename-class", "q=queue", "--classes", "p,queue,r"]
    operator.send_events(events)
    operator.send_labels(events[:20] + relabelled(events[20:40], p="pp", r="pp", q="q"))
    operator.consume(live)
    operator.send_labels(events[40:60] + [{"label": "rr"}], first=40)
    assert operator.consume(live, *flags)["rejected_by_cause"] == {"bad_label": 1}
    assert operator.consume(live, *flags)["learned"] == 0
    # A new state has to read the old labels again, and is not told of the renames.
    operator.export(live, "--checkpoint", "backup")
    operator.send_labels(events[20:], first=20)
    for state, more in [(live, []), (operator.store(store, "rebuilt"), ["--load", "backup"])]:
        operator.consume(state, *more)
        assert_equal_models(operator.export(state), offline(relabelled(events, q="queue")))


@one_client
def test_try_a_configuration_beside_the_live_one_and_switch(operator, job):
    events, live = labelled(150), operator.store("directory")
    trial, settings = operator.store("directory", "trial") | {"group": job.state}, ["--feature", "amount=ignore"]
    job.send(events[:100])
    with job.running(**live) as consumer:
        report = operator.consume(trial | {"output_topic": None}, *settings)
        wait_until(lambda: consumer.status()["learned"] == 100)
    assert report["scored"] == consumer.status()["scored"] and report["log_loss"] != consumer.status()["log_loss"]
    assert len(job.read(job.output)) == 100
    job.send(events[100:])
    operator.consume(trial, *settings)
    job.assert_all_predicted()
    assert_equal_models(operator.export(live), offline(events[:100]))
    assert_equal_models(operator.export(trial), offline(events, features={"amount": "ignore"}))
