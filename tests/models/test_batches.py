"""The batch methods equal the loop over rows, whatever holds the rows."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from streamnb import GaussianNB, InvalidSample, MultinomialNB, NaiveBayes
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
    assert list(batched.predict_many(table)) == [looped.predict_one(x) for x in rows]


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
