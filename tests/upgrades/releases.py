"""The folders that `record` wrote, one for each release."""

import json
from pathlib import Path

import pytest

RELEASES = sorted((Path(__file__).parent / "saved").iterdir())
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def read_json(path):
    return json.loads(path.read_text("utf-8"))


def lost_outputs(release, now):
    """The routes, metrics and keys that the release had, among the outputs in `now`, and that have gone."""
    then = read_json(release / "outputs.json")
    return [f"{name}: {item}" for name in now.keys() & then.keys() for item in then[name] if item not in now[name]]
