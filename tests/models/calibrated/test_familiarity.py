"""`familiarity_one` is a rank: even for ordinary events, and near 0 for those that fit no class."""

import copy
import pickle
import random
from pathlib import Path

import numpy as np
import pytest

import streamnb
from streamnb import BayesEnsemble, CalibratedNB, SnapshotError
from streamnb._hosting import ServedModel, merged
from streamnb._storage.snapshot import encode
from tests.streams import taught

MEANS = np.random.default_rng(0).normal(size=(4, 64))
FIELDS = {
    "words": lambda rng, c: {
        "text": " ".join(
            rng.choice(["the", "my", f"w{c}x{int(rng.paretovariate(0.7))}"][1 - i % 3 :]) for i in range(9)
        )
        + f" topic{c} please"
    },
    "numbers": lambda rng, c: {"a": rng.gauss(10 * (c % 2), 1), "b": rng.gauss(10 * (c == 1) + 20 * (c == 2), 1)},
    "categories": lambda rng, c: {name: f"{name}{c}v{int(rng.expovariate(0.5))}" for name in "abc"},
    "vector": lambda rng, c: {"v": MEANS[c] + [rng.gauss(0, 0.6) for _ in range(64)]},
}
FIELDS["all"] = lambda rng, c: {
    k: v for name in ("words", "numbers", "vector") for k, v in FIELDS[name](rng, c).items()
}
each_field = pytest.mark.parametrize("fields", FIELDS)


def stream(fields, size, seed=0, classes=(0, 1, 2)):
    """The classes take turns, which a sample of the events must not fall in with."""
    rng = random.Random(seed)
    return [(FIELDS[fields](rng, classes[n % len(classes)]), classes[n % len(classes)]) for n in range(size)]


def ranks(model, samples, **more):
    return np.array([model.familiarity_one(x | more) for x, _ in samples])


def record_of(model):
    return np.frombuffer(model._core.fits.record, "f4").reshape(-1, 4)


def assert_tells_apart(model, fields, known=(0, 1, 2), **more):
    usual = ranks(model, stream(fields, 300, 1, known), **more)
    assert np.mean(usual < 0.05) < 0.11 and 0.38 < usual.mean() < 0.65
    assert np.mean(ranks(model, stream(fields, 50, 2, [3]), **more) < 0.05) > 0.85


@each_field
def test_false_alarms_are_near_the_share_early_and_late(fields):
    model, found = CalibratedNB(), []
    for x, y in stream(fields, 5000):
        found.append(model.familiarity_one(x))
        model.learn_one(x, y)
    assert 0.02 < np.mean(np.array(found[100:1000]) < 0.05) < 0.07
    assert np.quantile(found[1000:], [0.05, 0.2, 0.5]) == pytest.approx([0.05, 0.2, 0.5], rel=0.2)
    assert_tells_apart(model, fields)


@pytest.mark.parametrize(
    ("make", "fields"),
    [
        (BayesEnsemble, "all"),
        (lambda: CalibratedNB(half_life=100), "all"),
        (lambda: CalibratedNB(features={"a": "gaussian", "b": "histogram"}), "numbers"),
        (lambda: CalibratedNB(features={"text": "bernoulli"}), "words"),
        (lambda: BayesEnsemble([streamnb.NaiveBayes(), CalibratedNB()]), "words"),
        (lambda: BayesEnsemble([streamnb.TAN()]), "numbers"),
    ],
)
def test_other_models_and_kinds_of_field(make, fields):
    assert_tells_apart(taught(make(), stream(fields, 900)), fields)


def test_it_is_the_share_that_fitted_worse_before_they_were_learnt():
    """With one class and one number, samples rank by their distance from the mean of those before."""
    values = np.random.default_rng(0).normal(size=80).tolist()
    model = taught(CalibratedNB(features={"a": "gaussian"}), [({"a": value}, "only") for value in values])
    earlier = [abs(values[n] - np.mean(values[:n])) / np.std(values[:n]) for n in range(2, 80)]
    for probe in (0.0, 0.5, -1.0, 1.5):
        distance = abs(probe - np.mean(values)) / np.std(values)
        worse = 1 + sum(other > distance for other in earlier)  # the second differed from a constant field
        assert model.familiarity_one({"a": probe}) == worse / 79
    assert model.familiarity_one({"a": 1e100}) == 0


def test_edges():
    assert CalibratedNB().familiarity_one({"a": 1}) == 0
    model = taught(CalibratedNB(), [({"a": 1.5, "kind": "x"}, "only")] * 200)
    assert (
        model.familiarity_one({"a": 1.5, "kind": "x"})
        == model.familiarity_one({"a": 1.5, "kind": "x", "new": 1})
        == 1
    )
    for x in ({}, {"new": 1}, {"a": 2, "kind": "x"}, {"a": 1.5, "kind": "y"}):
        assert model.familiarity_one(x) < 0.02
    before = model._core.fits.record
    model.learn_one({"a": 9}, "only", w=0)
    assert model._core.fits.record == before


def test_a_frequent_sentinel_neither_alarms_nor_hides_an_outlier():
    rng = random.Random(0)
    samples = [({"a": 2147483647 if rng.random() < 0.3 else rng.gauss(50, 5)}, n % 2) for n in range(600)]
    model = taught(CalibratedNB(), samples)
    assert model.familiarity_one({"a": 2147483647}) > 0.05 > model.familiarity_one({"a": 80})


