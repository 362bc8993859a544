"""The options that say where state is kept, how a new one begins, and what becomes of a saved one."""

import datetime
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..options import KAFKA, MODEL, RUNNING, Duration, OptionGroup, instant, option, seconds
from .renames import Renames


class StoreOptions(OptionGroup):
    state_dir: str | os.PathLike[str] | None = option(
        None, "The checkpoints of a single process.", "DIR", KAFKA, kind=Path
    )
    state_topic: str | None = option(None, "The checkpoints of a group of workers.", "TOPIC", KAFKA)


class LoadOption(OptionGroup):
    load: str | os.PathLike[str] | None = option(None, "Start from this model or backup.", "FILE", MODEL, kind=Path)


class StateOptions(LoadOption, StoreOptions):
    """The daemon's."""

    start_at: str | datetime.datetime | None = option(
        None, "Where a new state begins: earliest, latest or an ISO 8601 time.", "WHEN", RUNNING
    )
    keep: Duration = option("1d", "How far back a state directory keeps checkpoints.", "DURATION", RUNNING)
    rename_class: str | Sequence[str] | Mapping[Any, Any] | None = option(
        None, "Rename or merge a class, in the saved state and in labels.", "OLD=NEW", RUNNING, kind=list[str]
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self.start_time()
        self.keep_seconds()
        Renames(self.rename_class)

    def start_time(self) -> float | None:
        if self.start_at is None or self.start_at in ("earliest", "latest"):
            return None
        return instant(self.start_at, "--start-at, besides earliest and latest,")

    def keep_seconds(self) -> float:
        return seconds(self.keep, "--keep", zero_allowed=True)
