"""The jars of the Java servers, fetched by Maven into the user's cache folder."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import filelock

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "streamnb"


class MissingTools(RuntimeError):
    pass


def jars(pom: Path) -> Path:
    """The jars that a Maven file lists, fetched once."""
    folder = CACHE / f"kafka-{hashlib.sha256(pom.read_bytes()).hexdigest()[:12]}"
    if not shutil.which("java") or not (folder.exists() or shutil.which("mvn")):
        raise MissingTools("a Kafka broker needs Java 17+ and Maven: apt-get install default-jre-headless maven")
    CACHE.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(CACHE / "download.lock"):
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as work:
                shutil.copy(pom, Path(work, "pom.xml"))
                subprocess.run(["mvn", "-q", "-B", "dependency:copy-dependencies"], cwd=work, check=True)
                Path(work, "target", "dependency").rename(folder)
    return folder