@pytest.mark.parametrize("fields", ["numbers", "vector"])
def test_a_class_of_one_sample_or_without_the_field_does_not_fit_everything(fields):
    ((x, _),) = stream(fields, 1, 7, [1])
    samples = [({"other": 1.5}, "bare")] * 30 + [(x, "once")] + stream(fields, 900)
    assert_tells_apart(taught(CalibratedNB(), samples), fields)


def test_a_long_stream_keeps_a_bounded_sample_of_its_latest_events():
    model = taught(CalibratedNB(), stream("numbers", 40_000, classes=(0, 1)))
    numbers = record_of(model)[:, 0]
    assert len(numbers) == 1000 and 31_000 < numbers[0] < 33_000 and 0.45 < np.mean(numbers % 2) < 0.55


@pytest.mark.parametrize("kind", [CalibratedNB, BayesEnsemble])
def test_it_is_saved_and_asking_changes_nothing(kind):
    samples, probes = stream("all", 200), stream("all", 20, 1)
    model, asked = taught(kind(), samples), kind()
    for x, y in samples:
        asked.predict_one(x), asked.familiarity_one(probes[0][0])
        asked.learn_one(x, y)
    assert asked.to_bytes() == model.to_bytes()
    for again in (streamnb.from_bytes(model.to_bytes()), pickle.loads(pickle.dumps(model))):
        assert ranks(again, probes).tolist() == ranks(model, probes).tolist()


@pytest.mark.parametrize("record", [bytes(15), bytes(16 * 1001), np.full(4, np.inf, "f4").tobytes()], ids=len)
def test_a_damaged_record_is_refused(record):
    snapshot = taught(CalibratedNB(), stream("numbers", 9))._snapshot()
    snapshot.state.fits = record
    with pytest.raises(SnapshotError):
        streamnb.from_bytes(encode(snapshot))


@pytest.mark.parametrize("name", ["v1-BayesEnsemble", "v2-BayesEnsemble", "v2-CalibratedNB"])
def test_a_model_of_an_earlier_release_starts_with_no_record(name):
    model = streamnb.load(Path(__file__).parent.parent / "saved" / f"{name}.snb")
    assert not len(record_of(model))
    assert_tells_apart(taught(model, stream("numbers", 900)), "numbers")


def test_models_merge_in_any_order():
    one, other = (taught(CalibratedNB(), stream("numbers", 600, seed)) for seed in (3, 4))
    rows, reverse = len(record_of(one)) + len(record_of(other)), copy.deepcopy(other)
    reverse.merge(one)
    one.merge(other)
    assert one._core.fits.record == reverse._core.fits.record and len(record_of(one)) == rows
    assert_tells_apart(one, "numbers")


@pytest.mark.parametrize("settings", [{}, {"tenant": "of", "shared_classes": [0]}])
def test_shards_keep_the_record_of_the_whole_and_count_it_once(settings):
    whole, *shards = (CalibratedNB(**settings) for _ in range(4))
    teachers = [ServedModel(whole).teacher(shard) for shard in shards]
    more = {"of": "ann"} if settings else {}
    for n, (x, y) in enumerate(stream("words", 400)):
        teachers[n // 3 % 3].learn(x | more, y, None, None)
    probes = stream("words", 60, 1)
    assert ranks(merged(shards, whole), probes, **more) == pytest.approx(ranks(whole, probes, **more), abs=0.05)


@each_field
def test_a_tenant_knows_the_shared_classes_and_its_own(fields):
    model = CalibratedNB(tenant="of", shared_classes=[0])
    taught(model, [(x | {"of": "tenantann"}, y) for x, y in stream(fields, 900)])
    probes = stream(fields, 40, 1, range(4))
    before = [ranks(model, probes, of=name).tolist() for name in ("tenantann", "new", None)]
    taught(model, [(x | {"of": "tenantbob"}, y) for x, y in stream(fields, 300, 5, [3])])
    assert [ranks(model, probes, of=name).tolist() for name in ("tenantann", "new", None)] == before
    assert_tells_apart(streamnb.from_bytes(model.to_bytes()), fields, of="tenantann")
    assert np.mean(ranks(model, stream(fields, 100, 1, [0, 3]), of="tenantbob") < 0.05) < 0.12
    assert np.mean(ranks(model, stream(fields, 50, 1, [1, 2]), of="tenantbob") < 0.05) > 0.85
    model.forget_tenant("tenantbob")
    assert ranks(model, probes, of="tenantbob").tolist() == before[1] and b"tenantbob" not in model.to_bytes()


def test_a_dropped_class_is_no_longer_known():
    model = CalibratedNB(tenant="of", shared_classes="all")
    taught(model, [(x | {"of": "bob"}, y) for x, y in stream("numbers", 300)])
    model.drop_class(2, tenant="ann")
    at_its_mean = {"a": 0.1, "b": 20.1}
    assert (
        model.familiarity_one(at_its_mean | {"of": "ann"})
        < 0.05
        < model.familiarity_one(at_its_mean | {"of": "bob"})
    )
    model.drop_class(2)
    assert model.familiarity_one(at_its_mean | {"of": "bob"}) < 0.05
