"""The streams: river's bundled sets, optional public files, and seeded synthetic ones."""

import csv
import gzip
from pathlib import Path

import numpy as np
from river import datasets
from sklearn.datasets import load_digits

BUNDLED = {
    "Phishing": datasets.Phishing,
    "Bananas": datasets.Bananas,
    "Segments": datasets.ImageSegments,
    "Shuttle": datasets.Shuttle,
}
STANDARD = ["Elec2", "Weather", "Adult", *BUNDLED]
TEXTS = ["banking77", "languages", "SMS", "reviews"]


def _value(name, cell):
    if name == "text" or not cell:
        return cell or None
    try:
        return int(cell) if cell.isdigit() else float(cell)
    except ValueError:
        return cell


def path_of(name, folder):
    return Path(folder or "", f"{name.lower()}.csv.gz")


def load(name, folder):
    """A list of (x, y), or None if the set is a file that `folder` does not have."""
    if name in BUNDLED:
        return list(BUNDLED[name]())
    if name == "digits":
        X, y = load_digits(return_X_y=True)
        order = np.random.default_rng(0).permutation(len(y))
        return samples(X[order], y[order])
    path = path_of(name, folder)
    if not folder or not path.exists():
        print(f"Skipped {name}: it needs --data DIR with {path.name}.")
        return None
    with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
        rows = [(row.pop("label"), row) for row in csv.DictReader(file)]
    return [({k: v for k, cell in row.items() if (v := _value(k, cell)) is not None}, y) for y, row in rows]


def samples(X, y):
    names = [f"f{j}" for j in range(X.shape[1])]
    return [(dict(zip(names, row, strict=True)), label) for row, label in zip(X.tolist(), y.tolist(), strict=True)]


def gaussians(size, fields, classes, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(0, classes, size)
    return rng.normal(size=(classes, fields))[y] + rng.normal(size=(size, fields)), y


def many_classes(rng):
    y = rng.integers(0, 36, 10_000)
    hidden = rng.normal(size=(36, 8))[y] + 0.6 * rng.normal(size=(len(y), 8))
    return samples(np.tanh(hidden @ rng.normal(size=(8, 16)) / 3) + 0.1 * rng.normal(size=(len(y), 16)), y)


def sixty_fields(rng):
    y = rng.integers(0, 3, 8000)
    shared_noise = rng.normal(size=(len(y), 6)) @ rng.normal(size=(6, 60))
    return samples(0.3 * rng.normal(size=(3, 60))[y] + 0.6 * shared_noise + rng.normal(size=(len(y), 60)), y)


def mostly_zeros(rng):
    y = rng.integers(0, 2, 8000)
    rates = 0.08 * rng.lognormal(0, 0.7, (2, 40))
    return samples(rng.poisson(rates[y] * rng.lognormal(0, 0.6, (len(y), 1))) * rng.geometric(0.4, (len(y), 40)), y)


def rare_fraud(rng):
    y = (rng.random(30_000) < 0.01).astype(int)
    return samples(rng.lognormal(3 + y[:, None] * [2.2, 1.5, -1.2, 0, 0], 1.1), y)


def stress_sets():
    makers = {
        "36 classes": many_classes,
        "60 fields": sixty_fields,
        "Mostly zeros": mostly_zeros,
        "1% fraud": rare_fraud,
    }
    return {name: make(np.random.default_rng(0)) for name, make in makers.items()}


def word_counts(size, vocabulary, seed=0):
    """Documents of 15 words: ten by Zipf's law and five from anywhere in the vocabulary."""
    rng = np.random.default_rng(seed)
    words = np.hstack([rng.zipf(1.3, (size, 10)) % vocabulary, rng.integers(0, vocabulary, (size, 5))])
    return [({f"w{word}": 1 for word in row}, i % 2) for i, row in enumerate(words.tolist())]
