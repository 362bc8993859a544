"""What the user has said about a file's form, and which columns are looked for."""

import collections
import dataclasses
import difflib
import functools
import io
from collections.abc import Iterable
from typing import Any

from streamnb._hosting import Model, quote

from ..errors import UsageError
from ..events.table import Table
from .fit import listed, require_known_field, with_parents

LOOKS_HEADERLESS = "It looks headerless: name its columns with --columns."


@dataclasses.dataclass
class FileFormat:
    """Columns are matched to `special` and `known` names whatever their case. `required` ones must be there."""

    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    missing: list[str] | None = None
    special: list[str] = dataclasses.field(default_factory=list)  # the reserved fields, the label first
    known: list[str] = dataclasses.field(default_factory=list)
    required: dict[str, str] = dataclasses.field(default_factory=dict)  # path → the option that names it
    columns: list[str] | None = None
    label: str | None = None  # where labels are used
    predictor: Model | None = None  # a model that will not learn what is new
    declared: dict[str, str] = dataclasses.field(default_factory=dict)  # like `required`, but they may be absent
    classes: dict[str, Any] = dataclasses.field(default_factory=dict)  # by their text; reading adds to them
    has_amounts: bool = True  # False for a model whose rules take 12,50 € for text
    id_field: str | None = None
    envelope: str | None = None
    table: Table | None = None  # given where rows go to a model, and so may not keep an envelope

    def __post_init__(self) -> None:
        self.delimiter = "\t" if self.delimiter in ("tab", "\\t") else self.delimiter
        self.decimal = {"point": ".", "dot": ".", "comma": ","}.get(self.decimal or "", self.decimal)
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise UsageError(f"--delimiter must be one character or 'tab', not {quote(self.delimiter)}")
        if self.decimal not in (None, ".", ","):
            raise UsageError(f"--decimal must be '.' or ',', not {quote(self.decimal)}")
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding or "utf-8")
        except LookupError:
            raise UsageError(f"--encoding {self.encoding} is not a known text encoding") from None

    @property
    def entities(self) -> list[str]:
        """The columns of ids."""
        named, options = self.declared | self.required, ("--history", "--tenant-field", "--key-field")
        return [*filter(None, [self.id_field]), *(path for path, option in named.items() if option in options)]

    @functools.cached_property
    def _wanted(self) -> set[str]:
        return {name.casefold() for name in (*self.known, *self.special)}

    def wanted_in(self, names: Iterable[str]) -> int:
        return len(self._wanted.intersection(map(str.casefold, names)))

    def renames(self, found: list[str], file: str) -> dict[str, str]:
        wanted, present = {*self.known, *self.special}, set(found)
        spellings: dict[str, list[str]] = {}
        for name in found:
            if name not in wanted:
                spellings.setdefault(name.casefold(), []).append(name)
        renames = {}
        for name in sorted(wanted - present):
            matches = spellings.get(name.casefold(), [])
            if len(matches) > 1:
                option = self.required.get(name, "--label")
                raise UsageError(
                    f"{file}: {quote(name)} could be any of {matches}; give the exact name with {option}"
                )
            renames.update(dict.fromkeys(matches, name))
        return renames

    def match_columns(self, found: list[str], file: str, hint: str = "") -> dict[str, str]:
        """Check a table's columns against what is looked for. Returns those that need another spelling."""
        if repeated := [column for column, count in collections.Counter(found).items() if count > 1]:
            raise UsageError(f"{file}: the column {quote(repeated[0])} is there twice")
        renames = self.renames(found, file)
        names = [renames.get(name, name) for name in found]
        for path in self.required:
            if not any(f"{path}.".startswith(f"{name}.") for name in names):
                raise self.absence(path, "column", found, file, hint)
        # A file may lack such a field, but one that is spelt almost like it would be learnt in the wrong way.
        taken = {*self.special, *self.known, *self.declared}
        others = [name for name in names if with_parents([name]).isdisjoint(taken)]
        for path in sorted(self.declared.keys() - with_parents(names)):
            near = difflib.get_close_matches(path, others, 1, 0.75)
            if near and with_parents([path]).isdisjoint(names):
                problem = f"{file} has no column {quote(path)} for {self.declared[path]}"
                raise UsageError(f"{problem}; it has {quote(near[0])}")
        self.check_fit(names, file, hint)
        return renames

    def check_fit(self, paths: list[str], file: str, hint: str = "", of_all_rows: bool = True) -> None:
        if self.predictor is not None:
            features = [path for path in paths if path not in self.special]
            require_known_field(self.predictor, features, file, hint, of_all_rows)

    def absence(self, path: str, what: str, found: list[str], file: str, hint: str = "") -> UsageError:
        lack = f"{file} has no {what} {quote(path)}"
        if hint:
            return UsageError(f"{lack}. {hint} Its first row is {listed(found)}")
        spaced = what == "column" and len(found) == 1 and " " in found[0]
        remedy = ". If spaces part its cells, give --delimiter ' '" if spaced else ""
        return UsageError(f"{lack}; name one with {self.required[path]}. Found: {listed(found, 100)}{remedy}")
