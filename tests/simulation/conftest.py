import logging
import tempfile
from pathlib import Path

import pytest


@pytest.fixture
def folder():
    """In memory where there is such a file system, since a schedule writes many small checkpoints."""
    with tempfile.TemporaryDirectory(dir="/dev/shm" if Path("/dev/shm").is_dir() else None) as made:
        yield Path(made, "state")


@pytest.fixture
def no_logs():
    logging.disable(logging.CRITICAL)
    yield
    logging.disable(logging.NOTSET)
