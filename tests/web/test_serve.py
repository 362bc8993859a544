"""A replica of a model file or a state directory, when that is replaced or damaged."""

import signal

import streamnb
from streamnb._hosting import remember_event_fields, write_atomically
from streamnb.consumers.state.shard import Shard
from streamnb.consumers.state.state_dir import StateDir
from tests.streams import taught
from tools.processes import Process


def saying(label, kind=streamnb.NaiveBayes):
    return taught(kind(), [({"v": 1}, label)])


def prediction(replica):
    return replica.client.post("/predict", json={"v": 1}).raise_for_status().json()["prediction"]


def test_a_damaged_file_leaves_the_last_good_model_serving(tmp_path):
    path = tmp_path / "m"
    saying("old").save(path)
    with Process(tmp_path, "serve", path, "--threshold", 0.5, http=True) as replica:
        replica.until(lambda status: status["ready"])
        path.write_bytes(saying("new").to_bytes()[:-3])
        status = replica.until(lambda status: prediction(replica) == "old" and status["replica"]["is_stale"])
        assert "last good model" in status["warnings"][0]
        metrics = replica.get("/metrics").text
        assert "streamnb_model_stale 1.0" in metrics and "streamnb_model_reload_failures_total 1.0" in metrics
        assert (prediction(replica), replica.get("/readyz").status_code) == ("old", 200)
        write_atomically(path, Shard(saying("new", streamnb.TAN), {}).to_bytes())  # a backup serves as a model
        status = replica.until(lambda status: prediction(replica) == "new" and status["replica"]["loads"] == 2)
        assert (status["warnings"], status["model"]["kind"]) == ([], "tan")
        replica.send_signal(signal.SIGTERM)
        assert replica.ends_with(0).count("last good model") == 1


def test_it_waits_for_a_first_checkpoint_and_writes_nothing(tmp_path):
    store = StateDir(tmp_path / "state")
    with Process(tmp_path, "serve", "--state-dir", store.path, http=True) as replica:
        replica.until(lambda status: "first checkpoint" in "".join(status["warnings"]))
        assert replica.client.post("/predict", json={}).status_code == replica.get("/readyz").status_code == 503
        store.path.mkdir()
        store.save(0, Shard(saying("first"), {}).to_bytes())
        replica.until(lambda status: status["ready"])
        store.save(0, Shard(saying("second"), {}).to_bytes()[:-1])
        replica.until(lambda status: status["replica"]["is_stale"])
        assert prediction(replica) == "first"
        assert sorted(store.path.iterdir()) == store.files()


def test_a_rule_that_the_daemon_does_not_run_is_refused(tmp_path):
    StateDir(tmp_path).save(0, Shard(saying("first"), {}).to_bytes())
    with Process(tmp_path, "serve", "--state-dir", tmp_path, "--budget", 0.1, http=True) as replica:
        assert "does not run this rule" in replica.ends_with(2)


def test_each_model_file_brings_its_own_fields(tmp_path):
    def save(id_field):
        remember_event_fields(model := saying(id_field), id_field=id_field)
        model.save(tmp_path / "m")

    def event_id(replica):
        return replica.client.post("/predict", json={"a": 1, "b": 2}).raise_for_status().json()["event_id"]

    save("a")
    with Process(tmp_path, "serve", tmp_path / "m", http=True) as replica:
        replica.until(lambda status: status["ready"])
        assert event_id(replica) == 1
        save("b")
        replica.until(lambda status: prediction(replica) == "b")
        assert event_id(replica) == 2
