"""The commands that need no broker."""

import json
import math
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest
from sklearn import metrics

import streamnb
from streamnb._hosting import remember_event_fields
from streamnb._models.base import Model
from tests.streams import assert_same, probes, stream, taught

SAMPLES = stream(streamnb.NaiveBayes, 300)


def write(name, events):
    Path(name).write_text("".join(json.dumps(event) + "\n" for event in events))
    return name


def write_samples(name="data.jsonl", samples=SAMPLES):
    return write(name, [x | {"label": y} for x, y in samples])


def test_the_report_agrees_with_scikit_learn(cli):
    report = json.loads(cli("learn", write_samples(), "--json", "--save", "m").stdout)
    model, guesses = streamnb.CalibratedNB(), []
    for x, y in SAMPLES:
        guesses.append((model.predict_one(x), model.predict_proba_one(x).get(y, 0)))
        model.learn_one(x, y)
    labels = [y for _, y in SAMPLES]
    truth, (predicted, chances) = labels[1:], zip(*guesses[1:], strict=True)
    remember_event_fields(model, label="label")
    assert streamnb.load("m").to_bytes() == model.to_bytes()
    assert (report["events"], report["learned"], report["rejected"]) == (300, 300, 0)
    assert report["accuracy"] == pytest.approx(metrics.accuracy_score(truth, predicted))
    assert report["log_loss"] == pytest.approx(sum(-math.log(max(p, 1e-15)) for p in chances) / 299)
    assert report["majority_baseline"] == max(map(truth.count, "pqr")) / 299
    assert report["repeat_baseline"] == pytest.approx(metrics.accuracy_score(truth, labels[:-1]))
    precision, recall, *_ = metrics.precision_recall_fscore_support(truth, predicted, labels=["q"], average=None)
    assert (report["classes"]["q"]["precision"], report["classes"]["q"]["recall"]) == (precision[0], recall[0])


@pytest.mark.parametrize("kind", Model._kinds)
def test_every_model_learns_predicts_explains_and_is_inspected(cli, kind):
    write("data", [{"ab"[i % 2]: 1, "c": i % 2 * 5 + i % 3, "label": i % 2} for i in range(200)])
    assert json.loads(cli("learn", "data", "--model", kind, "--save", "m", "--json").stdout)["accuracy"] > 0.9
    last = json.loads(cli("predict", "m", "data", "--explain").stdout.splitlines()[-1])
    assert (last["prediction"], list(last["probabilities"])) == (1, ["0", "1"])
    assert "c" in last["explanation"]["evidence"]
    assert json.loads(cli("inspect", "m", "--json").stdout)["classes"] == {"0": 100, "1": 100}
    shown = cli("inspect", "m").stdout
    assert f"{kind} model" in shown
    assert ("── c" in shown) == (kind in ("tan", "ban", "gbn"))


def test_load_merge_and_several_files_agree(cli):
    first, second = write_samples("1", SAMPLES[:100]), write_samples("2", SAMPLES[100:])
    settings = "--model", "naive", "--param", "alpha=0.5", "--feature", "vector=ignore"
    cli("learn", first, "--save", "a", *settings)
    cli("learn", second, "--save", "b", *settings)
    cli("merge", "a", "b", "--save", "merged")
    cli("learn", second, "--load", "a", "--save", "resumed")
    cli("learn", first, second, "--save", "both", *settings)
    expected = taught(streamnb.NaiveBayes(alpha=0.5, features={"vector": "ignore"}), SAMPLES)
    for name in ("merged", "resumed", "both"):
        assert_same(streamnb.load(name), expected, probes(streamnb.NaiveBayes))
    cli("learn", first, "--model", "naive", "--save", "other")
    assert "alpha" in cli("merge", "a", "other", "--save", "x", status=2).stderr


def test_label_time_and_id_are_no_features(cli):
    times = ["2024-05-01T10:00:00Z", 1714561200000, "yesterday"]
    write("data", [{"v": 1, "n": i, "when": t, "outcome": {"y": "a"}} for i, t in enumerate(times)])
    fields = ["--label", "outcome.y", "--time-field", "when", "--id-field", "n"]
    assert "line 3: the time must be" in cli("learn", "data", *fields, "--half-life", "1h", "--save", "m").stderr
    summary = json.loads(cli("inspect", "m", "--json").stdout)
    assert ([field["name"] for field in summary["fields"]], summary["classes"]) == (
        ["v"],
        {"a": pytest.approx(1.5)},
    )
    assert json.loads(cli("predict", "m", "data", *fields).stdout.splitlines()[2])["event_id"] == 2


def test_bad_rows_are_reported_and_keep_their_place(cli):
    Path("data").write_text("v,label\n1,a\n1,2,3\n1e200,b\n5,b\n")
    learnt = cli("learn", "data", "--save", "m", "--json")
    assert json.loads(learnt.stdout)["rejected"] == 2
    assert "data, line 3" in learnt.stderr and "data, line 4: field 'v'" in learnt.stderr
    answers = [json.loads(line) for line in cli("predict", "m", "data").stdout.splitlines()]
    assert [(answer["prediction"], "error" in answer) for answer in answers] == [
        ("a", False), (None, True), (None, True), ("b", False),
    ]  # fmt: skip


def test_inspect_tells_what_is_ignored_and_keeps_text_as_text(cli):
    write("data", [{"at": "2024-01-01", "note": f"[red]{y}", "label": f"[b]\x1b{y}"} for y in "abab"])
    cli("learn", "data", "--save", "m")
    shown = cli("inspect", "m").stdout
    assert "a point in time" in shown and "[red]a" in shown and "[b]\\x1ba" in shown and "\x1b" not in shown


