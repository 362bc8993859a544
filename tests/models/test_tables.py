"""What count tables can do together: take one reading of an event, and subtract each other."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import streamnb
from streamnb import CalibratedNB, NaiveBayes
from streamnb._core.weighing.blend import Blend
from streamnb._models.calibrated import PACE
from streamnb._storage.container import to_payload
from streamnb._storage.keys import KeyCodec
from tests.models.test_laws import histories
from tests.models.weighing import tickets, unweighted
from tests.streams import INPUTS, assert_same, probes, stream, taught

SUBTRACTING = [kind for kind in INPUTS if kind.__name__.endswith("NB") or kind is NaiveBayes]


def counts(model):
    return to_payload(model._core.main_engine().state(), KeyCodec().to_bytes)


def deduct(model, other):
    with model._core.changing():
        model._core.main_engine().deduct(other._core.main_engine().state())


def comparable(model):
    return unweighted(model) if isinstance(model, CalibratedNB) else model


class Counted(dict):
    readings = 0

    def items(self):
        self.readings += 1
        return super().items()


def test_one_reading_feeds_several_tables():
    samples = [*stream(NaiveBayes, 60), *tickets(30), ({"created_at": "2024-01-02T03:04:05Z"}, "p")]
    arguments = [{}, {"half_life": 10}, {"max_tokens": 30}]
    lead, *others = models = [CalibratedNB(**each) for each in arguments]
    for model in others:
        model._core.main_engine().follow(lead._core.main_engine())
    blend = Blend([model._core.members[0] for model in models], models[0]._core.fits, PACE, None, 10)
    for x, y in samples:
        blend.learn(event := Counted(x), y, 1.0, None)
        assert event.readings == 1
    assert list(map(counts, models)) == [counts(taught(CalibratedNB(**each), samples)) for each in arguments]
    assert (blend.predict(event := Counted(text="refund the invoice")), event.readings) == ("billing", 1)


@pytest.mark.parametrize("kind", SUBTRACTING)
@pytest.mark.parametrize("half_life", [None, 10.0])
@settings(max_examples=15)
@given(data=st.data())
def test_subtracting_a_table_leaves_the_counts_of_the_rest(kind, half_life, data):
    times = st.floats(620, 660) if half_life else st.none()  # weights are rescaled at 640
    kept = [({}, "p", 1, 660.0 if half_life else None), *data.draw(histories(kind, times, outliers=[1]))]
    part = data.draw(histories(kind, times, outliers=[1, 1, 10]))
    model = taught(kind(half_life=half_life), data.draw(st.permutations(kept + part)))
    deduct(model, taught(kind(half_life=half_life), part))
    rest = taught(kind(half_life=half_life), kept)
    assert_same(comparable(streamnb.from_bytes(model.to_bytes())), comparable(rest), probes(kind), 1e-4)


@pytest.mark.parametrize("kind", [NaiveBayes, CalibratedNB])
def test_nothing_is_left_of_what_only_the_part_had(kind):
    part = [({"text": "my confidential words", "secret": 2147483647}, y, 0.1) for y in ("p", "private") * 5]
    model = taught(kind(), stream(NaiveBayes, 20) + part)
    deduct(model, taught(kind(), part))
    assert not [word for word in (b"secret", b"confidential", b"private") if word in counts(model)]
    assert (
        model._core.main_engine().token_count
        == taught(kind(), stream(NaiveBayes, 20))._core.main_engine().token_count
    )


@pytest.mark.parametrize("kind", [NaiveBayes, CalibratedNB])
def test_evicted_counts_stop_at_zero(kind):
    samples = list(tickets(40))
    model = taught(kind(max_tokens=12), samples)
    deduct(model, taught(kind(), samples[:30]))
    assert model.class_counts == streamnb.from_bytes(model.to_bytes()).class_counts
    assert model.class_counts == taught(kind(), samples[30:]).class_counts


def test_a_bias_belongs_to_its_class_and_not_to_its_name():
    samples = [({}, label) for label in ("old", "kept", "old", "old")]
    model = taught(CalibratedNB(), samples)
    biases = model._core.biases_of(["old", "kept"])
    assert biases[0, 0] != 0
    assert b"old" not in to_payload(model._core.weights.state(), KeyCodec().to_bytes)
    model.rename_class("old", "new")
    model.learn_one({}, "old")
    assert model._core.biases_of(["new", "kept", "old"]).tolist() == [*biases.tolist(), [0, 0]]
    for _ in range(3):
        model.unlearn_one({}, "new")
    assert model._core.biases_of(["kept"]).tolist() == [biases[1].tolist()]
