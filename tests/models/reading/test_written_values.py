"""Values as people write them: amounts, dates, glued strings, and lists of names and values."""

import pickle
import random
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

from streamnb import TAN, BayesEnsemble, CalibratedNB, InvalidSample, NaiveBayes, _hosting
from tests.models.reading.test_events import read
from tests.streams import taught

SAVED = Path(__file__).parents[2] / "upgrades/saved/0.2.0/pickles"
each_model = pytest.mark.parametrize("kind", [NaiveBayes, CalibratedNB, BayesEnsemble, TAN])


@pytest.mark.parametrize(
    ("number", "spellings"),
    [
        (7.25, ["7.25", " 7.25 ", "+7.25", "7,25", "$7.25", "7,25 €", "7,25\u00a0€", "€ 7,25", "£7.25", "7.25%"]),
        (7.25, ["USD 7.25", "7.25 GBP", "CHF7.25", "R$ 7,25", "US$7.25", "7,25 zł", "kr. 7,25", "7.25e0"]),
        (-7.25, ["-7.25", "−7.25", "-$7.25", "$-7.25", "- $7.25", "(7.25)", "($7.25)", "$(7.25)", "$ (7.25)"]),
        (-7.25, ["7.25-", "7,25- €", "7,25 €-", "-7,25 EUR", "(7,25 €)", "7.25 DR", "7.25Dr", "$7.25-"]),
        (
            7.25,
            ["R 7.25", "R7.25", "R\u00a07,25", "K 7.25", "Q 7.25", "KSh 7.25", "S/ 7.25", "Bs. 7,25", "TZS 7.25"],
        ),
        (-7250, ["-R 7250", "R -7 250", "R-7,250.00", "(R7 250,00)", "-N 7,250.00"]),
        (-7.25, ["'-7.25", "'-$7.25", "－７．２５", "-７.２５円"]),
        (-7.25, ["\u200e-7.25", "\u200f\u200e-7.25\u00a0\u200f₪", "-\u200b7.25", '="-7.25"', '="(7,25 €)"']),
        (1234.5, ["1,234.50", "1.234,50", "1 234,50", "1\u202f234,50 €", "1'234.50", "$1,234.50", "Rs. 1,234.5"]),
        (1234, ["$1,234", "£1,234", "1 234", "1234円", "1.234,- €", "¥1,234", "1,234円", "1234.0"]),
        (1234567, ["1,234,567", "1.234.567", "₹12,34,567", "Rp 1.234.567"]),
        (1.234, ["1.234", "$1.234", "1,2340"]),
        (0.125, ["0,125", ".125", "$.125", "1.25e-1"]),
    ],
)
def test_amounts_are_numbers(number, spellings):
    assert {text: read({"f": text}) for text in spellings} == {text: {"f": number} for text in spellings}
    assert {read({"f": text}, features={"f": "gaussian"})["f"] for text in spellings} == {number}


@pytest.mark.parametrize(
    "text",
    ["02139", "12e45", "1.2.3", "10.100.200.250", "18-25", "5+", "(5", "-5-", "$", "INV 1234", "5 kg", "1,23,4"]
    + ["1.5e999", "9" * 200, "B12", "3/4", "out 2", "jan24", "2024-04", "13/13/2024", "1.2.24", "555-0100"]
    + ["R2", "R-12", "R1.2", "Q1", "P 3", "L2.10", "K21.00", "V 1.25", "12.50 R"]
    + ["MONZO 07/03/2023", "07/03/2023 SUNOCO", "Sam 07/03/2023", "16:05 Tue", "20231307[0]", '="007"'],
)
def test_what_only_looks_like_a_number_or_a_date_stays_text(text):
    assert isinstance(read({"f": text})["f"], list)


def test_an_id_is_one_token_whatever_it_looks_like():
    x = {"a_id": "4.10", "b_id": "12-10-24", "c_id": "AB.CD*12", "d_id": "9007199254740993"}
    assert read(x) == {key: [value.lower()] for key, value in x.items()}


def test_a_credit_differs_from_an_unmarked_amount():
    samples = [({"sum": f"{9 + i % 7}.50{' CR' * (i % 4 == 0)}"}, i % 4 == 0) for i in range(40)]
    model = taught(CalibratedNB(), samples)
    assert [model.predict_one({"sum": text}) for text in ("11.20 CR", "11.20")] == [True, False]


