"""Streams and measures for the models that weigh their terms."""

import copy
import random

import numpy as np

TOPICS = {
    "billing": "card charged twice invoice refund fee",
    "delivery": "parcel late lost courier address tracking",
    "login": "password locked reset code account email",
}
FILLER = "i my the was is please help think today why so"


def echoes(size, seed=0):
    """One weak signal, ten times over: naive Bayes counts it ten times."""
    rng = random.Random(seed)
    for _ in range(size):
        y = rng.random() < 0.5
        yield dict.fromkeys("abcdefghij", rng.gauss(y, 1)), y


def tickets(size, seed=0):
    """Texts that are now and then about another topic than their label."""
    rng = random.Random(seed)
    for _ in range(size):
        y, other = rng.choices(list(TOPICS), k=2)
        words = rng.choices(TOPICS[y if rng.random() < 0.8 else other].split(), k=3)
        words += rng.choices(FILLER.split(), k=5)
        rng.shuffle(words)
        yield {"text": " ".join(words)}, y


def prequential(model, samples):
    """Whether each prediction was right, and its probability."""
    hits, confidences = [], []
    for x, y in samples:
        if probabilities := model.predict_proba_one(x):
            hits.append(max(probabilities, key=probabilities.get) == y)
            confidences.append(max(probabilities.values()))
        model.learn_one(x, y)
    return np.array(hits), np.array(confidences)


def calibration_error(hits, confidences):
    bins = np.minimum(confidences * 10, 9).astype(int)
    return np.abs(np.bincount(bins, hits - confidences)).sum() / len(hits)


def unweighted(model):
    """A copy with the weights of a new model, so that its answers depend on its counts alone."""
    model = copy.deepcopy(model)
    model._core.reset_weights()
    return model
