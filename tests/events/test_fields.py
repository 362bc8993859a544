"""Finding the label, and reading the time."""

import datetime
import json
import random
from pathlib import Path

import pytest

import streamnb
from streamnb.consumers.errors import Rejected
from streamnb.consumers.events.reserved_fields import has_path, peek, take
from streamnb.consumers.events.times import TimeColumn


@pytest.mark.parametrize(
    ("event", "rest"),
    [
        ({"a.b.c": 1}, {}),
        ({"a": {"b.c": 1, "x": 2}}, {"a": {"x": 2}}),
        ({"a.b": {"c": 1}}, {}),
        ({"a": {"b": {"x": 2}}, "a.b": {"c": 1}}, {"a": {"b": {"x": 2}}}),
        ({"a": {"b": {"c": 1}}, "a.b": {"c": 2}}, {"a.b": {"c": 2}}),
    ],
)
def test_any_key_on_a_path_may_have_dots(event, rest):
    assert (has_path(event, "a.b.c"), has_path(event, "a.b.d"), peek(event, "a.b.c")) == (True, False, 1)
    assert (take(event, "a.b.c"), event) == (1, rest)


@pytest.mark.parametrize(
    ("value", "moment"),
    [
        ("1712121212345", "2024-04-03T05:13:32.345"),
        (" 1712121212 ", "2024-04-03T05:13:32"),
        ("1712121212.5", "2024-04-03T05:13:32.5"),
        ("1.712121212e+18", "2024-04-03T05:13:32"),
        (1712121212345678, "2024-04-03T05:13:32.345678"),
        (20250115, "2025-01-15"),
        (20250115.0, "2025-01-15"),
        ("20250115", "2025-01-15"),
        (202501151230, "2025-01-15T12:30"),
        ("20250115123045", "2025-01-15T12:30:45"),
        ("2025-01-15t12:30:45z", "2025-01-15T12:30:45"),
        ("2016-12-31T23:59:60Z", "2017-01-01"),
        ("2016-12-31 15:59:60.5-08:00", "2017-01-01T00:00:00.5"),
        ("20161231T235960Z", "2017-01-01"),
        ("20250115123045500", "2025-01-15T12:30:45.5"),
        ("2025-01-15 12:30:45.5 UTC", "2025-01-15T12:30:45.5"),
        ("2025-01-15T13:30:45+01:00[Europe/Paris]", "2025-01-15T12:30:45"),
        ("2025-01-15T24:00:00Z", "2025-01-16"),
        (datetime.date(1970, 8, 23), "1970-08-23"),
        (86400, "1970-01-02"),
        ("15 Jan 2025", "2025-01-15"),
        ("02.01.2025 12:30", "2025-01-02T12:30"),
        ("1/15/25 12:30 AM", "2025-01-15T00:30"),
        ("02/02/2025", "2025-02-02"),
        ("Wed, 15 Jan 2025 13:30:45 +0100", "2025-01-15T12:30:45"),
        ("Jan 15, 2025 4:30 PM GMT-8", "2025-01-16T00:30"),
    ],
)
def test_spellings_of_a_time(value, moment):
    expected = datetime.datetime.fromisoformat(moment).replace(tzinfo=datetime.UTC).timestamp()
    assert TimeColumn().seconds(value) == pytest.approx(expected, abs=1e-5, rel=0)


@pytest.mark.parametrize(
    "value",
    [
        None,
        "",
        "soon",
        "1e999",
        "15 Jan",
        "31 Feb 2025",
        "15 Jan 2025 12:30 CST",
        "2025-01-15T12:30:61Z",
        "2025-01-15T24:30",
        "2025-01-15T12:30[Europe/Paris]",
        [1],
        10**400,
    ],
)
def test_what_is_no_time_is_rejected(value):
    with pytest.raises(Rejected, match="the time must be"):
        TimeColumn().seconds(value)


def test_a_date_that_can_be_read_both_ways_is_rejected():
    with pytest.raises(Rejected, match="'01/02/2025' is ambiguous"):
        TimeColumn().seconds("01/02/2025")


def test_a_counter_is_no_date_and_a_wrong_date_is_no_counter():
    counter, dates = TimeColumn(), TimeColumn()
    assert [counter.seconds(value) for value in (20_249_999, 20_250_115)] == [20_249_999, 20_250_115]
    dates.seconds(20250115)
    with pytest.raises(Rejected):
        dates.seconds(20250230)


HOURS = [1_350_000_000 + 3600 * i for i in range(1200)]  # from 2012
FUTURE = 7_000_000_000


def learn(cli, times, *options):
    Path("a.jsonl").write_text("".join(json.dumps({"x": 1, "at": t, "label": "ok"}) + "\n" for t in times))
    done = cli("learn", "a.jsonl", "--time-field=at", "--half-life=7d", "--save=m.snb", "--json", *options)
    return json.loads(done.stdout)["rejected_by_cause"], streamnb.load("m.snb").class_counts["ok"]


@pytest.mark.parametrize(
    ("strays", "options"),
    [
        ({0: FUTURE}, []),
        ({499: "9999-12-31"}, []),
        ({1200: FUTURE}, []),
        (dict.fromkeys(range(0, 1200, 3), FUTURE), []),
        ({700: "2021-01-01"}, []),
        ({998: "2021-01-01"}, []),
        ({1200: "2013-06-01"}, []),
        ({700: "2012-12-10"}, ["--half-life=1d"]),
        ({700: FUTURE}, ["--label-delay=1d"]),
    ],
)
def test_a_row_dated_far_ahead_is_rejected_and_costs_nothing(cli, strays, options):
    times = list(HOURS)
    for row, time in strays.items():
        times.insert(row, time)
    assert learn(cli, times, *options) == ({"bad_time": len(strays)}, learn(cli, HOURS, *options)[1])


def test_a_loaded_model_is_safe_from_a_file_of_one_such_row(cli):
    learn(cli, HOURS)
    Path("a.jsonl").write_text(json.dumps({"x": 1, "at": FUTURE, "label": "ok"}))
    assert "far ahead" in cli("learn", "a.jsonl", "--time-field=at", "--load=m.snb", status=2).stderr


@pytest.mark.parametrize(
    "times",
    [
        HOURS + [t + 300_000_000 for t in HOURS[:3]],
        random.Random(0).sample([t * 30 - 29 * HOURS[0] for t in HOURS], len(HOURS)),
        HOURS[::-1],
        [FUTURE + 7 * 86400 * i for i in range(600)],
    ],
    ids=["a long pause", "shuffled", "newest first", "all in the future"],
)
def test_times_that_the_file_bears_out_are_kept(cli, times):
    assert learn(cli, times)[0] == {}
