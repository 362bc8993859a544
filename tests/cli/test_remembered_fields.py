"""A model file remembers its label, time and id fields, as defaults for whatever loads it."""

import json
import pickle
from pathlib import Path

import pytest

import streamnb
from streamnb._hosting import event_fields_of, field_names
from streamnb.consumers.state.shard import Shard
from tests.cli.test_commands import write

NAMED = ["--label", "kind", "--id-field", "ref", "--time-field", "tick"]
REMEMBERED = {"label": "kind", "id_field": "ref", "time_field": "tick", "time_is_counter": None}


def rows(name, first=0):
    return write(
        name, [{"ref": f"r{i}", "tick": i, "v": i % 2, "kind": "pq"[i % 2]} for i in range(first, first + 20)]
    )


@pytest.fixture
def learnt(cli):
    cli("learn", rows("first.jsonl"), *NAMED, "--save", "m")
    rows("next.jsonl", 20)


def test_learning_goes_on_as_if_they_were_named_again(cli, learnt):
    cli("learn", "next.jsonl", "--load", "m", "--save", "unnamed")
    cli("learn", "next.jsonl", "--load", "m", *NAMED, "--save", "named")
    assert Path("unnamed").read_bytes() == Path("named").read_bytes()
    assert (field_names(streamnb.load("unnamed")), event_fields_of(streamnb.load("unnamed"))) == (["v"], REMEMBERED)


def test_what_is_named_wins_and_an_empty_path_is_none(cli, learnt):
    write("other.jsonl", [{"ref": "a", "v": 1, "label": "p"}])
    cli(
        "learn",
        "other.jsonl",
        "--load",
        "m",
        "--label",
        "label",
        "--id-field",
        "",
        "--time-field",
        "",
        "--save",
        "m",
    )
    assert field_names(streamnb.load("m")) == ["v", "ref"]
    assert event_fields_of(streamnb.load("m")) == dict.fromkeys(REMEMBERED) | {"label": "label"}


@pytest.mark.parametrize("path", ["m", "backup", "merged", "through-python"])
def test_predict_passes_the_id_on(cli, learnt, path):
    model = streamnb.load("m")
    Path("backup").write_bytes(Shard(streamnb.NaiveBayes(), REMEMBERED).to_bytes())
    streamnb.CalibratedNB().save("empty")
    cli("merge", "empty", "m", "--save", "merged")
    model.learn_one({"v": 0}, "p")
    model.alpha = 2
    pickle.loads(pickle.dumps(model)).save("through-python")
    answers = [json.loads(line) for line in cli("predict", path, "next.jsonl").stdout.splitlines()]
    assert [answer["event_id"] for answer in answers] == [f"r{i}" for i in range(20, 40)]


def test_compare_takes_them_from_the_models_that_it_loads_if_those_agree(cli, learnt):
    candidates = ["--candidate", "--load m", "--candidate", "--model naive"]
    reports = json.loads(cli("compare", "next.jsonl", *candidates, "--json").stdout)
    assert [report["learned"] for report in reports] == [20, 20]
    cli("learn", "first.jsonl", "--label", "kind", "--save", "other")
    candidates += ["--candidate", "--load other"]
    assert "different fields" in cli("compare", "next.jsonl", *candidates, status=2).stderr
    cli("compare", "next.jsonl", *candidates, *NAMED)


def test_a_counter_that_reaches_a_date_stays_a_counter(cli):
    options = ["--time-field", "tick", "--half-life", "100s"]
    early = write("early.jsonl", [{"tick": 20_250_099, "label": "p"}])
    late = write("late.jsonl", [{"tick": 20_250_115, "label": "q"}])
    cli("learn", early, *options, "--save", "m")
    cli("learn", late, "--load", "m", "--save", "m")
    assert dict(streamnb.load("m").class_counts) == pytest.approx({"p": 2**-0.16, "q": 1})


def test_a_field_of_dates_still_rejects_a_day_that_does_not_exist(cli):
    days = [{"day": day, "label": "p"} for day in (20250131, 20250132, 20250201)]
    cli("learn", write("early.jsonl", days[:1]), "--time-field", "day", "--half-life", "1d", "--save", "m")
    report = json.loads(cli("learn", write("late.jsonl", days[1:]), "--load", "m", "--save", "m", "--json").stdout)
    assert (report["rejected"], streamnb.load("m").class_counts["p"]) == (1, pytest.approx(1.5))
