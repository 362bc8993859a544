"""From a file's bytes to lines of text, whatever its encoding and line endings."""

import codecs
import io
import itertools
import re
from collections.abc import Iterator

import charset_normalizer

from ..errors import Rejected
from ..events.decoding import MAX_RECORD_BYTES
from .format import FileFormat
from .source import BLOCK_BYTES, Source

_ENCODINGS = ["utf_8", "cp1252", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
# The library's default suits prose. Tables and JSON are full of punctuation, which it counts as disorder.
_TOLERATED_DISORDER = 1.5
# UTF-16 and UTF-32 have a byte order mark, or else a NUL by the end of the first line.
_WIDE = re.compile(rb"\xff\xfe|\xfe\xff|[^\r\n]*[\r\n]?\0")
_HALF_A_PAIR = re.compile(rb"[\xd8-\xdb]")
_UNDECODED = re.compile("[\udc80-\udcff]")

Line = tuple[int, str | Rejected]


class Text:
    """`head` is the first line that is not blank, or the start of it, so that the format can be told."""

    def __init__(self, source: Source, file_format: FileFormat) -> None:
        self.name = source.name
        self.first_line = 1
        newlines = io.IncrementalNewlineDecoder(None, translate=True)
        # The last line may lack its end.
        self._rest = map(newlines.decode, itertools.chain(_decoded(source, file_format), ["\n"]))
        self._start = ""
        for piece in self._rest:
            start = self._start + piece
            blank_lines = start.rfind("\n", 0, len(start) - len(start.lstrip())) + 1
            self.first_line += start.count("\n", 0, blank_lines)
            self._start = start[blank_lines:]
            if "\n" in self._start or len(self._start) > MAX_RECORD_BYTES:
                break
        self.head = self._start.partition("\n")[0]

    def pieces(self) -> Iterator[str]:
        """The text in parts of any length."""
        return itertools.chain([self._start], self._rest)

    def lines(self) -> Iterator[Line]:
        """Each line with its number, and without its end."""
        return enumerate(itertools.chain.from_iterable(self._lines_by_piece()), self.first_line)

    def _lines_by_piece(self) -> Iterator[list[str] | list[Rejected]]:
        unfinished = ""
        for piece in self.pieces():
            *lines, unfinished = (unfinished + piece).split("\n")
            if lines and len(lines[0]) > MAX_RECORD_BYTES:
                yield [Rejected("too_large", f"the line is longer than {MAX_RECORD_BYTES} characters")]
                del lines[0]
            yield lines
            unfinished = unfinished[: MAX_RECORD_BYTES + 1]


def damage_in(text: str) -> Rejected | None:
    if text.isascii() or not _UNDECODED.search(text):
        return None
    return Rejected("bad_utf8", "bytes that are not valid in the file's encoding; see --encoding")


def _decoded(source: Source, file_format: FileFormat) -> Iterator[str]:
    blocks = itertools.chain([source.head], iter(lambda: source.stream.read1(BLOCK_BYTES), b""))
    encoding = file_format.encoding or ("utf-8" if source.head.startswith(codecs.BOM_UTF8) else None)
    if encoding is None:
        wide = _WIDE.match(source.head) is not None
        # ASCII says nothing, so the choice waits for the first block that has something else.
        for block in blocks:
            if wide or not block.isascii():
                break
            yield block.decode("ascii")
        else:
            return
        # A pipe may be live, and is not kept waiting for long.
        ahead = MAX_RECORD_BYTES // BLOCK_BYTES if source.stream.seekable() else 1
        sample = [block, *itertools.islice(blocks, ahead)]
        encoding = _encoding_of(b"".join(sample), wide)
        if encoding == "cp1252":
            file_format.warn(
                f"{source.name} is not valid UTF-8, so it is read as Windows-1252. If it is UTF-8 with some "
                "damaged rows, give --encoding utf-8; if it is something else, name that"
            )
        blocks = itertools.chain(sample, blocks)
    codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    yield from codecs.iterdecode(blocks, codec, "surrogateescape")


def _encoding_of(sample: bytes, wide: bool) -> str:
    best = charset_normalizer.from_bytes(
        _whole_characters(sample, wide),
        cp_isolation=_ENCODINGS if wide else _ENCODINGS[:2],
        # With no text to judge, it takes the first that is valid. Else a rare symbol would count against UTF-8.
        chunk_size=512 if wide else 0,
        threshold=_TOLERATED_DISORDER,
        steps=5 if wide else 1,
        preemptive_behaviour=False,
    ).best()
    return best.encoding if best else "utf_8"


def _whole_characters(sample: bytes, wide: bool) -> bytes:
    """A character that is cut in half would rule its encoding out."""
    while wide and _HALF_A_PAIR.search(sample[-2:]):
        sample = sample[:-4]
    whole = sample.rstrip(bytes(range(128, 256)))
    return sample if wide or whole.isascii() else whole
