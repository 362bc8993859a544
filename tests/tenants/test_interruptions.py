"""Wherever an exception lands, a change to a tenant is made whole or not at all."""

import pytest

import streamnb
from tests.models.test_interruptions import agree, answers, interrupted, outcomes, points
from tests.tenants.streams import own_counts, stream, taught

SAMPLES = list(stream(0, 24))
EVENTS = [event for event, _, _ in SAMPLES[:8]]
CHANGES = {
    "learn": lambda model: model.learn_one(EVENTS[0] | {"customer": "new"}, "food"),
    "unlearn": lambda model: model.unlearn_one(*SAMPLES[0][:2]),
    "forget": lambda model: model.forget_tenant("tenantann"),
    "rename": lambda model: model.rename_class("food", "mine", tenant="tenantann"),
    "drop": lambda model: model.drop_class("food"),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_an_interrupted_change_is_whole_or_undone(change):
    original = taught(SAMPLES)
    data, (before, after) = original.to_bytes(), outcomes(original, change, EVENTS)
    for point in points(2):
        model = streamnb.from_bytes(data)
        if not interrupted(change, model, point):
            break
        left = answers(model, EVENTS)
        assert agree(left, after) or (agree(left, before) and own_counts(model) == own_counts(original)), point
    assert point and not agree(before, after)
