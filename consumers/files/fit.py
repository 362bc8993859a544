"""Whether a file has the fields that a model knows. If it has none, every prediction is the prior."""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, NamedTuple

from streamnb._errors import quote

from ..errors import UsageError

_MAX_DEPTH = 32


class ModelInputs(NamedTuple):
    """With `are_tokens`, `used` is a vocabulary: no input has all of it, and new words are usual."""

    used: Collection[str]
    is_ignored: Callable[[str], bool]
    are_tokens: bool

    def misfits(self, paths: list[str], file: str, hint: str, of_all_rows: bool) -> Iterator[str]:
        """Warnings about a partial match. No match at all is an error."""
        if not self.used or not (paths or of_all_rows):
            return
        unknown = _unrelated(paths, self.used)
        if len(unknown) == len(paths):
            problem = (
                f"{file} has no field that the model knows, so every prediction would be the prior. "
                f"It has {listed(paths) or 'none'}; the model knows {listed(self.used)}. {hint}"
            ).strip()
            if of_all_rows or not self.are_tokens:
                raise UsageError(problem)
            yield problem
        if self.are_tokens:
            return
        if lacking := _unrelated(self.used, paths):
            where = file if of_all_rows else f"the start of {file}"
            yield f"{where} lacks {len(lacking)} of the model's {len(self.used)} fields: {listed(lacking)}"
        if new := [path for path in unknown if not self.is_ignored(path)]:
            yield f"{file} has fields that the model does not know, which count for nothing: {listed(new)}"


def _lineage(path: str) -> Iterator[str]:
    while path:
        yield path
        path = path.rpartition(".")[0]


def _unrelated(paths: Iterable[str], others: Collection[str]) -> list[str]:
    """A list's items are fields below its path, and a dict of counts is one field above its keys."""
    exact, above = set(others), {part for other in others for part in _lineage(other)}
    return [path for path in paths if path not in above and exact.isdisjoint(_lineage(path))]


def leaf_paths(events: Iterable[Any]) -> list[str]:
    def walk(members: dict[Any, Any], prefix: str, depth: int) -> Iterator[str]:
        for key, value in members.items():
            if type(value) is dict and value and depth < _MAX_DEPTH:
                yield from walk(value, f"{prefix}{key}.", depth + 1)
            else:
                yield f"{prefix}{key}"

    return list(dict.fromkeys(path for event in events if type(event) is dict for path in walk(event, "", 0)))


def listed(names: Collection[str], most: int = 10) -> str:
    return ", ".join(map(quote, list(names)[:most])) + (", …" if len(names) > most else "")
