"""TAN, BAN and GBN find known networks, and infer what brute force does."""

import itertools
import math
import random

import pytest

import streamnb
from streamnb import BAN, GBN, TAN, InvalidSample
from streamnb._reports.summary import summarise
from tests.streams import NETWORKS, assert_same, probes, stream, taught

CLASS = "<class>"
# Each node's parents, and its chance of being 1 for each of their values, in binary order.
TREE = {
    CLASS: ((), [0.4]),
    "a": ((CLASS,), [0.1, 0.9]),
    "b": ((CLASS, "a"), [0.1, 0.8, 0.3, 0.95]),
    "c": ((CLASS, "b"), [0.2, 0.9, 0.8, 0.2]),
    "d": ((CLASS, "b"), [0.8, 0.2, 0.7, 0.1]),
}
TWO_PARENTS = {
    CLASS: ((), [0.5]),
    "a": ((CLASS,), [0.2, 0.8]),
    "b": ((CLASS,), [0.3, 0.7]),
    "c": ((CLASS, "a", "b"), [0.1, 0.5, 0.6, 0.95, 0.9, 0.5, 0.4, 0.1]),
}
GENERAL = {
    "cause": ((), [0.5]),
    "other cause": ((), [0.4]),
    CLASS: (("cause", "other cause"), [0.05, 0.6, 0.5, 0.95]),
    "spouse": ((), [0.5]),
    "child": ((CLASS, "spouse"), [0.05, 0.5, 0.6, 0.95]),
    "grandchild": (("child",), [0.1, 0.9]),
    "noise": ((), [0.3]),
}
CASES = [(TAN, TREE), (BAN, TREE), (BAN, TWO_PARENTS), (GBN, GENERAL)]
each_network = pytest.mark.parametrize("kind", NETWORKS)


def chance_of_one(network, node, values):
    parents, chances = network[node]
    return chances[sum(values[parent] << i for i, parent in enumerate(reversed(parents)))]


def event(values):
    return {node: "ny"[value] for node, value in values.items() if node != CLASS}


def draw(network, size, seed=0):
    rng, samples = random.Random(seed), []
    for _ in range(size):
        values = {}
        for node in network:
            values[node] = int(rng.random() < chance_of_one(network, node, values))
        samples.append((event(values), values[CLASS]))
    return samples


def joint(network, values):
    return math.prod(abs(1 - values[node] - chance_of_one(network, node, values)) for node in network)


def links(families):
    return {frozenset([node, parent]) for node, parents in families.items() for parent in parents}


def test_tan_recovers_a_tree():
    found = taught(TAN(), draw(TREE, 5000)).structure
    assert links(found) == {frozenset(pair) for pair in ("ab", "bc", "bd")}
    assert sorted(map(len, found.values())) == [0, 1, 1, 1]


def test_ban_recovers_two_parents():
    samples = draw(TWO_PARENTS, 8000)
    assert set(taught(BAN(), samples).structure["c"]) == {"a", "b"}
    assert max(map(len, taught(BAN(max_parents=1), samples).structure.values())) == 1


def test_gbn_recovers_a_network_and_predicts_from_the_markov_blanket():
    model = taught(GBN(), draw(GENERAL, 10_000))
    assert {node: set(parents) for node, parents in model.structure.items()} == {
        node: set(parents) for node, (parents, _) in GENERAL.items()
    }
    x = draw(GENERAL, 1)[0][0]
    answers = [model.predict_proba_one(x | {"noise": v, "grandchild": v}) for v in "ny"]
    assert answers[0] == answers[1]


@pytest.mark.parametrize(("kind", "network"), CASES)
def test_inference_matches_brute_force(kind, network):
    model = taught(kind(), draw(network, 60_000))
    fields = [node for node in network if node != CLASS]
    for bits in itertools.product([0, 1], repeat=len(fields)):
        values = dict(zip(fields, bits, strict=True))
        no, yes = (joint(network, values | {CLASS: y}) for y in (0, 1))
        assert model.predict_proba_one(event(values))[1] == pytest.approx(yes / (no + yes), abs=0.025)


