"""All that the daemon takes from the world, so that a simulation can stand in for it."""

import dataclasses
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from ..clock import Clock
from ..kafka import ports
from ..pipeline.late.spill_dir import SpillDir
from ..pipeline.late.tables import Spill
from .options import Options


def _in_thread(work: Callable[[], None]) -> Future[None]:
    done: Future[None] = Future()

    def run() -> None:
        try:
            work()
        except BaseException as error:
            done.set_exception(error)
        else:
            done.set_result(None)

    threading.Thread(target=run, name="streamnb-checkpoint", daemon=True).start()
    return done


def _spill_dir(options: Options) -> Spill:
    folder = options.spill_dir or options.state_dir
    return (
        SpillDir(Path(folder)) if folder else SpillDir.in_temporary_folder(f"{options.group} {options.state_topic}")
    )


@dataclasses.dataclass(frozen=True)
class Runtime:
    clock: Clock = Clock()
    connect: Callable[[str, str, Mapping[str, Any]], ports.Client] = ports.connect
    in_background: Callable[[Callable[[], None]], Future[None]] = _in_thread
    spill: Callable[[Options], Spill] = _spill_dir
