"""How closely the adaptive rules keep their promise, over a whole stream from its first event."""

import json
import subprocess
import sys

from .data import path_of
from .measure import table

CASES = [("credit", "--positive 1 --budget 0.05"), ("banking77", "--target-precision 0.95")]
CANDIDATES = ["--candidate=--model naive", "--candidate=--model calibrated"]


def rows(folder):
    for name, rule in CASES:
        path = path_of(name, folder)
        if not folder or not path.exists():
            print(f"Skipped {name}: it needs --data DIR with {path.name}.")
            continue
        for delay in ("0", "1000"):
            command = ["compare", path, *rule.split(), *CANDIDATES, "--label-delay", delay, "--json"]
            done = subprocess.run(
                [sys.executable, "-m", "streamnb.consumers", *command], capture_output=True, check=True
            )
            acted = [report["acted"] for report in json.loads(done.stdout)]
            yield name, f"`{rule}`", delay, *(f"{a['share']:.1%} at {a['precision']:.1%}" for a in acted)


def run(options):
    header = ["Stream", "Rule", "Labels late by", "NaiveBayes", "CalibratedNB"]
    table("Decisions: the share acted on, at its precision", header, list(rows(options.data)))
