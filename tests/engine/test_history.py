"""--history on files: no leak, and the same answers from every command and from Python."""

import json
import random

import pytest

import streamnb
from tests.engine.test_backtests import write

START, HOUR = 1_700_000_000, 3600
HISTORY = ["--time-field=at", "--history=card", "--history=shop"]
POLICIES = {
    "at once": [],
    "late": ["--label-delay=20h"],
    "rows": ["--label-delay=20"],
    "wait-ends": ["--label-delay=5h", "--label-wait=20h", "--default-label=ok"],
    "label": ["--label-delay=20h", "--label-wait=30h", "--default-label=ok", "--learn-when=label"],
}


def row(rng, i):
    card = rng.randrange(6)
    label = "fraud" if rng.random() < (0.7 if card == 0 else 0.05) else "ok"
    entities = {"card": f"c{card}", "shop": rng.choice("pq")}
    return {"at": START + HOUR * i, **entities, "amount": round(rng.uniform(1, 99), 2), "label": label}


def payments(size, seed=0):
    rng = random.Random(seed)
    return [row(rng, i) for i in range(size)]


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def answers(cli, tmp_path, rows, *options):
    cli("learn", write(tmp_path / "rows.jsonl", rows), *HISTORY, "--answers=answers", "--save=m", *options)
    return lines((tmp_path / "answers").read_text())


def chances(given):
    return [answer["probabilities"] for answer in given]


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("seed", range(3))
def test_no_later_event_and_no_label_still_to_come_changes_an_answer(cli, tmp_path, policy, seed):
    rng, rows = random.Random(seed), payments(120, seed)
    cut, unknown = rng.randrange(60, 100), 0 if policy == "at once" else 20
    changed = [*rows[: cut + 1], *(row(rng, i) for i in range(cut + 1, 120))]
    for i in range(cut - unknown, cut + 1):
        changed[i] = rows[i] | {"label": "fraud" if rows[i]["label"] == "ok" else "ok"}
    first, second = (chances(answers(cli, tmp_path, each, *POLICIES[policy])) for each in (rows, changed))
    assert first[: cut + 1] == second[: cut + 1]
    assert first[cut + 1] != second[cut + 1]


@pytest.mark.parametrize("late", [False, True])
def test_an_event_is_learnt_with_the_fields_that_it_was_predicted_with(cli, tmp_path, late):
    rows, history, model = payments(150), streamnb.History(["card", "shop"], time="at"), streamnb.NaiveBayes()
    given, held = answers(cli, tmp_path, rows, "--model=naive", *POLICIES["late"] * late), []
    for x, answer in zip(rows, chances(given), strict=True):
        while len(held) > 20 * late:
            event, fields, label = held.pop(0)
            model.learn_one(fields, label)
            history.learn_label(event, label)
        label = x.pop("label")
        held.append((x, history.transform_one(x), label))
        history.learn_one(x)
        assert answer == pytest.approx(model.predict_proba_one(held[-1][1]))


@pytest.mark.parametrize("learn_when", ["wait-ends", "label"])
def test_reported_and_unreported_events_count_over_the_same_span(cli, tmp_path, learn_when):
    rows = [{"at": START + HOUR * i, "card": 1, "shop": 1, "label": "" if i % 5 else "fraud"} for i in range(300)]
    late = "--label-delay=1h", "--label-wait=200h", "--default-label=ok", f"--learn-when={learn_when}"
    answers(cli, tmp_path, rows, *late)
    assert streamnb.load("m")[0].transform_one({"card": 1})["card.fraud_share_30d"] == pytest.approx(0.2, abs=0.01)


def test_taking_up_unfinished_waits_counts_no_event_twice(cli, tmp_path):
    rows, probe = payments(150), {"card": "c0", "shop": "p", "amount": 5.5}
    answers(cli, tmp_path, rows, *POLICIES["wait-ends"])
    whole = streamnb.load("m")[0].transform_one(probe)
    answers(cli, tmp_path, rows[:100], *POLICIES["wait-ends"])
    answers(cli, tmp_path, rows[79:], *POLICIES["wait-ends"], "--load=m")
    assert streamnb.load("m")[0].transform_one(probe) == whole


