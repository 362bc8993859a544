"""Options that name a field which the events do not have, as after a typing error."""

import fnmatch
from collections.abc import Iterator
from typing import Any

from streamnb._hosting import quote

from .finding import Finding, feature_flag

_IGNORED_NAMES_KEPT = 200


def unmatched_features(summary: dict[str, Any], reserved: list[str]) -> Iterator[Finding]:
    if not summary["classes"] or len(summary["ignored"]) >= _IGNORED_NAMES_KEPT:
        return
    names = [*reserved, *(field["name"] for field in summary["fields"] + summary["ignored"])]
    for path, kind in (summary["settings"].get("features") or {}).items():
        if not any(_applies(path, name) for name in names):
            problem = f"{feature_flag(path, kind)} has had no effect so far: no field {quote(path)} has been learnt"
            yield Finding("unmatched_feature", path, problem)


def _applies(glob: str, name: str) -> bool:
    return f"{name}.".startswith(f"{glob}.") or any(fnmatch.fnmatchcase(name, glob + below) for below in ("", ".*"))
