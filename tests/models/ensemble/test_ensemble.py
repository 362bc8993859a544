"""The ensemble is calibrated, and honest about what it has seen."""

import math
import random
from pathlib import Path

import pytest
from river import datasets

import streamnb
from streamnb import BayesEnsemble, InvalidSample, NaiveBayes
from streamnb._hosting import summarise
from tests.models.weighing import echoes
from tests.streams import stream, taught


def accuracy_and_log_loss(model, samples):
    hits, losses = [], []
    for x, y in samples:
        hits.append(model.predict_one(x) == y)
        losses.append(-math.log(max(model.predict_proba_one(x).get(y, 0.5), 1e-15)))
        model.learn_one(x, y)
    return sum(hits) / len(hits), sum(losses) / len(losses)


def test_one_naive_member_is_a_calibrated_naive_bayes():
    naive, calibrated = (taught(model, echoes(20_000)) for model in (NaiveBayes(), BayesEnsemble([NaiveBayes()])))
    for value in (0, 0.5, 1):
        truth = 1 / (1 + math.exp(0.5 - value))
        assert calibrated.predict_proba_one(dict.fromkeys("abcdefghij", value))[True] == pytest.approx(
            truth, abs=0.05
        )
    assert naive.predict_proba_one(dict.fromkeys("abcdefghij", 1))[True] > 0.98


def test_a_sample_is_scored_before_it_is_learnt():
    # Scored afterwards, its own token would always look like the perfect predictor.
    rng = random.Random(0)
    samples = [({"token": f"t{i // 2}"}, rng.random() < 0.5) for i in range(6000)]
    model = taught(BayesEnsemble([NaiveBayes()]), samples)
    assert all(abs(model.predict_proba_one(x)[y] - 0.5) < 0.1 for x, y in samples[:50])


def test_predicting_is_not_needed_for_learning():
    samples = stream(NaiveBayes, 200)
    asked = BayesEnsemble()
    accuracy_and_log_loss(asked, samples)
    assert asked.to_bytes() == taught(BayesEnsemble(), samples).to_bytes()


@pytest.mark.parametrize(("data", "least"), [(datasets.Bananas, 0.85), (datasets.ImageSegments, 0.93)])
def test_the_defaults_beat_naive_bayes_on_real_data(data, least):
    accuracy, loss = accuracy_and_log_loss(BayesEnsemble(), data())
    assert accuracy > least
    assert loss < accuracy_and_log_loss(NaiveBayes(), data())[1] / 2


def test_most_alarms_about_a_rare_class_are_true():
    rng = random.Random(0)
    model, alarms = BayesEnsemble(), []
    for _ in range(20_000):
        y = rng.random() < 0.01
        x = {name: rng.lognormvariate(3 + shift * y, 1) for name, shift in [("a", 2), ("b", 1.5), ("c", -1)]}
        alarms += [y] * bool(model.predict_one(x))
        model.learn_one(x, y)
    assert sum(alarms) > max(len(alarms) / 2, 30)


def test_a_sample_that_one_member_refuses_reaches_none():
    model = taught(BayesEnsemble([NaiveBayes(), streamnb.GaussianNB()]), [({"v": 1}, "a")])
    before = model.to_bytes()
    with pytest.raises(InvalidSample, match="expected a number"):
        model.learn_one({"v": "text"}, "b")
    assert model.to_bytes() == before


def test_own_members_are_saved_and_cloned():
    model = taught(BayesEnsemble([NaiveBayes(alpha=3), streamnb.TAN()]), stream(NaiveBayes, 50))
    loaded = streamnb.from_bytes(model.to_bytes())
    assert (loaded.models[0].alpha, loaded.models[1].structure) == (3, model.models[1].structure)
    assert [member.classes_ for member in model.clone().models] == [[], []]


@pytest.mark.parametrize("members", [[], [object()], [BayesEnsemble()], [NaiveBayes()] * 2])
def test_wrong_members_are_refused(members):
    with pytest.raises(ValueError, match="model"):
        BayesEnsemble(members)


