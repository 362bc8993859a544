"""Test-then-train accuracy and log loss with default settings, beside river's models."""

import math
import time
from typing import NamedTuple

import numpy as np
from river import compose, feature_extraction, forest, naive_bayes

import streamnb

from . import data, plots
from .measure import table

FOREST, ENSEMBLE = "river `ARFClassifier`", "`BayesEnsemble`"
ADULT_CATEGORIES = [
    "workclass",
    "education",
    "marital-status",
    "occupation",
    "relationship",
    "race",
    "sex",
    "native-country",
]
MODELS = {
    "river `GaussianNB` (numbers only)": lambda: compose.SelectType(int, float) | naive_bayes.GaussianNB(),
    FOREST: lambda: forest.ARFClassifier(nominal_attributes=ADULT_CATEGORIES, seed=0),
    "`NaiveBayes`": streamnb.NaiveBayes,
    "`TAN`": streamnb.TAN,
    "`BAN`": streamnb.BAN,
    "`GBN`": streamnb.GBN,
    ENSEMBLE: streamnb.BayesEnsemble,
}


class Run(NamedTuple):
    """One entry for each event but the first, which no model can predict."""

    hits: np.ndarray
    confidences: np.ndarray
    losses: np.ndarray
    guesses: list
    microseconds: float


def evaluate(model, samples):
    answers = []
    start = time.process_time()
    for x, y in samples:
        answers.append(model.predict_proba_one(x))
        model.learn_one(x, y)
    spent = time.process_time() - start
    answers, labels = answers[1:], [y for _, y in samples[1:]]
    guesses = [max(answer, key=answer.get, default=None) for answer in answers]
    return Run(
        np.array([guess == y for guess, y in zip(guesses, labels, strict=True)]),
        np.array([max(answer.values(), default=0) for answer in answers]),
        np.array([-math.log(max(answer.get(y, 0), 1e-15)) for answer, y in zip(answers, labels, strict=True)]),
        guesses,
        spent / len(samples) * 1e6,
    )


def percent(hits):
    return f"{100 * np.mean(hits):.1f}"


def compare(title, streams, extra_header, extra):
    runs = {name: {key: evaluate(make(), s) for key, s in streams.items()} for name, make in MODELS.items()}
    rows = []
    for name, by_set in runs.items():
        accuracies = [run.hits.mean() for run in by_set.values()]
        loss = np.mean([run.losses.mean() for run in by_set.values()])
        rows.append([name, *map(percent, accuracies), percent(accuracies), f"{loss:.2f}", *extra(by_set)])
    table(title, ["Model", *streams, "Mean", "Log loss", *extra_header], rows)
    return runs


def alarms(by_set):
    run = by_set["1% fraud"]
    raised = run.hits[np.array(run.guesses) == 1]
    return [f"{raised.sum()} / {len(raised) - raised.sum()}"]


def text_and_drift_rows(folder):
    if sms := data.load("SMS", folder):
        peer = feature_extraction.BagOfWords(on="text") | naive_bayes.MultinomialNB()
        yield "SMS", "`NaiveBayes()`", percent(evaluate(streamnb.NaiveBayes(), sms).hits)
        yield "SMS", "river `BagOfWords` and `MultinomialNB`", percent(evaluate(peer, sms).hits)
    if elec2 := data.load("Elec2", folder):
        yield (
            "Elec2",
            "`NaiveBayes(half_life=20)`",
            percent(evaluate(streamnb.NaiveBayes(half_life=20), elec2).hits),
        )
        labels = np.array([y for _, y in elec2])
        yield "Elec2", "repeating the last label", percent(labels[1:] == labels[:-1])


def run(options):
    streams = {name: samples for name in data.STANDARD if (samples := data.load(name, options.data))}
    first = next(iter(streams))
    runs = compare("Public data", streams, [f"µs on {first}"], lambda by_set: [f"{by_set[first].microseconds:.0f}"])
    compare("Synthetic data", data.stress_sets(), ["True / false alarms"], alarms)
    table("Text and drift", ["Data", "Model", "Accuracy"], text_and_drift_rows(options.data))
    options.plots.mkdir(parents=True, exist_ok=True)
    shown = {name.replace("`", ""): runs[name] for name in ("`NaiveBayes`", "`TAN`", ENSEMBLE, FOREST)}
    plots.learning_curves(shown, options.plots / "learning-curves.png")
    plots.reliability(shown, options.plots / "reliability.png")
    print(f"\nPlots are in {options.plots}.")
