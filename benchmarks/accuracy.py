"""Test-then-train accuracy, calibration and CPU time with default settings, beside river and Vowpal Wabbit."""

import json
import math
import subprocess
import sys
import time
from typing import NamedTuple

import numpy as np
from river import forest, naive_bayes
from sklearn.metrics import roc_auc_score

import streamnb

from . import data, plots
from .measure import table
from .wabbit import SETUPS, Wabbit

GAUSSIAN, FOREST, WABBIT = "river `GaussianNB` (numbers only)", "river `ARFClassifier`", "Vowpal Wabbit"
NAIVE, CALIBRATED, ENSEMBLE = "`NaiveBayes`", "`CalibratedNB`", "`BayesEnsemble`"
MODELS = {
    GAUSSIAN: naive_bayes.GaussianNB,
    # It takes strings as categories by itself, and any list of `nominal_attributes` makes it far slower.
    FOREST: lambda: forest.ARFClassifier(seed=0),
    NAIVE: streamnb.NaiveBayes,
    "`TAN`": streamnb.TAN,
    "`BAN`": streamnb.BAN,
    "`GBN`": streamnb.GBN,
    CALIBRATED: streamnb.CalibratedNB,
    ENSEMBLE: streamnb.BayesEnsemble,
}
OURS = {NAIVE: "naive", CALIBRATED: "calibrated", ENSEMBLE: "ensemble"}
DELAY = 200


class Run(NamedTuple):
    """One entry for each event but the first, which no model can predict."""

    hits: np.ndarray
    confidences: np.ndarray
    losses: np.ndarray
    guesses: list
    microseconds: float


def evaluate(model, samples, delay=0):
    answers = []
    start = time.process_time()
    for i, (x, _) in enumerate(samples):
        answers.append(model.predict_proba_one(x))
        if i >= delay:
            model.learn_one(*samples[i - delay])
    spent = time.process_time() - start
    answers, labels = answers[1 + delay :], [y for _, y in samples[1 + delay :]]
    guesses = [max(answer, key=answer.get, default=None) for answer in answers]
    return Run(
        np.array([guess == y for guess, y in zip(guesses, labels, strict=True)]),
        np.array([max(answer.values(), default=0) for answer in answers]),
        np.array([-math.log(max(answer.get(y, 0), 1e-15)) for answer, y in zip(answers, labels, strict=True)]),
        guesses,
        spent / len(samples) * 1e6,
    )


def evaluate_all(names, streams):
    def prepared(name, samples):
        if name != GAUSSIAN:
            return samples
        return [({k: v for k, v in x.items() if not isinstance(v, str)}, y) for x, y in samples]

    return {
        name: {key: evaluate(MODELS[name](), prepared(name, samples)) for key, samples in streams.items()}
        for name in names
    }


def percent(hits):
    return f"{100 * np.mean(hits):.1f}"


def calibration_error(run):
    """Over ten equal bins of the prediction's probability, weighted by their events."""
    bins = np.minimum(run.confidences * 10, 9).astype(int)
    return np.abs(np.bincount(bins, run.hits - run.confidences)).sum() / len(bins)


def auc(run, samples):
    """For the two classes "0" and "1"."""
    scores = np.where(np.array(run.guesses) == "1", run.confidences, 1 - run.confidences)
    return roc_auc_score([y == "1" for _, y in samples[1:]], scores)


def accuracy_table(title, runs, extra_header=(), extra=lambda by_set: []):
    rows = []
    for name, by_set in runs.items():
        accuracies = [run.hits.mean() for run in by_set.values()]
        loss = np.mean([run.losses.mean() for run in by_set.values()])
        rows.append([name, *map(percent, accuracies), percent(accuracies), f"{loss:.2f}", *extra(by_set)])
    table(title, ["Model", *by_set, "Mean", "Log loss", *extra_header], rows)


def alarms(by_set):
    run = by_set["1% fraud"]
    raised = run.hits[np.array(run.guesses) == 1]
    return [f"{raised.sum()} / {len(raised) - raised.sum()}"]


