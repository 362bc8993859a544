"""No command loses a model, an input or what it has learnt."""

import gzip
import json
import os
import select
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import streamnb
from streamnb.consumers.cli import learning

ROWS = "v,label\n" + "1,a\n9,b\n" * 5
COMMAND = [sys.executable, "-m", "streamnb.consumers"]


@pytest.fixture(autouse=True)
def model(cli):
    Path("rows").write_text(ROWS)
    cli("learn", "rows", "--model=naive", "--save=m")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def samples(path="m"):
    return sum(streamnb.load(path).class_counts.values())


@pytest.mark.parametrize("load", [[], ["--load=m"]])
@pytest.mark.parametrize(
    "text",
    ["v,label\n", "[]", "v,label\n1,\n2,\n", "v,label\n1,a\n2,b\n" + "1e200,a\n" * 9, '{"label": 1}\n' + "{\n" * 9],
)
def test_a_file_with_next_to_nothing_to_learn_changes_nothing(cli, text, load):
    Path("bad").write_text(text)
    before = contents()
    assert "nothing was saved" in cli("learn", "bad", *load, "--save=m", "--report=r.html", status=2).stderr
    assert contents() == before


@pytest.mark.parametrize(
    "call",
    [
        "learn rows --save rows",
        "learn rows --save folder/../rows",
        "learn rows --save symbolic",
        "learn symbolic --report hard",
        "learn rows --load m --report m",
        "learn rows --config c.toml --save c.toml",
        "learn rows --save new --report folder/../new",
        "compare rows --report rows",
        "compare rows --candidate=--load=m --report m",
        "export --state-dir folder --save folder/checkpoint-000000000001.shard",
    ],
)
def test_an_output_may_not_be_an_input(cli, call):
    os.mkdir("folder")
    os.symlink("rows", "symbolic")
    os.link("rows", "hard")
    Path("c.toml").touch()
    Path("folder/checkpoint-000000000001.shard").touch()
    before = contents()
    error = cli(*call.split(), status=2).stderr
    assert "would replace an input" in error or "must differ" in error
    assert contents() == before


def test_nor_may_a_redirection_make_it_one():
    with open("rows") as given, open("rows", "a") as appended:
        assert subprocess.run([*COMMAND, "learn", "-", "--save=rows"], stdin=given).returncode == 2
        assert subprocess.run([*COMMAND, "predict", "m", "rows"], stdout=appended).returncode == 2
    assert Path("rows").read_text() == ROWS


@pytest.mark.parametrize("other", ["learn rows --load m --save m", "learn rows --save ./m", "merge m m --save m"])
def test_one_command_at_a_time_updates_a_model(cli, monkeypatch, other):
    run_trials = learning.run_trials

    def meanwhile(*arguments):
        monkeypatch.setattr(learning, "run_trials", run_trials)
        assert "another command is about to save" in cli(*other.split(), status=1).stderr
        run_trials(*arguments)

    monkeypatch.setattr(learning, "run_trials", meanwhile)
    cli("learn", "rows", "--load=m", "--save=m")
    assert samples() == 20
    cli("merge", "m", "m", "--save=m")
    assert samples() == 40


def test_a_model_that_a_program_saved_meanwhile_is_kept(cli, monkeypatch):
    run_trials = learning.run_trials
    monkeypatch.setattr(learning, "run_trials", lambda *given: (run_trials(*given), streamnb.load("m").save("m")))
    assert "was replaced" in cli("learn", "rows", "--load=m", "--save=m", status=1).stderr
    assert samples() == 10


@pytest.mark.parametrize(
    ("number", "text"),
    [
        (signal.SIGTERM, ROWS.encode() + b"5,unfinis"),
        (signal.SIGINT, b'{"v": 1, "label": "a"}\n{"v": 9, "label": "b"}\n' * 5 + b'{"v": 5, "lab'),
        (signal.SIGTERM, gzip.compress(b"[" + b'{"v": 1, "label": "a"}, {"v": 9, "label": "b"},\n' * 5)[:-8]),
    ],
    ids=["table", "lines", "gzipped array"],
)
def test_a_signal_ends_an_open_pipe_and_its_whole_rows_are_saved(number, text):
    os.mkfifo("pipe")
    process = subprocess.Popen([*COMMAND, "learn", "pipe", "--load=m", "--save=m"])
    with open("pipe", "wb", buffering=0) as pipe:  # which waits for the command to read
        pipe.write(text)
        process.send_signal(number)
        assert process.wait(60) == 0
    assert streamnb.load("m").class_counts == {"a": 10, "b": 10}


def test_a_terminal_that_closes_ends_an_open_pipe_and_its_rows_are_saved():
    os.mkfifo("pipe")
    terminal, output = os.openpty()
    command = [*COMMAND, "learn", "pipe", "--load=m", "--save=m"]
    process = subprocess.Popen(["env", "--default-signal=HUP", *command], stdout=output, stderr=output)
    with open("pipe", "wb", buffering=0) as pipe:
        pipe.write(ROWS.encode())
        process.send_signal(signal.SIGSTOP)  # so that it meets the closed terminal and the signal together
        os.waitpid(process.pid, os.WUNTRACED)
        os.close(terminal)
        os.close(output)
        process.send_signal(signal.SIGHUP)
        process.send_signal(signal.SIGCONT)
        assert process.wait(60) == 0
    assert streamnb.load("m").class_counts == {"a": 10, "b": 10}


def test_each_json_line_of_a_pipe_is_answered_at_once():
    with subprocess.Popen([*COMMAND, "predict", "m", "-"], stdin=-1, stdout=-1, bufsize=0) as process:
        for line, label in [(b'{"v": 1}\n', "a"), (b'{"v": 9}\r\n\r\n', "b"), (b"{\n", None)]:
            process.stdin.write(line)
            assert select.select([process.stdout], [], [], 60)[0]
            assert json.loads(process.stdout.readline())["prediction"] == label
