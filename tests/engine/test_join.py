"""The real late-label code: any way of fetching, and restarts at any point, with or without the store."""

import datetime
import json
import random

import pytest

import streamnb
from streamnb.consumers import DecoderUnavailable
from streamnb.consumers.engine.waiting import log
from streamnb.consumers.state.waiting import WaitingFolder
from tests.engine.driver import EVENTS, LABELS, WAIT, Driver
from tests.streams import assert_same, taught

A, B = {"label": "a"}, {"label": "b"}
LAST = (1000, "last", A)  # ends every wait


def story(rng, keys=70):
    events = [(20 + i, f"k{i % keys}", {"v": rng.random(), "word": f"w{i}"}) for i in range(150)]
    labels = [
        (at + rng.randint(-12, 14), key, rng.choice([A, A, B, {"label": None}, None]))
        for at, key, _ in events
        for _ in range(rng.randint(0, 3))
    ]
    return events, [*sorted(labels, key=lambda label: label[0]), LAST]


def near(labels, at, key):
    return [body and body["label"] for then, name, body in labels if name == key and abs(then - at) <= WAIT]


def with_last_labels(model, events, labels):
    for at, key, x in events:
        model.learn_one(x, [None, *near(labels, at, key)][-1] or "default", t=at)
    return model


def counts(driver):
    return dict(driver.model.class_counts)


@pytest.mark.parametrize("learn_when", ["label", "wait-ends"])
@pytest.mark.parametrize("half_life", [None, datetime.timedelta(seconds=50)])
@pytest.mark.parametrize("seed", range(12))
def test_each_event_is_learnt_with_its_last_label(seed, half_life, learn_when):
    rng = random.Random(seed)
    events, labels = story(rng, keys=[70, 2, 1][seed % 3])
    expected = with_last_labels(streamnb.NaiveBayes(half_life=half_life), events, labels)
    driver = Driver(
        events,
        labels,
        expected.clone(),
        default_label="default",
        learn_when=learn_when,
        max_waiting_bytes=10 ** (4 * (1 + seed % 2)),
    ).finish(rng)
    assert_same(driver.model, expected, [x for *_, x in events])
    assert driver.live.waiting() == (0, 1)


@pytest.mark.parametrize("seed", range(3))
def test_the_same_on_disk(seed, tmp_path):
    rng = random.Random(seed)
    events, labels = story(rng, keys=[70, 2, 1][seed])
    folder = WaitingFolder(tmp_path, None, "", 0)
    folder.wipe = lambda: folder.database.damage("the test says so")
    driver = Driver(events, labels, disk=folder, default_label="default").finish(rng)
    assert_same(driver.model, with_last_labels(streamnb.NaiveBayes(), events, labels), [x for *_, x in events])


@pytest.mark.parametrize("seed", range(8))
def test_labels_by_id_and_tombstones_by_key(seed):
    rng = random.Random(seed)
    events = [(20 + i, f"k{i % 3}", {"id": i % 2, "word": f"w{i}"}) for i in range(80)]
    bodies = [{"id": i, "label": label} for i in (0, 1) for label in "aab"] + [None]
    labels = [(at, f"k{rng.randrange(3)}", rng.choice(bodies)) for at in sorted(rng.sample(range(120), 60))]
    expected = streamnb.NaiveBayes()
    for at, key, x in events:
        own = [(t, b) for t, k, b in labels if abs(t - at) <= WAIT and (b["id"] == x["id"] if b else k == key)]
        expected.learn_one({"word": x["word"]}, own[-1][1]["label"] if own and own[-1][1] else "default")
    driver = Driver(events, [*labels, (1000, "", {"id": 9} | A)], id_field="id", default_label="default").finish(
        rng
    )
    assert_same(driver.model, expected, [{"word": x["word"]} for *_, x in events])


