"""From a path to its bytes, and the formats that are known but not read."""

import contextlib
import gzip
import io
import os
import re
import select
import sys
import threading
import zlib
from collections.abc import Iterator
from typing import Any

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
_PIPE_BYTES = 1 << 20  # the most that a pipe holds
_WAKE_SECONDS = 0.1


class _StoppablePipe(io.RawIOBase):
    """Once `stopping` is set, it ends after what has been written to it so far."""

    def __init__(self, descriptor: int, stopping: threading.Event) -> None:
        self._descriptor, self._stopping, self._left = descriptor, stopping, _PIPE_BYTES

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while self._left > 0:
            is_stopping = self._stopping.is_set()
            if select.select([self._descriptor], [], [], 0 if is_stopping else _WAKE_SECONDS)[0]:
                if not (size := os.readv(self._descriptor, [buffer])):
                    self._stopping.wait(0.02)  # Ctrl-C ends the writer too, and that may be noticed first
                self._left -= size * is_stopping
                return size
            if is_stopping:
                break
        return 0


class Source:
    """`head` has been read from `stream` already. `size` counts the bytes so far, as they are once unpacked."""

    def __init__(self, name: str, stream: Any, stopping: threading.Event | None) -> None:
        self.name, self.is_pipe, self.size = name, not stream.seekable(), 0
        self._stopping = stopping if self.is_pipe and os.name == "posix" else None
        if self._stopping:
            stream = io.BufferedReader(_StoppablePipe(stream.fileno(), self._stopping))
        self.stream = gzip.GzipFile(fileobj=stream) if stream.peek(2)[:2] == b"\x1f\x8b" else stream
        self._read = self.stream.read1 if self.is_pipe else self.stream.read
        self.head: bytes = self._read(BLOCK_BYTES)

    @property
    def was_stopped(self) -> bool:
        """If so, it may end in the middle of anything."""
        return self._stopping is not None and self._stopping.is_set()

    def blocks(self) -> Iterator[bytes]:
        block = self.head
        try:
            while block:
                self.size += len(block)
                yield block
                block = self._read(BLOCK_BYTES)
        except EOFError:  # from gzip
            if not self.was_stopped:
                raise


def is_pipe(path: str) -> bool:
    return not sys.stdin.buffer.seekable() if path == "-" else os.path.exists(path) and not os.path.isfile(path)


@contextlib.contextmanager
def open_source(path: str, stopping: threading.Event | None = None) -> Iterator[Source]:
    name = "standard input" if path == "-" else path
    try:
        with contextlib.nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as stream:
            source = Source(name, stream, stopping)
            for beginning, what, remedy in _NOT_READ:
                if re.match(beginning, source.head.removeprefix(b"\xef\xbb\xbf")):
                    raise UsageError(f"{name} is {what}, which streamnb does not read; {remedy}")
            yield source
    except IsADirectoryError:
        raise UsageError(f"{name} is a folder; name the files in it") from None
    except (OSError, EOFError, zlib.error, UnicodeError) as error:
        raise UsageError(f"cannot read {name}: {getattr(error, 'strerror', None) or error}") from None