def test_a_new_event_that_shares_its_time_with_the_last_one_taken_up_counts(cli, tmp_path):
    rows, probe = [x | {"at": START + 10 * HOUR * (i // 10)} for i, x in enumerate(payments(150))], {"card": "c0"}
    answers(cli, tmp_path, rows, *POLICIES["wait-ends"])
    whole = streamnb.load("m")[0].transform_one(probe)
    answers(cli, tmp_path, rows[:95], *POLICIES["wait-ends"])
    again = cli("learn", "rows.jsonl", *POLICIES["wait-ends"], "--load=m", status=2)
    assert "know their future" in again.stderr
    answers(cli, tmp_path, rows[70:], *POLICIES["wait-ends"], "--load=m")
    assert streamnb.load("m")[0].transform_one(probe) == whole


def test_an_id_in_a_table_is_its_spelling(cli, tmp_path):
    ids = ["1.10", "1.1", "1.1", "12e3", "true", "007", "7.0", "7"]
    table = "at,card,label\n" + "".join(f"{START},{card},{i % 2}\n" for i, card in enumerate(ids))
    (tmp_path / "rows.csv").write_text(table)
    cli("learn", "rows.csv", "--time-field=at", "--history=card", "--save=m")
    counts = {"1.10": 1, 1.1: 2, "12e3": 1, 12000: 0, "true": 1, "007": 1, 7: 2, "7.0": 2}
    history = streamnb.load("m")[0]
    assert {card: history.transform_one({"card": card})["card.events_1d"] for card in counts} == counts


def test_a_model_file_brings_its_history_to_every_command(cli, tmp_path):
    rows = payments(201)
    whole = answers(cli, tmp_path, rows)
    answers(cli, tmp_path, rows[:100])
    cli("learn", write(tmp_path / "more.jsonl", rows[100:200]), "--load=m", "--save=m")
    [answer] = lines(cli("predict", "m", write(tmp_path / "last.jsonl", rows[200:]), "--reasons=30").stdout)
    assert answer["probabilities"] == pytest.approx(whole[200]["probabilities"])
    assert answer["probabilities"] == pytest.approx(streamnb.load("m").predict_proba_one(rows[200]))
    assert "unknown_fields" not in answer
    assert any(reason["field"].startswith("card.") for reason in answer["reasons"])
    assert "history of card, shop over 1d, 7d, 30d: 8 entities (0 evicted)" in cli("inspect", "m").stdout
    assert "with a history" in cli("merge", "m", "m", "--save=both", status=2).stderr
    assert "the history is" in cli("learn", "more.jsonl", "--load=m", "--history-spans=2d", status=2).stderr
    assert "'card'" in cli("predict", "m", write(tmp_path / "no.jsonl", [{"amount": 1}]), status=2).stderr


def test_a_row_whose_future_the_history_knows_is_not_predicted(cli, tmp_path):
    rows = payments(100)
    answers(cli, tmp_path, rows)
    asked = write(tmp_path / "asked.jsonl", [rows[10], rows[90]])
    past, recent = lines(cli("predict", "m", asked).stdout)
    assert "is past" in past["error"] and "prediction" in recent
    assert all("prediction" in answer for answer in lines(cli("predict", "m", asked, "--time-field=").stdout))


def test_a_refused_row_leaves_no_trace(cli, tmp_path):
    rows = payments(60)
    answers(cli, tmp_path, rows, "--label-delay=2h")
    clean = (tmp_path / "m").read_bytes()
    bad = [rows[30] | change for change in ({"amount": 1e200}, {"shop": ["p"]}, {"at": "soon"})]
    answers(cli, tmp_path, [*rows[:30], *bad, *rows[30:]], "--label-delay=2h")
    assert (tmp_path / "m").read_bytes() == clean


@pytest.mark.parametrize("gap", [HOUR, 600])
def test_rows_from_the_newest_to_the_oldest_are_refused(cli, tmp_path, gap):
    rows = write(tmp_path / "rows.jsonl", [x | {"at": START - gap * i} for i, x in enumerate(payments(100))])
    assert "sort the rows" in cli("learn", rows, *HISTORY, status=2).stderr


def test_a_candidate_may_have_one(cli, tmp_path):
    rows = write(tmp_path / "rows.jsonl", payments(400))
    candidates = "--candidate=--feature card=ignore", "--candidate=--history card"
    without, with_history = json.loads(cli("compare", rows, "--time-field=at", "--json", *candidates).stdout)
    assert with_history["log_loss"] < without["log_loss"]


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (["--history=card"], "--time-field"),
        (["--time-field=at", "--history=crad"], "crad"),
        (["--time-field=at", "--history=Card"], "Card"),
        (["--time-field=at", "--history=label"], "is the label"),
        (["--history-spans=1d"], "need --history"),
        ([*HISTORY, "--history-spans=soon"], "soon"),
        ([*HISTORY, "--envelope=debezium"], "--history needs events"),
        ([*HISTORY, "--feature=card=ignore"], "--feature"),
        ([*HISTORY, "--param=max_entities=many"], "max_entities"),
    ],
)
def test_a_history_that_cannot_work_is_refused(cli, tmp_path, options, named):
    assert named in cli("learn", write(tmp_path / "rows.jsonl", payments(30)), *options, status=2).stderr


def test_a_history_that_tells_the_label_is_no_leak(cli, tmp_path):
    rows = [row | {"label": "fraud" if row["card"] == "c0" else "ok"} for row in payments(2000)]
    assert json.loads(cli("learn", write(tmp_path / "rows", rows), *HISTORY, "--json").stdout)["warnings"] == []
