"""The daemon's main job, and what it makes of its input."""

import datetime
import json
import signal
import time

import confluent_kafka as confluent
import httpx
import pytest
from river import datasets

import streamnb
from streamnb._hosting import remember_event_fields
from streamnb.consumers import ConsumerError, DecoderUnavailable
from tests.broker.cluster import assert_equal_models, labelled, offline, one_client
from tests.streams import assert_same, taught
from tools.ports import free_port
from tools.processes import wait_until


def test_shuttle_from_file_to_exported_model(job, cli, tmp_path):
    rows = list(datasets.Shuttle())
    for name, part in [("first.jsonl", rows[:25_000]), ("rest.jsonl", rows[25_000:])]:
        (tmp_path / name).write_text("".join(json.dumps(x | {"label": y}) + "\n" for x, y in part))
    to_topic = [
        "--bootstrap-servers",
        job.servers,
        "--topic",
        job.topic,
        "--client",
        job.client,
        "--key-field",
        "f1",
    ]
    cli("produce", "first.jsonl", *to_topic)
    daemon = job.spawn(http=True, checkpoint_interval="1h")
    daemon.until(lambda status: status["events"] > 5000)
    daemon.send_signal(signal.SIGTERM)
    assert "majority-class baseline" in daemon.ends_with(0)
    assert "sent 24,097 events" in cli("produce", "rest.jsonl", *to_topic).stdout
    report = json.loads(cli(*job.flags(until_end=True, json=True)).stdout)
    assert 24_097 <= report["events"] < 49_097 - 5000
    cli("export", "--state-dir", "state", "--save", "model.snb")
    assert_same(streamnb.load("model.snb"), taught(streamnb.NaiveBayes(), rows), [x for x, _ in rows[::500]])
    assert len(job.read(job.output)) == 49_097
    job.assert_all_predicted()
    request = confluent.ConsumerGroupTopicPartitions(f"streamnb-{job.topic}")
    (committed,) = job.admin.list_consumer_group_offsets([request]).values()
    assert sum(p.offset for p in committed.result().topic_partitions) == 49_097


def test_a_users_own_model_and_the_form_of_a_prediction(job):
    events = [{"v": v, "meta": {"y": y, "id": f"e{v}"}} for v, y in [(1, True), (9, False), (2, None)]]
    job.send([(event, {"partition": 1, "key": b"k"}) for event in events])
    model = streamnb.GaussianNB()
    report = job.run_to_end(model, label="meta.y", id_field="meta.id")
    first, _, last = (json.loads(message.value()) for message in job.read(job.output))
    assert first == {"id": f"{job.topic}/1/0", "prediction": None, "probabilities": {}, "event_id": "e1"}
    assert (last["prediction"], last["probabilities"]) == (True, {"false": 0, "true": 1})
    assert (report["events"], report["learned"], list(model.gaussians[True])) == (3, 2, ["v"])


POISON = {
    b"{not json": "not_json",
    b"[1, 2]": "not_an_object",
    b'{"a": "\xff"}': "bad_utf8",
    b"[" * 100_000: "too_deep",
    b'{"a":' * 40 + b"1" + b"}" * 40: "invalid_sample",
    None: "null_value",
    b'{"a": 1, "label": ["x", "y"]}': "bad_label",
    b'{"new": 1, "a": 1e200, "label": "new"}': "invalid_sample",
    b'\0\0\0\0\7{"a": 1}': "schema_registry",
}


def test_poison_becomes_dead_letters(job):
    events = labelled(40)
    job.delete(job.topic)
    job.create(job.topic, config={"max.message.bytes": "3000000"})
    huge = b'{"a": "' + b"x" * 2_000_000 + b'"}'
    job.send([*events[:20], *POISON, huge, *events[20:]], settings={"message.max.bytes": 3_000_000})
    report = job.run_to_end(dead_letter_topic=job.dead)
    job.assert_learnt(events)
    assert (report["rejected"], len(job.read(job.output))) == (10, 40)
    *letters, shortened = sorted(job.read(job.dead), key=lambda message: int(message.key()))
    assert {m.value(): dict(m.headers())["streamnb.cause"].decode() for m in letters} == POISON
    assert b"--decoder" in dict(letters[-1].headers())["streamnb.error"]
    assert dict(letters[0].headers())["streamnb.source"] == f"{job.topic}/0/5".encode()
    assert huge.startswith(shortened.value())
    assert dict(shortened.headers())["streamnb.truncated_from"] == b"2000009"