@pytest.mark.parametrize("seed", range(6))
def test_a_model_that_cannot_unlearn_exactly_has_each_event_once(seed):
    rng = random.Random(seed)
    events, labels = story(rng)
    driver = Driver(events, labels, streamnb.TAN()).finish(rng)
    assert sum(counts(driver).values()) == sum(
        [None, *near(labels, at, key)][-1] is not None for at, key, _ in events
    )


@pytest.mark.parametrize("make", [streamnb.BayesEnsemble, streamnb.TAN, lambda: streamnb.NaiveBayes(half_life=1e9)])
@pytest.mark.parametrize("learn_when", ["label", "wait-ends"])
def test_a_model_that_cannot_unlearn_exactly_still_takes_corrections(make, learn_when):
    events = [(0, f"k{i}", {"v": i % 2 + i / 1000}) for i in range(200)]
    labels = [(1, f"k{i}", A) for i in range(200)] + [(2, f"k{i}", B) for i in range(1, 200, 2)]
    driver = Driver(events, [*labels, LAST], make(), learn_when=learn_when).finish()
    assert driver.counted() == {"joined": 200, "corrected": 100}
    # Under a half-life in samples an event's age is unknown, so some of its weight may stay.
    assert counts(driver) == {"a": pytest.approx(100, abs=10 if make().half_life else 0), "b": pytest.approx(100)}
    assert [driver.model.predict_one({"v": v}) for v in (0.1, 1.1)] == ["a", "b"]


@pytest.mark.parametrize("seed", range(5))
def test_a_backlog_gives_the_same_predictions_however_it_is_fetched(seed):
    events, labels = story(random.Random(seed))
    whole = Driver(events, labels, default_label="default").finish()
    in_pieces = Driver(events, labels, default_label="default").finish(random.Random(seed), restarts=False)
    assert (in_pieces.answers, in_pieces.counted()) == (whole.answers, whole.counted())
    assert len(whole.answers) == len(events)


def test_no_prediction_knows_a_label_from_its_future():
    events = [(at, f"k{at}", {"v": 1}) for at in range(1, 6)]
    driver = Driver(events, [(at + 1, key, {"label": key}) for at, key, _ in events]).finish()
    assert [len(probabilities) for _, (_, probabilities) in driver.answers] == [0, 0, 1, 2, 3]


def test_what_is_counted_and_which_prediction_is_scored():
    events = [(0, None, {"v": 0, "label": "a"}), *((1, key, {"v": 1}) for key in "wxyz")]
    labels = [(2, "w", B), (2, "w", B), (3, "x", B), (4, "x", A), (5, "y", B), (6, "y", None), (7, "stray", B)]
    labels += [(8, None, B), (9, "z", {"wrong": "b"}), (99, "last", B)]
    driver = Driver(events, labels).finish()
    report = driver.monitor.report()
    assert driver.counted() == {"joined": 3, "corrected": 1, "withdrawn": 1, "expired": 2, "unmatched": 1}
    assert report["rejected_by_cause"] == {"bad_label": 1, "bad_id": 1}
    assert (report["scored"], report["accuracy"]) == (3, 0)
    expected = taught(streamnb.NaiveBayes(), [({"v": 0}, "a"), ({"v": 1}, "b"), ({"v": 1}, "a")])
    assert_same(driver.model, expected, [{"v": 1}])


def test_a_label_waits_for_its_event():
    driver = Driver(labels=[(1, "x", A), (2, "y", A)]).finish()
    assert driver.live.waiting() == (0, 2)
    assert driver.restart().produce([(5, "x", {"v": 1})]).finish().live.waiting() == (0, 1)
    assert driver.produce(labels=[LAST]).finish().counted() == {"joined": 1, "unmatched": 1}


