"""What the options of late labels do in a whole daemon."""

import tempfile

import pytest

import streamnb
from streamnb._hosting import kinds
from streamnb.consumers import Consumer, ConsumerError
from streamnb.consumers.options import iso_time
from tests.simulation.deployment import LATE, WORKERS, Deployment, payments
from tests.simulation.process import Process
from tests.simulation.traffic import START, WAIT
from tests.streams import taught


@pytest.mark.parametrize("kind", kinds().values(), ids=kinds())
def test_every_model_learns_only_the_final_label_when_the_wait_ends(folder, kind):
    deployment = Deployment(folder, **LATE, learn_when="wait-ends")
    deployment.send("events", 0, {"v": 1})
    deployment.send("labels", 0, {"label": "first"}, 1)
    assert deployment.run(kind())["learned"] == 0
    deployment.send("labels", 0, {"label": "final"}, 2)
    deployment.end_all_waits()
    deployment.run(kind())
    assert dict(deployment.saved().model.class_counts) == {"final": 1}


@pytest.mark.parametrize("store", [{}, WORKERS], ids=["alone", "workers"])
def test_silence_confirms_under_a_new_name_and_not_for_a_skipped_label(folder, store):
    deployment = Deployment(folder, **LATE, **store, silence_confirms=True)
    for key in range(4):
        deployment.send("events", key, {"v": 1}, 0)
    deployment.run(taught(streamnb.NaiveBayes(), [({"v": 1}, "old")]), start_at="earliest")
    for key, seconds in [(0, 2), (1, 6)]:
        deployment.send("labels", key, {"label": "bad"}, seconds)
    deployment.end_all_waits()
    spans = [f"{iso_time(START + at)}/{iso_time(START + at + 1)}" for at in (2, 6)]
    report = deployment.run(rename_class="old=new", skip=spans)
    assert (report["late_labels"]["confirmed"], report["skipped_labels"], report["accuracy"]) == (2, 2, 1)
    assert dict(deployment.saved().model.class_counts) == {"new": 3}


def test_a_default_that_is_none_of_the_classes_is_refused(folder):
    with pytest.raises(ValueError, match="--default-label 'ok' is not one of --classes"):
        Deployment(folder, **LATE, default_label="ok", classes="fraud,okay").run()


@pytest.mark.parametrize("place", ["state", "given", "temporary"])
def test_where_the_waiting_records_are(tmp_path, monkeypatch, place):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    chosen = {"state": {}, "given": {"spill_dir": tmp_path / "given"}, "temporary": WORKERS}[place]
    deployment = Deployment(tmp_path / "state", **LATE, **chosen)
    deployment.send("events", 0, {"v": 1})
    process = Process(deployment.cluster, deployment.rng, streamnb.NaiveBayes(), deployment.options)

    def places():
        return {store.relative_to(tmp_path).parts[0] for store in tmp_path.glob("**/waiting-*/waiting.sqlite")}

    while not deployment.answers():
        process.turn()
    assert places() == {place}
    process.daemon.stop()
    process.run()
    assert places() == {place} - {"temporary"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (LATE | {"silence_confirms": True, "default_label": False}, "give one"),
        (LATE | {"learn_when": "later"}, "label or wait-ends"),
        ({"silence_confirms": True}, "--silence-confirms needs --label-topic"),
        ({"learn_when": "wait-ends"}, "--learn-when needs --label-topic"),
        ({"spill_dir": "somewhere"}, "--spill-dir needs --label-topic"),
        ({"label_decoder": bytes.decode}, "--label-decoder needs --label-topic"),
        ({"skip": "2026-01-02"}, "FROM/TO"),
        ({"skip": "2026-01-02/2026-01-01"}, "must end after"),
    ],
)
def test_options_that_do_not_go_together(options, message):
    with pytest.raises(ValueError, match=message):
        Consumer(streamnb.NaiveBayes(), bootstrap_servers="memory", topic="events", state_dir="unused", **options)


def reported_late(deployment, size, delay):
    for number, event, label in payments(size):
        deployment.send("events", number, event)
        if label == "fraud":
            deployment.send("labels", number, {"label": label}, number + delay)


@pytest.mark.parametrize("store", [{}, WORKERS], ids=["alone", "workers"])
@pytest.mark.parametrize("delay", [WAIT + 1, 20 * WAIT])
def test_it_stops_if_most_labels_come_after_the_wait(folder, store, delay):
    deployment = Deployment(folder, **LATE, **store, default_label="ok")
    reported_late(deployment, 600, delay)
    with pytest.raises(ConsumerError, match="lengthen --label-wait"):
        deployment.run()
    assert deployment.run(max_reject_share=1)["late_labels"]["too_late"] > 50


def test_labels_for_events_that_were_never_read_do_not_stop_it(folder):
    deployment = Deployment(folder, **LATE, default_label="ok")
    reported_late(deployment, 300, 5)
    for number in range(300):
        deployment.send("labels", 1000 + number, {"label": "fraud"}, 310)
    deployment.end_all_waits()
    counted = deployment.run()["late_labels"]
    assert (counted["unmatched"], counted["too_late"]) == (300, 0)
