"""The measures against scikit-learn, what is saved of them, and the warnings that they raise."""

from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics

from streamnb.consumers.monitoring import history, rows, tally
from tests.monitoring.feeding import drawn, feed, new_monitor

RARE, SEVERAL = {"ok": 0.94, "fraud": 0.06}, {"a": 0.4, "b": 0.3, "c": 0.2, "d": 0.1}
SAVED = Path(__file__).parent / "saved" / "v2.scores"


@pytest.mark.parametrize("sharpness", [1, 12])
@pytest.mark.parametrize(("shares", "positive"), [(RARE, "fraud"), (SEVERAL, "c"), (SEVERAL, None)])
def test_the_measures_agree_with_scikit_learn(shares, positive, sharpness):
    pairs = drawn(9321, shares, sharpness)
    report = feed(new_monitor(positive=positive), pairs).report()
    for found, part in [(report, pairs), (report["lifetime"], pairs), (report["recent"], pairs[-1000:])]:
        truth = np.array([label for label, _ in part])
        predicted = np.array([max(said, key=said.get) for _, said in part])
        confidence = np.array([max(said.values()) for _, said in part])
        scores = np.array([said[positive] for _, said in part]) if positive else confidence
        hits, tenths = truth == (positive or predicted), np.minimum(confidence * 10, 9).astype(int)
        gaps = [abs((confidence - (truth == predicted))[tenths == tenth].sum()) for tenth in range(10)]
        assert found["accuracy"] == pytest.approx(metrics.accuracy_score(truth, predicted))
        assert found["macro_f1"] == pytest.approx(metrics.f1_score(truth, predicted, average="macro"))
        assert found["calibration_error"] == pytest.approx(sum(gaps) / len(part))
        for rung in found["coverage"]:
            acted = scores >= rung["threshold"]
            assert rung["share"] == pytest.approx(acted.mean())
            assert rung["precision"] == (pytest.approx(hits[acted].mean()) if acted.any() else None)
        assert ("auc" in found) == bool(positive)
        if positive:
            assert found["auc"] == pytest.approx(metrics.roc_auc_score(hits, scores), abs=3e-4)
            assert found["average_precision"] == pytest.approx(
                metrics.average_precision_score(hits, scores), abs=2e-3
            )


def test_a_rare_class_is_in_focus_unasked():
    pairs = drawn(5000, RARE)
    area = metrics.average_precision_score([y == "fraud" for y, _ in pairs], [said["fraud"] for _, said in pairs])
    focus = feed(new_monitor(), pairs).report()["focus"]
    assert (focus["class"], focus["average_precision"]) == ("fraud", pytest.approx(area, abs=2e-3))
    assert feed(new_monitor(), drawn(500, SEVERAL)).report()["focus"] is None


def test_batches_and_restarts_change_nothing():
    pairs = drawn(3300, RARE)
    whole = feed(new_monitor(positive="fraud"), pairs, at_once=3300).status()
    second = new_monitor(positive="fraud")
    second.restore(0, feed(new_monitor(positive="fraud"), pairs[:1234], at_once=7).sections(0))
    resumed = feed(second, pairs[1234:]).status()
    assert (resumed["learned"], resumed["scored"], resumed["lifetime"]["learned"]) == (2066, 2066, 3300)
    assert (resumed["recent"], resumed["curve"]) == (whole["recent"], whole["curve"])
    for key in ("accuracy", "auc", "coverage", "classes", "confusion"):
        assert resumed["lifetime"][key] == whole[key]


def test_totals_move_with_their_shard_and_go_back_with_it():
    first = feed(feed(new_monitor(), drawn(300, RARE), shard=0), drawn(500, RARE), shard=1)
    saved = first.sections(1)
    feed(first, drawn(40, RARE), shard=1)
    first.drop(0), first.drop(1)
    assert first.report()["lifetime"]["learned"] == 840
    first.restore(1, saved)
    assert (first.report()["scored"], first.report()["lifetime"]["scored"]) == (840, 500)


