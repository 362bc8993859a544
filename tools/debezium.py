"""A real PostgreSQL on loopback, and Kafka Connect with Debezium's connector to follow its tables."""

import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from .java import MissingTools, jars
from .ports import free_port

POM = Path(__file__).with_name("debezium-pom.xml")


class Postgres:
    def __init__(self) -> None:
        # Debian keeps the server's programs off the PATH.
        debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
        initdb = shutil.which("initdb", path=os.pathsep.join([os.environ["PATH"], *debian]))
        if not initdb:
            raise MissingTools("Debezium needs a PostgreSQL server: apt-get install postgresql")
        self._programs = Path(initdb).resolve().parent
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        self.port = free_port()

    def _run(self, program: str, *arguments: object) -> str:
        command = [str(self._programs / program), *map(str, arguments)]
        done = subprocess.run(command, user=self._user, cwd=self._folder.name, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"{program} failed:\n{done.stderr[-2000:]}")
        return done.stdout

    def __enter__(self) -> "Postgres":
        self._folder = tempfile.TemporaryDirectory(prefix="streamnb-postgres-")
        if self._user:
            shutil.chown(self._folder.name, self._user)
        self._run("initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync")
        settings = f"-h 127.0.0.1 -p {self.port} -k '' -c wal_level=logical -c fsync=off"
        self._run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", settings)
        return self

    def sql(self, statements: str) -> list[str]:
        """The lines of the result."""
        where = ["-h", "127.0.0.1", "-p", self.port, "-U", "postgres"]
        return self._run("psql", *where, "-XAtq", "-v", "ON_ERROR_STOP=1", "-c", statements).splitlines()

    def __exit__(self, *error: object) -> None:
        self._run("pg_ctl", "stop", "-D", "data", "-m", "immediate")
        self._folder.cleanup()


class Debezium:
    """Connect in one process. `connectors` has each one's own settings under its name, its topics' prefix."""

    def __init__(self, servers: str, database: Postgres, connectors: dict[str, dict[str, object]]) -> None:
        self._classpath = str(jars(POM) / "*")
        self._database = database
        json_converter = "org.apache.kafka.connect.json.JsonConverter"
        worker = {
            "bootstrap.servers": servers,
            "listeners": f"http://127.0.0.1:{free_port()}",
            "key.converter": json_converter,
            "value.converter": json_converter,
            "offset.storage.file.filename": "offsets",
            "plugin.discovery": "service_load",
        }
        common = {
            "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
            "database.hostname": "127.0.0.1",
            "database.port": database.port,
            "database.user": "postgres",
            "database.dbname": "postgres",
            "plugin.name": "pgoutput",
            "publication.autocreate.mode": "disabled",
            "value.converter": json_converter,
        }
        self._files = {"worker": worker} | {
            name: common | {"name": name, "topic.prefix": name, "slot.name": name} | settings
            for name, settings in connectors.items()
        }

    def __enter__(self) -> "Debezium":
        """Returns once every connector has taken its snapshot and follows the log."""
        self._database.sql("CREATE PUBLICATION dbz_publication FOR ALL TABLES")
        self._folder = tempfile.TemporaryDirectory(prefix="streamnb-connect-")
        folder = Path(self._folder.name)
        for name, settings in self._files.items():
            (folder / f"{name}.properties").write_text("".join(f"{k}={v}\n" for k, v in settings.items()))
        options = ["-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
        options += ["-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", self._classpath]
        command = ["java", *options, "org.apache.kafka.connect.cli.ConnectStandalone"]
        with (folder / "log").open("wb") as log:
            files = [f"{name}.properties" for name in self._files]
            self._process = subprocess.Popen([*command, *files], stdout=log, stderr=log, cwd=folder)
        try:
            deadline = time.monotonic() + 180
            streaming = "SELECT 1 FROM pg_stat_replication WHERE state = 'streaming'"
            while len(self._database.sql(streaming)) < len(self._files) - 1:
                if self._process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"Debezium did not start:\n{(folder / 'log').read_text()[-4000:]}")
                time.sleep(0.5)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error: object) -> None:
        self._process.kill()
        self._process.wait()
        self._folder.cleanup()
