"""`History` beside a plain list of its events, its laws, its limits, and its pipeline with a model."""

import copy
import datetime
import doctest
import itertools
import math
import pickle
import random
import tracemalloc

import msgspec
import pytest
from river import linear_model

import streamnb
from streamnb import CalibratedNB, History, InvalidSample, SnapshotError
from streamnb._hosting import as_one_model, frozen
from streamnb._storage.snapshot import decode, encode
from tests.streams import KINDS

DAY = 86_400
START = 1_700_000_000
SPANS = {"1d": DAY, "7d": 7 * DAY, "30d": 30 * DAY}


def stream(seed, size=150, classes="abc", cards=4):
    rng, now = random.Random(seed), START
    for _ in range(size):
        now += rng.randint(1, DAY)
        x = {"at": now, "card": rng.randrange(cards), "shop": rng.choice("pqr"), "amount": rng.uniform(1, 99)}
        yield x | ({"tip": rng.uniform(-2, 5)} if rng.random() < 0.5 else {}), rng.choice(classes[0] * 9 + classes)


def new(**settings):
    return History(["card", "shop"], time="at", **settings)


def taught(learner, samples):
    for x, y in samples:
        learner.learn_one(x, y)
    return learner


def by_definition(samples, x):
    """The manual's table, from every event so far."""
    found = {name: x[name] for name in ("amount", "tip") if name in x}
    for entity, other in (("card", "shop"), ("shop", "card")):
        own = [(event, y) for event, y in samples if event[entity] == x[entity]]
        for span, seconds in SPANS.items():
            weighed = [(math.exp((event["at"] - x["at"]) / seconds), event, y) for event, y in own]
            found[f"{entity}.events_{span}"] = total = sum(weight for weight, _, _ in weighed)
            for name in {"amount", "tip"} & x.keys():
                if sizes := [(weight, abs(event[name])) for weight, event, _ in weighed if name in event]:
                    usual = sum(weight * size for weight, size in sizes) / sum(weight for weight, _ in sizes)
                    found[f"{entity}.{name}_vs_usual_{span}"] = x[name] / usual
        if not own:
            continue
        shares = {y: sum(weight for weight, _, label in weighed if label == y) / total for _, y in own}
        found |= {f"{entity}.{y}_share_30d": share for y, share in shares.items()}
        found[f"{entity}.mostly_{max(shares, key=shares.get)}"] = True
        last = own[-1][1]
        streak = list(itertools.takewhile(lambda sample, last=last: sample[1] == last, reversed(own)))
        found[f"{entity}.still_{last}" if len(streak) > 1 else f"{entity}.last_turned_{last}"] = True
        if len(streak) > 1:
            found[f"{entity}.{last}_streak_days"] = (x["at"] - streak[-1][0]["at"]) / DAY
        if same := [y for event, y in own[-11:] if event[other] == x[other]]:
            found[f"{entity}.last_{same[-1]}_with_this_{other}"] = True
    return found


def close(fields):
    return pytest.approx(fields, rel=1e-3, abs=2e-6)


def test_the_docstrings_example():
    example = doctest.DocTestParser().get_doctest(History.__doc__, {"History": History}, "History", None, 0)
    results = doctest.DocTestRunner().run(example)
    assert results.attempted and not results.failed


@pytest.mark.parametrize("seed", range(4))
def test_the_fields_are_as_defined(seed):
    history, samples = new(), list(stream(seed))
    for i, (x, y) in enumerate(samples):
        assert history.transform_one(x) == close(by_definition(samples[:i], x))
        history.learn_one(x, y)


@pytest.mark.parametrize("seed", range(10))
def test_late_labels_in_any_order_with_corrections_give_the_same_fields(seed):
    rng, samples = random.Random(seed), list(stream(seed, 16))
    history = taught(new(), [(x, None) for x, _ in rng.sample(samples, len(samples))])
    for x, y in rng.sample(samples, len(samples)):
        history.learn_label(x, "wrong")
        history.unlearn_label(x, "wrong")
        history.learn_label(x, y)
    for x, _ in samples:
        probe = x | {"at": START + 20 * DAY}
        assert history.transform_one(probe) == close(by_definition(samples, probe))


def test_taking_back_a_label_that_never_came_changes_nothing():
    history = taught(new(), samples := list(stream(0, 8, "ab")))
    before = pickle.dumps(history)
    history.unlearn_label(samples[3][0] | {"at": START}, "a")
    history.unlearn_label(samples[3][0], "unheard of")
    history.learn_label({"at": START, "card": "unheard of"}, "a")
    assert pickle.dumps(history) == before


