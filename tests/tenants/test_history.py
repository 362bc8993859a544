"""Each tenant has a history of its own."""

import pytest

import streamnb
from streamnb._hosting import as_one_model, reasons_for, served_history

START, DAY = 1_700_000_000, 86_400


@pytest.fixture
def model():
    model = streamnb.History(["card"], time="at") | streamnb.CalibratedNB(tenant="customer")
    for i in range(20):
        for customer, classes in {"ann": ("therapy", "rent"), "bob": ("tools", "fuel")}.items():
            model.learn_one({"customer": customer, "card": i % 2, "at": START + 60 * i}, classes[i % 2])
    return model


def test_reasons_and_explanations_name_its_private_classes(model):
    for customer, name in {"ann": "therapy", "bob": "tools"}.items():
        event = {"customer": customer, "card": 0}
        features, chances = model.transform_one(event), model.predict_proba_one(event)
        assert name not in str(features)
        assert f"card.mostly_{name}" in model.explain_one(event).evidence
        reasons = reasons_for(as_one_model(model), features, chances, name, 30)
        assert f"card.mostly_{name}" in [reason["field"] for reason in reasons]
        assert "own_class" not in f"{model.explain_one(event)!r} {reasons}"


def test_one_that_is_days_ahead_makes_no_event_of_another_past(model):
    model.learn_one({"customer": "ann", "card": 0, "at": START + 3 * DAY}, "rent")
    history = served_history(as_one_model(model))
    assert history.preview({"customer": "bob", "card": 0}, START + 3600)["card.events_7d"] > 9
    with pytest.raises(streamnb.InvalidSample, match="is past"):
        history.preview({"customer": "ann", "card": 0}, START + 3600)


def test_its_latest_time_is_erased_with_it(model):
    event = {"customer": "bob", "card": 0}
    before = model.transform_one(event)
    model.learn_one({"customer": "ann", "card": 0, "at": START + 3 * DAY}, "rent")
    model.forget_tenant("ann")
    assert model.transform_one(event) == before
