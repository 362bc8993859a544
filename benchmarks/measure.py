"""Timing and printing that the benchmarks share."""

import gc
import time


def cpu_seconds(work):
    gc.collect()
    start = time.process_time()
    work()
    return time.process_time() - start


def race(*makers, rounds=5):
    """Each maker sets up a fresh piece of work. They take turns, and each keeps its best time.

    On a shared machine noise only ever adds time, so the least is the steadiest estimate.
    """
    times = [[cpu_seconds(make()) for make in makers] for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]


def predict_then_learn(model, samples):
    def work():
        for x, y in samples:
            model.predict_one(x)
            model.learn_one(x, y)

    return work


def learn_only(model, samples):
    def work():
        for x, y in samples:
            model.learn_one(x, y)

    return work


def table(title, header, rows):
    """Print a Markdown table, each row as soon as it is measured."""
    print(f"\n## {title}\n\n| {' | '.join(header)} |\n|{' --- |' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
