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
from .table import Table
from .unwrapping import Unwrapper, envelope_left_on

# Gives an event, a `RowChange` or `SKIP`, or raises `Rejected`.
Decode = Callable[[Partition, Record], Any]


def topic_decoders(
    options: FormatOptions, label: str, classes: list[str] | None, table: Table
) -> tuple[Decode, Decode]:
    """For events, and for labels, which often come from elsewhere and so may lack the envelope."""
    registry_decoder = _registry_decoders(options, label) if options.schema_registry else None

    def decoder(hook: Decoder | None, for_labels: bool) -> Decode:
        # Every label record has a label, so there Protobuf's zero is always one.
        registry = registry_decoder(None if for_labels else classes or []) if registry_decoder else None

        @functools.cache
        def unwrapper(topic: str) -> Unwrapper:
            decoders = [
                parse_json
                if registry is None
                else functools.partial(registry, headers=None, topic=topic, part=part)
                for part in ("value", "key")
            ]
            return Unwrapper(str(options.envelope), table, decoders[0], decoders[1], for_labels)

        return _decoder(options, label, hook, registry, unwrapper if options.envelope else None, for_labels)

    return decoder(options.decoder, False), decoder(options.label_decoder or options.decoder, True)


def _decoder(
    options: FormatOptions,
    label: str,
    hook: Decoder | None,
    registry: Callable[..., Any] | None,
    unwrapper: Callable[[str], Unwrapper] | None,
    for_labels: bool,
) -> Decode:
    limit, custom = options.max_record_bytes, hook and guarded(hook)

    def decode(partition: Partition, record: Record) -> Any:
        value = record.value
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
            event = registry(value, record.headers, partition.topic)
        else:
            try:
                event = parse_json(value)
            except Rejected:
                if SCHEMA_ID_HEADER not in dict(record.headers or ()):
                    raise
                problem = f"not JSON, and it has the header {SCHEMA_ID_HEADER}: use --schema-registry URL"
                raise Rejected("schema_registry", problem) from None
        if unwrapper is not None:
            try:
                event = unwrapper(partition.topic)(event, str(partition), record.offset, record.key, record.headers)
            except ConsumerError as error:
                raise type(error)(f"{partition}/{record.offset}: {error}") from None
            if type(event) is not dict:
                return event
        if for_labels:  # --envelope would apply to the events too, so the reader names --label-decoder
            return as_event(event)
        return bare_event(event, label, None if record.offset else f"{partition}/0")

    return decode


def bare_event(value: Any, label: str, first_of: str | None) -> Any:
    """Refuses an envelope that was left on. In the very first record, `first_of`, that is a wrong set-up."""
    event: dict[Any, Any] = value if type(value) is dict else as_event(value)
    # These quick tests spare most events the slow one.
    may_be = (
        "op" in event or "payload" in event or "specversion" in event or "__op" in event or "__deleted" in event
    )
    if may_be and (problem := envelope_left_on(event, label)):
        raise UsageError(f"{first_of}: {problem}") if first_of else Rejected("bad_envelope", problem)
    return event


def _registry_decoders(options: FormatOptions, label: str) -> Callable[..., Any]:
    try:
        from .registry.client import Registry
        from .registry.decoder import RegistryDecoder
    except ImportError as error:
        raise UsageError(f"--schema-registry needs the extra streamnb[registry]; install it ({error})") from None
    registry = Registry(options.schema_registry or "", options.registry_settings or {})
    label = f"after.{label}" if options.envelope == "debezium" else label
    return functools.partial(RegistryDecoder, registry, label, max(options.max_record_bytes, 1 << 20))
