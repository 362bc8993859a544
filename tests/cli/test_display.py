"""What the commands print for people."""

import json
from pathlib import Path

from streamnb.consumers.cli.display import counted


def test_one_is_singular():
    assert [counted(1, "event"), counted(1200, "event")] == ["1 event", "1,200 events"]
    assert [counted(1, "class", "classes"), counted(0, "class", "classes")] == ["1 class", "0 classes"]


def test_a_rule_is_reported_only_by_what_is_known(cli):
    Path("rows.csv").write_text("size,label\n1,small\n900,large\n2,small\n800,large\n")
    cli("learn", "rows.csv", "--save", "model.snb")
    Path("more.csv").write_text("size,label\n1,small\n850,\n")
    rule = ["--load", "model.snb", "--positive", "large", "--threshold", 0.5]
    assert "acted on 50.0%\n" in cli("learn", "more.csv", *rule).stdout
    assert "acted on 50.0%: precision 100.0%, recall 100.0%\n" in cli("learn", "rows.csv", *rule).stdout


def test_a_lognormal_fields_statistics_say_that_they_are_of_the_logarithm(cli):
    Path("rows.csv").write_text("size,label\n1,small\n900,large\n")
    for kind in ("lognormal", "gaussian"):
        cli("learn", "rows.csv", "--feature", f"size={kind}", "--save", "model.snb")
        assert ("logarithm" in cli("inspect", "model.snb").stdout) == (kind == "lognormal")


def test_json_can_be_asked_for_by_its_variable(cli, monkeypatch):
    Path("rows.csv").write_text("size,label\n1,small\n900,large\n")
    monkeypatch.setenv("STREAMNB_JSON", "true")
    assert json.loads(cli("learn", "rows.csv").stdout)["learned"] == 2
