"""The view that notebooks show."""

import re
from xml.etree import ElementTree

import pytest

from streamnb import MultinomialNB, NaiveBayes


def rows_of(explanation):
    table = ElementTree.fromstring(explanation._repr_html_())
    return {row[0].text: row[1:] for row in table.iter("tr")}


def bar(cells):
    """Its length: below zero if it points to the rival."""
    return sum(
        sign * float(re.search(r"width:([\d.]+)em", div.get("style"))[1])
        for sign, cell in zip((-1, 1), cells[-2:], strict=True)
        for div in cell
    )


def test_the_figures_and_the_side_that_each_row_favours():
    model = NaiveBayes()
    for _ in range(3):
        model.learn_one({"text": "win cash now", "via": "sms"}, "spam")
        model.learn_one({"text": "see you now", "via": "app"}, "ham")
    explanation = model.explain_one({"text": "win cash", "via": "app"})
    rows = rows_of(explanation)
    assert [cell.text for cell in rows[None]] == ["spam", "ham", "← ham", "spam →"]
    assert float(rows["via"][1].text) == pytest.approx(explanation.evidence["via"]["ham"], abs=1e-3)
    assert bar(rows["text"]) == 8 == 2 * bar(rows["win"])
    assert -8 < bar(rows["via"]) < 0
    assert bar(rows["log prior"]) == 0


def test_users_text_stays_text():
    model, tag = NaiveBayes(), "<script>alert(1)</script>"
    model.learn_one({tag: [f"{tag}&"]}, tag)
    model.learn_one({tag: ["b"]}, '"&')
    explanation = model.explain_one({tag: [f"{tag}&"]})
    assert "<script" not in explanation._repr_html_()
    assert {tag, f"{tag}&"} <= rows_of(explanation).keys()


def test_fields_that_gave_no_evidence_are_listed_in_both_views():
    model = NaiveBayes()
    model.learn_one({"via": "sms"}, "spam")
    model.learn_one({"via": "app"}, "ham")
    explanation = model.explain_one({"via": "app", "<b>": 1})
    note = "no evidence: <b> (the model has no such field)"
    assert str(explanation).splitlines()[-1] == note
    assert ElementTree.fromstring(explanation._repr_html_())[-1].text == note


def test_no_class_one_class_and_an_impossible_class():
    model = MultinomialNB(alpha=0)
    assert "nothing yet" in model.explain_one({"a": 1})._repr_html_()
    model.learn_one({"a": 1}, "x")
    assert [cell.text for cell in rows_of(model.explain_one({"a": 1}))["probability"]] == ["1.000"]
    model.learn_one({"b": 1}, "y")
    assert bar(rows_of(model.explain_one({"a": 1}))["a"]) == 8
