"""The folders that `record` wrote, one for each release."""

import json
import re
import shutil
from pathlib import Path

import pytest

from streamnb._hosting import as_pipeline
from tests.streams import probes
from tests.upgrades.customers import seen

RELEASES = sorted((Path(__file__).parent / "saved").iterdir())
REMOVED = re.compile(r"late_labels.*evicted")  # as the changelog says
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
each_source = pytest.mark.parametrize("source", ["state", "state with no store", "backup"])


def read_json(path):
    return json.loads(path.read_text("utf-8"))


def lost_outputs(now):
    """The routes, metrics and keys that a release had, among the outputs in `now`, and that have gone."""
    return [
        f"{release.name} {name}: {item}"
        for release in RELEASES
        for name, items in read_json(release / "outputs.json").items()
        for item in items
        if name in now and item not in now[name] and not REMOVED.search(item)
    ]


def each_saved(*patterns):
    """Runs a test with the folder of each deployment, of any release, that has such a file."""
    folders = [file.parent for release in RELEASES for each in patterns for file in sorted(release.glob(each))]
    return pytest.mark.parametrize("folder", folders, ids=lambda folder: f"{folder.parent.name}-{folder.name}")


def restore(folder, source, scratch):
    """Readies a saved server in `scratch`, and returns the options that it needs to start from that source."""
    if source == "backup":
        return {"load": folder / "served.backup"}
    shutil.unpack_archive(folder / "state.zip", scratch / "state")
    if source == "state with no store":
        shutil.rmtree(scratch / "state" / "waiting-0")
    return {}


def assert_includes(now, then, path=""):
    """Equal but for rounding, and for keys that have been added."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_includes(now[key], value, f"{path}/{key}")
    elif isinstance(then, list):
        for index, pair in enumerate(zip(now, then, strict=True)):
            assert_includes(*pair, f"{path}/{index}")
    else:
        assert now == pytest.approx(then), f"{path} is {now!r}, and was {then!r}"


def assert_as_released(model, saved):
    """It is the model that the release ended a deployment's traffic with."""
    assert dict(model.class_counts) == pytest.approx(saved["class_counts"])
    scores = [model.joint_log_likelihood(x) for x in probes(type(model))[:3]]
    assert scores == list(map(pytest.approx, saved["scores"]))
    if "seen" in saved:
        assert_includes(seen(as_pipeline(model)), saved["seen"])