def test_silence_confirms_the_prediction_that_was_made():
    seeded = taught(streamnb.NaiveBayes(), [({"c": "x"}, "a"), ({"c": "y"}, "b")])
    events = [(1, f"k{i}", {"c": "x"}) for i in range(5)]
    driver = Driver(events, [(2, f"k{i}", B) for i in range(1, 5)], seeded, silence_confirms=True).finish()
    assert driver.model.predict_one({"c": "x"}) == "b"
    driver.restart().produce(labels=[LAST]).finish()
    assert (counts(driver), driver.counted()) == ({"a": 2, "b": 5}, {"expired": 1, "confirmed": 1})
    assert driver.monitor.report()["accuracy"] == 1


@pytest.mark.parametrize("lose_store", [False, True])
def test_a_refused_label_stays_refused_after_a_restart(lose_store):
    driver = Driver([(0, "x", {"v": 1})], [(1, "x", {"label": 1}), (2, "x", {"label": "1"})]).finish()
    driver.restart(lose_store).produce(labels=[(3, "x", {"label": 2})])
    assert counts(driver.finish()) == {2: 1}


@pytest.mark.parametrize("lose_store", [False, True])
def test_an_event_from_the_future_is_corrected_after_a_restart(lose_store):
    model = streamnb.NaiveBayes(half_life=datetime.timedelta(seconds=100))
    driver = Driver([(0, "x", {"v": 1, "at": 2e9})], [(1, "x", A)], model, time_field="at").finish()
    driver.now += 500
    driver.restart(lose_store).produce(labels=[(2, "x", B)]).finish()
    assert (counts(driver), driver.rejects) == ({"b": pytest.approx(1)}, [])


@pytest.mark.parametrize("lose_store", [False, True])
def test_a_longer_wait_holds_for_those_that_wait_and_revives_none(lose_store):
    events = [(100, "gone", {"v": 1}), (112, "waits", {"v": 2}), (112, "far", {"v": 3})]
    driver = Driver(events, [(98, "far", A)], default_label="default").finish()
    assert counts(driver) == {"default": 1}
    driver.restart(lose_store, label_wait=100).produce(labels=[(150, "gone", B), (160, "waits", B), LAST])
    assert counts(driver.finish()) == {"default": 2, "b": 1}


@pytest.mark.parametrize("lose_store", [False, True])
def test_skipped_labels_teach_nothing_and_get_no_default(lose_store):
    events = [(0, key, {"v": 1}) for key in ("good", "bad", "silent")] + [(4, None, {"v": 1} | B)]
    driver = Driver(
        events,
        [(1, "good", A), (4, "good", B), (5, "bad", B)],
        default_label="default",
        skip="1970-01-01T00:00:03/1970-01-01T00:00:06",
    )
    assert driver.finish().monitor.report()["skipped_labels"] == 3
    driver.restart(lose_store, skip=None).produce(labels=[LAST])
    assert counts(driver.finish()) == {"a": 1, "default": 1}


@pytest.mark.parametrize("lose_store", [False, True])
def test_classes_keep_out_only_what_comes_while_they_are_given(lose_store):
    driver = Driver([(0, key, {"v": 1}) for key in "xy"], [(1, "x", {"label": "typo"})]).finish()
    driver.restart(lose_store, classes="a,b").produce(labels=[(2, "x", A), (3, "y", {"label": "typo"})]).finish()
    assert [reject.cause for reject in driver.rejects] == ["bad_label"]
    driver.restart(lose_store, classes=None).produce(labels=[(4, "y", B)])
    assert (counts(driver.finish()), driver.rejects) == ({"a": 1, "b": 1}, [])


def test_a_record_with_no_timestamp_is_rejected():
    driver = Driver([(-0.001, "x", {"v": 1})], [(-0.001, "x", A)]).finish()
    assert [reject.cause for reject in driver.rejects] == ["bad_time", "bad_time"]


