"""`drop_class`, on every model."""

import pytest

import streamnb
from tests.streams import INPUTS, KINDS, assert_same, probes, stream, taught


@pytest.mark.parametrize("kind", KINDS)
def test_a_dropped_class_is_not_answered_until_it_is_learnt_anew(kind):
    samples = stream(kind, 150)
    model = taught(kind(), samples)
    model.drop_class("p")
    for each in (model, streamnb.from_bytes(model.to_bytes())):
        assert each.classes_ == ["q", "r"]
        for x in probes(kind):
            assert sum(map(each.predict_proba_one(x).pop, "qr")) == pytest.approx(1)
    with pytest.raises(ValueError, match="no such class"):
        model.drop_class("p")
    model.learn_one(samples[0][0], "p")
    assert model.class_counts["p"] == 1 and "p" in model.predict_proba_one(samples[0][0])


@pytest.mark.parametrize("kind", INPUTS)
def test_the_rest_is_counted_as_if_it_had_never_come(kind):
    samples = stream(kind, 150)
    model = taught(kind(), samples)
    model.drop_class("p")
    assert_same(model, taught(kind(), [(x, y) for x, y in samples if y != "p"]), probes(kind))
