"""A vector's moments and distances against two passes and scikit-learn, and its laws and refusals."""

import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from msgspec.structs import replace
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import streamnb
from streamnb import BayesEnsemble, CalibratedNB, InvalidSample, SnapshotError
from streamnb._hosting import reasons_for, summarise
from streamnb._storage.snapshot import encode
from tests.models.weighing import unweighted
from tests.streams import assert_same, taught

WIDTH = 6
FEATURES = {"v": "vector"}
both_kinds = pytest.mark.parametrize("kind", [CalibratedNB, BayesEnsemble])


def stream(size, seed=0, width=WIDTH):
    """Three classes, whose numbers are correlated and far from the origin."""
    fixed, rng = np.random.default_rng(0), np.random.default_rng(seed + 1)
    means, mixing = 50 + fixed.normal(size=(3, width)), np.eye(width) + 0.7 * fixed.normal(size=width)
    codes = rng.integers(0, 3, size)
    vectors = means[codes] + rng.normal(size=(size, width)) @ mixing
    return [({"v": vector.tolist()}, "abc"[code]) for vector, code in zip(vectors, codes, strict=True)]


PROBES = [x for x, _ in stream(10, 99)]


def learnt(samples, kind=CalibratedNB, **settings):
    return taught(kind(features=FEATURES, **settings), samples)


def column(model):
    return model._core.main_engine().fields.stored["v"].vector


def saved_vector(snapshot):
    state = snapshot.state
    return getattr(state, "shared", state).members[0].fields[0].vector


def assert_moments(model, samples, weights=None):
    """As two passes over the samples give them."""
    X, y = np.array([x["v"] for x, _ in samples]), np.array([label for _, label in samples])
    weights = np.ones(len(y)) if weights is None else weights
    labels = model._core.main_engine().classes.labels
    means = {label: np.average(X[y == label], 0, weights[y == label]) for label in set(y.tolist())}
    gaps = X - [means[label] for label in y.tolist()]
    spread = (gaps.T * weights) @ gaps / weights.sum()
    assert sorted(labels) == sorted(means)
    np.testing.assert_allclose(column(model).mean_rows(), [means[label] for label in labels], rtol=1e-10)
    np.testing.assert_allclose(column(model).spread, spread[np.tril_indices(X.shape[1])], rtol=1e-7, atol=1e-9)


def by_counts_alone(model):
    """A factored covariance serves for some more samples. Learning and unlearning one has it made anew."""
    model = unweighted(model)
    model.learn_one(PROBES[0], model.classes_[0])
    model.unlearn_one(PROBES[0], model.classes_[0])
    return unweighted(model)


def test_moments_are_those_of_two_passes():
    samples, weights = stream(200), np.random.default_rng(0).lognormal(size=200)
    assert_moments(learnt([(*sample, w) for sample, w in zip(samples, weights, strict=True)]), samples, weights)


def test_with_many_samples_the_distances_are_those_of_linear_discriminant_analysis():
    samples = stream(4000)
    vectors = column(by_counts_alone(learnt(samples)))
    order = [vectors.classes.find(label) for label in "abc"]
    peer = LinearDiscriminantAnalysis(priors=[1 / 3] * 3).fit([x["v"] for x, _ in samples], [y for _, y in samples])
    for x in PROBES:
        assert vectors.measure(np.array(x["v"]).tobytes())
        ours, theirs = -0.5 * np.array([vectors.distance(c) for c in order]), peer.decision_function([x["v"]])[0]
        assert ours - ours.mean() == pytest.approx(theirs - theirs.mean(), rel=0.03, abs=0.03)


@pytest.mark.parametrize("width", [WIDTH, 800])
def test_it_answers_nearly_as_well_as_that_analysis_or_better(width):
    samples, tests = stream(150, width=width), stream(100, 1, width)
    model = learnt(samples)
    peer = LinearDiscriminantAnalysis().fit([x["v"] for x, _ in samples], [y for _, y in samples])
    theirs = peer.score([x["v"] for x, _ in tests], [y for _, y in tests])
    assert np.mean([model.predict_one(x) == y for x, y in tests]) > theirs - 0.05 > 0.5


@pytest.mark.parametrize("seed", range(3))
def test_any_split_merges_into_the_whole(seed):
    samples = stream(120, seed)
    shares = np.random.default_rng(seed).choice(3, len(samples), p=[0.02, 0.3, 0.68])
    whole = learnt([])
    for part in range(3):
        whole.merge(learnt([sample for sample, share in zip(samples, shares, strict=True) if share == part]))
    assert_moments(whole, samples)
    assert_same(by_counts_alone(whole), by_counts_alone(learnt(samples)), PROBES, 1e-7)


