"""Late labels through real topics. The join's rules are in tests/engine/test_join.py."""

import json
import random
import resource
import shutil
import time
from pathlib import Path

import confluent_kafka as confluent
import pytest

import streamnb
from streamnb.consumers import ConsumerError
from tests.broker.cluster import labelled
from tools.processes import wait_until

START = int(time.time() - 86_400) * 1000


@pytest.fixture
def late(job):
    job.create(job.labels)
    job.options |= {"label_topic": job.labels, "label_wait": "60s"}
    return job


def placed(i, seconds, shift=0):
    return {"key": f"k{i}", "partition": (i + shift) % 4, "timestamp": START + int(seconds * 1000)}


def features(event):
    return {name: value for name, value in event.items() if name != "label"}


@pytest.mark.parametrize("workers", [False, True], ids=["alone", "workers"])
def test_labels_corrections_and_defaults_survive_kills(late, workers):
    """Event i comes at second i. Workers need a label in its event's partition; one process does not."""
    if workers:
        late.as_workers()
    rng, events = random.Random(0), labelled(1200)
    labels, expected = [], []
    for i, event in enumerate(events):
        story = rng.choice([[], ["p"], ["p", "p"], ["p", "q"], ["q", None], ["r", None, "q"]])
        labels += [(i + 10 + 15 * n, i, label and {"label": label}) for n, label in enumerate(story)]
        labels += [(i + 70, i, {"label": "too late"})] * (i % 10 == 0)
        expected.append(event | {"label": story[-1] if story and story[-1] else "default"})
    labels.sort(key=lambda entry: entry[:2])
    for start in range(0, 1400, 350):
        due = range(start, start + 350)
        late.send([(features(events[i]), placed(i, i)) for i in due if i < len(events)])
        late.send([(body, placed(i, at, shift=not workers)) for at, i, body in labels if at in due], late.labels)
        daemon = late.spawn(http=True, default_label="default", learn_when="label")
        daemon.until(lambda status: status["events"] or status["learned"])
        time.sleep(rng.uniform(0, 1.5))
        daemon.kill()
        daemon.wait()
    late.send([({"label": "p"}, placed(i, 5000)) for i in range(9000, 9004)], late.labels)
    for _ in range(2):
        late.run_to_end(default_label="default", learn_when="label")
        late.assert_learnt(expected)
    late.assert_all_predicted()


def test_waiting_events_are_predicted_at_once_and_stay_out_of_checkpoints(late):
    events = labelled(2000)
    late.send([(features(event) | {"id": i}, placed(i, 0)) for i, event in enumerate(events)])
    with late.running(id_field="id") as consumer:
        wait_until(lambda: consumer.status()["waiting_events"] == 2000)
    late.assert_all_predicted()
    assert max(file.stat().st_size for file in (late.folder / "state").glob("*.shard")) < 20_000
    late.send([({"id": str(i), "label": e["label"]}, placed(-1, 30)) for i, e in enumerate(events)], late.labels)
    assert late.run_to_end(id_field="id")["late_labels"]["joined"] == 2000
    late.assert_learnt(events)


def test_a_backlog_larger_than_the_memory_bound_joins_every_pair(late):
    events = labelled(24_000)
    late.send([(features(event), placed(i, i)) for i, event in enumerate(events)])
    late.send([({"label": event["label"]}, placed(i, i + 30, 1)) for i, event in enumerate(events)], late.labels)
    report = late.run_to_end(max_waiting_bytes=1_000_000)
    assert report["learned"] == 24_000
    late.assert_learnt(events)


def test_an_idle_label_topic_does_not_hold_back_the_default(late):
    with late.running(default_label=False, learn_when="label") as consumer:
        late.send([({"v": i}, placed(0, seconds) | {"key": str(i)}) for i, seconds in enumerate([0, 30, 70])])
        wait_until(lambda: consumer.status()["late_labels"]["defaulted"] == 1)
    assert dict(late.exported().class_counts) == {False: 1}


def test_set_ups_that_cannot_be_replayed_are_refused(late):
    late.create(late.state, config={"cleanup.policy": "compact"})
    with pytest.raises(ConsumerError, match="must not be compacted"):
        late.run_to_end(label_topic=late.state)


def send_with_labels(late, events, start=0):
    numbered = list(enumerate(events, start))
    late.send([(features(event), placed(i, i)) for i, event in numbered])
    late.send([({"label": event["label"]}, placed(i, i + 30, 1)) for i, event in numbered], late.labels)


def test_a_backlog_gives_the_same_predictions_on_every_run_with_either_client(late):
    send_with_labels(late, labelled(6000))
    runs = []
    for run, client in enumerate([late.client, "kafka-python", "confluent"]):
        late.create(output := f"{late.output}-{run}")
        model = streamnb.NaiveBayes(half_life=500)
        late.run_to_end(model, client=client, output_topic=output, state_dir=late.folder / f"state-{run}")
        runs.append({(answer := json.loads(m.value()))["id"]: answer for m in late.read(output)})
    assert len(runs[0]) == 6000 and runs[0] == runs[1] == runs[2]


