"""Test-then-train accuracy, calibration and CPU time with default settings, beside river and Vowpal Wabbit."""

import gc
import itertools
import json
import math
import subprocess
import sys
from typing import NamedTuple

import numpy as np
from river import forest, naive_bayes
from sklearn.metrics import roc_auc_score

import streamnb

from . import data, plots, wabbit
from .measure import on_all_cores, predict_then_learn, race, table

GAUSSIAN, FOREST, WABBIT = "river `GaussianNB` (numbers only)", "river `ARFClassifier`", "Vowpal Wabbit"
NAIVE, CALIBRATED, ENSEMBLE = "`NaiveBayes`", "`CalibratedNB`", "`BayesEnsemble`"
MODELS = {
    GAUSSIAN: naive_bayes.GaussianNB,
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
RACED_EVENTS = 15_000


class Run(NamedTuple):
    """One entry for each event but the first, which no model can predict."""

    hits: np.ndarray
    confidences: np.ndarray
    losses: np.ndarray
    guesses: list


def evaluate(model, samples, delay=0):
    answers = []
    for i, (x, _) in enumerate(samples):
        answers.append(model.predict_proba_one(x))
        if i >= delay:
            model.learn_one(*samples[i - delay])
    answers, labels = answers[1 + delay :], [y for _, y in samples[1 + delay :]]
    guesses = [max(answer, key=answer.get, default=None) for answer in answers]
    return Run(
        np.array([guess == y for guess, y in zip(guesses, labels, strict=True)]),
        np.array([max(answer.values(), default=0) for answer in answers]),
        np.array([-math.log(max(answer.get(y, 0), 1e-15)) for answer, y in zip(answers, labels, strict=True)]),
        guesses,
    )


def set_up(name, samples):
    """A model, and the samples as it takes them."""
    categories = sorted({k for x, _ in samples for k, v in x.items() if isinstance(v, str)})
    if name == GAUSSIAN:
        samples = [({k: v for k, v in x.items() if k not in categories}, y) for x, y in samples]
    if name == FOREST and categories:
        # Only where it must, since any such list makes it ten times slower.
        return forest.ARFClassifier(nominal_attributes=categories, seed=0), samples
    return MODELS[name](), samples


def evaluate_named(name, samples):
    return evaluate(*set_up(name, samples))


def evaluate_all(names, streams):
    runs = iter(on_all_cores(evaluate_named, itertools.product(names, streams.values())))
    return {name: {key: next(runs) for key in streams} for name in names}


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


def with_calibration(run):
    return f"{percent(run.hits)} ({calibration_error(run):.3f})"


def wabbit_accuracy(samples, setup):
    return np.mean(wabbit.in_one_call(samples, setup)()[1:])


def text_rows(streams):
    for name, by_set in evaluate_all(OURS, streams).items():
        yield [name, *map(with_calibration, by_set.values())]
    accuracies = iter(on_all_cores(wabbit_accuracy, itertools.product(streams.values(), wabbit.SETUPS)))
    yield [WABBIT, *(percent(max(next(accuracies) for _ in wabbit.SETUPS)) for _ in streams)]


def hard_rows(streams):
    for name, by_set in evaluate_all([FOREST, *OURS], streams).items():
        cells = {key: percent(run.hits) for key, run in by_set.items()}
        if credit := by_set.get("credit"):
            cells["credit"] = f"{auc(credit, streams['credit']):.3f} ({calibration_error(credit):.3f})"
        yield [name, *cells.values()]


def late_cell(name, key, samples, folder):
    """Ours go through the command, and so through the daemon's own code."""
    if name == FOREST:
        return with_calibration(evaluate(MODELS[name](), samples, DELAY))
    options = ["--label", "label", "--model", OURS[name], "--label-delay", str(DELAY), "--json"]
    command = [sys.executable, "-m", "streamnb.consumers", "learn", data.path_of(key, folder), *options]
    report = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return f"{percent(report['accuracy'])} ({report['calibration_error']:.3f})"


def late_rows(streams, runs, folder):
    names = [FOREST, *OURS]
    late = iter(on_all_cores(late_cell, [(name, *stream, folder) for name in names for stream in streams.items()]))
    for name in names:
        yield [name, *(cell for key in streams for cell in (with_calibration(runs[name][key]), next(late)))]
    labels = [np.array([y for _, y in samples]) for samples in streams.values()]
    yield ["Repeating the last label", *(percent(y[lag:] == y[:-lag]) for y in labels for lag in (1, DELAY + 1))]


def speed_row(name, key, samples, peer, peer_work):
    times = race(lambda: predict_then_learn(MODELS[name](), samples), lambda: peer_work(samples), rounds=3)
    ours, theirs = (seconds / len(samples) * 1e6 for seconds in times)
    return name, key, f"{ours:.1f}", peer, f"{theirs:.0f}", f"{theirs / ours:.1f}×"


def speed_rows(streams):
    def river(name):
        return name, lambda samples: predict_then_learn(MODELS[name](), samples)

    races = [
        (CALIBRATED, "Shuttle", river(GAUSSIAN)),
        (CALIBRATED, "banking77", (f"{WABBIT}, `predict` then `learn`", wabbit.in_two_calls)),
        (CALIBRATED, "banking77", (f"{WABBIT}, one call that knows the label", wabbit.in_one_call)),
        *((ENSEMBLE, key, river(FOREST)) for key in ("Elec2", "Segments", "outdoor", "60 fields")),
    ]
    for name, key, peer in races:
        if key in streams:
            yield speed_row(name, key, streams[key][:RACED_EVENTS], *peer)


def run(options):
    def load(names):
        return {name: samples for name in names if (samples := data.load(name, options.data))}

    public, synthetic = load(data.STANDARD), data.stress_sets()
    hard, texts = load(["outdoor", "digits", "credit"]), load(data.TEXTS)
    gc.freeze()  # or the collector's walks over all this data would be charged to whoever allocates most
    rows = speed_rows(public | synthetic | hard | texts)
    table("CPU time to predict and learn", ["Model", "Data", "µs", "Peer", "µs", "Ratio"], rows)
    standard = evaluate_all(MODELS, public)
    accuracy_table("Public data", standard)
    others = [name for name in MODELS if name != GAUSSIAN]
    accuracy_table("Synthetic data", evaluate_all(others, synthetic), ["True / false alarms"], alarms)
    table("Accuracy; for credit, AUC (calibration error)", ["Model", *hard], hard_rows(hard))
    table("Text: accuracy (calibration error)", ["Model", *texts], text_rows(texts))
    if in_order := {key: public[key] for key in ("Elec2", "Weather") if key in public}:
        header = [title for key in in_order for title in (key, f"{key}, {DELAY} late")]
        rows = late_rows(in_order, standard, options.data)
        table("Late labels: accuracy (calibration error)", ["Model", *header], rows)
    options.plots.mkdir(parents=True, exist_ok=True)
    shown = {name.replace("`", ""): standard[name] for name in (*OURS, FOREST)}
    plots.learning_curves(shown, options.plots / "learning-curves.png")
    plots.reliability(shown, options.plots / "reliability.png")
    print(f"\nPlots are in {options.plots}.")
