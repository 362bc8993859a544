"""The manual's `curl` examples, as they are written but for the port."""

import shutil

from tests.conftest import unavailable
from tests.manual import ROOT, blocks, run_shell, unmatched
from tools.ports import free_port


def test_routing_tickets_from_an_empty_model_to_a_target_precision(tmp_path):
    if not shutil.which("curl"):
        unavailable("the examples need curl")
    page = ROOT / "docs" / "learning-over-http.md"
    (start,) = [block for block in blocks(ROOT / "README.md", "sh", False, with_server=True) if "tickets" in block]
    script = start + "".join(blocks(page, "sh", False, with_server=True))
    # A server that has failed to start must not be waited for.
    frame = "export no_proxy=localhost; trap 'kill $!; wait' EXIT; sleep() { kill -0 $! && command sleep 0.1; }\n"
    printed = run_shell(frame + script.replace("8000", str(free_port())), tmp_path)
    shown = "".join(blocks(page, "json", False))
    assert '{"event_id":1,"outcome":"joined"}' in printed
    assert not unmatched(shown, printed), printed
    assert unmatched(shown.replace("true", "false"), printed)
