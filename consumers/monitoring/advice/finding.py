"""What each kind of check gives."""

from typing import NamedTuple

from streamnb._hosting import quote


class Finding(NamedTuple):
    kind: str
    subject: str
    text: str


def feature_flag(path: str, kind: str) -> str:
    return f"--feature {quote(f'{path}={kind}')}"


def leave_out(path: str) -> str:
    return f"unless that is intended, leave it out with {feature_flag(path, 'ignore')}"
