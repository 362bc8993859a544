"""What a model with tenants answers, and what is done to one tenant's classes."""

import copy
import random
import sys
import time

import numpy as np
import pandas as pd
import pytest

import streamnb
from streamnb import CalibratedNB, InvalidSample, SnapshotError
from streamnb._storage.snapshot import decode, encode
from tests.tenants.streams import SHARED, WORDS, assert_same_counts, new_model, own_counts, stream, taught


def said(customer, text):
    return {"customer": customer, "text": text}


def usual(size, seed=0, customers=10):
    rng = random.Random(seed)
    labels = rng.choices(SHARED, k=size)
    return [(said(rng.randrange(customers), " ".join(rng.sample(WORDS[y], 2))), y, None) for y in labels]


@pytest.mark.parametrize("label", ["travel", "gifts"])
def test_one_correction_overturns_a_sure_answer_for_that_tenant_alone(label):
    model = taught(usual(900))
    assert model.predict_proba_one(said(1, "bakery lunch market"))["food"] > 0.95
    model.learn_one(said(1, "bakery lunch market"), label)
    assert [model.predict_one(said(who, "bakery lunch market")) for who in (1, 2, "new")] == [label, "food", "food"]


def test_a_tenants_own_name_for_a_class_reaches_words_that_it_never_sent():
    model = taught(usual(300))
    for who in range(20, 30):
        for text in ["bakery", "grocer", "rail", "bakery grocer", "flat", "grocer"]:
            model.learn_one(said(who, text), {"rail": "travel", "flat": "rent"}.get(text, f"eating {who}"))
    assert model.predict_one(said(29, "lunch market")) == "eating 29"
    assert model.predict_one(said(29, "hotel airline")) == "travel"


def test_a_number_and_its_text_are_one_tenant_and_no_feature():
    model = taught([(said(name, "rail"), "mine", None) for name in (7, 7.0, "7", "07")])
    assert model.tenants == {"7": {"mine": 3}, "07": {"mine": 1}} and model.tenants[7] == {"mine": 3}
    assert "customer" not in model.explain_one(said(7, "rail")).evidence
    with pytest.raises(TypeError):
        model.tenants["7"]["mine"] = 0
    with pytest.raises(TypeError):
        model.tenants["8"] = {}


@pytest.mark.parametrize("name", [None, "", " ", 7.5, True, ["a"], "x" * 100_000])
def test_a_sample_that_names_no_tenant_is_not_learnt(name):
    model = taught(usual(20))
    before = model.to_bytes()
    with pytest.raises(InvalidSample, match="customer"):
        model.learn_one(said(name, "rail"), "travel")
    assert model.to_bytes() == before


def test_max_classes_bounds_each_tenants_own_and_the_shared_ones():
    model = new_model(max_classes=2)
    for who in "ab":
        taught([(said(who, "x"), y, None) for y in (f"{who}1", f"{who}2", "food", "rent")], model)
    for label in ("a3", "travel"):
        with pytest.raises(InvalidSample, match="max_classes"):
            model.learn_one(said("a", "x"), label)
    assert set(model.predict_proba_one(said("a", "x"))) == {"a1", "a2", "food", "rent"}


@pytest.mark.parametrize(
    "make",
    [
        lambda: CalibratedNB(shared_classes="all"),
        lambda: new_model(shared_classes="food"),
        lambda: new_model(features={"amount": "histogram"}),
        lambda: streamnb.BayesEnsemble([new_model()]),
        lambda: CalibratedNB().forget_tenant("ann"),
        lambda: taught(stream(0, 9), CalibratedNB()).drop_class("food", tenant="ann"),
        lambda: CalibratedNB().merge(new_model()),
        lambda: new_model(half_life=9).learn_one(said("ann", "rail"), "food"),
    ],
)
def test_what_cannot_work_is_refused(make):
    with pytest.raises(ValueError, match="tenant|shared_classes"):
        make()


def test_a_plain_model_is_everyones_start_and_outlasts_any_tenant(any_size):
    general = taught([({"text": x["text"]}, y, t) for x, y, t in usual(60)], CalibratedNB())
    model = CalibratedNB(tenant="customer")
    model.merge(general)
    assert model.predict_one(said("new", "rail")) == "travel"
    start = copy.deepcopy(model)
    taught(stream(0, 80), model)
    assert model.classes_ == sorted(SHARED) and model.class_counts["food"] > general.class_counts["food"]
    for name in model.tenants:
        model.forget_tenant(name)
    assert_same_counts(model, start)


