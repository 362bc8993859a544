"""A sample that would spoil a model, or teach it nothing, is refused with the cause."""

import datetime
import random
import time

import numpy as np
import pytest
from river import feature_extraction

from streamnb import TAN, BayesEnsemble, CalibratedNB, GaussianNB, InvalidSample, MultinomialNB, NaiveBayes
from tests.streams import KINDS, stream, taught

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
YEAR = 365 * 86_400


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("stray", [time.time() + YEAR, 1.7e12, datetime.datetime(9999, 12, 31)], ids=type)
def test_a_time_in_the_future_moves_no_clock(kind, stray):
    samples = [(x, y, 1, 1.7e9 + t) for t, (x, y) in enumerate(stream(kind, 60))]
    model = taught(kind(half_life=100), samples[:50])
    with pytest.raises(InvalidSample, match="days in the future"):
        model.learn_one(*samples[0][:3], stray)
    with pytest.raises(InvalidSample, match=r"row 1: .*days in the future"):
        model.learn_many([samples[0][0]] * 2, ["p", "q"], t=[1.7e9, stray])
    assert taught(model, samples[50:]).to_bytes() == taught(kind(half_life=100), samples).to_bytes()


def test_a_model_that_began_in_the_future_does_not_drop_the_present_in_silence():
    model = taught(NaiveBayes(half_life=100), [({"v": 1}, "p", 1, 1.7e12)])
    with pytest.raises(InvalidSample, match="would not count"):
        model.learn_one({"v": 1}, "p", t=1.7e9)


@pytest.mark.parametrize(
    "times",
    [[1.7e9, time.time()], [0, 1e12], [1.7e12, 1.8e12], [time.time() + 3600 * i for i in range(-50, 500)]],
    ids=["a long pause", "a counter", "milliseconds", "a simulation that passes today"],
)
def test_other_leaps_fade_what_was_learnt(times):
    model = taught(NaiveBayes(half_life=10), [({"v": 1}, "p", 1, t) for t in times])
    assert model.class_counts == {"p": pytest.approx(1)}


def texts(size):
    rng = random.Random(0)
    words = [f"{a}{b}" for a in "abcdefghijklmnopqrstuvwxyz" for b in "abcdefghijklmnopqrstuvwxyz"]
    return [(" ".join(rng.choices(words[i % 2 :: 2], k=12)), i % 2) for i in range(size)]


@pytest.mark.parametrize("vectoriser", [feature_extraction.BagOfWords, feature_extraction.TFIDF])
@pytest.mark.parametrize("kind", [NaiveBayes, GaussianNB, TAN])
def test_word_counts_given_as_fields_name_the_model_for_them(vectoriser, kind):
    with pytest.raises(InvalidSample, match="MultinomialNB"):
        taught(vectoriser() | kind(), texts(100))
    assert taught(vectoriser() | MultinomialNB(), texts(100)).predict_one("ab ad af") == 1


@pytest.mark.parametrize("vectoriser", [feature_extraction.BagOfWords, feature_extraction.TFIDF])
@pytest.mark.parametrize("kind", [CalibratedNB, BayesEnsemble])
def test_a_model_that_weighs_presence_learns_word_counts(vectoriser, kind):
    samples = texts(250)
    model = taught(vectoriser() | kind(), samples[:200])
    assert np.mean([model.predict_one(text) == y for text, y in samples[200:]]) > 0.95


def test_many_fields_of_other_numbers_are_learnt():
    rng = np.random.default_rng(0)
    pixels = [{f"p{j}": int(v) for j, v in enumerate(row)} for row in rng.integers(0, 16, (50, 400))]
    sensors = [{f"s{j}": rng.uniform(10, 20) for j in rng.integers(0, 400, 5)} for _ in range(50)]
    assert taught(NaiveBayes(), [(x, i % 2) for i, x in enumerate(pixels + sensors)]).class_counts == {0: 50, 1: 50}
