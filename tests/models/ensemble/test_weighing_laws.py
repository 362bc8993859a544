"""The laws of the naive models, as far as they hold for models that weigh their terms."""

import copy
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import streamnb
from streamnb import BayesEnsemble, CalibratedNB, InvalidSample, NaiveBayes
from tests.models.test_laws import histories, merged_and_whole
from tests.models.weighing import unweighted
from tests.streams import assert_same, probes, stream, taught


def pair(**arguments):
    return BayesEnsemble([CalibratedNB(**arguments), NaiveBayes(alpha=3, **arguments)])


each_exact = pytest.mark.parametrize("make", [CalibratedNB, pair])
each_model = pytest.mark.parametrize("make", [CalibratedNB, pair, BayesEnsemble])
few = settings(max_examples=15)
PROBES = probes(NaiveBayes)


def assert_same_counts(one, other, tolerance=1e-9):
    assert_same(unweighted(one), unweighted(other), PROBES, tolerance)


@each_exact
@pytest.mark.parametrize("span", [None, 20, 400], ids="{} half-lives".format)
@few
@given(data=st.data())
def test_any_split_merged_in_any_order_has_the_counts_of_the_whole(make, span, data):
    assert_same_counts(*merged_and_whole(make, NaiveBayes, span, data))


@each_exact
def test_an_empty_model_is_the_identity_of_merging(make):
    model, empty = taught(make(), stream(NaiveBayes, 50)), make()
    before = model.to_bytes()
    model.merge(make())
    empty.merge(model)
    assert model.to_bytes() == empty.to_bytes() == before


@each_exact
@pytest.mark.parametrize("half_life", [None, 10.0])
@few
@given(data=st.data())
def test_unlearning_undoes_the_counts(make, half_life, data):
    times = st.floats(0, 50) if half_life else st.none()
    kept = [({}, "p", 1, 50.0), *data.draw(histories(NaiveBayes, times, outliers=[1]))]
    erased = data.draw(histories(NaiveBayes, times, outliers=[1, 1, 10]))
    model = taught(make(half_life=half_life), data.draw(st.permutations(kept + erased)))
    for sample in erased:
        model.unlearn_one(*sample)
    assert_same_counts(model, taught(make(half_life=half_life), kept), 1e-4)


@each_exact
def test_unlearning_leaves_the_weights_but_no_names(make):
    model = taught(make(), stream(NaiveBayes, 20))
    secrets = [({"secret": "confidential word"}, label) for label in ("p", "private", "private", "p")]
    weight = taught(model, secrets)._core.weights.table[0, 0]
    for sample in secrets:
        model.unlearn_one(*sample)
    assert model._core.weights.table[0, 0] == weight
    assert not [word for word in (b"secret", b"confidential", b"private") if word in model.to_bytes()]


@each_exact
def test_a_refused_change_changes_nothing(make):
    samples = stream(NaiveBayes, 20)
    model = taught(make(), [*samples, ({}, 1)])
    before = model.to_bytes()
    x, y = samples[0]
    for sample in [(x, "never"), (x, y, 100), (x | {"never": 1}, y), ({"amount": 1e9}, y)]:
        with pytest.raises(InvalidSample, match="cannot unlearn"):
            model.unlearn_one(*sample)
    with pytest.raises(ValueError, match="same text"):
        model.merge(taught(make(), [(x, "new"), (x, "1")]))
    assert model.to_bytes() == before


@few
@given(data=st.data())
def test_forgetting_equals_decayed_weights(data):
    samples = data.draw(histories(NaiveBayes, st.floats(100, 220)))
    now = max((t for *_, t in samples), default=0)
    weighted = taught(CalibratedNB(), [(x, y, w * 2 ** ((t - now) / 3)) for x, y, w, t in samples])
    # The weights span twelve digits, and a variance of one heavy sample rests on the lightest.
    assert_same_counts(taught(CalibratedNB(half_life=3), samples), weighted, 1e-6)


