"""Each warning comes when it is due, and a sound stream gets none."""

import random

import pytest

from streamnb import CalibratedNB, NaiveBayes
from streamnb.consumers.monitoring.monitor import SECTION
from streamnb.consumers.outcome import Outcome
from streamnb.consumers.sections import pack, unpack
from tests.engine.driver import WAIT, Driver
from tests.web.site import Site


def advice(events, model=None):
    """The warnings that stand after these events."""
    monitor = Site(model).feed(events).monitor
    monitor.review()
    return monitor.warnings.current()


def labelled(labels):
    return [{"v": i * 7 % 11, "label": label} for i, label in enumerate(labels)]


def test_labels_that_do_not_come_are_missed_until_one_does():
    site = Site().feed([{"v": 1}] * 999 + ["rejected"])
    assert not site.monitor.warnings.current()
    assert site.feed([{"v": 1}]).monitor.warnings.current() == [
        "no label has come at 'label', so nothing is learnt"
    ]
    assert not site.feed(labelled("a")).monitor.warnings.current()


def test_events_that_still_wait_are_not_missed():
    monitor = Site().monitor
    monitor.events = 5000
    monitor.note_waiting(4500, 0)
    monitor.add(Outcome())
    assert not monitor.warnings.current()


def test_ids_as_labels_put_no_blame_on_a_field():
    assert not advice(labelled(f"order-{i}" for i in range(900)))


def test_a_few_numbers_among_texts_are_no_leak():
    events = [{"title": f"film {i % 7}", "label": i % 2} for i in range(400)]
    assert not advice([*events, {"title": 1917, "label": 0}, {"title": 21, "label": 1}])
    assert not advice([*events, {"rare": 1.5, "label": 0}, {"rare": 9.5, "label": 1}])


@pytest.mark.parametrize("kind", [NaiveBayes, CalibratedNB])
def test_a_number_leaks_only_if_it_tells_all_classes_apart(kind):
    rng = random.Random(0)
    labels = rng.choices(range(5), k=1000)
    assert not advice(({"v": rng.gauss(100 * (y == 0), 1), "label": y} for y in labels), kind())
    (warning,) = advice(({"v": rng.gauss(100 * y, 1), "label": y} for y in labels), kind())
    assert "'v' gives the label away" in warning


def test_a_feature_that_names_no_field_is_told():
    (warning,) = advice(labelled("ab" * 10), NaiveBayes(features={"w": "ignore", "v*": "gaussian"}))
    assert "--feature 'w=ignore' has had no effect" in warning


def test_a_restored_warning_stays_while_it_holds():
    first = Site().feed(labelled("a" * 1000))
    second = Site(first.model)
    second.monitor.restore(0, first.monitor.sections(0))
    (warning,) = second.feed(labelled("a")).monitor.warnings.current()
    assert warning.startswith("only one class, 'a'")
    assert not second.feed(labelled("b")).monitor.warnings.current()


def test_of_what_an_earlier_release_warned_of_only_what_can_pass_comes_back():
    monitor = Site().monitor
    scores, _ = unpack(monitor.sections(0)[SECTION])
    saved = [["classes", "typo", "spma", "may be a typo"], ["fields", "leak", "v", "gives the label away"]]
    monitor.restore(0, {SECTION: pack([scores, saved])})
    assert monitor.warnings.current() == ["gives the label away"]


def late(labels, later=(), **options):
    """The warnings once 1,500 events have come within one wait, and then those at the `later` seconds."""
    seconds = [i / 1000 for i in range(1500)] + list(later)
    events = [(second, f"k{i}", {"v": i % 7}) for i, second in enumerate(seconds)]
    driver = Driver(events, [(2, key, {"label": "fraud"}) for key in labels], **options).finish()
    return " ".join(driver.monitor.warnings.current())


@pytest.mark.parametrize("options", [{}, {"default_label": "ok"}, {"learn_when": "wait-ends"}])
def test_events_that_wait_for_their_labels_are_not_missed(options):
    assert not late([], **options)


def test_a_wait_that_ends_with_no_label_is():
    assert "no label has come at 'label' within --label-wait" in late(["another key"], later=[2 * WAIT])
    assert "only one class, 'ok', so far; do the others'" in late([], later=[2 * WAIT], default_label="ok")


def test_one_class_is_expected_until_the_defaults_are_due():
    reported = [f"k{i}" for i in range(1100)]
    assert "--default-label gives the other" in late(reported)
    assert "one class" not in late(reported, default_label="ok", learn_when="wait-ends")
