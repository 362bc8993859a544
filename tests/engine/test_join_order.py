"""The order in which the join takes records, where their timestamps have none."""

import random

import pytest

from streamnb.consumers import ConsumerError
from streamnb.consumers.daemon import lane
from streamnb.consumers.records import Batch
from tests.engine.driver import EVENTS, LABELS, Driver

FRAUD = {"label": "fraud"}


def pairs(times, start=0):
    numbered = list(enumerate(times, start))
    return [(at, f"k{i}", {"v": i}) for i, at in numbered], [(at + 1, f"k{i}", FRAUD) for i, at in numbered]


@pytest.mark.parametrize(
    "times", [[*range(5), 9000, *range(5, 300)], [*range(150), *range(151)]], ids=["stray", "two runs"]
)
def test_timestamps_out_of_order_still_join(times):
    driver = Driver(*pairs(times), default_label="ok").finish(random.Random(0))
    assert dict(driver.model.class_counts) == {"fraud": 301}


@pytest.mark.parametrize("seed", range(4))
def test_with_jitter_a_backlog_replays_alike_and_knows_no_future(seed, monkeypatch):
    monkeypatch.setattr(lane, "LOOK_AHEAD_RECORDS", 25)
    rng = random.Random(seed)
    events = [(20 + i + rng.randint(-9, 9), f"k{i}", {"v": 1}) for i in range(200)]
    labels = [(at + rng.randint(0, 5), key, {"label": key}) for at, key, _ in events]
    whole, in_pieces = Driver(events, labels).finish(), Driver(events, labels).finish(rng, restarts=False)
    assert whole.answers == in_pieces.answers and whole.counted()["joined"] == 200
    labelled_at = {key: at for at, key, _ in labels}
    assert all(labelled_at[known] < events[offset][0] for offset, guess in whole.answers for known in guess[1])


def test_labels_for_events_that_came_after_their_wait_are_too_late():
    driver = Driver(*pairs([1000])).finish().produce(*pairs(range(100), start=1)).finish()
    assert driver.counted()["too_late"] == 100


def test_waits_end_in_step_with_a_backlog_of_a_run_that_has_no_end():
    driver = Driver(pairs(range(100))[0], default_label="ok")
    driver.read(EVENTS, 100)
    driver.work(final=False)
    assert [prediction for _, (prediction, _) in driver.answers] == [None] * 11 + ["ok"] * 89


def test_a_rebuilding_goes_past_the_goal_of_this_run():
    driver = Driver(*pairs(range(5))).finish().restart(lose_store=True)
    driver.held.offer([Batch(p, log, 5) for p, log in driver.logs.items()], {EVENTS: 2, LABELS: 2})
    driver.work()
    assert driver.live.is_ready()


def strict(count, **options):
    """So many events whose wait has ended."""
    events = pairs([i / 1000 for i in range(count)])[0]
    return Driver([*events, (50, "end", {"v": 1})], max_reject_share=0.5, **options).finish()


def test_late_labels_add_up_across_restarts():
    driver = strict(16).produce(labels=[(60, f"k{i}", FRAUD) for i in range(8)]).finish().restart()
    with pytest.raises(ConsumerError, match="16 of the last 16 labels"):
        driver.produce(labels=[(61, f"k{i}", FRAUD) for i in range(8, 16)]).finish()


def test_a_longer_wait_ends_the_stop_also_for_events_that_have_left_the_disk():
    driver = strict(9000).restart(label_wait=1000)
    assert "too_late" not in driver.produce(labels=[(60, f"k{i}", FRAUD) for i in range(20)]).finish().counted()


@pytest.mark.parametrize("body", [None, {"label": "ok"}])
def test_late_labels_that_would_have_changed_nothing_do_not_stop_it(body):
    driver = strict(30, default_label="ok").produce(labels=[(60, f"k{i}", body) for i in range(30)])
    assert "too_late" not in driver.finish().counted()


def test_labels_that_repeat_an_events_own_count_as_in_time():
    driver = strict(12).produce([(51, f"new{i}", {"v": 1} | FRAUD) for i in range(50)])
    labels = [(52, f"new{i}", FRAUD) for i in range(50)] + [(53, f"k{i}", FRAUD) for i in range(12)]
    assert driver.produce(labels=labels).finish().counted()["too_late"] == 12
