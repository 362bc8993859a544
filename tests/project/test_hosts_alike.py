"""What holds for every command that learns or serves."""

import pytest
import typer

import streamnb
from streamnb.consumers.cli.app import COMMANDS, build_app
from streamnb.consumers.options import MODEL
from tests.web.site import assert_only_reads
from tools.processes import Process

NEEDLESS = {"serve": {"--label-topic"}}
NEEDLESS["learn"] = NEEDLESS["serve"] | {"--max-waiting-bytes", "--spill-dir"}
NEEDLESS["compare"] = NEEDLESS["learn"] | {"--top", "--reasons"}  # it writes no answers


def flags(command, panel):
    options = typer.main.get_command(build_app(COMMANDS)).commands[command].params
    return {option.opts[0] for option in options if getattr(option, "rich_help_panel", None) == panel}


@pytest.mark.parametrize("command", ["learn", "compare", "serve"])
@pytest.mark.parametrize("panel", [MODEL, "Decisions", "Late labels"])
def test_it_takes_the_daemons_options(command, panel):
    assert flags("consume", panel)
    assert flags("consume", panel) - flags(command, panel) <= NEEDLESS[command]


@pytest.mark.parametrize("command", [["serve", "model.snb"], ["demo", "--dataset", "phishing"]], ids=lambda c: c[0])
def test_without_learn_no_route_writes_and_all_are_described(tmp_path, command):
    streamnb.NaiveBayes().save(tmp_path / "model.snb")
    with Process(tmp_path, *command, http=True) as server:
        server.until(lambda status: status["ready"])
        assert_only_reads(server.client)
