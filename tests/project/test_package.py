"""The sdist builds a wheel that works outside the checkout."""

import json
import shutil

import pytest

from tests.manual import ROOT
from tests.project.programs import python


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_the_sdist_installs_compiled(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info", "*.c", "*.so"))
    python(source, "-c", "from setuptools import build_meta; build_meta.build_sdist('..')", CFLAGS="-O0")
    (sdist,) = tmp_path.glob("*.tar.gz")
    python(tmp_path, "-m", "pip", "install", "--no-build-isolation", "--no-deps", "-t", site, sdist, CFLAGS="-O0")
    where = "import streamnb._core.naive.engine as a, streamnb.consumers as b; print(a.__file__); print(b.__file__)"
    engine, consumers = python(tmp_path, "-c", where, PYTHONPATH=site).splitlines()
    assert engine.startswith(str(site)) and consumers.startswith(str(site)) and not engine.endswith(".py")
    assert (site / "streamnb/py.typed").exists() and (site / "streamnb/consumers/web/page.js").exists()
    demo = python(tmp_path, site / "bin/streamnb", "demo", "--dataset", "phishing", "--json", PYTHONPATH=site)
    assert json.loads(demo)["accuracy"] > 0.85
