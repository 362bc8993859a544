"""What would spoil a model in silence gets one warning, and ordinary streams get none."""

import contextvars
import random

import numpy as np
import pandas as pd
import pytest
from river import datasets, feature_extraction

from streamnb import GaussianNB, MultinomialNB, NaiveBayes
from streamnb._core.learner import listener
from tests.streams import KINDS, stream, taught

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def amounts(size):
    rng = random.Random(0)
    return [({"amount": rng.gauss(50 + i % 2, 5)}, i % 2) for i in range(size)]


def as_array(model, samples):
    model.learn_many(pd.DataFrame([x for x, _ in samples]), [y for _, y in samples])


@pytest.mark.parametrize("kind", [NaiveBayes, GaussianNB])
@pytest.mark.parametrize("teach", [taught, as_array])
@pytest.mark.parametrize("position", [5, 500])
def test_an_extreme_value_is_named_once(kind, teach, position):
    samples = amounts(1000)
    samples.insert(position, ({"amount": 2147483647}, 0))
    model = kind()
    with pytest.warns(RuntimeWarning, match="'amount'.* 2147483647") as warned:
        teach(model, samples)
        teach(model, [({"amount": 1e15}, 0)])
    assert (len(warned), sum(model.class_counts.values())) == (1, 1002)


def test_a_listener_is_told_instead():
    context, told = contextvars.copy_context(), []
    context.run(listener.set, told.append)
    context.run(taught, NaiveBayes(), [*amounts(100), ({"amount": 1e9}, 0)])
    assert ["'amount'" in message for message in told] == [True]


def test_ordinary_numbers_are_quiet():
    for data in (datasets.Phishing(), datasets.Bananas()):
        assert taught(NaiveBayes(), data).classes_ == [False, True]
    taught(NaiveBayes(features={"amount": "histogram"}), [*amounts(100), ({"amount": 2147483647}, 0)])


@pytest.mark.parametrize("kind", KINDS)
def test_a_time_that_fades_everything_and_those_then_too_old(kind):
    samples = [(x, y, 1, 1.7e9 + t) for t, (x, y) in enumerate(stream(kind, 60))]
    model = taught(kind(half_life=100), samples[:50])
    with pytest.warns(RuntimeWarning, match="2600000000.* faded"):
        model.learn_one(*samples[0][:3], 2.6e9)
    with pytest.warns(RuntimeWarning, match="too old") as warned:
        taught(model, samples[50:])
    assert len(warned) == 1


def test_late_samples_and_a_short_half_life_are_quiet():
    samples = stream(NaiveBayes, 300)
    taught(NaiveBayes(half_life=10), [(x, y, 1, t - 50 * (t % 2)) for t, (x, y) in enumerate(samples)])
    taught(NaiveBayes(half_life=0.01), samples)


def test_word_counts_given_as_fields_name_the_model_for_them():
    rng = random.Random(0)
    words = [f"{a}{b}" for a in "abcdefghijklmnopqrstuvwxyz" for b in "abcdefghijklmnopqrstuvwxyz"]
    texts = [(" ".join(rng.choices(words, k=12)), i % 2) for i in range(100)]
    with pytest.warns(RuntimeWarning, match="MultinomialNB") as warned:
        taught(feature_extraction.BagOfWords() | NaiveBayes(), texts)
    assert len(warned) == 1
    taught(feature_extraction.BagOfWords() | MultinomialNB(), texts)
    pixels = np.random.default_rng(0).integers(0, 16, (100, 400))
    taught(NaiveBayes(), [({f"p{j}": int(v) for j, v in enumerate(row)}, i % 2) for i, row in enumerate(pixels)])
