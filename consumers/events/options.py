"""The options that say how a record's bytes are read."""

import dataclasses

from ..options import KAFKA, RUNNING, OptionGroup, option, refuse
from .decoding import MAX_RECORD_BYTES, Decoder, import_decoder


@dataclasses.dataclass(frozen=True, kw_only=True)
class FormatOptions(OptionGroup):
    decoder: Decoder | None = option(
        None, "From bytes to a dict, if not JSON.", "MODULE:FUNCTION", KAFKA, parse=import_decoder
    )
    max_record_bytes: int = option(MAX_RECORD_BYTES, "Reject larger records.", "BYTES", RUNNING)

    def __post_init__(self) -> None:
        super().__post_init__()
        refuse((self.max_record_bytes < 1, "a limit in bytes must be above zero"))
