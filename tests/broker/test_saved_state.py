"""Saved state does not go missing unannounced."""

import collections
import concurrent.futures
import shutil
import threading

import pytest

from streamnb.consumers import ConsumerError
from streamnb.consumers.errors import UsageError
from tests.broker.cluster import labelled, one_client, turn_until
from tests.broker.faults import Crash, connecting_with

COMPACTED = {"cleanup.policy": "compact"}


@pytest.fixture
def group(job):
    job.as_workers()
    return job


def replace_state_topic_with_a_copy(job, partitions=1):
    """As a backup that was taken after compaction: the same records, at lower offsets."""
    last = {message.key(): message.value() for message in job.read(job.state)}
    job.delete(job.state)
    job.create(job.state, partitions=partitions, config=COMPACTED)
    live = [(key, value) for key, value in last.items() if value is not None]
    job.send([(value, {"key": key, "partition": i % partitions}) for i, (key, value) in enumerate(live)], job.state)


def with_high_epochs(job):
    job.create(job.state, partitions=1, config=COMPACTED)
    job.send([(None, {"key": "chunk/0/0/0/0", "partition": 0})] * 1000, job.state)


@one_client
def test_checkpoints_count_on_a_copy_of_the_state_topic_and_on_a_copy_of_that(group):
    with_high_epochs(group)
    events = labelled(120)
    for start in (0, 40, 80):
        group.send(events[start : start + 40])
        assert group.run_to_end()["events"] == 40
        group.assert_learnt(events[: start + 40])
        replace_state_topic_with_a_copy(group)
        group.send([(None, {"key": "chunk/0/0/0/0", "partition": 0})] * (500 - 5 * start), group.state)


@one_client
def test_a_copy_that_was_spread_over_partitions_is_refused(group):
    group.run_to_end()
    replace_state_topic_with_a_copy(group, partitions=3)
    with pytest.raises(ConsumerError, match="outside partition 0"):
        group.run_to_end()


@pytest.mark.parametrize("restored", [True, False], ids=["from a copy", "empty"])
def test_the_state_topic_is_re_created_under_a_worker(group, restored):
    with_high_epochs(group)
    events = labelled(80)
    group.send(events[:40])
    commits = []
    worker = group.daemon(
        connect=connecting_with(commit=lambda commit, *given: commits.append(given[0]) or commit(*given))
    )

    def saved(count):
        return lambda: commits and sum(commits[-1].values()) == count

    turn_until(worker, saved(40))
    if restored:
        replace_state_topic_with_a_copy(group)
        group.send(events[40:])
        turn_until(worker, saved(80))
        group.assert_learnt(events)
    else:
        group.delete(group.state)
        group.create(group.state, partitions=1, config=COMPACTED)
        with pytest.raises(ConsumerError, match=f"{group.state} has nothing.*--accept-gap"):
            turn_until(worker, lambda: False)


@one_client
def test_a_worker_refuses_a_state_topic_that_is_gone_until_the_gap_is_accepted(group):
    group.send(events := labelled(40))
    group.run_to_end()
    group.delete(group.state)
    for _ in range(2):  # the first refusal must leave nothing that satisfies the second
        with pytest.raises(ConsumerError, match="partition 0, 1, 2, 3.*--accept-gap"):
            group.run_to_end()
    assert any("may be lost" in text for text in group.warnings_of_a_run(accept_gap=True))
    assert group.run_to_end()["events"] == 0
    group.assert_learnt(events)


@one_client
def test_a_crash_between_the_first_commit_and_the_first_checkpoint_is_no_loss(group):
    def die_after(commit, offsets):
        assert commit(offsets)
        raise Crash

    group.send(events := labelled(40))
    with pytest.raises(Crash):
        group.daemon(connect=connecting_with(commit=die_after)).run()
    assert not any("lost" in text for text in group.warnings_of_a_run())
    group.assert_learnt(events)


def test_one_process_refuses_a_state_directory_that_is_gone_but_not_another(job):
    job.send(events := labelled(40))
    job.run_to_end()
    shutil.rmtree(job.options["state_dir"])
    for _ in range(2):
        with pytest.raises(ConsumerError, match="holds no checkpoint.*--accept-gap"):
            job.run_to_end()
    job.run_to_end(accept_gap=True)
    job.assert_learnt(events)
    assert job.run_to_end(state_dir=job.folder / "trial")["learned"] == 40


def test_workers_refuse_a_wait_that_the_topics_do_not_keep(group):
    group.create(group.labels, config={"retention.ms": "-1"})
    with pytest.raises(ConsumerError, match=f"{group.topic} has retention.ms=604800000.* 5443200000 or more"):
        group.run_to_end(label_topic=group.labels, label_wait="30d")
    assert group.exported() is None
    group.run_to_end(label_topic=group.labels, label_wait="3d")


@one_client
def test_of_two_deployments_on_one_empty_state_topic_the_second_is_refused(group):
    group.send(events := labelled(40))
    both_found_it_empty = threading.Barrier(2, timeout=60)

    def in_step(send_now, topic, partition, message):
        if message[0].startswith(b"deed"):
            both_found_it_empty.wait()
        return send_now(topic, partition, message)

    connect = connecting_with(send_now=in_step)
    daemons = [group.daemon(connect=connect, until_end=True, group=group.group + name) for name in "ab"]
    with concurrent.futures.ThreadPoolExecutor() as threads:
        runs = [threads.submit(daemon.run) for daemon in daemons]
    (refusal,) = filter(None, (run.exception() for run in runs))
    assert isinstance(refusal, UsageError)
    assert "--group" in str(refusal)
    assert sorted(daemon.monitor.status()["events"] for daemon in daemons) == [0, 40]
    group.assert_learnt(events)


@one_client
def test_a_state_topic_is_created_without_a_setting_that_the_cluster_refuses(group):
    def as_a_managed_service(create_topic, name, settings, replicas):
        """The broker itself refuses, and the client reports it."""
        return create_topic(name, settings | ({"segment.ms": "no"} if "segment.ms" in settings else {}), replicas)

    group.send(events := labelled(20))
    warnings = group.warnings_of_a_run(connect=connecting_with(create_topic=as_a_managed_service))
    assert any("created with the cluster's own segment.ms (" in text for text in warnings)
    with group.connected() as client:
        assert client.topic_settings(group.state)["cleanup.policy"] == "compact"
    group.assert_learnt(events)


@one_client
def test_a_broker_whose_metadata_lags_neither_ends_a_worker_nor_sends_it_back(group, caplog):
    asked = collections.Counter()

    def often_denied(topic, name):
        asked[name] += 1
        return None if asked[name] % 2 else topic(name)

    group.send(events := labelled(40))
    assert group.daemon(connect=connecting_with(topic=often_denied), until_end=True).run()["events"] == 40
    assert "going back" not in caplog.text and asked[group.state] > 6
    group.assert_learnt(events)