@pytest.mark.parametrize("way", ["unlearn", "forget the tenant"])
def test_what_is_taken_back_leaves_no_trace_even_in_the_factored_covariance(way):
    kept = stream(100)
    gone = [({"v": [100 * value for value in x["v"]]}, y) for x, y in stream(20, 1)] + [(PROBES[1], "d")]
    tenants = {} if way == "unlearn" else {"tenant": "of", "shared_classes": "all"}
    model, samples = learnt([], **tenants), [*kept[:60], *gone, *kept[60:]]
    for number, (x, y) in enumerate(samples):
        model.learn_one(x | {"of": "ann" if 60 <= number < 81 else "bob"} if tenants else x, y)
    assert saved_vector(model._snapshot()).factor
    if tenants:
        model.forget_tenant("ann")
    for x, y in [] if tenants else gone:
        model.unlearn_one(x, y)
    saved = saved_vector(model._snapshot())
    assert (saved.factor, saved.origin, saved.samples) == (b"", b"", len(kept))
    ours, theirs = column(model), column(by_counts_alone(learnt(kept)))
    for vectors in (ours, theirs):
        vectors.measure(np.array(PROBES[0]["v"]).tobytes())
    distances = [[each.distance(each.classes.find(label)) for label in "abc"] for each in (ours, theirs)]
    assert distances[0] == pytest.approx(distances[1], rel=1e-6)
    np.testing.assert_allclose(ours.spread, theirs.spread, atol=1e-6)


def test_unlearning_all_leaves_no_field_and_frees_its_length():
    model = learnt(samples := stream(20))
    for x, y in samples:
        model.unlearn_one(x, y)
    assert not model._core.lead.fields.stored
    model.learn_one({"v": [1, 2]}, "a")
    assert column(model).width == 2


def test_a_half_life_weighs_each_sample_by_its_age():
    samples = stream(400)
    model = learnt([(x, y, 1.0, time) for time, (x, y) in enumerate(samples)], half_life=5)
    weights = 0.5 ** (np.arange(400)[::-1] / 5)
    assert_moments(model, samples, weights)
    model.unlearn_one(*samples[390], 1.0, 390)
    assert_moments(model, samples, np.where(np.arange(400) == 390, 0, weights))


@both_kinds
@pytest.mark.parametrize(
    "reopen", [lambda m: streamnb.from_bytes(m.to_bytes()), lambda m: pickle.loads(pickle.dumps(m))]
)
def test_a_reopened_model_goes_on_as_the_first(kind, reopen):
    samples = stream(130)
    model = learnt(samples[:90], kind)
    again = reopen(model)
    assert again.to_bytes() == model.to_bytes()
    for x, y in samples[90:]:
        assert again.predict_proba_one(x) == model.predict_proba_one(x)
        taught(model, [(x, y)]), taught(again, [(x, y)])
    assert again.to_bytes() == model.to_bytes()


def test_predicting_changes_nothing():
    asked = learnt([])
    for x, y in (samples := stream(60)):
        asked.predict_one(PROBES[0]), asked.familiarity_one(PROBES[1])
        asked.learn_one(x, y)
    assert asked.to_bytes() == learnt(samples).to_bytes()


@pytest.mark.parametrize("part", ["weights", "squares", "means", "spread", "origin", "factor"])
@pytest.mark.parametrize("damage", [lambda data: data[:-8], lambda data: np.float64("nan").tobytes() + data[8:]])
def test_a_damaged_part_is_refused(part, damage):
    snapshot = learnt(stream(90))._snapshot()
    setattr(saved_vector(snapshot), part, damage(getattr(saved_vector(snapshot), part)))
    with pytest.raises(SnapshotError):
        streamnb.from_bytes(encode(snapshot))


@pytest.mark.parametrize("change", [{"width": 5}, {"width": 0}, {"width": 10**9}, {"total": 1.0}])
def test_a_damaged_size_is_refused(change):
    snapshot = learnt(stream(90))._snapshot()
    snapshot.state.members[0].fields[0].vector = replace(saved_vector(snapshot), **change)
    with pytest.raises(SnapshotError):
        streamnb.from_bytes(encode(snapshot))


@both_kinds
@pytest.mark.parametrize(
    "vector",
    [[1.0] * 5, [1.0] * 7, [], 3.0, "words", np.ones((2, 3)), {"a": 1}]
    + [[1.0] * 5 + [bad] for bad in (np.nan, np.inf, 1e200, None, "x", [1.0])],
    ids=repr,
)
def test_a_bad_vector_is_refused_and_changes_nothing(kind, vector):
    model = learnt(stream(10), kind)
    before = model.to_bytes()
    for call in (model.predict_one, model.familiarity_one, lambda x: model.learn_one(x, "new")):
        with pytest.raises(InvalidSample, match="vector"):
            call({"other": 1.0, "v": vector})
    assert model.to_bytes() == before


def test_lengths():
    model = learnt([])
    with pytest.raises(InvalidSample, match="4096"):
        model.learn_one({"v": np.ones(4097)}, "a")
    with pytest.raises(InvalidSample, match="row 1"):
        model.learn_many([{"v": [1, 2]}, {"v": [1, 2, 3]}], ["a", "b"])
    longest = np.random.default_rng(0).normal(size=(2, 4096))
    taught(model, [({"v": longest[0]}, "a"), ({"v": longest[1]}, "b")])
    assert model.predict_one({"v": longest[1]}) == "b"
    with pytest.raises(ValueError, match="vectors of"):
        learnt(stream(5)).merge(learnt(stream(5, width=3)))


