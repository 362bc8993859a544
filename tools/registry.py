"""A real Schema Registry on loopback: Apicurio, through its Confluent API. It keeps its schemas in memory."""

import contextlib
import http.client
import subprocess
import tarfile
import tempfile
import time
from pathlib import Path

from .java import jars
from .ports import free_port

POM = Path(__file__).with_name("registry-pom.xml")
API = "/apis/ccompat/v6"


class Registry:
    def __init__(self, port: int | None = None) -> None:
        (self._archive,) = jars(POM).glob("*.tar.gz")
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}{API}"

    def __enter__(self) -> "Registry":
        self._folder = tempfile.TemporaryDirectory(prefix="streamnb-registry-")
        folder = Path(self._folder.name)
        with tarfile.open(self._archive) as archive:
            archive.extractall(folder, filter="data")
        options = ["-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
        options += ["-Dquarkus.http.host=127.0.0.1", f"-Dquarkus.http.port={self.port}"]
        command = ["java", *options, "-jar", *folder.glob("*-runner.jar")]
        with (folder / "log").open("wb") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log, cwd=folder)
        try:
            deadline = time.monotonic() + 120
            while not self._answers():
                if self._process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"the registry did not start:\n{(folder / 'log').read_text()[-2000:]}")
                time.sleep(0.2)
        except BaseException:
            self.__exit__()
            raise
        return self

    def _answers(self) -> bool:
        try:
            with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=5)) as connection:
                connection.request("GET", f"{API}/subjects")
                return connection.getresponse().status == 200
        except OSError:
            return False

    def __exit__(self, *error: object) -> None:
        self._process.kill()
        self._process.wait()
        self._folder.cleanup()