@pytest.mark.parametrize("tenant", [None, "tenantann"])
@pytest.mark.parametrize(
    ("old", "new"),
    [("food", "rent"), ("food", None), ("secretclassann", "mine"), ("secretclassann", None)],
)
def test_renaming_or_dropping_counts_as_if_the_labels_had_been_so(old, new, tenant, any_size):
    samples = list(stream(0, 120))
    model = taught(samples)
    model.drop_class(old, tenant=tenant) if new is None else model.rename_class(old, new, tenant=tenant)
    changed = [(x, new if y == old and tenant in (None, x["customer"]) else y, t) for x, y, t in samples]
    expected = taught([sample for sample in changed if sample[1] is not None])
    assert_same_counts(model, expected)
    model = streamnb.from_bytes(model.to_bytes())
    offered = {name: model.predict_proba_one(said(name, "bakery")) for name in ("tenantann", "tenantbob")}
    assert old not in offered["tenantann"] and (old in offered["tenantbob"]) == (old == "food" and bool(tenant))
    assert sum(offered["tenantann"].values()) == pytest.approx(1)
    for each in (model, expected):
        each.forget_tenant("tenantann")
    assert_same_counts(model, expected)


def test_a_shared_class_that_a_tenant_renamed_speaks_for_the_new_name_until_it_is_learnt_anew():
    model = taught(usual(200))
    model.rename_class("food", "eating", tenant="new")
    assert [model.predict_one(said(who, "bakery lunch")) for who in ("new", 1)] == ["eating", "food"]
    model.learn_one(said("new", "bakery lunch"), "food")
    assert model.predict_one(said("new", "bakery lunch")) == "food"


def test_a_batch_is_its_rows_or_nothing():
    samples = usual(40) + [(said(1, "clinic"), "mine", None)]
    frame, labels = pd.DataFrame([x for x, _, _ in samples]), pd.Series([y for _, y, _ in samples])
    model = new_model()
    model.learn_many(frame, labels)
    assert_same_counts(model, taught(samples))
    rows = pd.DataFrame([said(1, "clinic"), said(2, "clinic")])
    chances = model.predict_proba_many(rows)
    assert chances.iloc[0].to_dict() == pytest.approx(model.predict_proba_one(said(1, "clinic")))
    assert chances["mine"][1] == 0 and model.predict_many(rows)[0] == "mine"
    before = model.to_bytes()
    with pytest.raises(InvalidSample, match="row 1"):
        model.learn_many(pd.DataFrame([said("new", "rail"), said(None, "rail")]), pd.Series(["food", "rent"]))
    assert model.to_bytes() == before


def test_an_explanation_adds_up_to_the_scores():
    model = taught(stream(0))
    for event, _, _ in stream(1, 20):
        explanation = model.explain_one(event)
        for label, score in model.joint_log_likelihood(event).items():
            terms = [evidence[label] for evidence in explanation.evidence.values()]
            assert explanation.prior[label] + sum(terms) == pytest.approx(score)


@pytest.mark.parametrize("part", ["cells", "log"])
def test_a_damaged_tenant_is_refused_or_harmless(part):
    """The checksum is right, so only the loader's own checks stand between these bytes and the compiled code."""
    saved, rng, refused = taught(stream(0, 30)).to_bytes(), random.Random(0), 0
    for _ in range(60):
        snapshot = decode(saved)
        data = getattr(snapshot.state.tenants.records["tenantann"], part)
        data[rng.randrange(len(data)) | 7 * (part == "cells")] = rng.randrange(256)
        try:
            model = streamnb.from_bytes(encode(snapshot))
            assert sum(model.predict_proba_one(said("tenantann", "rail")).values()) == pytest.approx(1)
            others = {key: count for key, count in own_counts(model).items() if key[0] != "tenantann"}
            model.forget_tenant("tenantann")
            assert own_counts(model) == others
        except SnapshotError:
            refused += 1
    assert refused


def test_a_renamed_class_stays_shared_and_takes_no_private_name():
    model = taught([(said("bob", "bakery"), "food", None), (said("ann", "clinic"), "care", None)])
    with pytest.raises(ValueError, match="private class"):
        model.rename_class("food", "care")
    model.rename_class("food", "meals")
    model.forget_tenant("bob")
    model = streamnb.from_bytes(model.to_bytes())
    taught([(said("cyd", "bakery"), "meals", None), (said("ann", "clinic"), "care", None)], model)
    assert model.classes_ == ["meals"]


def test_whole_floats_are_the_classes_that_were_listed_as_integers():
    model = taught([(said("ann", "a"), 0.0, None), (said("ann", "b"), 2.0, None)], shared_classes=[0, 1])
    model.merge(taught([(said("ann", "c"), 2, None)], shared_classes=[0, 1]))
    assert model.classes_ == [0] and model.tenants == {"ann": {0: 1, 2: 2}}


@pytest.mark.parametrize(
    ("label", "change"),
    [(1.0, lambda m: None), (1, lambda m: m.rename_class(1.0, "one")), (2, lambda m: m.rename_class(2, 1.0))],
)
def test_a_tenant_is_erased_however_its_labels_were_spelt(label, change, any_size):
    model = taught([(said("bob", "rail"), 1, None)], shared_classes="all")
    model.merge(taught([(said("ann", "secretword"), label, None)] * 90, shared_classes="all"))
    change(model)
    model.forget_tenant("ann")
    assert list(model.class_counts.values()) == [1] and b"secretword" not in model.to_bytes()


