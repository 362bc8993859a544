"""Following a table, in files."""

import base64
import datetime
import json
from pathlib import Path

import pytest

import streamnb
from streamnb.consumers import Consumer
from tests.events.tables import assert_follows, captured, change, history

ROW = {"id": 1, "amount": 12.5, "country": "FR", "label": "ok"}


@pytest.fixture
def learn(cli):
    def run(changes, *options, status=0):
        Path("changes.jsonl").write_text("".join(json.dumps(each) + "\n" for each in changes))
        usual = "--model=naive", "--envelope=debezium", "--save=m.snb", "--json"
        return cli("learn", "changes.jsonl", *usual, *options, status=status)

    return run


def values(steps, **options):
    changes, table = history(steps, **options)
    return [value for _, value in changes], table


@pytest.mark.parametrize("seed", range(3))
def test_the_model_equals_one_learnt_from_the_table(learn, seed):
    changes, table = values(500, seed=seed)
    done = learn(changes)
    report = json.loads(done.stdout)
    assert (report["rejected"], report["skipped"]) == (0, changes.count(None))
    assert "unlearn" not in done.stderr
    assert_follows(streamnb.load("m.snb"), table)


def test_a_calibrated_model_follows_the_table_in_its_counts(learn):
    changes, table = values(500)
    assert "unlearn" not in learn(changes, "--model=calibrated").stderr
    labels = [row["label"] for row in table if row["label"]]
    assert dict(streamnb.load("m.snb").class_counts) == {label: labels.count(label) for label in labels}


def test_a_forgetting_model_unlearns_a_row_at_its_own_age(learn):
    changes, table = values(500)
    learn(changes, "--half-life=2d", "--time-field=at")
    assert_follows(streamnb.load("m.snb"), table, "at", half_life=2 * 86400)


def test_rows_that_are_rejected_stay_out_as_they_would_offline(learn):
    changes, table = values(500, labels=("ok", "fraud", None, "typo", ["ok", "fraud"]))
    report = json.loads(learn(changes, "--classes=ok,fraud").stdout)
    assert list(report["rejected_by_cause"]) == ["bad_label"]
    assert_follows(streamnb.load("m.snb"), [row for row in table if row["label"] in ("ok", "fraud")])


def test_captured_changes_with_their_schema(learn):
    capture = captured()
    learn([value and json.loads(value) for _, value in capture["wrapped"]])
    assert_follows(streamnb.load("m.snb"), capture["table"])


def test_a_label_that_comes_by_an_update_is_learnt_and_scored_once(learn):
    bare, other = ROW | {"label": None}, ROW | {"id": 2, "label": "fraud"}
    changes = [change("r", after=other), change("c", after=bare), change("u", bare, ROW)]
    report = json.loads(learn([*changes, change("u", ROW, ROW | {"amount": 1})]).stdout)
    assert (report["learned"], report["scored"], report["accuracy"]) == (2, 1, 0)


def test_a_model_that_cannot_unlearn_exactly_follows_the_table_too(learn):
    bare, relabelled = ROW | {"label": None}, ROW | {"label": "fraud"}
    changes = [
        change("c", after=bare),
        change("u", bare, ROW),
        change("u", ROW, relabelled),
        change("c", after=ROW | {"id": 2}),
        change("d", ROW | {"id": 2}),
    ]
    learn(changes, "--model=tan")
    assert dict(streamnb.load("m.snb").class_counts) == {"fraud": 1}


def test_a_row_from_before_the_start_is_announced_and_its_new_form_is_learnt(learn):
    changes = [
        change("c", after=ROW),
        change("u", ROW | {"id": 2, "label": "old"}, ROW | {"id": 2, "label": "new"}),
    ]
    assert "start from a snapshot" in learn(changes).stderr
    assert dict(streamnb.load("m.snb").class_counts) == {"ok": 1, "new": 1}


@pytest.mark.parametrize(
    ("broken", "named"),
    [
        (change("u", None, ROW), "REPLICA IDENTITY FULL"),
        (change("u", None, ROW, "mysql"), "binlog_row_image=FULL"),
        (change("d", {"id": 1}, connector="other"), "REPLICA IDENTITY FULL"),
        (change("d", {"id": 1, "amount": 0.0, "country": "", "label": None}), "REPLICA IDENTITY FULL"),
        (change("d", ROW | {"country": "__debezium_unavailable_value"}), "REPLICA IDENTITY FULL"),
        (change("t"), "truncated"),
    ],
)
def test_a_change_that_cannot_be_followed_stops_the_run(learn, broken, named):
    assert named in learn([change("c", after=ROW), broken], status=1).stderr
    assert not Path("m.snb").exists()


def test_a_row_that_really_is_blank_is_no_gap(learn):
    blank = {"id": 2, "amount": 0, "country": None, "label": 0}
    learn([change("c", after=ROW), change("c", after=blank), change("d", blank)])
    assert dict(streamnb.load("m.snb").class_counts) == {"ok": 1}


