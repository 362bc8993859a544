"""The options that say where state is kept."""

import dataclasses
import os
from pathlib import Path

from ..options import KAFKA, OptionGroup, option


@dataclasses.dataclass(frozen=True, kw_only=True)
class StoreOptions(OptionGroup):
    state_dir: str | os.PathLike[str] | None = option(
        None, "The checkpoints of a single process.", "DIR", KAFKA, kind=Path
    )
    state_topic: str | None = option(None, "The checkpoints of a group of workers.", "TOPIC", KAFKA)


@dataclasses.dataclass(frozen=True, kw_only=True)
class StateOptions(StoreOptions):
    """The daemon's."""
