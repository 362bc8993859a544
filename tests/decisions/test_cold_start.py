"""A rule allows for classes that the model has not seen, and never acts without evidence."""

import random

import numpy as np
import pytest

import streamnb
from streamnb._hosting import ServedModel
from streamnb.consumers.decisions.decider import Decider
from streamnb.consumers.decisions.options import RuleOptions
from tests.streams import KINDS, taught

RULES = [{"threshold": 0.9}, {"budget": 0.2}, {"target_precision": 0.9}]
COUNTING = (streamnb.MultinomialNB, streamnb.ComplementNB, streamnb.BernoulliNB)
each_rule = pytest.mark.parametrize("rule", RULES, ids=str)


def event(kind, topic):
    """One value that tells the topic, and one that every event has."""
    if kind is streamnb.GaussianNB:
        return {"size": topic + random.Random(topic).random() / 9, "version": 2}
    return {f"word{topic}": 9} if kind in COUNTING else {"word": f"word{topic}", "channel": "web"}


def blanks(kind):
    if kind is streamnb.GaussianNB:
        return [{}, {"misnamed": 1}, {"version": 2}]
    return [{}, {"unheard": 1}] if kind in COUNTING else [{}, {"wrod": "word0"}, {"word": "qqqq", "channel": "web"}]


def acts(decider, model, x, y=None):
    """Answers the event. With a label, the model and the rule then learn it."""
    guess = ServedModel(model).answer(x)
    previewed, acted = decider.preview(model, x, guess)["act"], decider.decide(model, x, guess)["act"]
    assert previewed == acted or decider.rule.name == "budget"  # which spreads its ties
    if y is not None:
        model.learn_one(x, y)
        decider.learn(y, guess)
    return acted


@each_rule
@pytest.mark.parametrize("kind", KINDS)
def test_a_model_with_one_class_is_not_acted_on(kind, rule):
    decider, model = Decider(RuleOptions(**rule)), kind()
    assert not any(acts(decider, model, event(kind, i % 3), "a") for i in range(200))
    assert decider.describe()["threshold"] is None


@pytest.mark.parametrize("kind", KINDS)
def test_a_threshold_waits_until_a_new_class_is_unlikely(kind):
    decider, model = Decider(RuleOptions(threshold=0.7)), kind()
    taught(model, [(event(kind, 0), 0), (event(kind, 0), 0), (event(kind, 1), 1)])
    assert not acts(decider, model, event(kind, 0))
    taught(model, [(event(kind, i % 2), i % 2) for i in range(40)])
    assert acts(decider, model, event(kind, 0)) and decider.describe()["threshold"] == 0.7
    taught(model, [(event(kind, i), i) for i in range(2, 22)])
    assert not acts(decider, model, event(kind, 0))


def test_a_threshold_close_to_one_is_still_reached():
    model = taught(streamnb.NaiveBayes(), [({"v": 9 * (i % 2) + i / 200}, i % 2) for i in range(200)])
    assert acts(Decider(RuleOptions(threshold=0.999999)), model, {"v": 9.5})


@pytest.mark.parametrize("rule", [*RULES, {"threshold": 0}, {"budget": 1}], ids=str)
@pytest.mark.parametrize("kind", KINDS)
def test_an_event_without_evidence_is_never_acted_on(kind, rule):
    decider, model = Decider(RuleOptions(**rule)), kind()
    topics = [int(i % 20 == 1) for i in range(400)]  # the prior alone is 0.95
    assert sum(acts(decider, model, event(kind, topic), topic) for topic in topics) > 50
    assert not any(acts(decider, model, x) for x in blanks(kind) * 50)


def test_a_budget_spends_its_share_although_the_model_is_young_and_half_the_events_are_blank():
    rng, decider = random.Random(0), Decider(RuleOptions(budget=0.05, positive="b"))
    model = taught(streamnb.CalibratedNB(), [({"v": 0.1}, "a"), ({"v": 0.7}, "a"), ({"v": 0.9}, "b")])
    acted = [acts(decider, model, {"v": rng.random()} if i % 2 else {}) for i in range(6000)]
    assert np.mean(acted) == pytest.approx(0.05, abs=0.005)


@pytest.mark.parametrize("rule", [RULES[0], RULES[2]], ids=str)
def test_a_router_that_is_taught_only_what_it_passed_on_learns_every_class(rule):
    rng, decider, model, hits = random.Random(0), Decider(RuleOptions(**rule)), streamnb.CalibratedNB(), []
    words = [["".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=6)) for _ in range(8)] for _ in range(12)]
    for _ in range(2500):
        topic = rng.randrange(12)
        x = {"text": " ".join(["please help with", *rng.sample(words[topic], 3), rng.choice(rng.choice(words))])}
        guess = ServedModel(model).answer(x)
        if decider.decide(model, x, guess)["act"]:
            hits.append(guess[0] == topic)
        else:
            model.learn_one(x, topic)
            decider.learn(topic, guess)
    assert len(model.classes_) == 12 and len(hits) > 1500 and np.mean(hits) > 0.9
