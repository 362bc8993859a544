"""The Dockerfile's instructions, carried out in a folder that stands for the image. No image is built."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.manual import ROOT

DOCKERFILE = (ROOT / "deploy" / "Dockerfile").read_text()


def instructions(root=""):
    text = re.sub(r'(?<=[ "])(?=/(build|opt|data)\b)', str(root), DOCKERFILE)
    return re.findall(r"^([A-Z]+) (.*)", text, re.MULTILINE)


def test_it_does_not_run_as_root():
    assert int(dict(instructions())["USER"].partition(":")[0]) > 0


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_its_commands_give_a_program_that_its_user_can_run():
    python = shutil.which("python3", path="/usr/local/bin:/usr/bin")  # one that every user can read
    if os.getuid() or not python:
        pytest.skip("needs root, to act as the image's user, and a Python of the system's")
    with tempfile.TemporaryDirectory() as root:
        Path(root).chmod(0o755)
        steps, variables = instructions(root), {}
        for verb, rest in steps:
            if verb in ("ARG", "ENV"):
                variables.update(pair.split("=") for pair in rest.split())
            elif verb == "COPY" and not rest.startswith("--from"):
                *sources, target = shlex.split(rest)
                Path(target).mkdir(parents=True, exist_ok=True)
                for source in map(ROOT.joinpath, sources):
                    if source.is_dir():
                        built = shutil.ignore_patterns("*.c", "*.so", "__pycache__")
                        shutil.copytree(source, target, ignore=built, dirs_exist_ok=True)
                    else:
                        shutil.copy(source, target)
            elif verb == "RUN":
                command = re.sub("^python", python, rest)
                subprocess.run(command, shell=True, check=True, cwd=root, env=os.environ | variables)
        shutil.rmtree(Path(root, "build"))
        image = dict(steps)
        user, group = map(int, image["USER"].split(":"))
        subprocess.run(
            [*json.loads(image["ENTRYPOINT"]), "learn", "-", "--save", "model.snb"],
            input=b'{"amount": 3, "label": "ok"}\n',
            check=True,
            cwd=image["WORKDIR"],
            env=variables,
            user=user,
            group=group,
            extra_groups=[],
        )
        assert Path(image["WORKDIR"], "model.snb").stat().st_uid == user