def test_an_ambiguous_number_is_compared_only_with_its_like():
    assert read({"a": "1,234", "b": "-2.500 €"}) == {"a.#,###": 1234, "b.#.###": -2500}
    model = taught(NaiveBayes(), [({"a": f"{n},{100 + i}"}, n) for i in range(9) for n in (2, 8)])
    assert [model.predict_one({"a": text}) for text in ("2,900", "7,100")] == [2, 8]
    assert not model.explain_one({"a": "7,100"}).unused
    assert not model.explain_one({"a": 7100}).evidence and not model.explain_one({"a": 7.1}).evidence
    with pytest.raises(InvalidSample, match="'1,234' is ambiguous: 1234 or 1.234"):
        read({"a": "1,234"}, features={"a": "lognormal"})


@pytest.mark.parametrize(
    "text",
    ["07 Mar 2023", "7-MAR-23", "07MAR2023", "Mar 7, 2023", "March 7th, 2023", "7 March", "Mar 7", "Mar 2023"]
    + ["07/03/2023", "3/27/23", "27.03.2023", "27.03.23", "27-03-2023", "2023/3/7", "2023.03.07", "2023年3月7日"]
    + ["07/Mar/23 4:05 PM", "3/7/2023 16:05:09", "3/7/2023, 4:05:09\u202fPM", "07/Mar/2023:16:05:09 +0100"]
    + ["Tue, 07 Mar 2023 16:05:09 GMT", "Tue Mar  7 16:05:09 UTC 2023", "Tuesday, March 7, 2023 at 4pm"]
    + ["7. März 2023", "7 de marzo de 2023", "7 févr. 2023", "2023-03-07 4:05 PM", "2023-Mar-07", "7 Sept 2023"]
    + ["2023-03-07 Tue", "07/03/2023 (Tuesday)", "7 Mar 2023, Tue", "2023/03/07(火)", "2023年3月7日（火） 16:05"]
    + ["2023年3月7日 星期二", "2023. 3. 7. (화)", "Di, 07.03.2023", "mardi 7 mars 2023", "2023-03-07 16:05 Tue"]
    + ["16:05 07/03/2023", "4:05 PM, Mar 7, 2023", "16:05:09 UTC 2023-03-07", "16:05 Sept 7 2023"]
    + ["2023-03-07 16:05:09 Europe/Paris", "2023-03-07T16:05:09-03:00 America/Sao_Paulo"]
    + ["3/7/2023 4:05 PM Pacific Standard Time", "20230307160509.000[-5:EST]", "20230307160509[+5.5:IST]"]
    + ["\u200e3/\u200e7/\u200e2023", '="07/03/2023"'],
)
def test_dates_are_no_evidence(text):
    assert read({"f": text, "list": [text], "n": 1}) == {"n": 1}


@pytest.mark.parametrize(
    "key",
    [
        "Wertstellung",
        "Bokföringsdag",
        "取引日",
        "Date",
        "Datum",
        "date_posted",
        "TRANDATE",
        "Buchungstag",
        "createdAt",
        "date_id",
    ],
)
def test_digits_are_a_date_only_under_a_key_that_names_one(key):
    for value in (20230307, 20230307.0, "20230307", "20230307160509", "7.3.23", "2023-03"):
        assert read({key: value, "n": 1}) == {"n": 1}
    assert read({key: 20231307}) and read({"total": 20230307}) == {"total": 20230307}


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("PAGEMILL.NET*K2X9", ["k2x9", "net", "pagemill"]),
        ("https://a.shop.example/cart?item=77", ["77", "cart", "example", "https", "item", "shop"]),
        ("ann@firm.example", ["ann", "example", "firm"]),
        ("CABCO-QWERTYUI", ["cabco", "qwertyui"]),
        ("inv_2291", ["2291", "inv"]),
        ("MEGAMART40412", ["megamart"]),
        *[(text, []) for text in ("Self-employed", "NOT_FOUND", "c3711", "10.0.0.1", "C++")],
        ("0e8f1a52-7c1d-4b7e-9a55-2f0d6c3b9e41", []),
    ],
)
def test_the_parts_of_a_glued_string_count_too(text, parts):
    model = taught(NaiveBayes(), [({"f": text, "list": [text]}, "a")])
    for found in model.explain_one({"f": text, "list": [text]}).tokens.values():
        assert sorted(found) == sorted([*parts, text.lower()])


