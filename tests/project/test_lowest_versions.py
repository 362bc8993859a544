"""The main jobs work with the lowest version that pyproject.toml allows of each dependency."""

import re
import shutil
import tomllib

import pytest

from tests.manual import ROOT
from tests.project.programs import python

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]
NEEDED = [
    *PROJECT["dependencies"],
    *(each for extra in ("confluent", "registry", "embed", "parquet", "sklearn") for each in EXTRAS[extra]),
]
JOBS = {
    "tests/broker/test_consume.py": "test_shuttle_from_file_to_exported_model or test_every_codec",
    "tests/broker/test_registry.py": "test_formats_mix_on_both_topics",
    "tests/events/test_codecs.py": "test_codecs.py",
    "tests/files/test_parquet.py": "test_parquet.py",
    "tests/meaning/test_embed.py": "(test_embed.py and not manual)",  # no command is installed here
    "tests/models/test_sklearn.py": "test_sklearn.py",
    "tests/upgrades/test_state.py": "test_the_daemon_goes_on",
    "tests/web/test_web.py": "test_web.py",
}


def test_every_dependency_has_a_lowest_version():
    assert [requirement for requirement in NEEDED if ">=" not in requirement] == []


@pytest.mark.slow
@pytest.mark.timeout(1500)
def test_the_main_jobs(tmp_path):
    # The checkout's compiled modules serve as they are, since they need only the same Python.
    source, lowest = tmp_path / "source", tmp_path / "venv/bin/python"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "*.c"))
    (source / "consumers").rename(source / "streamnb/consumers")
    pins = [re.sub(r">=([^,]+).*", r"==\1", requirement) for requirement in NEEDED]
    for_tests = [name for name in EXTRAS["test"] if not name.startswith("streamnb")]
    python(tmp_path, "-m", "venv", "venv")
    python(tmp_path, "-m", "pip", "install", "--no-compile", *pins, *for_tests, program=lowest)
    chosen = "-k", " or ".join(JOBS.values())
    python(source, "-m", "pytest", "-q", "--tb=line", *JOBS, *chosen, program=lowest, PYTHONPATH=source, CI="1")
