"""The options that say how a record's bytes are read."""

import functools
from collections.abc import Mapping
from typing import Any

from ..options import RUNNING, OptionGroup, option, refuse, settings_option
from .decoder_hook import Decoder, import_decoder, required_parameters
from .decoding import MAX_RECORD_BYTES

FORMATS = "Formats"  # the panel of --help


class EnvelopeOption(OptionGroup):
    envelope: str | None = option(None, "Unwrap connect, cloudevents or debezium.", "NAME", FORMATS)

    def __post_init__(self) -> None:
        super().__post_init__()
        is_known = self.envelope in (None, "connect", "cloudevents", "debezium")
        refuse((not is_known, "--envelope must be connect, cloudevents or debezium"))


class FormatOptions(EnvelopeOption):
    schema_registry: str | None = option(None, "For Avro, Protobuf and JSON Schema.", "URL", FORMATS, secret=True)
    registry_settings: Mapping[str, Any] | None = settings_option(
        "A setting of the registry's client.", FORMATS, "--registry-setting"
    )
    decoder: Decoder | None = option(
        None, "From bytes to a dict, for any other format.", "MODULE:FUNCTION", FORMATS, parse=import_decoder
    )
    label_decoder: Decoder | None = option(
        None,
        "For the label topic, where it differs.",
        "MODULE:FUNCTION",
        FORMATS,
        parse=functools.partial(import_decoder, flag="--label-decoder"),
    )
    max_record_bytes: int = option(MAX_RECORD_BYTES, "Reject larger records.", "BYTES", RUNNING)

    def __post_init__(self) -> None:
        super().__post_init__()
        refuse(
            (self.max_record_bytes < 1, "a limit in bytes must be above zero"),
            (self.registry_settings and not self.schema_registry, "--registry-setting needs --schema-registry"),
            (self.schema_registry and self.decoder, "give either --schema-registry or --decoder"),
        )
        for flag, decoder in [("--decoder", self.decoder), ("--label-decoder", self.label_decoder)]:
            is_fit = decoder is None or (callable(decoder) and required_parameters(decoder) <= 2)
            refuse((not is_fit, f"{flag} must be a function of the value, or of the value and its context"))