def test_a_member_refuses_a_change_of_its_settings():
    members = [NaiveBayes(), streamnb.CalibratedNB()]
    model = taught(BayesEnsemble(members), stream(NaiveBayes, 20))
    for member in members:
        with pytest.raises(ValueError, match="member of an ensemble"):
            member.alpha = 5
    taught(model, stream(NaiveBayes, 20))
    assert [sum(member.class_counts.values()) for member in members] == [40, 40]


def test_the_members_go_on_learning_after_a_setting_of_the_ensemble_changes():
    members = [NaiveBayes(), streamnb.CalibratedNB()]
    model = taught(BayesEnsemble(members), stream(NaiveBayes, 20))
    model.learning_rate = 0.1
    taught(model, stream(NaiveBayes, 20))
    assert list(model.models) == members
    assert [sum(member.class_counts.values()) for member in members] == [40, 40]


@pytest.mark.parametrize("kind", [NaiveBayes, streamnb.CalibratedNB, streamnb.TAN])
def test_ensembles_that_share_a_member_save_what_they_answer_with(kind):
    member, samples = kind(), stream(NaiveBayes, 150)
    first, second = BayesEnsemble([member, NaiveBayes()]), BayesEnsemble([NaiveBayes(), member])
    taught(first, samples)
    for model in (first, second, member):
        loaded = streamnb.from_bytes(model.to_bytes())
        assert loaded.predict_proba_one(samples[0][0]) == pytest.approx(model.predict_proba_one(samples[0][0]))
    with pytest.raises(ValueError, match="different ensembles"):
        BayesEnsemble([member, *BayesEnsemble([NaiveBayes()]).models])


def test_an_edit_in_place_is_refused_and_changes_nothing():
    members, features = [NaiveBayes(features={"amount": "gaussian"})], {"amount": "ignore"}
    model = taught(BayesEnsemble(members), stream(NaiveBayes, 20))
    saved = model.to_bytes()
    members.append(NaiveBayes())
    with pytest.raises(TypeError):
        model.models[0] = NaiveBayes()
    for edit in (members[0].features.clear, lambda: members[0].features.update(features)):
        with pytest.raises(TypeError, match="in place"):
            edit()
    assert model.to_bytes() == saved


@pytest.mark.filterwarnings("error")
def test_an_edited_argument_counts_once_it_is_assigned():
    model = NaiveBayes(features={"a": "ignore"})
    model.features |= {"b": "ignore"}
    with pytest.raises(TypeError, match="in place"):
        model.features["d"] = "ignore"
    model.features = {**model.features, "c": "ignore"}
    model.learn_one(dict.fromkeys("abcd", "x"), "p")
    assert list(streamnb.from_bytes(model.to_bytes()).explain_one(dict.fromkeys("abcd", "x")).evidence) == ["d"]


def test_an_ensemble_of_the_first_release_keeps_its_members():
    model = streamnb.load(Path(__file__).parents[1] / "saved" / "v1-BayesEnsemble.snb")
    model.learning_rate = 0.01
    loaded = streamnb.from_bytes(taught(model, stream(NaiveBayes, 20)).to_bytes())
    assert [member["name"] for member in summarise(loaded)["members"]] == [
        "NaiveBayes()",
        "NaiveBayes(half_life=20)",
        "BAN(max_parents=0)",
        "TAN()",
        "BAN()",
    ]


def test_correlated_numbers_are_judged_together():
    # Only the difference of the fields tells the class, and it is small beside what they share.
    rng = random.Random(0)
    draws = [(rng.gauss(0, 30), rng.random() < 0.5) for _ in range(1500)]
    samples = [({f"f{j}": shared + rng.gauss(y * (j % 2), 0.5) for j in range(12)}, y) for shared, y in draws]
    assert accuracy_and_log_loss(BayesEnsemble(), samples)[0] > 0.9


def test_the_remembered_rows_wrap_around_and_reload():
    rng = random.Random(0)
    points = [(rng.uniform(-1, 1), rng.choice("ab")) for _ in range(9500)]
    samples = [({"u": u, "kind": kind}, (u > 0) == (kind == "a")) for u, kind in points]
    model = taught(BayesEnsemble(), samples[:8400])
    loaded = streamnb.from_bytes(model.to_bytes())
    assert accuracy_and_log_loss(model, samples[8400:])[0] > 0.98
    assert taught(loaded, samples[8400:]).to_bytes() == model.to_bytes()
