"""The maths against scikit-learn and against direct computation."""

import math

import numpy as np
import pytest
from sklearn import naive_bayes as sk

import streamnb
from tests.streams import taught

rng = np.random.default_rng(0)
Y = rng.integers(0, 4, 600)
W = rng.uniform(0.1, 3, 600)
NUMBERS = rng.normal(Y[:, None], 1 + Y[:, None], (600, 5))
COUNTS = rng.poisson(rng.uniform(0.01, 1.5, (4, 60))[Y] ** 3)
CATEGORIES = (rng.integers(0, 3, (600, 4)) + Y[:, None]) % 5

PAIRS = [
    ("GaussianNB", {"var_smoothing": 0}, NUMBERS),
    ("MultinomialNB", {"alpha": 0.5}, COUNTS),
    ("ComplementNB", {"alpha": 2}, COUNTS),
    ("BernoulliNB", {"alpha": 0.7}, COUNTS),
    ("CategoricalNB", {"alpha": 1}, CATEGORIES),
]


@pytest.mark.parametrize(("name", "arguments", "X"), PAIRS, ids=[pair[0] for pair in PAIRS])
def test_agrees_with_scikit_learn(name, arguments, X):
    model = getattr(streamnb, name)(**arguments)
    rows = [dict(enumerate(row)) for row in X.tolist()]
    for x, y, w in zip(rows, Y, W, strict=True):
        model.predict_one(x)
        model.learn_one(x, y, w)
    expected = getattr(sk, name)(**arguments).fit(X, Y, W).predict_joint_log_proba(X)
    np.testing.assert_allclose([list(model.joint_log_likelihood(x).values()) for x in rows], expected, rtol=1e-10)
    np.testing.assert_allclose(model.joint_log_likelihood_many(X), expected, rtol=1e-10)


@pytest.mark.parametrize("name", ["MultinomialNB", "ComplementNB", "BernoulliNB"])
def test_a_vocabulary_large_enough_to_prefetch_agrees_too(name):
    X, y = np.random.default_rng(1).poisson(0.2, (30, 20_000)), Y[:30]
    X[0] += 1
    rows = [{f"w{i}": count for i, count in enumerate(row) if count} for row in X.tolist()]
    model = taught(getattr(streamnb, name)(), zip(rows, y, strict=True))
    expected = getattr(sk, name)().fit(X, y).predict_joint_log_proba(X)
    found = [list(model.joint_log_likelihood(x | {"unseen": 1}).values()) for x in rows]
    np.testing.assert_allclose(found, expected, rtol=1e-10)


def test_gaussian_views_match_two_passes():
    model = taught(
        streamnb.GaussianNB(ddof=1), [({"v": v + 1e6}, y) for v, y in zip(NUMBERS[:, 0], Y, strict=True)]
    )
    values = NUMBERS[Y == 2, 0] + 1e6
    view = model.gaussians[2]["v"]
    assert (view.mu, view.sigma, view.n_samples) == pytest.approx((values.mean(), values.std(ddof=1), len(values)))
    assert model.p_class(2) == pytest.approx(len(values) / 600)
    with pytest.raises(TypeError):
        model.class_counts[2] = 0


def test_variance_prior_and_a_class_without_the_field():
    model = taught(
        streamnb.NaiveBayes(var_smoothing=0), [({"v": 1}, "a"), ({"v": 3}, "a"), ({"v": 8}, "b"), ({}, "c")]
    )
    pooled = np.var([1, 3, 8])
    expected = {"a": (2, (2 + pooled) / 3), "b": (8, pooled / 2), "c": (4, pooled)}
    for c, term in model.explain_one({"v": 5}).evidence["v"].items():
        mean, variance = expected[c]
        assert term == pytest.approx(-0.5 * math.log(2 * math.pi * variance) - (5 - mean) ** 2 / (2 * variance))


def test_tokens_are_smoothed_towards_their_overall_share():
    model = taught(streamnb.NaiveBayes(alpha=2), [({"s": "x x y"}, "a"), ({"s": "y z"}, "b"), ({}, "c")])
    share, strength = 2 / 5, 2 * 3
    expected = {
        "a": (2 + strength * share) / (3 + strength),
        "b": strength * share / (2 + strength),
        "c": share,
    }
    assert model.explain_one({"s": "x"}).evidence["s"] == pytest.approx(
        {c: math.log(p) for c, p in expected.items()}
    )


@pytest.mark.parametrize("alpha", [0, 1e-3, 1, 50])
@pytest.mark.parametrize("half_life", [None, 30])
def test_the_bernoulli_series_matches_the_full_sum(alpha, half_life):
    model = streamnb.BernoulliNB(alpha, half_life=half_life)
    present = COUNTS > 0
    for n, (row, y) in enumerate(zip(present, Y % 2, strict=True), 1):
        model.learn_one({int(j): 1 for j in np.flatnonzero(row)}, y)
        weights = 0.5 ** (np.arange(n)[::-1] / half_life) if half_life else np.ones(n)
        known = present[:n].any(axis=0)
        for c, term in model.joint_log_likelihood(dict(enumerate(present[0].tolist()))).items():
            own = weights * (Y[:n] % 2 == c)
            agreeing = own @ (present[:n] == present[0])[:, known]
            with np.errstate(divide="ignore"):
                expected = np.log((agreeing + alpha) / (own.sum() + 2 * alpha)).sum()
            assert term == pytest.approx(expected + math.log(own.sum() / weights.sum()), abs=1e-8)


def test_token_probability_views():
    samples = [({"x": 3, "y": 1}, "a"), ({"y": 2}, "b")]
    assert taught(streamnb.MultinomialNB(), samples).p_feature_given_class("x", "a") == 4 / 6
    assert taught(streamnb.BernoulliNB(), samples).p_feature_given_class("x", "b") == 1 / 3
    assert taught(streamnb.BernoulliNB(1, 1.5), samples).p_feature_given_class("y", "a") == 1 / 3
    assert taught(streamnb.CategoricalNB(), samples).p_feature_given_class("y", 2, "b") == 2 / 3


@pytest.mark.parametrize("distance", [1e3, 1e6, 1e12])
def test_the_precision_left_after_unlearning_an_outlier(distance):
    values = np.random.default_rng(0).normal(size=100)
    model = taught(streamnb.GaussianNB(), [({"v": v}, "a") for v in [*values[:50], distance, *values[50:]]])
    model.unlearn_one({"v": distance}, "a")
    assert model.gaussians["a"]["v"].sigma ** 2 == pytest.approx(values.var(), rel=min(2e-16 * distance**2, 1))
