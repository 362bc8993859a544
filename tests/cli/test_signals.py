import subprocess
import sys

import pytest

SIGNAL_ON_ANOTHER_THREAD = """
import signal, sys, threading, time
from streamnb.consumers.cli import main
from streamnb.consumers.cli.logs import log

def signal_self():
    time.sleep(0.5)  # until the main thread sleeps
    signal.pthread_kill(threading.get_ident(), signal.SIGTERM)

def watch(record):
    if record.getMessage().startswith(cue):
        threading.Thread(target=signal_self).start()
    return True

cue = sys.argv.pop(1)
log.addFilter(watch)
main()
"""


@pytest.mark.parametrize(("cue", "rate"), [("the data has ended", "1e6"), ("predicting, then", "0.001")])
def test_a_waiting_command_stops_whichever_thread_gets_the_signal(cue, rate):
    demo = ["demo", "--dataset", "phishing", "--rate", rate, "--http", "0"]
    command = [sys.executable, "-c", SIGNAL_ON_ANOTHER_THREAD, cue, *demo]
    assert subprocess.run(command, capture_output=True, timeout=30).returncode == 0
