"""Imports run one way."""

import ast
import subprocess
import sys

import pytest

from tests.manual import ROOT


def imports(file):
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                yield f"{getattr(node, 'module', '') or ''}.{alias.name}".strip(".")


def importers(folder, name):
    """The files that import this top-level name. Relative imports count by their first part."""
    files = (ROOT / folder).rglob("*.py")
    return sorted(f.name for f in files if any(f"{found}.".startswith(f"{name}.") for found in imports(f)))


@pytest.mark.parametrize(
    ("folder", "name", "allowed"),
    [
        ("streamnb", "consumers", []),
        ("streamnb", "streamnb.consumers", []),
        ("streamnb", "kafka", []),
        ("streamnb", "confluent_kafka", []),
        ("streamnb/_core", "river", []),
        ("streamnb/_core", "_model", []),
        ("consumers", "confluent_kafka", ["confluent.py"]),
        ("consumers/kafka", "kafka", ["kafka_python.py"]),
    ],
)
def test_who_imports(folder, name, allowed):
    assert importers(folder, name) == allowed


def test_benchmarks_use_the_public_interface():
    used = {name for file in (ROOT / "benchmarks").glob("*.py") for name in imports(file)}
    assert {name for name in used if name.startswith("streamnb")} == {"streamnb"}


def test_the_list_of_commands_needs_no_model():
    command = [sys.executable, "-X", "importtime", "-m", "streamnb.consumers", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "consume" in done.stdout
    assert "typer" in done.stderr and "numpy" not in done.stderr
