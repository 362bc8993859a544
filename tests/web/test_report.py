"""What a saved report holds."""

import json
from pathlib import Path

import pytest


@pytest.mark.parametrize("command", ["learn", "compare"])
def test_a_report_holds_no_part_of_a_rejected_row(cli, command):
    rows = [json.dumps({"v": i % 2, "label": "ab"[i % 2]}) for i in range(60)]
    rows[40:40] = ['"secret"', '["secret"]', '{"v": "secret', '{"v": 1, "label": {"secret": 1}}']
    rows[50:50] = ['{"v": 1, "label": "secret"}', '{"secret": 1e200, "label": "a"}']
    Path("private").mkdir()
    Path("private/rows.jsonl").write_text("\n".join(rows))
    assert "secret" in cli(command, "private/rows.jsonl", "--classes", "a,b", "--report", "r.html").stderr
    page = Path("r.html").read_text()
    assert '"rows.jsonl, line 41"' in page and "secret" not in page and "private" not in page


def test_events_from_before_there_was_a_model_are_not_in_the_acted_share(cli):
    Path("rows.csv").write_text("v,label\n" + "x,a\ny,b\n" * 100)
    reports = json.loads(cli("compare", "rows.csv", "--threshold", 0, "--label-delay", 100, "--json").stdout)
    assert [report["acted"]["share"] for report in reports] == [1, 1, 1]
