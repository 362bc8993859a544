"""Seeded streams of a few customers, and what a model has counted, in a form that compares."""

import random

import numpy as np
import pytest

from streamnb import CalibratedNB
from tests.streams import assert_same

SHARED = ["food", "travel", "rent"]
TENANTS = ["ann", "bob", "cyd", "7"]
WORDS = {
    "food": ["bakery", "grocer", "lunch", "market"],
    "travel": ["rail", "taxi", "hotel", "airline"],
    "rent": ["landlord", "lease", "monthly", "flat"],
}


def private_class(tenant):
    return f"secretclass{tenant}"


def private_word(tenant):
    return f"{tenant}secretword"


def stream(seed, size=200):
    """Events, labels and times. Each tenant has a private class with a word of its own."""
    rng = random.Random(seed)
    for time in range(size):
        tenant, label = rng.choice(TENANTS), rng.choice([*SHARED, None])
        words = rng.sample(WORDS[label or rng.choice(SHARED)], 2) + [f"shop{tenant}{rng.randrange(3)}"]
        event = {
            "customer": f"tenant{tenant}",
            "text": " ".join(words if label else [*words, private_word(tenant)]),
            "amount": rng.choice([round(rng.lognormvariate(len(label or ""), 0.5), 2), rng.randrange(5), -1]),
            "tags": rng.sample(["a", "b", "c"], rng.randrange(3)),
        }
        if rng.random() < 0.2:
            event[f"field{tenant}"] = rng.choice([True, "x"])
        yield event, label or private_class(tenant), 1e9 + time


def new_model(**settings):
    return CalibratedNB(**{"tenant": "customer", "shared_classes": SHARED} | settings)


def taught(samples, model=None, **settings):
    model = model or new_model(**settings)
    for event, label, time in samples:
        model.learn_one(event, label, t=time if model.half_life else None)
    return model


def shared_model(model):
    """The shared counts as a plain model, with the first weights."""
    plain = CalibratedNB(half_life=model.half_life, features=model.features)
    state = model._core.shared.state()
    for field in state.members[0].fields:
        if field.vector:
            field.vector.age = 0  # its factored covariance is of some earlier moment, and is to be made anew
    plain._core.restore(state)
    plain._core.reset_weights()
    return plain


def own_counts(model):
    """Every tenant's cells, apart from the recent labels, which depend on order."""
    counts = {}
    for name, tenant in model._core.tenants.items():
        for tag, value in np.frombuffer(tenant.cells).reshape(-1, 2).tolist():
            key, own = divmod(int(tag), 1 << 16)
            if tag and key & 7 != 3 and abs(value) > 1e-9 * model._core.clock.unit:
                counts[name, key, tenant.labels[own]] = value / model._core.clock.unit
    return counts


def assert_same_counts(one, other):
    assert set(one.tenants) == set(other.tenants)
    assert own_counts(one) == pytest.approx(own_counts(other), rel=1e-7, abs=1e-7)
    ours, theirs = shared_model(one), shared_model(other)
    assert ours._core.lead.token_count == theirs._core.lead.token_count
    assert ours._core.lead.fields.stored.keys() == theirs._core.lead.fields.stored.keys()
    assert_same(ours, theirs, [event for event, _, _ in stream(99, 30)], 1e-6)
