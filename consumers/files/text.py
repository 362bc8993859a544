"""From a path to lines of text, whatever its compression, encoding and line endings."""

import codecs
import contextlib
import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator
from typing import IO, Any

from ..errors import Rejected, UsageError
from ..events.decoding import MAX_RECORD_BYTES

_BOMS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]
_NOT_TEXT = {
    b"PK\3\4": "a zip or Excel file",
    b"\xd0\xcf\x11\xe0": "an Excel file",
    b"PAR1": "a Parquet file",
}
_UNDECODED = re.compile("[\udc80-\udcff]")


def _encoding(head: bytes, name: str) -> str:
    for mark, encoding in _BOMS:
        if head.startswith(mark):
            return encoding
    if head[:4] in _NOT_TEXT and not head[:16].decode("latin-1").isprintable():
        raise UsageError(f"{name} is {_NOT_TEXT[head[:4]]}; save it as CSV")
    for zeros, encoding in ((head[1::2], "utf-16-le"), (head[::2], "utf-16-be")):
        if zeros.count(0) > len(head) / 4:
            return encoding
    return "utf-8-sig"


class Text:
    """`head` is the first line that is not blank, or the start of it, so that the format can be told."""

    def __init__(self, stream: IO[str], name: str, guessed_utf8: bool) -> None:
        self.name = name
        self.first_line = 1
        self._stream = stream
        self._may_be_windows = guessed_utf8
        self.head = stream.readline(MAX_RECORD_BYTES + 1)
        while self.head.isspace():
            self.first_line += self.head.endswith("\n")
            self.head = stream.readline(MAX_RECORD_BYTES + 1)

    def lines(self) -> Iterator[str | Rejected]:
        line = self.head
        while line:
            if len(line) > MAX_RECORD_BYTES and not line.endswith("\n"):
                while line and not line.endswith("\n"):
                    line = self._stream.readline(MAX_RECORD_BYTES)
                yield Rejected("too_large", f"the line is longer than {MAX_RECORD_BYTES} characters")
            else:
                yield line if line.isascii() else self._repaired(line)
            line = self._stream.readline(MAX_RECORD_BYTES + 1)

    def pieces(self) -> Iterator[str]:
        """The text in parts of any length, for JSON that is not in lines."""
        piece = self.head
        while piece:
            repaired = self._repaired(piece)
            if isinstance(repaired, Rejected):
                raise UsageError(f"{self.name}: {repaired}")
            yield repaired
            piece = self._stream.read(1 << 16)

    def _repaired(self, line: str) -> str | Rejected:
        """What is not UTF-8 is Windows-1252, unless the file has already shown real UTF-8."""
        if not _UNDECODED.search(line):
            self._may_be_windows &= line.isascii()
            return line
        if self._may_be_windows:
            with contextlib.suppress(UnicodeError):
                return line.encode("utf-8", "surrogateescape").decode("cp1252")
        return Rejected("bad_utf8", "bytes that are not valid in the file's encoding; see --encoding")


@contextlib.contextmanager
def open_text(path: str, encoding: str | None) -> Iterator[Text]:
    name = "standard input" if path == "-" else path
    with contextlib.ExitStack() as stack:
        try:
            stream: Any = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
            if stream.peek(2)[:2] == b"\x1f\x8b":
                stream = stack.enter_context(gzip.GzipFile(fileobj=stream))
            chosen = codecs.lookup(encoding).name if encoding else _encoding(stream.peek(512)[:512], name)
            decoded = io.TextIOWrapper(stream, "utf-8-sig" if chosen == "utf-8" else chosen, "surrogateescape")
        except LookupError:
            raise UsageError(f"--encoding {encoding} is not a known text encoding") from None
        except (OSError, EOFError, zlib.error) as error:
            raise UsageError(f"cannot read {name}: {getattr(error, 'strerror', None) or error}") from None
        stack.callback(decoded.detach)
        try:
            yield Text(decoded, name, guessed_utf8=not encoding and chosen == "utf-8-sig")
        except (gzip.BadGzipFile, EOFError, zlib.error, UnicodeError) as error:
            raise UsageError(f"cannot read {name}: {error}") from None
