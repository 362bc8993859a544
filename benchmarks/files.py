"""Tables as people hold them: a CSV file through the command line, and a frame through `learn_many`."""

import gzip
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

import streamnb

from . import data
from .measure import cpu_seconds, learn_only, race, table


def command_seconds(*arguments):
    """The CPU time of the whole command, with its start-up and its report."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-m", "streamnb.consumers", *arguments], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def row(work, peer, ours, theirs):
    return work, peer, f"{ours:.2f}", f"{theirs:.2f}", f"{ours / theirs:.1f}×"


def rows(folder):
    samples = data.load("Adult", folder)
    if samples is None:
        return
    header, body = gzip.decompress((folder / "adult.csv.gz").read_bytes()).split(b"\n", 1)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "adult.csv")
        path.write_bytes(header + b"\n" + body * 10)
        commands = [["learn"], ["learn", "--model", "naive"]]
        turns = [
            [*(command_seconds(*command, path) for command in commands), cpu_seconds(lambda: pd.read_csv(path))]
            for _ in range(3)
        ]
    *times, reading = map(min, zip(*turns, strict=True))
    for command, seconds in zip(commands, times, strict=True):
        yield row(f"`streamnb {' '.join(command)}` on Adult × 10", "`pandas.read_csv` alone", seconds, reading)

    frame = pd.read_csv(folder / "adult.csv.gz")
    labels = frame.pop("label")
    times = race(
        lambda: lambda: streamnb.NaiveBayes().learn_many(frame, labels),
        lambda: learn_only(streamnb.NaiveBayes(), samples),
    )
    yield row("`learn_many` on Adult as a frame", "`learn_one` over its dicts", *times)


def run(options):
    table("Files and frames", ["Work", "Peer", "Our s", "Peer's s", "Times as long"], rows(options.data))
