"""How values are read, and what is refused."""

import collections
import datetime
import decimal
import functools
import math

import numpy as np
import pandas as pd
import pytest

from streamnb import GaussianNB, InvalidSample, NaiveBayes
from streamnb._reports.summary import summarise
from tests.streams import each_naive_model, stream, taught


def read(x, **settings):
    """Each field's mean if it is a number, else its sorted tokens."""
    fields = summarise(taught(NaiveBayes(**settings), [(x, "a")]))["fields"]
    return {
        field["name"]: field["by_class"]["a"]["mean"]
        if "distinct" not in field
        else sorted(token["token"] for token in field["telling"])
        for field in fields
    }


@pytest.mark.parametrize(
    ("x", "expected"),
    [
        ({"n": 3, "f": np.float32(0.5), "d": decimal.Decimal("1.5")}, {"n": 3, "f": 0.5, "d": 1.5}),
        (
            {"shop_id": 7, "shopId": 8.0, "ID": 9, "paid": 1},
            {"shop_id": ["7"], "shopId": ["8"], "ID": ["9"], "paid": 1},
        ),
        ({"b": False, "c": np.True_}, {"b": ["false"], "c": ["true"]}),
        ({"s": "  Ｓtraße-1 "}, {"s": ["strasse", "strasse-1"]}),
        ({"s": "Don't PANIC_42, café!"}, {"s": ["42", "café", "don", "panic", "t"]}),
        ({"s": "नमस्ते दुनिया"}, {"s": ["दुनिया", "नमस्ते"]}),
        ({"s": "東京都a1", "t": "ไทย"}, {"s": ["a1", "京都", "東京"], "t": ["ทย", "ไท"]}),
        ({"s": ["New York", "b", None, " "]}, {"s": ["b", "new york"]}),
        ({"v": [1, None, 3], "w": np.array([4])}, {"v.0": 1, "v.2": 3, "w.0": 4}),
        ({"u": collections.OrderedDict(a={"b": 1}), "l": [{"p": 1}, {"p": 3}]}, {"u.a.b": 1, "l.p": 2}),
        ({"a": None, "b": math.nan, "c": pd.NA, "d": " ", "e": pd.NaT}, {}),
        ({"a": datetime.date(2024, 1, 1), "b": "2024-01-31", "c": "2024-01-31 10:00:00.5+02:00"}, {}),
        ({"createdAt": 1.7e12, "ts": 2e9, "time": 30, "cat": 2e9}, {"time": 30, "cat": 2e9}),
        ({"s": "2024-13-01"}, {"s": ["2024-13-01"]}),
        ({"s": "x" * 1000, "k" * 1000: 1}, {"s": ["x" * 256], "k" * 256: 1}),
    ],
)
def test_automatic_rules(x, expected):
    assert read(x) == expected


def test_a_row_of_a_frame_is_a_sample():
    frame = pd.DataFrame({"n": [1, 9], "s": ["a", None]})
    model = taught(NaiveBayes(), [(frame.iloc[0], "p"), (frame.iloc[1], "q")])
    assert model.to_bytes() == taught(NaiveBayes(), [({"n": 1, "s": "a"}, "p"), ({"n": 9}, "q")]).to_bytes()
    assert model.predict_one(frame.iloc[1]) == model.explain_one(frame.iloc[1]).prediction == "q"
    with pytest.raises(InvalidSample, match="must be a dict"):
        model.predict_one(frame)


@pytest.mark.parametrize(
    ("features", "x", "expected"),
    [
        ({"n": "gaussian", "ts": "gaussian"}, {"n": " 2.5", "ts": 2e9}, {"n": 2.5, "ts": 2e9}),
        ({"n": "lognormal"}, {"n": 1 - math.e}, {"n": -1}),
        ({"*": "categorical"}, {"s": "New York", "u": {"n": 3}}, {"s": ["New York"], "u.n": ["3"]}),
        ({"s": "multinomial"}, {"s": {"A": 2, "b": 0}}, {"s": ["A"]}),
        ({"s": "multinomial"}, {"s": [3, 4]}, {"s": ["3", "4"]}),
        ({"s": "bernoulli"}, {"s": "a-b-a"}, {"s": ["a", "b"]}),
        ({"u": "ignore", "u.b": "gaussian"}, {"u": {"a": object(), "b": 1}}, {"u.b": 1}),
        ({"*": "ignore", "u.*": "gaussian"}, {"u": {"a": 1}, "v": 2}, {"u.a": 1}),
    ],
)
def test_overrides(features, x, expected):
    assert read(x, features=features) == expected


