"""Workers in a group learn exactly what one offline pass does."""

import datetime
import signal
import time

import pytest

import streamnb
from streamnb.consumers import ConsumerError
from streamnb.consumers.errors import UsageError
from tests.broker.cluster import assert_equal_models, labelled, offline, one_client, slow_on, turn_until
from tests.broker.faults import Crash, connecting_with
from tests.streams import taught
from tools.processes import wait_until


@pytest.fixture
def group(job):
    job.as_workers()
    return job


def at_work(worker):
    seen = worker.until(lambda status: status["ready"])["events"]
    worker.until(lambda status: status["events"] > seen)


@slow_on("kafka-python")
def test_workers_join_leave_are_killed_and_freeze(group, cli):
    seed = labelled(30, seed=-1)
    offline(seed).save(group.folder / "seed.snb")

    def start():
        worker = group.spawn(http=True, load="seed.snb", start_at="earliest")
        at_work(worker)
        return worker

    with group.trickling(lambda n: labelled(40, n)) as events:
        first, second, third = start(), start(), start()
        second.send_signal(signal.SIGTERM)
        second.ends_with(0)
        at_work(first)
        first.kill()
        fourth = start()
        third.send_signal(signal.SIGSTOP)
        wait_until(lambda: group.shares() == [4])
        at_work(fourth)
        third.send_signal(signal.SIGCONT)
        wait_until(lambda: group.shares() == [2, 2])
        at_work(third)
    expected = offline(seed + events)
    probe = {"amount": 40, "text": "cash now"}
    for worker in (third, fourth):
        wait_until(
            lambda worker=worker: (
                worker.client.post("/predict", json=probe).json()["probabilities"]
                == pytest.approx(expected.predict_proba_one(probe), abs=1e-9)
            )
        )
    cli(
        "export",
        "--bootstrap-servers",
        group.servers,
        "--state-topic",
        group.state,
        "--client",
        group.client,
        "--save",
        "m",
    )
    assert_equal_models(streamnb.load("m"), expected)
    group.assert_all_predicted()


@slow_on("kafka-python")
def test_large_shards_with_a_crash_between_chunks(group):
    events = [{"text": [f"token-{i:05}-{j:040}" for j in range(100)], "label": "pq"[i % 2]} for i in range(500)]
    group.send([(event, {"partition": 0}) for event in events[:250]])
    group.run_to_end(checkpoint_interval="1h")
    assert len(group.exported().to_bytes()) > 1 << 20
    group.send([(event, {"partition": 0}) for event in events[250:]])

    def die_after_one_chunk(send, topic, partition, messages):
        if topic != group.state:
            return send(topic, partition, messages)
        send(topic, partition, messages[:1])
        assert send.__self__.wait(30)
        raise Crash

    with pytest.raises(Crash):
        group.daemon(
            connect=connecting_with(send=die_after_one_chunk), until_end=True, checkpoint_interval="1h"
        ).run()
    assert group.read(group.state)[-1].key().startswith(b"chunk/0/")
    group.assert_learnt(events[:250])
    group.run_to_end()
    group.assert_learnt(events)
    assert group.exported().explain_one(events[-1]).evidence == offline(events).explain_one(events[-1]).evidence


def test_a_restore_after_real_compaction_by_the_other_client(group):
    group.create(
        group.state,
        partitions=1,
        config={"cleanup.policy": "compact", "segment.ms": "100", "min.cleanable.dirty.ratio": "0.01"},
    )
    with group.running() as consumer, group.trickling(lambda n: labelled(8, n)) as events:
        wait_until(
            lambda: (
                consumer.status()["events"] > 80 and len(group.read(group.state)) < group.ends(group.state)[0] - 50
            )
        )
    group.client = group.options["client"] = "confluent" if group.client == "kafka-python" else "kafka-python"
    group.client_settings = {}
    group.send(more := labelled(20, seed=-1))
    assert group.run_to_end()["events"] < len(events)
    group.assert_learnt(events + more)


def test_forgetting_in_record_time_adds_up(group):
    now, events = int(time.time()), labelled(200)
    group.send([(event, {"timestamp": (now - 7 * i) * 1000}) for i, event in enumerate(events)])
    model = streamnb.NaiveBayes(half_life=datetime.timedelta(seconds=100))
    expected = taught(model.clone(), [(e, e.pop("label"), 1, now - 7 * i) for i, e in enumerate(events)])
    group.run_to_end(model)
    assert_equal_models(group.exported(), expected)
    assert_equal_models(model, expected)


def test_what_cannot_work_is_refused_at_the_start(group):
    for model, cause in [
        (streamnb.NaiveBayes(half_life=50), "counted in samples"),
        (streamnb.NaiveBayes(features={"v": "histogram"}), "histogram"),
    ]:
        with pytest.raises(ConsumerError, match=cause):
            group.run_to_end(model)
    with pytest.raises(ConsumerError, match="cleanup.policy=delete"):
        group.run_to_end(state_topic=group.dead)
    group.run_to_end()
    assert group.admin.list_topics(timeout=10).topics[group.state].partitions.keys() == {0}
    with pytest.raises(ConsumerError, match="'gaussian'"):
        group.run_to_end(streamnb.GaussianNB())


def test_the_inputs_are_grown_one_after_the_other(group):
    group.create(group.labels)
    group.options |= {"label_topic": group.labels, "label_wait": "1h"}
    refresh = "topic.metadata.refresh.interval.ms" if group.client == "confluent" else "metadata_max_age_ms"
    group.client_settings[refresh] = 500
    events = labelled(50)
    with group.running() as first, group.running() as second:
        wait_until(lambda: group.shares() == [4, 4])
        group.grow(group.topic, 5)
        wait_until(lambda: group.shares() == [4, 5])  # events 0 to 2 beside labels 0 and 1
        for worker in (first, second):
            wait_until(lambda worker=worker: any("has 5" in text for text in worker.status()["warnings"]))
        places = [{"key": str(i), "partition": i % 5} for i in range(50)]
        group.send([(e | {"label": None}, at) for e, at in zip(events, places, strict=True)])
        group.grow(group.labels, 5)
        group.send([({"label": e["label"]}, at) for e, at in zip(events, places, strict=True)], group.labels)
        group.wait_until_learnt(50)
        assert not any("has 5" in text for text in first.status()["warnings"])
    group.assert_learnt(events)


@one_client
def test_inputs_that_stay_unequal_are_refused_at_first_and_later_end_it_in_time(group):
    group.create(group.labels, partitions=3)
    group.options |= {"label_topic": group.labels, "label_wait": "1h"}
    with pytest.raises(UsageError, match="as many partitions"):
        group.run_to_end()
    group.grow(group.labels, 4)
    group.run_to_end()
    group.grow(group.topic, 5)
    with pytest.raises(ConsumerError, match="as many partitions.*--stall-timeout") as ended:
        turn_until(group.daemon(stall_timeout="1s"), lambda: False)
    assert not isinstance(ended.value, UsageError), "a restart may mend it"
