"""A monitor that is fed labels and probabilities by hand."""

import numpy as np

import streamnb
from streamnb._hosting import ServedModel
from streamnb.consumers.decisions.decider import Decider
from streamnb.consumers.decisions.options import RuleOptions
from streamnb.consumers.events.reserved_fields import ReservedFields
from streamnb.consumers.monitoring.monitor import Monitor
from streamnb.consumers.outcome import Outcome


def new_monitor(**options):
    return Monitor(ServedModel(streamnb.NaiveBayes()), ReservedFields(), decider=Decider(RuleOptions(**options)))


def drawn(size, shares, sharpness=1.0, seed=0):
    """Pairs of a label and probabilities, which are overconfident by `sharpness`."""
    random, names = np.random.default_rng(seed), list(shares)
    truth = random.choice(len(names), size, p=list(shares.values()))
    evidence = 2 * (random.normal(size=(size, len(names))) + 2 * np.eye(len(names))[truth])
    odds = np.exp(sharpness * (evidence + np.log(list(shares.values()))))
    rows = (odds / odds.sum(axis=1, keepdims=True)).tolist()
    return [(names[label], dict(zip(names, row, strict=True))) for label, row in zip(truth, rows, strict=True)]


def feed(monitor, pairs, at_once=1500, shard=0):
    for start in range(0, len(pairs), at_once):
        outcome = Outcome()
        for label, probabilities in pairs[start : start + at_once]:
            outcome.scored.labels.append(label)
            outcome.scored.predictions.append(max(probabilities, key=probabilities.get))
            outcome.scored.probabilities.append(probabilities)
            outcome.scored.acted.append(None)
            outcome.learned += 1
        monitor.add(outcome, shard)
    return monitor
