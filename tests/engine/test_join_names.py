"""Events that no label can find, and defaults that cannot be learnt."""

import pytest

import streamnb
from tests.engine.driver import Driver


def test_a_blank_id_joins_nothing():
    events = [(second, None, {"id": "", "a": second}) for second in range(3)]
    driver = Driver(events, [(4, None, {"id": "", "label": "fraud"})], id_field="id").finish()
    assert driver.model.classes_ == []
    assert [reject.cause for reject in driver.rejects] == ["bad_id"]


@pytest.mark.parametrize(
    ("key", "event", "id_field", "lack"),
    [(None, {"id": 1}, None, "no key"), ("k", {"a": 1}, "id", "no id at"), ("k", {"id": ""}, "id", "no id at")],
)
def test_it_stops_at_a_label_if_most_events_have_nothing_to_be_found_by(key, event, id_field, lack):
    driver = Driver([(0, key, event)] * 100, id_field=id_field).finish()
    with pytest.raises(ValueError, match=f"most events have {lack}.*"):
        driver.produce(labels=[(1, "other", {"id": 1, "label": "fraud"})]).finish()


CARD = [(0, "card", {"card": 7, "amount": 5}), (1, "card", {"card": 7, "amount": 900})]


@pytest.mark.parametrize("label_at", [-1, 0.5, 2])
@pytest.mark.parametrize("options", [{}, {"default_label": "ok", "learn_when": "wait-ends"}])
def test_a_new_state_stops_at_a_label_whose_key_fits_different_events(label_at, options):
    events = [(20 + at, key, event) for at, key, event in CARD]
    driver = Driver(
        [*events, (99, "end", {"a": 1})],
        [(20 + label_at, "card", {"label": "fraud"})],
        shares_keys=False,
        **options,
    )
    with pytest.raises(ValueError, match="events/0/0 and events/0/1.*--id-field"):
        driver.finish()
    assert dict(driver.model.class_counts) in ({}, {"fraud": 1} if label_at < 1 else {})


@pytest.mark.parametrize(
    ("events", "options"),
    [(CARD, {"id_field": "card", "shares_keys": False}), (CARD, {}), (CARD[:1] * 2, {"shares_keys": False})],
    ids=["by a shared id", "in a released state", "sent twice"],
)
def test_one_label_for_several_events(events, options):
    driver = Driver(events, [(2, "card", {"card": 7, "label": "fraud"})], **options).finish()
    assert dict(driver.model.class_counts) == {"fraud": 2}


@pytest.mark.parametrize(("label", "default"), [("0", 0), (0, "0")])
def test_a_default_of_another_type_joins_the_class_with_its_text(label, default):
    events = [(0, "a", {"x": 1}), (1, "b", {"x": 2}), (100, "c", {"x": 3})]
    driver = Driver(events, [(2, "a", {"label": label})], default_label=default).finish()
    assert dict(driver.model.class_counts) == {label: 2} and not driver.rejects


def test_a_default_of_another_type_than_a_private_class_is_named():
    events = [(second, None, {"id": second, "customer": "ann", "x": second}) for second in (0, 1, 100)]
    labels = [(2, None, {"id": 0, "customer": "ann", "label": "0"})]
    model = streamnb.CalibratedNB(tenant="customer")
    (reject,) = Driver(events, labels, model, id_field="id", default_label=0).finish().rejects
    assert reject.detail.startswith("--default-label cannot be learnt") and reject.detail.endswith("""'"0"'""")


def test_labels_alone_in_an_envelope_are_sent_to_the_label_decoder():
    change = {"before": None, "after": {"label": "ok"}, "op": "c"}
    (reject,) = Driver([(0, "a", {"x": 1})], [(1, "a", change)]).finish().rejects
    assert "--label-decoder" in reject.detail


@pytest.mark.parametrize(("given", "joins"), [(7, True), (7.0, True), ("7", True), (7.5, False), ("07", False)])
def test_a_whole_number_is_one_id_however_it_is_typed(given, joins):
    driver = Driver([(0, None, {"id": 7, "a": 1})], [(1, None, {"id": given, "label": "p"})], id_field="id")
    assert driver.finish().model.classes_ == ["p"] * joins
