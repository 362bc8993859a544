"""Small inputs with known answers, which naive Bayes libraries tend to get wrong."""

import math
import threading

import pandas as pd
import pytest

import streamnb
from streamnb import CategoricalNB, GaussianNB, InvalidSample, MultinomialNB, NaiveBayes
from tests.streams import each_naive_model, stream, taught

G = [({"t": t}, "a") for t in (1, 2, 3)] + [({"t": t}, "b") for t in (7, 8, 9)]
T = [({"x": 3, "y": 1}, "a"), ({"x": 2}, "a"), ({"x": 1, "y": 3}, "b"), ({"y": 2}, "b")]


def near(value):
    return pytest.approx(value, abs=1e-4)


@pytest.fixture(params=["one by one", "as a frame"])
def teach(request):
    def as_frame(model, samples):
        weights = [sample[2] if len(sample) > 2 else 1 for sample in samples]
        model.learn_many(pd.DataFrame([sample[0] for sample in samples]), [s[1] for s in samples], weights)
        return model

    return taught if request.param == "one by one" else as_frame


def likelihoods(model, x):
    return {c: math.exp(score) for c, score in model.joint_log_likelihood(x).items()}


def test_wikipedia_people(teach):
    people = {
        "male": [(6, 180, 12), (5.92, 190, 11), (5.58, 170, 12), (5.92, 165, 10)],
        "female": [(5, 100, 6), (5.5, 150, 8), (5.42, 130, 7), (5.75, 150, 9)],
    }
    model = teach(GaussianNB(ddof=1), [(dict(enumerate(row)), c) for c in people for row in people[c]])
    expected = {"male": 6.1984e-9, "female": 5.3778e-4}
    assert likelihoods(model, {0: 6, 1: 130, 2: 8}) == pytest.approx(expected, rel=1e-3)


def test_zhang_yang_accounts(teach):
    tables = {
        "real": (0.89, [0.3, 0.5, 0.2], [0.1, 0.7, 0.2], [0.2, 0.8]),
        "fake": (0.11, [0.8, 0.1, 0.1], [0.7, 0.2, 0.1], [0.9, 0.1]),
    }
    samples = [
        ({"posts": i, "friends": j, "avatar": k}, c, prior * p * q * r)
        for c, (prior, posts, friends, avatar) in tables.items()
        for i, p in enumerate(posts)
        for j, q in enumerate(friends)
        for k, r in enumerate(avatar)
    ]
    found = likelihoods(teach(CategoricalNB(alpha=0), samples), {"posts": 1, "friends": 1, "avatar": 0})
    assert found == pytest.approx({"real": 0.0623, "fake": 0.00198})


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e12, 0), (1e-12, 0), (1, 1e9)])
def test_units_do_not_matter(teach, scale, offset):
    model = teach(GaussianNB(), [({"t": x["t"] * scale + offset}, y) for x, y in G])
    assert model.predict_proba_one({"t": 5.2 * scale + offset})["b"] == near(0.8581)


def test_a_large_field_does_not_drown_the_others(teach):
    model = teach(GaussianNB(), [(x | {"bytes": (i % 3 + 1) * 1e9}, y) for i, (x, y) in enumerate(G)])
    assert model.predict_proba_one({"t": 5.2, "bytes": 2e9})["b"] == near(0.8581)


def test_classes_without_spread(teach):
    assert teach(GaussianNB(), [({"t": 0}, "a")] * 3 + [({"t": 1}, "b")] * 4).predict_one({"t": 0}) == "a"
    assert teach(GaussianNB(), [*G[:3], ({"t": 50}, "b")]).predict_one({"t": 50}) == "b"


def test_weights(teach):
    assert teach(GaussianNB(), [*G, ({"t": 3}, "a", 2)]).predict_proba_one({"t": 5.2})["a"] == near(0.5711)


@pytest.mark.parametrize(
    ("kind", "samples", "bad", "cause"),
    [
        (GaussianNB, G, [({"u": 1, "t": 1e200}, "c")], "'t'.*1e100"),
        (MultinomialNB, T, [({"z": 1, "y": -7}, "c")], "'y'.*negative"),
    ],
)
def test_a_refused_sample_leaves_no_trace(teach, kind, samples, bad, cause):
    model = taught(kind(), samples)
    before = model.to_bytes()
    with pytest.raises(InvalidSample, match=cause):
        teach(model, bad)
    assert model.to_bytes() == before