def test_a_bernoulli_field_counts_only_the_samples_that_had_it():
    samples = [({"s": "x x"}, "a"), ({"s": []}, "a"), ({}, "a"), ({"s": ["y"]}, "b")]
    model = taught(NaiveBayes(features={"s": "bernoulli"}), samples)
    assert model.explain_one({"s": "x"}).evidence["s"]["a"] == pytest.approx(math.log(2 / 4 * 3 / 4))


def test_a_field_keeps_both_numbers_and_strings():
    model = taught(NaiveBayes(), [({"v": v}, y) for v, y in [(1, "a"), (9, "b"), ("low", "a"), ("high", "b")]])
    assert [model.predict_one({"v": v}) for v in (2, 8, "low", "high")] == ["a", "b", "a", "b"]


def nested(depth):
    return functools.reduce(lambda inner, _: {"k": inner}, range(depth), 1)


def test_nesting_up_to_the_limit():
    assert list(read(nested(32)).values()) == [1]


@pytest.mark.parametrize(
    ("sample", "cause"),
    [
        (({"u": {"v": math.inf}}, "a"), "'u.v'.*infinite"),
        (({"v": 10**5000}, "a"), "'v'.*1e100"),
        (({"v": b"bytes"}, "a"), "'v'.*bytes"),
        (({"n": "twelve"}, "a"), "'n'.*expected a number"),
        ((nested(33), "a"), "deeper than 32"),
        (([1], "a"), "must be a dict"),
        (({}, None), "label is missing"),
        (({}, math.nan), "label is missing"),
        (({}, ["a"]), "not hashable"),
        (({}, "1"), "same text"),
        (({}, "y" * 300), "longer than"),
        (({}, "third"), "one class too many"),
        (({}, "a", -1), "weight"),
        (({}, "a", math.nan), "weight"),
        (({}, "a", "heavy"), "weight"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_their_cause_and_change_nothing(sample, cause):
    model = taught(NaiveBayes(features={"n": "gaussian"}, max_classes=2), [({"v": 1}, 1), ({"v": 2}, "a")])
    before = model.to_bytes()
    with pytest.raises(InvalidSample, match=cause):
        model.learn_one(*sample)
    assert model.to_bytes() == before


@each_naive_model
def test_missing_and_unknown_values_are_no_evidence(kind):
    samples = stream(kind, 50)
    model = taught(kind(), samples)
    expected = model.joint_log_likelihood({})
    for missing in (None, math.nan, pd.NA, ""):
        assert model.joint_log_likelihood(dict.fromkeys(samples[1][0], missing) | {"unknown": 1}) == expected


@each_naive_model
def test_before_any_learning(kind):
    model = taught(kind(), [(stream(kind, 1)[0][0], "weightless", 0)])
    assert (model.predict_one({}, t=1), model.predict_proba_one({}, t=1), model.classes_) == (None, {}, [])


@pytest.mark.parametrize(
    "settings",
    [{"alpha": -1}, {"alpha": "1"}, {"half_life": 0}, {"max_tokens": 1.5}, {"features": {"a": "normal"}}],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        NaiveBayes(**settings)


def test_scoring_settings_can_be_changed_and_others_cannot():
    samples = stream(GaussianNB, 30)
    model = taught(GaussianNB(), samples)
    model.mutate({"var_prior": 3.0})
    assert model.to_bytes() == taught(GaussianNB(var_prior=3.0), samples).to_bytes()
    with pytest.raises(ValueError, match="cannot change half_life"):
        model.half_life = 5


def test_explanations_rank_fields_and_escape_text():
    model = taught(NaiveBayes(), [({"a\x1b": "x y", "b": "same"}, "p"), ({"a\x1b": "z y", "b": "same"}, "q")])
    explanation = model.explain_one({"b": "same", "a\x1b": "y x"})
    assert list(explanation.evidence) == ["a\x1b", "b"]
    assert list(explanation.tokens["a\x1b"]) == ["x", "y"]
    assert "a\\x1b" in str(explanation)
