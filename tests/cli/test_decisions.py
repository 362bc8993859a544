"""Decisions, comparisons and reports from the command line."""

import json
import math
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

import streamnb
from tests.streams import probes, stream, taught


def payments(size=1500):
    chance = random.Random(0)
    for _ in range(size):
        fraud = chance.random() < 0.08
        note = " ".join(
            chance.sample(["gift", "card", "urgent"] if fraud else ["rent", "card", "lunch", "gift"], 2)
        )
        user = {"country": chance.choice(["NL", "XX"] if fraud else ["NL", "NL", "DE"])}
        yield {
            "amount": chance.gauss(70 if fraud else 50, 10),
            "note": note,
            "user": user,
            "y": {"fraud": int(fraud)},
        }


@pytest.fixture
def run(cli):
    Path("data").write_text("".join(json.dumps(event) + "\n" for event in payments()))
    return lambda command, *arguments, **keywords: cli(command, *arguments, "--label", "y.fraud", **keywords)


@pytest.mark.parametrize("kind", ["naive", "calibrated", "ensemble", "tan"])
def test_predict_acts_and_gives_reasons(run, kind):
    run("learn", "data", "--save", "m", "--model", kind)
    output = run("predict", "m", "data", "--positive", 1, "--threshold", 0.3, "--top", 1, "--reasons", 2).stdout
    model, acted = streamnb.load("m"), 0
    for event, answer in zip(payments(300), map(json.loads, output.splitlines()), strict=False):
        del event["y"]
        why = model.explain_one(event)
        assert list(answer["probabilities"]) == [str(why.prediction)]
        assert answer["act"] == (why.probabilities[1] >= 0.3) == ("reasons" in answer)
        weights = [reason["weight"] for reason in answer.get("reasons", [])]
        assert weights == sorted(weights, reverse=True) and len(weights) <= 2 and bool(weights) == answer["act"]
        for field, value, weight in map(dict.values, answer.get("reasons", [])):
            terms = why.tokens.get(field, {}).get(value) or why.evidence[field]
            assert weight == pytest.approx(terms[1] - terms[0])
            assert value in (event["amount"], event["user"]["country"], event["note"], *event["note"].split())
        acted += answer["act"]
    assert acted > 10


def test_reasons_weigh_against_the_strongest_other_class_and_a_threshold_includes_its_score(cli):
    model = taught(streamnb.NaiveBayes(), stream(streamnb.GaussianNB, 60))
    model.save("m")
    events = probes(streamnb.GaussianNB)
    Path("rows").write_text("\n".join(map(json.dumps, events)))

    def answers(*flags):
        return [json.loads(line) for line in cli("predict", "m", "rows", *flags).stdout.splitlines()]

    for positive in ([], ["--positive", "q"]):
        for event, answer in zip(events, answers("--reasons", 9, "--top", 2, *positive), strict=True):
            why = model.explain_one(event)
            ranked = sorted("pqr", key=why.probabilities.get, reverse=True)
            scored = "q" if positive else ranked[0]
            rival = next(name for name in ranked if name != scored)
            odds = {field: terms[scored] - terms[rival] for field, terms in why.evidence.items()}
            found = {reason["field"]: reason["weight"] for reason in answer["reasons"]}
            assert found == pytest.approx({field: weight for field, weight in odds.items() if weight > 0})
            assert (list(answer["probabilities"]), answer["checkpoint"], "act" in answer) == (
                ranked[:2],
                None,
                False,
            )
    scores = [max(answer["probabilities"].values()) for answer in answers()]
    assert [answer["act"] for answer in answers("--threshold", scores[0])] == [s >= scores[0] for s in scores]


@pytest.mark.parametrize("positive", [[], ["--positive", 1]], ids=["prediction", "positive"])
def test_the_report_counts_what_was_acted_on(run, positive):
    model, acts, hits = streamnb.NaiveBayes(), [], []
    for event in payments():
        label, chances = event.pop("y")["fraud"], model.predict_proba_one(event)
        scored = 1 if positive else model.predict_one(event)
        counts = list(model.class_counts.values())
        knows_enough = len(counts) > 1 and (counts.count(1) + 1) / (sum(counts) + 1) < 0.2
        acts.append(knows_enough and chances.get(scored, 0) >= 0.8)
        hits.append(label == scored)
        model.learn_one(event, label)
    right = sum(act and hit for act, hit in zip(acts, hits, strict=True))
    expected = {"share": sum(acts) / len(acts[1:]), "precision": right / sum(acts)}  # the first had no model
    expected |= {"recall": right / sum(hits)} if positive else {}
    assert json.loads(run("learn", "data", "--model=naive", "--threshold", 0.8, *positive, "--json").stdout)[
        "acted"
    ] == pytest.approx(expected)
    assert "acted" not in json.loads(run("learn", "data", *positive, "--json").stdout)


