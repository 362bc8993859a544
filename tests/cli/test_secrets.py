"""A mistyped login is refused without its secret."""

import shlex

import pytest

COMMANDS = ["consume --topic t --state-dir d", "produce rows.csv --topic t", "serve --state-topic s --http 0"]


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    "mistake",
    [
        "-X sasl_plain_password hunter2",
        "-Xsasl_plain_password hunter2",
        "-X sasl_plain_password --hunter2",
        "-X sasl_plain_password= hunter2",
        "-X sasl_plain_password = hunter2",
        "-X 'sasl_plain_password hunter2=='",
        "-X sasl_plain_password:hunter2==",
        "-X sasl_plain_password=correct horse hunter2",
        "--client-setting=sasl_plain_password hunter2",
        "--registry-setting basic.auth.user.info ann:hunter2",
        "--bootstrap-servers ann:hunter2@127.0.0.1:1",
    ],
)
def test_the_secret_is_not_printed(cli, tmp_path, command, mistake):
    (tmp_path / "rows.csv").write_text("v,label\n1,a\n")
    done = cli(*shlex.split(f"{command} --bootstrap-servers 127.0.0.1:1 {mistake}"), status=2)
    assert "error: " in done.stderr and "hunter2" not in done.stdout + done.stderr
