"""The sources are ordinary Python: without their compiled modules they give the same answers."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.manual import ROOT

TIMED = {"seconds", "events_per_second"}


def tour(folder, *paths):
    folder.mkdir()
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))}

    def run(*arguments):
        done = subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, capture_output=True)
        assert done.returncode == 0 and b"encountered" not in done.stderr, done.stderr.decode()
        return done.stdout.decode()

    where = run("-c", "import streamnb._core.lock as module; print(module.__file__)").strip()
    lines = run("-m", "tests.project.tour").splitlines()
    return where, dict(leaves(list(map(json.loads, lines))))


def leaves(value, path=()):
    if not isinstance(value, dict | list):
        yield path, value
        return
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if key not in TIMED:
            yield from leaves(item, (*path, key))


def test_the_sources_run_uncompiled(tmp_path):
    built = shutil.ignore_patterns("*.so", "*.pyd", "*.c", "__pycache__")
    shutil.copytree(ROOT / "streamnb", tmp_path / "source/streamnb", ignore=built)
    shutil.copytree(ROOT / "consumers", tmp_path / "source/streamnb/consumers", ignore=built)
    compiled, expected = tour(tmp_path / "compiled", ROOT)
    plain, found = tour(tmp_path / "plain", tmp_path / "source", ROOT)
    assert plain.endswith(".py") and not compiled.endswith(".py")
    assert len(found) > 1000
    # The trees' counts are single floats, which C adds as doubles.
    assert found == pytest.approx(expected, abs=1e-5)
