"""What the user has said about a file's form, and which columns are looked for."""

import dataclasses

from streamnb._errors import quote

from ..errors import UsageError


@dataclasses.dataclass
class FileFormat:
    """Columns are matched to `special` and `known` names whatever their case. `required` ones must be there."""

    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    missing: list[str] | None = None
    special: list[str] = dataclasses.field(default_factory=list)
    known: list[str] = dataclasses.field(default_factory=list)
    required: dict[str, str] = dataclasses.field(default_factory=dict)  # path → the option that names it

    def __post_init__(self) -> None:
        self.delimiter = "\t" if self.delimiter in ("tab", "\\t") else self.delimiter
        self.decimal = {"point": ".", "dot": ".", "comma": ","}.get(self.decimal or "", self.decimal)
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise UsageError(f"--delimiter must be one character or 'tab', not {quote(self.delimiter)}")
        if self.decimal not in (None, ".", ","):
            raise UsageError(f"--decimal must be '.' or ',', not {quote(self.decimal)}")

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

    def column_names(self, header: list[str], file: str) -> list[str]:
        renames = self.renames(header, file)
        names = [renames.get(name, name) for name in header]
        for path in self.required:
            if path not in names:
                raise self.absence(path, "column", header, file)
        return names

    def absence(self, path: str, what: str, found: list[str], file: str) -> UsageError:
        listed = ", ".join(map(quote, found[:100])) + (", …" if len(found) > 100 else "")
        return UsageError(
            f"{file} has no {what} {quote(path)}; name one with {self.required[path]}. Found: {listed}"
        )
