"""A lone stray time moves no clock: neither that of the waits, nor that of a half-life."""

import datetime
import random

import pytest

import streamnb
from tests.engine.driver import Driver
from tests.simulation.deployment import Deployment

YEAR = 365 * 86_400
FRAUD = {"label": "fraud"}
# The driver's clock is at 1e9 seconds, which is 31 years after these records.
strays = pytest.mark.parametrize("stray", [3 * YEAR, 1e9 - 5, 1e9 + 3600, 1e9 + 5 * YEAR], ids=str)


def events(first, last):
    return [(100 + i / 100, f"k{i}", {"v": i}) for i in range(first, last)]


@strays
@pytest.mark.parametrize("place", [0, 150, 300])
@pytest.mark.parametrize("topic", ["events", "labels"])
def test_labels_still_join_after_one(stray, place, topic):
    backlog = {"events": events(0, 300), "labels": [(at, key + "?", FRAUD) for at, key, _ in events(0, 300)]}
    backlog[topic].insert(place, (stray, "stray", {"v": 1} if topic == "events" else FRAUD))
    driver = Driver(**backlog, default_label="ok").finish(random.Random(0))
    driver.restart(lose_store=place == 150).produce(labels=[(105, key, FRAUD) for _, key, _ in events(0, 300)])
    assert dict(driver.finish().model.class_counts) == {"fraud": 300}


@strays
@pytest.mark.parametrize("lose_store", [False, True])
def test_a_stray_event_waits_with_its_neighbours(stray, lose_store):
    driver = Driver([*events(0, 5), (stray, "stray", {"v": 1}), *events(5, 10)]).finish().restart(lose_store)
    driver.produce(labels=[(101, "stray", FRAUD), (200, "end", None)]).finish()
    assert (dict(driver.model.class_counts), driver.live.waiting()[0]) == ({"fraud": 1}, 0)


@pytest.mark.parametrize("at_once", [False, True])
def test_a_stream_that_has_really_moved_on_ends_the_waits(at_once):
    driver = Driver(events(0, 5), default_label="ok").finish()
    for i in range(2):
        driver.produce([(3 * YEAR + i, f"later{i}", {"v": 1})])
        if not at_once:
            driver.finish().restart()
    assert driver.finish().model.class_counts["ok"] >= 5


@pytest.mark.parametrize("years", [2, 40])
@pytest.mark.parametrize("place", [0, 150, 300])
@pytest.mark.parametrize("time_field", [None, "at"])
def test_a_half_life_fades_nothing_for_one(tmp_path, years, place, time_field):
    def weight(times):
        deployment = Deployment(tmp_path / str(len(times)), 1, time_field=time_field)
        for key, seconds in enumerate(times):
            body = {"v": key, "label": "ok"} | ({"at": 1_699_000_000 + seconds} if time_field else {})
            deployment.send("events", key, body, 0 if time_field else seconds)
        deployment.run(streamnb.NaiveBayes(half_life=datetime.timedelta(hours=1)))
        return deployment.saved().model.class_counts["ok"]

    times = [i - 5 * YEAR for i in range(300)]
    assert weight([*times[:place], (years - 5) * YEAR, *times[place:]]) == pytest.approx(weight(times) + 1, abs=0.1)
