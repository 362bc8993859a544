"""Laws that hold for every naive model, on states built by real operations."""

import copy
import datetime
import pickle
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamnb
from streamnb import InvalidSample
from tests.streams import INPUTS, assert_same, each_naive_model, probes, stream, taught

NO_TIMES = st.none()


def histories(kind, times=NO_TIMES, outliers=(1, 1, 1, 1, 1e4)):
    def sample(seed, label, weight, time, scale):
        x = INPUTS[kind](random.Random(seed))
        return {k: v * scale if isinstance(v, float) else v for k, v in x.items()}, label, weight, time

    weights = st.sampled_from([1, 1, 2, 0.1, 0.3, 7.5])
    samples = st.builds(
        sample,
        st.integers(0, 10**6),
        st.sampled_from(["p", "q", 3]),
        weights,
        times,
        st.sampled_from(outliers),
    )
    return st.lists(samples, max_size=40)


def merged_and_whole(make, kind, span, data):
    """A history of this kind, learnt in parts that merge in any order, and by one model."""
    half_life = span and 3.0
    samples = data.draw(histories(kind, st.floats(1.7e9, 1.7e9 + 3 * span) if span else st.none()))
    parts = [make(half_life=half_life) for _ in range(4)]
    for sample in samples:
        data.draw(st.sampled_from(parts)).learn_one(*sample)
    while len(parts) > 1:
        parts = data.draw(st.permutations(parts))
        parts[0].merge(parts.pop())
    return parts[0], taught(make(half_life=half_life), samples)


@each_naive_model
@pytest.mark.parametrize("span", [None, 20, 400, 5000], ids="{} half-lives".format)
@given(data=st.data())
def test_any_split_merged_in_any_order_is_the_whole(kind, span, data):
    assert_same(*merged_and_whole(kind, kind, span, data), probes(kind))


@each_naive_model
def test_merging_with_itself_doubles_the_weights(kind):
    samples = stream(kind, 30)
    model = taught(kind(), samples)
    model.merge(model)
    assert_same(model, taught(kind(), [(x, y, 2) for x, y in samples]), probes(kind))


@each_naive_model
def test_a_mismatched_merge_changes_nothing(kind):
    samples = stream(kind, 30)
    x = samples[0][0]
    other_kind = streamnb.GaussianNB if kind is streamnb.NaiveBayes else streamnb.NaiveBayes
    for settings, other, cause in [
        ({}, other_kind(), "different kinds"),
        ({}, kind(half_life=5), "half_life"),
        ({"half_life": 5}, taught(kind(half_life=5), samples), "sample count"),
        ({"max_classes": 5}, taught(kind(max_classes=5), [(x, "new"), (x, "newer")]), "too many"),
        ({}, taught(kind(), [(x, "new"), (x, "1")]), "same text"),
    ]:
        model = taught(kind(**settings), [*samples, (x, 1)])
        before = model.to_bytes()
        with pytest.raises(ValueError, match=cause):
            model.merge(other)
        assert model.to_bytes() == before


@each_naive_model
@pytest.mark.parametrize("half_life", [None, 10.0])
@given(data=st.data())
def test_unlearning_undoes_learning(kind, half_life, data):
    times = st.floats(0, 50) if half_life else st.none()
    latest = [({}, "p", 1, 50.0)]
    kept = latest + data.draw(histories(kind, times, outliers=[1]))
    erased = data.draw(histories(kind, times, outliers=[1, 1, 10]))
    model = taught(kind(half_life=half_life), data.draw(st.permutations(kept + erased)))
    model.predict_one({})
    for sample in erased:
        model.unlearn_one(*sample)
    assert_same(model, taught(kind(half_life=half_life), kept), probes(kind), tolerance=1e-4)


@each_naive_model
def test_an_erased_sample_leaves_the_snapshot(kind):
    x = {"secret": "confidential word"} if kind is streamnb.NaiveBayes else {"secret": 2}
    model = taught(kind(), stream(kind, 20))
    before = model.to_bytes()
    for label in ("p", "private"):
        model.learn_one(x, label)
        model.unlearn_one(x, label)
        assert model.to_bytes() == before


@each_naive_model
def test_unlearning_what_was_not_learnt_changes_nothing(kind):
    samples = stream(kind, 20)
    model = taught(kind(), samples)
    before = model.to_bytes()
    x, y = samples[0]
    for sample in [(x, "never"), (x, y, 100), (x | {"never": 1}, y)]:
        with pytest.raises(InvalidSample, match="cannot unlearn"):
            model.unlearn_one(*sample)
    assert model.to_bytes() == before


@pytest.mark.parametrize(("outlier", "error"), [(1e3, 1e-10), (1e6, 1e-4)])
def test_the_precision_left_after_unlearning_an_outlier(outlier, error):
    rng = random.Random(1)
    samples = [({"v": rng.gauss(0, 1)}, "a") for _ in range(100)]
    model = taught(streamnb.GaussianNB(), [*samples, ({"v": outlier}, "a")])
    model.unlearn_one({"v": outlier}, "a")
    sigma = model.gaussians["a"]["v"].sigma
    assert abs(sigma**2 - taught(streamnb.GaussianNB(), samples).gaussians["a"]["v"].sigma ** 2) < error


