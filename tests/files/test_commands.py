"""The commands give their reader what it needs: options and the model."""

import json
from pathlib import Path

import pandas as pd
import pytest

ROWS = pd.DataFrame({"height": [1.5, 2.5, 8.0, 9.0], "kind": list("uvuv"), "label": ["NA", "NA", "EU", "EU"]})


def test_parquet_and_a_headerless_table_teach_and_are_answered_alike(cli):
    ROWS.to_parquet("rows.parquet")
    ROWS.to_csv("rows.csv", header=False, index=False)
    as_table = "rows.csv", "--columns", "height, kind, label", "--missing", ""
    cli("learn", "rows.parquet", "--save", "one")
    cli("learn", *as_table, "--save", "other")
    assert Path("one").read_bytes() == Path("other").read_bytes()
    by_parquet, by_table = cli("predict", "one", "rows.parquet"), cli("predict", "one", *as_table)
    assert [json.loads(line)["prediction"] for line in by_parquet.stdout.splitlines()] == ROWS["label"].tolist()
    assert by_parquet.stdout == by_table.stdout and not by_parquet.stderr + by_table.stderr
    refused = cli("predict", "one", "rows.csv", status=2)
    assert "--columns" in refused.stderr and not refused.stdout


@pytest.mark.parametrize("model", ["naive", "calibrated", "ensemble"])
def test_predicting_text_where_numbers_were_learnt_stops(cli, model):
    rows = pd.DataFrame({"weight": [i + 0.5 for i in range(12)], "kind": list("uv" * 6), "label": list("ab" * 6)})
    rows.to_csv("old", index=False)
    rows.assign(weight="heavy").to_csv("new", index=False)
    rows.assign(weight=["heavy", *rows["weight"][1:]]).to_csv("stray", index=False)
    cli("learn", "old", "--save", "m", "--model", model)
    assert not cli("predict", "m", "stray").stderr
    refused = cli("predict", "m", "new", status=2)
    assert "text in 'weight', where the model has learnt numbers" in refused.stderr and not refused.stdout


def test_an_answer_lists_the_fields_that_the_model_does_not_know(cli):
    Path("old").write_text('{"age": 1, "user": {"city": "Oslo"}, "sent_at": "2025-01-01", "label": "a"}')
    Path("new").write_text(
        '{"AGE": 2, "Sent_At": "2025-01-02", "label": "a"}\n{"aeg": 2, "user": {"town": "Oslo"}}'
    )
    cli("learn", "old", "--save=m")
    answers = map(json.loads, cli("predict", "m", "new").stdout.splitlines())
    assert [answer.get("unknown_fields") for answer in answers] == [None, ["aeg", "user.town"]]


@pytest.mark.parametrize("save", ["to_csv", "to_parquet", "to_json"])
def test_an_option_that_misnames_a_field_stops(cli, save):
    rows = ROWS.assign(label=list("aabb"), key=range(4), note="x")
    getattr(rows, save)("rows", **({"orient": "records"} if save == "to_json" else {}))
    cli(
        "learn",
        "rows",
        "--id-field=key",
        "--feature=h*=lognormal",
        "--feature=note=ignore",
        "--feature=debug=ignore",
    )
    assert "'kee'; name one with --id-field" in cli("learn", "rows", "--id-field=kee", status=2).stderr
    if save != "to_json":
        assert (
            "'noet' for --feature; it has 'note'" in cli("learn", "rows", "--feature=noet=ignore", status=2).stderr
        )


def test_a_label_under_its_type_is_told_its_path(cli):
    Path("rows").write_text('{"Item": {"n": {"N": "1"}, "label": {"S": "a"}}}')
    assert "'Item.label.S'" in cli("learn", "rows", status=2).stderr
    assert "use --label 'Item.label.S'" in cli("learn", "rows", "--label=Item.label", status=2).stderr


def test_an_id_in_a_table_comes_back_as_it_is_spelt(cli):
    Path("ids").write_text("ref,v,label\n1.10,1,a\n1.1,2,b\n12e3,1,a\n007,2,b\n9,1,a\n")
    cli("learn", "ids", "--id-field=ref", "--save=m", "--answers=given")
    for answers in (Path("given").read_text(), cli("predict", "m", "ids").stdout):
        assert [json.loads(line)["event_id"] for line in answers.splitlines()] == ["1.10", "1.1", "12e3", "007", 9]


def test_a_vector_that_tells_the_classes_apart_is_no_leak(cli, tmp_path):
    rows = [{"v": [i % 2 + i % 7 / 100, i % 5], "verdict": "ny"[i % 2], "label": i % 2} for i in range(300)]
    (tmp_path / "v.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (warning,) = json.loads(cli("learn", "v.jsonl", "--feature=v=vector", "--json").stdout)["warnings"]
    assert "'verdict' gives the label away" in warning
