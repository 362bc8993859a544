"""--rename-class and --drop-class. A shard remembers its renames, since it may have to read old labels again."""

import logging
import math
from collections.abc import Mapping, Sequence
from typing import Any

from streamnb._hosting import Model, label_text, quote

from ..decisions.score import class_name, is_among
from ..errors import UsageError
from ..options import literal, refuse
from ..spellings import essence_of, spelt_as_in
from ..tenants import every_class
from .shard import Shard

log = logging.getLogger("streamnb")


class _Written(str):
    """A class's name from the command line, which does not tell 1 from "1"."""


def _pairs(given: str | Sequence[str] | Mapping[Any, Any] | None) -> list[tuple[str, Any]]:
    if isinstance(given, Mapping):
        pairs = [(label_text(old), new) for old, new in given.items()]
    else:
        split = [str(text).partition("=") for text in ([given] if isinstance(given, str) else given or [])]
        pairs = [(old.strip(), _Written(new.strip())) for old, _, new in split]
    wrong = [new for old, new in pairs if not old or new == "" or not isinstance(new, str | int | float)]
    refuse((wrong, "--rename-class must have the form OLD=NEW, where NEW is a string, number or bool"))
    return pairs


class Renames:
    """Chains are followed to their end, so applying them twice changes nothing more."""

    def __init__(self, given: str | Sequence[str] | Mapping[Any, Any] | None) -> None:
        steps: dict[str, Any] = {}
        for old, new in _pairs(given):
            refuse((steps.setdefault(old, new) != new, f"--rename-class gives {quote(old)} two new names"))
        self._given = dict(steps)
        for old in steps:
            for _ in steps:
                self._given[old] = steps.get(label_text(self._given[old]), self._given[old])
            circular = label_text(self._given[old]) in steps
            refuse(
                (circular, f"--rename-class goes round in a circle from {quote(old)}, so each restart would differ")
            )
        self._classes: dict[str, Any] = {}  # of every shard so far: one that is empty cannot tell their type
        self._unheard_of = set(steps)

    def apply(self, shard: Shard) -> None:
        if not (self._given or shard.renames):
            return
        classes = [*shard.renames.values(), *every_class(shard.model)]
        self._classes |= {label_text(label): label for label in classes}
        given = {old: self._as_class(new, old) for old, new in self._given.items()}
        for old, new in list(given.items()):
            if (text := spelt_as_in(self._classes, old)) in self._classes:
                given.setdefault(text, new)
                self._unheard_of.discard(old)
        for text, label in self._classes.items():
            if (old := class_name(label, self._given)) in self._given:  # 1 also names the class 1.0
                given[text] = given[old]
                self._unheard_of.discard(old)
        self._unheard_of -= shard.renames.keys()
        earlier = {old: given.get(label_text(new), new) for old, new in shard.renames.items()}
        renames = {old: new for old, new in (earlier | given).items() if old != label_text(new)}
        for old, new in given.items():
            if (name := label_text(new)) in renames:
                raise UsageError(f"--rename-class cannot use {quote(name)}: it still means {quote(renames[name])}")
            if old in earlier and earlier[old] != new:
                raise UsageError(f"--rename-class: {quote(old)} has become {quote(earlier[old])}, so rename that")
        shard.changed |= _rename(shard.model, renames) or renames != shard.renames
        shard.renames = renames

    def warn_of_unknown_classes(self) -> None:
        """Once. It may be a mistyped option, or a class that is yet to come."""
        while self._unheard_of:
            old = quote(self._unheard_of.pop())
            log.warning("--rename-class: there is no class %s so far; only labels to come are renamed", old)

    def _as_class(self, name: Any, old: str) -> Any:
        """The class with that text, or else a new one of the type that the others have."""
        if isinstance(name, str) and essence_of(name) != essence_of(old):  # or else it only changes the spelling
            name = spelt_as_in(self._classes, name)
        if label_text(name) in self._classes or not isinstance(name, _Written):
            return self._classes.get(label_text(name), name)
        value = literal(name)
        only_strings = self._classes and all(isinstance(label, str) for label in self._classes.values())
        return value if isinstance(value, int | float) and math.isfinite(value) and not only_strings else str(name)


def drop_classes(model: Model, names: Sequence[str]) -> bool:
    """Returns whether the model had any of them."""
    dropped = [label for label in every_class(model) if is_among(label, names)] if names else []
    for label in dropped:
        model.drop_class(label)
    return bool(dropped)


def _rename(model: Model, renames: dict[str, Any]) -> bool:
    outdated = [label for label in every_class(model) if label_text(label) in renames]
    for old in outdated:
        try:
            model.rename_class(old, renames[label_text(old)])
        except ValueError as error:
            raise UsageError(f"--rename-class cannot be applied to {quote(old)}: {error}") from None
    return bool(outdated)
