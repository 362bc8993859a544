"""Memory stays bounded, and what matters survives."""

import itertools
import tracemalloc

import pandas as pd
import pytest

import streamnb
from streamnb import BernoulliNB, CategoricalNB, ComplementNB, GaussianNB, MultinomialNB, NaiveBayes, _hosting
from streamnb._core.naive import statistics
from streamnb._reports.summary import summarise
from tests.streams import INPUTS, KINDS, taught

WITHOUT_FIELDS = (MultinomialNB, ComplementNB, BernoulliNB)
token_models = pytest.mark.parametrize(
    "kind", [NaiveBayes, MultinomialNB, ComplementNB, BernoulliNB, CategoricalNB]
)


def sample(kind, token):
    return {"f": token} if kind in (NaiveBayes, CategoricalNB) else {token: 1}


def knows(model, token):
    return f'"{token}"'.encode() in model.to_bytes()


def flood(kind, prefix, size):
    return [(sample(kind, f"{prefix}{i}"), "ab"[i % 2]) for i in range(size)]


@token_models
def test_frequent_tokens_survive_a_flood(kind):
    model = taught(kind(max_tokens=200), flood(kind, "frequent", 50) * 5 + flood(kind, "id", 5000))
    assert all(knows(model, f"frequent{i}") for i in range(50))
    assert 150 <= summarise(model)["tokens"] <= 200
    assert model.predict_one(sample(kind, "frequent1")) == "b"


@token_models
def test_a_new_frequent_token_gets_into_a_heavy_vocabulary(kind):
    model = taught(kind(max_tokens=200), [(x, y, 100) for x, y in flood(kind, "heavy", 200)])
    for i, unique in enumerate(flood(kind, "id", 3000)):
        taught(model, [unique] + [(sample(kind, "rising"), "b")] * (i % 10 == 0))
    assert model.explain_one(sample(kind, "rising")).probabilities["b"] > 0.95


def test_totals_match_the_tokens_that_are_left():
    model = taught(MultinomialNB(max_tokens=50), flood(MultinomialNB, "id", 500))
    left = [f"id{i}" for i in range(500) if knows(model, f"id{i}")]
    assert sum(model.p_feature_given_class(token, "a") for token in left) == pytest.approx(1)


def test_the_largest_field_pays():
    model = taught(NaiveBayes(max_tokens=100), [({"small": f"s{i}"}, "a") for i in range(10)])
    taught(model, [(x, y, 5) for x, y in flood(NaiveBayes, "id", 1000)])
    assert all(knows(model, f"s{i}") for i in range(10))


@token_models
def test_the_limit_holds_after_a_merge_and_unlearning_stops_at_zero(kind):
    model, other = (taught(kind(max_tokens=100), flood(kind, prefix, 90)) for prefix in "uv")
    model.merge(other)
    assert summarise(model)["tokens"] <= 100
    assert not knows(model, "u0")
    model.unlearn_one(sample(kind, "u0"), "a")
    assert model.class_counts["a"] == 89


def test_removing_tokens_keeps_the_others_findable():
    samples = flood(MultinomialNB, "t", 3000)
    model = taught(MultinomialNB(alpha=0), samples)
    for x, y in samples[::3]:
        model.unlearn_one(x, y)
    assert [bool(model.explain_one(x).evidence) for x, _ in samples] == [False, True, True] * 1000


@pytest.mark.parametrize("kind", [NaiveBayes, GaussianNB, CategoricalNB])
def test_fields_past_the_limit_are_counted_and_warned_about_once(kind):
    with pytest.warns(RuntimeWarning, match="max_fields=3") as warned:
        summary = summarise(taught(kind(max_fields=3), [({f"f{i}": i}, "a") for i in range(10)]))
    assert (len(warned), len(summary["fields"]), summary["dropped_values"]) == (1, 3, 7)


event_models = pytest.mark.parametrize("kind", [kind for kind in KINDS if kind is NaiveBayes or kind not in INPUTS])


def field_names(model):
    return sorted(_hosting.field_names(model))


@event_models
@pytest.mark.parametrize("long", [[0.5] * 21, [[1, 2]] * 11, [0] * 500_000, [None, [[1] * 30]]], ids=len)
def test_a_list_that_does_not_fit_is_ignored_whole(kind, long):
    with pytest.warns(RuntimeWarning, match="'v'.*max_fields=20"):
        model = taught(kind(max_fields=20), [({"a": 1, "v": long, "w": [1, 2]}, "p"), ({"later": 1}, "q")])
    assert field_names(model) == ["a", "later", "w.0", "w.1"]
    assert summarise(model)["ignored"] == [{"name": "v", "reason": "past max_fields", "values": 1}]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_only_new_positions_need_room():
    x = {"v": [1, 2, 3], "tags": list("abcdefgh"), "rows": [{"p": [1, 2]}] * 50, "late": [1]}
    model = taught(NaiveBayes(max_fields=6), [(x, "p"), (x | {"v": [4, 5, 6]}, "q")])
    assert field_names(model) == ["rows.p.0", "rows.p.1", "tags", "v.0", "v.1", "v.2"]
    assert model.predict_one({"late": [1], "v": [4, 5, 6]}) == "q"
    model.unlearn_one(x, "p")
    assert model.classes_ == ["q"]


