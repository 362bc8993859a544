"""Histogram fields need no range, and stay small."""

import math
import random

import pytest

from streamnb import NaiveBayes
from streamnb._reports.summary import summarise
from tests.streams import assert_same, taught


def histogram(**settings):
    return NaiveBayes(features={"v": "histogram"}, **settings)


def two_humps(size, seed=0):
    """Both classes have mean 0 and about the same variance, so a Gaussian cannot tell them apart."""
    rng = random.Random(seed)
    draws = {"humps": lambda: rng.gauss(rng.choice([-2, 2]), 0.3), "bell": lambda: rng.gauss(0, 2)}
    return [({"v": draws[y]()}, y) for y in rng.choices(list(draws), k=size)]


def density(v, mean, sigma):
    return math.exp(-((v - mean) ** 2) / (2 * sigma**2)) / sigma


@pytest.mark.parametrize(
    "order", [list, lambda s: sorted(s, key=lambda sample: sample[0]["v"])], ids=["", "rising"]
)
def test_probabilities_approach_the_true_ones(order):
    model = taught(histogram(), order(two_humps(20_000)))
    for v in (-4, -2, -1.6, 0, 2, 2.3, 5):
        humps = (density(v, -2, 0.3) + density(v, 2, 0.3)) / 2
        expected = humps / (humps + density(v, 0, 2))
        assert model.predict_proba_one({"v": v})["humps"] == pytest.approx(expected, abs=0.08)


@pytest.mark.parametrize(("scale", "offset"), [(1e-30, 0), (1e40, 0), (1, 1e8)])
def test_scale_and_offset_change_nothing(scale, offset):
    samples = two_humps(2000)
    plain = taught(histogram(), samples)
    moved = taught(histogram(), [({"v": x["v"] * scale + offset}, y) for x, y in samples])
    for x, _ in two_humps(50, seed=1):
        assert moved.predict_proba_one({"v": x["v"] * scale + offset}) == pytest.approx(plain.predict_proba_one(x))


def test_outliers_do_not_squeeze_the_rest():
    outliers = [({"v": 1e99}, "bell"), ({"v": -1e99}, "humps")]
    model = taught(histogram(), outliers + two_humps(3000))
    assert [model.predict_one({"v": v}) for v in (-2, 0, 2, 4)] == ["humps", "bell", "humps", "bell"]


@pytest.mark.parametrize("value", [float, lambda i: -(1.01**i % 1e90), lambda i: hash((i,))])
def test_the_size_is_bounded(value):
    model = taught(histogram(), (({"v": value(i)}, i % 2) for i in range(30_000)))
    assert summarise(model)["memory_bytes"] < 20_000


def test_merging_and_unlearning_are_exact_or_refused():
    few = [({"v": round(x["v"], 1)}, y) for x, y in two_humps(600)]
    model = taught(histogram(), few[:300])
    model.merge(taught(histogram(), few[300:]))
    for x, y in few[:100]:
        model.unlearn_one(x, y)
    assert_same(model, taught(histogram(), few[100:]), [x for x, _ in few[:30]])
    many = taught(histogram(), two_humps(600))
    before = many.to_bytes()
    for action in (lambda: many.merge(model), lambda: many.unlearn_one(*two_humps(1)[0])):
        with pytest.raises(ValueError, match="256 distinct"):
            action()
    assert many.to_bytes() == before
