"""Seeded streams and comparisons that many tests share."""

import random

import pytest

import streamnb

WORDS = ["red", "green", "blue", "cash", "lunch", "prize", "noon", "now"]


def numbers(rng):
    return {name: rng.gauss(0, 3) for name in "abc" if rng.random() < 0.85}


def counts(rng):
    return {word: rng.randint(1, 3) for word in rng.sample(WORDS, rng.randint(0, 4))}


def categories(rng):
    return {name: rng.choice(["x", "y", 3, ("t", 1)]) for name in "abc" if rng.random() < 0.85}


def events(rng):
    event = {
        "amount": rng.gauss(50, 20),
        "text": " ".join(rng.choices(WORDS, k=3)),
        "user": {"plan": rng.choice(["free", "pro"]), "shop_id": rng.randint(1, 5)},
        "vector": [rng.random(), rng.random()],
        "flag": True,
        "created_at": "2024-05-01T10:00:00Z",
    }
    return {name: value for name, value in event.items() if rng.random() < 0.85}


INPUTS = {
    streamnb.NaiveBayes: events,
    streamnb.GaussianNB: numbers,
    streamnb.MultinomialNB: counts,
    streamnb.ComplementNB: counts,
    streamnb.BernoulliNB: counts,
    streamnb.CategoricalNB: categories,
}
NETWORKS = [streamnb.TAN, streamnb.BAN, streamnb.GBN]
KINDS = [*INPUTS, *NETWORKS, streamnb.CalibratedNB, streamnb.BayesEnsemble]
each_naive_model = pytest.mark.parametrize("kind", INPUTS, ids=lambda kind: kind.__name__)


def stream(kind, size, seed=0):
    rng = random.Random(seed)
    return [(INPUTS.get(kind, events)(rng), rng.choice("pqr")) for _ in range(size)]


def taught(model, samples):
    for sample in samples:
        model.learn_one(*sample)
    return model


def assert_same(one, other, probes, tolerance=1e-9):
    assert dict(one.class_counts) == pytest.approx(dict(other.class_counts), rel=tolerance, abs=0)
    for x in probes:
        expected = other.joint_log_likelihood(x)
        assert one.joint_log_likelihood(x) == pytest.approx(expected, rel=tolerance, abs=tolerance)


def probes(kind):
    return [x for x, _ in stream(kind, 20, seed=99)]