@pytest.mark.parametrize("fate", ["lost", "damaged"])
def test_the_store_is_rebuilt_from_the_topics(late, fate):
    events = labelled(400)
    late.send([(features(event), placed(i, 0)) for i, event in enumerate(events)])
    late.run_to_end(spill_dir=late.folder / "spill")
    if fate == "lost":
        shutil.rmtree(late.folder / "spill")
    for file in late.folder.glob("spill/*/*/*.sqlite"):
        file.write_bytes(bytes(100) + file.read_bytes()[100:])
    late.send([({"label": event["label"]}, placed(i, 30)) for i, event in enumerate(events)], late.labels)
    report = late.run_to_end(spill_dir=late.folder / "spill")
    assert (report["events"], report["learned"]) == (0, 400)
    late.assert_learnt(events)


def test_a_disk_that_fills_up_under_the_store(late):
    events = labelled(3000)
    send_with_labels(late, events[:100])
    daemon = late.spawn(http=True)
    daemon.until(lambda status: status["learned"] == 100)
    resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (250_000, 250_000))
    late.send([(features(event), placed(i, 100)) for i, event in enumerate(events[100:], 100)])
    output = daemon.ends_with(1)
    assert "cannot keep waiting records in" in output and "disk" in output
    late.send([({"label": e["label"]}, placed(i, 130)) for i, e in enumerate(events[100:], 100)], late.labels)
    late.run_to_end()
    late.assert_learnt(events)
    late.assert_all_predicted()


def test_the_wait_may_grow_but_not_shrink(late):
    late.send([({"v": 1}, placed(0, 0))])
    late.run_to_end()
    with pytest.raises(ConsumerError, match="--label-wait.*only grow"):
        late.run_to_end(label_wait="30s")
    late.send([({"label": "p"}, placed(0, 100))], late.labels)
    assert late.run_to_end(label_wait="2m")["learned"] == 1


def test_a_backup_carries_the_waiting_events_past_retention(late, cli):
    events = labelled(400)
    late.send([(features(event), placed(i, 0)) for i, event in enumerate(events)])
    late.run_to_end(spill_dir=late.folder / "spill")
    cli("export", "--state-dir", late.folder / "state", "--checkpoint", "backup")
    ends = [confluent.TopicPartition(late.topic, number, confluent.OFFSET_END) for number in range(4)]
    for deleted in late.admin.delete_records(ends).values():
        deleted.result()
    shutil.rmtree(late.folder / "state")
    shutil.rmtree(late.folder / "spill")
    late.send([({"label": event["label"]}, placed(i, 30)) for i, event in enumerate(events)], late.labels)
    assert late.run_to_end(load="backup")["learned"] == 400
    late.assert_learnt(events)


@pytest.mark.parametrize(
    "rules",
    [{}, {"default_label": "ok"}, {"silence_confirms": True, "learn_when": "label"}],
    ids=["labels", "default", "silence"],
)
def test_a_backtest_gives_the_answers_of_the_daemon(late, cli, rules):
    rng, rows = random.Random(0), []
    for i in range(1500):
        is_fraud = rng.random() < 0.3
        label = "fraud" if is_fraud else None if rules or rng.random() < 0.2 else "ok"
        rows.append(
            {"n": i, "at": START + i // 2 * 1000, "amount": round(rng.gauss(2 * is_fraud, 1), 2), "label": label}
        )
    options = {"id_field": "n", "positive": "fraud", "budget": 0.2} | rules
    flags = [f"--{name.replace('_', '-')}" + f"={value}" * (value is not True) for name, value in options.items()]
    Path("rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    cli(
        "learn",
        "rows.jsonl",
        "--time-field=at",
        "--label-wait=60s",
        "--label-delay=20s",
        "--answers=answers",
        *flags,
    )

    place = {"partition": 0}
    late.send([(features(row), place | {"timestamp": row["at"]}) for row in rows])
    labels = [row for row in rows if row["label"]]
    late.send(
        [({"n": r["n"], "label": r["label"]}, place | {"timestamp": r["at"] + 20_000}) for r in labels], late.labels
    )
    late.run_to_end(streamnb.CalibratedNB(), time_field="at", **options)
    from_file = [features(json.loads(line)) for line in Path("answers").read_text().splitlines()]
    from_topic = [json.loads(message.value()) for message in late.read(late.output)]
    assert [{name: value for name, value in answer.items() if name != "id"} for answer in from_topic] == from_file
    assert len({answer["probabilities"].get("fraud") for answer in from_file}) > 100 or "silence_confirms" in rules
