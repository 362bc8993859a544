"""From a file's bytes to lines of text, whatever its line endings."""

import codecs
import io
import itertools
from collections.abc import Iterator

import webencodings

from ..errors import Rejected, UsageError
from ..events.decoding import MAX_RECORD_BYTES
from .source import Source

# Stands for bytes that are not valid, so that the text before them is kept and their line is known.
_INVALID = "\udc80"
codecs.register_error("streamnb.mark", lambda error: (_INVALID, getattr(error, "end", 0)))

Line = tuple[int, str | Rejected]


class Text:
    """`head` is the first line that is not blank, or the start of it, so that the format can be told."""

    def __init__(self, source: Source, encoding: str | None) -> None:
        self.source, self.name = source, source.name
        self.first_line = 1
        self._rest = _decoded(source, encoding)
        self._start = ""
        for piece in self._rest:
            start = self._start + piece
            blank_lines = start.rfind("\n", 0, len(start) - len(start.lstrip())) + 1
            self.first_line += start.count("\n", 0, blank_lines)
            self._start = start[blank_lines:]
            if "\n" in self._start or len(self._start) > MAX_RECORD_BYTES:
                break
        self.head = self._start.partition("\n")[0]
        if "\0" in self.head:
            raise UsageError(f"{self.name} has NUL bytes. If it is text, give --encoding, such as utf-16-le")

    def pieces(self, again: bool = False) -> Iterator[str]:
        """The text in parts of any length. With `again`, the next call gives them once more."""
        self._rest, rest = itertools.tee(self._rest) if again else (self._rest, self._rest)
        return itertools.chain([self._start], rest)

    def lines(self) -> Iterator[Line]:
        """Each line with its number, and without its end."""
        return enumerate(itertools.chain.from_iterable(self.lines_by_piece()), self.first_line)

    def lines_by_piece(self) -> Iterator[list[str] | list[Rejected]]:
        unfinished = ""
        for piece in self.pieces():
            *lines, unfinished = (unfinished + piece).split("\n")
            if lines and len(lines[0]) > MAX_RECORD_BYTES:
                yield [Rejected("too_large", f"the line is longer than {MAX_RECORD_BYTES} characters")]
                del lines[0]
            yield lines
            unfinished = unfinished[: MAX_RECORD_BYTES + 1]


def _decoded(source: Source, encoding: str | None) -> Iterator[str]:
    """As the byte order mark says, or else `encoding`, or else as UTF-8."""
    codec = codecs.lookup(encoding or "utf-8")
    decoder = webencodings.IncrementalDecoder(webencodings.Encoding(codec.name, codec), "streamnb.mark")
    if source.head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):  # which the web does not know
        decoder = codecs.getincrementaldecoder("utf-32")("streamnb.mark")
    newlines, line = io.IncrementalNewlineDecoder(decoder, translate=True), 1
    for block in itertools.chain(source.blocks(), [b""]):
        if not block and source.was_stopped:
            return  # without the last line, if that is unfinished
        text, invalid, _ = newlines.decode(block, final=not block).partition(_INVALID)
        line += text.count("\n")
        yield text
        if invalid:
            raise UsageError(
                f"{source.name}, line {line}: a byte is not valid {getattr(decoder, 'encoding', codec).name}. "
                "Mend it, or name the file's encoding with --encoding; Excel's is most likely windows-1252"
            )
    yield "\n"  # the last line may lack its end
