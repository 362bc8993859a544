"""The options that say how a file is read."""

import dataclasses

from ..options import FILE, OptionGroup, option
from .format import FileFormat


@dataclasses.dataclass(frozen=True, kw_only=True)
class FileOptions(OptionGroup):
    delimiter: str | None = option(None, "Between cells; found if not given.", "CHAR", FILE)
    decimal: str | None = option(None, "The decimal mark, '.' or ','.", "CHAR", FILE)
    encoding: str | None = option(None, "If not UTF-8, UTF-16 or Windows-1252.", "NAME", FILE)
    missing: list[str] | None = option(
        None, "What means missing, in place of NA, ? etc.", "TEXT", FILE, kind=list[str]
    )

    def format(self, special: list[str], known: list[str], required: dict[str, str]) -> FileFormat:
        return FileFormat(self.delimiter, self.decimal, self.encoding, self.missing, special, known, required)
