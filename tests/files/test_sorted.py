"""Rows that are sorted by class give what shuffled rows give. Any other order is kept."""

import json
import os
import random
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import streamnb
from streamnb import BayesEnsemble, CalibratedNB
from streamnb._hosting import ClassBlocks
from tests.streams import taught


def samples(count, seed=0):
    rng = random.Random(seed)
    labels = rng.choices(range(4), k=count)
    return [({"v": rng.gauss(y, 0.6), "w": rng.gauss(y % 2, 1)}, f"c{y}") for y in labels]


MIXED, UNSEEN = samples(2400), samples(1500, seed=1)
SORTED = sorted(MIXED, key=lambda sample: sample[1])


def lines(rows):
    return "".join(json.dumps(x | {"label": y}) + "\n" for x, y in rows)


def write(name, rows):
    Path(name).write_text(lines(rows))
    return name


def accuracy(model):
    return np.mean([model.predict_one(x) == y for x, y in UNSEEN])


@pytest.mark.parametrize(
    ("labels", "is_sorted"),
    [
        ("a" * 20 + "c" * 20 + "b" * 20, True),
        (["ok"] * 30 + [None, ""] + ["Spam", "spam "] * 15 + [None], True),
        ([["x"]] * 30 + [["y"]] * 30, True),
        ("aaabbb", False),
        ("a" * 500, False),
        (range(500), False),
        ("a" * 5000 + "b" + "a" * 5000, False),
        (("a" * 100 + "b" * 100) * 3, True),
        ("a" * 12 + "b" * 6 + "c" + "b" * 6 + "c" * 11, True),
        (("a" * 30 + "b") * 100 + ("b" * 30 + "a") * 100, True),
        ([n // 6 for n in range(3000)] + [7, 300, 12], True),
        (("a" * 100 + "b" * 100) * 8, False),
        ("".join(letter * 10 for letter in "abcdefgh") * 2, False),
        (("a" * 99 + "b") * 1500, False),
        ("ab" * 300, False),
    ],
)
def test_sorted_is_a_few_blocks_for_each_class_beyond_chance(labels, is_sorted):
    whole, in_parts = ClassBlocks(), ClassBlocks()
    whole.add(labels)
    for start in range(0, len(labels), 7):
        in_parts.add(labels[start : start + 7])
    assert whole.are_sorted() == in_parts.are_sorted() == is_sorted


@pytest.mark.parametrize("kind", ["calibrated", "ensemble"])
def test_learn_gives_the_figures_and_the_model_of_shuffled_rows(cli, kind):
    def learn(*files):
        report = json.loads(cli("learn", *files, "--model", kind, "--save=m", "--json").stdout)
        assert report["learned"] == len(MIXED)
        return report["accuracy"], accuracy(streamnb.load("m"))

    expected, found = learn(write("mixed", MIXED)), learn(write("sorted", SORTED))
    assert found == pytest.approx(expected, abs=0.02)
    assert learn(write("nearly", SORTED[::2] + SORTED[1::2][9:] + SORTED[1:18:2])) == pytest.approx(
        expected, abs=0.02
    )
    assert learn(*(write(f"c{c}", [row for row in SORTED if row[1] == f"c{c}"]) for c in range(4))) == found
    (compared,) = json.loads(cli("compare", "sorted", "--candidate", f"--model {kind}", "--json").stdout)
    assert compared["accuracy"] == found[0]


def test_a_shuffled_reject_keeps_its_file_and_line(cli):
    Path("one").write_text("v,label\n" + "1,a\n" * 30 + "1,2,3\n1,a\n")
    Path("two").write_text("V,label\n1e200,b\n" + "2,b\n" * 30)
    logged = cli("learn", "one", "two").stderr
    assert "shuffled" in logged and "one, line 32: 3 cells" in logged and "two, line 2: field 'v'" in logged


def test_a_long_mixed_end_keeps_the_order(cli):
    rows = SORTED + MIXED[:600]
    cli("learn", write("rows", rows), "--model=calibrated", "--save=m")
    assert streamnb.load("m").predict_proba_one({"v": 1.5}) == taught(CalibratedNB(), rows).predict_proba_one(
        {"v": 1.5}
    )


@pytest.mark.parametrize("option", ["--half-life=500", "--label-delay=1", "--time-field=at"])
def test_an_order_with_a_meaning_is_kept(cli, option):
    rows = [(x | {"at": 1_700_000_000 + i}, y) for i, (x, y) in enumerate(SORTED[::10])]
    assert json.loads(cli("learn", write("rows", rows), option, "--json").stdout)["repeat_baseline"] > 0.9


def test_a_sorted_pipe_is_refused_at_its_end(cli):
    os.mkfifo("pipe")
    for rows, status in [(SORTED, 2), (SORTED + MIXED[:10], 2), (SORTED + MIXED[:600], 0)]:
        threading.Thread(target=write, args=("pipe", rows)).start()
        logged = cli("learn", "pipe", "--save=m", status=status).stderr
        assert ("sorted by class" in logged) == (not Path("m").exists()) == bool(status)


@pytest.mark.parametrize(
    "form",
    [
        list,
        pd.DataFrame,
        pl.DataFrame,
        lambda rows: pd.DataFrame(rows).to_numpy(),
        lambda rows: sparse.coo_array(pd.DataFrame(rows)),
    ],
)
def test_learn_many_shuffles_them_with_their_weights(form):
    def learnt(rows):
        model, (X, y) = BayesEnsemble(), zip(*rows, strict=True)
        model.learn_many(form(list(X)), y, [1 + (label == "c0") / 4 for label in y])
        X, y = zip(*UNSEEN, strict=True)
        return np.mean(np.asarray(model.predict_many(form(list(X)))) == y), dict(model.class_counts)

    (found, counts), (expected, expected_counts) = learnt(SORTED), learnt(MIXED)
    assert found == pytest.approx(expected, abs=0.02) and counts == expected_counts


def test_learn_many_keeps_the_order_for_a_model_that_forgets_and_names_rows_as_given():
    model, (X, y) = CalibratedNB(half_life=100), zip(*SORTED, strict=True)
    model.learn_many(list(X), y)
    assert model.class_counts == taught(CalibratedNB(half_life=100), SORTED).class_counts
    with pytest.raises(streamnb.InvalidSample, match="row 7:"):
        CalibratedNB().learn_many([*X[:7], {"v": 1e200}, *X[8:]], y)
