"""`streamnb.sklearn.Classifier` is a scikit-learn estimator."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from river.feature_extraction import BagOfWords
from sklearn import datasets, naive_bayes
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from streamnb import TAN, BayesEnsemble, GaussianNB, MultinomialNB, NaiveBayes
from streamnb.sklearn import Classifier

# To these models, which learn by steps, a row of weight 2 is not that row twice.
BY_ORDER = {f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")}
X, Y = datasets.load_iris(return_X_y=True)
EVENTS = [
    {"text": "win cash now", "via": "sms", "length": 30.0},
    {"text": "see you at noon", "via": "app", "length": 10.0},
    {"text": "free cash prize", "via": "app", "length": 28.0},
    {"text": "lunch at noon", "via": None, "length": 12.0},
] * 10
LABELS = ["spam", "ham"] * 20


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("model", "cannot_apply"),
    [(None, BY_ORDER), (NaiveBayes(), set()), (GaussianNB(), set()), (MultinomialNB(), set()), (TAN(), BY_ORDER)],
    ids=["default", "naive", "gaussian", "multinomial", "tan"],
)
def test_the_estimator_checks(model, cannot_apply):
    results = check_estimator(Classifier(model), on_fail=None)
    assert len(results) > 50
    assert {result["check_name"] for result in results if result["status"] == "failed"} <= cannot_apply


@pytest.mark.parametrize("holder", [list, np.array, pd.Series, pd.DataFrame, pl.DataFrame, pa.Table.from_pylist])
def test_raw_events_in_cross_validation(holder):
    assert cross_val_score(Classifier(), holder(EVENTS), LABELS, cv=2).tolist() == [1, 1]


def test_rows_sorted_by_class_in_a_pipeline():
    assert cross_val_score(make_pipeline(StandardScaler(), Classifier()), X, Y).mean() > 0.93


def test_fit_is_not_misled_by_rows_sorted_by_class():
    table, y = datasets.make_classification(4000, flip_y=0.2, random_state=0)
    by_class = np.argsort(y[:3000])
    mixed, ordered = Classifier().fit(table[:3000], y[:3000]), Classifier().fit(table[by_class], y[by_class])
    assert ordered.score(table[3000:], y[3000:]) == pytest.approx(mixed.score(table[3000:], y[3000:]), abs=0.02)


def test_a_model_that_forgets_gets_the_rows_in_order():
    assert Classifier(NaiveBayes(half_life=1)).fit(X, Y).model_.p_class(2) > 0.999


def test_a_bad_row_is_named_as_the_caller_numbers_it():
    with pytest.raises(ValueError, match="row 150:"):
        Classifier().fit(np.vstack([X, np.full(4, np.inf)]), [*Y, 0])


def test_word_counts_agree_with_scikit_learn():
    texts = [event["text"] for event in EVENTS]
    ours = make_pipeline(CountVectorizer(), Classifier(MultinomialNB(alpha=0.5))).fit(texts, LABELS)
    theirs = make_pipeline(CountVectorizer(), naive_bayes.MultinomialNB(alpha=0.5)).fit(texts, LABELS)
    np.testing.assert_allclose(ours.predict_proba(["cash at noon"]), theirs.predict_proba(["cash at noon"]))


def test_the_default_model_learns_a_sparse_vocabulary():
    texts = [f"word{i} of {['ham', 'eggs'][i % 2]}" for i in range(200)]
    model = make_pipeline(CountVectorizer(), Classifier()).fit(texts, [0, 1] * 100)
    assert model.predict(["ham", "word2 eggs"]).tolist() == [0, 1]


def test_a_river_pipeline_is_refused_by_name():
    with pytest.raises(TypeError, match="must be a streamnb model.*not a Pipeline"):
        Classifier(BagOfWords(on="text") | MultinomialNB()).fit([{"text": "win"}], [0])


@pytest.mark.parametrize("model", [None, NaiveBayes(), BayesEnsemble()], ids=str)
def test_a_grid_search_sets_the_models_arguments_on_a_copy(model):
    blind = {"*": "ignore"}
    search = GridSearchCV(make_pipeline(Classifier(model)), {"classifier__model__features": [blind, {}]}, cv=2)
    search.fit(pd.DataFrame(EVENTS), LABELS)
    assert search.cv_results_["mean_test_score"].tolist() == [0.5, 1]
    assert search.best_estimator_.get_params()["classifier__model__features"] == {}
    assert model is None or (model.features is None and not model.classes_)
    with pytest.raises(ValueError, match="Invalid parameter 'beta'"):
        Classifier(model).set_params(model__beta=1)


def test_partial_fit_takes_new_classes_and_equals_fit():
    whole, parts = Classifier(NaiveBayes()).fit(X, Y), Classifier(NaiveBayes())
    for rows in (slice(100, 150), slice(0, 100)):
        parts.partial_fit(X[rows], Y[rows])
    np.testing.assert_allclose(parts.predict_proba(X), whole.predict_proba(X), atol=1e-12)
    early = Classifier().partial_fit(X[100:], Y[100:], classes=[0, 1, 2])
    assert early.predict_proba(X[:1]).tolist() == [[0, 0, 1]]
    with pytest.raises(ValueError, match=r"not in classes: \[2\]"):
        early.partial_fit(X, Y, classes=[0, 1])


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
def test_columns_without_names_go_by_position():
    frame = pd.DataFrame(X, columns=list("abcd"))
    expected = Classifier().fit(X, Y).predict_proba(X)
    np.testing.assert_allclose(Classifier().fit(frame, Y).predict_proba(X), expected)
    np.testing.assert_allclose(Classifier().fit(X, Y).predict_proba(frame), expected)
    with pytest.raises(ValueError, match="feature names should match"):
        Classifier().fit(frame, Y).predict(frame.rename(columns={"a": "z"}))
    with pytest.raises(ValueError, match="fitted on dicts"):
        Classifier().fit(EVENTS, LABELS).predict(X)
    with pytest.raises(ValueError, match="no names"):
        Classifier().fit(X, Y).predict(EVENTS)


def test_numbers_beside_text_in_a_list_stay_numbers():
    fitted = Classifier().fit([["a", 1.0], ["a", 2.0], ["a", 8.0], ["a", 9.0]], [0, 0, 1, 1])
    assert fitted.predict([["a", 1.5], ["a", 8.5]]).tolist() == [0, 1]
