"""The commands give their reader what it needs: options, the model, and a place for warnings."""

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


def test_a_files_warning_is_in_the_log_and_the_report(cli):
    ROWS.to_csv("rows.csv", index=False)
    done = cli("learn", "rows.csv", "--json")
    (warning,) = json.loads(done.stdout)["warnings"]
    assert "2 rows have 'NA'" in warning and done.stderr.count(warning) == 1


@pytest.mark.parametrize("model", ["naive", "ensemble"])
def test_predicting_text_where_numbers_were_learnt_is_warned_of(cli, model):
    rows = [{"n": i, "code": f"{i}", "shop_id": i, "fine": i, "label": i % 2} for i in range(4)]
    Path("old").write_text(json.dumps(rows))
    Path("new").write_text(json.dumps({"n": "1", "code": 1, "shop_id": 1, "fine": 1.5}))
    cli("learn", "old", "--save", "m", "--model", model)
    assert not cli("predict", "m", "old").stderr
    text, numbers = cli("predict", "m", "new").stderr.splitlines()
    assert "text where the model has learnt numbers" in text and text.endswith(": 'n'")
    assert "numbers where the model has learnt text" in numbers and numbers.endswith(": 'code'")


@pytest.mark.parametrize("save", ["to_csv", "to_parquet", "to_json"])
def test_an_option_that_names_no_field_is_warned_of(cli, save):
    rows = ROWS.assign(label=list("aabb"), key=range(4), note="x")
    getattr(rows, save)("rows", **({"orient": "records"} if save == "to_json" else {}))

    def warnings(*options):
        return json.loads(cli("learn", "rows", "--json", *options).stdout)["warnings"]

    assert not warnings("--id-field=key", "--feature=h*=lognormal", "--feature=note=ignore", "--feature=key=ignore")
    assert ["'kee' for --id-field" in text for text in warnings("--id-field=kee")] == [True]
    assert ["'noet=ignore' has had no effect" in text for text in warnings("--feature=noet=ignore")] == [True]


def test_a_label_under_its_type_is_told_its_path(cli):
    Path("rows").write_text('{"Item": {"n": {"N": "1"}, "label": {"S": "a"}}}')
    assert "'Item.label.S'" in cli("learn", "rows", status=2).stderr
    assert "use --label 'Item.label.S'" in cli("learn", "rows", "--label=Item.label", status=2).stderr