@each_model
@pytest.mark.parametrize("form", ["{}.COM*{}", "https://{}.example/{}", "{1}@{0}.example"])
def test_a_new_reference_does_not_hide_the_payee(kind, form):
    rng, payees = random.Random(0), ["PAGEMILL", "CABCO", "SONGBIRD"]
    samples = [({"from": form.format(p, f"{rng.getrandbits(32):X}")}, p) for p in rng.choices(payees, k=60)]
    model = taught(kind(), samples[:45])
    assert [model.predict_one(x) for x, _ in samples[45:]] == [y for _, y in samples[45:]]


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        ([{"id": 71, "value": True}, {"id": 72.0, "value": 3}], {"f.71": ["true"], "f.72": 3}),
        ([{"name": "plan", "value": "gold"}, {"key": "sum", "value": "$5"}], {"f.plan": ["gold"], "f.sum": 5}),
        ([{"Key": "env", "Value": ["a", "b"]}, {"id": "x", "value": None}], {"f.env": ["a", "b"]}),
        ([{"name": "size", "value": 4, "unit": "cm"}], {"f.size": 4, "f.unit": ["cm"]}),
        ([{"value": 1}, {"id": None, "value": 3}], {"f.value": 2}),
        ({"name": "a", "value": 1}, {"f.name": ["a"], "f.value": 1}),
    ],
)
def test_a_list_of_names_and_values_has_a_field_for_each_name(items, expected):
    assert read({"f": items}) == expected


def test_reasons_name_the_fields_that_the_model_made():
    def event(plan, total):
        return {"custom": [{"id": 7, "value": plan}], "total": total}

    model = taught(NaiveBayes(), [(event("gold", f"2,10{i}"), "a") for i in range(3)])
    taught(model, [(event("free", f"8,10{i}"), "b") for i in range(3)])
    reasons = _hosting.reasons_for(model, event("gold", "2,200"), {"a": 1, "b": 0}, "a", 5)
    assert {reason["field"]: reason["value"] for reason in reasons} == {"custom.7": "gold", "total.#,###": "2,200"}
    assert not model.explain_one(event("gold", "2,200")).unused


ROWS = [
    {"sum": f"({i}.50)", "Date": 20230301 + i, "on": f"{i} Mar 2023", "to": f"u{i}@x.example", "code": i % 3}
    for i in range(1, 20)
]


@each_model
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("names", [list(ROWS[0]), ["Date", "code"], ["to", "code"]])
def test_a_frame_is_read_as_its_rows_are(kind, frame, names):
    rows, labels = [{name: row[name] for name in names} for row in ROWS], [i % 2 for i in range(len(ROWS))]
    model = kind()
    model.learn_many(frame(rows), labels)
    assert model.to_bytes() == taught(kind(), zip(rows, labels, strict=True)).to_bytes()


def test_a_model_of_version_2_reads_as_it_did():
    model = _hosting.empty_like(pickle.loads((SAVED / "NaiveBayes.pickle").read_bytes()))
    x = {"a": "-$7.25", "b": "07/03/2023", "Date": 20230307, "c": "x.y*z1", "d": [{"id": 1, "value": "v"}]}
    explanation = taught(model, [(x, "p"), (x | {"Date": 20230308}, "q")]).explain_one(x)
    assert {path: list(tokens) for path, tokens in explanation.tokens.items()} == {
        "a": ["-$7.25"],
        "b": ["07/03/2023"],
        "c": ["x.y*z1"],
        "d.id": ["1"],
        "d.value": ["v"],
    }
    assert "Date" in explanation.evidence


@pytest.mark.parametrize(("zone", "offset"), [("-5:EST", "-5:00"), ("5.5:IST", "+5:30"), ("+5.45", "+5:45")])
def test_an_ofx_time_has_its_offset(zone, offset):
    assert _hosting.date_in(f"20230307160509[{zone}]", True).offset == offset
