"""What holds for every command that learns or serves."""

import json

import pytest
import typer

import streamnb
from streamnb._hosting import as_one_model
from streamnb.consumers.cli.app import COMMANDS, build_app
from streamnb.consumers.options import MODEL
from tests.engine.test_backtests import write
from tests.service.conftest import serve as serve
from tests.simulation.conftest import folder as folder
from tests.simulation.deployment import Deployment
from tests.upgrades.customers import samples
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


def test_no_help_has_brackets_which_would_be_taken_for_markup():
    commands = typer.main.get_command(build_app(COMMANDS)).commands.values()
    helps = [getattr(each, "help", None) for command in commands for each in [command, *command.params]]
    assert len(helps) > 100 and [text for text in helps if text and "[" in text] == []


@pytest.mark.parametrize("command", [["serve", "model.snb"], ["demo", "--dataset", "phishing"]], ids=lambda c: c[0])
def test_without_learn_no_route_writes_and_all_are_described(tmp_path, command):
    streamnb.NaiveBayes().save(tmp_path / "model.snb")
    with Process(tmp_path, *command, http=True) as server:
        server.until(lambda status: status["ready"])
        assert_only_reads(server.client)


def test_tenants_a_history_and_a_vector_work_together_and_alike(cli, serve, folder, tmp_path):
    def new_model():
        model = streamnb.CalibratedNB(tenant="customer", shared_classes=["p", "q"], features={"v": "vector"})
        return streamnb.History(["card"], time="at") | model

    model, rows, expected = new_model(), list(samples(-80, 0)), []
    for x, y in rows:
        expected.append((model.predict_proba_one(x), model.familiarity_one(x) < 0.2))
        model.learn_one(x, y)
    assert {is_unfamiliar for _, is_unfamiliar in expected} == {False, True}
    events, options = [x | {"label": y} for x, y in rows], {"time_field": "at", "unfamiliar": 0.2}
    named = "--tenant-field=customer --shared-classes=p,q --feature=v=vector --history=card --time-field=at"
    cli("learn", write(tmp_path / "rows.jsonl", events), *named.split(), "--unfamiliar=0.2", "--answers=answers")
    site = Deployment(folder, 1, **options)
    for key, event in enumerate(events):
        site.send("events", key, event)
    site.run(as_one_model(new_model()))
    server = serve(as_one_model(new_model()), **options)
    for host, answers in {
        "learn": map(json.loads, (tmp_path / "answers").read_text().splitlines()),
        "consume": [answer for _, answer in sorted(site.answers().items())],
        "serve": server.events(events),
    }.items():
        found = [(answer["probabilities"], answer["unfamiliar"]) for answer in answers]
        assert found == [(pytest.approx(each, abs=1e-9), flag) for each, flag in expected], host
