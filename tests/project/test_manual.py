"""The manual is true. Its Kafka examples run in tests/broker."""

import doctest
import json
import re

import pytest
import typer

import streamnb
from streamnb import _classic
from streamnb.consumers.cli.app import COMMANDS, build_app
from tests.manual import PAGES, ROOT, blocks, run_shell


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "pycon", False)], ids=lambda page: page.name)
def test_python_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    assert results.attempted and not results.failed


def test_the_docstring_example():
    results = doctest.testmod(_classic)
    assert results.attempted and not results.failed


def test_the_file_example(tmp_path):
    (script,) = blocks(ROOT / "docs" / "quick-start.md", "sh", False)
    assert json.loads(run_shell(script, tmp_path).splitlines()[-1])["prediction"] == "fraud"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), anchor


def test_every_public_name_and_option_is_in_the_manual():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    commands = typer.main.get_command(build_app(COMMANDS)).commands.values()
    flags = {flag for command in commands for option in command.params for flag in option.opts if flag[0] == "-"}
    assert [name for name in [*streamnb.__all__, *streamnb.consumers.__all__, *flags] if name not in text] == []
