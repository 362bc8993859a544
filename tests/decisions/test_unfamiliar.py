"""--unfamiliar gives the same flags in every host."""

import json
import random
from pathlib import Path

import pytest

import streamnb
from streamnb.consumers import Consumer
from streamnb.consumers.decisions.decider import BARRED
from streamnb.consumers.errors import UsageError
from tests.engine.test_backtests import write
from tests.service.conftest import serve as serve
from tests.simulation.conftest import folder as folder
from tests.simulation.deployment import WORKERS, Deployment, payments
from tests.streams import taught
from tools.processes import Process

ROWS = list(payments(300))
ODD, USUAL = {"amount": 9.5}, {"amount": 0.1}
RULE = {"unfamiliar": 0.05, "threshold": 0.6}
FLAGS = "--unfamiliar=0.05", "--threshold=0.6"


@pytest.fixture(scope="module")
def expected():
    model, flags = streamnb.CalibratedNB(), []
    for _, x, y in ROWS:
        flags.append(model.familiarity_one(x) < 0.05)
        model.learn_one(x, y)
    assert 5 < sum(flags) < 30
    return flags


@pytest.fixture
def file(tmp_path):
    return write(tmp_path / "rows.jsonl", [x | {"label": y} for _, x, y in ROWS])


def assert_flagged(answers, report, expected):
    assert [answer["unfamiliar"] for answer in answers] == expected
    assert {answer["act"] for answer in answers if answer["unfamiliar"]} == {False}
    assert not any(BARRED in answer for answer in answers)
    for scope in (report, report["recent"], report["lifetime"]):
        assert scope["unfamiliar_share"] == sum(expected) / len(expected)


def test_learn_compare_predict_and_serve(cli, file, expected, tmp_path):
    report = json.loads(cli("learn", file, *FLAGS, "--answers=answers", "--save=m", "--json").stdout)
    assert_flagged(list(map(json.loads, (tmp_path / "answers").read_text().splitlines())), report, expected)
    assert "unfamiliar_share" not in json.loads(cli("learn", file, "--json").stdout)
    assert "unfamiliar" in cli("learn", file, FLAGS[0]).stdout
    calibrated, ensemble = json.loads(cli("compare", file, FLAGS[0], "--json").stdout)
    assert calibrated["unfamiliar_share"] == ensemble["unfamiliar_share"] == report["unfamiliar_share"]

    def decisions(answers):
        return [(answer["unfamiliar"], answer["act"]) for answer in answers]

    probes = write(tmp_path / "probes.jsonl", [ODD, USUAL])
    for more, acts in [((), [False, True]), (("--positive=fraud",), [True, False])]:
        answers = map(json.loads, cli("predict", "m", probes, *FLAGS, *more).stdout.splitlines())
        assert decisions(answers) == list(zip([True, False], acts, strict=True))
    with Process(tmp_path, "serve", "m", *FLAGS, http=True) as replica:
        replica.until(lambda status: status["ready"])
        assert decisions(replica.client.post("/predict", json=[ODD, USUAL]).json()) == [
            (True, False),
            (False, True),
        ]
        assert '"unfamiliar"' in replica.client.get("/openapi.json").text


def test_the_daemon_across_a_restart(folder, expected):
    site = Deployment(folder, 1, **RULE)
    site.send_labelled(ROWS[:150])
    site.run(streamnb.CalibratedNB())
    site.send_labelled(ROWS[150:])
    report = site.run()
    answers = [answer for _, answer in sorted(site.answers().items())]
    assert_flagged(answers, report | report["lifetime"], expected)


def test_workers_hand_the_record_on(folder):
    site = Deployment(folder, 4, **WORKERS, **RULE)
    site.send_labelled(ROWS)
    assert 0.02 < site.run(streamnb.CalibratedNB())["unfamiliar_share"] < 0.1
    site.send("events", 300, ODD), site.send("events", 301, USUAL)
    site.start(until_end=True).run()
    assert [site.answers()[number]["unfamiliar"] for number in (300, 301)] == [True, False]


def test_serve_learn_across_a_restart(serve, expected):
    server = serve(streamnb.CalibratedNB(), **RULE)
    answers = server.events([x | {"label": y} for _, x, y in ROWS[:150]])
    server.start(**RULE)
    answers += server.events([x | {"label": y} for _, x, y in ROWS[150:]])
    server.wait(1)
    report = server.service.monitor.report()
    assert_flagged(answers, report | report["lifetime"], expected)


@pytest.mark.parametrize("rule", ["--budget=0.5", "--target-precision=0.9"])
def test_a_rule_keeps_its_promise_on_the_familiar_events(cli, tmp_path, rule):
    """The model is sure of odd events, and wrong."""
    rng, rows = random.Random(0), [x | {"label": y} for _, x, y in payments(1500)]
    for row in rows[300::12]:
        row.update(amount=-abs(rng.gauss(3, 0.3)), label="fraud")
    file = write(tmp_path / "rows.jsonl", rows)
    acted = json.loads(cli("learn", file, rule, "--unfamiliar=0.2", "--json").stdout)["recent"]["acted"]
    assert acted["share"] == pytest.approx(0.5, abs=0.03) if "budget" in rule else acted["share"] > 0.5
    assert acted["precision"] > 0.88


def test_refusals_come_at_the_start(cli, file, tmp_path):
    taught(streamnb.NaiveBayes(), [(USUAL, "ok")]).save(tmp_path / "naive")
    old = Path(__file__).parent.parent / "models" / "saved" / "v2-CalibratedNB.snb"
    for arguments, cause in [
        (("learn", file, "--model=naive"), "a naive model has none"),
        (("compare", file, "--candidate=--model tan"), "a tan model has none"),
        (("predict", "naive", file), "a naive model has none"),
        (("predict", old, file), "earlier release"),
        (("serve", "naive", "--http=0"), "a naive model has none"),
        (("serve", "--learn", "--state-dir=state", "--http=0", "--model=naive"), "a naive model has none"),
    ]:
        assert cause in cli(*arguments, FLAGS[0], status=2).stderr
    for share in ("0", "1", "5", "nan"):
        assert "between 0 and 1" in cli("learn", file, f"--unfamiliar={share}", status=2).stderr
    with pytest.raises(UsageError, match="a naive model has none"):
        Consumer(streamnb.NaiveBayes(), bootstrap_servers="memory", topic="events", state_dir=tmp_path, **RULE)
