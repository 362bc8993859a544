"""Both clients keep the port's promises."""

import socket
import threading
import time

import pytest

from streamnb.consumers.errors import Interruption
from streamnb.consumers.kafka import ports
from streamnb.consumers.kafka.confluent.consumer import Consumer
from streamnb.consumers.kafka.confluent.source import Source
from streamnb.consumers.records import Partition, Record
from tests.broker.rights import grant, log_in
from tools.processes import wait_until


def first_records(source, partition):
    source.read_from({partition: 0})
    return wait_until(lambda: [record for batch in source.poll(0.2) for record in batch.records], 20)


def test_a_record_has_its_headers_and_may_have_no_time(job):
    job.send([(b"v", {"partition": 0, "key": b"k", "timestamp": 5000, "headers": [("a", b"1"), ("a", None)]})])
    job.send([(None, {"partition": 1, "key": None, "timestamp": -1})])
    with job.connected() as client:
        (full,), (bare,) = (first_records(client.source(None), Partition(job.topic, n)) for n in (0, 1))
    assert full == Record(0, b"k", b"v", 5000, [("a", b"1"), ("a", None)])
    assert (bare.offset, bare.key, bare.value, bare.timestamp, bool(bare.headers)) == (0, None, None, -1, False)


def test_offsets_for_a_time(job):
    now = int(time.time()) * 1000
    job.send([(b"", {"partition": n, "timestamp": now - age}) for n, age in [(0, 30), (0, 20), (0, 10), (1, 30)]])
    with job.connected() as client:
        partitions = client.topic(job.topic).partitions[:3]
        for moment, expected in [(-5, [0, 0, 0]), (now - 20, [1, 1, 0]), (now - 19, [2, 1, 0]), (now, [3, 1, 0])]:
            assert client.offsets_at(partitions, moment) == dict(zip(partitions, expected, strict=True))


def test_a_group_takes_offsets_from_outside_only_while_it_has_no_members(job):
    with job.connected() as client:
        partitions = client.topic(job.topic).partitions
        assert client.committed(job.state, partitions) == {}
        outsider, member = client.source(job.state), client.source(job.state)
        assert outsider.commit({partitions[0]: 0, partitions[1]: 7}, "mine")
        member.subscribe([job.topic])
        wait_until(lambda: member.poll(0.1) or member.take_assignment())
        assert not outsider.commit({partitions[1]: 8})
        assert member.commit({partitions[2]: 9})
        assert client.committed(job.state, partitions) == dict(
            zip(partitions, [(0, "mine"), (7, "mine"), (9, "")], strict=False)
        )


def test_a_members_commit_that_nobody_answers_is_left_behind(monkeypatch):
    def is_committing():
        return any(thread.name == "streamnb-commit" for thread in threading.enumerate())

    monkeypatch.setattr(ports, "REQUEST_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        settings = {"bootstrap.servers": f"127.0.0.1:{mute.getsockname()[1]}", "log_level": 0}
        consumer = Consumer(settings | {"group.id": "group", "session.timeout.ms": 2000})
        member = Source(consumer, "group", None)
        member.subscribe(["events"])
        with pytest.raises(Interruption, match="coordinator"):
            member.commit({Partition("events", 0): 1})
        consumer.close()
        assert is_committing()
        wait_until(lambda: not is_committing())
    with pytest.raises(RuntimeError, match="closed"):
        consumer.poll(0)


def test_a_setting_or_a_number_of_replicas_that_the_cluster_refuses(local_job):
    with local_job.connected() as client:
        assert client.broker_count() == 1
        for settings, replicas in [({"segment.ms": "never"}, -1), ({}, 3)]:
            with pytest.raises(ports.Refused):
                client.create_topic(local_job.state, settings, replicas)
        for _ in range(2):
            client.create_topic(local_job.state, {"segment.ms": "5000"}, 1)
        assert client.topic(local_job.state)[2:] == (1, 1)
        assert client.topic_settings(local_job.state)["segment.ms"] == "5000"


def test_reading_needs_no_group_and_what_is_denied_says_so(local_job, broker):
    job, partition = local_job, Partition(local_job.topic, 0)
    job.send([b"event"])
    grant(job, "Topic", job.topic, "Read")
    log_in(job, broker)
    with job.connected() as client:
        source = client.source(job.state)
        assert first_records(source, partition)[0].value == b"event"
        assert client.topic_settings(job.topic) == {}
        for denied in (
            lambda: source.commit({partition: 1}),
            lambda: client.committed(job.state, [partition]),
        ):
            with pytest.raises(ports.Denied, match=f"{job.state}.*right on the group"):
                denied()
        for denied in (lambda: client.topic(job.output), lambda: client.create_topic(job.output, {})):
            with pytest.raises(ports.Denied, match=f"{job.output}.*right on the topic"):
                denied()


@pytest.mark.parametrize(
    ("client", "settings"),
    [
        ("kafka-python", {"request_timeout_ms": "60000"}),
        ("kafka-python", {"request_timeout_ms": "120000", "linger_ms": "20"}),
        ("kafka-python", {"delivery_timeout_ms": "10000"}),
        ("confluent", {"request.timeout.ms": "60000", "max.poll.interval.ms": "20000"}),
    ],
)
def test_our_timeouts_give_way_to_the_users(job, settings):
    job.client_settings = settings
    job.send([{"v": 1, "label": "a"}])
    assert job.run_to_end()["learned"] == 1
    job.assert_all_predicted()
