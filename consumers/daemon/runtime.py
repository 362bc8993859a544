"""All that the daemon takes from the world, so that a simulation can stand in for it."""

import dataclasses
import functools
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from ..background import in_thread
from ..clock import Clock
from ..kafka import ports
from ..state.waiting import WaitingFolder
from .options import Options


def _waiting_folder(options: Options) -> WaitingFolder:
    state_dir, spill_dir = (Path(path) if path else None for path in (options.state_dir, options.spill_dir))
    deployment = f"{options.group} {options.state_topic}"
    if state_dir:
        # Not its path alone, which another state may get when this one has been moved aside.
        deployment = f"{state_dir.resolve()} {state_dir.stat().st_ino}"
    return WaitingFolder(state_dir, spill_dir, deployment, options.max_waiting_bytes)


@dataclasses.dataclass(frozen=True)
class Runtime:
    clock: Clock = Clock()
    connect: Callable[[str, str, Mapping[str, Any]], ports.Client] = ports.connect
    in_background: Callable[[Callable[[], None]], Future[None]] = functools.partial(
        in_thread, "streamnb-checkpoint"
    )
    waiting: Callable[[Options], WaitingFolder] = _waiting_folder
