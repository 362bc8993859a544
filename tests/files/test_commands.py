"""The commands give their reader what it needs: options, the model, and a place for warnings."""

import json
from pathlib import Path

import pandas as pd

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
