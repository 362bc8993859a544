"""What a saved report holds."""

import json
import random
import re
from pathlib import Path

import pytest


@pytest.mark.parametrize("command", ["learn", "compare"])
def test_a_report_holds_no_part_of_a_rejected_row(cli, command):
    rows = [json.dumps({"v": i % 2, "label": "ab"[i % 2]}) for i in range(60)]
    rows[40:40] = ['"secret"', '["secret"]', '{"v": "secret', '{"v": 1, "label": {"secret": 1}}']
    rows[50:50] = ['{"v": 1, "label": "secret"}', '{"secret": 1e200, "label": "a"}']
    Path("secret").mkdir()
    Path("secret/rows.jsonl").write_text("\n".join(rows))
    assert "'secret'" in cli(command, "secret/rows.jsonl", "--classes", "a,b", "--report", "r.html").stderr
    page = Path("r.html").read_text()
    assert '"rows.jsonl, line 41"' in page and "secret" not in page


def test_events_from_before_there_was_a_model_are_not_in_the_acted_share(cli):
    Path("rows.csv").write_text("v,label\n" + "x,a\ny,b\n" * 100)
    reports = json.loads(cli("compare", "rows.csv", "--threshold", 0, "--label-delay", 100, "--json").stdout)
    assert [report["acted"]["share"] for report in reports] == pytest.approx([1, 1, 1], abs=0.03)


def saved(path="r.html"):
    return json.loads(re.search('id="saved">(.*?)</script>', Path(path).read_text())[1])


@pytest.mark.parametrize("model", ["naive", "calibrated"])
@pytest.mark.parametrize("first", [[], ["--positive", 1], ["--positive", 1, "--budget", 0.05], ["--budget", 0.5]])
def test_a_threshold_in_the_table_does_what_the_table_says(cli, model, first):
    rng = random.Random(0)
    labels = [int(rng.random() < 0.1) for _ in range(1500)]
    Path("rows.csv").write_text("v,label\n" + "".join(f"{rng.gauss(2.5 * y, 1):.3f},{y}\n" for y in labels))
    cli("learn", "rows.csv", "--model", model, "--save", "m")  # a rule holds back while a model is new
    cli("learn", "rows.csv", "--load", "m", *first, "--report", "r.html")
    table = saved()["statuses"][0]["lifetime"]["tradeoff"]
    assert table["class"] == (None if first[:1] == ["--budget"] else "1")
    for share in (0.05, 0.5):
        point = min(table["points"], key=lambda point: abs(point["share"] - share))
        rule = ["--threshold", point.pop("threshold"), *(["--positive", 1] if table["class"] else [])]
        acted = json.loads(cli("learn", "rows.csv", "--load", "m", *rule, "--json").stdout)["acted"]
        assert acted == pytest.approx({name: point[name] for name in acted}, rel=0.015)
        assert acted["share"] == pytest.approx(share, rel=0.1)


def test_the_best_candidate_is_named_and_the_rule_leads(cli):
    rows = [f"{'xyz'[i % 3]},{i % 7},{'fraud' if i % 7 == 0 else 'ok'}\n" for i in range(300)]
    Path("rows.csv").write_text("noise,v,label\n" + "".join(rows))
    candidates = ["--candidate=--feature v=ignore", "--candidate=--feature noise=ignore"]
    printed = cli("compare", "rows.csv", *candidates, "--report", "r.html").stdout
    assert "the best by average precision: --feature noise=ignore" in printed
    assert saved()["best"] == [1, "average precision"]
    lines = cli("learn", "rows.csv", "--positive", "fraud", "--budget", 0.05).stdout.splitlines()
    assert re.fullmatch("acted on .*: precision .*, recall .*", lines[1]) and "recall" not in lines[2]
