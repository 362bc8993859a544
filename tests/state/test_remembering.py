"""A restart, or a restore from a backup, need not repeat what the state remembers."""

import pytest

import streamnb
from streamnb.consumers import ConsumerError
from streamnb.consumers.options import iso_time
from tests.simulation.deployment import LATE, WORKERS, Deployment, payments
from tests.simulation.traffic import START, WAIT

both_stores = pytest.mark.parametrize("store", [{}, WORKERS], ids=["directory", "topic"])
RULES = LATE | {"label": "y", "id_field": "n", "time_field": "at", "default_label": "ok", "classes": "ok,fraud"}


def send(deployment, first):
    for number, event, label in payments(20, first):
        deployment.send("events", number, event | {"n": number, "at": START + number})
        if label == "fraud":
            deployment.send("labels", number, {"n": number, "y": label}, number + 1)
    deployment.send("labels", first + 19, {"n": first + 19, "y": "typo"}, first + 20)


@both_stores
@pytest.mark.parametrize("restores", [False, True])
def test_naming_nothing_again_is_like_naming_everything(tmp_path, store, restores):
    def saved_after(name, model, **again):
        deployment = Deployment(tmp_path / name, **store)
        send(deployment, 0)
        deployment.run(streamnb.GaussianNB(var_smoothing=0.5), **RULES)
        if restores:
            (tmp_path / "backup").write_bytes(deployment.saved().to_bytes())
            (tmp_path / name / "new").mkdir()
            place = {"state_topic": "new", "group": "new"} if store else {"state_dir": tmp_path / name / "new"}
            deployment.options |= place | {"load": tmp_path / "backup"}
        send(deployment, 10 * WAIT)
        assert deployment.run(model, **again)["rejected"] == 1
        return deployment.saved()

    named, unnamed = saved_after("a", streamnb.GaussianNB(var_smoothing=0.5), **RULES), saved_after("b", None)
    assert (type(unnamed.model), unnamed.model.var_smoothing) == (streamnb.GaussianNB, 0.5)
    assert unnamed.identity == named.identity
    assert unnamed.model.class_counts == named.model.class_counts
    assert sum(named.model.class_counts.values()) == 20


@both_stores
@pytest.mark.parametrize(
    "change",
    [{"label": "label"}, {"id_field": "m"}, {"default_label": "fraud"}, {"learn_when": "label"}, {"label_wait": 1}],
    ids=str,
)
def test_what_is_named_differently_is_refused(tmp_path, store, change):
    deployment = Deployment(tmp_path, **store)
    deployment.run(**RULES)
    (name,) = change
    with pytest.raises(ConsumerError, match=f"--{name.replace('_', '-')} was"):
        deployment.run(**change)


@both_stores
def test_a_change_is_remembered_too(tmp_path, store):
    deployment = Deployment(tmp_path, **store)
    runs = [(None, LATE), (streamnb.NaiveBayes(alpha=3), {"label_wait": 2 * WAIT}), (None, {})]
    for second, (model, options) in enumerate(runs):
        deployment.send("events", second, {"v": 1})
        assert deployment.run(model, **options)["events"] == 1
    assert (deployment.saved().model.alpha, deployment.saved().identity["label_wait"]) == (3, 2 * WAIT)


@both_stores
@pytest.mark.parametrize(
    ("rule", "dropped"),
    [
        ({"classes": "a"}, {"classes": "*"}),
        ({"skip": f"{iso_time(START)}/{iso_time(START + 9)}"}, {"skip": "none"}),
    ],
)
def test_classes_and_skipped_spans_hold_until_they_are_dropped(tmp_path, store, rule, dropped):
    deployment, learnt = Deployment(tmp_path, **store), []
    for second, options in enumerate([rule, {}, dropped, {}]):
        deployment.send("events", second, {"v": 1, "label": "b"})
        learnt.append(deployment.run(**options)["learned"])
    assert learnt == [0, 0, 1, 1]


def test_the_latest_shard_is_found_behind_many_other_records(tmp_path):
    deployment = Deployment(tmp_path, **WORKERS)
    deployment.run(label="y")
    for _ in range(100):
        deployment.cluster.append("state", 0, b"claim/0", b"claimed")
    assert deployment.start().options.label == "y"


@pytest.mark.parametrize("silence", [{"default_label": "ok"}, {"silence_confirms": True}], ids=str)
@pytest.mark.parametrize(("learn_when", "learnt"), [(None, 0), ("label", 1)])
def test_where_silence_teaches_a_label_waits_its_turn(tmp_path, silence, learn_when, learnt):
    deployment = Deployment(tmp_path, **LATE, **silence)
    deployment.run(learn_when=learn_when)
    deployment.send("events", 0, {"v": 1})
    deployment.send("labels", 0, {"label": "fraud"}, 1)
    assert deployment.run()["learned"] == learnt