def test_too_many_rejects_stop_the_daemon_and_a_decoder_then_reads_them(job, tmp_path):
    events = labelled(1500)
    job.send([b"\0\0\0\0\1" + json.dumps(event).encode() for event in events])
    lines = job.spawn(until_end=True, checkpoint_interval="1h", log_format="json").ends_with(1).splitlines()
    logged = [json.loads(line) for line in lines]
    assert f"rejected {job.topic}/" in logged[-2]["message"]
    assert "--max-reject-share" in logged[-1]["message"]
    (tmp_path / "framing.py").write_text("import json\ndef strip(data): return json.loads(data[5:])")
    job.spawn(until_end=True, decoder="framing:strip").ends_with(0)
    job.assert_learnt(events)


@one_client
def test_a_label_topic_whose_records_are_all_rejected_stops_it_among_good_events(job):
    job.create(job.labels)
    job.send([{"v": i} for i in range(2000)])
    job.send([b"spam"] * 99, job.labels)
    late = {"label_topic": job.labels, "label_wait": "1h", "dead_letter_topic": job.dead}
    assert job.run_to_end(**late)["rejected"] == 99
    job.send([b"spam"], job.labels)
    with pytest.raises(ConsumerError, match=f"100 of the last 100 records of {job.labels} were rejected"):
        job.run_to_end(**late, state_dir=job.folder / "other")


@one_client
def test_a_decoder_whose_registry_is_down_rejects_nothing(job):
    """httpx's error is no OSError, but one lies in its chain."""
    job.send(events := labelled(30))
    with pytest.raises(ConnectionRefusedError):
        down = f"http://127.0.0.1:{free_port()}"
        job.run_to_end(decoder=lambda data: httpx.get(down, trust_env=False), dead_letter_topic=job.dead)
    outage = [DecoderUnavailable("the registry is down")] * 2

    def soon_back(data):
        if outage:
            raise outage.pop()
        return json.loads(data)

    assert job.run_to_end(decoder=soon_back, dead_letter_topic=job.dead)["events"] == 30
    job.assert_learnt(events)
    assert job.read(job.dead) == []


def test_a_record_without_a_time_is_rejected_by_a_model_that_needs_one(job):
    times = {"a": int(time.time()) * 1000, "b": -1}
    job.send([({"v": 1, "label": label}, {"partition": 0, "timestamp": at}) for label, at in times.items()])
    report = job.run_to_end(streamnb.NaiveBayes(half_life=datetime.timedelta(hours=1)), dead_letter_topic=job.dead)
    assert (report["learned"], list(job.exported().class_counts)) == (1, ["a"])
    assert [dict(letter.headers())["streamnb.cause"] for letter in job.read(job.dead)] == [b"bad_time"]
    assert job.run_to_end(state_dir=job.folder / "timeless")["learned"] == 2


@one_client
def test_a_record_without_a_time_is_not_left_out_of_a_join_in_silence(job):
    job.create(job.labels)
    job.send([({"v": 1}, {"key": "k", "timestamp": -1})])
    job.send([({"label": "a"}, {"key": "k"})], job.labels)
    report = job.run_to_end(label_topic=job.labels, label_wait="1h", dead_letter_topic=job.dead)
    causes = [dict(letter.headers())["streamnb.cause"] for letter in job.read(job.dead)]
    assert (report["learned"], causes) == (0, [b"bad_time"])


def test_every_codec_and_aborted_transactions(job):
    events = []
    for seed, codec in enumerate(["none", "gzip", "snappy", "lz4", "zstd"]):
        events += labelled(200, seed)
        job.send(events[-200:], settings={"compression.type": codec, "linger.ms": 50})
    producer = confluent.Producer(job.settings | {"transactional.id": job.topic})
    producer.init_transactions(30)
    for seed, commit in enumerate([True, False, True, False], 10):
        producer.begin_transaction()
        for i, event in enumerate(labelled(20, seed)):
            producer.produce(job.topic, json.dumps(event), partition=i % 4)
        producer.flush(30)
        producer.commit_transaction(30) if commit else producer.abort_transaction(30)
        events += labelled(20, seed) * commit
    job.run_to_end()
    job.assert_learnt(events)