def test_saved_scores_open_and_follow_a_rename():
    monitor = new_monitor()
    monitor.restore(0, {"scores": SAVED.read_bytes()}, {"d": "c"})
    found = monitor.status()["lifetime"]
    merged = [(label.replace("d", "c"), max(p, key=p.get).replace("d", "c")) for label, p in drawn(200, SEVERAL)]
    assert found["classes"].keys() == {"a", "b", "c"}
    assert found["accuracy"] == pytest.approx(metrics.accuracy_score(*zip(*merged, strict=True)))


def test_scores_of_another_positive_class_are_not_mixed_in():
    monitor = new_monitor(positive="b")
    monitor.restore(0, feed(new_monitor(positive="a"), drawn(500, SEVERAL)).sections(0))
    report = feed(monitor, drawn(300, SEVERAL, seed=1)).report()
    assert (report["lifetime"]["scored"], report["lifetime"]["auc"]) == (800, report["auc"])


def test_wrong_labels_raise_a_warning_that_is_saved_and_passes(caplog):
    monitor = feed(new_monitor(), drawn(20_000, SEVERAL))
    assert not caplog.text
    feed(monitor, [("a", said) for _, said in drawn(2000, SEVERAL, seed=1)])
    restarted = new_monitor()
    restarted.restore(0, monitor.sections(0))
    assert "log loss has risen" in restarted.status()["warnings"][0]
    assert restarted.status()["quality_has_fallen"]
    assert not feed(restarted, drawn(2000, SEVERAL, seed=2)).status()["quality_has_fallen"]


def test_a_rare_class_that_is_missed_raises_a_warning():
    monitor = feed(new_monitor(), drawn(10_000, RARE))
    status = feed(monitor, [(label, {"ok": 0.9, "fraud": 0.1}) for label, _ in drawn(2000, RARE)]).status()
    assert any("recall of 'fraud' has fallen to 0%" in warning for warning in status["warnings"])
    assert status["recent"]["classes"]["fraud"]["recall"] == 0 < status["classes"]["fraud"]["recall"]


def test_a_class_that_a_new_model_answered_for_everything_raises_none():
    labels = ["books" if i % 10 == 0 else "food" for i in range(2000)]
    monitor = feed(new_monitor(), [(label, {"books": 0.6, "food": 0.4}) for label in labels[:1000]])
    later = [(label, {"books": 0.6 * (i % 40 == 0), "food": 0.4}) for i, label in enumerate(labels[1000:])]
    status = feed(monitor, later).status()
    assert status["recent"]["classes"]["books"]["recall"] == 0.25 and not status["warnings"]


def test_endless_classes_take_bounded_room(monkeypatch):
    monkeypatch.setattr(rows, "MAX_NAMES", 50)
    monkeypatch.setattr(tally, "_MAX_CONFUSIONS", 40)
    monitor = feed(new_monitor(), [(f"c{i}", {f"c{i + 1}": 1.0}) for i in range(20_000)])
    assert (monitor.report()["scored"], len(monitor.report()["classes"])) == (20_000, 51)
    assert len(monitor.sections(0)["scores"]) < 5000


def test_an_outage_and_silence_show_no_traffic(monkeypatch):
    now = [100.0]
    monkeypatch.setattr(history.History, "seconds", lambda self: now[0])
    monitor = new_monitor()
    for _ in range(8):
        now[0] += 1
        monitor.events += 50
        monitor.note_broker(7, None)
    assert (monitor.status()["events_per_second"], monitor.status()["lag"]) == (50, 7)
    monitor.note_broker(0, "down")
    status = monitor.status()
    assert (status["events_per_second"], status["lag"], status["outage"]["detail"]) == (0, None, "down")
    monitor.note_broker(0, None)
    now[0] += 6
    assert monitor.status()["events_per_second"] == 0
    assert monitor.status()["lag"] is None  # it has not been measured for too long
