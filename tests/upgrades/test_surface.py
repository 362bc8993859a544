"""What a release offered is still offered. Additions are free."""

import pytest

import streamnb
from streamnb._hosting import kinds
from streamnb.consumers import Consumer
from tests.upgrades import outputs, surface
from tests.upgrades.releases import each_release, lost_outputs, read_json

POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")


def takes_the_same_calls(old, new):
    """The old parameters keep their names, defaults and places, and no new one is required."""
    positions = [[p[0] for p in parameters if p[1] in POSITIONAL] for parameters in (old, new)]
    added = [p for p in new if p not in old]
    new = [*new, *(p[:2] for p in new)]  # a required one may get a default
    return (
        all(p in new for p in old)
        and positions[1][: len(positions[0])] == positions[0]
        and all(len(p) == 3 or p[1].startswith("VAR_") for p in added)
    )


@pytest.mark.parametrize(
    ("changed", "compatible"),
    [
        (lambda x, w=1, extra=0, *, more=0: 0, True),
        (lambda x, extra=0, w=1: 0, False),
        (lambda x, w=2: 0, False),
        (lambda x, weight=1: 0, False),
        (lambda x, *, w=1: 0, False),
        (lambda x, w=1, *, extra: 0, False),
    ],
)
def test_what_counts_as_a_changed_signature(changed, compatible):
    assert takes_the_same_calls(surface.signature(lambda x, w=1: 0), surface.signature(changed)) == compatible


@each_release
def test_names_and_signatures(release):
    then, now = read_json(release / "python.json"), surface.python_names()
    assert then.keys() - now.keys() == set()
    assert [name for name, old in then.items() if old and not takes_the_same_calls(old, now[name] or [])] == []


@each_release
def test_commands_and_options(release):
    then, now = read_json(release / "command-line.json"), surface.command_line()
    assert then.keys() - now.keys() == set()
    for name, old in then.items():
        new = now[name]
        assert (new["takes_value"], new["repeatable"]) == (old["takes_value"], old["repeatable"]), name
        # As the changelog says, the default of --learn-when depends on other options.
        assert new["default"] == old["default"] or old["default"] is None or "--learn-when" in name, name
        assert new["required"] <= old["required"] and set(old["variables"]) <= set(new["variables"]), name
    commands = {name.split()[0] for name in then}
    assert [n for n in now.keys() - then.keys() if n.split()[0] in commands and now[n]["required"]] == []


@each_release
def test_the_consumers_keywords(release, tmp_path):
    given = {"bootstrap_servers": "127.0.0.1:9", "topic": "events", "state_dir": tmp_path}
    consumer = Consumer(streamnb.NaiveBayes(), **read_json(release / "keywords.json") | given)
    assert consumer.status()["events"] == 0


def test_the_keys_that_commands_print(tmp_path):
    assert lost_outputs(outputs.file_outputs(tmp_path)) == []


def test_no_name_becomes_public_by_accident():
    models = {kind.__name__ for kind in kinds().values()}
    others = {"Embed", "Explanation", "History", "InvalidSample", "SnapshotError", "from_bytes", "load"}
    assert set(streamnb.__all__) == models | others
    assert set(streamnb.consumers.__all__) == {"SKIP", "Consumer", "ConsumerError", "DecoderUnavailable"}
