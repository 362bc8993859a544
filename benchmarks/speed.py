"""CPU time beside river, scikit-learn and Vowpal Wabbit."""

import subprocess
import sys
import time

import numpy as np
import vowpalwabbit
from river import feature_extraction, naive_bayes, tree
from scipy import sparse
from sklearn import naive_bayes as sklearn_bayes

import streamnb

from . import data
from .measure import learn_only, predict_then_learn, race, table


def walk_dicts(_, samples):
    """The floor for a Python loop: visit each value twice, as predicting and learning do."""

    def work():
        for x, _ in samples:
            for _key, _value in x.items():
                pass
            for _key, _value in x.items():
                pass

    return work


def vowpal_wabbit(_, samples):
    """Logistic regression. Writing the text format is part of the work, as it is for its users.

    `learn` also gives the prediction from before its update, which is twice as fast as a call to `predict` too.
    """
    workspace = vowpalwabbit.Workspace(quiet=True, loss_function="logistic")

    def work():
        for x, y in samples:
            features = " ".join([f"{name}:{value}" for name, value in x.items()])
            example = workspace.example(f"{1 if y else -1} | {features}")
            example.learn()
            example.get_simplelabel_prediction()
            workspace.finish_example(example)

    return work


def micros(*sides, rounds=5):
    """For a sample. Each side is (loop, maker of the model, samples)."""
    makers = [lambda side=side: side[0](side[1](), side[2]) for side in sides]
    return [seconds / len(sides[0][2]) * 1e6 for seconds in race(*makers, rounds=rounds)]


def row(name, peer_name, mine, theirs):
    return name, peer_name, f"{mine:.2f}", f"{theirs:.2f}", f"{theirs / mine:.1f}×"


def duel(name, peer_name, ours, peer):
    return row(name, peer_name, *micros(ours, peer))


def stream_rows(folder):
    both, shuttle = predict_then_learn, data.load("Shuttle", folder)
    gaussian, river_gaussian = (both, streamnb.GaussianNB, shuttle), (both, naive_bayes.GaussianNB, shuttle)
    ours, naive, rivers = micros(gaussian, (both, streamnb.NaiveBayes, shuttle), river_gaussian, rounds=3)
    yield row("`GaussianNB`, Shuttle", "river `GaussianNB`", ours, rivers)
    yield row("`NaiveBayes`, Shuttle", "river `GaussianNB`", naive, rivers)
    learners = [(learn_only, kind, shuttle) for kind in (streamnb.GaussianNB, naive_bayes.GaussianNB)]
    yield duel("`learn_one` alone, Shuttle", "river `GaussianNB`", *learners)
    yield duel("`GaussianNB`, Shuttle", "Vowpal Wabbit's Python API", gaussian, (vowpal_wabbit, dict, shuttle))
    yield duel("`GaussianNB`, Shuttle", "a loop that only walks the dicts", gaussian, (walk_dicts, dict, shuttle))
    if sms := data.load("SMS", folder):
        texts = [(x["text"], y) for x, y in sms]
        words = feature_extraction.BagOfWords()
        counts = [(words.transform_one(text), y) for text, y in texts]
        counters = [(both, kind, counts) for kind in (streamnb.MultinomialNB, naive_bayes.MultinomialNB)]
        yield duel("`MultinomialNB`, SMS word counts", "river `MultinomialNB`", *counters)
        pipeline = (both, lambda: feature_extraction.BagOfWords() | naive_bayes.MultinomialNB(), texts)
        raw = (both, streamnb.NaiveBayes, sms)
        yield duel("`NaiveBayes`, raw SMS text", "river `BagOfWords` and `MultinomialNB`", raw, pipeline)
    if elec2 := data.load("Elec2", folder):
        sides = [(both, kind, elec2) for kind in (streamnb.GaussianNB, tree.HoeffdingTreeClassifier)]
        yield duel("`GaussianNB`, Elec2", "river's Hoeffding tree", *sides)


def documents(size=100_000, vocabulary=50_000, length=60, classes=5):
    rng = np.random.default_rng(0)
    y = rng.integers(0, classes, size)
    words = (rng.zipf(1.2, (size, length)) + 7 * y[:, None]) % vocabulary
    rows = np.repeat(np.arange(size, dtype="i4"), length)
    return sparse.csr_array((np.ones(words.size), (rows, words.ravel().astype("i4"))), (size, vocabulary)), y


def batch_row(name, kind, X, y):
    def ours():
        model = getattr(streamnb, kind)()
        model.learn_many(X, y)
        model.predict_proba_many(X)

    def theirs():
        getattr(sklearn_bayes, kind)().fit(X, y).predict_proba(X)

    mine, peer = race(lambda: ours, lambda: theirs)
    return name, f"scikit-learn `{kind}`", f"{mine * 1e3:.0f}", f"{peer * 1e3:.0f}", f"{peer / mine:.1f}×"


def batch_rows():
    yield batch_row("500,000 × 20 numbers, 5 classes", "GaussianNB", *data.gaussians(500_000, 20, 5))
    yield batch_row("100,000 sparse documents, 50,000 words, 5 classes", "MultinomialNB", *documents())


def start_up_seconds():
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "streamnb.consumers", "--help"], check=True, capture_output=True)
    return time.perf_counter() - start


def run(options):
    table("Predict, then learn", ["Work", "Peer", "Our µs", "Peer's µs", "Speed"], stream_rows(options.data))
    table("Learn and score a batch", ["Work", "Peer", "Our ms", "Peer's ms", "Speed"], batch_rows())
    print(f"\n`streamnb --help`: {min(start_up_seconds() for _ in range(5)):.2f} s")
