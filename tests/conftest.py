import os
import subprocess
import sys

import pytest


def unavailable(reason):
    """A missing tool is a skip on a developer's machine, and a failure in CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    """Runs the command in this process, in an empty folder."""
    from streamnb.consumers.cli import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["streamnb", *map(str, arguments)])
        capfd.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main()
        out, err = capfd.readouterr()
        assert (stopped.value.code or 0) == status, err
        return subprocess.CompletedProcess(arguments, status, out, err)

    return run