@event_models
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_an_ignored_field_gives_its_room_back(kind):
    model = taught(kind(max_fields=5), [({"a": i % 3, "v": [i, 2, i % 2, 4]}, i % 2) for i in range(200)])
    model.features = {"v": "ignore"}
    taught(model, [({"a": 1, "b": i, "v": [1, 2, 3, 4]}, i % 2) for i in range(200)])
    assert field_names(streamnb.from_bytes(model.to_bytes())) == ["a", "b"]


@event_models
def test_the_object_that_fills_max_fields_is_named_after_lists_that_did_not_fit(kind):
    lists = [({f"list{i}": [1] * 50}, "p") for i in range(25)]
    with pytest.warns(RuntimeWarning) as warned:
        model = taught(kind(max_fields=20), [*lists, ({"a": 1, "m": {"ids": dict.fromkeys(range(50), 1)}}, "p")])
    assert "'m.ids' holds 19 of them" in str(warned[-1].message)
    model.features = {"m.ids": "ignore"}
    assert field_names(model) == ["a"]


@pytest.mark.parametrize(
    "make",
    [NaiveBayes, streamnb.CalibratedNB, lambda **limit: streamnb.BayesEnsemble([NaiveBayes(**limit)], **limit)],
)
def test_shards_that_together_pass_max_classes_are_served_and_saved(make):
    shards = [taught(make(max_classes=2), [({"a": 1}, y) for y in labels]) for labels in ("pq", "rs")]
    served = _hosting.ServedModel(make(max_classes=2))
    served.show(_hosting.merged(shards, served.model))
    assert streamnb.from_bytes(served.model.to_bytes()).classes_ == list("pqrs")


@pytest.fixture
def few_cells(monkeypatch):
    """Room for 64 fields beside 16 classes."""
    for name in ("MAX_CELLS", "MAX_HISTOGRAM_CELLS"):
        monkeypatch.setattr(statistics, name, 1024)


def learn_as_batches(model, samples):
    for _, run in itertools.groupby(samples, lambda sample: len(sample[0])):
        xs, ys = zip(*run, strict=True)
        model.learn_many(pd.DataFrame(xs), list(ys))
    return model


def learn_and_merge(model, samples):
    for _, run in itertools.groupby(samples, lambda sample: len(sample[0])):
        model.merge(taught(type(model)(), run))
    return model


@pytest.mark.usefixtures("few_cells")
@pytest.mark.parametrize("classes_first", [True, False])
@pytest.mark.parametrize(
    ("kind", "teach"),
    [(kind, teach) for kind in KINDS if kind not in WITHOUT_FIELDS for teach in (taught, learn_as_batches)]
    + [(kind, learn_and_merge) for kind in (NaiveBayes, streamnb.CalibratedNB)],
)
def test_fields_times_classes_are_bounded_in_either_order(kind, teach, classes_first):
    classes = [({"f0": i + 0.5}, i) for i in range(16)]
    wide = [({f"f{j}": i + j / 7 for j in range(200)}, i) for i in range(2)]
    with pytest.warns(RuntimeWarning, match="classes, max_fields=10000 leaves the model room for"):
        model = teach(kind(), classes + wide if classes_first else wide + classes)
    loaded = taught(streamnb.from_bytes(model.to_bytes()), wide)
    assert sum(loaded.class_counts.values()) == 20
    assert _hosting.field_names(loaded) == [f"f{j}" for j in range(64)]
    assert {entry["name"] for entry in summarise(loaded)["ignored"]} == {f"f{j}" for j in range(64, 200)}


@pytest.mark.usefixtures("few_cells")
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_list_that_no_longer_fits_goes_whole_and_max_fields_raises_the_bound():
    samples = [({"a": 1, "v": [0.5] * 100}, 0), *(({"later": 1}, i) for i in range(16))]
    assert field_names(taught(NaiveBayes(), samples)) == ["a", "later"]
    assert len(field_names(taught(NaiveBayes(max_fields=20_000), samples))) == 102


def test_a_model_from_before_the_bound_opens_whole(request):
    data = taught(NaiveBayes(), [({f"f{j}": i + j for j in range(200)}, i) for i in range(16)]).to_bytes()
    request.getfixturevalue("few_cells")
    assert len(field_names(taught(streamnb.from_bytes(data), [({"f0": 1}, 0)]))) == 200


def allocated(build):
    tracemalloc.start()
    try:
        kept = build()
        return tracemalloc.get_traced_memory()[0], kept
    finally:
        tracemalloc.stop()


def test_memory_follows_the_pairs_seen_not_tokens_times_classes():
    size, _ = allocated(lambda: taught(MultinomialNB(), (({f"t{i}": 1}, i % 500) for i in range(20_000))))
    assert size / 20_000 < 150


def test_predicting_ever_new_keys_keeps_no_more_than_a_bounded_cache():
    model = taught(streamnb.NaiveBayes(), [({"a": 1}, "a")])
    size, _ = allocated(lambda: {model.predict_one({f"key{i}": 1}) for i in range(100_000)})
    assert size < 10e6
