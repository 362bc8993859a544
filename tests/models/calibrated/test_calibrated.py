"""CalibratedNB: its terms against independent sums, and what it promises."""

import inspect
import math
import random
from collections import Counter

import numpy as np
import pytest
from river import datasets
from scipy import stats

import streamnb
from streamnb import BayesEnsemble, CalibratedNB, InvalidSample, NaiveBayes
from streamnb._core.weighing.credit import NEW_WORDS
from tests.models.weighing import calibration_error, echoes, prequential, tickets, unweighted
from tests.streams import assert_same, probes, stream, taught

each_weighing_model = pytest.mark.parametrize("kind", [CalibratedNB, BayesEnsemble])


def gap(model, x, field):
    """What one field adds for class a against class b, under the weights that a new model has."""
    evidence = unweighted(model).explain_one(x).evidence[field]
    return evidence["a"] - evidence["b"]


def first_weight(model, name):
    return next(kind.first_weight for kind in model._core.members[0].kinds if kind.name == name)


def token_gap(counts, tokens, alpha=0.3):
    totals = {c: sum(counts[c].values()) for c in "ab"}
    overall = counts["a"] + counts["b"]
    strength = alpha * len(overall)
    known = [token for token in tokens if token in overall]

    def chance(token, c):
        return (counts[c][token] + strength * overall[token] / overall.total()) / (totals[c] + strength)

    return sum(math.log(chance(token, "a") / chance(token, "b")) for token in known) / math.sqrt(len(known))


def test_the_terms_of_a_number():
    rng = np.random.default_rng(0)
    values = {"a": rng.lognormal(2, 0.5, 300), "b": rng.lognormal(2.4, 0.7, 200)}
    model = taught(CalibratedNB(var_prior=0, var_smoothing=0), [({"v": v}, c) for c in "ab" for v in values[c]])

    def normal_gap(change):
        a, b = (stats.norm.logpdf(change(9.0), change(values[c]).mean(), change(values[c]).std()) for c in "ab")
        return a - b

    buckets = {c: Counter(np.floor(2 * np.log2(values[c]))) for c in "ab"}
    terms = {
        "gaussian": normal_gap(np.array),
        "lognormal": normal_gap(np.log1p),
        "buckets": token_gap(buckets, [6], alpha=0.9),
    }
    expected = sum(first_weight(model, name) * term for name, term in terms.items())
    assert gap(model, {"v": 9.0}, "v") == pytest.approx(expected)


def test_the_terms_of_prose():
    def pairs(words):
        return set(zip(["^", *words], [*words, "$"], strict=True))

    def grams(words):
        return {f" {word}  "[i : i + 4] for word in words for i in range(max(len(word) - 1, 1))}

    samples = [(x, "ab"[y == "billing"]) for x, y in tickets(40)]
    model, text = taught(CalibratedNB(), samples), "please i think my cards was charged charged twice today"
    expected = 0
    for name, split in {"words": set, "word pairs": pairs, "4-grams": grams}.items():
        counts = {c: Counter(t for x, y in samples if y == c for t in split(x["text"].split())) for c in "ab"}
        expected += first_weight(model, name) * token_gap(counts, split(text.split()))
    assert gap(model, {"text": text}, "text") == pytest.approx(expected)


def test_a_signal_that_is_sent_ten_times_counts_once():
    model = taught(CalibratedNB(), echoes(20_000))
    for value in (0, 0.5, 1):
        truth = 1 / (1 + math.exp(0.5 - value))
        assert model.predict_proba_one(dict.fromkeys("abcdefghij", value))[True] == pytest.approx(truth, abs=0.07)


@each_weighing_model
@pytest.mark.parametrize("data", [lambda: tickets(3000), datasets.Phishing], ids=["text", "numbers"])
def test_probabilities_mean_what_they_say(kind, data):
    naive, weighed = (calibration_error(*prequential(model, data())) for model in (NaiveBayes(), kind()))
    assert weighed < naive / 2.5


def assert_unharmed(kind, value, position, mean, deviation, size, judged):
    rng = random.Random(0)
    samples = [({"v": mean + deviation * rng.gauss(4 * (i % 2), 1)}, i % 2) for i in range(size)]
    rng.shuffle(samples)
    spoiled = [*samples[:position], ({"v": value}, 0), *samples[position:]]
    clean, dirty = (prequential(kind(), run)[0][-judged:].mean() for run in (samples, spoiled))
    assert clean > 0.96
    assert dirty > clean - 0.01


@each_weighing_model
@pytest.mark.parametrize("extreme", [2147483647, -1e100])
@pytest.mark.parametrize("position", [3, 3000])
@pytest.mark.parametrize(("mean", "deviation"), [(0, 1), (1000, 5)])
def test_one_extreme_value_does_no_lasting_harm(kind, extreme, position, mean, deviation):
    assert_unharmed(kind, extreme, position, mean, deviation, size=6000, judged=3000)


@pytest.mark.parametrize(("mean", "deviation", "sentinel"), [(51.5, 0.01, 0), (1e6, 1, -1), (-2000, 0.5, 99)])
@pytest.mark.parametrize("position", [3, 1500])
def test_a_small_sentinel_among_large_values_does_no_lasting_harm(mean, deviation, sentinel, position):
    assert_unharmed(CalibratedNB, sentinel, position, mean, deviation, size=4000, judged=2500)


