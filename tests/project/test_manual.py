"""The manual is true. Its Kafka examples run in tests/broker."""

import doctest
import json
import re

import pytest
import typer

import streamnb
from benchmarks import measure
from streamnb.consumers.cli.app import COMMANDS, build_app
from tests.manual import PAGES, ROOT, blocks, run_shell


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "pycon", False)], ids=lambda page: page.name)
def test_python_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    assert results.attempted and not results.failed


@pytest.mark.parametrize("kind", [streamnb.NaiveBayes, streamnb.CalibratedNB])
def test_a_docstring_example(kind):
    example = doctest.DocTestParser().get_doctest(kind.__doc__, {kind.__name__: kind}, kind.__name__, None, 0)
    results = doctest.DocTestRunner().run(example)
    assert results.attempted and not results.failed


def test_the_file_example(tmp_path):
    (script,) = blocks(ROOT / "docs" / "files.md", "sh", False)
    assert json.loads(run_shell(script, tmp_path).splitlines()[-1])["prediction"] == "fraud"


def test_the_backtest_example(tmp_path):
    (script,) = blocks(ROOT / "docs" / "late-labels.md", "sh", False)
    report = json.loads(run_shell(script.strip() + " --json", tmp_path))
    assert (report["learned"], report["start_at"]) == (2, "2026-01-20T00:00:00.000Z")
    assert len((tmp_path / "answers.jsonl").read_text().splitlines()) == 4


def test_the_history_example(tmp_path):
    (script,) = blocks(ROOT / "docs" / "history.md", "sh", False)
    alert = json.loads(run_shell(script, tmp_path).splitlines()[-1])
    assert alert["act"] and "terminal.still_fraud" in [reason["field"] for reason in alert["reasons"]]


def test_the_benchmarks_rewrite_their_own_tables_and_nothing_else(tmp_path, monkeypatch):
    before = (ROOT / "docs" / "benchmarks.md").read_text("utf-8")
    (page := tmp_path / "benchmarks.md").write_text(before, "utf-8")
    monkeypatch.setattr(measure, "TABLES", {})
    measure.table("Shards", ["Tokens"], [["many"]])
    measure.table("Unheard of", ["Tokens"], [["few"]])
    titles = measure.rewrite(page)
    old = next(part for part in before.split("\n\n") if part.startswith("| Tokens | Partitions"))
    assert page.read_text("utf-8") == before.replace(old, "| Tokens |\n| --- |\n| many |")
    assert len(titles) == before.count("\n\n|") - 1  # all but the data sets' credits


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), anchor


def words(text):
    """Whole names and flags, so that `--label-topic` does not pass for `--label`."""
    return set(re.findall(r"[\w-]+", text))


def flags():
    commands = typer.main.get_command(build_app(COMMANDS)).commands.values()
    return {flag for command in commands for option in command.params for flag in option.opts if flag[0] == "-"}


def test_a_longer_flag_does_not_stand_for_a_shorter_one():
    assert words("`--label-topic T`, --skip=A/B") & {"--label", "--label-topic", "--skip"} == {
        "--label-topic",
        "--skip",
    }


def test_every_public_name_command_and_option_is_in_the_manual():
    found = words("\n".join(page.read_text("utf-8") for page in PAGES))
    assert {*streamnb.__all__, *streamnb.consumers.__all__, *COMMANDS, *flags()} - found == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manuals_commands_use_only_options_that_exist(page):
    commands = typer.main.get_command(build_app(COMMANDS)).commands
    text = page.read_text("utf-8").replace("\\\n", " ")
    for name, rest in re.findall(rf"\bstreamnb ({'|'.join(commands)}) ([^`|;&\n]*)", text):
        used = {word for word in words(re.sub(r"'[^']*'", "", rest)) if word.startswith("--")}
        assert used <= {"--help", *(flag for option in commands[name].params for flag in option.opts)}, name
