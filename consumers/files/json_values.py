"""The records of a JSON array of any size, also inside one wrapper object.

Streaming parsers such as ijson give no line for an error, and cannot go on after one.
"""

import contextlib
import re
from collections.abc import Iterable, Iterator
from typing import Any

from ..errors import Rejected, UsageError
from ..events.decoding import MAX_RECORD_BYTES, parse_json_text
from .fit import leaf_paths, listed, with_parents
from .format import FileFormat
from .text import Text

# Inside a value only strings and brackets matter; a lone quote is a string that the buffer cuts short.
_STRING = r'"(?:[^"\\]++|\\.)*+"'
_STRUCTURE = re.compile(rf'{_STRING}|["\[\]{{}}]')
_SCALAR = re.compile(rf'{_STRING}|[^\s,\]}}"]+(?=[\s,\]}}])')
_BETWEEN = re.compile(r"[\s,:]*")
_JUDGED_RECORDS = 20


class _Malformed(UsageError):
    pass


def json_records(text: Text) -> Iterator[tuple[int, str | None]]:
    """The text of each element of an array, or of each object in a run of them."""
    return ((line, source) for line, _, source in _values(text, text.pieces(), opens_objects=False))


def wrapped_records(text: Text, file_format: FileFormat) -> Iterator[tuple[int, str | None]] | None:
    """If the file is one object around a list, which has at least as many wanted fields as the object itself."""

    def wanted(sources: list[str], prefix: str = "") -> int:
        return file_format.wanted_in(with_parents(prefix + path for path in leaf_paths(map(parsed, sources))))

    lists: dict[str, list[str]] = {}
    own, full = set(), text.source.size + 4 * MAX_RECORD_BYTES
    values = (value for value in _values(text, text.pieces(again=True), opens_objects=True) if value[2])
    with contextlib.suppress(_Malformed):
        for _, path, source in values:
            if source == "}" or text.source.size > full:
                break
            own.add(path.removesuffix("[]"))
            if path.endswith("[]") and str(source)[0] == "{" and len(lists.setdefault(path, [])) < _JUDGED_RECORDS:
                lists[path].append(str(source))
    fits = {path: wanted(sources) for path, sources in lists.items()}
    as_event = file_format.wanted_in(with_parents(own)) + sum(
        wanted(lists[path], f"{path[:-2]}.") for path in lists
    )
    best = [
        path for path in fits if fits[path] == max(fits.values()) >= as_event + (len(lists[path]) == 1 == as_event)
    ]
    if not best or (not fits[best[0]] and (best[1:] or "." in best[0] or text.source.is_pipe)):
        return None
    with contextlib.suppress(_Malformed):
        if source == "}" and next(values, None):  # the first of several events
            return None

    def records() -> Iterator[tuple[int, str | None]]:
        for line, path, source in _values(text, text.pieces(), opens_objects=True):
            if source and path.endswith("[]") and path not in fits:  # it lies beyond what was judged
                fits[path] = wanted([source])
                best.extend([path] * (fits[path] >= max(fits[best[0]], 1)))
            if best[1:]:
                raise UsageError(f"{text.name}: the records could be any of {listed(best)}; pick one, as with jq")
            if path == best[0] or source is None:
                yield line, source

    return records()


def parsed(source: str) -> Any:
    with contextlib.suppress(Rejected):
        return parse_json_text(source)


def _values(text: Text, pieces: Iterable[str], opens_objects: bool) -> Iterator[tuple[int, str, str | None]]:
    """Each with its line and path. That of an array's elements ends in []. The outermost object ends with "}"."""
    buffer, at, line = "", 0, text.first_line
    keys: list[str | None] = []  # of the open objects; None where a key comes next
    path, in_array = "", False
    for piece in pieces:
        buffer, at = buffer[at:] + piece, 0
        while True:
            gap = _BETWEEN.match(buffer, at)
            assert gap is not None
            line += gap[0].count("\n")
            at, sign = gap.end(), buffer[gap.end() : gap.end() + 1]
            needs_key, end = bool(keys) and keys[-1] is None, at + 1
            if needs_key and sign not in '"}':
                raise _Malformed(f"{text.name}, line {line}: the JSON has no key where one belongs")
            if sign == ("]" if in_array else "["):
                in_array, path = not in_array, f"{path}[]"
            elif opens_objects and not in_array and sign == "{":
                keys.append(None)
            elif needs_key and sign == "}":
                keys.pop()
                if not keys:
                    yield line, "", sign
            elif not (end := _end_of_value(buffer, at)):
                break
            elif needs_key:
                keys[-1] = str(parsed(buffer[at:end]))
                path = ".".join(map(str, keys))
            else:
                yield line, path, buffer[at:end]
                line += buffer.count("\n", at, end)
            if keys and not in_array and not (needs_key and sign == '"'):
                keys[-1] = None
            at = end
        if len(buffer) - at > MAX_RECORD_BYTES:
            problem = f"a JSON value is unclosed or over {MAX_RECORD_BYTES} characters"
            raise _Malformed(f"{text.name}, line {line}: {problem}")
        yield 0, "", None  # the end of a piece
    if (in_array or keys or at < len(buffer)) and not text.source.was_stopped:
        raise _Malformed(f"{text.name}, line {line}: the JSON ends before it is closed")


def _end_of_value(buffer: str, start: int) -> int:
    """0 if the buffer ends first."""
    if buffer[start : start + 1] not in ("{", "["):
        scalar = _SCALAR.match(buffer, start)
        return scalar.end() if scalar else 0
    depth = 0
    for match in _STRUCTURE.finditer(buffer, start):
        if match[0] == '"':
            break
        depth += (match[0] in "{[") - (match[0] in "}]")
        if not depth:
            return match.end()
    return 0