def test_transforming_changes_neither_the_history_nor_the_event():
    history = History(["user.card"], time="meta.at")
    x = {"user": {"card": 7, "age": 30}, "meta": {"at": "2026-01-01"}, "shop_id": 4, "new": True, "sum": "$5.00"}
    history.learn_one(sent := copy.deepcopy(x), "ok")
    before, fields = pickle.dumps(history), history.transform_one(sent)
    assert (sent, pickle.dumps(history)) == (x, before)
    assert fields["user"] == {"age": 30} and "meta" not in fields
    ratios = {name for name in fields if name.endswith("usual_7d")}
    assert ratios == {"user.card.user.age_vs_usual_7d", "user.card.sum_vs_usual_7d"}


def test_spellings_of_an_id_and_of_a_time_are_one():
    moment = datetime.datetime.fromtimestamp(START, datetime.UTC)
    spelt = zip([7, 7.0, "7", " 7 "], [START, 1000 * START, moment, moment.isoformat()], strict=True)
    history = taught(new(spans=["24h"]), [({"card": card, "at": at}, None) for card, at in spelt])
    assert history.transform_one({"card": 7, "shop": 7}) == {"card.events_1d": 4, "shop.events_1d": 0}
    assert history.transform_one({"card": "", "shop": None, "at": START}) == {}


@pytest.mark.parametrize(
    "bad", [{"shop": ["p"]}, {"at": "soon"}, {"at": None}, {"at": "2162-01-01"}, {"amount": math.inf}]
)
def test_a_refused_event_changes_nothing(bad):
    pipeline = taught(new() | CalibratedNB(), samples := list(stream(0, 20)))
    before = pipeline.to_bytes()
    with pytest.raises(InvalidSample, match=next(iter(bad))):
        pipeline.learn_one(samples[-1][0] | bad, "a")
    assert pipeline.to_bytes() == before


@pytest.mark.parametrize(
    "wrong", [{"fields": []}, {"time": "card"}, {"spans": ["7"]}, {"spans": []}, {"max_entities": 0}]
)
def test_wrong_arguments_are_refused(wrong):
    with pytest.raises(ValueError):
        History(**{"fields": ["card"], "time": "at"} | wrong)


def test_past_the_limit_the_longest_idle_go():
    rng, history, held = random.Random(0), History("card", time="at", max_entities=300), {}
    for i in range(4000):
        card = rng.randrange(500)
        assert history.transform_one({"card": card})["card.events_1d"] == held.get(card, 0)
        history.learn_one({"card": card, "at": START}, "ok")
        held[card] = held.pop(card, 0) + 1
        if len(held) > 300:
            del held[next(iter(held))]
        if i % 700 == 0:
            history = pickle.loads(pickle.dumps(history))


def test_an_entity_takes_under_300_bytes():
    tracemalloc.start()
    try:
        events = (({"card": f"{i:064}", "at": START + i, "amount": 1.5}, i % 2) for i in range(20_000))
        history = taught(History(["card"], time="at"), events)
        assert 100 < tracemalloc.get_traced_memory()[0] / 20_000 < 300 > history._raw_memory_usage / 20_000
    finally:
        tracemalloc.stop()


def test_many_classes_give_an_event_no_more_fields():
    history = taught(new(), [(x, i) for i, (x, _) in enumerate(stream(0, 400))])
    assert len(history.transform_one({"card": 1, "shop": "p"})) <= 2 * (3 + 4 + 3)


@pytest.mark.parametrize("labels", ["abc" * 60 + "xy" * 900, "abcde" * 50 + "x" * 200, "xaxbxcxdxexf" * 40])
def test_among_many_classes_a_share_is_low_by_at_most_a_fifth(labels):
    history = taught(History(["card"], time="at"), [({"card": 1, "at": START}, y) for y in labels])
    fields = history.transform_one({"card": 1})
    for y in set(labels):
        assert -0.001 < labels.count(y) / len(labels) - fields.get(f"card.{y}_share_30d", 0) < 0.2
    assert "card.mostly_x" in fields or "card.mostly_y" in fields


def test_a_half_life_in_samples_stays_one_in_a_pipeline():
    pipeline = taught(new() | CalibratedNB(half_life=1000), stream(0, 100))
    assert sum(pipeline[1].class_counts.values()) == pytest.approx(sum(0.5 ** (i / 1000) for i in range(100)), 0.01)


