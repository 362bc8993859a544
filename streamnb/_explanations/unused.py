"""The fields of an event that gave no evidence, and why."""

import difflib
import itertools
from collections.abc import Mapping
from typing import Any

from .._core.columns.counts import Counts
from .._core.learner import Learner
from .._core.reading.fields import KINDS
from .._core.reading.paths import values_by_path
from .._core.reading.reader import CountReader
from .._core.values import MAX_TEXT, is_missing, label_text
from .._errors import quote
from .._tenants.tenants import Tenants

_MOST_LISTED = 50
_NAMES_COMPARED = 200
_WHY_IGNORED = {
    "time": "it is a point in time",
    "features": "it is set to ignore",
    "max_fields": "the model has no room for it (max_fields)",
}


def unused_fields(core: Learner, x: Any, evidence: Mapping[Any, Any]) -> dict[Any, str]:
    """The first 50 of them. The caller holds the core's lock."""
    engine = core.main_engine()
    stored, ignored = engine.fields.stored, dict(engine.ignored.keys())
    values = values_by_path(x, engine.fields.rules)
    absent = [path for path in stored if isinstance(path, str) and path not in values][:_NAMES_COMPARED]

    def why(path: Any, value: Any) -> str:
        field = stored.get(path)
        if _is_empty(value):
            return "it has no value"
        if isinstance(core, Tenants) and path == core.path:
            return "it names the tenant"
        if path in ignored:
            return _WHY_IGNORED.get(ignored[path], "it is ignored")
        if isinstance(engine.reader, CountReader):
            return "the model has not seen this token" if value else "its count is zero"
        if field is None and isinstance(core, Tenants):
            return "the model has not seen this value for this tenant"
        if field is None:
            return "the model has no such field" + _suggestion(path, absent)
        if isinstance(value, str) and engine.fields.rules.number_in("".join(value).strip()) is not None:
            value = value if field.numbers is None else 0
        if field.tokens is None and not isinstance(value, str | bool | list):
            return "the model has too few of its values"
        if field.tokens is None:
            return f"the model knows it as a number, not as {'a bool' if isinstance(value, bool) else 'text'}"
        if field.numbers is None and isinstance(value, float):
            return "the model knows it as text or categories, and has not seen this value"
        is_prose = isinstance(value, str) and len(value.split()) > 1
        return "the model knows none of its words" if is_prose else "the model has not seen this value"

    unused = (path for path in values if not _is_within(path, evidence))
    return {path: why(path, values[path]) for path in itertools.islice(unused, _MOST_LISTED)}


def unknown_paths(core: Learner, x: Any) -> list[str]:
    """The first 50 fields with a value that the model has never met. The caller holds the core's lock."""
    engine = core.main_engine()
    if not isinstance(engine.reader, CountReader) and x.keys() <= engine.fields.stored.keys():
        return []  # as for most events, which are then spared the walk
    paths = (path for path, value in values_by_path(x, engine.fields.rules).items() if not _is_empty(value))
    if isinstance(engine.reader, CountReader):  # the event's keys are its tokens
        counts: Any = engine.reader.bag.tokens
        unknown = (path for path in paths if not isinstance(counts, Counts) or counts.vocabulary.find(path) < 0)
    else:
        ignored = dict(engine.ignored.keys())
        unknown = (
            path
            for path in paths
            if not _is_within(path, engine.fields.stored)
            and not _is_within(path, ignored)
            and engine.fields.kind_of(path) != KINDS["ignore"]
            and not (isinstance(core, Tenants) and (core.knows_field(path) or not engine.fields.stored))
        )
    return [label_text(path)[:MAX_TEXT] for path in itertools.islice(unknown, _MOST_LISTED)]


def _is_empty(value: Any) -> bool:
    return is_missing(value) or (isinstance(value, list | dict) and not value)


def _is_within(path: Any, evidence: Mapping[Any, Any]) -> bool:
    """An object of counts, or a list read as one category, gives its evidence under its own name."""
    if isinstance(path, str) and len(path) > MAX_TEXT:
        return any(isinstance(name, str) and name[: MAX_TEXT // 2] == path[: MAX_TEXT // 2] for name in evidence)
    while path not in evidence:
        if not isinstance(path, str) or "." not in path:
            return False
        path = path.rpartition(".")[0]
    return True


def _suggestion(path: Any, names: list[str]) -> str:
    by_folded = {name.casefold(): name for name in names}
    close = difflib.get_close_matches(str(path)[:MAX_TEXT].casefold(), by_folded, n=1, cutoff=0.8)
    return f"; it has {quote(by_folded[close[0]])}" if close else ""
