"""What `inspect` says that a field explains, beside what a model of that field alone does on new samples."""

import collections
import json
import math
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import streamnb

from .data import load
from .measure import table

CASES = {
    "credit": ["RevolvingUtilizationOfUnsecuredLines", "NumberOfTimes90DaysLate", "age"],
    "expenses": ["merchant", "card", "amount"],
    **{name: ["text"] for name in ("banking77", "SMS", "reviews")},
}


def taught(samples):
    model = streamnb.CalibratedNB()
    for x, y in samples:
        model.learn_one(x, y)
    return model


def explains(model):
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model"))
        printed = subprocess.check_output([sys.executable, "-m", "streamnb.consumers", "inspect", path, "--json"])
    return {field["name"]: field["information"] for field in json.loads(printed)["fields"]}


def removed_by(field, learnt, new):
    model, counts = taught(({field: x.get(field)}, y) for x, y in learnt), collections.Counter(y for _, y in learnt)
    new = [(x, y) for x, y in new if y in counts]
    loss = sum(math.log(max(model.predict_proba_one({field: x.get(field)})[y], 1e-15)) for x, y in new)
    return 1 - loss / sum(math.log(counts[y] / len(learnt)) for _, y in new)


def rows(folder):
    for name, fields in CASES.items():
        if samples := load(name, folder):
            random.Random(0).shuffle(samples)
            split = int(0.85 * len(samples))
            learnt, new = samples[:split], samples[split:]
            said = explains(taught(learnt))
            yield from ((name, f"`{f}`", f"{said[f]:.0%}", f"{removed_by(f, learnt, new):.0%}") for f in fields)


def run(options):
    table("What a field explains", ["Data", "Field", "Explains", "Removed by that field alone"], rows(options.data))
