"""Privacy, erasure, and the laws of counting, over seeded streams."""

import copy
import json
import random

import pytest

import streamnb
from streamnb import CalibratedNB, InvalidSample
from streamnb._hosting import ServedModel, empty_like, merged, portrait, reasons_for, summarise
from tests.streams import assert_same
from tests.tenants.streams import (
    SHARED,
    TENANTS,
    assert_same_counts,
    new_model,
    own_counts,
    private_class,
    private_word,
    shared_model,
    stream,
    taught,
)

seeds = pytest.mark.parametrize("seed", range(2))
half_lives = pytest.mark.parametrize("half_life", [None, 40.0])


def without(samples, tenant):
    return [sample for sample in samples if sample[0]["customer"] != f"tenant{tenant}"]


@seeds
@pytest.mark.parametrize("shared", [(), SHARED])
def test_a_private_class_and_its_words_reach_no_other_tenant(seed, shared):
    model = new_model(shared_classes=shared)
    for number, (event, label, _) in enumerate(stream(seed, 120)):
        model.learn_one(event, label)
        for other in [*TENANTS, "new", None] if number % 10 == 9 else []:
            probe = event | {"customer": other and f"tenant{other}"}
            probabilities, explanation = model.predict_proba_one(probe), model.explain_one(probe)
            reasons = [reasons_for(model, probe, probabilities, name, 20) for name in probabilities]
            shown = repr([probabilities, explanation.prior, explanation.evidence, explanation.tokens, reasons])
            for owner in set(TENANTS) - {other}:
                assert private_class(owner) not in shown and private_word(owner) not in shown
    everyones = json.dumps([summarise(model), [portrait(model, name) for name in SHARED], model.classes_])
    assert "secret" not in everyones
    own = model.explain_one({"customer": "tenantann", "text": private_word("ann")})
    assert own.prediction == private_class("ann") and private_word("ann") in own.tokens["text"]


@seeds
@half_lives
def test_the_shared_counts_are_those_of_a_plain_model_on_the_shared_samples(seed, half_life):
    samples = [*stream(seed), ({"customer": "tenantann"}, "food", 1e9 + 200)]
    plain = CalibratedNB(half_life=half_life, features={"customer": "ignore"})
    taught([sample for sample in samples if sample[1] in SHARED], plain)._core.reset_weights()
    probes = [event for event, _, _ in stream(99, 20)]
    assert_same(shared_model(taught(samples, half_life=half_life)), plain, probes)


@seeds
@half_lives
@pytest.mark.parametrize("shared", [SHARED, "all"])
def test_a_forgotten_tenant_was_never_there(seed, half_life, shared, any_size):
    samples = [*stream(seed), ({"customer": "tenantbob"}, "food", 1e9 + 200)]
    model = taught(samples, half_life=half_life, shared_classes=shared)
    traces = [
        b"tenantann",
        b"secretclassann",
        *([b"annsecretword"] if shared == "all" else []),
        b"shopann",
        b"fieldann",
    ]
    assert all(trace in model.to_bytes() for trace in traces)
    model = streamnb.from_bytes(model.to_bytes()) if seed else model
    model.forget_tenant("tenantann")
    assert_same_counts(model, taught(without(samples, "ann"), half_life=half_life, shared_classes=shared))
    assert b"ann" not in model.to_bytes()
    assert model.predict_proba_one({"customer": "tenantann"}) == model.predict_proba_one({})


def test_every_kind_of_field_is_erased(any_size):
    rng = random.Random(0)
    features = {"b": "bernoulli", "c": "categorical", "m": "multinomial", "g": "gaussian", "v": "vector"}

    def event(tenant):
        words = [f"{tenant}{rng.randrange(4)}", "common", "\ud800"]
        return {
            "customer": tenant,
            "b": words,
            "c": (words[0], 2**70),
            "m": dict.fromkeys(words, 2.5),
            "g": rng.random(),
            7: words[0],
            "v": [rng.gauss(0, 1) for _ in range(3)],
            "at": "2024-01-02",
            "huge": rng.choice([1, 2, 2147483647]),
        }

    samples = [(event(rng.choice(["ann", "bob"])), rng.choice(SHARED), None) for _ in range(80)]
    model = taught(samples, features=features)
    model.forget_tenant("ann")
    rest = taught([sample for sample in samples if sample[0]["customer"] == "bob"], features=features)
    rest.learn_one(*samples[0][:2])
    rest.unlearn_one(*samples[0][:2])  # so that it, too, factors the vectors' covariance anew
    assert_same(shared_model(model), shared_model(rest), [event("bob") for _ in range(10)], 1e-6)
    assert b"ann" not in model.to_bytes()


