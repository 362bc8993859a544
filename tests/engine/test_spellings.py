"""Labels that differ only in padding, Unicode form or case are one class."""

import json
from pathlib import Path

import pytest

import streamnb
from streamnb import NaiveBayes
from streamnb._hosting import merged
from streamnb.consumers.spellings import Spellings, shared_spellings
from tests.streams import taught


def model_of(*labels):
    return taught(NaiveBayes(), [({"x": 1}, label) for label in labels])


def learn(cli, labels, *options):
    """The report and the saved classes. The label `Fuel` comes between the given ones."""
    rows = [row for label in labels for row in ({"shop": "a", "label": label}, {"shop": "b", "label": "Fuel"})]
    Path("a.jsonl").write_text("".join(json.dumps({"at": i} | row) + "\n" for i, row in enumerate(rows)))
    report = json.loads(cli("learn", "a.jsonl", "--save=m.snb", "--json", "--time-field=at", *options).stdout)
    return report, {label: n for label, n in streamnb.load("m.snb").class_counts.items() if label != "Fuel"}


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["rent", "Rent \0", "\u00a0Rent", "RENT\u200b", ["Rent"]], {"Rent": 5}),
        (["Cafe\u0301", "Café", "ＣＡＦÉ"], {"Café": 3}),
        (["Kırtasiye", "KIRTASİYE", "Kırtasiye"], {"Kırtasiye": 3}),
        ([1, "1", " 1", "2", 2, "2.5", 2.5], {1: 3, "2": 2, "2.5": 2}),
        (["Eating  out", "eating out", "Eating out"], {"Eating out": 3}),
        (["Aa", "AA", " AA", "b1", "B1", 7], {"Aa": 1, "AA": 2, "b1": 1, "B1": 1, 7: 1}),
        (["Rent", [], ["Rent", "Tax"], [["Rent"]], "Rent"], {"Rent": 2}),
    ],
)
def test_one_class_is_spelt_as_most_samples_do(cli, labels, classes):
    assert learn(cli, labels)[1] == classes


@pytest.mark.parametrize("options", [[], ["--model=ensemble"], ["--label-delay=300"]])
def test_the_scores_follow_a_late_majority(cli, options):
    options = [*options, "--positive=RENT"]
    clean, _ = learn(cli, ["Rent"] * 1000, *options)
    report, classes = learn(cli, ["rent"] * 400 + ["Rent"] * 600, *options)
    assert classes == {"Rent": 1000}
    assert report["focus"] == clean["focus"] and report["focus"]["class"] == "Rent"
    assert report["accuracy"] == clean["accuracy"] and report["classes"] == clean["classes"]
    assert report["warnings"] == clean["warnings"]


def test_classes_gives_the_spelling_and_can_keep_two_apart(cli):
    assert learn(cli, ["rent", "rent ", "Rent"], "--classes=RENT,Fuel")[1] == {"RENT": 3}
    report, classes = learn(cli, ["may", "May ", "MAY", "may"], "--classes=May,may,Fuel")
    assert classes == {"may": 2, "May": 1} and report["rejected_by_cause"] == {"bad_label": 1}


def test_a_saved_model_keeps_its_classes(cli):
    model_of("rent ", "Tax", "Tax", "tax").save("old.snb")
    labels = ["Rent"] * 5 + ["tax", "TAX"]
    assert learn(cli, labels, "--load=old.snb")[1] == {"rent ": 6, "Tax": 3, "tax": 2}
    assert learn(cli, labels, "--load=old.snb", "--classes=RENT,tax,Fuel")[1] == {"rent ": 6, "Tax": 2, "tax": 3}


@pytest.mark.parametrize("options", [[], ["--classes=1,2,Fuel"]])
def test_a_label_with_the_text_of_a_class_is_that_class(cli, options):
    model_of(1, "2").save("old.snb")
    assert learn(cli, ["1", 2, 1, "2"], "--load=old.snb", *options)[1] == {1: 3, "2": 3}


def test_a_default_label_is_the_class_that_it_spells(cli):
    options = ["--default-label=rent", "--label-wait=1s", "--classes=Rent,Fuel"]
    assert learn(cli, [None, "RENT", None, None], *options)[1].keys() == {"Rent"}


def test_a_class_that_fills_max_classes_takes_its_other_spellings(cli):
    assert learn(cli, ["Rent", "rent", "Rent"], "--param=max_classes=2")[1] == {"Rent": 3}


def test_workers_that_began_a_class_apart_join_it():
    ours, theirs = model_of("rent", "tax", "Tax", "may"), model_of("Rent", "Rent", "TAX", "May")
    view = model_of("rent")
    spellings = Spellings(view, None)
    view._become(merged([ours, theirs], NaiveBayes(), shared_spellings([ours, theirs], ["May", "may"])))
    assert dict(view.class_counts) == {"Rent": 3, "tax": 1, "Tax": 1, "TAX": 1, "may": 1, "May": 1}
    assert spellings.follow([ours]) == {"rent": "Rent"}
    assert spellings.class_of("rent", True) in ours.class_counts and len(ours.class_counts) == 4


def test_labels_without_end_take_bounded_room():
    model = model_of("Rent")
    spellings = Spellings(model, None)
    first = spellings.class_of("order 0", True)
    for i in range(1, 21_000):
        spellings.class_of(f"order {i}", True)
    assert not spellings.settle([])
    assert spellings.class_of("ORDER 0", True) != first and spellings.class_of("RENT", True) == "Rent"
