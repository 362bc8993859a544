"""From a path to its bytes, and the formats that are known but not read."""

import contextlib
import gzip
import re
import sys
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..errors import UsageError

_OTHER_PACKING = "decompress it, or pipe it in as -"
_OTHER_FORMAT = "save it as CSV, JSON Lines or Parquet"
# How each begins. No pattern may match a plausible header row.
_NOT_READ = [
    (rb"BZh\d1AY&SY", "compressed with bzip2", _OTHER_PACKING),
    (rb"\xfd7zXZ\0", "compressed with xz", _OTHER_PACKING),
    (rb"\x28\xb5\x2f\xfd", "compressed with zstd", _OTHER_PACKING),
    (rb"\x04\x22\x4d\x18", "compressed with lz4", _OTHER_PACKING),
    (rb"7z\xbc\xaf|Rar!\x1a|(?s:.{257})ustar(\0|  \0)", "an archive", "unpack it"),
    (rb"PK\x03\x04", "a zip or Excel file", f"unpack it, or {_OTHER_FORMAT}"),
    (rb"\xd0\xcf\x11\xe0", "an Excel file", _OTHER_FORMAT),
    (rb"Obj\x01", "an Avro file", _OTHER_FORMAT),
    (rb"ORC[\0-\x08\n\x11]", "an ORC file", _OTHER_FORMAT),
    (rb"ARROW1\0|FEA1\0|\xff\xff\xff\xff", "an Arrow or Feather file", _OTHER_FORMAT),
    (rb"SQLite format 3\0", "an SQLite database", _OTHER_FORMAT),
    (rb"\x89HDF", "an HDF5 file", _OTHER_FORMAT),
    (rb"\x93NUMPY", "a NumPy file", _OTHER_FORMAT),
    (rb"\x80[\x02-\x05][^\0]", "a Python pickle", _OTHER_FORMAT),
    (rb"RD[AX][23]\n|X\n\0\0\0", "an R data file", _OTHER_FORMAT),
    (rb"\$FL[23]@", "an SPSS file", _OTHER_FORMAT),
    (rb"<stata_dta>", "a Stata file", _OTHER_FORMAT),
    (rb"MATLAB \d\.\d MAT-file", "a MATLAB file", _OTHER_FORMAT),
    (rb"%PDF-\d", "a PDF file", _OTHER_FORMAT),
    (rb"(?:%[^\r\n]*+|\s)*+(?i:@relation)\s", "an ARFF file", _OTHER_FORMAT),
    (rb"\s*(?i:<\?xml|<!doctype|<html[\s>]|<table[\s>])", "XML or HTML", _OTHER_FORMAT),
    (
        rb"(?:#.*\n)*+[-+]?[\d.,]+(?: qid:\d+)?(?: +\d+:[-+\d.eE]+)+ *(?:#|\r?\n)",
        "in LIBSVM's format",
        _OTHER_FORMAT,
    ),
    (rb"[-+]?[\d.]+ (?:[\d.]+ )?(?:'\S* ?)?\|\w* \w+:[-\d.]", "in Vowpal Wabbit's format", _OTHER_FORMAT),
    (rb"\s*(?:```\w*|//.*)\s*\n\s*[\[{]", "JSON inside comments or Markdown", "take those lines out"),
    (rb"\s*\[?\s*\{'[^'\n]*': ", "Python's notation", "write it with json.dumps"),
    (rb"%%MatrixMarket ", "a Matrix Market file", _OTHER_FORMAT),
    (rb"__label__[^\s,;]+ ", "in fastText's format", _OTHER_FORMAT),
]
BLOCK_BYTES = 1 << 16


class Source(NamedTuple):
    """`head` has been read from `stream` already."""

    name: str
    head: bytes
    stream: Any


@contextlib.contextmanager
def open_source(path: str) -> Iterator[Source]:
    name = "standard input" if path == "-" else path
    with contextlib.ExitStack() as stack:
        try:
            stream: Any = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
            if stream.peek(2)[:2] == b"\x1f\x8b":
                stream = stack.enter_context(gzip.GzipFile(fileobj=stream))
            head = stream.read(BLOCK_BYTES) if stream.seekable() else stream.read1(BLOCK_BYTES)
            for beginning, what, remedy in _NOT_READ:
                if re.match(beginning, head.removeprefix(b"\xef\xbb\xbf")):
                    raise UsageError(f"{name} is {what}, which streamnb does not read; {remedy}")
            yield Source(name, head, stream)
        except IsADirectoryError:
            raise UsageError(f"{name} is a folder; name the files in it") from None
        except (OSError, EOFError, zlib.error, UnicodeError) as error:
            raise UsageError(f"cannot read {name}: {getattr(error, 'strerror', None) or error}") from None