@seeds
@half_lives
def test_any_split_merges_into_the_whole(seed, half_life, any_size):
    samples, rng = list(stream(seed)), random.Random(seed)
    parts = [new_model(half_life=half_life) for _ in range(3)]
    for sample in samples:
        taught([sample], rng.choice(parts))
    whole = taught(samples, half_life=half_life)
    assert_same_counts(merged(parts, parts[0]), whole)
    parts[1].merge(parts[2])
    parts[0].merge(parts[1])
    assert_same_counts(parts[0], whole)
    for model in (parts[0], whole):
        model.forget_tenant("tenantbob")
    assert_same_counts(parts[0], whole)


@seeds
@half_lives
def test_unlearning_undoes_learning(seed, half_life, any_size):
    samples, rng = list(stream(seed, 120)), random.Random(seed)
    gone = [s for s in samples[:-1] if s[0]["customer"] == "tenantann" or rng.random() < 0.2]
    model = taught(samples, half_life=half_life)
    for event, label, time in rng.sample(gone, len(gone)):
        model.unlearn_one(dict(reversed(event.items())) if time % 3 else event, label, t=half_life and time)
    assert_same_counts(model, taught([sample for sample in samples if sample not in gone], half_life=half_life))
    model.forget_tenant("tenantbob")
    assert b"bob" not in model.to_bytes()


def test_one_tenant_cannot_unlearn_what_another_taught(any_size):
    samples = list(stream(0, 80))
    model = taught(samples)
    before = model.to_bytes()
    event, label, _ = next(s for s in samples if s[0]["customer"] == "tenantann" and s[1] in SHARED)
    for other in ("tenantbob", "nobody"):
        with pytest.raises(InvalidSample, match="cannot unlearn"):
            model.unlearn_one(event | {"customer": other}, label)
    assert model.to_bytes() == before


def test_counts_fade_by_the_clock_across_epochs(any_size):
    old = [(event | {"customer": "gone"}, label, time) for event, label, time in stream(0, 40)]
    new = [(event, label, time + 1000 + 10 * (time - 1e9)) for event, label, time in stream(1, 60)]
    model = taught(old + new, half_life=3.0)
    assert "gone" not in model.tenants and b"gone" not in model.to_bytes()
    for name, counts in model.tenants.items():
        for label, count in counts.items():
            times = [t for event, y, t in new if (event["customer"], y) == (name, label)]
            assert count == pytest.approx(sum(0.5 ** ((new[-1][2] - t) / 3) for t in times))
    model.forget_tenant("tenantann")
    assert b"ann" not in model.to_bytes()


def test_a_saved_model_goes_on_as_the_one_that_was_not_stopped(any_size):
    samples = list(stream(0))
    model = taught(samples[:100])
    frozen, saved = model._snapshot(), model.to_bytes()
    loaded, copied = streamnb.from_bytes(saved), copy.deepcopy(model)
    assert loaded.to_bytes() == saved
    assert len({taught(samples[100:], each).to_bytes() for each in (model, loaded, copied)}) == 1
    assert streamnb._storage.snapshot.encode(frozen) == saved


def test_shards_and_late_labels_count_as_one_model_does(any_size):
    samples = list(stream(0))
    served = ServedModel(new_model())
    shards = [empty_like(served.model) for _ in range(2)]
    memos = []
    for number, (event, _, _) in enumerate([*samples, *samples[:20]]):
        memos.append(served.answer_and_memo(event)[1])
        if number >= 20:
            late, label, _ = samples[number - 20]
            served.teacher(shards[number % 2]).learn(late, label, None, memos[number - 20])
    whole = merged(shards, served.model)
    assert_same_counts(served.model, taught(samples))
    assert_same_counts(whole, served.model)
    learnt, first = served.model._core.weights, new_model()._core.weights
    assert whole._core.weights.table[1, 0] == pytest.approx(learnt.table[1, 0]) != first.table[1, 0]


def test_a_busy_tenant_cannot_evict_the_others_tokens():
    quiet = list(stream(0, 30))
    model = taught(quiet, max_tokens=4000)
    before, tokens = own_counts(model), set(model._core.lead.fields.stored["text"].tokens.vocabulary.tokens)
    rng = random.Random(0)
    for _ in range(250):
        flood = {"customer": "busy", "text": " ".join(f"zq{rng.getrandbits(24):x}" for _ in range(25))}
        model.learn_one(flood, "food", w=5)
    assert model._core.lead.evicted_tokens > 4000 >= model._core.lead.token_count
    assert tokens <= set(model._core.lead.fields.stored["text"].tokens.vocabulary.tokens)
    assert len([key for key in own_counts(model) if key[0] == "busy"]) <= 4000
    model.forget_tenant("busy")
    assert own_counts(model) == before and b"zq" not in model.to_bytes()
    assert_same_counts(model, taught(quiet, max_tokens=4000))