def test_what_a_tenant_gave_to_a_dropped_class_is_erased_too(any_size):
    model, rng = new_model(features={"v": "vector"}), random.Random(0)
    taught([({"customer": "bob", "v": [0, z]}, "food", None) for z in (1, 3)], model)
    for _ in range(40):
        model.learn_one({"customer": "ann", "v": [rng.gauss(0, 9), 0], "secret": "2024-01-02"}, "rent")
    model.drop_class("rent")
    model.forget_tenant("ann")
    assert list(model._core.lead.fields.stored["v"].vector.spread) == pytest.approx([0, 0, 1], abs=1e-9)
    assert b"secret" not in model.to_bytes()


def test_a_tenant_is_erased_after_a_long_silence():
    times = [time.time() + 86400 * day for day in range(21)]
    samples = [(said("bob" if day % 20 else "ann", "rail"), "food", t) for day, t in enumerate(times)]
    model = taught(samples, half_life=7 * 86400)
    model.forget_tenant("ann")
    assert model.class_counts["food"] == pytest.approx(sum(0.5 ** (age / 7) for age in range(1, 20)))


def test_the_model_in_a_pipeline_erases_its_history_too():
    pipeline = streamnb.History(["card"], time="at") | (model := new_model())
    pipeline.learn_one({"customer": "ann", "card": 1, "at": 1}, "therapy")
    assert b"therapy" in pipeline.to_bytes()
    model.forget_tenant("ann")
    assert b"therapy" not in pipeline.to_bytes()


@pytest.mark.parametrize(("width", "features"), [(4, {"v": "vector"}), (100, None)])
def test_vectors_of_private_classes_teach_and_keep_their_length(width, features):
    model, rng = new_model(features=features), np.random.default_rng(0)
    centres, hits = {y: rng.normal(100 * (width == 4), 2, width) for y in "ab"}, 0
    for label in "ab" * 50:
        event = {"customer": "ann", "v": rng.normal(centres[label]).tolist()}
        hits += max(chances := model.predict_proba_one(event), key=chances.get, default=None) == label
        model.learn_one(event, label)
    assert hits > 80 and list(model.explain_one(event).evidence) == ["v"]
    model = streamnb.from_bytes(model.to_bytes())
    for wrong in (event["v"][1:], [float("nan"), *event["v"][1:]]):
        with pytest.raises(InvalidSample, match="vector"):
            model.learn_one({"customer": "bob", "v": wrong}, "c")


def test_a_first_private_class_does_not_make_everything_familiar():
    rng = random.Random(0)
    model = taught([(x | {"amount": rng.gauss(50, 5)}, y, t) for x, y, t in usual(300)])
    model.learn_one(said(0, "elm clinic") | {"amount": 40.5}, "care")
    assert model.familiarity_one(said(0, "phone charger") | {"amount": 9999.5}) < 0.05


def test_a_plain_model_may_have_learnt_the_customer_as_a_field():
    general, model = taught([(said("ann", "city rail"), "travel", None)], CalibratedNB()), new_model()
    model.merge(general)
    for each in (model, general._with_settings_of(new_model())):
        assert each.predict_one(said("bob", "rail")) == "travel" and b"ann" not in each.to_bytes()


def test_more_classes_can_be_shared_later_but_not_fewer():
    model = taught([(said("ann", "secretword"), "books", None), (said("ann", "rail"), "travel", None)])
    model.shared_classes += ("books",)
    model.learn_one(said("ann", "novel"), "books")
    assert model.class_counts == {"books": 1, "travel": 1} and model.predict_one(said("bob", "novel")) == "books"
    assert not model.explain_one(said("bob", "secretword")).evidence
    with pytest.raises(ValueError, match="shared_classes"):
        model.shared_classes = SHARED
    model.forget_tenant("ann")
    assert not model.class_counts


def test_a_young_tenants_own_word_tells_its_private_class():
    texts = {"corner bakery": "food", "city rail": "travel", "zorblax clinic": "care"}
    model = taught([(said("ann", text), label, None) for text, label in texts.items()])
    assert model.predict_one(said("ann", "zorblax")) == "care"


def test_a_save_calls_numpy_for_many_tenants_at_once():
    """A call may give up the GIL. With one for each tenant, a save beside a busy thread takes minutes."""
    model, calls = CalibratedNB(tenant="customer"), []
    for customer in range(2000):
        model.learn_one(said(customer, f"word{customer % 7} " * (customer % 3)), "own")

    def count(frame, event, function):
        if event == "c_call" and (function.__module__ == "numpy" or isinstance(function.__self__, np.ndarray)):
            calls.append(function)

    sys.setprofile(count)
    try:
        model.to_bytes()
    finally:
        sys.setprofile(None)
    assert 0 < len(calls) < 200
