"""Whatever fails, each event is learnt once and predicted at least once."""

import errno
import os
import random
import resource
import signal
import time
import unittest.mock

import confluent_kafka as confluent
import pytest

import streamnb
from streamnb.consumers import ConsumerError
from streamnb.consumers.daemon.outbox import Outbox
from streamnb.consumers.daemon.session import Session
from streamnb.consumers.kafka import confluent as confluent_port
from streamnb.consumers.kafka import kafka_python, ports
from streamnb.consumers.state.state_dir import StateDir
from tests.broker.cluster import labelled
from tools.processes import wait_until

ADAPTERS = {"kafka-python": kafka_python.source, "confluent": confluent_port.source}


def test_twenty_kills(job):
    rng = random.Random(0)
    with job.trickling(lambda seed: labelled(100, seed)) as events:
        for _ in range(20):
            daemon = job.spawn(checkpoint_interval="30ms")
            wait_until(lambda daemon=daemon: "reading" in daemon.output)
            time.sleep(rng.uniform(0, 0.4))
            daemon.kill()
            assert daemon.wait() == -signal.SIGKILL
    assert job.run_to_end()["events"] < len(events)
    job.assert_learnt(events)
    job.assert_all_predicted()


class Crash(BaseException):
    pass


@pytest.mark.parametrize(("step", "repeated"), [("flush", 50), ("fsync", 50), ("rename", 50), ("commit", 0)])
def test_a_crash_at_each_step_of_a_checkpoint(job, monkeypatch, step, repeated):
    events = labelled(100)
    job.send(events[:50])
    job.run_to_end()
    job.send(events[50:])
    owner, name = {
        "flush": (Outbox, "flush"),
        "fsync": (os, "fsync"),
        "rename": (os, "replace"),
        "commit": (ADAPTERS[job.client].Source, "commit"),
    }[step]

    def crash(*arguments):
        raise Crash

    with monkeypatch.context() as patch, pytest.raises(Crash):
        patch.setattr(owner, name, crash)
        job.run_to_end(checkpoint_interval="1h")
    assert job.run_to_end()["events"] == repeated
    job.assert_learnt(events)
    job.assert_all_predicted()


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


def test_sends_that_time_out_take_it_back_to_the_checkpoint(local_job, broker, monkeypatch, caplog):
    job, events = local_job, labelled(200)
    job.send(events)
    monkeypatch.setattr(ports, "DELIVERY_SECONDS", 2)
    job.client_settings = {"request_timeout_ms": 1500} if job.client == "kafka-python" else {}
    killed = []

    def decode_then_lose_the_broker(data):
        if not killed:
            killed.append(broker.kill())
        return streamnb.consumers.events.decoding.parse_json(data)

    with job.running(decoder=decode_then_lose_the_broker) as consumer:
        try:
            wait_until(lambda: "a send failed" in caplog.text)
            assert not job.exported().classes_
        finally:
            broker.start()
        wait_until(lambda: sum(job.exported().class_counts.values()) == 200)
    assert consumer.status()["events"] > 200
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
        ({}, {"label": "other"}, "--label is 'label'"),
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
        job.admin.delete_topics([job.topic])[job.topic].result()
        job.create(job.topic)
    job.send(events[80:])
    with pytest.raises(ConsumerError, match=f"{cause}.*--accept-gap"):
        job.run_to_end()
    job.run_to_end(accept_gap=True)
    job.assert_learnt(events[:40] + events[80:])


def test_a_topic_re_created_under_a_running_daemon_stops_it(job):
    job.send(events := labelled(40))
    daemon = job.spawn()
    wait_until(lambda: "reading" in daemon.output and sum(job.exported().class_counts.values()) == 40)
    daemon.send_signal(signal.SIGSTOP)
    job.admin.delete_topics([job.topic])[job.topic].result()
    job.create(job.topic)
    job.send(labelled(400, seed=1))
    daemon.send_signal(signal.SIGCONT)
    assert "re-created" in daemon.ends_with(1)
    job.assert_learnt(events)


def test_records_of_a_re_created_topic_never_reach_a_checkpoint(job):
    """The topic is swapped between a poll and the checkpoint, with no probe in between."""
    job.send([(event, {"partition": 0}) for event in labelled(8)])
    swapped = []

    def decode_and_swap_the_topic(data):
        if not swapped:
            swapped.append(job.admin.delete_topics([job.topic])[job.topic].result())
            job.create(job.topic)
            consumer.stop()
        return streamnb.consumers.events.decoding.parse_json(data)

    consumer = job.consumer(decoder=decode_and_swap_the_topic, checkpoint_interval="1h")
    with unittest.mock.patch.object(Session, "_probe"):
        assert consumer.run()["events"] > 0
    assert not job.exported().classes_


def test_a_stalled_daemon_fails_its_health_check_and_exits(job):
    job.send(labelled(5))
    (job.folder / "stuck.py").write_text("import time\ndef decode(data): time.sleep(100)")
    daemon = job.spawn(http=True, decoder="stuck:decode", stall_timeout="3s")
    wait_until(lambda: (response := daemon.get("/healthz")) is not None and response.status_code == 503)
    assert "no progress" in daemon.ends_with(1)
