"""Decisions in the daemon, together with late labels, workers, renames and backups."""

import itertools

import pytest

import streamnb
from streamnb.consumers.options import instant
from streamnb.consumers.state.state_dir import StateDir
from tests.simulation.deployment import LATE, WORKERS, Deployment, payments
from tests.streams import taught

RULES = [{"budget": 0.1}, {"target_precision": 0.8}]
each_rule = pytest.mark.parametrize("rule", RULES, ids=lambda rule: next(iter(rule)))


def acted_on(deployment, rows):
    """The labels of those."""
    answers = deployment.answers()
    return [label for number, _, label in rows if answers[number]["act"]]


def assert_kept(rule, deployment, rows):
    acted = acted_on(deployment, rows)
    if "budget" in rule:
        assert len(acted) / len(rows) == pytest.approx(0.1, abs=0.03)
    else:
        assert len(acted) / len(rows) > 0.1 and acted.count("fraud") / len(acted) == pytest.approx(0.82, abs=0.08)


@pytest.mark.parametrize("learn_when", ["label", "wait-ends"])
def test_a_target_precision_counts_silence_and_is_not_flattered_by_quick_reports(folder, learn_when):
    rule, rows = {"target_precision": 0.8}, list(payments(3000))
    late = LATE | {"label_wait": 300, "default_label": "ok", "learn_when": learn_when}
    deployment = Deployment(folder, **late, **rule, positive="fraud")
    for number, event, label in rows:
        deployment.send("events", number, event)
        if label == "fraud":
            deployment.send("labels", number, {"label": label}, number + 1)
    deployment.run(taught(streamnb.NaiveBayes(), [row[1:] for row in payments(2000, 9000)]), start_at="earliest")
    assert acted_on(deployment, rows[:300]) == []
    assert_kept(rule, deployment, rows[1500:])


@each_rule
def test_a_rule_goes_on_as_workers_join_and_leave(folder, rule):
    deployment = Deployment(folder, 4, **WORKERS, **rule, positive="fraud")

    def work(workers, first, size):
        rows = list(payments(size, first))
        for _ in range(40):
            for worker in workers:
                worker.turn()
        thresholds = [worker.daemon.monitor.status()["rule"]["threshold"] for worker in workers]
        deployment.send_labelled(rows)
        while len(deployment.answers()) < first + size:
            for worker in workers:
                worker.turn()
        assert all(worker.daemon.monitor.events for worker in workers)
        return rows, thresholds

    first = deployment.start()
    work([first], 0, 1500)
    learnt = first.daemon.monitor.status()["rule"]["threshold"]
    second = deployment.start()
    rows, thresholds = work([first, second], 1500, 1000)
    assert learnt is not None and thresholds == pytest.approx([learnt, learnt], abs=0.05)
    assert_kept(rule, deployment, rows)
    first.daemon.stop()
    first.run()
    rows, thresholds = work([second], 2500, 1000)
    assert None not in thresholds
    assert_kept(rule, deployment, rows)
    assert second.daemon.monitor.report()["lifetime"]["learned"] == 3500


@each_rule
@pytest.mark.parametrize("change", ["rename", "restore", "to workers", "from workers"])
def test_a_rule_keeps_its_history(folder, rule, change):
    deployment = Deployment(folder, **(WORKERS if change == "from workers" else {}), **rule, positive="fraud")
    deployment.send_labelled(payments(1000))
    before = deployment.start(until_end=True)
    before.run()
    (backup := folder / "backup").write_bytes(deployment.saved().to_bytes())
    (elsewhere := folder / "elsewhere").mkdir()
    changes = {
        "rename": {"rename_class": "fraud=scam", "positive": "scam"},
        "to workers": WORKERS | {"load": backup},
    }.get(change, {"load": backup, "state_dir": elsewhere, "state_topic": None})
    after = deployment.start(until_end=True, **changes)
    after.run()
    first, second = (process.daemon.monitor.status()["rule"] for process in (before, after))
    assert first == second and first["threshold"] is not None
    if change != "rename":
        deployment.send_labelled(payments(2, 1000))
        assert deployment.run(**changes)["lifetime"]["learned"] == 1002


def test_an_answer_names_the_last_checkpoint_before_it(folder):
    deployment = Deployment(folder, 1, reasons=1, checkpoint_interval="1h")
    for first in (0, 50, 100):
        deployment.send_labelled(payments(50, first))
        deployment.run()
        deployment.cluster.clock.sleep(600.0007)
    for number, answer in deployment.answers().items():
        named = StateDir(folder).load(instant(answer["checkpoint"], "checkpoint"))
        assert sum(named.model.class_counts.values()) == number // 50 * 50


@pytest.mark.parametrize("store", [{}, WORKERS], ids=["alone", "workers"])
def test_a_calibrated_model_takes_late_labels_and_their_corrections(folder, store):
    deployment = Deployment(folder, **LATE, **store, default_label="ok", positive="fraud", threshold=0.5)
    rows = list(payments(600))
    for part in (rows[:300], rows[300:]):
        for number, event, label in part:
            deployment.send("events", number, event)
            if number % 10 == 0:
                deployment.send("labels", number, {"label": "mistake"}, number + 1)
            if number % 10 == 0 or label == "fraud":
                deployment.send("labels", number, {"label": label}, number + 1)
        deployment.run(streamnb.CalibratedNB())
    deployment.end_all_waits()
    deployment.run(streamnb.CalibratedNB())
    labels = [label for *_, label in rows]
    assert dict(deployment.saved().model.class_counts) == {label: labels.count(label) for label in labels}
    acted = acted_on(deployment, rows[300:])
    assert acted.count("fraud") > 0.7 * max(len(acted), labels[300:].count("fraud") / 2)


def test_the_repeat_baseline_goes_on_through_restarts(folder):
    deployment, rows = Deployment(folder, 1), list(payments(60))
    for first in range(0, 60, 6):
        deployment.send_labelled(rows[first : first + 6])
        report = deployment.run()
    repeats = [before[2] == after[2] for before, after in itertools.pairwise(rows)]
    assert report["lifetime"]["repeat_baseline"] == pytest.approx(sum(repeats) / 59)
