"""Vowpal Wabbit's Python API as a classifier of texts. It is told the classes beforehand."""

import re

import vowpalwabbit

# Its default of 18 bits is too few for many classes.
SETUPS = ["-b 24", "-b 24 --ngram 2 -l 2"]


def _start(setup, samples):
    numbers = {label: number for number, label in enumerate(sorted({y for _, y in samples}), 1)}
    return vowpalwabbit.Workspace(f"--oaa {len(numbers)} --quiet {setup}"), numbers


def _features(x):
    return "| " + " ".join(re.findall(r"\w+", x.get("text", "").lower()))


def in_two_calls(samples):
    """Predicts before it is given the label, as streamnb does."""
    workspace, numbers = _start("", samples)

    def work():
        for x, y in samples:
            features = _features(x)
            workspace.predict(features)
            workspace.learn(f"{numbers[y]} {features}")

    return work


def in_one_call(samples, setup=""):
    """Its fastest way: learning also leaves the prediction from before the update. The work returns its hits."""
    workspace, numbers = _start(setup, samples)

    def work():
        hits = []
        for x, y in samples:
            example = workspace.example(f"{numbers[y]} {_features(x)}")
            example.learn()
            hits.append(example.get_multiclass_prediction() == numbers[y])
            workspace.finish_example(example)
        return hits

    return work