def test_with_ample_weight_tan_is_the_product_of_its_counted_tables():
    samples = draw(TREE, 2000)
    model = taught(TAN(), [(x, y, 1e9) for x, y in samples])

    def count(x, y, fields):
        return sum(label == y and all(row[f] == x[f] for f in fields) for row, label in samples)

    for x, y in samples[:10]:
        tables = [count(x, y, [f, *parents]) / count(x, y, parents) for f, parents in model.structure.items()]
        expected = math.log(count(x, y, []) / len(samples) * math.prod(tables))
        assert model.joint_log_likelihood(x)[y] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("kind", [TAN, BAN, GBN, streamnb.BayesEnsemble])
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-20, 0), (1e3, 1e12)])
def test_numbers_that_only_matter_together(kind, scale, offset):
    rng = random.Random(0)
    points = [(rng.uniform(-1, 1), rng.uniform(-1, 1)) for _ in range(3000)]
    samples = [({"u": u * scale + offset, "v": v * scale + offset}, u * v > 0) for u, v in points]
    model = taught(kind(), [({"u": 1e99, "v": -1e99}, True), *samples[500:]])
    assert sum(model.predict_one(x) == y for x, y in samples[:500]) > 440


@each_network
def test_many_classes_with_few_samples_each(kind):
    rng = random.Random(0)
    centres = [[rng.gauss(0, 2) for _ in range(12)] for _ in range(150)]
    samples = [({"v": [rng.gauss(v, 1) for v in centres[i % 150]]}, i % 150) for i in range(3200)]
    model = taught(kind(), samples[200:])
    assert sum(model.predict_one(x) == y for x, y in samples[:200]) > 150


@pytest.mark.parametrize("kind", NETWORKS)
def test_a_category_that_is_glued_from_parts_is_still_one_value(kind):
    schools, shifts, rng, model = ["7th-8th", "masters"], ["day", "night"], random.Random(0), kind()
    for _ in range(2000):
        school, shift = rng.randrange(2), rng.randrange(2)
        model.learn_one({"school": schools[school], "shift": shifts[shift]}, school ^ shift)
    for school, shift in itertools.product(range(2), repeat=2):
        assert model.predict_proba_one({"school": schools[school], "shift": shifts[shift]})[school ^ shift] > 0.9


def test_a_missing_or_unknown_parent_leaves_the_naive_term():
    samples = draw(TREE, 3000)
    network, naive = taught(TAN(), samples), taught(streamnb.NaiveBayes(), samples)
    assert_same(network, naive, [{"c": "y"}, {"c": "y", "d": "n", "b": "never seen"}])


@each_network
def test_text_many_categories_and_wide_events_fall_back_to_naive_terms(kind):
    wide = {f"z{i:03}": "same" for i in range(100)}
    samples = [({"text": f"a {'xy'[i % 2]}", "code": f"c{i % 100}"} | wide, i % 2) for i in range(300)]
    model = taught(kind(), samples)
    assert 60 < len(model.structure.keys() - {CLASS}) <= 64
    assert not {"text", "code", "z099"} & model.structure.keys()
    assert (model.predict_one({"text": "a y"}), model.predict_one({"code": "c41"})) == (1, 1)


@each_network
def test_memory_stops_growing(kind):
    rng = random.Random(0)
    model, sizes = kind(), []
    for _ in range(2):
        taught(model, (({f: rng.random() for f in "abc"}, rng.random() < 0.5) for _ in range(20_000)))
        sizes.append(summarise(model)["memory_bytes"])
    assert sizes[1] < 1.2 * sizes[0] < 500_000


@each_network
def test_a_forgetting_network_follows_a_change(kind):
    samples = draw(TREE, 3000)
    model = taught(kind(half_life=30), samples + [(x, 1 - y) for x, y in samples])
    assert sum(model.predict_one(x) != y for x, y in samples) > 0.85 * len(samples)


