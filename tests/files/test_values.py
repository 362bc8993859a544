"""Amounts and dates in a table are read as they are in JSON, with what only the table can tell."""

import datetime
import json
import pickle
from pathlib import Path

import pytest

import streamnb
from streamnb import _hosting
from streamnb.consumers.errors import UsageError
from tests.models.reading.test_written_values import SAVED
from tests.streams import taught


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["1.234 €", "7,50 €"], {}, [1234, "7,50 €"]),
        (["(1,234)", "(7.50)", "2,500"], {}, [-1234, "(7.50)", 2500]),
        (["€1,234"], {"decimal": ","}, [1.234]),
        (["$1,234"], {}, ["$1,234"]),
        (["1.234 €", "7,50 €"], {"has_amounts": False}, ["1.234 €", "7,50 €"]),
    ],
)
def test_the_column_tells_an_amounts_decimal_mark(read, cells, options, expected):
    rows = read("sum;label\n" + "".join(f"{cell};$1,000\n" for cell in cells), **options)
    assert rows == [{"sum": value, "label": "$1,000"} for value in expected]


@pytest.mark.parametrize("form", ['="{}"', '"=""{}"""', "\u200e{}", "\u202b{}\u202c"])
def test_a_cell_is_what_a_spreadsheet_shows(read, form):
    rows = [["sum", "code", "label"], ["-1.234", "7", "1"], ["7,50", "", "2"], ["NA", "12", "1"]] * 2
    plain, dressed = ("".join(";".join(map(f.format, row)) + "\n" for row in rows) for f in ("{}", form))
    assert read(dressed) == read(plain) and read(plain)[0]["sum"] == -1234


def test_a_wrapped_code_keeps_its_zeros_and_earlier_rules_keep_the_wrapper(read):
    assert read('code;label\n="007";="a"\n') == [{"code": "007", "label": "a"}]
    assert read('sum;label\n="7.50";a\n', has_amounts=False) == [{"sum": '="7.50"', "label": "a"}]


def test_an_amount_that_nothing_settles_stops(read):
    with pytest.raises(UsageError, match="'1.234 €' is ambiguous.*--decimal"):
        read("sum;label\n1.234 €;a\n980 €;b\n")


def test_a_saved_model_answers_a_table_as_it_did(cli):
    model = _hosting.empty_like(pickle.loads((SAVED / "CalibratedNB.pickle").read_bytes()))
    rows = [{"sum": "1.234€", "day": "1/2/24"}, {"sum": "7,50€", "day": "2/2/24"}]
    taught(model, [*zip(rows, "ab", strict=True)] * 3).save("old.snb")
    Path("a.csv").write_text("sum;day\n" + "".join(f"{row['sum']};{row['day']}\n" for row in rows))
    answers = [json.loads(line) for line in cli("predict", "old.snb", "a.csv").stdout.splitlines()]
    assert [answer["prediction"] for answer in answers] == ["a", "b"]
    for answer, row in zip(answers, rows, strict=True):
        assert answer["probabilities"] == pytest.approx(model.predict_proba_one(row), abs=1e-6)


def learnt_with_times(cli, times, status=0):
    Path("a.csv").write_text("x;when;label\n" + "".join(f"{i % 7};{t};{i % 2}\n" for i, t in enumerate(times)))
    done = cli("learn", "a.csv", "--time-field=when", "--half-life=3d", "--save=m.snb", status=status)
    return done.stderr if status else dict(streamnb.load("m.snb").class_counts)


HOURS = [datetime.datetime(2023, 3, 1) + datetime.timedelta(minutes=20 * i) for i in range(1000)]


@pytest.mark.parametrize(
    "form",
    ["%d/%m/%Y %H:%M", "%m/%d/%y %I:%M %p", "%d.%m.%Y %H:%M:%S", "%d/%b/%y %I:%M %p"]
    + ["%H:%M %d/%m/%Y", "%Y-%m-%d %a %H:%M", "%Y%m%d%H%M%S.000[0:GMT]"],
)
def test_a_time_field_is_read_in_the_order_that_the_file_shows(cli, form):
    expected = learnt_with_times(cli, HOURS)
    assert learnt_with_times(cli, [hour.strftime(form) for hour in HOURS]) == expected


@pytest.mark.parametrize(
    ("times", "cause"),
    [(["01/03/2023", "02/03/2023"], "no date shows"), (["13/03/2023", "03/14/2023"], "has the day first")],
)
def test_a_time_field_whose_order_is_open_stops(cli, times, cause):
    assert cause in learnt_with_times(cli, times, status=2)
    assert not Path("m.snb").exists()
