"""How closely the rules keep their promise, over a whole stream from its first event."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import streamnb

from .data import load, path_of
from .measure import on_all_cores, table

CASES = [("credit", "--positive 1 --budget 0.05"), ("banking77", "--target-precision 0.95")]
CANDIDATES = ["--candidate=--model naive", "--candidate=--model calibrated"]


def output_of(command, given=None):
    command = [sys.executable, "-m", "streamnb.consumers", *command]
    return subprocess.run(command, input=given, capture_output=True, check=True, text=True).stdout


def rows(folder):
    for name, rule in CASES:
        path = path_of(name, folder)
        if not folder or not path.exists():
            print(f"Skipped {name}: it needs --data DIR with {path.name}.")
            continue
        for delay in ("0", "1000"):
            command = ["compare", path, *rule.split(), *CANDIDATES, "--label-delay", delay, "--json"]
            acted = [report["acted"] for report in json.loads(output_of(command))]
            yield name, f"`{rule}`", delay, *(f"{a['share']:.1%} at {a['precision']:.1%}" for a in acted)


def cold_start(model, samples, path):
    """The model is taught only what the rule passed on, in rounds that are a tenth of the events so far."""
    hits, start = [], 0
    while some := samples[start : start + max(start // 10, 5)]:
        model.save(path)
        lines = output_of(["predict", path, "-", "--threshold=0.95"], "\n".join(json.dumps(x) for x, _ in some))
        for (x, y), answer in zip(some, map(json.loads, lines.splitlines()), strict=True):
            if answer["act"]:
                hits.append(answer["prediction"] == y)
            else:
                model.learn_one(x, y)
        start += len(some)
    return f"{len(hits) / len(samples):.1%} at {sum(hits) / max(len(hits), 1):.1%}"


def run(options):
    header = ["Stream", "Rule", "Labels late by", "NaiveBayes", "CalibratedNB"]
    table("Decisions: the share acted on, at its precision", header, list(rows(options.data)))
    if samples := load("banking77", options.data):
        with tempfile.TemporaryDirectory() as folder:
            kinds = streamnb.NaiveBayes, streamnb.CalibratedNB
            cases = [(kind(), samples, Path(folder, kind.__name__)) for kind in kinds]
            row = ["banking77", *on_all_cores(cold_start, cases)]
        table("A cold start, with `--threshold 0.95`", ["Stream", *header[-2:]], [row])
