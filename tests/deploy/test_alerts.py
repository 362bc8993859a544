"""The alert rules, judged by Prometheus's own tool."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

import streamnb
from tests.conftest import unavailable
from tests.manual import ROOT
from tools.processes import Process, wait_until

RULES = ROOT / "deploy" / "alerts.yml"
CASES = Path(__file__).with_name("alert_cases.yml")


@pytest.mark.parametrize("arguments", [("check", "rules", RULES), ("test", "rules", CASES)], ids=["valid", "fire"])
def test_promtool(arguments):
    if not shutil.which("promtool"):
        unavailable("promtool is not installed; Debian has it in the package prometheus")
    done = subprocess.run(["promtool", *arguments], capture_output=True, text=True)
    assert done.returncode == 0 and "SUCCESS" in done.stdout, done.stdout + done.stderr


def test_every_alert_has_a_case():
    assert set(re.findall(r"alert: (\w+)", RULES.read_text())) == set(
        re.findall(r"alertname: (\w+)", CASES.read_text())
    )


def test_the_rules_use_only_metrics_that_exist(tmp_path):
    streamnb.NaiveBayes().save(tmp_path / "model.snb")
    with Process(tmp_path, "serve", "model.snb", http=True) as replica:
        wait_until(lambda: replica.get("/readyz"))
        served = replica.get("/metrics").text
    assert set(re.findall(r"streamnb_\w+", RULES.read_text())) <= set(
        re.findall(r"^streamnb_\w+", served, re.MULTILINE)
    )


def test_the_manual_lists_every_alert():
    listed = re.findall(r"^\| `(Streamnb\w+)`", (ROOT / "docs" / "monitoring.md").read_text("utf-8"), re.MULTILINE)
    assert listed == re.findall(r"alert: (\w+)", RULES.read_text())
