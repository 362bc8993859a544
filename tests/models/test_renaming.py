"""A renamed class is as if its samples had carried the new label."""

import pytest

import streamnb
from streamnb import _hosting
from tests.streams import assert_same, each_naive_model, probes, stream, taught

every_kind = pytest.mark.parametrize("kind", _hosting.kinds().values(), ids=_hosting.kinds())


def relabelled(samples, old, new):
    return [(x, new if y == old else y, *rest) for x, y, *rest in samples]


@every_kind
@pytest.mark.parametrize("new", ["a", "z", 7])
def test_a_class_keeps_what_it_learnt_under_its_new_name(kind, new):
    samples = stream(kind, 400)
    model = taught(kind(), samples[:300])
    before = [model.joint_log_likelihood(x) for x in probes(kind)]
    model.rename_class("q", new)
    assert model.classes_ == {"a": ["a", "p", "r"], "z": ["p", "r", "z"], 7: [7, "p", "r"]}[new]
    for x, scores in zip(probes(kind), before, strict=True):
        scores[new] = scores.pop("q")
        assert model.joint_log_likelihood(x) == pytest.approx(scores)
    loaded = streamnb.from_bytes(model.to_bytes())
    assert_same(taught(model, samples[300:]), taught(loaded, samples[300:]), probes(kind))


@each_naive_model
@pytest.mark.parametrize("half_life", [None, 30])
@pytest.mark.parametrize(("old", "new"), [("p", "r"), ("r", "p")])
def test_two_classes_become_one_exactly(kind, half_life, old, new):
    samples = [(x, y, 1 + t % 3, t) for t, (x, y) in enumerate(stream(kind, 200))]
    model = taught(kind(half_life=half_life), samples)
    model.rename_class(old, new)
    expected = taught(kind(half_life=half_life), relabelled(samples, old, new))
    assert_same(model, expected, probes(kind))
    assert_same(streamnb.from_bytes(model.to_bytes()), expected, probes(kind))


@every_kind
def test_classes_join_only_where_models_merge(kind):
    samples = stream(kind, 300)
    model = taught(kind(), samples)
    before = model.to_bytes()
    try:
        streamnb.from_bytes(before).merge(model)
    except ValueError:
        with pytest.raises(ValueError, match="cannot join"):
            model.rename_class("p", "q")
        assert model.to_bytes() == before
    else:
        model.rename_class("p", "q")
        expected = taught(kind(), relabelled(samples, "p", "q")).class_counts
        assert streamnb.from_bytes(model.to_bytes()).class_counts == model.class_counts == expected


def test_classes_join_when_forgetting_counts_samples():
    samples = stream(streamnb.NaiveBayes, 100)
    model = taught(streamnb.NaiveBayes(half_life=20), samples)
    model.rename_class("p", "q")
    expected = taught(streamnb.NaiveBayes(half_life=20), relabelled(samples, "p", "q"))
    assert_same(model, expected, probes(streamnb.NaiveBayes))


@every_kind
def test_a_refused_name_changes_nothing(kind):
    samples = stream(kind, 30)
    model = taught(kind(), [*samples, (samples[0][0], 1)])
    before = model.to_bytes()
    for old, new, cause in [
        ("never", "x", "no such class"),
        ("p", None, "missing"),
        ("p", [], "not hashable"),
        ("p", "1", "same text"),
        ("p", "x" * 300, "longer than"),
    ]:
        with pytest.raises(ValueError, match=cause):
            model.rename_class(old, new)
    model.rename_class("p", "p")
    assert model.to_bytes() == before
    model.rename_class(1, "1")
    assert model.classes_ == ["1", "p", "q", "r"]