def test_a_batch_with_a_bad_last_row_leaves_no_trace():
    model = taught(GaussianNB(), G)
    before = model.to_bytes()
    with pytest.raises(InvalidSample, match="row 999: field 't'"):
        model.learn_many(pd.DataFrame({"t": [1.0] * 999 + ["n/a"]}), ["c"] * 1000)
    assert model.to_bytes() == before


def test_a_missing_count_still_counts_its_label(teach):
    model = teach(MultinomialNB(), [*T, ({"y": math.nan}, "b")])
    assert model.predict_proba_one({"y": 2})["b"] == near(0.9310)


def test_a_class_that_arrives_late(teach):
    model = teach(taught(MultinomialNB(), T), [({"x": 5, "y": 5}, "c")])
    assert model.predict_proba_one({"y": 2}) == near({"a": 0.0833, "b": 0.75, "c": 0.1667})


def test_unseen_words_are_no_evidence(teach):
    model = teach(MultinomialNB(), [({"x": 10}, "ham")] * 99 + [({"y": 1}, "spam")])
    assert model.predict_proba_one({"x": 1, "new": 1, "newer": 1})["ham"] == near(0.9966)


def test_no_smoothing(teach):
    model = teach(MultinomialNB(alpha=0), [({"x": 2}, "a"), ({"y": 2}, "b"), ({"y": 2}, "b")])
    assert model.predict_proba_one({"x": 1}) == {"a": 1, "b": 0}
    assert model.predict_proba_one({"x": 1, "y": 1}) == near({"a": 1 / 3, "b": 2 / 3})


def test_labels_keep_their_type():
    model = MultinomialNB()
    model.learn_many(pd.DataFrame([x for x, _ in T]), pd.Series([False, False, True, True]))
    assert model.predict_one({"x": 5}) is False


def test_a_flag_that_is_sent_only_when_set(teach):
    model = teach(NaiveBayes(), [({"cvv_fail": True}, "fraud")] * 10 + [({}, "ok")] * 990)
    assert model.predict_proba_one({"cvv_fail": True})["fraud"] == near(0.9018)


def test_timestamps_are_ignored(teach):
    forms = [("x", "a")] * 90 + [("y", "b")] * 10
    model = teach(NaiveBayes(), [({"form": f, "created_at": 1.7e9 + 60 * i}, y) for i, (f, y) in enumerate(forms)])
    assert model.predict_proba_one({"form": "x", "created_at": 1.7e9 + 6000})["a"] == near(0.9836)


@pytest.mark.parametrize("outliers", [[5], [5, 1000], [1e6, -3]])
def test_a_constant_field_is_constant_again_after_unlearning(outliers):
    model = taught(GaussianNB(), [({"fee": 0.1}, y) for y in "ab" * 10] + [({"fee": v}, "a") for v in outliers])
    for value in outliers:
        model.unlearn_one({"fee": value}, "a")
    assert model.predict_proba_one({"fee": 0.1})["a"] == pytest.approx(0.5)


@each_naive_model
def test_a_class_unlearnt_in_parts_is_gone(kind):
    *samples, (x, _) = stream(kind, 20)
    model = taught(kind(), [*samples, (x, "new", 0.3)])
    model.unlearn_one(x, "new", 0.1)
    model.unlearn_one(x, "new", 0.2)
    assert model.classes_ == ["p", "q", "r"]


@each_naive_model
def test_one_thread_learns_while_others_predict_and_save(kind, frequent_thread_switches):
    samples = [(x, (y, i // 100)) for i, (x, y) in enumerate(stream(kind, 1500))]
    model, snapshots, errors = kind(), set(), []
    saved, done = threading.Event(), threading.Event()

    def repeat(action):
        try:
            while not done.is_set():
                action()
        except Exception as error:
            errors.append(error)

    def save():
        snapshots.add(model.to_bytes())
        saved.set()

    actions = [save, lambda: model.predict_proba_one(samples[0][0]), lambda: model.explain_one(samples[1][0])]
    threads = [threading.Thread(target=repeat, args=(action,)) for action in actions]
    for thread in threads:
        thread.start()
    for start in range(0, len(samples), 100):
        saved.clear()
        taught(model, samples[start : start + 100])
        saved.wait(5)
    done.set()
    for thread in threads:
        thread.join()
    assert not errors
    by_size = {round(sum(streamnb.from_bytes(data).class_counts.values())): data for data in snapshots}
    assert len(by_size) == len(snapshots) > 5
    replay = kind()
    for size, sample in enumerate(samples):
        assert size not in by_size or replay.to_bytes() == by_size[size]
        replay.learn_one(*sample)
