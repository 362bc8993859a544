"""Whatever fails, each event is learnt once and predicted at least once."""

import errno
import json
import os
import random
import resource
import signal
import time

import confluent_kafka as confluent
import pytest

import streamnb
from streamnb.consumers import ConsumerError
from streamnb.consumers.kafka import ports
from streamnb.consumers.state.state_dir import StateDir
from tests.broker.cluster import labelled, one_client, slow_on, turn_until
from tests.broker.faults import Crash, connecting_with, crash
from tools.processes import wait_until


@slow_on("confluent")
def test_twenty_kills(job):
    rng = random.Random(0)
    with job.trickling(lambda seed: labelled(100, seed)) as events:
        for kill in range(20):
            daemon = job.spawn(http=True, checkpoint_interval="30ms")
            daemon.until(lambda status: status["ready"])
            if kill % 5 == 0:  # on a slow machine every kill could come before the first checkpoint
                saved = job.exported().class_counts
                wait_until(lambda saved=saved: job.exported().class_counts != saved)
            time.sleep(rng.uniform(0, 0.4))
            daemon.kill()
            assert daemon.wait() == -signal.SIGKILL
    assert job.run_to_end()["events"] < len(events)
    job.assert_learnt(events)
    job.assert_all_predicted()


@pytest.mark.parametrize(("step", "repeated"), [("send", 50), ("fsync", 50), ("replace", 50), ("commit", 0)])
def test_a_crash_at_each_step_of_a_checkpoint(job, monkeypatch, step, repeated):
    """Two of the steps are the client's, and two the file system's."""
    events = labelled(100)
    job.send(events[:50])
    job.run_to_end()
    job.send(events[50:])
    with monkeypatch.context() as patch, pytest.raises(Crash):
        if hasattr(os, step):
            patch.setattr(os, step, crash)
        job.daemon(connect=connecting_with(**{step: crash}), until_end=True, checkpoint_interval="1h").run()
    assert job.run_to_end()["events"] == repeated
    job.assert_learnt(events)
    job.assert_all_predicted()


@slow_on("kafka-python")
def test_an_outage_is_waited_out(local_job, broker):
    job, events = local_job, labelled(30_000)
    job.send(events[:29_000])
    daemon = job.spawn(http=True, stall_timeout="30s")
    daemon.until(lambda status: status["events"] > 0)
    broker.kill()
    try:
        status = daemon.until(lambda status: not status["ready"])
        assert status["healthy"]
        assert daemon.get("/readyz").status_code == 503
    finally:
        broker.start()
    job.send(events[29_000:])
    daemon.until(lambda status: status["ready"] and status["lag"] == 0 and status["events"] >= 30_000)
    daemon.send_signal(signal.SIGINT)
    daemon.ends_with(0)
    job.run_to_end()
    job.assert_learnt(events)
    job.assert_all_predicted()


@slow_on("confluent")
def test_sends_that_time_out_take_it_back_to_the_checkpoint(local_job, broker):
    job, events = local_job, labelled(200)
    job.send(events)
    job.client_settings = {job.spelt("delivery.timeout.ms"): 2000}
    sends, closed = [], []

    def lose_the_broker_at_first(send, *arguments):
        if not sends:
            broker.kill()
        sends.append(send(*arguments))

    connect = connecting_with(send=lose_the_broker_at_first, close=lambda close: closed.append(close()))
    daemon = job.daemon(connect=connect)
    try:
        turn_until(daemon, lambda: closed)
        assert not job.exported().classes_
    finally:
        broker.start()
    turn_until(daemon, lambda: sum(job.exported().class_counts.values()) == 200)
    assert daemon.monitor.status()["events"] > 200
    job.assert_learnt(events)
    job.assert_all_predicted()


def test_sends_that_the_broker_refuses_stop_it_before_the_checkpoint(job):
    job.send(events := labelled(50))
    job.create(job.labels, config={"message.timestamp.before.max.ms": "0"})
    with pytest.raises(ConsumerError, match="a send failed"):
        job.run_to_end(output_topic=job.labels, client_settings={job.spelt("linger.ms"): 50})
    assert job.run_to_end()["events"] == 50
    job.assert_learnt(events)


def test_a_full_disk(job):
    events = labelled(100)
    job.send(events[:50])
    daemon = job.spawn(http=True)
    daemon.until(lambda status: status["events"] == 50)
    # The kernel then refuses the write halfway, as it does on a full disk.
    resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (1500, 1500))
    job.send(events[50:])
    assert f"cannot save a checkpoint in {job.folder}/state: {os.strerror(errno.EFBIG)}" in daemon.ends_with(1)
    job.run_to_end()
    job.assert_learnt(events)
    job.assert_all_predicted()


def test_a_damaged_checkpoint_falls_back_and_none_left_is_an_error(job):
    events = labelled(100)
    for part in (events[:50], events[50:]):
        job.send(part)
        job.run_to_end(checkpoint_interval="1h")
    newest = max((job.folder / "state").glob("*.shard"))
    newest.write_bytes(newest.read_bytes()[:-9])
    assert job.run_to_end()["events"] == 50
    job.assert_learnt(events)
    for file in (job.folder / "state").glob("*.shard"):
        file.write_bytes(b"")
    with pytest.raises(ConsumerError, match="every checkpoint"):
        job.run_to_end()


