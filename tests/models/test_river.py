"""The models are river estimators."""

import pandas as pd
import pytest
from river import checks, datasets, drift, ensemble, evaluate, feature_extraction, metrics, preprocessing

import streamnb
from streamnb.consumers import Consumer
from tests.streams import KINDS

DOCUMENTS = [
    ("win cash now", "spam"),
    ("lunch at noon", "ham"),
    ("cash prize", "spam"),
    ("see you at lunch", "ham"),
]


@pytest.mark.parametrize("kind", KINDS)
def test_check_estimator(kind):
    assert not kind()._unit_test_skips()
    checks.check_estimator(kind())


@pytest.mark.parametrize("vectoriser", [feature_extraction.BagOfWords, feature_extraction.TFIDF])
@pytest.mark.parametrize("kind", [streamnb.MultinomialNB, streamnb.BernoulliNB, streamnb.ComplementNB])
def test_text_pipelines(vectoriser, kind):
    looped, batched = vectoriser() | kind(0.5), vectoriser() | kind(0.5)
    for text, label in DOCUMENTS:
        looped.learn_one(text, label)
    batched.learn_many(*map(pd.Series, zip(*DOCUMENTS, strict=True)))
    assert looped.predict_one("a cash prize") == batched.predict_one("a cash prize") == "spam"
    assert batched.predict_many(pd.Series(["cash", "lunch"])).tolist() == ["spam", "ham"]
    assert "log prior" in looped.debug_one("a cash prize")


@pytest.mark.parametrize(
    "model",
    [
        preprocessing.StandardScaler() | streamnb.GaussianNB(),
        ensemble.BaggingClassifier(streamnb.NaiveBayes(), n_models=3, seed=1),
        ensemble.ADWINBoostingClassifier(streamnb.NaiveBayes(), n_models=3, seed=1),
        ensemble.VotingClassifier([streamnb.GaussianNB(), streamnb.CategoricalNB(), streamnb.NaiveBayes()]),
        drift.DriftRetrainingClassifier(streamnb.NaiveBayes(), drift.binary.DDM()),
    ],
    ids=lambda model: type(model).__name__,
)
def test_in_rivers_wrappers(model):
    assert evaluate.progressive_val_score(datasets.Phishing(), model, metrics.Accuracy()).get() > 0.85


def test_a_pipeline_is_not_taken_for_its_last_step():
    pipeline = feature_extraction.BagOfWords() | streamnb.MultinomialNB()
    for use in (
        streamnb.MultinomialNB().merge,
        lambda model: streamnb.BayesEnsemble([model]),
        lambda model: Consumer(model, bootstrap_servers="memory", topic="events", state_dir="unused"),
    ):
        with pytest.raises(ValueError, match="Pipeline"):
            use(pipeline)
