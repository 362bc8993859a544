"""A host corrects a label on any model: the old one is taken back as far as the model can."""

import copy
import functools
import random

import numpy as np
import pytest

import streamnb
from streamnb import BAN, GBN, TAN, BayesEnsemble, CalibratedNB, InvalidSample, NaiveBayes
from streamnb._hosting import ServedModel
from tests.streams import KINDS, probes, stream, taught

INEXACT = {
    "ensemble": BayesEnsemble,
    "TAN": TAN,
    "BAN": BAN,
    "GBN": GBN,
    "histogram": functools.partial(NaiveBayes, features={"amount": "histogram"}),
    "naive that forgets": functools.partial(NaiveBayes, half_life=2000),
    "calibrated that forgets": functools.partial(CalibratedNB, half_life=2000),
    "ensemble that forgets": functools.partial(BayesEnsemble, half_life=2000),
    "ensemble of others": lambda: BayesEnsemble([TAN(), NaiveBayes(half_life=2000)]),
}
each_inexact = pytest.mark.parametrize("make", INEXACT.values(), ids=INEXACT)


def payments(size, amount, country, seed=0):
    rng = random.Random(seed)
    return [{"amount": rng.gauss(amount, 10), "hour": rng.random(), "country": country} for _ in range(size)]


def correct(model, events, old, new):
    teacher = ServedModel(model).teacher()
    for x in events:
        teacher.unlearn(x, old, None)
        if new is not None:
            teacher.learn(x, new, None, None)
    return model


@each_inexact
def test_corrections_teach_the_new_label(make):
    frauds, usual = payments(100, 150, "BR"), payments(400, 50, "DE", seed=1)
    events = random.Random(0).sample(frauds + usual, 500)
    model = correct(taught(make(), [(x, "ok") for x in events]), frauds, "ok", "fraud")
    assert np.median([model.predict_proba_one(x)["fraud"] for x in payments(20, 150, "BR", seed=2)]) > 0.9
    assert min(model.predict_proba_one(x)["ok"] for x in payments(20, 50, "DE", seed=3)) > 0.9
    if getattr(model, "half_life", None) is None:
        assert model.class_counts == {"fraud": 100, "ok": 400}
    assert streamnb.from_bytes(model.to_bytes()).predict_proba_one(frauds[0]) == model.predict_proba_one(frauds[0])


@each_inexact
def test_the_public_method_stays_exact_or_refuses(make):
    events = payments(300, 50, "DE")
    model = taught(make(), [(x, "ok") for x in events])
    before = model.to_bytes()
    with pytest.raises(ValueError, match="unlearn"):
        model.unlearn_one(events[0], "ok")
    assert model.to_bytes() == before


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("half_life", [None, 30])
def test_any_mix_of_corrections_leaves_a_whole_model(kind, half_life):
    rng, samples = random.Random(0), stream(kind, 120)
    model, known = kind(half_life=half_life), []
    for i, (x, y) in enumerate(samples):
        y = f"slip {i}" if i % 7 == 0 else y
        known.append((x, y))
        model.learn_one(x, y)
        while known and (rng.random() < 0.4 or i in (60, 119)):
            x, old = known.pop(rng.randrange(len(known)))
            new = rng.choice([None, None, "p", "q"])
            correct(model, [x], old, new)
            known += [(x, new)] * (new is not None)
        if i % 5 == 0:
            x = probes(kind)[0]
            assert copy.deepcopy(model).predict_proba_one(x) == pytest.approx(model.predict_proba_one(x))
        if half_life is None:
            assert set(model.classes_) == {y for _, y in known}


def test_a_withdrawn_sample_leaves_the_ensembles_memory():
    secret = {"amount": 123.456, "hour": 0.5, "country": "DE"}
    model = taught(BayesEnsemble(), [(x, i % 2) for i, x in enumerate([*payments(50, 50, "DE"), secret])])

    def remembered():
        return np.frombuffer(model._state().members[-1].rows.values).tolist()

    assert 123.456 in remembered()
    correct(model, [secret], 0, None)
    assert 123.456 not in remembered()


def test_a_networks_tables_lose_what_they_counted():
    samples = [({"a": i % 11 < 5, "b": i % 11 < 6, "c": i % 11 in (1, 2, 3, 4, 5, 9)}, i % 2) for i in range(210)]
    model = taught(BAN(), samples + samples[:1] * 5)
    correct(model, [samples[0][0]] * 5, samples[0][1], None)
    counts = model._core.layout.all_counts()
    assert [table.sum() for table in counts] == [6 * 210, 210]  # three fields and their three pairs; one triple
    assert model._core.reservoir.size == 210


def test_a_sample_of_unknown_age_takes_no_more_than_it_has_left():
    old, recent = {"amount": 90.0, "shop": "rare"}, payments(300, 50, "DE")
    model = taught(NaiveBayes(half_life=100), [(old, "ok"), *((x, "ok") for x in recent[:100])])
    before = model.class_counts["ok"]
    assert before - correct(model, [{"shop": "rare"}], "ok", None).class_counts["ok"] == pytest.approx(0.5, 1e-3)

    numbers = [{"amount": x["amount"]} for x in recent]
    model = taught(streamnb.GaussianNB(half_life=20), [(x, "ok") for x in [{"amount": 90.0}] * 30 + numbers])
    sigma = model.gaussians["ok"]["amount"].sigma
    assert correct(model, [{"amount": 90.0}] * 30, "ok", None).gaussians["ok"]["amount"].sigma > 0.9 * sigma


@pytest.mark.parametrize("kind", [NaiveBayes, BayesEnsemble, TAN])
def test_a_sample_that_was_never_learnt_is_refused(kind):
    model = taught(kind(), [(x, "ok") for x in payments(300, 50, "DE")])
    before = model.to_bytes()
    with pytest.raises(InvalidSample, match="cannot unlearn"):
        correct(model, payments(1, 50, "BR"), "ok", None)
    assert model.to_bytes() == before
