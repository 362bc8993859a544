"""Imports run one way, and the daemon reaches the library through one door."""

import ast
import graphlib
import subprocess
import sys

import pytest

import streamnb
from tests.project.imports import graph, imported, parsed, within
from tests.streams import KINDS

LIBRARY, DAEMON = parsed("streamnb"), parsed("consumers")
SOURCE = LIBRARY | DAEMON


def importers(modules, package):
    return [m for m, tree in modules.items() if any(within(name, package) for name in imported(m, tree))]


def past_the_door(modules):
    doors = ["streamnb._hosting", "streamnb.consumers", *(f"streamnb.{name}" for name in streamnb.__all__)]
    return [
        f"{module} imports {name}"
        for module, tree in modules.items()
        for name in sorted(imported(module, tree))
        if name.startswith("streamnb.") and not any(within(name, door) for door in doors)
    ]


def private_members_used(modules):
    """By name: any use, on something other than `self`, of a private name that a model has."""
    private = {name for kind in KINDS for name in dir(kind()) if name[0] == "_" and not name.endswith("__")}
    found = []
    for module, tree in modules.items():
        for node in ast.walk(tree):
            match node:
                case ast.Attribute(value=ast.Name(id="self")):
                    pass
                case ast.Attribute(attr=name) | ast.Constant(value=str(name)) if name in private:
                    found.append(f"{module}:{node.lineno} uses {name}")
    return found


def cycle(modules):
    try:
        graphlib.TopologicalSorter(graph(modules)).prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return None


def test_the_library_knows_nothing_of_the_daemon():
    assert importers(LIBRARY, "streamnb.consumers") + importers(LIBRARY, "consumers") == []


@pytest.mark.parametrize("package", ["river", "streamnb._models", "streamnb._hosting"])
def test_the_core_knows_nothing_of_what_is_built_on_it(package):
    assert importers(parsed("streamnb/_core"), package) == []


def test_the_daemon_imports_only_public_names_and_the_hosting_interface():
    assert past_the_door(DAEMON) == []


def test_the_daemon_touches_no_private_member_of_a_model():
    assert private_members_used(DAEMON) == []


@pytest.mark.parametrize(("client", "adapter"), [("kafka", "kafka_python"), ("confluent_kafka", "confluent")])
def test_only_its_adapter_imports_a_kafka_client(client, adapter):
    def uses_client(name):
        return within(name, client) and not within(name, "confluent_kafka.schema_registry")

    users = [module for module, tree in SOURCE.items() if any(map(uses_client, imported(module, tree)))]
    assert users and all(user.startswith(f"streamnb.consumers.kafka.{adapter}") for user in users), users


def test_there_are_no_import_cycles():
    assert cycle(SOURCE) is None


def test_no_folders_import_each_other():
    """A package's own modules are no folder: they hold what all share, and the names that it offers."""
    folders = {}
    for module, targets in graph(SOURCE).items():
        for target in targets:
            ours, theirs = module.split(".")[:-1], target.split(".")[:-1]
            for depth, (one, other) in enumerate(zip(ours, theirs, strict=False), 1):
                if one != other:
                    folders.setdefault(".".join(ours[:depth]), set()).add(".".join(theirs[:depth]))
                    break
    assert "streamnb.consumers.engine" in folders["streamnb.consumers.daemon"]
    graphlib.TopologicalSorter(folders).prepare()


@pytest.mark.parametrize("host", ["kafka", "daemon", "state", "web", "files", "cli"])
def test_the_engine_knows_none_of_its_hosts(host):
    assert importers(parsed("consumers/engine"), f"streamnb.consumers.{host}") == []


def test_the_checks_see_what_they_are_for():
    planted = {
        "streamnb.consumers.a": ast.parse("from .._core import state\nfrom . import b\nself.model._core = None"),
        "streamnb.consumers.b": ast.parse(
            "def f():\n from .a import g\n import kafka.errors\n getattr(m, '_kind')"
        ),
    }
    assert past_the_door(planted) == ["streamnb.consumers.a imports streamnb._core.state"]
    assert [use.split()[-1] for use in private_members_used(planted)] == ["_core", "_kind"]
    assert importers(planted, "kafka") == ["streamnb.consumers.b"]
    assert set(cycle(planted)) == set(planted)


def test_benchmarks_use_the_public_interface():
    used = {name for module, tree in parsed("benchmarks").items() for name in imported(module, tree)}
    assert {name for name in used if within(name, "streamnb")} == {"streamnb"}


def test_the_list_of_commands_needs_no_model():
    command = [sys.executable, "-X", "importtime", "-m", "streamnb.consumers", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "consume" in done.stdout
    assert "typer" in done.stderr and "numpy" not in done.stderr
