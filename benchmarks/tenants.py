"""Tenants: what they gain on two data sets, and what they cost at 100,000 customers."""

import collections
import copy
import gc
import multiprocessing
import random
import resource
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import streamnb

from . import data
from .accuracy import calibration_error, evaluate, percent
from .measure import on_all_cores, predict_then_learn, race, table

FIRST = 10
CUSTOMERS = 20  # among whom banking77 is dealt out
SAMPLES_EACH, TIMED = 20, 2000
MODELS = {
    "No tenants; the customer is a field": {},
    "All classes shared": {"tenant": "card", "shared_classes": "all"},
    "Nothing shared": {"tenant": "card"},
}


def with_own_names(samples):
    """Each customer files a fifth of the classes under another class's name."""
    rng, classes = random.Random(0), sorted({y for _, y in samples})
    names = [{y: rng.choice(classes) for y in rng.sample(classes, len(classes) // 5)} for _ in range(CUSTOMERS)]
    owners = [rng.randrange(CUSTOMERS) for _ in samples]
    return [(x | {"card": f"c{at}"}, names[at].get(y, y)) for (x, y), at in zip(samples, owners, strict=True)]


class AsksAgain:
    """Asks the model again after each correction."""

    def __init__(self, model):
        self.model, self.hits, self.answer = model, [], {}

    def predict_proba_one(self, x):
        self.answer = self.model.predict_proba_one(x)
        return self.answer

    def learn_one(self, x, y):
        self.model.learn_one(x, y)
        if self.answer and max(self.answer, key=self.answer.get) != y:
            self.hits.append(self.model.predict_one(x) == y)


def scores(samples, settings):
    model, seen = AsksAgain(streamnb.CalibratedNB(**settings)), collections.defaultdict(list)
    run = evaluate(model, samples)
    for at, (x, _) in enumerate(samples[1:]):
        seen[x["card"]].append(at)
    first = run.hits[[at for rows in seen.values() for at in rows[:FIRST]]]
    return percent(run.hits), percent(first), f"{calibration_error(run):.3f}", percent(model.hits)


def accuracy_rows(streams):
    cases = [(name, model) for name in streams for model in MODELS]
    results = on_all_cores(scores, [(streams[name], MODELS[model]) for name, model in cases])
    return [(*case, *result) for case, result in zip(cases, results, strict=True)]


def purchases(rng, tenants):
    """Each has four of 30 shared classes and one of its own. Merchants follow Zipf's law."""
    for tenant in tenants:
        kind, shop = rng.randrange(5), int(rng.paretovariate(0.7)) % 300
        label = f"class {(tenant + 7 * kind) % 30}" if kind else f"own {tenant}"
        merchant = f"shop{(tenant + 7 * kind) % 30}x{shop} {rng.choice(['ltd', 'plc', 'store', 'online'])}"
        yield {"card": f"c{tenant}", "merchant": merchant, "amount": round(rng.lognormvariate(3, 1), 2)}, label


def busy_save(model, samples):
    """The longest pause between two answers, and the seconds that the save takes."""
    with tempfile.TemporaryDirectory() as folder:
        saving = threading.Thread(target=model.save, args=[Path(folder, "model.snb")])
        longest, start = 0.0, time.perf_counter()
        last = start
        saving.start()
        while saving.is_alive():
            x, y = next(samples)
            model.predict_one(x)
            model.learn_one(x, y)
            now = time.perf_counter()
            longest, last = max(longest, now - last), now
    return longest, last - start


def peak_megabytes():
    return f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f}"


def at_scale(count):
    """In a process of its own, so that its peak memory is this model's."""
    gc.freeze()  # as the commands do, so that collections do not walk the imported libraries
    rng, shared = random.Random(0), [f"class {c}" for c in range(30)]
    model = streamnb.CalibratedNB(tenant="card", shared_classes=shared)
    plain = streamnb.CalibratedNB(features={"card": "ignore"})
    for x, y in purchases(rng, (tenant for _ in range(SAMPLES_EACH) for tenant in range(count))):
        model.learn_one(x, y)
    learnt = peak_megabytes()

    def draw(size):
        return purchases(rng, (rng.randrange(count) for _ in range(size)))

    def plainly(samples):
        return [(x, y if y in shared else "own") for x, y in samples]

    predict_then_learn(plain, plainly(draw(min(count * SAMPLES_EACH, 100_000))))()
    # Few tenants would soon be large ones, so each of their turns starts from a copy.
    theirs, ours = race(
        lambda: predict_then_learn(plain, plainly(draw(TIMED))),
        lambda: predict_then_learn(copy.deepcopy(model) if count < TIMED else model, list(draw(TIMED))),
    )
    pause, save = map(max, zip(*(busy_save(model, draw(10**9)) for _ in range(2)), strict=True))
    micros = (f"{1e6 * seconds / TIMED:.1f}" for seconds in (ours, theirs))
    saving = peak_megabytes(), f"{save:.1f}", f"{1e3 * pause:.0f}"
    return f"{count:,}", *micros, f"{ours / theirs:.1f}×", learnt, *saving


def scale_rows():
    for count in (100, 100_000):
        with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
            yield pool.submit(at_scale, count).result()


def run(options):
    expenses, texts = (data.load(name, options.data) for name in ("expenses", "banking77"))
    if expenses and texts:
        header = ["Data", "Model", "Accuracy", "First ten rows", "Calibration error", "Right after a correction"]
        table("Tenants", header, accuracy_rows({"expenses": expenses, "banking77": with_own_names(texts)}))
    header = ["Tenants", "µs an event", "Plain model", "Times as long", "MB"]
    table("Many tenants", [*header, "MB in a save", "Seconds to save", "Longest pause, ms"], scale_rows())
