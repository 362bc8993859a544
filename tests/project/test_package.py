"""A wheel and a git URL each install outside the checkout, and run the main job. They share one build."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.manual import ROOT
from tests.project.programs import python

NOT_SOURCE = shutil.ignore_patterns(".*", "build", "*.egg-info", "*.c", "*.so")
FIND = "import importlib, sys; print(*(importlib.import_module(name).__file__ for name in sys.argv[1:]), sep='\\n')"


def git(folder, *arguments):
    identity = "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"
    return subprocess.check_output(["git", *identity, *arguments], cwd=folder, text=True).strip()


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Has an empty environment, so that the declared dependencies must be enough."""
    home = tmp_path_factory.mktemp("install")
    python(home, "-m", "venv", "venv")
    return home


def pip(home, *arguments):
    return python(home, "-m", "pip", *arguments, program=home / "venv/bin/python", PIP_CACHE_DIR=home / "cache")


@pytest.fixture(scope="module")
def git_url(home):
    """Of a repository made from the sdist, so that the build fails if either leaves a file out.

    It names a commit, so pip keeps the wheel that it builds.
    """
    shutil.copytree(ROOT, home / "source", ignore=NOT_SOURCE)
    python(home / "source", "-c", "from setuptools import build_meta; build_meta.build_sdist('..')")
    (sdist,) = home.glob("*.tar.gz")
    subprocess.run(["tar", "-xf", sdist], cwd=home, check=True)
    repository = home / sdist.name.removesuffix(".tar.gz")
    shutil.copy(ROOT / ".gitignore", repository)
    for step in [("init", "-q"), ("add", "-A"), ("commit", "-qm", "All")]:
        git(repository, *step)
    return f"git+{repository.as_uri()}@{git(repository, 'rev-parse', 'HEAD')}"


@pytest.fixture(scope="module")
def wheel(home, git_url):
    pip(home, "wheel", "--no-deps", git_url)
    (built,) = home.glob("*.whl")
    return built


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.parametrize("way", ["git_url", "wheel"])
def test_it_installs_compiled_and_runs_the_main_job(way, home, request, tmp_path):
    pip(home, "uninstall", "--yes", "streamnb")
    pip(home, "install", "--no-compile", request.getfixturevalue(way))

    def run(*arguments):
        return python(tmp_path, *arguments, program=home / "venv/bin/python", PYTHONPATH="")

    declared = [pxd.relative_to(ROOT) for top in ("streamnb", "consumers") for pxd in (ROOT / top).rglob("*.pxd")]
    names = [".".join(["streamnb", *pxd.with_suffix("").parts[pxd.parts[0] == "streamnb" :]]) for pxd in declared]
    # Only the extra's modules need more than the dependencies.
    files = run("-c", FIND, *(name for name in names if ".confluent." not in name)).splitlines()
    assert len(files) > 50 and all(file.startswith(str(home / "venv")) and file.endswith(".so") for file in files)
    (package,) = home.glob("venv/lib/*/site-packages/streamnb")
    assert (package / "py.typed").exists() and (package / "consumers/web/page.js").exists()

    command = home / "venv/bin/streamnb"
    assert json.loads(run(command, "demo", "--dataset", "phishing", "--json"))["accuracy"] > 0.85
    (tmp_path / "old.csv").write_text("text,label\n" + "win a prize now,spam\nsee you at lunch,ham\n" * 50)
    (tmp_path / "new.csv").write_text("text\nwin a big prize\n")
    run(command, "learn", "old.csv", "--save", "model.snb")
    assert json.loads(run(command, "predict", "model.snb", "new.csv"))["prediction"] == "spam"


@pytest.mark.parametrize(
    ("step", "written", "mended"),
    [
        (
            "mend_double_free",
            "int result = PyList_Append(list, x);\n    Py_DECREF(x);",
            "if (!result) Py_DECREF(x);",
        ),
        ("mark_plain", "static int __pyx_pf_init(void);", "static CYTHON_SMALL_CODE int __pyx_pf_init(void);"),
    ],
)
def test_the_build_stops_if_cython_no_longer_writes_what_it_mends(step, written, mended, tmp_path):
    source = tmp_path / "module.c"
    mend = f"import pathlib, setup, sys; [setup.{step}([pathlib.Path(sys.argv[1])]) for build in range(2)]"
    source.write_text(written)
    python(ROOT, "-c", mend, source)
    assert source.read_text().endswith(mended)
    source.write_text(written.replace("int ", "long "))
    done = subprocess.run([sys.executable, "-c", mend, source], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode and "lacks the text" in done.stderr
