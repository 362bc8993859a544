"""Facts about a stream that spoil its model, and that no default can mend."""

import fnmatch
from collections.abc import Iterator, Mapping
from typing import Any

from streamnb._hosting import Model, label_text, quote, summarise

from ..events.reserved_fields import ReservedFields
from ..tenants import tenant_path
from .warnings import Warnings

Finding = tuple[tuple[str, str], str]  # its kind and subject, and its text

_KINDS = ("no_label", "one_class", "leak", "unmatched_feature", "no_entity", "no_text")
_PATIENCE = 1000
_LEARNT_TO_JUDGE = 200
_TELLTALE_INFORMATION = 0.97
_IGNORED_NAMES_KEPT = 200  # by a model: past that, it cannot tell which fields it has met


class Advisor:
    """Fields are reviewed after 1,000 labels and each time their number doubles, so it costs next to nothing."""

    def __init__(self, model: Model, fields: ReservedFields, warnings: Warnings) -> None:
        self._model = model
        self._fields = fields
        self._warnings = warnings
        self._learned_due = _PATIENCE

    def review(self, learned: int, unlabelled: int, late: Mapping[str, int], force: bool = False) -> None:
        """`unlabelled` events had no label, and wait for none. `late` counts what became of late labels."""
        if force or learned >= self._learned_due:
            self._learned_due = max(2 * learned, _PATIENCE)
            summary = summarise(self._model, with_memory=False)
            found = dict(self._unmatched_features(summary))
            if learned >= _LEARNT_TO_JUDGE:
                found |= dict([*_leaks(summary), *_absent_paths(summary), *self._one_class(late)])
            self._warnings.replace(found)
        if learned or late["joined"]:
            self._warnings.clear(("no_label", ""))
        elif unlabelled >= _PATIENCE:
            when = " within --label-wait, under its event's key" if late["expired"] else ""
            text = f"no label has come at {quote(self._fields.label)}{when}, so nothing is learnt"
            self._warnings.post(("no_label", ""), text)
        if ("one_class", "") in self._warnings and len(self._model.classes_) > 1:
            self._warnings.clear(("one_class", ""))

    def state(self) -> list[list[str]]:
        return [[*key, text] for key, text in self._warnings.posted().items()]

    def restore(self, state: list[list[str]]) -> None:
        """Release 0.2.0 saved one more column in front, and kinds of warning that are gone."""
        self._warnings.replace({(kind, subject): text for *_, kind, subject, text in state if kind in _KINDS})

    def _one_class(self, late: Mapping[str, int]) -> Iterator[Finding]:
        if len(classes := self._model.classes_) == 1 and not tenant_path(self._model):
            remedy = (
                "do the others' labels come within --label-wait, under their events' keys?"
                if late["defaulted"] or late["confirmed"]
                else "if only it is reported, --default-label gives the other one to each event whose wait ends"
            )
            yield ("one_class", ""), f"only one class, {quote(label_text(classes[0]))}, so far; {remedy}"

    def _unmatched_features(self, summary: dict[str, Any]) -> Iterator[Finding]:
        """The field may yet come, so this is no reason to stop."""
        if not summary["classes"] or tenant_path(self._model) or len(summary["ignored"]) >= _IGNORED_NAMES_KEPT:
            return
        names = [*self._fields.paths, *(field["name"] for field in summary["fields"] + summary["ignored"])]
        for path, kind in (summary["settings"].get("features") or {}).items():
            if not any(_applies(path, name) for name in names):
                text = f"{_flag(path, kind)} has had no effect so far: no field {quote(path)} has been learnt"
                yield ("unmatched_feature", path), text


def _leaks(summary: dict[str, Any]) -> Iterator[Finding]:
    """A history knows no label before its time, however much its fields tell. And a vector may well tell all."""
    added = tuple(f"{path}." for path in summary.get("history", {"fields": []})["fields"])
    for field in summary["fields"]:
        is_suspect = field["kind"] != "vector" and not str(field["name"]).startswith(added)
        if is_suspect and field["information"] >= _TELLTALE_INFORMATION:
            name = field["name"]
            remedy = f"unless that is intended, leave it out with {_flag(name, 'ignore')}"
            yield ("leak", name), f"the field {quote(name)} gives the label away; {remedy}"


def _absent_paths(summary: dict[str, Any]) -> Iterator[Finding]:
    """A topic has no header, so a mistyped path shows only in time. Some models take the fields for tokens."""
    names, history = [field["name"] for field in summary["fields"]], summary.get("history", {"fields": []})
    is_all_there = not summary["settings"].get("tenant")  # the summary lacks the fields of private classes
    for path in history["fields"]:
        is_unused = (
            is_all_there and names != ["tokens"] and not any(name.startswith(f"{path}.events_") for name in names)
        )
        if is_unused or not history["entities"]:
            yield ("no_entity", path), f"--history {quote(path)} has had no effect so far: no event had that field"
    for path in summary.get("embed", {"fields": []})["fields"]:
        if is_all_there and not any(name.startswith(f"{path}:") for name in names):
            yield ("no_text", path), f"--embed {quote(path)} has had no effect so far: no event had a text there"


def _flag(path: str, kind: str) -> str:
    return f"--feature {quote(f'{path}={kind}')}"


def _applies(glob: str, name: str) -> bool:
    return f"{name}.".startswith(f"{glob}.") or any(fnmatch.fnmatchcase(name, glob + below) for below in ("", ".*"))