def test_a_missing_vector_is_no_evidence():
    model = learnt(stream(30))
    assert (
        model.predict_proba_one({"v": None})
        == model.predict_proba_one({"v": np.nan})
        == model.predict_proba_one({})
    )


@pytest.mark.parametrize("form", [tuple, np.array, pd.Series, str])
def test_other_forms_of_one_vector(form):
    samples = stream(20)
    assert learnt([({"v": form(x["v"])}, y) for x, y in samples]).to_bytes() == learnt(samples).to_bytes()


@pytest.mark.parametrize("frame", [list, pd.DataFrame, pl.DataFrame, lambda rows: pl.DataFrame(rows).to_arrow()])
def test_a_frames_column_of_vectors(frame):
    samples, model = stream(30), learnt([])
    model.learn_many(frame([x for x, _ in samples]), [y for _, y in samples])
    assert model.to_bytes() == learnt(samples).to_bytes()
    assert np.asarray(model.predict_many(frame(PROBES))).tolist() == list(map(model.predict_one, PROBES))


def test_an_embedding_needs_no_setting_and_other_models_refuse_the_setting():
    vectors = np.random.default_rng(0).normal(size=(4, 64))
    assert column(taught(CalibratedNB(), [({"v": vector}, "a") for vector in vectors])).width == 64
    with pytest.raises(ValueError, match="reads vectors"):
        learnt(stream(1), streamnb.NaiveBayes)


@both_kinds
def test_an_explanation_has_the_vector_as_one_field_and_adds_up(kind):
    model = learnt(stream(100), kind)
    for x in PROBES:
        explanation = model.explain_one(x)
        assert list(explanation.evidence) == ["v"] and not explanation.tokens.get("v")
        sums = {c: explanation.prior[c] + explanation.evidence["v"][c] for c in "abc"}
        assert sums == pytest.approx(model.joint_log_likelihood(x))


def test_the_ensemble_has_the_same_moments():
    assert_moments(learnt(samples := stream(100), BayesEnsemble), samples)


def test_renaming_joining_and_dropping_classes():
    model = learnt(samples := stream(100))
    dropped = copy.deepcopy(model)
    model.rename_class("a", "z")
    assert_moments(model, [(x, "z" if y == "a" else y) for x, y in samples])
    model.rename_class("z", "b")
    assert_moments(model, [(x, "b" if y == "a" else y) for x, y in samples])
    means = dict(zip(dropped._core.classes.labels, column(dropped).mean_rows().tolist(), strict=True))
    dropped.drop_class(samples[0][1])
    assert column(dropped).mean_rows().tolist() == [means[label] for label in dropped._core.classes.labels]
    assert [dropped.predict_one({"v": means[label]}) for label in dropped.classes_] == dropped.classes_


@pytest.mark.parametrize("settings", [{}, {"tenant": "t"}, {"tenant": "t", "shared_classes": "all"}], ids=repr)
@pytest.mark.parametrize("value", ["abc", [], [0.5, -0.5], 3.0, True, {"a": 1}], ids=repr)
def test_a_field_that_was_taken_for_a_vector_refuses_all_else(settings, value):
    first = {"t": 1, "v": np.random.default_rng(0).normal(size=64).tolist()}
    with pytest.raises(InvalidSample, match="vector"):
        CalibratedNB(**settings).learn_many([first, {"t": 1, "v": value}], ["a", "b"])
    model = taught(CalibratedNB(**settings), [(first, "a"), ({"t": 1, "v": ""}, "b")])
    with pytest.raises(InvalidSample, match="vector"):
        model.predict_one({"t": 1, "v": value})


@pytest.mark.parametrize("settings", [{}, {"tenant": "t"}], ids=repr)
@pytest.mark.parametrize("form", [list, np.array, str])
def test_a_reason_names_a_vector_without_its_numbers(settings, form):
    model = learnt([(x | {"t": None if not settings else 1}, y) for x, y in stream(60)], **settings)
    x = {"t": None if not settings else 1, "v": form(PROBES[0]["v"])}
    (reason,) = reasons_for(model, x, model.predict_proba_one(x), model.predict_one(x), 3)
    assert (reason["field"], reason["value"]) == ("v", None)


@pytest.mark.parametrize(("width", "classes", "apart"), [(200, 8, 0), (200, 2, 0.15), (64, 4, 0.3), (64, 4, 1)])
def test_a_vector_explains_about_what_it_removes_from_the_loss_on_new_samples(width, classes, apart):
    rng = np.random.default_rng(0)
    means = apart * rng.normal(size=(classes, width))
    samples = [({"v": means[y] + rng.normal(size=width)}, y) for y in rng.integers(classes, size=600).tolist()]
    model = learnt(samples[:200])
    loss = np.mean([-np.log(model.predict_proba_one(x)[y]) for x, y in samples[200:]])
    assert summarise(model)["fields"][0]["information"] == pytest.approx(1 - loss / np.log(classes), abs=0.15)