def test_partitions_added_later_are_read_from_their_start(job):
    events = labelled(60)
    job.send(events[:40])
    with job.running() as consumer:
        wait_until(lambda: consumer.status()["events"] == 40)
        job.grow(job.topic, 5)
        job.send([(event, {"partition": 4}) for event in events[40:]])
        wait_until(lambda: consumer.status()["events"] == 60)
    job.assert_learnt(events)


def test_forgetting_in_record_time_and_a_time_from_the_future(job):
    now = int(time.time())
    job.send([({"v": 1, "label": "a"}, {"timestamp": (now - age) * 1000}) for age in (7200, 0, 3600)])
    job.send([({"v": 1, "label": "b"}, {"timestamp": (now + 3000) * 1000})])
    job.run_to_end(streamnb.NaiveBayes(half_life=datetime.timedelta(hours=1)))
    assert dict(job.exported().class_counts) == pytest.approx({"a": 1.75, "b": 1}, rel=0.02)


@pytest.mark.parametrize("client", ["kafka-python"])
@pytest.mark.parametrize(
    ("kind", "name"), [("tan", "TAN"), ("ban", "BAN"), ("gbn", "GBN"), ("ensemble", "BayesEnsemble")]
)
def test_networks_and_the_ensemble_go_on_after_a_restart(job, cli, kind, name):
    events = labelled(400)
    for part in (events[:150], events[150:]):
        job.send([(event, {"partition": 0}) for event in part])
        cli(*job.flags(model=kind, until_end=True))
    found = job.exported()
    samples = [({key: event[key] for key in event if key != "label"}, event["label"]) for event in events]
    remember_event_fields(found, label=None)
    assert (type(found).__name__, found.to_bytes()) == (name, taught(found.clone(), samples).to_bytes())


def test_either_client_resumes_the_others_state(job):
    events = labelled(90)
    for start, client in [(0, job.client), (30, "confluent"), (60, "kafka-python")]:
        job.send(events[start : start + 30])
        assert job.run_to_end(client=client)["events"] == 30
    job.assert_learnt(events)


def test_load_only_starts_a_new_state_and_options_come_from_file_and_variables(job, cli, tmp_path, monkeypatch):
    events = labelled(60)
    offline(events[:20], alpha=0.5).save(tmp_path / "seed.snb")
    (tmp_path / "job.toml").write_text(
        f'bootstrap-servers = "{job.servers}"\ntopic = "wrong"\nstate_dir = "state"\nuntil-end = true\n'
        f'load = "seed.snb"\nstart-at = "earliest"\nclient = "{job.client}"\n'
        f'[X]\n{job.spelt("client.id")} = "mine"\n'
    )
    monkeypatch.setenv("STREAMNB_TOPIC", job.topic)
    for part in (events[20:40], events[40:]):
        job.send(part)
        cli("consume", "--config", "job.toml")
    cli("export", "--config", "job.toml", "--save", "out.snb")
    assert_equal_models(streamnb.load("out.snb"), offline(events, alpha=0.5))


def test_timestamps_at_the_ends_of_their_range_read_alike_on_both_clients(job):
    job.create(job.labels)
    job.create(topic := f"{job.topic}-far", config={"message.timestamp.after.max.ms": str(2**63 - 1)})
    producer = confluent.Producer(job.settings | {"linger.ms": 1000})
    for timestamp in (2**62, 2**63 - 1, -(2**63), -2):  # one batch, so its differences wrap round
        producer.produce(topic, b'{"label": "ok"}', b"key", 0, timestamp=timestamp)
    producer.flush()
    report = job.run_to_end(topic=topic, label_topic=job.labels, label_wait="1h")
    assert (report["learned"], report["rejected_by_cause"]) == (2, {"bad_time": 2})


@one_client
def test_the_first_dead_letter_of_each_cause_is_logged(job, caplog):
    job.send([b"{", b"[]"] * 10)
    job.run_to_end(dead_letter_topic=job.dead)
    assert sorted(record.cause for record in caplog.records if hasattr(record, "cause")) == [
        "not_an_object",
        "not_json",
    ]


@one_client
def test_a_short_topic_gets_the_advice_that_a_file_would(job):
    job.send([{"refund": i % 2 == 0, "label": i % 2} for i in range(250)])
    assert "'refund' gives the label away" in " ".join(job.run_to_end()["warnings"])
