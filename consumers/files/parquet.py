"""Parquet, with each value as JSON would carry it."""

import contextlib
import datetime
import decimal
import math
import re
import shutil
import tempfile
from collections.abc import Iterator
from typing import Any

from streamnb._hosting import quote

from ..errors import Rejected, UsageError
from ..events.logical_types import text_of
from .cells import infinite
from .format import FileFormat
from .source import BLOCK_BYTES, Source

_ROWS_AT_ONCE = 64  # a file's statistics do not tell how large its rows are once unpacked
_ROW_NUMBERS = re.compile(r"__index_level_\d+__")  # as pandas names an index with no name


def is_parquet(source: Source) -> bool:
    return source.head.startswith(b"PAR1") and not source.head[4:5].isalnum() and b"\0" in source.head[:256]


def read_parquet(source: Source, file_format: FileFormat) -> Iterator[tuple[int, Any]]:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise UsageError(f"{source.name} is Parquet, which needs: pip install 'streamnb[parquet]'") from None
    try:
        with _seekable(source) as stream:
            # Without these two, a whole row group is held in memory.
            file = pyarrow.parquet.ParquetFile(stream, buffer_size=BLOCK_BYTES, pre_buffer=False)
            yield from enumerate(_events(file, file_format, source), 1)
    except pyarrow.ArrowException as error:
        raise UsageError(f"cannot read {source.name} as Parquet: {error}") from None


@contextlib.contextmanager
def _seekable(source: Source) -> Iterator[Any]:
    """The schema is at the end, so what comes through a pipe or gzip is first put on disk."""
    if hasattr(source.stream, "raw") and source.stream.seekable():
        yield source.stream
        return
    with tempfile.TemporaryFile() as copy:
        copy.write(source.head)
        shutil.copyfileobj(source.stream, copy)
        yield copy


def _events(file: Any, file_format: FileFormat, source: Source) -> Iterator[dict[str, Any] | Rejected]:
    name = source.name
    fields = [field for field in file.schema_arrow if field.name and not _ROW_NUMBERS.fullmatch(field.name)]
    found = [field.name for field in fields]
    renames = file_format.match_columns(found, name)
    names = [renames.get(column, column) for column in found]
    inner = {path for path in file_format.required if path not in names}
    if absent := inner - {
        path for field, key in zip(fields, names, strict=True) for path in _paths(key, field.type)
    }:
        raise file_format.absence(min(absent), "column", found, name)
    for batch in file.iter_batches(_ROWS_AT_ONCE, use_threads=False):
        source.size += batch.get_total_buffer_size()
        rejects: dict[int, Rejected] = {}
        columns = [_values(batch[column], key, rejects) for column, key in zip(found, names, strict=True)]
        for row, values in enumerate(zip(*columns, strict=True)):
            yield rejects.get(row) or {
                k: value for k, value in zip(names, values, strict=True) if value is not None
            }


def _paths(path: str, kind: Any) -> Iterator[str]:
    import pyarrow

    yield path
    for field in kind if pyarrow.types.is_struct(kind) else []:
        yield from _paths(f"{path}.{field.name}", field.type)


def _in_microseconds(kind: Any) -> Any:
    """Python's times have no nanoseconds, so pyarrow would refuse them, or need pandas."""
    import pyarrow as pa

    if getattr(kind, "unit", None) == "ns":
        if pa.types.is_timestamp(kind):
            return pa.timestamp("us", kind.tz)
        return pa.duration("us") if pa.types.is_duration(kind) else pa.time64("us")
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_in_microseconds(field.type)) for field in kind])
    if pa.types.is_map(kind):
        return pa.map_(_in_microseconds(kind.key_type), _in_microseconds(kind.item_type))
    return pa.large_list(_in_microseconds(kind.value_type)) if hasattr(kind, "value_field") else kind


def _values(column: Any, name: str, rejects: dict[int, Rejected]) -> list[Any]:
    """A value that cannot be used puts its row in `rejects`."""
    from pyarrow import types

    kind = column.type
    if types.is_dictionary(kind):
        return _values(column.dictionary_decode(), name, rejects)
    if "[ns" in str(kind):
        column = column.cast(_in_microseconds(kind), safe=False)
    failures = (ValueError, OverflowError, KeyError)
    with contextlib.suppress(*failures, Rejected):
        values: list[Any] = column.to_pylist(maps_as_pydicts="strict")
        as_they_are = types.is_integer(kind) or types.is_string(kind) or types.is_large_string(kind)
        return values if as_they_are else [_plain(value, name) for value in values]
    values = [None] * len(column)
    for row, scalar in enumerate(column):
        try:
            values[row] = _plain(scalar.as_py(maps_as_pydicts="strict"), name)
        except Rejected as error:
            rejects[row] = error
        except failures as error:
            rejects[row] = Rejected("bad_row", f"column {quote(name)}: {error}")
    return values


def _plain(value: Any, name: str) -> Any:
    if isinstance(value, float):
        if math.isinf(value):
            raise infinite(name, value)
        return None if math.isnan(value) else value
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, list):
        return [_plain(item, name) for item in value]
    if isinstance(value, dict):
        return {str(_plain(key, name)): _plain(member, name) for key, member in value.items()}
    if isinstance(value, decimal.Decimal):
        return int(value) if value.as_tuple().exponent == 0 else float(value)
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, datetime.time):
        return ((value.hour * 60 + value.minute) * 60 * 10**6 + value.second * 10**6 + value.microsecond) / 10**6
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    return text_of(value) if isinstance(value, bytes) else str(value)