def test_a_pipeline_refuses_settings_that_would_hide_the_fields_and_takes_more_steps():
    with pytest.raises(ValueError, match="history of 'card'"):
        new() | CalibratedNB(features={"card": "ignore"})
    longer = new() | CalibratedNB() | linear_model.LogisticRegression()
    assert len(longer.steps) == 3 and not hasattr(longer, "save")


@pytest.mark.parametrize("kind", [*KINDS, linear_model.LogisticRegression])
def test_any_model_can_use_the_fields(kind):
    samples = [({name: x[name] for name in ("at", "card", "shop")}, x["card"] == 0) for x, _ in stream(0, 300)]
    pipeline = taught(new() | kind(), samples)
    chances = [pipeline.predict_proba_one({"card": card, "shop": "p"})[True] for card in (0, 1)]
    # To GaussianNB a share that is always 1 says nothing, since it cannot see that a field is there.
    assert chances[0] != chances[1] if kind is streamnb.GaussianNB else chances[0] > chances[1]


def test_a_field_that_the_model_ignores_does_not_come_back():
    pipeline = taught(new() | CalibratedNB(features={"tip": "ignore"}), samples := list(stream(0)))
    evidence = pipeline.explain_one(samples[-1][0] | {"tip": 1.5}).evidence
    assert "card.amount_vs_usual_7d" in evidence and not [name for name in evidence if "tip" in name]


@pytest.mark.parametrize("how", ["file", "pickle"])
def test_a_saved_pipeline_goes_on_as_the_first_does(how, tmp_path):
    samples = list(stream(0, 900, cards=700))
    first = taught(new() | CalibratedNB(half_life=datetime.timedelta(days=90)), samples[:700])
    first.save(tmp_path / "model")
    second = streamnb.load(tmp_path / "model") if how == "file" else pickle.loads(pickle.dumps(first))
    assert taught(first, samples[700:]).to_bytes() == taught(second, samples[700:]).to_bytes()
    assert second.clone().predict_proba_one(samples[0][0]) == {}


def test_a_checkpoint_is_of_the_moment_when_it_was_begun():
    samples, pipeline = list(stream(0)), new() | CalibratedNB()
    before, finish = taught(pipeline, samples[:50]).to_bytes(), frozen(as_one_model(pipeline))
    assert taught(pipeline, samples[50:]).to_bytes() != before == bytes(finish())


@pytest.mark.parametrize("held", [lambda pipeline: pipeline, as_one_model])
def test_classes_that_become_one_do_so_in_the_history(held):
    samples = list(stream(0, 25))
    pipeline = taught(new() | CalibratedNB(), samples)
    held(pipeline).rename_class("b", "a")
    joined, probe = [(x, y.replace("b", "a")) for x, y in samples], samples[-1][0]
    assert joined != samples and pipeline[0].transform_one(probe) == close(by_definition(joined, probe))


@pytest.mark.parametrize(
    "damage",
    [
        {"older": bytes(4 * 7)},
        {"keys": b"short"},
        {"classes": []},
        {"labels": []},
        {"activity": [b"\xff" * 8 * 4 * 7]},
        {"max_entities": 2},
        {"spans": ["1d"]},
    ],
    ids=lambda damage: next(iter(damage)),
)
def test_wrong_contents_are_refused(damage):
    snapshot = decode(taught(new() | CalibratedNB(), stream(0)).to_bytes())
    snapshot.history = msgspec.structs.replace(snapshot.history, **damage)
    with pytest.raises(SnapshotError):
        streamnb.from_bytes(encode(snapshot))


def test_an_entity_that_is_far_ahead_of_an_event_tells_it_nothing():
    history = History(["card", "shop"], time="at")
    history.learn_one({"at": START, "card": 1, "shop": 1}, "ok")
    history.learn_one({"at": START + 9 * DAY, "card": 1, "shop": 2}, "fraud")
    old, nearly = ({"at": START + days * DAY, "card": 1, "shop": 1} for days in (1, 8.5))
    assert {name.split(".")[0] for name in history.transform_one(old)} == {"shop"}
    assert history.transform_one(nearly)["card.last_turned_fraud"]


@pytest.mark.parametrize("method", ["learn_many", "predict_many", "predict_proba_many"])
def test_a_batch_is_refused_with_the_reason(method):
    model = History(["card"], time="at") | CalibratedNB()
    before = model.to_bytes()
    with pytest.raises(ValueError, match="takes no batches"):
        getattr(model, method)([{"at": START, "card": 1}], *[["a"]] * (method == "learn_many"))
    assert model.to_bytes() == before
