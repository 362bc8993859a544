"""The manual's pages and their code blocks."""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BROKER = "localhost:9092"
SERVER = "localhost:8000"


def blocks(page, language, needs_broker, with_server=False):
    found = re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)
    fitting = [block for block in found if (BROKER in block) == needs_broker and not block.startswith("make ")]
    return [block for block in fitting if with_server or SERVER not in block]


def unmatched(shown, printed):
    """The JSON objects in `shown` that no line of `printed` fits. They may be wrapped; … is any text."""
    objects = shown.replace("\n ", "").splitlines()
    assert objects
    patterns = {text: ".*".join(map(re.escape, text.split("…"))) for text in objects}
    return [
        text for text in objects if not any(re.fullmatch(patterns[text], line) for line in printed.splitlines())
    ]


def run_shell(script, folder):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-ec", script], cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
