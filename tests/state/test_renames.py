"""--rename-class on a saved shard."""

import pytest

import streamnb
from streamnb.consumers.engine.join_mark import LabelSettings
from streamnb.consumers.engine.label_filter import LabelFilter
from streamnb.consumers.errors import UsageError
from streamnb.consumers.spellings import Spellings
from streamnb.consumers.state.renames import Renames
from streamnb.consumers.state.shard import Shard
from tests.streams import stream, taught


def shard_of(*labels):
    return Shard(taught(streamnb.NaiveBayes(), [({}, label) for label in labels]), {})


def restarted(shard, given):
    shard = Shard.from_bytes(shard.to_bytes())
    Renames(given).apply(shard)
    return shard


@pytest.mark.parametrize("given", [["a=b", "b=c"], ["b=c", " a = b "], {"a": "b", "b": "c"}])
def test_a_chain_is_followed_to_its_end_and_may_be_repeated(given):
    once = restarted(shard_of("a", "b", "d"), given)
    assert (dict(once.model.class_counts), once.renames) == ({"c": 2, "d": 1}, {"a": "c", "b": "c"})
    for again in (restarted(once, given), restarted(once, None)):
        assert once.changed and not again.changed and again.to_bytes() == once.to_bytes()


def test_later_renames_build_on_earlier_ones():
    shard = restarted(restarted(shard_of("a"), "a=b"), "b=c")
    assert shard.renames == {"a": "c", "b": "c"}
    shard = restarted(shard, "c=a")
    assert (shard.model.classes_, shard.renames) == (["a"], {"b": "a", "c": "a"})


@pytest.mark.parametrize(
    ("labels", "given", "classes"),
    [
        ([1, 2], "1=3", [2, 3]),
        ([1, 2], "1=2", [2]),
        (["01", "1"], "01=1", ["1"]),
        (["a", "b"], "a=3", ["3", "b"]),
        ([True, False], "true=yes", [False, "yes"]),
        (["a"], {"a": 3}, [3]),
        ([1], "1=NaN", ["NaN"]),
    ],
)
def test_the_new_name_has_the_type_of_the_classes(labels, given, classes):
    found = restarted(shard_of(*labels), given).model.classes_
    assert {(type(label), label) for label in found} == {(type(label), label) for label in classes}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (["a=b", "b=a"], "circle"),
        (["a=b", "a=c"], "two new names"),
        (["a"], "OLD=NEW"),
        (["=b"], "OLD=NEW"),
        ({"a": None}, "OLD=NEW"),
    ],
)
def test_wrong_renames(given, message):
    with pytest.raises(UsageError, match=message):
        Renames(given)


@pytest.mark.parametrize(("given", "message"), [("x=a", "still means 'b'"), ("a=c", "has become 'b'")])
def test_a_name_that_was_renamed_away_keeps_its_meaning(given, message):
    with pytest.raises(UsageError, match=message):
        restarted(restarted(shard_of("a", "x"), "a=b"), given)


def test_a_merge_that_the_model_refuses():
    shard = Shard(taught(streamnb.TAN(), stream(streamnb.TAN, 30)), {})
    with pytest.raises(UsageError, match="--rename-class cannot be applied to 'p'"):
        restarted(shard, "p=q")
    assert restarted(shard, "p=new").model.classes_ == ["new", "q", "r"]


def test_an_unknown_class_is_mentioned_once(caplog):
    renames = Renames(["a=b", "tpyo=b"])
    for shard in (shard_of(), shard_of("a")):
        renames.apply(shard)
    renames.warn_of_unknown_classes()
    renames.warn_of_unknown_classes()
    assert [("tpyo" in message) for message in caplog.messages] == [True]


@pytest.mark.parametrize(("saved", "old", "later"), [(1.0, "1", 1), (1, "1", 1.0), (True, "True", True)])
def test_any_spelling_of_a_number_or_a_bool_names_its_class(saved, old, later, caplog):
    renames = Renames(f"{old}=fraud")
    renames.apply(shard := shard_of(saved, "ok"))
    renames.warn_of_unknown_classes()
    assert (shard.model.classes_, caplog.text) == (["fraud", "ok"], "")
    assert LabelFilter(LabelSettings(), shard.renames, Spellings(shard.model, None)).admitted(later) == "fraud"
    assert not restarted(shard, f"{old}=fraud").changed
