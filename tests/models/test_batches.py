"""The batch methods equal the loop over rows, whatever holds the rows."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from river.feature_extraction import TFIDF, BagOfWords
from scipy import sparse

from streamnb import CalibratedNB, GaussianNB, InvalidSample, MultinomialNB, NaiveBayes, from_bytes
from tests.streams import assert_same, each_naive_model, taught

rng = np.random.default_rng(1)
X = rng.poisson(0.8, (300, 6)).astype(float)
X[rng.random(X.shape) < 0.05] = np.nan
Y = rng.choice([3, 1, 2], 300)
W = rng.uniform(0.5, 2, 300)
NAMES = list("abcdef")
HOLDERS = {
    "numpy": (X, range(6)),
    "fortran": (np.asfortranarray(X, "f4"), range(6)),
    "sparse": (sparse.csc_matrix(X), range(6)),
    "pandas": (pd.DataFrame(X, columns=NAMES), NAMES),
    "nullable": (pd.DataFrame(X).astype("Int64"), range(6)),
    "sparse pandas": (pd.DataFrame(X, columns=NAMES).astype(pd.SparseDtype(float, 0)), NAMES),
    "sparse with NA": (pd.DataFrame(X).astype(object).astype(pd.SparseDtype(object, pd.NA)), range(6)),
    "arrow": (pa.table(dict(zip(NAMES, X.T, strict=True))), NAMES),
    "polars": (pl.DataFrame(X, schema=NAMES).fill_nan(None), NAMES),
}


@each_naive_model
@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize("half_life", [None, 40])
def test_a_batch_equals_the_loop(kind, holder, half_life):
    table, names = HOLDERS[holder]
    rows = [dict(zip(names, row, strict=True)) for row in X.tolist()]
    looped = taught(kind(half_life=half_life), list(zip(rows, Y, W, strict=True)) * 2)
    batched = kind(half_life=half_life)
    batched.learn_many(table, Y, W)
    batched.learn_many(table, Y.tolist(), W.tolist())
    assert_same(batched, looped, rows[:20])
    for many, one in [
        (batched.predict_proba_many, looped.predict_proba_one),
        (batched.joint_log_likelihood_many, looped.joint_log_likelihood),
    ]:
        np.testing.assert_allclose(np.asarray(many(table)), [list(one(x).values()) for x in rows], rtol=1e-8)
    assert np.asarray(batched.predict_many(table)).tolist() == [looped.predict_one(x) for x in rows]


def test_full_batches_before_and_after_one_with_gaps_are_the_loop_to_the_bit():
    batched, looped = GaussianNB(), GaussianNB()
    full = np.nan_to_num(X) + 0.1
    for table in (full, full, X, full):
        batched.learn_many(table, Y, W)
        taught(looped, zip(map(dict, map(enumerate, table.tolist())), Y, W, strict=True))
        assert batched.to_bytes() == looped.to_bytes()


def test_frames_give_frames_of_their_library():
    data = {"text": ["win cash", "see you"], "shop_id": [1, 2], "user": [{"age": 3}, {"age": 40}]}
    model = NaiveBayes()
    model.learn_many(pl.DataFrame(data), pl.Series([True, False]))
    frame = pd.DataFrame(data, index=[7, 9])
    assert model.predict_proba_many(frame).columns.tolist() == [False, True]
    pd.testing.assert_series_equal(model.predict_many(frame), pd.Series([True, False], [7, 9]))
    assert model.predict_proba_many(pl.DataFrame(data)).columns == ["false", "true"]
    assert model.predict_many(pl.DataFrame(data)).to_list() == [True, False]


def test_times_and_eviction_in_a_batch():
    rows = [dict(enumerate(row)) for row in X.tolist()]
    times = rng.uniform(0, 100, 300)
    for settings, t in [({"half_life": 9}, times), ({"max_tokens": 4}, [None] * 300)]:
        batched = MultinomialNB(**settings)
        batched.learn_many(X, Y, t=t)
        assert_same(batched, taught(MultinomialNB(**settings), zip(rows, Y, [1] * 300, t, strict=True)), rows[:9])


def test_an_untaught_model_and_an_empty_batch():
    model = GaussianNB()
    model.learn_many(X[:0], [])
    assert model.predict_proba_many(X).shape == (300, 0)
    assert model.predict_many(X[:2]).tolist() == [None, None]


@each_naive_model
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"X": np.vstack([X[1:], np.full(6, np.inf)])}, "row 299"),
        ({"X": X[0]}, "two dimensions"),
        ({"y": [*Y[1:], None]}, "row 299: the label is missing"),
        ({"y": [*Y[1:], "1"]}, "row 299.*same text"),
        ({"y": Y[1:]}, "300 rows"),
        ({"w": -W}, "row 0: the weight"),
    ],
)
def test_a_bad_batch_changes_nothing(kind, change, cause):
    model = kind()
    with pytest.raises(InvalidSample, match=cause):
        model.learn_many(**{"X": X, "y": Y, "w": W} | change)
    assert model.to_bytes() == kind().to_bytes()


MIXED = {
    "late": [None, None, "x", "y"] * 500,
    "text": ["win cash", None, "see you", "Win"] * 500,
    "kind": ["a", "b", None, "a"] * 500,
    "count": [1, None, 3, 8] * 500,
    "amount": [0.5, 2.0, None, -1.0] * 500,
    "vip": [True, False, None, True] * 500,
    "shop_id": [1, 2, 3, 1] * 500,
}
SPARSE_TEXT = pd.SparseDtype(str, pd.NA)
FRAMES = {
    "pandas": pd.DataFrame,
    "objects": lambda data: pd.DataFrame(data, dtype=object),
    "nullable": lambda data: pd.DataFrame(data).convert_dtypes().astype({"kind": "category"}),
    "backed by arrow": lambda data: pa.table(data).to_pandas(types_mapper=pd.ArrowDtype),
    "partly sparse": lambda data: pd.DataFrame(data).assign(
        kind=pd.arrays.SparseArray([pd.NA if v is None else v for v in data["kind"]], dtype=SPARSE_TEXT)
    ),
    "sparse": lambda data: pd.DataFrame(data, dtype=object).astype(pd.SparseDtype(object, pd.NA)),
    "polars": pl.DataFrame,
    "arrow": pa.table,
    "record batch": pa.record_batch,
}


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize(
    "settings",
    [{}, {"max_tokens": 5}, {"features": {"text": "bernoulli"}}, {"features": {"kind": "ignore"}}],
    ids=["usual", "evicting", "bernoulli", "ignored"],
)
def test_a_frame_of_mixed_columns_is_the_loop_to_the_bit(frame, settings):
    labels, weights = ["spam", "ham", "ham", "spam", "ham"] * 400, [0.1, 1.7] * 1000
    rows = [dict(zip(MIXED, row, strict=True)) for row in zip(*MIXED.values(), strict=True)]
    batched, looped = (
        NaiveBayes(**settings),
        taught(NaiveBayes(**settings), zip(rows, labels, weights, strict=True)),
    )
    batched.learn_many(FRAMES[frame](MIXED), labels, weights)
    assert batched.to_bytes() == looped.to_bytes()
    assert np.asarray(batched.predict_many(FRAMES[frame](MIXED))).tolist() == list(map(looped.predict_one, rows))


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize(
    ("change", "features"),
    [
        ({"amount": [*MIXED["amount"][1:], np.inf]}, None),
        ({"amount": [*MIXED["amount"][1:], -1e200]}, None),
        ({"kind": [*["1.5"] * 1999, "many"]}, {"kind": "gaussian"}),
        ({"amount": [*[None] * 1999, 2.0]}, {"amount": "multinomial"}),
    ],
)
def test_one_bad_value_in_a_frame_changes_nothing(frame, change, features):
    model = NaiveBayes(features=features)
    with pytest.raises(InvalidSample, match="row 1999"):
        model.learn_many(FRAMES[frame](MIXED | change), [0, 1] * 1000)
    assert not model.class_counts


@pytest.mark.parametrize("frame", ["pandas", "backed by arrow", "polars", "arrow"])
@pytest.mark.parametrize("others", [{}, {"kind": ["a"] * 100}])
def test_a_huge_whole_number_in_a_frame_is_learnt(frame, others):
    model = NaiveBayes()
    model.learn_many(FRAMES[frame]({"n": [*range(99), 2**60 + 1]} | others), [0, 1] * 50)
    assert model.class_counts == {0: 50, 1: 50}


def test_one_bad_time_in_a_frame_changes_nothing():
    model = NaiveBayes(half_life=9)
    with pytest.raises(InvalidSample, match="row 1999"):
        model.learn_many(pd.DataFrame(MIXED), [0, 1] * 1000, t=[*range(1999), "soon"])
    assert not model.class_counts


@pytest.mark.parametrize(
    "holder",
    [pa.array, lambda values: pa.chunked_array([values[:1], values[1:]]), pl.Series, pd.Index, pd.array, tuple],
)
def test_labels_weights_and_times_become_plain_values(holder):
    model = NaiveBayes(half_life=10)
    model.learn_many([{"a": 1}, {"a": 2}], holder(["x", "y"]), holder([2.0, 3.0]), holder([0, 10]))
    assert from_bytes(model.to_bytes()).class_counts == {"x": 1, "y": 3}


def test_a_frame_is_not_a_list_of_labels():
    with pytest.raises(InvalidSample, match="one value for each"):
        NaiveBayes().learn_many([{"a": 1}], pd.DataFrame({"label": ["x"]}))


def test_each_bin_of_a_cut_is_one_category():
    frame = pd.DataFrame({"age": pd.cut([5, 15, 25], [0, 10, 20, 30])})
    model = NaiveBayes()
    model.learn_many(frame, list("abc"))
    assert model.predict_many(frame).tolist() == list("abc")
    assert model.predict_one({"age": "(10,20]"}) == "b"


@pytest.mark.parametrize("vectoriser", [BagOfWords, TFIDF])
@pytest.mark.parametrize("kind", [NaiveBayes, CalibratedNB])
def test_a_frame_of_word_counts_has_its_zeros_and_so_teaches(vectoriser, kind):
    texts, labels = pd.Series([f"word{i} and {['ham', 'eggs'][i % 2]}" for i in range(100)]), pd.Series([0, 1] * 50)
    model = vectoriser() | kind()
    model.learn_many(texts, labels)
    assert model.predict_many(pd.Series(["ham and more", "more eggs"])).tolist() == [0, 1]


def test_a_batch_with_no_known_column_is_refused():
    model = taught(NaiveBayes(), [({"age": 1, "user": {"city": "Oslo"}}, "a")])
    with pytest.raises(InvalidSample, match=r"none of the columns \[0, 1\].*'age', 'user.city'"):
        model.predict_many(np.ones((3, 2)))
    assert model.predict_many(pd.DataFrame({"user": [{"city": "Rome"}], "other": [1]})).tolist() == ["a"]


def test_a_bare_text_is_told_where_it_goes():
    with pytest.raises(InvalidSample, match="a text goes in a field"):
        NaiveBayes().learn_one("win cash", "spam")


def test_integers_wider_than_numpy_has():
    model = NaiveBayes()
    model.learn_many(pl.DataFrame({"n": pl.Series([1, 2**70], dtype=pl.Int128), "kind": ["x", "x"]}), [0, 1])
    assert model.predict_one({"n": 2**70}) == 1
