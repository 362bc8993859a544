# cython: boundscheck=True, wraparound=True
"""Labels that differ only in padding, Unicode form or case are one class."""

import collections
import contextlib
import functools
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from typing import Any, Final

from streamnb._hosting import Model, label_text, labels_of_tenant, shared_names

from .tenants import tenant_path

_PADDING: Final = "\u200b\u200e\u200f\u2060\ufeff\0 "  # beside white space
_FEWEST_CASELESS_LETTERS: Final = 3  # A and a, or AA and Aa, may well be meant to differ
_REMEMBERED_LABELS: Final = 20_000
_COUNTED_SPELLINGS: Final = 100
_LITERAL = re.compile(r"-?[0-9][-+.0-9e]*|true|false")  # the text of a label that is no string


def _tidy(label: str) -> str:
    return " ".join(unicodedata.normalize("NFC", label).split()).strip(_PADDING) or label


def essence_of(label: str) -> str:
    """What all spellings of a class share."""
    text = _tidy(unicodedata.normalize("NFKC", label))
    if sum(map(str.isalpha, text)) < _FEWEST_CASELESS_LETTERS:
        return text
    # Turkish pairs I with ı, and İ with i. No label tells its language, so all four are one letter.
    return unicodedata.normalize("NFKC", text.casefold().replace("ı", "i").replace("i\u0307", "i"))


_cached_essence = functools.lru_cache(4096)(essence_of)


def spelt_as_in(names: Collection[str], name: str) -> str:
    """The one of these that the name is a spelling of; or else the name itself."""
    if name in names:
        return name
    essence = essence_of(name)
    same = [other for other in names if _cached_essence(other) == essence]
    return same[0] if len(same) == 1 else name


def _with_text(text: str, classes: Iterable[Any], otherwise: Any) -> Any:
    """A table gives 1 where JSON may give "1", and the two cannot both be classes."""
    return next((name for name in classes if label_text(name) == text), otherwise)


def _by_essence(names: Iterable[Any]) -> dict[str, list[str]]:
    found = collections.defaultdict(list)
    for name in names:
        if type(name) is str:
            found[_cached_essence(name)].append(name)
    return dict(found)


def shared_spellings(shards: Iterable[Model], listed: Sequence[str] | None) -> dict[str, str]:
    """For each class that workers began under several spellings, the one that has most samples.

    Spellings stay apart if --classes lists them so, or if one shard has them so, as only a saved model can.
    """
    weights: dict[Any, float] = collections.defaultdict(float)
    apart = {essence for essence, names in _by_essence(listed or ()).items() if len(names) > 1}
    for shard in shards:
        counts = shard.class_counts
        apart.update([essence for essence, names in _by_essence(counts).items() if len(names) > 1])
        for label, weight in counts.items():
            weights[label] += weight
    groups = _by_essence(sorted(weights, key=lambda label: -weights[label]))
    return {name: names[0] for essence, names in groups.items() if essence not in apart for name in names[1:]}


