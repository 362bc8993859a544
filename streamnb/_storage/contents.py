"""What a model file holds. With the structs of `_core/state.py`, these are the format."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from .._core.state import HistoryState, Keys, ModelState, Part
from .._errors import printable


class Recipe(Part):
    """What builds an empty model. `features` alternates paths and kinds."""

    kind: str
    names: list[str]
    values: Keys
    features: Keys | None
    models: "list[Recipe] | None"
    rules_version: int

    @classmethod
    def of(
        cls, kind: str, arguments: Mapping[str, Any], models: "list[Recipe] | None", rules_version: int
    ) -> "Recipe":
        simple = {name: value for name, value in arguments.items() if name not in ("features", "models")}
        features = arguments.get("features")
        pairs = None if features is None else Keys(part for pair in features.items() for part in pair)
        return cls(kind, list(simple), Keys(simple.values()), pairs, models, rules_version)

    def newest_rules_version(self) -> int:
        return max([self.rules_version, *(member.newest_rules_version() for member in self.models or [])])

    def arguments(self) -> dict[str, Any]:
        arguments = dict(zip(self.names, self.values.items, strict=True))
        if self.features is not None:
            arguments["features"] = dict(zip(self.features.items[::2], self.features.items[1::2], strict=True))
        return arguments


class EventFields(Struct, frozen=True, forbid_unknown_fields=True):
    """The fields that a command took out of the events before the model saw them. None is none, or not known."""

    label: str | None = None
    id_field: str | None = None
    time_field: str | None = None
    time_is_counter: bool | None = None  # whether 20250115 is a count there, and not a date

    def completed_by(self, other: "EventFields") -> "EventFields":
        pairs = zip(astuple(self), astuple(other), strict=True)
        return EventFields(*(theirs if ours is None else ours for ours, theirs in pairs))


class EmbedState(Part):
    """Which encoder gives the vectors. The digest says what it is; the name and revision, only where it was."""

    fields: list[str]
    model: str
    revision: str | None
    digest: str

    def encoder(self) -> str:
        return f"{printable(self.model)} ({printable(self.digest[:12])})"


class Snapshot(Part):
    recipe: Recipe
    state: ModelState
    event_fields: EventFields
    history: HistoryState | None = None
    embed: EmbedState | None = None
