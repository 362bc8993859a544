"""Rare large values are evidence, and sentinels do no harm."""

import copy
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamnb import BayesEnsemble, CalibratedNB
from streamnb._hosting import summarise
from tests.models.weighing import prequential, unweighted
from tests.streams import assert_same, taught

each_weighing_model = pytest.mark.parametrize("kind", [CalibratedNB, BayesEnsemble])


def payments(size, large, sign=1):
    """A fraud is ordinary, or one time in five `large`. Under 0.5% of all amounts are."""
    rng = random.Random(0)
    for _ in range(size):
        is_fraud = rng.random() < 0.015
        amount = large(rng) if is_fraud and rng.random() < 0.2 else min(abs(rng.gauss(50, 40)), 220)
        yield {"amount": sign * round(amount, 2)}, "fraud" if is_fraud else "ok"


LARGE = {
    "a tail": lambda rng: 221 + rng.expovariate(1 / 200),
    "far off": lambda rng: rng.uniform(3000, 9000),
    "narrow": lambda rng: rng.gauss(300, 3),
    "one value": lambda rng: 5000,
}


@each_weighing_model
@pytest.mark.parametrize("large", LARGE.values(), ids=LARGE)
@pytest.mark.parametrize("sign", [1, -1])
def test_past_the_last_bucket_the_evidence_stays(kind, large, sign):
    model = taught(kind(), payments(12_000, large, sign))
    chances = [model.predict_proba_one({"amount": sign * amount})["fraud"] for amount in (2e4, 1e6, 1e100)]
    assert min(chances) > 0.5
    assert kind is BayesEnsemble or len(set(chances)) == 1


@pytest.mark.parametrize("large", ["a tail", "far off", "narrow"])
@pytest.mark.parametrize("sentinels", [[], [2147483647], [99999] * 300 + [-99999] * 30], ids=len)
def test_the_large_values_of_a_rare_class_are_kept_and_sentinels_are_not(large, sentinels):
    samples = list(payments(12_000, LARGE[large]))
    model = taught(CalibratedNB(), [({"amount": value}, "ok") for value in sentinels] + samples)
    for label, shown in summarise(model)["fields"][0]["by_class"].items():
        amounts = [x["amount"] for x, y in samples if y == label]
        assert (shown["mean"], shown["sd"]) == pytest.approx((np.mean(amounts), np.std(amounts)))
    assert model.predict_one({"amount": 20_000}) == "fraud"


def accuracy_with(kind, sentinels, mean, deviation, size):
    """On the clean samples, and on the same ones among sentinels, which are given by their position."""
    rng = random.Random(0)
    labels = rng.choices([0, 1], k=size)
    samples = [({"v": mean + deviation * rng.gauss(4 * y, 1)}, y) for y in labels]
    spoiled = [({"v": sentinels[i]} if i in sentinels else x, y) for i, (x, y) in enumerate(samples)]
    is_judged = [i not in sentinels and i >= size // 4 for i in range(1, size)]
    return [prequential(kind(), run)[0][is_judged].mean() for run in (samples, spoiled)]


NARROW_FIELDS = [
    (1000, 5, [-999]),
    (1000, 5, [9999]),
    (1000, 5, [0, -1]),
    (20, 2, [255]),
    (20, 2, [999, -999, 8888]),
    (20, 1, [997, 998, 999]),
    (1e6, 1, [-1]),
    (0.002, 0.0001, [0.999]),
    (0.002, 0.0001, [0]),
    (0.2, 0.01, [-1]),
    (0, 1, [2147483647]),
]


@each_weighing_model
@pytest.mark.parametrize(("mean", "deviation", "values"), NARROW_FIELDS)
@pytest.mark.parametrize("every", [7, 100])
def test_frequent_sentinels_do_no_harm(kind, mean, deviation, values, every):
    sentinels = {i: values[i % len(values)] for i in range(2, 1200, every)}
    clean, spoiled = accuracy_with(kind, sentinels, mean, deviation, 1200)
    assert spoiled > clean - 0.015 > 0.94


@each_weighing_model
@pytest.mark.parametrize(("mean", "deviation", "values"), NARROW_FIELDS)
@pytest.mark.parametrize("position", [0, 5])
def test_an_early_sentinel_does_no_harm(kind, mean, deviation, values, position):
    clean, spoiled = accuracy_with(kind, {position: values[0]}, mean, deviation, 120)
    assert spoiled > clean - 0.025 > 0.9


@pytest.mark.parametrize(
    ("values", "kept"),
    [
        ([1, 2, 3, 4, 5] * 10 + [99] * 60, [1, 2, 3, 4, 5]),
        ([0, 1] * 20 + [9999], [0, 1]),
        ([5, 10, 20, 50, 99, 100] * 10 + [2147483647], [5, 10, 20, 50, 99, 100]),
    ],
)
def test_a_field_of_few_values(values, kept):
    shown = summarise(taught(CalibratedNB(), [({"v": v}, "a") for v in values]))["fields"][0]["by_class"]["a"]
    assert (shown["mean"], shown["sd"]) == pytest.approx((np.mean(kept), np.std(kept)))


VALUES = st.sampled_from([0, -1, -999, 9999, 2147483647]) | st.integers(990, 1050) | st.integers(1, 9)
SAMPLES = st.lists(st.tuples(st.fixed_dictionaries({"v": VALUES}), st.sampled_from("pq")), max_size=40)
PROBES = [{"v": v} for v in (-1e9, -999, -30, 0, 3, 100, 1000, 1040, 5000, 9999, 1e7, 1e12)]


@settings(max_examples=150)
@given(one=SAMPLES, other=SAMPLES)
def test_what_is_set_aside_does_not_depend_on_the_history(one, other):
    whole, merged = taught(CalibratedNB(), one + other), taught(CalibratedNB(), other)
    merged.merge(taught(CalibratedNB(), one[::-1]))
    assert_same(unweighted(merged), unweighted(whole), PROBES, 1e-6)
    for sample in other:
        whole.unlearn_one(*sample)
    assert_same(unweighted(whole), unweighted(taught(CalibratedNB(), one)), PROBES, 1e-4)


SHIFTING = {
    "a body that spreads to a far value": lambda rng, i: 60 if i % 40 == 5 else rng.gauss(0, 1 + i / 25),
    "a body that narrows": lambda rng, i: 45 if i == 9 else rng.uniform(-8, 8) if i < 8 else rng.uniform(-1, 1),
    "codes that become usual": lambda rng, i: rng.choice([97, 98, 99]) if i % 9 < i / 90 else rng.uniform(0, 9),
    "prices that take over": lambda rng, i: rng.choice([500, 900, 2000]) if i % 9 < i / 40 else rng.random(),
    "a band that becomes rare": lambda rng, i: rng.uniform(17, 30) if i == 3 else rng.uniform(1, 15),
}


@pytest.mark.parametrize("value", SHIFTING.values(), ids=SHIFTING)
def test_strays_are_judged_as_a_fresh_search_would(value):
    """A model keeps what its last search for strays found. A copy of it must search anew."""
    rng, model = random.Random(0), CalibratedNB()
    for i in range(400):
        x = {"value": value(rng, i)}
        assert model.predict_proba_one(x) == copy.deepcopy(model).predict_proba_one(x), i
        model.learn_one(x, rng.choice("ab"), rng.choice([0.25, 1, 1, 3]))
