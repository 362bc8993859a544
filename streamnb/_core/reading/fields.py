"""Field names: from keys to dotted paths, and what the settings and the name say about each."""

import fnmatch
from typing import Any, Final

import cython

from ..columns.column import Column
from ..settings import IGNORED_ALONE, KIND_NAMES, VECTOR_SUFFIX
from ..values import native
from .rules import BY_VERSION, ReadingRules

if not cython.compiled:
    from .text import cut

AUTOMATIC: Final = 0
GAUSSIAN: Final = 1
LOGNORMAL: Final = 2
HISTOGRAM: Final = 3
CATEGORICAL: Final = 4
MULTINOMIAL: Final = 5
BERNOULLI: Final = 6
IGNORE: Final = 7
VECTOR: Final = 8
KINDS = {name: kind for kind, name in enumerate(KIND_NAMES, GAUSSIAN)}

_SPARE_ROUTES = 20_000
_RECENT_ENTRIES = 3 * 128  # key, parent and field


class Field:
    """A path. It has statistics while `numbers`, `tokens` or `vector` is set."""

    def __init__(self, path: Any, kind: int, rules: ReadingRules) -> None:
        self.path = path
        self.kind = kind
        self.names_id, self.names_time, self.least_time, self.names_date = rules.hints(path)
        # Whether no rule applies to its numbers.
        self.is_plain = kind == AUTOMATIC and not (self.names_id or self.names_time or self.names_date)
        self.key = path  # the object that last named it at the top of a sample
        self.children: dict[Any, Field] = {}
        self.numbers: Column | None = None
        self.tokens: Column | None = None
        self.vector: Column | None = None

    def is_stored(self) -> bool:
        return self.numbers is not None or self.tokens is not None or self.vector is not None

    def columns(self) -> list[Column]:
        return [column for column in (self.numbers, self.tokens, self.vector) if column is not None]


class Fields:
    """`stored` has the fields with statistics. The rest is a bounded cache that saves building paths."""

    def __init__(self, settings: Any) -> None:
        self.features = features = dict(settings.features or {})
        self.limit: int = settings.max_fields
        self.rules = BY_VERSION[settings.rules_version]
        # The longest glob wins, so that equal settings mean the same in any order.
        globs = sorted([(-len(glob), glob) for glob in features if isinstance(glob, str)])
        self.globs = [glob for _, glob in globs]
        self.root = Field(None, AUTOMATIC, self.rules)
        self.stored: dict[Any, Field] = {}
        self.by_path: dict[Any, Field] = {}
        self.recent: list[Any] = [None] * _RECENT_ENTRIES
        self.position = 0
        self.routes = 0
        self.route_limit = _SPARE_ROUTES

    def room(self) -> int:
        """How many more fields may have statistics."""
        return self.limit - len(self.stored)

    def clear(self) -> None:
        for field in self.stored.values():
            field.numbers = field.tokens = field.vector = None
        self.stored.clear()

    def kind_of(self, path: Any) -> int:
        """What `features` says of this path, or else of the nearest path above it."""
        if isinstance(path, str) and path.endswith(VECTOR_SUFFIX) and path not in self.features:
            return VECTOR
        if not self.features:
            return AUTOMATIC
        if path in self.features:
            return KINDS[self.features[path]]
        name = str(path)
        for glob in self.globs:
            if glob == name or fnmatch.fnmatchcase(name, glob):
                return KINDS[self.features[glob]]
        if self.features.get(name.rpartition(".")[0]) is IGNORED_ALONE:
            name = name.rpartition(".")[0]
        return self.kind_of(name.rpartition(".")[0]) if "." in name else AUTOMATIC

    def at(self, path: Any) -> Field:
        if path not in self.by_path:
            self.by_path[path] = Field(path, self.kind_of(path), self.rules)
        return self.by_path[path]

    def child(self, parent: Field, key: Any) -> Field:
        """Samples tend to repeat the same key objects in the same order, which spares the dict lookup."""
        at = self.position
        self.position = at + 3 if at + 3 < len(self.recent) else 0
        if self.recent[at] is not key or self.recent[at + 1] is not parent:
            self.recent[at + 2] = self.look_up(parent, key)
            self.recent[at + 1] = parent
            self.recent[at] = key
        field: Field = self.recent[at + 2]
        return field

    def look_up(self, parent: Field, key: Any) -> Field:
        field = parent.children.get(key)
        if field is None:
            path = native(key) if parent is self.root else f"{parent.path}.{key}"
            if isinstance(path, str):
                path = cut(path if type(path) is str else "".join(path))
            field = self.at(path)
            self.routes += 1
            if not isinstance(key, str) or len(key) <= len(field.path):
                parent.children[key] = field
        if parent is self.root and type(key) is str and len(key) <= len(field.path):
            field.key = key
        return field

    def trim(self) -> None:
        """Call between samples: a stream of ever new keys must not fill the cache."""
        self.position = 0
        if self.routes > self.route_limit:
            self.recent = [None] * _RECENT_ENTRIES
            for field in [self.root, *self.by_path.values()]:
                field.children.clear()
            self.by_path = dict(self.stored)
            self.routes = 0
            self.route_limit = _SPARE_ROUTES + 2 * len(self.stored)
