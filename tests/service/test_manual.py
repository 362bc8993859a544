"""The manual's `curl` examples, as they are written but for the port."""

import shutil

import pytest

from tests.conftest import unavailable
from tests.manual import ROOT, blocks, run_shell, unmatched
from tools.ports import free_port


@pytest.fixture
def run(tmp_path):
    if not shutil.which("curl"):
        unavailable("the examples need curl")

    def printed_by(page):
        script = "".join(blocks(page, "sh", False, with_server=True)).replace("8000", str(free_port()))
        # A server that has failed to start must not be waited for.
        frame = (
            "export no_proxy=localhost; trap 'kill $!; wait' EXIT; sleep() { kill -0 $! && command sleep 0.1; }\n"
        )
        return run_shell(frame + script, tmp_path)

    return printed_by


def test_routing_tickets_from_an_empty_model_to_a_target_precision(run):
    page = ROOT / "docs" / "learning-over-http.md"
    printed = run(page)
    assert not unmatched("".join(blocks(page, "json", False)), printed), printed


def test_the_readme_learns_while_serving(run):
    answer, outcome = run(ROOT / "README.md").splitlines()[-1].split("}{")[-2:]
    assert '"event_id":1,"act":true' in answer and '"outcome":"joined"' in outcome