def text_table(streams):
    runs = evaluate_all(OURS, streams)
    cells = {
        name: [f"{percent(run.hits)} ({calibration_error(run):.3f})" for run in by_set.values()]
        for name, by_set in runs.items()
    }
    runs[WABBIT], cells[WABBIT] = {}, []
    for key, samples in streams.items():
        tried = [evaluate(Wabbit(setup, samples), samples) for setup in SETUPS]
        runs[WABBIT][key] = min(tried, key=lambda run: run.microseconds)
        cells[WABBIT].append(percent(max(run.hits.mean() for run in tried)))
    table("Text: accuracy (calibration error)", ["Model", *streams], [[name, *row] for name, row in cells.items()])
    return runs


def late_cells(name, key, samples, folder):
    """Ours go through the command, and so through the daemon's own code."""
    if name == FOREST:
        run = evaluate(MODELS[name](), samples, DELAY)
        return [f"{percent(run.hits)} ({calibration_error(run):.3f})"]
    options = ["--label", "label", "--model", OURS[name], "--label-delay", str(DELAY), "--json"]
    command = [sys.executable, "-m", "streamnb.consumers", "learn", data.path_of(key, folder), *options]
    report = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return [f"{percent(report['accuracy'])} ({report['calibration_error']:.3f})"]


def late_rows(streams, runs, folder):
    for name in [FOREST, *OURS]:
        row = [name]
        for key, samples in streams.items():
            at_once = runs[name][key]
            row += [f"{percent(at_once.hits)} ({calibration_error(at_once):.3f})"]
            row += late_cells(name, key, samples, folder)
        yield row
    labels = [np.array([y for _, y in samples]) for samples in streams.values()]
    yield ["Repeating the last label", *(percent(y[lag:] == y[:-lag]) for y in labels for lag in (1, DELAY + 1))]


def speed_rows(runs):
    races = [(CALIBRATED, GAUSSIAN, "Shuttle"), (CALIBRATED, WABBIT, "banking77")]
    races += [(ENSEMBLE, FOREST, key) for key in ("Elec2", "Segments", "outdoor", "60 fields", "36 classes")]
    for name, peer, key in races:
        if key in runs[name]:
            ours, theirs = runs[name][key].microseconds, runs[peer][key].microseconds
            yield name, key, f"{ours:.1f}", peer, f"{theirs:.0f}", f"{theirs / ours:.1f}×"


def run(options):
    def load(names):
        return {name: samples for name in names if (samples := data.load(name, options.data))}

    streams = load(data.STANDARD)
    standard = evaluate_all(MODELS, streams)
    accuracy_table("Public data", standard)
    synthetic = evaluate_all([name for name in MODELS if name != GAUSSIAN], data.stress_sets())
    accuracy_table("Synthetic data", synthetic, ["True / false alarms"], alarms)
    hard = load(["outdoor", "digits", "credit"])
    others = evaluate_all([FOREST, *OURS], hard)
    rows = [
        [name]
        + [
            f"{auc(run, hard[key]):.3f} ({calibration_error(run):.3f})" if key == "credit" else percent(run.hits)
            for key, run in by_set.items()
        ]
        for name, by_set in others.items()
    ]
    table("Many classes, and a rare one: accuracy; for credit, AUC (calibration error)", ["Model", *hard], rows)
    texts = text_table(load(data.TEXTS))
    if in_order := {key: streams[key] for key in ("Elec2", "Weather") if key in streams}:
        header = [title for key in in_order for title in (key, f"{key}, {DELAY} late")]
        rows = late_rows(in_order, standard, options.data)
        table("Late labels: accuracy (calibration error)", ["Model", *header], rows)
    runs = {name: {} for name in [*MODELS, WABBIT]}
    for name, by_set in [*standard.items(), *synthetic.items(), *others.items(), *texts.items()]:
        runs[name] |= by_set
    table("CPU time to predict and learn", ["Model", "Data", "µs", "Peer", "µs", "Ratio"], speed_rows(runs))
    options.plots.mkdir(parents=True, exist_ok=True)
    shown = {name.replace("`", ""): standard[name] for name in (*OURS, FOREST)}
    plots.learning_curves(shown, options.plots / "learning-curves.png")
    plots.reliability(shown, options.plots / "reliability.png")
    print(f"\nPlots are in {options.plots}.")
