"""The page with its figures, as one file that needs no server."""

import base64
import datetime
import hashlib
import os
import re
from importlib import resources
from pathlib import Path
from typing import Any

from streamnb._hosting import printable, write_atomically

from ..events.answers import encode
from ..monitoring.comparison import best_of, compared

SCRIPTS = ("parts.js", "charts.js", "quality.js", "trying.js", "review.js", "page.js")


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text("utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def write_report(path: Path, files: list[str], statuses: list[dict[str, Any]]) -> None:
    figures = {
        "files": list(map(_name, files)),
        "written": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
        "comparison": compared(statuses) if len(statuses) > 1 else [],
        "best": best_of(statuses),
        "statuses": [
            status | {"recent_rejects": list(map(_place, status["recent_rejects"]))} for status in statuses
        ],
    }
    data = encode(figures).decode().replace("<", "\\u003c")  # so that no text can end the script
    style, script = _asset("page.css"), "".join(map(_asset, SCRIPTS))
    policy = f"default-src 'none'; img-src data:; style-src {_digest(style)}; script-src {_digest(script)}"
    head = f'<meta http-equiv="Content-Security-Policy" content="{policy}"><style>{style}</style>'
    tail = f'<script type="application/json" id="saved">{data}</script><script>{script}</script></body>'
    page = re.sub(r" *<script src=.*\n", "", _asset("page.html")).replace("</body>", tail)
    write_atomically(path, page.replace('<link rel="stylesheet" href="page.css">', head, 1).encode())


def _place(reject: dict[str, Any]) -> dict[str, Any]:
    """The page is handed around, so it gets neither the rejected row nor the message, which may quote that."""
    path, _, line = reject["position"].rsplit("/", 2)
    return {"position": f"{_name(path)}, line {line}", "cause": reject["cause"]}


def _name(path: str) -> str:
    return "standard input" if path == "-" else printable(os.path.basename(path))
