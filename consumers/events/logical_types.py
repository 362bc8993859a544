"""Decimals, times and bytes as plain values, so that every format gives the model the same event."""

import base64
import datetime
import functools
from collections.abc import Callable
from typing import Any

_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_MAX_SCALE = 16_383  # PostgreSQL's, the widest of any database


def text_of(data: bytes) -> str:
    """Bytes as JSON writers give them."""
    return base64.b64encode(data).decode()


def decimal(unscaled: bytes | str | float, scale: int) -> float:
    """From big-endian two's complement, which JSON has in base64 unless it is a number already."""
    if isinstance(unscaled, int | float):
        return unscaled
    if abs(scale) > _MAX_SCALE:
        raise ValueError(f"a decimal has the scale {scale}")
    data = base64.b64decode(unscaled, validate=True) if isinstance(unscaled, str) else unscaled
    whole = int.from_bytes(data, signed=True)
    power: int = 10 ** abs(scale)
    return whole / power if scale > 0 else whole * power


def scaled_decimal(parts: dict[str, Any]) -> float:
    return decimal(parts["value"], parts["scale"])


def moment(microseconds: int) -> datetime.datetime:
    try:
        return _EPOCH + datetime.timedelta(0, 0, microseconds)
    except OverflowError:
        # Databases write "for ever" as the largest number, which must not cost the row.
        return (datetime.datetime.max if microseconds > 0 else datetime.datetime.min).replace(tzinfo=datetime.UTC)


def _since_epoch(nanoseconds_each: int) -> Callable[[int], datetime.datetime]:
    return lambda count: moment(count * nanoseconds_each // 1000)


def _in_seconds(per_second: int) -> Callable[[int], float]:
    return lambda count: count / per_second


# By the names of Avro, Kafka Connect and Debezium. A time of day becomes seconds since midnight.
_CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "date": _since_epoch(86_400 * 10**9),
    "timestamp-millis": _since_epoch(10**6),
    "timestamp-micros": moment,
    "timestamp-nanos": _since_epoch(1),
    "local-timestamp-millis": _since_epoch(10**6),
    "local-timestamp-micros": moment,
    "local-timestamp-nanos": _since_epoch(1),
    "time-millis": _in_seconds(10**3),
    "time-micros": _in_seconds(10**6),
    "org.apache.kafka.connect.data.Date": _since_epoch(86_400 * 10**9),
    "org.apache.kafka.connect.data.Timestamp": _since_epoch(10**6),
    "org.apache.kafka.connect.data.Time": _in_seconds(10**3),
    "io.debezium.time.Date": _since_epoch(86_400 * 10**9),
    "io.debezium.time.Timestamp": _since_epoch(10**6),
    "io.debezium.time.MicroTimestamp": moment,
    "io.debezium.time.NanoTimestamp": _since_epoch(1),
    "io.debezium.time.Time": _in_seconds(10**3),
    "io.debezium.time.MicroTime": _in_seconds(10**6),
    "io.debezium.time.NanoTime": _in_seconds(10**9),
    "io.debezium.data.VariableScaleDecimal": scaled_decimal,
}


def converter(name: str | None, scale: int | str = 0) -> Callable[[Any], Any] | None:
    """For a logical type's name; None where the value is right as it is."""
    if name in ("decimal", "org.apache.kafka.connect.data.Decimal"):
        return functools.partial(decimal, scale=int(scale))
    return _CONVERTERS.get(name or "")
