"""Clusters other than the usual healthy node."""

import contextlib
import signal

import pytest

from tests.broker.cluster import Job, in_a_thread, labelled, turn_until
from tests.broker.faults import connecting_with
from tests.conftest import unavailable
from tools.broker import Broker, cluster
from tools.java import MissingTools


@contextlib.contextmanager
def started(make):
    try:
        with make() as running:
            yield running
    except MissingTools as error:
        unavailable(str(error))


@pytest.mark.slow
def test_without_a_group_coordinator_a_worker_says_so_and_one_process_goes_on(tmp_path):
    """A lone broker that wants three replicas of the offsets topic never creates it."""
    lacking = {"offsets.topic.replication.factor": 3}
    with started(lambda: Broker(short_lived=True, settings=lacking)) as broker, contextlib.ExitStack() as stack:
        runs = []
        for client in ("kafka-python", "confluent"):
            (tmp_path / client).mkdir()
            job = stack.enter_context(contextlib.closing(Job(broker.address, client, tmp_path / client)))
            job.send(events := labelled(20))
            as_worker = {"state_dir": None, "group": job.group, "state_topic": job.state, "stall_timeout": "12s"}
            runs.append((job, job.spawn(http=True), job.spawn(http=True, **as_worker)))
        for _, _, worker in runs:
            status = worker.until(lambda status: not status["healthy"] and status["warnings"])
            assert (status["ready"], "coordinator of the group" in status["warnings"][0]) == (False, True)
        for job, alone, worker in runs:
            worker.ends_with(1)
            status = alone.until(lambda status: status["events"] == 20)
            assert any("lag tools" in text for text in status["warnings"])
            alone.send_signal(signal.SIGTERM)
            alone.ends_with(0)
            job.assert_learnt(events)


@pytest.fixture(scope="module")
def nodes():
    with started(lambda: cluster(3)) as running:
        yield running


@pytest.fixture
def group(nodes, client, tmp_path):
    servers = ",".join(node.address for node in nodes.values())
    with contextlib.closing(Job(servers, client, tmp_path, replicas=3)) as job:
        job.as_workers()
        yield job


@pytest.mark.slow
def test_a_state_topic_with_too_few_replicas_is_warned_of(group):
    for name, replicas, found in [("a", 1, "replication factor 1"), ("b", 3, "min.insync.replicas=1")]:
        group.replicas = replicas
        group.create(group.state + name, partitions=1, config={"cleanup.policy": "compact"})
        warnings = group.warnings_of_a_run(state_topic=group.state + name, group=group.group + name)
        assert any(f"has {found}" in text for text in warnings)


@pytest.mark.slow
@pytest.mark.parametrize("before", [b"chunk", b"manifest"])
def test_the_state_topics_leader_is_killed_during_a_checkpoint(group, nodes, before):
    events = labelled(400)
    group.send(events[:200])
    assert not any("state topic" in text for text in group.warnings_of_a_run())
    with group.connected() as client:
        settings = client.topic_settings(group.state)
        assert (client.topic(group.state).replicas, settings["min.insync.replicas"]) == (3, "2")
    group.send(events[200:300])
    killed = []

    def kill_the_leader_once(send, topic, partition, messages):
        if topic == group.state and not killed and messages[0][0].startswith(before):
            killed.append(nodes[group.admin.list_topics(topic, 10).topics[topic].partitions[0].leader])
            killed[0].kill()
        return send(topic, partition, messages)

    try:
        worker = group.daemon(connect=connecting_with(send=kill_the_leader_once))
        turn_until(worker, lambda: killed)
        group.send(events[300:])
        with in_a_thread(worker):
            group.wait_until_learnt(400, seconds=120)
        group.assert_learnt(events)
        group.assert_all_predicted()
    finally:
        for node in killed:
            node.start()
