"""Events that no label can find, and defaults that cannot be learnt."""

import pytest

from tests.pipeline.driver import Driver


def test_a_blank_id_joins_nothing():
    events = [(second, None, {"id": "", "a": second}) for second in range(3)]
    driver = Driver(events, [(4, None, {"id": "", "label": "fraud"})], id_field="id").finish()
    assert driver.model.classes_ == []
    assert [reject.cause for reject in driver.rejects] == ["bad_id"]


@pytest.mark.parametrize(
    ("key", "event", "id_field", "lack"),
    [
        (None, {"id": 1}, None, "no key"),
        ("k", {"a": 1}, "id", "no id at 'id'"),
        ("k", {"id": ""}, "id", "no id at 'id'"),
        ("k", {"a": 1}, None, None),
        (None, {"id": 0}, "id", None),
        (None, {"label": "ok"}, None, None),
    ],
)
def test_an_event_that_no_label_can_find_is_warned_of(key, event, id_field, lack):
    warnings = Driver([(0, key, event)], id_field=id_field).finish().monitor.warnings.current()
    assert [f"no label can find the events that have {lack}" in text for text in warnings] == [True] * bool(lack)


def test_a_default_of_another_type_than_its_class_is_named():
    events = [(0, "a", {"x": 1}), (1, "b", {"x": 2}), (100, "c", {"x": 3})]
    (reject,) = Driver(events, [(2, "a", {"label": "0"})], default_label=0).finish().rejects
    assert reject.detail.startswith("--default-label cannot be learnt") and reject.detail.endswith("""'"0"'""")


def test_labels_alone_in_an_envelope_are_sent_to_the_label_decoder():
    change = {"before": None, "after": {"label": "ok"}, "op": "c"}
    (reject,) = Driver([(0, "a", {"x": 1})], [(1, "a", change)]).finish().rejects
    assert "Debezium" in reject.detail and "--label-decoder" in reject.detail


@pytest.mark.parametrize(("given", "joins"), [(7, True), (7.0, True), ("7", True), (7.5, False), ("07", False)])
def test_a_whole_number_is_one_id_however_it_is_typed(given, joins):
    driver = Driver([(0, None, {"id": 7, "a": 1})], [(1, None, {"id": given, "label": "p"})], id_field="id")
    assert driver.finish().model.classes_ == ["p"] * joins