@pytest.mark.parametrize("delay", [0, 100])
def test_a_target_precision_is_not_shown_by_events_that_it_never_acts_on(cli, delay):
    """Blank events are nearly all right by the prior alone, and the others are a toss-up."""
    chance = random.Random(0)
    rows = [
        {"v": chance.random(), "label": chance.choice("aab")} if i % 10 == 0 else {"label": "a"}
        for i in range(4000)
    ]
    Path("rows").write_text("\n".join(map(json.dumps, rows)))
    report = json.loads(cli("learn", "rows", "--target-precision", 0.9, "--label-delay", delay, "--json").stdout)
    assert report["acted"]["share"] < 0.01


def test_learn_leads_with_the_rare_class_and_reports_the_rule(run):
    lines = run("learn", "data").stdout.splitlines()
    assert lines[1].startswith("class 1") and "average precision 0." in lines[1]
    report = json.loads(run("learn", "data", "--positive", "1.0", "--budget", 0.1, "--json").stdout)
    assert report["acted"]["share"] == pytest.approx(0.1, abs=0.01)
    assert report["acted"]["recall"] > 0.7 and report["auc"] > 0.9
    assert "'frod' is not among the classes so far: '0', '1'" in run("learn", "data", "--positive", "frod").stderr


def test_whole_labels_that_come_back_as_floats_are_the_same_classes(cli):
    for name, kind in [("ints", int), ("floats", float)]:
        Path(name).write_text(
            "".join(json.dumps({"v": "ab"[i % 2], "label": kind(i % 2)}) + "\n" for i in range(99))
        )
    cli("learn", "ints", "--save", "m")
    ints, floats = (json.loads(cli("learn", name, "--load", "m", "--json").stdout) for name in ("ints", "floats"))
    assert (floats["log_loss"], floats["classes"]) == (ints["log_loss"], ints["classes"])
    assert floats["log_loss"] < -math.log(0.95)


def test_learn_and_compare_take_the_same_files_and_write_a_page(cli):
    Path("bare.csv").write_text("".join(f"{i % 2},{['ham', 'eggs'][i % 2]}\n" for i in range(30)))
    wrapped = [{"schema": None, "payload": {"v": i % 2, "label": ["ham", "eggs"][i % 2]}} for i in range(30)]
    Path("wrapped.jsonl").write_text("\n".join(map(json.dumps, wrapped)))
    for command in ("learn", "compare"):
        for source in (["bare.csv", "--columns", "v,label"], ["wrapped.jsonl", "--envelope", "connect"]):
            printed = json.loads(cli(command, *source, "--json", "--report", "page.html").stdout)
            assert (printed if command == "learn" else printed[0])["classes"]["eggs"]["events"] == 15
            assert "eggs" in Path("page.html").read_text()
            Path("page.html").unlink()


def test_compare_equals_separate_runs(run):
    shared = ["data", "--label-delay", 50, "--feature", "user=ignore", "--positive", 1, "--budget", 0.1, "--json"]
    candidates = ["--half-life 200 --feature note=ignore", "--model calibrated"]
    reports = json.loads(run("compare", *shared, *(f"--candidate={text}" for text in candidates)).stdout)
    for text, report in zip(candidates, reports, strict=True):
        alone = json.loads(run("learn", *shared, *text.split()).stdout)
        assert report == alone | {"candidate": text, "seconds": report["seconds"]}
    table = run("compare", "data").stdout
    assert all(f"--model {kind}" in table for kind in ("naive", "calibrated", "ensemble")) and "* best" in table


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("learn data --threshold 0.5 --budget 0.1", "only one of"),
        ("learn data --budget 5", "at most 1"),
        ("learn data --target-precision nan", "between 0 and 1"),
        ("learn data --report no/such.html", "cannot write --report"),
        ("predict m data --budget 0.1", "use --threshold"),
        ("predict m data --top 0", "from 1 up"),
        ("predict m data --positive fraud", "not among the classes"),
        ("compare data --candidate=--json", "a candidate takes"),
        ("compare data --candidate=--model=forest", "--candidate '--model=forest': --model must be"),
        ("serve m", "needs --http"),
        ("serve --http 0", "give one of"),
        ("serve m --http 0 --target-precision 0.9", "use --threshold"),
        ("serve data --http 0", "not a streamnb model"),
        ("serve nowhere --http 0", "cannot read nowhere"),
    ],
)
def test_a_wrong_call_names_its_cause(run, call, message):
    model = streamnb.NaiveBayes()
    model.learn_one({"amount": 1}, 0)
    model.save("m")
    assert message in run(*call.split(), status=2).stderr.splitlines()[-1]


def test_the_model_is_saved_although_nobody_reads_the_report(run):
    gone, output = os.pipe()
    os.close(gone)
    command = [sys.executable, "-m", "streamnb.consumers", "learn", "data", "--label", "y.fraud", "--save", "m"]
    done = subprocess.run(command, stdout=output, stderr=subprocess.PIPE, text=True)
    os.close(output)
    assert "Traceback" not in done.stderr
    assert sum(streamnb.load("m").class_counts.values()) == 1500
