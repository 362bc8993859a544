"""A whole number is a category too, and that a field is there is evidence."""

import math
import pickle
import random

import pytest

import streamnb
from streamnb import BayesEnsemble, CalibratedNB, _hosting
from streamnb._reports.summary import summarise
from tests.models.reading.test_written_values import SAVED
from tests.streams import taught

each_model = pytest.mark.parametrize("kind", [CalibratedNB, BayesEnsemble])
DEPARTMENTS = {4100 + 3 * i: "abc"[i % 3] for i in range(9)}


def coded(spell, size=90):
    rng = random.Random(0)
    return [
        ({"unit": spell(code), "sum": rng.random()}, DEPARTMENTS[code]) for code in [*DEPARTMENTS] * (size // 9)
    ]


@each_model
def test_codes_that_lie_among_each_other_are_told_apart(kind):
    samples = coded(int)
    random.Random(1).shuffle(samples)
    model = taught(kind(), samples)
    assert {code: model.predict_one({"unit": code}) for code in DEPARTMENTS} == DEPARTMENTS


@each_model
@pytest.mark.parametrize("spell", [float, str, "{}.0".format, "${:,}".format])
def test_a_whole_number_is_the_same_however_it_is_written(kind, spell):
    assert taught(kind(), coded(spell)).to_bytes() == taught(kind(), coded(int)).to_bytes()


@each_model
def test_a_whole_number_in_a_string_is_still_a_measurement(kind):
    model = taught(
        kind(), [({"age": str(age)}, age > 50) for age in random.Random(0).choices(range(20, 80, 2), k=99)]
    )
    assert [model.predict_one({"age": age}) for age in ("25", "75")] == [False, True]


@pytest.mark.parametrize("spell", [int, str])
def test_a_code_too_long_for_a_float_keeps_its_digits(spell):
    model = taught(CalibratedNB(), [({"account": spell(10**18 + i % 2)}, i % 2) for i in range(20)])
    assert [model.predict_one({"account": 10**18 + i}) for i in (0, 1)] == [0, 1]


@pytest.mark.parametrize(("key", "spell"), [("seq", int), ("seq", str), ("order_id", int), ("n", lambda i: i // 5)])
def test_ids_and_counters_do_not_crowd_out_other_tokens(key, spell):
    model = taught(CalibratedNB(max_tokens=400), [({"word": f"w{i}"}, i % 2) for i in range(300)])
    taught(model, [({key: spell(i), "unit": 7 + i % 2}, i % 2) for i in range(3000)])
    summary = summarise(model)
    assert summary["tokens"] <= 400 and summary["evicted_tokens"] > 0
    assert next(field["distinct"] for field in summary["fields"] if field["name"] == "word") == 300


@each_model
@pytest.mark.parametrize(
    ("value", "kind_of_field"),
    [
        *[(random.Random.random, kind) for kind in (None, "lognormal", "histogram")],
        (lambda rng: f"r{rng.getrandbits(40)}", None),
        (lambda rng: "see " + " ".join(f"r{rng.getrandbits(40)}" for _ in range(9)), None),
        (lambda rng: [f"r{rng.getrandbits(40)}" for _ in range(5)], None),
    ],
)
def test_which_field_is_filled_is_evidence(kind, value, kind_of_field):
    rng = random.Random(0)
    sides = rng.choices(["in", "out"], [1, 3], k=60)
    model = taught(
        kind(features={"*": kind_of_field} if kind_of_field else None), [({s: value(rng)}, s) for s in sides]
    )
    assert [model.predict_one({side: value(rng)}) for side in sides[:12]] == sides[:12]
    assert not model.explain_one({"in": None}).evidence


def test_presence_is_the_share_of_each_class_that_had_the_field():
    samples = [({"f": [f"x{i}", f"y{i}"]} if i < 3 else {}, "a") for i in range(4)] + [({}, "b")] * 4
    model = CalibratedNB()
    model.merge(taught(CalibratedNB(), samples))
    model._core.reset_weights()
    term = model.explain_one({"f": "new"}).evidence["f"]
    a, b = ((had + 0.6 * 3 / 8) / 4.6 + 0.3 * (5 / 8) / 8 for had in (3, 0))
    assert term["a"] - term["b"] == pytest.approx(0.7 * math.log(a / b))


@pytest.mark.parametrize(("first", "most"), [("ok", 0.02), ("fraud", 0.99)])
@pytest.mark.parametrize("value", [True, "text"])
def test_one_sample_with_a_new_field_proves_no_rare_class(first, most, value):
    model = taught(CalibratedNB(), [({"n": i % 7 + 0.5}, "ok" if i % 100 else "fraud") for i in range(5000)])
    model.learn_one({"n": 1.5, "new": value}, first)
    assert model.predict_proba_one({"n": 1.5, "new": value})["fraud"] < most


def test_codes_and_presence_merge_and_unlearn():
    samples = [(x | ({"note": ["a", "b"]} if i % 4 else {}), y) for i, (x, y) in enumerate(coded(int))]
    whole, merged = taught(CalibratedNB(), samples[:60]), taught(CalibratedNB(), samples[:25])
    merged.merge(streamnb.from_bytes(taught(CalibratedNB(), samples[25:]).to_bytes()))
    for sample in samples[60:]:
        merged.unlearn_one(*sample)
    for model in (whole, merged):
        model._core.reset_weights()
    assert summarise(merged)["tokens"] == summarise(whole)["tokens"] == 11
    assert merged.predict_proba_one(samples[1][0]) == pytest.approx(whole.predict_proba_one(samples[1][0]))


def test_a_model_of_version_2_has_neither_and_still_merges():
    old = _hosting.empty_like(pickle.loads((SAVED / "CalibratedNB.pickle").read_bytes()))
    samples = [({"unit": 5, "note": "x"}, "a"), ({"unit": 6}, "b")] * 5
    old, new = taught(old, samples), taught(old.clone(), samples)
    assert {"whole numbers", "presence"} <= {member["name"] for member in summarise(new)["members"]}
    assert not {"whole numbers", "presence"} & {member["name"] for member in summarise(old)["members"]}
    new.merge(old)
    old.merge(new)
    assert [model.class_counts["a"] for model in (new, old)] == [10, 15]
    assert ["note" in model.explain_one({"note": "y"}).evidence for model in (new, old)] == [True, False]