def test_a_tan_over_categories_merges_and_unlearns_exactly():
    kept, erased = draw(TREE, 3000), [({"a": "secret", "b": "n", "hidden": "y"}, 0), ({"c": "y"}, "private")]
    model = taught(TAN(), kept[:1000] + erased)
    model.merge(taught(TAN(), [(dict(reversed(x.items())), y) for x, y in kept[1000:]]))
    for x, y in erased:
        model.unlearn_one(x, y)
    assert_same(model, taught(TAN(), kept), [x for x, _ in kept[:40]])
    assert not any(word in model.to_bytes() for word in (b"secret", b"hidden", b"private"))


def test_values_that_were_not_learnt_together_cannot_be_unlearnt():
    model = taught(TAN(), [({"a": "x", "b": "x"}, 0), ({"a": "y", "b": "y"}, 0)])
    before = model.to_bytes()
    with pytest.raises(InvalidSample, match="together"):
        model.unlearn_one({"a": "x", "b": "y"}, 0)
    assert model.to_bytes() == before


@pytest.mark.parametrize("kind", [*NETWORKS, streamnb.BayesEnsemble])
class TestBeyondNaive:
    def test_what_cannot_be_exact_is_refused(self, kind):
        samples = stream(kind, 50)
        model = taught(kind(), samples)
        before = model.to_bytes()
        for action in (lambda: model.merge(taught(kind(), samples)), lambda: model.unlearn_one(*samples[0])):
            with pytest.raises(ValueError, match="order of the stream"):
                action()
        assert model.to_bytes() == before

    @pytest.mark.parametrize("half_life", [None, 2])
    def test_a_reloaded_model_goes_on_as_the_original(self, kind, half_life):
        model = kind(half_life=half_life, max_tokens=15)
        for seed in range(4):
            samples = [(x, f"{y}{seed // 2}") for x, y in stream(kind, 3 + 150 * seed, seed)]
            loaded = streamnb.from_bytes(model.to_bytes())
            assert taught(loaded, samples).to_bytes() == taught(model, samples).to_bytes()

    def test_explanations_add_up_and_predicting_changes_nothing(self, kind):
        model = taught(kind(), stream(kind, 300))
        before = model.to_bytes()
        for x in probes(kind):
            parts = model.explain_one(x)
            totals = {c: p + sum(e[c] for e in parts.evidence.values()) for c, p in parts.prior.items()}
            assert totals == pytest.approx(model.joint_log_likelihood(x))
        assert model.to_bytes() == before

    def test_a_batch_is_the_loop_and_a_bad_one_changes_nothing(self, kind):
        samples = stream(kind, 200)
        X, y = map(list, zip(*samples, strict=True))
        model = kind()
        with pytest.raises(InvalidSample, match="row 200"):
            model.learn_many([*X, {"amount": math.inf}], [*y, "p"])
        model.learn_many(X, y)
        assert model.to_bytes() == taught(kind(), samples).to_bytes()
        assert model.predict_many(X).tolist() == list(map(model.predict_one, X))

    def test_fields_classes_and_types_that_come_and_go(self, kind):
        rng = random.Random(0)
        model = kind(half_life=3, max_tokens=60)
        for i in range(1500):
            values = [rng.random(), 1e100, f"c{rng.randrange(50)}", "two words", True, None, ["x", "y"], [1, 2]]
            x = {f"f{i // 40 + j}": rng.choice(values[: 1 + (i // 40 + j) % 8]) for j in range(rng.randrange(6))}
            model.learn_one(x, i // 90 + rng.randrange(3), w=rng.choice([1, 1, 1e-3, 50]))
            assert sum(model.predict_proba_one(x).values()) == pytest.approx(1)
            if i % 100 == 0:
                assert_same(streamnb.from_bytes(model.to_bytes()), model, [x])
