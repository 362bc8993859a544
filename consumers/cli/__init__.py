"""The `streamnb` command."""

import os
import sys
from typing import NoReturn

from streamnb import SnapshotError
from streamnb._explanation import printable

from ..errors import ConsumerError, UsageError
from .app import app
from .logs import log


def main() -> None:
    try:
        app(prog_name="streamnb")
    except (UsageError, SnapshotError) as error:
        _fail(str(error), 2)
    except BrokenPipeError:
        # As in `streamnb predict … | head`. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (ConsumerError, OSError) as error:
        _fail(str(error), 1)


def _fail(message: str, status: int) -> NoReturn:
    log.error("%s", printable(message))
    sys.exit(status)