def test_unlearning_an_extreme_value_leaves_no_rounding_error():
    samples = stream(NaiveBayes, 100)
    model = taught(CalibratedNB(), [*samples, ({"amount": 1e100}, "p")])
    model.unlearn_one({"amount": 1e100}, "p")
    assert_same(unweighted(model), unweighted(taught(CalibratedNB(), samples)), probes(NaiveBayes))


def test_word_order_spelling_and_whole_names_all_count():
    model = taught(CalibratedNB(), [({"t": "man bites dog"}, "news"), ({"t": "dog bites man"}, "usual")] * 3)
    assert [
        model.predict_one({"t": f"a {a} bites {b}"}) for a, b in [("man", "dog"), ("dog", "man")]
    ] == model.classes_
    model = taught(CalibratedNB(), [({"t": "it was cancelled"}, "a"), ({"t": "it was delivered"}, "b")])
    assert [model.predict_one({"t": word}) for word in ("cancellation", "Delivery")] == ["a", "b"]


def test_words_in_another_order_cannot_be_unlearnt():
    model = taught(CalibratedNB(), [({"t": "man bites dog"}, "news")] * 2)
    before = model.to_bytes()
    with pytest.raises(InvalidSample, match="cannot unlearn"):
        model.unlearn_one({"t": "dog bites man"}, "news")
    assert model.to_bytes() == before


@each_weighing_model
def test_explanations_name_fields_categories_and_words(kind):
    rng = random.Random(0)
    cities = {"billing": "New York", "delivery": "San Jose", "login": "Oslo"}
    samples = [(x | {"city": cities[y], "n": rng.gauss(len(y), 2)}, y) for x, y in tickets(300)]
    x = {"text": "so why were my cards charged twice", "city": "New York", "n": 7}
    explanation = taught(kind(), samples).explain_one(x)
    assert set(explanation.evidence) == set(x)
    assert set(explanation.tokens["city"]) == {"new york", "new", "york"}
    assert {NEW_WORDS, "charged"} <= set(explanation.tokens["text"]) <= {NEW_WORDS, *x["text"].split()} - {"cards"}
    charged = explanation.tokens["text"]["charged"]
    assert max(charged, key=charged.get) == "billing"


@each_weighing_model
def test_memory_stays_flat_under_a_flood_of_new_text(kind):
    rng = random.Random(0)
    model, sizes = kind(max_tokens=5000), []
    for i, sample in enumerate(tickets(3000)):
        model.learn_one(*sample)
        model.learn_one(
            {"text": " ".join(f"{rng.getrandbits(40):x}" for _ in range(8))}, rng.choice(model.classes_)
        )
        if i % 20 == 0:
            sizes.append(model._raw_memory_usage)
    assert max(sizes[75:]) < 1.25 * max(sizes[:75]) < 2_000_000
    assert streamnb.from_bytes(model.to_bytes()).predict_one({"text": "my parcel is late"}) == "delivery"


def test_merging_averages_the_weights_by_their_samples():
    small, large = taught(CalibratedNB(), echoes(100)), taught(CalibratedNB(), echoes(300, seed=1))
    before = [model._core.weights.mean(1) for model in (small, large)]
    small.merge(large)
    assert before[0] != pytest.approx(before[1])
    assert small._core.weights.mean(1) == pytest.approx(0.25 * before[0] + 0.75 * before[1])


def test_declared_kinds_are_kept():
    features = {"amount": "histogram", "text": "bernoulli", "user.plan": "categorical", "vector": "lognormal"}
    x = {"amount": 60.0, "text": "red cash", "user": {"plan": "pro"}, "vector": [0.5]}
    # With no gaps, since a field's presence would add to its evidence.
    samples = [(x | {key: value for key, value in row.items() if value}, y) for row, y in stream(NaiveBayes, 60)]
    naive, model = (taught(kind(features=features, alpha=1), samples) for kind in (NaiveBayes, CalibratedNB))
    ours, theirs = unweighted(model).explain_one(x).evidence, naive.explain_one(x).evidence
    for field, name in {"amount": "declared numbers", "vector.0": "declared numbers", "text": "categories"}.items():
        expected = first_weight(model, name) * (theirs[field]["p"] - theirs[field]["q"])
        assert ours[field]["p"] - ours[field]["q"] == pytest.approx(expected)


def test_rows_that_are_sorted_by_class_do_not_teach_the_last_label():
    samples = list(datasets.Phishing())
    model = taught(CalibratedNB(), sorted(samples[:900], key=lambda sample: sample[1]))
    assert np.mean([model.predict_one(x) == y for x, y in samples[900:]]) > 0.87


def test_it_takes_what_naive_bayes_takes():
    naive = list(inspect.signature(NaiveBayes).parameters)
    assert list(inspect.signature(CalibratedNB).parameters) == [*naive, "tenant", "shared_classes"]


def test_words_of_many_classes_are_counted_right_while_their_cells_move():
    """Two texts of a sample share a table, whose cells are put side by side as it grows."""
    rng = random.Random(0)
    words = [f"w{i}" for i in range(60)]
    samples = [
        ({"lines": [{"text": " ".join(rng.sample(words, 5))} for _ in range(2)]}, rng.randrange(40))
        for _ in range(400)
    ]
    model = taught(CalibratedNB(), samples)
    (field,) = model._core.lead.fields.stored.values()
    counts = Counter((word, y) for x, y in samples for line in x["lines"] for word in line["text"].split())
    assert len(counts) > 1500
    for (word, y), count in counts.items():
        assert field.tokens.vocabulary.count(word, model._core.classes.find(y)) == count