def test_a_second_process_is_refused(job):
    with StateDir(job.folder / "state").locked():
        assert "another process" in job.spawn().ends_with(1)


def test_which_settings_may_change_on_a_restart(job):
    job.send(events := labelled(50))
    job.run_to_end(streamnb.NaiveBayes(max_tokens=500))
    for settings, options, named in [
        ({"max_tokens": 400}, {}, "max_tokens is 500 in one and 400"),
        ({"half_life": 10}, {}, "half_life"),
        ({"features": {"amount": "lognormal"}}, {}, "features"),
        ({}, {"label": "other"}, "--label was 'label' and is now 'other'"),
    ]:
        with pytest.raises(ConsumerError, match=named):
            job.run_to_end(streamnb.NaiveBayes(**settings), **options)
    with pytest.raises(ConsumerError, match="'gaussian'"):
        job.run_to_end(streamnb.GaussianNB())
    allowed = {"alpha": 0.1, "max_tokens": 600, "features": {"user": "ignore"}}
    job.run_to_end(streamnb.NaiveBayes(**allowed))
    job.assert_learnt(events, **allowed)


@pytest.mark.parametrize("cause", ["retention", "re-created"])
def test_a_gap_stops_it_until_it_is_accepted(job, cause):
    events = labelled(120)
    job.send(events[:40])
    job.run_to_end()
    if cause == "retention":
        job.send(events[40:80])
        for done in job.admin.delete_records(
            [confluent.TopicPartition(job.topic, n, 20) for n in range(4)]
        ).values():
            done.result()
    else:
        job.delete(job.topic)
        job.create(job.topic)
    job.send(events[80:])
    with pytest.raises(ConsumerError, match=f"{cause}.*--accept-gap"):
        job.run_to_end()
    job.run_to_end(accept_gap=True)
    job.assert_learnt(events[:40] + events[80:])


def test_a_topic_re_created_under_a_running_daemon_stops_it(job):
    job.send(events := labelled(40))
    daemon = job.spawn()
    job.wait_until_learnt(40)
    daemon.send_signal(signal.SIGSTOP)
    job.delete(job.topic)
    job.create(job.topic)
    job.send(labelled(400, seed=1))
    daemon.send_signal(signal.SIGCONT)
    assert "re-created" in daemon.ends_with(1)
    job.assert_learnt(events)


def test_records_of_a_re_created_topic_never_reach_a_checkpoint(job):
    """The topic is swapped between two turns, the second of which only saves."""
    job.send(labelled(8))
    daemon = job.daemon(checkpoint_interval="1h")
    turn_until(daemon, lambda: daemon.monitor.status()["events"])
    job.delete(job.topic)
    job.create(job.topic)
    daemon.stop()
    assert daemon.turn()
    assert not job.exported().classes_


@one_client
def test_a_broker_that_gains_topic_ids_has_not_re_created_its_topics(job):
    def without_an_id(topic, name):
        return (found := topic(name)) and found._replace(id=ports.UNKNOWN_ID)

    events = labelled(90)
    for start, hooks in [(0, {"topic": without_an_id}), (30, {}), (60, {"topic": without_an_id})]:
        job.send(events[start : start + 30])
        assert job.daemon(connect=connecting_with(**hooks), until_end=True).run()["events"] == 30
    job.assert_learnt(events)
    job.delete(job.topic)
    job.create(job.topic)
    job.send(labelled(200))
    with pytest.raises(ConsumerError, match="re-created"):  # the id that it once saw was kept
        job.run_to_end()


@one_client
def test_a_slow_but_working_daemon_is_not_stalled_and_saves_as_it_goes(job):
    job.send([(event, {"partition": 0}) for event in labelled(40)], settings={"linger.ms": 200})
    saved = set()

    def slowly(data):
        time.sleep(0.15)
        saved.add(sum(job.exported().class_counts.values()))
        return json.loads(data)

    assert job.run_to_end(decoder=slowly, stall_timeout="4s")["learned"] == 40
    assert len(saved) > 3


def test_the_lag_of_a_daemon_that_is_stuck_in_its_decoder_is_unknown(job):
    (job.folder / "stuck.py").write_text("import time\ndef decode(data): time.sleep(100)")
    daemon = job.spawn(http=True, decoder="stuck:decode")
    daemon.until(lambda status: status["lag"] == 0)
    job.send(labelled(5))
    assert daemon.until(lambda status: status["lag"] is None)["outage"] is None


def test_a_stalled_daemon_fails_its_health_check_and_exits(job):
    job.send(labelled(5))
    (job.folder / "stuck.py").write_text("import time\ndef decode(data): time.sleep(100)")
    daemon = job.spawn(http=True, decoder="stuck:decode", stall_timeout="3s")
    wait_until(lambda: (response := daemon.get("/healthz")) is not None and response.status_code == 503)
    assert "no progress" in daemon.ends_with(1)