@each_model
@few
@given(data=st.data())
def test_explanations_add_up_and_asking_changes_nothing(make, data):
    samples = data.draw(histories(NaiveBayes))
    model = make()
    for i, sample in enumerate(samples):
        (model.explain_one if i % 5 == 0 else model.predict_one)(sample[0] if i % 3 else PROBES[0])
        model.learn_one(*sample)
    for x in PROBES[:5]:
        explanation = model.explain_one(x)
        totals = {c: p + sum(e[c] for e in explanation.evidence.values()) for c, p in explanation.prior.items()}
        assert totals == pytest.approx(model.joint_log_likelihood(x))
    assert model.to_bytes() == taught(make(), samples).to_bytes()


@each_model
def test_a_sample_that_changes_after_its_prediction_is_learnt_as_it_then_is(make):
    samples = stream(NaiveBayes, 30)
    model, x = taught(make(), samples), {"amount": 1.0, "text": "red cash"}
    for change in ({"amount": 70.0}, {"text": "blue noon"}, {"flag": True}):
        model.predict_one(x)
        x |= change
        model.learn_one(x, "p")
        samples.append((dict(x), "p"))
    assert model.to_bytes() == taught(make(), samples).to_bytes()


@each_model
@pytest.mark.parametrize("half_life", [None, 2])
@few
@given(data=st.data())
def test_a_reloaded_model_goes_on_as_the_original(make, half_life, data):
    model = taught(make(half_life=half_life, max_tokens=40), data.draw(histories(NaiveBayes)))
    copies = [streamnb.from_bytes(model.to_bytes()), pickle.loads(pickle.dumps(model)), copy.deepcopy(model)]
    rest = data.draw(histories(NaiveBayes))
    expected = taught(model, rest).to_bytes()
    assert [taught(other, rest).to_bytes() for other in copies] == [expected] * 3


@each_model
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@given(data=st.data())
def test_probabilities_are_finite_at_the_limits(make, data):
    extremes = st.sampled_from([0, 1e-300, 1e-100, 1, 1e100])
    xs = st.dictionaries(st.sampled_from("abc"), extremes | st.sampled_from([-1e100, "a b", "c", "c d e"]))
    model = make(half_life=1, **({"alpha": data.draw(st.sampled_from([0, 1]))} if make is CalibratedNB else {}))
    samples = st.tuples(xs, st.sampled_from("pqr"), extremes, st.sampled_from([-1e100, 0, 63.9, 100, 1e100]))
    taught(model, data.draw(st.lists(samples, min_size=8, max_size=30)))
    probabilities = streamnb.from_bytes(model.to_bytes()).predict_proba_one(data.draw(xs))
    assert all(0 <= p <= 1 for p in probabilities.values())
    assert sum(probabilities.values()) == pytest.approx(1 if model.classes_ else 0)


@each_model
def test_a_renamed_class_answers_as_before(make):
    model = taught(make(), stream(NaiveBayes, 100))
    before = [model.predict_proba_one(x) for x in PROBES]
    model.rename_class("p", "z")
    for x, old in zip(PROBES, before, strict=True):
        assert model.predict_proba_one(x) == pytest.approx({"z": old["p"], "q": old["q"], "r": old["r"]})


@each_exact
def test_joined_classes_have_the_counts_of_one(make):
    samples = stream(NaiveBayes, 100)
    model = taught(make(), samples)
    model.rename_class("p", "q")
    assert_same_counts(model, taught(make(), [(x, y.replace("p", "q")) for x, y in samples]))


def test_the_default_ensemble_refuses_what_it_cannot_do_exactly():
    samples = stream(NaiveBayes, 30)
    model = taught(BayesEnsemble(), samples)
    before = model.to_bytes()
    for change in (
        lambda: model.merge(model),
        lambda: model.unlearn_one(*samples[0]),
        lambda: model.rename_class("p", "q"),
    ):
        with pytest.raises(ValueError, match="order of the stream"):
            change()
    assert model.to_bytes() == before
