"""The daemon takes its fields from the model that it begins with, and saves how it read the times."""

import datetime

import pytest

import streamnb
from streamnb._hosting import event_fields_of, field_names, remember_event_fields
from streamnb.consumers import Consumer
from tests.simulation.deployment import WORKERS, Deployment
from tests.streams import taught

each_store = pytest.mark.parametrize("store", [{}, WORKERS], ids=["directory", "workers"])
FIELDS = {"label": "kind", "id_field": "ref", "time_field": "tick"}


def learnt_with_fields():
    model = taught(streamnb.NaiveBayes(), [({"v": 1}, "p")])
    remember_event_fields(model, **FIELDS)
    return model


@each_store
def test_a_new_state_has_the_fields_of_the_loaded_model(folder, tmp_path, store):
    learnt_with_fields().save(tmp_path / "m")
    job = Deployment(folder, load=tmp_path / "m", start_at="earliest", **store)
    job.send("events", 0, {"ref": "a", "tick": 5, "v": 2, "kind": "q"})
    job.run()
    saved = job.saved().model
    assert (job.answers()[0]["event_id"], saved.classes_, field_names(saved)) == ("a", ["p", "q"], ["v"])
    assert event_fields_of(saved).items() >= FIELDS.items()


def test_a_saved_state_keeps_its_own(folder, tmp_path):
    job = Deployment(folder)
    job.send("events", 0, {"ref": "a", "label": "q"})
    job.run()
    learnt_with_fields().save(tmp_path / "m")
    job.send("events", 1, {"ref": "b", "label": "q"})
    job.run(load=tmp_path / "m")
    assert (dict(job.saved().model.class_counts), "event_id" in job.answers()[1]) == ({"q": 2}, False)


def test_a_consumer_has_the_fields_of_its_model(folder, monkeypatch):
    ran = []
    monkeypatch.setattr("streamnb.consumers.daemon.daemon.Daemon.run", lambda daemon: ran.append(daemon._options))
    Consumer(learnt_with_fields(), bootstrap_servers="memory", topic="events", state_dir=folder, label="y").run()
    assert (ran[0].label, ran[0].id_field, ran[0].time_field) == ("y", "ref", "tick")


@each_store
@pytest.mark.parametrize("later_key", [0, 1], ids=["same partition", "other partition"])
def test_a_counter_that_reaches_a_date_stays_a_counter_after_a_restart(folder, store, later_key):
    job = Deployment(folder, time_field="tick", **store)
    job.send("events", 0, {"tick": 20_250_099, "label": "p"})
    job.run(streamnb.NaiveBayes(half_life=datetime.timedelta(seconds=100)))
    for second in range(1, 31):
        job.send("events", later_key, {"tick": 20_250_115, "label": "q"}, second)
    job.run()
    assert dict(job.saved().model.class_counts) == pytest.approx({"p": 2**-0.16, "q": 30})
