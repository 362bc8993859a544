"""What would spoil a model in silence gets one warning, and ordinary streams get none."""

import contextvars
import random

import numpy as np
import pandas as pd
import pytest
from river import datasets, feature_extraction

from streamnb import CalibratedNB, GaussianNB, MultinomialNB, NaiveBayes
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
@pytest.mark.parametrize("position", [0, 2, 5, 500])
def test_an_extreme_value_is_named_once(kind, teach, position):
    samples = amounts(1000)
    samples.insert(position, ({"amount": 2147483647}, 0))
    model = kind()
    with pytest.warns(RuntimeWarning, match="'amount'.* 2147483647") as warned:
        teach(model, samples)
        teach(model, [({"amount": 1e15}, 0)])
    assert (len(warned), sum(model.class_counts.values())) == (1, 1002)


def as_mixed_frame(model, samples):
    as_array(model, [(x | {"colour": "red"}, y) for x, y in samples])


@pytest.mark.parametrize("teach", [taught, as_array, as_mixed_frame])
def test_a_sentinel_that_comes_early_and_often_is_named_at_the_callers_line(teach):
    samples = [({"amount": -9999} if i % 10 == 4 else x, y) for i, (x, y) in enumerate(amounts(200))]
    with pytest.warns(RuntimeWarning, match="'amount'.* -9999 ") as warned:
        teach(NaiveBayes(), samples)
    assert [warning.filename for warning in warned] == [teach.__code__.co_filename if teach is taught else __file__]


@pytest.mark.parametrize("position", [1, 500])
def test_the_calibrated_model_names_an_extreme_value_that_it_cannot_set_aside(position):
    samples = [({"pressure": x["amount"] + 960}, y) for x, y in amounts(600)]
    samples.insert(position, ({"pressure": -999}, 0))
    with pytest.warns(RuntimeWarning, match="'pressure'.* -999 .*clean such values$"):
        taught(CalibratedNB(), samples)


@pytest.mark.parametrize("position", [1, 50, 500])
@pytest.mark.parametrize("sentinel", [0, -1, 2147483647])
def test_the_calibrated_model_is_quiet_about_those_that_it_sets_aside(position, sentinel):
    samples = [({"pressure": x["amount"] + 960}, y) for x, y in amounts(600)]
    samples.insert(position, ({"pressure": sentinel}, 0))
    assert taught(CalibratedNB(), samples).classes_ == [0, 1]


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
