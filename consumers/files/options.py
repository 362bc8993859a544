"""The options that say how a file is read."""

from typing import Any

from ..events.options import EnvelopeOption
from ..options import FILE, OptionGroup, option, refuse
from .format import FileFormat


class LayoutOptions(OptionGroup):
    delimiter: str | None = option(None, "Between cells; found if not given.", "CHAR", FILE)
    decimal: str | None = option(None, "The decimal mark, '.' or ','.", "CHAR", FILE)
    encoding: str | None = option(None, "If not UTF-8, such as windows-1252.", "NAME", FILE)
    missing: list[str] | None = option(
        None, "What means missing, in place of NA, ? etc.", "TEXT", FILE, kind=list[str]
    )
    columns: str | None = option(None, "Names for a table with no header.", "A,B,…", FILE)

    def __post_init__(self) -> None:
        super().__post_init__()
        refuse(
            (self.columns is not None and not self.columns.strip(", "), "--columns must name at least one column")
        )

    def format(self, **purpose: Any) -> FileFormat:
        """`purpose` has the fields of `FileFormat` that the command decides."""
        columns = None if self.columns is None else [name.strip() for name in self.columns.split(",")]
        return FileFormat(self.delimiter, self.decimal, self.encoding, self.missing, columns=columns, **purpose)


class FileOptions(EnvelopeOption, LayoutOptions):
    """For the commands that give rows to a model. `produce` sends them on as they are."""