class Spellings:
    """A class is spelt as `model` has it, or else as --classes does, or else as most of its samples do.

    A host calls `follow` when it has put another model in that one's place, and `settle` between slices of work.
    Both rename classes in `model` and in the shards that they are given, and return the new name of each.

    Among tenants the first spelling stays, so that none can outvote the others. A private class is spelt as its
    tenant has it, and nothing of it is kept here.
    """

    def __init__(self, model: Model, listed: Sequence[str] | None) -> None:
        self._model = model
        self._has_tenants = tenant_path(model) is not None
        shared = shared_names(model)
        self._has_private = shared is not None
        self._listed = _by_essence(dict.fromkeys([*(listed or ()), *sorted(shared or ())]))
        self._classes: dict[str, list[str]] = {}  # by essence; several only if they are saved or listed so
        self._votes: dict[str, collections.Counter[str]] = {}  # by essence, for the classes that began here
        self._class_of: dict[str, Any] = {}
        self._current: set[str] = set()
        self._uncounted: dict[str, int] = {}
        self._read_classes()

    def class_of(self, label: Any, is_sample: bool, tenant: str | None = None) -> Any:
        if type(label) is not str:
            if not self._literals or label is None or label_text(label) not in self._literals:
                return label
            label = label_text(label)
        name = self._class_of.get(label)
        if name is None:
            if self._has_private and _cached_essence(label) not in self._classes:
                return self._private_class(label, tenant)
            name = self._find(label)
            if is_sample and type(name) is str and _LITERAL.fullmatch(name):
                self._literals.add(name)
        if is_sample and not self._has_tenants:
            self._uncounted[label] = self._uncounted.get(label, 0) + 1
        return name

    def _private_class(self, label: str, tenant: str | None) -> Any:
        own = labels_of_tenant(self._model, tenant)
        if label in own:
            return label
        name = spelt_as_in([name for name in own if type(name) is str], _tidy(label))
        return _with_text(name, own, name) if _LITERAL.fullmatch(name) else name

    def is_class(self, label: str) -> bool:
        """Whether the model has it in just this spelling, or --classes has it beside another."""
        listed = self._listed.get(_cached_essence(label), ())
        return label in self._saved or (len(listed) > 1 and label in listed)

    def are_current(self, names: Any) -> bool:
        """A quick test that `name_now` would change none of them."""
        return self._current.issuperset(names)

    def name_now(self, name: str) -> str:
        """Of a class that an earlier answer gave."""
        now = label_text(self.class_of(name, False)) if _cached_essence(name) in self._classes else name
        if now == name and (not self._has_tenants or name in self._saved):
            self._current.add(name)
        return now

    def _find(self, label: str) -> Any:
        if len(self._class_of) + len(self._literals) >= _REMEMBERED_LABELS:
            self._read_classes()
        essence, tidy = essence_of(label), _tidy(label)
        is_open = False
        if _LITERAL.fullmatch(tidy) and label not in self._saved:
            twin = _with_text(tidy, self._model.class_counts, None)
            is_open = twin is None  # the first sample to be learnt settles the type
            if not is_open and type(twin) is not str:
                self._class_of[label] = twin
                return twin
        if essence not in self._classes:
            self._classes[essence] = [tidy]
            if not self._has_tenants:
                self._votes[essence] = collections.Counter()
        names = self._classes[essence]
        is_undecided = len(self._listed.get(essence, ())) > 1  # and so it is not among --classes
        name = label if label in names else tidy if tidy in names or is_undecided else names[0]
        if not is_open:
            self._class_of[label] = name
        return name

    def _read_classes(self) -> None:
        counts, before = self._model.class_counts, self._classes
        self._saved = set(counts)
        self._classes = _by_essence(sorted(counts, key=lambda label: -counts[label]))
        # Strings such as "1" that are classes, or came as labels.
        self._literals = {name for name in self._classes if name in counts and _LITERAL.fullmatch(name)}
        for essence, names in self._listed.items():
            if len(names) > 1 or names[0] in self._classes.get(essence, names):
                self._classes[essence] = names
        self._votes = {key: votes for key, votes in self._votes.items() if self._classes.get(key) == before[key]}
        self._class_of, self._current = {}, set()

    def follow(self, shards: Collection[Model]) -> dict[str, str]:
        known = [name for names in self._classes.values() for name in names]
        self._read_classes()
        classes = self._model.class_counts
        others = {name for shard in shards for name in shard.class_counts if type(name) is str}.union(known)
        outdated = [name for name in others if name not in classes and _cached_essence(name) in self._classes]
        return self._rename({name: label_text(self.class_of(name, False)) for name in outdated}, shards)

    def settle(self, shards: Collection[Model]) -> dict[str, str]:
        renames = {}
        for label, count in self._uncounted.items():
            essence = _cached_essence(label)
            votes = self._votes.get(essence)
            if votes is not None and (_tidy(label) in votes or len(votes) < _COUNTED_SPELLINGS):
                votes[_tidy(label)] += count
                name, (leader, most) = self._classes[essence][0], votes.most_common(1)[0]
                renames[essence] = leader if most > votes[name] else name
        self._uncounted = {}
        changes = {self._classes[essence][0]: name for essence, name in renames.items()}
        if changes := self._rename(changes, [self._model, *shards]):
            self._classes |= {_cached_essence(name): [name] for name in changes.values()}
            self._class_of, self._current = {}, set()
        return changes

    def mark(self) -> int:
        return len(self._classes)

    def take_back(self, mark: int) -> None:
        """The labels that were read since `mark`, and since `settle`, will not be learnt."""
        for essence in list(self._classes)[mark:]:
            del self._classes[essence]
            self._votes.pop(essence, None)
            self._literals.discard(essence)
        self._uncounted, self._class_of, self._current = {}, {}, set()

    def state(self) -> list[Any]:
        """For a host that must come to the same spellings when it reads its records again."""
        return [[essence, self._classes[essence], dict(votes)] for essence, votes in self._votes.items()]

    def restore(self, state: list[Any]) -> None:
        for essence, names, votes in state:
            if essence not in self._listed and self._classes.setdefault(essence, names) == names:
                self._votes[essence] = collections.Counter(votes)

    def _rename(self, names: dict[str, str], models: Collection[Model]) -> dict[str, str]:
        done = {}
        for old, new in names.items():
            with contextlib.suppress(ValueError):  # as for "true" beside the class True, which has that name
                for model in models if old != new else ():
                    if old in model.class_counts:
                        model.rename_class(old, new)
                    done[old] = new
        return done