def test_each_record_is_decoded_once_and_a_decoder_that_is_down_loses_nothing():
    decoded, failures = [], iter([False, True, False, True, False])

    def decode(data):
        if next(failures):
            raise DecoderUnavailable("down")
        decoded.append(data)
        return json.loads(data)

    driver = Driver([(0, "x", {"v": 1})], [(1, "x", A), (2, "x", B)], decoder=decode)
    for _ in range(2):
        with pytest.raises(DecoderUnavailable):
            driver.finish()
    assert (counts(driver.finish()), len(decoded)) == ({"b": 1}, 3)


def test_a_changed_decoder_is_named():
    driver = Driver([(0, "x", {"c": "one"}), (0, "y", {"c": "one"})], [(1, "x", A)], decoder=json.loads).finish()
    driver.restart(lose_store=True, decoder=lambda data: json.loads(data.replace(b"one", b"two")))
    assert "--decoder" in driver.produce(labels=[(2, "x", B)]).finish().rejects[0].detail
    assert counts(driver) == {"a": 1}


@pytest.mark.parametrize("wait", [WAIT, 2 * WAIT])
def test_a_repeated_key_costs_no_more_than_the_pairs_that_change(wait, monkeypatch):
    seen, decode = [], log.decode
    monkeypatch.setattr(log, "decode", lambda data: seen.append(1) or decode(data))

    def reads(size):
        driver = Driver(
            [(i / 100, "k", {"v": i}) for i in range(size)], [(5 + i / 100, "k", A) for i in range(size)]
        )
        driver.work()
        driver.checkpoint().restart(label_wait=wait).read(EVENTS, size)
        seen.clear()
        driver.read(LABELS, size)
        for _ in range(2 * size):
            driver.work(1)
        assert counts(driver) == {"a": size}
        return len(seen)

    assert reads(400) < 2.2 * reads(200)


def test_a_default_label_does_not_flatter_the_repeat_baseline():
    rng = random.Random(0)
    events = [(i / 50, f"k{i}", {"v": 1}) for i in range(3000)]
    labels = [(at + 0.1, key, A) for at, key, _ in events if rng.random() < 0.2]
    report = Driver(events, [*labels, LAST], default_label="ok").finish().monitor.report()
    assert report["repeat_baseline"] == pytest.approx(0.2**2 + 0.8**2, abs=0.03)


def test_a_label_that_was_rejected_stays_so_when_its_class_is_renamed():
    events = [(0, key, {"v": 1}) for key in "xyz"]
    labels = [(1, "x", A), (1, "y", {"label": "typo"}), (1, "z", {"label": "old"})]
    driver = Driver(events, labels, classes="a,b,old").finish()
    driver.restart(renames={"old": "b"}).live.shard.renames["typo"] = "a"
    driver.checkpoint().restart(lose_store=True).produce(labels=[(2, "y", B), (2, "z", A)])
    assert counts(driver.finish()) == {"a": 2, "b": 1}


def test_skip_reaches_labels_that_were_read_and_are_not_learnt_yet():
    events, labels = [(0, key, {"v": 1}) for key in "xy"], [(1, "x", A), (4, "x", B), (4, "y", B)]
    driver = Driver(events, labels, learn_when="wait-ends", default_label="default").finish()
    driver.restart(skip="1970-01-01T00:00:03/1970-01-01T00:00:06").produce(labels=[LAST])
    assert counts(driver.finish()) == {"a": 1}


def test_a_label_too_old_to_be_held_teaches_nothing_after_a_longer_wait():
    driver = Driver([(100, "x", {"v": 1})], default_label="default").finish().restart(label_wait=100)
    assert counts(driver.produce(labels=[(50, "x", A), LAST]).finish()) == {"default": 1}


def test_an_event_is_scored_once_although_a_default_follows_its_withdrawn_label():
    events = [(0, None, {"v": 1} | A), (1, "x", {"v": 1})]
    driver = Driver(events, [(2, "x", A), (3, "x", None), LAST], default_label="default").finish()
    assert (counts(driver), driver.monitor.report()["scored"]) == ({"a": 1, "default": 1}, 1)
