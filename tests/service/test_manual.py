"""The manual's `curl` examples, as they are written but for the port."""

import re
import shutil

from tests.conftest import unavailable
from tests.manual import ROOT, blocks, run_shell, unmatched
from tools.ports import free_port


def followed(page, state, folder):
    """What the README's server and then the page's examples print, and what the page says that they do."""
    if not shutil.which("curl"):
        unavailable("the examples need curl")
    page, starts = ROOT / "docs" / page, blocks(ROOT / "README.md", "sh", False, with_server=True)
    (post,) = [line for block in starts for line in block.splitlines(True) if line.startswith("post()")]
    (start,) = [block for block in starts if f"--state-dir {state} " in block]
    script = post + start + "".join(blocks(page, "sh", False, with_server=True))
    # A server that has failed to start must not be waited for.
    frame = "export no_proxy=localhost; trap 'kill $!; wait' EXIT; sleep() { kill -0 $! && command sleep 0.1; }\n"
    printed = run_shell(frame + script.replace("8000", str(free_port())), folder)
    return printed, "".join([*re.findall(r" # (\{.*\n)", start), *blocks(page, "json", False)])


def test_categorising_for_each_customer_up_to_erasing_one(tmp_path):
    printed, shown = followed("tenants.md", "books", tmp_path)
    assert not unmatched(shown, printed), printed


def test_routing_tickets_from_an_empty_model_to_a_target_precision(tmp_path):
    printed, shown = followed("learning-over-http.md", "tickets", tmp_path)
    assert '{"event_id":1,"outcome":"joined"}' in shown
    assert not unmatched(shown, printed), printed
    assert unmatched(shown.replace("true", "false"), printed)
