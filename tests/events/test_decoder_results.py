"""Whatever a decoder returns is learnt as its JSON would be, or rejected. It never stops the daemon."""

import enum
import functools
import json

import pytest

from tests.simulation.deployment import Deployment


class Verdict(enum.Enum):
    OK = "ok"


class Code(enum.IntEnum):
    ONE = 1


class Text(str):
    pass


class Number(float):
    pass


def run(folder, events, **options):
    deployment = Deployment(folder, partitions=1)
    for number in range(len(events)):
        deployment.send("events", number, {"number": number})
    return deployment, deployment.run(decoder=lambda value: events[json.loads(value)["number"]], **options)


@pytest.mark.parametrize(
    ("given", "learnt"),
    [(Verdict.OK, "ok"), (Code.ONE, 1), (Text("ok"), "ok"), (Number(1.5), 1.5), ((Verdict.OK, 2), ("ok", 2))],
)
def test_a_label_is_saved_as_the_plain_value_that_it_stands_for(tmp_path, given, learnt):
    deployment, _ = run(tmp_path, [{"a": 1, "label": given}])
    assert [(type(label), label) for label in deployment.saved().model.classes_] == [(type(learnt), learnt)]


@pytest.mark.parametrize("label", [object(), 1j, "half an emoji \ud83d"], ids=["object", "complex", "surrogate"])
def test_a_label_that_could_not_be_saved_or_sent_is_rejected(tmp_path, label):
    deployment, report = run(tmp_path, [{"a": 1, "label": label}, {"a": 2, "label": "ok"}])
    assert report["rejected_by_cause"] == {"bad_label": 1}
    assert deployment.saved().model.classes_ == ["ok"]


def test_a_field_may_be_named_by_an_enum_or_a_subclass_of_str(tmp_path):
    events = [{Verdict.OK: "xy"[i % 2], Text("b"): "xy"[i % 2], "label": i % 2} for i in range(4)]
    model = run(tmp_path, events)[0].saved().model
    assert list(model.explain_one({"ok": "x", "b": "x"}).evidence) == ["ok", "b"]


def test_half_an_emoji_in_an_answer_is_replaced(tmp_path):
    events = [{"id": "a\ud83d", "kind": ["x\ud83d", "y\ud83d"][i % 2], "label": i % 2} for i in range(6)]
    answer = run(tmp_path, events, id_field="id", reasons=1)[0].answers()[5]
    assert (answer["prediction"], answer["event_id"], answer["reasons"][0]["value"][0]) == (1, "a?", "y")


@pytest.mark.parametrize("label", ["label", "verdict.by.label"])
def test_a_decoder_may_cache_what_it_returns(tmp_path, label):
    deployment = Deployment(tmp_path)
    for number in range(10):
        deployment.send("events", number, {"label": "ok", "verdict": {"by": {"label": "ok"}}})
    assert deployment.run(decoder=functools.cache(lambda value: json.loads(value)), label=label)["learned"] == 10
