"""The `streamnb` command."""

import gc
import os
import sys
from typing import NoReturn

import streamnb

from ..errors import ConsumerError, UsageError
from .app import build_app, refuse_split_settings
from .logs import log, set_up


def main() -> None:
    # Our arrays are small, and the threads of NumPy's BLAS would only spin beside the work.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Modules live as long as the process, so searching them for garbage only slows the start and the exit.
    gc.disable()
    app = build_app(sys.argv[1:])
    gc.freeze()
    # Most objects of a polled batch are then gone before a collection. More would make pauses long.
    gc.set_threshold(40_000, 10, 10)
    gc.enable()
    try:
        set_up()
        refuse_split_settings(sys.argv[1:])
        app(prog_name="streamnb")
    except ValueError as error:
        if not isinstance(error, UsageError | streamnb.SnapshotError):
            raise
        _fail(str(error), 2)
    except BrokenPipeError:
        # As in `streamnb predict … | head`. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (ConsumerError, OSError) as error:
        _fail(str(error), 1)


def _fail(message: str, status: int) -> NoReturn:
    log.error("%s", message)
    sys.exit(status)
