"""An event that is answered and then learnt is read once, and teaches what `learn_one` would."""

import collections

import pytest

import streamnb
from streamnb._hosting import ServedModel, example_event, field_names, reasons_for
from tests.streams import KINDS, probes, stream

each_kind = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)

INTERLUDES = {
    "nothing": lambda served, other: None,
    "another answer": lambda served, other: served.answer(other),
    "a prediction": lambda served, other: served.model.predict_one(other),
    "an explanation": lambda served, other: served.model.explain_one(other),
    "an example": lambda served, other: example_event(served.model, field_names(served.model)),
    "reasons": lambda served, other: reasons_for(served.model, other, {"p": 0.5, "q": 0.5}, "p", 1),
    "a batch": lambda served, other: served.model.predict_many([other]),
    "a lesson": lambda served, other: served.model.learn_one(other, "p"),
}


@each_kind
@pytest.mark.parametrize("interlude", INTERLUDES.values(), ids=INTERLUDES)
def test_the_model_is_the_same_whatever_comes_between_answer_and_lesson(kind, interlude):
    served, plain, other = ServedModel(kind()), ServedModel(kind()), probes(kind)[0]
    teacher = served.teacher()
    for x, y in stream(kind, 40):
        assert served.answer(x) == plain.answer(dict(x))
        interlude(served, other)
        interlude(plain, other)
        teacher.learn_answered(x, y, None)
        plain.model.learn_one(x, y)
    assert served.model.to_bytes() == plain.model.to_bytes()


@pytest.mark.parametrize("kind", [streamnb.NaiveBayes, streamnb.CalibratedNB, streamnb.BayesEnsemble])
def test_an_event_is_read_once(kind):
    reads = collections.Counter()

    class Counted(dict):
        def items(self):
            reads["event"] += 1
            return super().items()

    served, event = ServedModel(kind()), Counted(amount=3.5, note="two words")
    served.answer(event)
    served.teacher().learn_answered(event, "p", None)
    assert reads == {"event": 1} and served.model.class_counts == {"p": 1}


def test_a_dict_that_its_owner_fills_anew_is_read_anew():
    served, event = ServedModel(streamnb.NaiveBayes()), {}
    for colour, label in [("red", "p"), ("blue", "q")]:
        served.answer(event)
        event["colour"] = colour
        served.model.learn_one(event, label)
    for colour, label in [("red", "p"), ("blue", "q")]:
        event["colour"] = colour
        assert served.answer(event)[0] == label
