"""Replicas follow a running daemon, and decisions outlast a restart."""

import json

import pytest

import streamnb
from tests.broker.cluster import labelled, offline, one_client
from tests.web.site import assert_only_reads
from tools.processes import Process, wait_until


@pytest.mark.parametrize("store", ["directory", "topic"])
def test_a_replica_follows_the_daemon_and_fails_no_request(job, store):
    events = [event | {"n": i} for i, event in enumerate(labelled(900))]
    plain = [{key: value for key, value in event.items() if key != "n"} for event in events]
    source = ["--state-dir", job.options["state_dir"]]
    if store == "topic":
        job.as_workers()
        source = ["--bootstrap-servers", job.servers, "--state-topic", job.state, "--client", job.client]
    job.send(events[:300])
    with job.running(id_field="n", budget=0.3) as consumer:
        wait_until(lambda: consumer.status()["learned"] == 300)
        with Process(job.folder, "serve", *source, "--budget", 0.3, "--reasons", 2, http=True) as replica:
            replica.until(lambda status: status["ready"])

            def answers_while_learning(count):
                answers = replica.client.post("/predict", json=events[:40]).raise_for_status().json()
                return replica.get("/status").json()["lifetime"]["learned"] == count and answers

            for end in (600, 900):
                job.send(events[end - 300 : end])
                wait_until(lambda end=end: answers_while_learning(end))
            answers, expected = answers_while_learning(900), offline(plain)
            for event, answer in zip(plain, answers, strict=False):
                features = {key: value for key, value in event.items() if key != "label"}
                assert answer["probabilities"] == pytest.approx(expected.predict_proba_one(features))
            assert [answer["event_id"] for answer in answers] == list(range(40))
            assert {(answer["act"], "reasons" in answer) for answer in answers} == {(True, True), (False, False)}
            assert replica.get("/status").json()["replica"]["loads"] >= 3
    job.assert_learnt(plain)


def test_a_restart_changes_no_decision_and_keeps_the_scores(job, tmp_path):
    events, rule = labelled(600), {"positive": "q", "budget": 0.2, "top": 1, "reasons": 2}

    def send(part):
        job.send([(event, {"partition": 0}) for event in part])

    send(events[:400])
    job.run_to_end(**rule)
    send(events[400:])
    second = job.run_to_end(**rule)
    whole = job.run_to_end(streamnb.NaiveBayes(), state_dir=tmp_path / "other", group="other" + job.topic, **rule)
    assert (second["learned"], second["lifetime"]["learned"]) == (200, 600)
    for key in ("accuracy", "auc", "acted", "log_loss", "repeat_baseline"):
        assert second["lifetime"][key] == pytest.approx(whole[key])
        assert second["recent"][key] == pytest.approx(whole["recent"][key])
    by_id = {}
    for message in job.read(job.output):
        answer = json.loads(message.value())
        by_id.setdefault(answer["id"], []).append(answer)
        assert len(answer["probabilities"]) <= 1
        assert bool(answer.get("checkpoint")) == answer["act"] == ("reasons" in answer)
    assert len(by_id) == 600
    assert all(first["act"] == again["act"] for first, again in by_id.values())
    assert whole["acted"]["share"] == pytest.approx(0.2, abs=0.03)


@one_client
def test_the_daemon_opens_no_route_that_writes(job):
    with Process(job.folder, *job.flags(), http=True) as daemon:
        daemon.until(lambda status: status["ready"])
        assert_only_reads(daemon.client)
