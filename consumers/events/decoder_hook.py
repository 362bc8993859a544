"""A user's own decoder: finding it, calling it, and judging what it raises."""

import enum
import inspect
import logging
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from streamnb._hosting import quote

from ..errors import DecoderUnavailable, Rejected, UsageError
from ..plugins import import_named
from ..records import Partition, Record

log = logging.getLogger("streamnb")

Decoder = Callable[..., Any]

_STOPPED = (
    "%s/%d: the decoder raised %s. An OSError is taken for an outage, so a restart reads this record again; "
    "if the record is at fault, let the decoder raise ValueError instead"
)


class Context(NamedTuple):
    """The second argument of a decoder that requires two."""

    topic: str
    partition: int
    offset: int
    key: bytes | None
    headers: list[tuple[str, bytes | None]]
    timestamp: int  # in milliseconds, or -1


def import_decoder(name: str, flag: str = "--decoder") -> Decoder:
    decoder: Decoder = import_named(name, flag)
    if not callable(decoder):
        raise UsageError(f"{flag} {name} is not a function")
    return decoder


def required_parameters(decoder: Decoder) -> int:
    try:
        parameters = inspect.signature(decoder).parameters.values()
    except (TypeError, ValueError):  # many functions written in C have no signature
        return 1
    return sum(p.default is p.empty and p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD) for p in parameters)


def guarded(decoder: Decoder) -> Callable[[bytes, Partition, Record], Any]:
    takes_context = required_parameters(decoder) == 2

    def decode(value: bytes, partition: Partition, record: Record) -> Any:
        try:
            if not takes_context:
                return _own(decoder(value))
            context = Context(*partition, record.offset, record.key, record.headers or [], record.timestamp)
            return _own(decoder(value, context))
        except Exception as error:
            # A registry that is down says nothing about the record, so it must not be rejected.
            for kind in (DecoderUnavailable, OSError):
                if cause := next((link for link in causes_of(error) if isinstance(link, kind)), None):
                    if kind is OSError:
                        log.error(_STOPPED, partition, record.offset, type(cause).__name__)
                    raise cause from cause.__cause__
            raise Rejected(
                "decoder_failed", f"the decoder raised {type(error).__name__}: {quote(str(error))}"
            ) from None

    return decode


def _own(value: Any) -> Any:
    """The label is taken out of an event, and a decoder may cache or reuse what it returns."""
    if not isinstance(value, dict):
        return value
    return {
        key if type(key) is str else _plain_name(key): _own(member) if isinstance(member, dict) else member
        for key, member in value.items()
    }


def _plain_name(key: Any) -> Any:
    """A checkpoint can hold neither an enum nor a subclass of `str`."""
    key = key.value if isinstance(key, enum.Enum) else key
    return str.__str__(key) if isinstance(key, str) else key


def causes_of(error: BaseException) -> Iterator[BaseException]:
    """The error and all that led to it, even where `from None` hides that."""
    unvisited, seen = [error], {id(error)}
    while unvisited:
        link = unvisited.pop()
        yield link
        grouped = link.exceptions if isinstance(link, BaseExceptionGroup) else ()
        for cause in (link.__cause__, link.__context__, *grouped):
            if cause is not None and id(cause) not in seen:
                seen.add(id(cause))
                unvisited.append(cause)
