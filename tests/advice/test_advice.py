"""Each warning comes when it is due, and a sound stream gets none."""

import json
import random

import pytest

from streamnb import CategoricalNB, NaiveBayes
from streamnb._hosting import ServedModel
from streamnb.consumers.events.options import FormatOptions
from streamnb.consumers.events.reader import topic_reader
from streamnb.consumers.events.reserved_fields import ReservedFields
from streamnb.consumers.monitoring.advice import Advisor
from streamnb.consumers.monitoring.warnings import Warnings
from streamnb.consumers.pipeline.offline import OfflineOptions, OfflineRun
from streamnb.consumers.pipeline.step import Step
from streamnb.consumers.records import Batch, Partition
from tests.pipeline.driver import WAIT, Driver


def advice(events, model=None, to_the_end=True, **options):
    """The warnings that stand after these events."""
    served, fields, labels = ServedModel(model or NaiveBayes()), ReservedFields(), OfflineOptions(**options)
    run, warnings = OfflineRun(Step(served, topic_reader(fields, FormatOptions())), labels), Warnings()
    advisor, learned = Advisor(served.model, fields, warnings, labels), 0
    records = [(i, None, json.dumps(event).encode(), 0, None) for i, event in enumerate(events)]
    for end in range(100, len(records) + 100, 100):
        outcome = run.learn(Batch(Partition("t", 0), records[end - 100 : end], end))
        learned += outcome.learned
        advisor.watch(outcome)
        advisor.review(end, learned, force=to_the_end and end >= len(records), waiting=run.waiting)
    return warnings.current()


def labelled(labels):
    return [{"v": i * 7 % 11, "label": label} for i, label in enumerate(labels)]


def test_labels_that_are_held_back_are_not_missed():
    assert not advice(labelled("ab" * 1000), label_delay="3000")


@pytest.mark.parametrize(
    ("usual", "typo"),
    [
        ("fraud", "fruad"),
        ("spam", "spamm"),
        ("ham", "hm"),
        ("billing", "biling"),
        ("refund", "rfeunt"),
        ("not_ok", "not-ok"),
    ],
)
def test_a_typo_is_named_as_soon_as_it_comes(usual, typo):
    labels = [usual, "other"] * 550 + [typo]
    (warning,) = advice(labelled(labels), to_the_end=False)
    assert f"--rename-class '{typo}={usual}'" in warning
    assert not advice(labelled(labels), classes=f"{usual},{typo},other")
    assert not advice(labelled(labels + [typo] * 200))


@pytest.mark.parametrize(
    ("usual", "rare"),
    [
        ("ham", "spam"),
        ("valid", "invalid"),
        ("normal", "abnormal"),
        ("class_1", "class_2"),
        ("type a", "type b"),
        ("<=50K", ">50K"),
        ("en", "es"),
        ("AB+", "AB-"),
        (100, 101),
        (1, -1),
    ],
)
def test_a_rare_class_that_is_meant_is_not(usual, rare):
    assert not advice(labelled([usual] * 500 + [rare] * 3))


@pytest.mark.parametrize("sound_labels", [0, 4200])
def test_ids_as_labels_are_blamed_and_no_field(sound_labels):
    labels = ["a", "b"] * (sound_labels // 2) + [f"order-{i}" for i in range(1100)]
    (warning,) = advice(labelled(labels), to_the_end=False)
    assert "filled max_classes=1000" in warning and "look like ids" in warning


def test_classes_that_fill_a_limit_chosen_for_them():
    assert not advice(labelled("abc" * 100), NaiveBayes(max_classes=3))


def test_a_few_numbers_among_texts_are_no_leak():
    events = [{"title": f"film {i % 7}", "label": i % 2} for i in range(400)]
    assert not advice([*events, {"title": 1917, "label": 0}, {"title": 21, "label": 1}])
    assert not advice([*events, {"rare": 1.5, "label": 0}, {"rare": 9.5, "label": 1}])


def test_a_number_leaks_only_if_it_tells_all_classes_apart():
    rng = random.Random(0)
    labels = rng.choices(range(10), k=1000)
    assert not advice({"v": rng.gauss(100 * (y == 0), 1), "label": y} for y in labels)
    (warning,) = advice({"v": rng.gauss(100 * y, 1), "label": y} for y in labels)
    assert "'v' gives the label away" in warning


def amounts(make):
    rng = random.Random(0)
    return [make(rng.randrange(10, 100_000)) | {"label": rng.choice("ab")} for _ in range(400)]


@pytest.mark.parametrize(
    ("make", "path"),
    [
        (lambda n: {"cents": str(n)}, "cents"),
        (lambda n: {"age": str(n % 70)}, "age"),
        (lambda n: {"sum": {"$numberLong": str(-n)}}, "sum.$numberLong"),
        (lambda n: {"Item": {"sum": {"N": str(n)}}}, "Item.sum.N"),
        (lambda n: {"lines": [{"cents": str(n)}]}, "lines.cents"),
        (lambda n: {"sum": {"$numberDecimal": f"{n}.25"}}, "sum.$numberDecimal"),
    ],
)
def test_numbers_in_strings_name_the_feature_to_give(make, path):
    (warning,) = advice(amounts(make))
    assert f"--feature '{path}=gaussian'" in warning
    for model in (NaiveBayes(features={path: "gaussian"}), NaiveBayes(features={"*": "categorical"})):
        assert not advice(amounts(make), model)


@pytest.mark.parametrize(
    "make",
    [
        lambda n: {"status": str(200 + n % 20)},
        lambda n: {"zip": f"{n:05}"},
        lambda n: {"userId": str(n)},
        lambda n: {"user_id": {"N": str(n)}},
        lambda n: {"sent": {"$date": {"$numberLong": str(1_700_000_000_000 + n)}}},
        lambda n: {"title": str(n) if n % 2 else "a word"},
    ],
)
def test_codes_ids_and_times_in_strings_stay_quiet(make):
    assert not advice(amounts(make))


def test_a_model_of_categories_is_not_told_to_read_numbers():
    assert not advice(amounts(lambda n: {"cents": str(n)}), CategoricalNB())


def test_a_restored_warning_stays_until_its_check_finds_it_no_more():
    model, boards = NaiveBayes(), [Warnings(), Warnings()]
    model.learn_many([{}] * 101, ["spam"] * 100 + ["spma"])
    first, second = (Advisor(model, ReservedFields(), board) for board in boards)
    first.review(101, 101)
    second.restore(json.loads(json.dumps(first.state())))
    assert len(boards[1].current()) == 1 and boards[1].current() == boards[0].current()
    model.unlearn_one({}, "spma")
    second.review(1, 1)
    assert not boards[1].current()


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
    assert "no label in the first 1500 events" in late(["another key"], later=[2 * WAIT])
    assert "only one class, 'ok', so far; do the others'" in late([], later=[2 * WAIT], default_label="ok")


def test_one_class_is_expected_until_the_defaults_are_due():
    reported = [f"k{i}" for i in range(1100)]
    assert "see --default-label" in late(reported)
    assert "one class" not in late(reported, default_label="ok")