def test_a_large_value_that_did_not_change_is_taken_from_before(learn):
    other, after = ROW | {"id": 2}, ROW | {"country": "__debezium_unavailable_value", "label": "fraud"}
    learn([change("c", after=other), change("c", after=ROW), change("u", ROW, after)])
    assert_follows(streamnb.load("m.snb"), [other, ROW | {"label": "fraud"}])


def test_other_records_are_skipped_or_rejected(learn):
    others = [change("m"), {"schema": None, "payload": None}, change("x"), change("c"), ROW, change("c", after=[1])]
    report = json.loads(learn([change("c", after=json.dumps(ROW), connector="mongodb")] * 2 + others).stdout)
    assert (report["learned"], report["skipped"]) == (2, 2)
    assert report["rejected_by_cause"] == {"bad_envelope": 3, "not_an_object": 1}


def test_decimals_that_lack_their_schema_stop_the_run(learn):
    rows = [
        ROW | {"code": f"AB{i:02}", "amount": base64.b64encode((997 * i).to_bytes(2)).decode()} for i in range(30)
    ]
    changes = [change("c", after=row) for row in rows]
    said = learn(changes, status=1).stderr
    assert "'amount' has decimals in base64" in said and "decimal.handling.mode=double" in said
    assert json.loads(learn(changes, "--feature=amount=categorical").stdout)["learned"] == 30


UNAVAILABLE = "__debezium_unavailable_value"


@pytest.mark.parametrize(
    "sent",
    [{"scan": form} for form in (UNAVAILABLE, base64.b64encode(UNAVAILABLE.encode()).decode(), [UNAVAILABLE])]
    + [{}],
    ids=["clob", "blob", "array", "generated"],
)
def test_a_column_that_changes_lack_must_be_ignored_and_then_does_no_harm(learn, sent):
    rows = [ROW | {"id": number, "amount": number} for number in (1, 2, 3)]
    relabelled = rows[0] | {"label": "fraud"}
    changes = [change("r", after=row | {"scan": "long text"}, connector="oracle") for row in rows]
    changes += [
        change("u", rows[0] | sent, relabelled | sent, "oracle"),
        change("d", rows[1] | sent, None, "oracle"),
    ]
    said = learn(changes, status=1).stderr
    assert "--feature scan=ignore" in said and "SUPPLEMENTAL" not in said
    learn(changes, "--feature=scan=ignore")
    assert_follows(streamnb.load("m.snb"), [relabelled, rows[2]], features={"scan": "ignore"})


def snapshot(*marks, table="payments"):
    return [change("r", after=ROW | {"id": i}, snapshot=mark, table=table) for i, mark in enumerate(marks)]


@pytest.mark.parametrize(
    "changes",
    [
        snapshot("first", "true", "first"),
        snapshot("first_in_data_collection", "true", "first_in_data_collection"),
        snapshot("first", "last", "incremental"),
        [change("c", after=ROW, table="payments"), *snapshot("true")],
    ],
)
def test_a_second_snapshot_stops_the_run(learn, changes):
    assert "another snapshot" in learn(changes, status=1).stderr


def test_each_table_of_a_topic_has_its_own_snapshot(learn):
    changes = snapshot("first", "last_in_data_collection") + snapshot("first_in_data_collection", "last", table="b")
    assert json.loads(learn(changes).stdout)["learned"] == 4


def test_rows_nested_to_any_depth_are_rejected_and_the_rest_goes_on(cli):
    lines = [json.dumps(change("c", after={"label": "ok", "x": 1}))] * 50
    for depth in range(800, 1000, 4):
        row = '{"label": "ok", "x": ' + "[" * depth + "]" * depth + "}"
        lines.append(f'{{"op": "u", "before": {row}, "after": {row}}}')
        lines.append(f'{{"op": "c", "after": {row.replace("ok", "")}}}')
    Path("deep.jsonl").write_text("\n".join(lines))
    report = json.loads(cli("learn", "deep.jsonl", "--envelope=debezium", "--json").stdout)
    assert report["learned"] == 50 and report["rejected"] >= 50


def test_only_new_rows_are_predicted(learn, cli):
    changes, _ = values(60)
    learn(changes)
    lines = cli("predict", "m.snb", "changes.jsonl", "--envelope=debezium").stdout.splitlines()
    assert len(lines) == sum(each["op"] in "cr" for each in changes if each)


@pytest.mark.parametrize(
    ("settings", "options", "named"),
    [
        ({}, {"label_topic": "labels", "label_wait": "1h"}, "--label-topic"),
        ({}, {"skip": ["2025-01-01/2025-01-02"]}, "--skip"),
        ({"half_life": datetime.timedelta(hours=1)}, {}, "--time-field"),
    ],
)
def test_options_that_would_lose_track_of_the_rows_are_refused(settings, options, named, tmp_path):
    place = {"bootstrap_servers": "127.0.0.1:1", "topic": "t", "state_dir": tmp_path}
    with pytest.raises(ValueError, match=f"(?=.*debezium).*{named}"):
        Consumer(streamnb.NaiveBayes(**settings), envelope="debezium", **place, **options)


def test_delayed_labels_are_refused(learn):
    assert "--label-delay" in learn(values(30)[0], "--label-delay=5", status=2).stderr