@pytest.mark.parametrize("outlier", [1e12, 1e100])
def test_a_variance_that_an_outlier_wiped_out_is_zero_and_not_rounding_noise(outlier):
    rng = random.Random(1)
    model = taught(
        streamnb.GaussianNB(), [*(({"v": rng.gauss(0, 1)}, "a") for _ in range(100)), ({"v": outlier}, "a")]
    )
    model.unlearn_one({"v": outlier}, "a")
    assert model.gaussians["a"]["v"][1:] == (0, 100)


@each_naive_model
@given(data=st.data())
def test_forgetting_equals_decayed_weights(kind, data):
    samples = data.draw(histories(kind, st.floats(100, 220)))
    now = max((t for *_, t in samples), default=0)
    weighted = taught(kind(), [(x, y, w * 2 ** ((t - now) / 3)) for x, y, w, t in samples])
    assert_same(taught(kind(half_life=3), samples), weighted, probes(kind))


@each_naive_model
def test_without_times_each_sample_is_a_tick(kind):
    samples = stream(kind, 4000)
    counted = taught(kind(half_life=0.5), samples)
    recent = [(x, y, 1, t) for t, (x, y) in enumerate(samples, 1)][-200:]
    assert_same(counted, taught(kind(half_life=0.5), recent), probes(kind))
    assert sum(counted.class_counts.values()) == pytest.approx(4 / 3)


@each_naive_model
def test_what_has_faded_is_unknown_again(kind):
    model = taught(kind(half_life=1), [({"bygone": 1}, "bygone", 1, 0), ({"bygone": 2}, "p", 1, 0)])
    recent = [(x, y, 1, 5000) for x, y in stream(kind, 20)]
    assert_same(taught(model, recent), taught(kind(half_life=1), recent), [{"bygone": 1}, *probes(kind)])
    assert b"bygone" not in model.to_bytes()


@each_naive_model
def test_a_model_keeps_its_kind_of_clock(kind):
    x, y = stream(kind, 1)[0]
    with pytest.raises(InvalidSample, match="sample count"):
        taught(kind(half_life=5), [(x, y), (x, y, 1, 10)])
    with pytest.raises(InvalidSample, match="needs its time"):
        taught(kind(half_life=5), [(x, y, 1, 10), (x, y)])
    with pytest.raises(InvalidSample, match="given that t"):
        taught(kind(half_life=5), [(x, y, 1, 10)]).unlearn_one(x, y)
    noon = datetime.datetime(2024, 5, 1, 12)
    hour = datetime.timedelta(hours=1)
    assert taught(kind(half_life=hour), [(x, y, 1, noon), (x, y, 1, noon - hour)]).class_counts[y] == pytest.approx(
        1.5
    )


@each_naive_model
@given(data=st.data())
def test_explanations_add_up_and_predicting_changes_nothing(kind, data):
    model = taught(kind(), data.draw(histories(kind)))
    before = model.to_bytes()
    for x in probes(kind)[:5]:
        explanation = model.explain_one(x)
        totals = {c: p + sum(e[c] for e in explanation.evidence.values()) for c, p in explanation.prior.items()}
        assert totals == pytest.approx(model.joint_log_likelihood(x))
        assert explanation.prediction == model.predict_one(x)
        assert model.debug_one(x) == str(explanation)
    assert model.to_bytes() == before


@each_naive_model
@pytest.mark.parametrize("half_life", [None, 2])
@given(data=st.data())
def test_a_reloaded_model_goes_on_as_the_original(kind, half_life, data):
    limit = {} if kind is streamnb.GaussianNB else {"max_tokens": 7}
    model = taught(kind(half_life=half_life, **limit), data.draw(histories(kind)))
    copies = [streamnb.from_bytes(model.to_bytes()), pickle.loads(pickle.dumps(model)), copy.deepcopy(model)]
    rest = data.draw(histories(kind))
    expected = taught(model, rest).to_bytes()
    assert [taught(other, rest).to_bytes() for other in copies] == [expected] * 3


@each_naive_model
@pytest.mark.parametrize("smoothing", [0, 1])
@given(data=st.data())
def test_probabilities_are_finite_at_the_limits(kind, smoothing, data):
    extremes = st.sampled_from([0, 1e-300, 1e-100, 1, 1e100])
    xs = st.dictionaries(st.sampled_from("abc"), extremes)
    model = kind(half_life=1, **{"var_smoothing" if kind is streamnb.GaussianNB else "alpha": smoothing})
    samples = st.tuples(xs, st.sampled_from("pqr"), extremes, st.sampled_from([-1e100, 0, 63.9, 100, 1e100]))
    taught(model, data.draw(st.lists(samples, max_size=12)))
    probabilities = streamnb.from_bytes(model.to_bytes()).predict_proba_one(data.draw(xs))
    assert all(0 <= p <= 1 for p in probabilities.values())
    assert sum(probabilities.values()) == pytest.approx(1 if model.classes_ else 0)


@each_naive_model
def test_ties_do_not_depend_on_the_order_of_classes(kind):
    x = stream(kind, 1)[0][0]
    orders = [["b", 2, "a", 10], [10, "a", 2, "b"]]
    models = [taught(kind(), [(x, y) for y in order]) for order in orders]
    assert [(model.predict_one(x), model.classes_) for model in models] == [(2, [2, 10, "a", "b"])] * 2
