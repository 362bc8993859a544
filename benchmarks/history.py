"""`History`: its speed beside river's aggregates, its memory and pauses, and what it gains on two data sets."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from river import compose, feature_extraction, stats
from sklearn.metrics import average_precision_score, roc_auc_score

import streamnb

from . import data
from .measure import race, table

DAY = 86_400
SPANS = (1, 7, 30)
ENTITIES = ("card", "terminal")
KINDS = ("calibrated", "ensemble")
MILLION = 1_000_000
WEEKS = ("2018-07-25", "2018-08-01", "2018-08-08")  # the last is the handbook's
PUBLISHED = {  # for that week, on 15 features made by hand
    "logistic regression": (0.871, 0.606, 0.291),
    "random forest": (0.867, 0.658, 0.287),
    "tuned XGBoost": (0.869, 0.687, 0.303),
}


def payments(size, cards):
    rng = np.random.default_rng(0)
    rows = zip(*(rng.integers(0, top, size).tolist() for top in (cards, 2 * cards, 200, 100)), strict=True)
    return [
        (
            {"time": 1.7e9 + 60 * i, "card": f"c{card}", "terminal": f"t{terminal}", "amount": amount + 0.5},
            int(not y),
        )
        for i, (card, terminal, amount, y) in enumerate(rows)
    ]


class Streak(stats.base.Univariate):
    """Of the last label. river has no such statistic."""

    def __init__(self):
        self.last, self.length = None, 0

    def update(self, y):
        self.last, self.length = y, self.length + 1 if y == self.last else 1

    def get(self):
        return self.length


def rivers_fields():
    """Its statistics fade by events and not by time, which spares them the clock and is less work."""
    steps = []
    for entity in ENTITIES:
        for days in SPANS:
            steps.append((f"{entity} count {days}", feature_extraction.Agg("amount", entity, stats.Count())))
            steps.append(
                (f"{entity} usual {days}", feature_extraction.Agg("amount", entity, stats.EWMean(1 / (days + 1))))
            )
        for name, how in {"share": stats.EWMean(1 / 30), "last": stats.Shift(0), "streak": Streak()}.items():
            steps.append((f"{entity} {name}", feature_extraction.TargetAgg(entity, how)))
    steps.append(("pair", feature_extraction.TargetAgg(list(ENTITIES), stats.Shift(0))))
    return compose.TransformerUnion(*steps)


def transform_then_learn(transformer, samples):
    def work():
        for x, y in samples:
            transformer.transform_one(x)
            transformer.learn_one(x, y)

    return work


def speed():
    samples = payments(30_000, 2000)
    ours, rivers = race(
        lambda: transform_then_learn(streamnb.History(ENTITIES, time="time"), samples),
        lambda: transform_then_learn(rivers_fields(), samples),
        rounds=3,
    )
    yield "Events a second", f"{len(samples) / ours:,.0f}"
    yield "With river's `Agg` and `TargetAgg`", f"{len(samples) / rivers:,.0f} ({rivers / ours:.1f}× slower)"


def size_and_pause():
    tracemalloc.start()
    history = streamnb.History(["card"], time="time")
    for i in range(MILLION):
        history.learn_one({"time": 1.7e9 + i, "card": f"{i:032x}", "amount": 12.5}, i % 2)
    yield "Bytes an entity, of a million", f"{tracemalloc.get_traced_memory()[0] / MILLION:.0f}"
    tracemalloc.stop()
    model, pauses = history | streamnb.CalibratedNB(), []
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(3):
            saving = threading.Thread(target=model.save, args=[Path(folder, "model.snb")])
            longest, last, i = 0.0, time.perf_counter(), 0
            saving.start()
            while saving.is_alive():
                i += 7919
                x = {"time": 1.7e9 + MILLION, "card": f"{i % MILLION:032x}", "amount": 12.5}
                model.predict_one(x)
                model.learn_one(x, i % 2)
                now = time.perf_counter()
                longest, last = max(longest, now - last), now
            pauses.append(longest)
    yield "Longest pause in answers during each of three saves, ms", ", ".join(f"{1e3 * p:.0f}" for p in pauses)


def learn(path, *options):
    command = [sys.executable, "-m", "streamnb.consumers", "learn", path, "--json", *options]
    return json.loads(subprocess.run(command, capture_output=True, text=True, check=True).stdout)


def scores_of_week(frame, start):
    """AUC, average precision and card precision, without the cards that would have been blocked."""
    first, frauds = pd.Timestamp(start), frame[frame.fraud]
    days, precisions, found = [], [], set()
    for day in pd.date_range(first, periods=7):
        known = frauds.day.between(first - pd.Timedelta(days=14), day - pd.Timedelta(days=8))
        days.append(rows := frame[(frame.day == day) & ~frame.card.isin(frauds.card[known])])
        cards = rows[~rows.card.isin(found)].groupby("card")[["score", "fraud"]].max().nlargest(100, "score")
        precisions.append(cards.fraud.mean())
        found.update(cards.index[cards.fraud])
    week = pd.concat(days)
    figures = roc_auc_score(week.fraud, week.score), average_precision_score(week.fraud, week.score)
    return [f"{figure:.3f}" for figure in (*figures, np.mean(precisions))]


def fraud_scores(path, kind):
    with tempfile.NamedTemporaryFile("r") as answers:
        options = ["--time-field", "time", "--label-delay", "7d", "--history", "card", "--history", "terminal"]
        learn(path, *options, "--model", kind, "--answers", answers.name)
        with open(answers.name) as lines:
            return [json.loads(line)["probabilities"].get("fraud", 0) for line in lines]


def fraud(path, pool):
    # The slowest work goes first, and the other table's fills the core that is then left.
    runs = {kind: pool.submit(fraud_scores, path, kind) for kind in reversed(KINDS)}
    return fraud_rows(path, runs)


def fraud_rows(path, runs):
    frame = pd.read_csv(path)
    frame["day"], frame["fraud"] = pd.to_datetime(frame.time).dt.floor("D"), frame.label == "fraud"
    yield from ((f"Published: {name}", WEEKS[-1], *figures) for name, figures in PUBLISHED.items())
    for kind in KINDS:
        frame["score"] = runs[kind].result()
        for start in WEEKS:
            yield kind, start, *scores_of_week(frame, start)


def categories(path, pool):
    histories = {"no": [], "yes": ["--history", "card", "--history", "merchant"]}
    runs = {
        (kind, used): pool.submit(learn, path, "--time-field", "date", "--model", kind, *history)
        for kind in KINDS
        for used, history in histories.items()
    }
    return (
        (*case, f"{run.result()['accuracy']:.1%}", f"{run.result()['log_loss']:.3f}") for case, run in runs.items()
    )


def run(options):
    table("History", ["Measure", "Value"], (row for rows in (speed(), size_and_pause()) for row in rows))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        tables = []
        for name, start, header in (
            ("payments", fraud, ["Model", "Week from", "AUC", "Average precision", "Card precision"]),
            ("expenses", categories, ["Model", "History", "Accuracy", "Log loss"]),
        ):
            if (path := data.path_of(name, options.data)).exists():
                tables.append((f"History on {name}", header, start(path, pool)))
            else:
                print(f"Skipped {name}: it needs --data DIR with {path.name}.")
        for title, header, rows in tables:
            table(title, header, rows)
