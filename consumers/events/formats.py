# cython: boundscheck=True, wraparound=True
"""From a topic's record to its event, by the format's options."""

import functools
from collections.abc import Callable
from typing import Any

from ..errors import ConsumerError, Rejected, UsageError
from ..records import SKIP, Partition, Record
from .decoder_hook import Decoder, guarded
from .decoding import SCHEMA_ID_HEADER, as_event, parse_json
from .options import FormatOptions
from .unwrapping import Unwrapper

# Gives an event, a `RowChange` or `SKIP`, or raises `Rejected`.
Decode = Callable[[Partition, Record], Any]


def topic_decoders(
    options: FormatOptions, label: str, warn: Callable[[str], None], accept_gap: bool
) -> tuple[Decode, Decode]:
    """For events, and for labels, which often come from elsewhere and so may lack the envelope."""
    registry = _registry_decoder(options, label, warn) if options.schema_registry else None

    def decoder(hook: Decoder | None, for_labels: bool) -> Decode:
        unwrap = None
        if options.envelope:
            inner = parse_json if registry is None else functools.partial(registry, headers=None)
            unwrap = Unwrapper(options.envelope, warn, inner, accept_gap=accept_gap, is_optional=for_labels)
        return _decoder(options, hook, registry, unwrap)

    return decoder(options.decoder, False), decoder(options.label_decoder or options.decoder, True)


def _decoder(
    options: FormatOptions, hook: Decoder | None, registry: Callable[..., Any] | None, unwrap: Unwrapper | None
) -> Decode:
    limit, custom = options.max_record_bytes, hook and guarded(hook)

    def decode(partition: Partition, record: Record) -> Any:
        value = record[2]
        if value is None:
            if options.envelope == "debezium":
                return SKIP
            raise Rejected("null_value", "the record has no value")
        if len(value) > limit:
            raise Rejected("too_large", f"the record has {len(value)} bytes; the limit is {limit}")
        if custom is not None:
            if (event := custom(value, partition, record)) is SKIP:
                return SKIP
        elif registry is not None:
            event = registry(value, record[4])
        else:
            try:
                event = parse_json(value)
            except Rejected:
                if SCHEMA_ID_HEADER not in dict(record[4] or ()):
                    raise
                problem = f"not JSON, and it has the header {SCHEMA_ID_HEADER}: use --schema-registry URL"
                raise Rejected("schema_registry", problem) from None
        if unwrap is not None:
            try:
                return unwrap(event, record[1], record[4], (partition, record[0]))
            except ConsumerError as error:
                raise type(error)(f"{partition}/{record[0]}: {error}") from None
        return event if type(event) is dict else as_event(event)

    return decode


def _registry_decoder(options: FormatOptions, label: str, warn: Callable[[str], None]) -> Callable[..., Any]:
    try:
        from .registry.client import Registry
        from .registry.decoder import RegistryDecoder
    except ImportError as error:
        raise UsageError(f"--schema-registry needs the extra streamnb[registry]; install it ({error})") from None
    registry = Registry(options.schema_registry or "", options.registry_settings or {})
    label = f"after.{label}" if options.envelope == "debezium" else label
    return RegistryDecoder(registry, label, max(options.max_record_bytes, 1 << 20), warn)