@pytest.mark.parametrize(
    ("make", "warning"),
    [
        (lambda i: {"v": i % 7, "label": "a" if i == 1500 else None}, "no label has come"),
        (lambda i: {"v": i % 7, "label": "a"}, "only one class"),
        (lambda i: {"refund": i % 3 == 0, "label": i % 3 == 0}, "'refund' gives the label away"),
        (lambda i: {"row": {"n": i}, "label": i % 3}, None),
        (lambda i: {"user_id": i, "v": i % 7, "label": i % 3}, None),
    ],
)
def test_warnings_about_what_spoils_a_model(cli, make, warning):
    logged = cli("learn", write("data", map(make, range(2000)))).stderr
    assert logged.count("warning") == bool(warning)
    assert (warning or "") in logged


CONSUME = "consume --bootstrap-servers 127.0.0.1:1 --topic t"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("learn nowhere.csv", "cannot read nowhere.csv"),
        ("learn data.jsonl --model forest", "--model must be one of"),
        ("learn data.jsonl --param depth=3", "no argument 'depth'"),
        ("learn data.jsonl --param alpha=-1", "alpha must be"),
        ("learn data.jsonl --feature a=b", "has the kind 'b'"),
        ("learn data.jsonl --half-life 1h", "--time-field"),
        ("learn data.jsonl --half-life soon", "ms, s, m, h or d"),
        ("learn data.jsonl --save no/such/folder", "cannot write"),
        ("learn data.jsonl --config data.jsonl", "cannot read --config"),
        ("predict data.jsonl data.jsonl", "not a streamnb model"),
        ("export --state-dir empty --save m", "no checkpoint"),
        (CONSUME, "--state-dir or --state-topic"),
        (f"{CONSUME} --state-topic s", "needs --group"),
        (f"{CONSUME} --state-dir d --label-topic l", "--label-wait"),
        (f"{CONSUME} --state-dir d --output-topic t", "must differ"),
        (f"{CONSUME} --state-dir d --decoder no_such:thing", "ModuleNotFoundError"),
        (f"{CONSUME} --state-dir d --client other", "--client must be"),
        (f"{CONSUME} --state-dir d --http 0.0.0.0:0", "STREAMNB_HTTP_TOKEN"),
    ],
)
def test_a_wrong_call_exits_with_2_and_one_line(cli, call, message):
    write_samples()
    (line,) = cli(*call.split(), status=2).stderr.splitlines()
    assert message in line


def test_flags_win_over_variables_and_those_over_the_file(cli, monkeypatch):
    Path("c.toml").write_text('half_life = 10\nmodel = "gaussian"\n[feature]\nuser.plan = "ignore"')
    monkeypatch.setenv("STREAMNB_MODEL", "naive")
    monkeypatch.setenv("STREAMNB_HALF_LIFE", "20")
    cli("learn", write_samples(), "--config", "c.toml", "--half-life", "30", "--save", "m")
    assert (streamnb.load("m").half_life, streamnb.load("m").features) == (30, {"user.plan": "ignore"})
    Path("c.toml").write_text("halflife = 10")
    assert "no option 'halflife'" in cli("learn", "data.jsonl", "--config", "c.toml", status=2).stderr


def test_the_demo(cli):
    report = json.loads(cli("demo", "--json").stdout)
    assert report["learned"] == 49_097
    assert report["accuracy"] > report["majority_baseline"] + 0.05


def test_standard_input_and_progress_on_a_terminal():
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "streamnb.consumers", "learn", "-", "--json"]
    environment = os.environ | {"TERM": "xterm"}
    output = subprocess.check_output(command, input=b"v,label\n1,a\n", stderr=theirs, env=environment)
    assert json.loads(output)["learned"] == 1
    assert b"a second" in os.read(ours, 4096)


def test_what_the_model_warns_of_is_in_the_report_and_the_log(cli, tmp_path):
    (tmp_path / "rows.csv").write_text("amount,age,label\n1,30,a\n2,40,b\n")
    done = cli("learn", "rows.csv", "--param=max_fields=1", "--json")
    (warning,) = [text for text in json.loads(done.stdout)["warnings"] if "max_fields" in text]
    assert f"warning: {warning}" in done.stderr.splitlines()


@pytest.mark.parametrize(
    ("cells", "classes"),
    [("True False", "True,False"), ("TRUE FALSE", "TRUE,FALSE"), ("1.0 0.0", "0,1"), ("1 0", "0.0, 1.0")],
)
def test_classes_may_be_spelt_as_the_table_has_them(cli, cells, classes):
    Path("data.csv").write_text("v,label\n" + "".join(f"1,{cell}\n" for cell in [*cells.split() * 5, 2]))
    report = json.loads(cli("learn", "data.csv", "--classes", classes, "--json").stdout)
    assert (report["learned"], report["rejected_by_cause"]) == (10, {"bad_label": 1})


def test_a_model_saved_to_standard_output_has_no_report_in_it(tmp_path):
    (tmp_path / "data").write_text('{"a": 1, "label": "x"}')
    command = [sys.executable, "-m", "streamnb.consumers", "learn", tmp_path / "data", "--save", "/dev/stdout"]
    done = subprocess.run(command, capture_output=True, check=True)
    assert streamnb.from_bytes(done.stdout).class_counts == {"x": 1}
    assert b"1 learnt" in done.stderr
