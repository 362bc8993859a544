"""--label-delay."""

import collections
import datetime
import json
import random

import pytest

import streamnb
from tests.streams import assert_same, taught


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.mark.parametrize("delay", [["7"], ["70s", "--time-field", "at"]])
def test_each_row_is_predicted_before_the_labels_in_its_span(cli, tmp_path, delay):
    samples = [({"c": f"v{i * i % 5}"}, "ab"[i // 9 % 2]) for i in range(300)]
    rows = [x | {"label": y} | ({"at": 10 * i} if len(delay) > 1 else {}) for i, (x, y) in enumerate(samples)]
    path = write(tmp_path / "rows.jsonl", rows)
    done = cli("learn", path, "--model=naive", "--json", "--save", "m", "--label-delay", *delay)
    model, right = streamnb.NaiveBayes(), []
    for i, (x, y) in enumerate(samples[8:], 8):
        model.learn_one(*samples[i - 8])
        right.append(model.predict_one(x) == y)
    report = json.loads(done.stdout)
    assert (report["learned"], report["scored"]) == (300, len(right))
    assert report["accuracy"] == pytest.approx(sum(right) / len(right))
    assert_same(streamnb.load("m"), taught(streamnb.NaiveBayes(), samples), [x for x, _ in samples[:5]])


@pytest.mark.parametrize(
    "delay, named", [("1h", "--time-field"), ("-3", "--label-delay"), ("soon", "--label-delay")]
)
def test_a_delay_that_cannot_apply_is_refused(cli, tmp_path, delay, named):
    rows = write(tmp_path / "rows.jsonl", [{"v": 1, "label": "a"}])
    assert named in cli("learn", rows, f"--label-delay={delay}", status=2).stderr


def payments(size):
    """One a minute, and only fraud is ever reported."""
    rng = random.Random(0)
    frauds = [rng.random() < 0.2 for _ in range(size)]
    return [
        {
            "at": 1_700_000_000 + 60 * i,
            "amount": round(rng.gauss(3 * fraud, 1), 2),
            "label": "fraud" if fraud else "",
        }
        for i, fraud in enumerate(frauds)
    ]


def learn(cli, tmp_path, rows, *options, status=0):
    return cli("learn", write(tmp_path / "rows.jsonl", rows), "--json", "--save=m", *options, status=status)


@pytest.mark.parametrize("learn_when", ["wait-ends", "label"])
def test_a_default_is_learnt_when_its_wait_ends_and_unfinished_waits_get_none(cli, tmp_path, learn_when):
    rows = payments(300)
    options = (
        "--time-field=at",
        "--label-wait=1h",
        "--label-delay=5m",
        "--default-label=ok",
        f"--learn-when={learn_when}",
    )
    report = json.loads(learn(cli, tmp_path, rows, *options).stdout)
    ended = rows[:-61]
    frauds = sum(row["label"] == "fraud" for row in (ended if learn_when == "wait-ends" else rows))
    assert dict(streamnb.load("m").class_counts) == {"fraud": frauds, "ok": sum(not row["label"] for row in ended)}
    resumes = datetime.datetime.fromisoformat(report["start_at"]).timestamp() if "start_at" in report else None
    assert resumes == (rows[-61]["at"] if learn_when == "wait-ends" else None)


def test_a_wait_in_a_config_file_holds_the_labels_back(cli, tmp_path):
    rows = [row | {"label": row["label"] or "ok"} for row in payments(200)]
    (tmp_path / "job.toml").write_text('label-wait = "1h"\nlabel-topic = "labels"\ntime-field = "at"\n')
    waited, delayed = (
        json.loads(learn(cli, tmp_path, rows, *options).stdout)
        for options in (["--config=job.toml"], ["--time-field=at", "--label-delay=1h"])
    )
    assert (waited["scored"], waited["log_loss"]) == (139, delayed["log_loss"])


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (["--default-label=ok"], "needs --label-wait"),
        (["--label-wait=1h"], "--time-field"),
        (["--time-field=at", "--label-wait=1h", "--label-delay=61m"], "longer than --label-wait"),
        (
            ["--time-field=at", "--label-wait=1h", "--label-delay=100", "--default-label=ok"],
            "lengthen --label-wait",
        ),
    ],
)
def test_waits_that_cannot_work_are_refused(cli, tmp_path, options, named):
    assert named in learn(cli, tmp_path, payments(400), *options, status=2).stderr
    assert not (tmp_path / "m").exists()


@pytest.mark.parametrize("options", ["--label-wait=1h", "--label-delay=1h", "--label-wait=90d --label-delay=1h"])
def test_rows_that_are_not_in_the_order_of_time_are_refused(cli, tmp_path, options):
    rows = payments(600)
    assert (
        "sort the rows"
        in learn(cli, tmp_path, rows[::2] + rows[1::2], "--time-field=at", *options.split(), status=2).stderr
    )


def test_labels_that_come_many_waits_late_stop_it(cli, tmp_path):
    options = "--time-field=at", "--label-wait=1m", "--label-delay=12000", "--default-label=ok"
    assert "lengthen --label-wait" in learn(cli, tmp_path, payments(13_000), *options, status=2).stderr


@pytest.mark.parametrize("options", [[], ["--label-delay=3"]], ids=["shuffled", "delayed"])
def test_the_answers_are_those_given_before_learning_in_the_order_of_the_rows(cli, tmp_path, options):
    rows = [{"n": i, "v": i // 300 + i % 7 / 3, "label": "ab"[i // 300]} for i in range(600)]
    rows[5]["label"], rows[9]["label"] = {"not": "a label"}, None
    decisions = "--threshold=0.5", "--top=1", "--reasons=1", "--id-field=n"
    report = json.loads(learn(cli, tmp_path, rows, "--answers=a.jsonl", *decisions, *options).stdout)
    answers = [json.loads(line) for line in (tmp_path / "a.jsonl").read_text().splitlines()]
    assert "label must be" in answers[5]["error"] and not answers[5]["act"]
    del answers[5], rows[5]
    assert [(answer["event_id"], answer["label"]) for answer in answers] == [
        (row["n"], row["label"]) for row in rows
    ]
    scored = [answer for answer in answers if answer["prediction"] and answer["label"]]
    assert sum(a["prediction"] == a["label"] for a in scored) / len(scored) == pytest.approx(report["accuracy"])
    assert {(len(answer["probabilities"]), answer["act"] == ("reasons" in answer)) for answer in scored} == {
        (1, True)
    }


def test_rejected_rows_spend_none_of_a_budget(cli, tmp_path):
    rows = [row | {"label": row["label"] or "ok"} for row in payments(8000)]
    for row in rows[::2]:
        row |= {"label": "typo", "amount": row["amount"] + 2}
    report = json.loads(
        learn(cli, tmp_path, rows, "--classes=ok,fraud", "--budget=0.05", "--positive=fraud").stdout
    )
    assert (report["rejected"], report["acted"]["share"]) == (4000, pytest.approx(0.05, abs=0.003))


@pytest.mark.parametrize(
    "options",
    [["--default-label=ok"], ["--silence-confirms"], ["--default-label=ok", "--learn-when=label"]],
    ids=" ".join,
)
def test_compare_waits_as_learn_does(cli, tmp_path, options):
    rows = [row | {"label": row["label"] or "ok"} if i < 50 else row for i, row in enumerate(payments(200))]
    options = "--time-field=at", "--label-wait=30m", "--label-delay=5m", *options
    alone = json.loads(learn(cli, tmp_path, rows, *options).stdout)
    candidates = "--candidate=--model naive", "--candidate=--model calibrated"
    compared = json.loads(cli("compare", "rows.jsonl", "--json", *candidates, *options).stdout)[1]
    keys = "learned", "log_loss", "late_labels"
    assert [compared[key] for key in keys] == [alone[key] for key in keys]
    assert alone["late_labels"]["confirmed" if "--silence-confirms" in options else "defaulted"] > 50


@pytest.mark.parametrize("options", [[], ["--silence-confirms"]], ids=" ".join)
def test_a_row_with_no_label_teaches_nothing_or_its_own_answer(cli, tmp_path, options):
    rows = [row | {"label": row["label"] or "ok"} if i < 50 else row for i, row in enumerate(payments(200))]
    learn(cli, tmp_path, rows, "--time-field=at", "--label-wait=30m", "--answers=a.jsonl", *options)
    answers = [json.loads(line) for line in (tmp_path / "a.jsonl").read_text().splitlines()]
    taught = [a["label"] or a["prediction"] for a in answers[:-31]] if options else [a["label"] for a in answers]
    assert streamnb.load("m").class_counts == collections.Counter(filter(None, taught))
