"""A real Apache Kafka broker on loopback, for the tests, the benchmarks and `make kafka`. No Docker."""

import argparse
import base64
import contextlib
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path

from .java import MissingTools, jars
from .ports import free_port
from .registry import Registry

POM = Path(__file__).with_name("pom.xml")
USER, PASSWORD = "alice", "correct-horse"
RESTRICTED_USER = "bob"  # with the same password, and only the rights that a test grants


class Quorum:
    """What the nodes of one cluster must agree on."""

    def __init__(self, size: int) -> None:
        self.id = base64.urlsafe_b64encode(b"\0" + uuid.uuid4().bytes[1:]).decode().rstrip("=")
        self.controllers = {node: f"127.0.0.1:{free_port()}" for node in range(1, size + 1)}


class Broker:
    """One KRaft node, with `settings` on top of its own.

    With `secure`, the authorizer is on, and `secure_address` takes SASL over TLS, signed by `certificate`: PLAIN,
    or OAUTHBEARER with an unsigned token. `USER`, and anyone at the plain `address`, may do everything.

    `short_lived` turns off Java's optimising compiler, which costs more than it saves in a few minutes.
    """

    def __init__(
        self,
        port: int | None = None,
        secure: bool = False,
        partitions: int = 1,
        short_lived: bool = False,
        settings: Mapping[str, object] | None = None,
        quorum: "Quorum | None" = None,
        node: int = 1,
    ) -> None:
        self._jit = ["-XX:TieredStopAtLevel=1"] if short_lived else []
        self._classpath = str(jars(POM) / "*")
        self._folder = Path(tempfile.mkdtemp(prefix="streamnb-kafka-"))
        self._log = self._folder / "broker.log"
        self._process: subprocess.Popen[bytes] | None = None
        self.address = f"127.0.0.1:{port or free_port()}"
        self.secure_address = f"127.0.0.1:{free_port()}"
        self.certificate = self._folder / "certificate.pem"
        self._quorum = quorum or Quorum(1)
        controller = self._quorum.controllers[node]
        listeners = f"PLAINTEXT://{self.address}" + (f",SASL_SSL://{self.secure_address}" if secure else "")
        properties = {
            "process.roles": "broker,controller",
            "node.id": node,
            "controller.quorum.voters": ",".join(f"{n}@{at}" for n, at in self._quorum.controllers.items()),
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{listeners},CONTROLLER://{controller}",
            "advertised.listeners": listeners,
            "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL",
            "log.dirs": (self._folder / "data").as_posix(),
            "num.partitions": partitions,
            "offsets.topic.replication.factor": len(self._quorum.controllers),
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            # The rest makes start-up, rebalancing and compaction quick.
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "broker.session.timeout.ms": 3000,
            "broker.heartbeat.interval.ms": 500,
            "log.cleaner.backoff.ms": 500,
            "log.cleaner.dedupe.buffer.size": 8 << 20,
            **(self._security() if secure else {}),
            **(settings or {}),
        }
        self._config = self._folder / "server.properties"
        self._config.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))

    def _security(self) -> dict[str, str]:
        key, store = self._folder / "key.pem", self._folder / "store.pem"
        request = (
            "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
        )
        subprocess.run(
            [*request.split(), "-keyout", key, "-out", self.certificate], check=True, capture_output=True
        )
        store.write_bytes(key.read_bytes() + self.certificate.read_bytes())
        modules = "org.apache.kafka.common.security"
        users = " ".join(f'user_{name}="{PASSWORD}"' for name in (USER, RESTRICTED_USER))
        return {
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": f"User:ANONYMOUS;User:{USER}",
            "sasl.enabled.mechanisms": "PLAIN,OAUTHBEARER",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": f"{modules}.plain.PlainLoginModule required {users};",
            "listener.name.sasl_ssl.oauthbearer.sasl.jaas.config": (
                f'{modules}.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";'
            ),
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": store.as_posix(),
        }

    def _java(self, *arguments: object) -> list[str]:
        options = ["-XX:+UseSerialGC", *self._jit, "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]
        return ["java", "-Xmx512m", *options, "-cp", self._classpath, *map(str, arguments)]

    def start(self) -> None:
        """Also starts it again after `kill`, with its data and ports."""
        self.launch()
        self.wait_until_up()

    def launch(self) -> None:
        with self._log.open("ab") as log:
            if not (self._folder / "data").exists():
                command = self._java("kafka.tools.StorageTool", "format", "-t", self._quorum.id, "-c", self._config)
                subprocess.run(command, check=True, stdout=log, stderr=log)
            self._process = subprocess.Popen(self._java("kafka.Kafka", self._config), stdout=log, stderr=log)

    def wait_until_up(self) -> None:
        deadline = time.monotonic() + 180
        while not self._answers():
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"the broker did not start:\n{self._log.read_text()[-2000:]}")
            time.sleep(0.1)

    def _answers(self) -> bool:
        host, port = self.address.split(":")
        api_versions_request = bytes.fromhex("0000000a 0012 0000 00000001 ffff")
        try:
            with socket.create_connection((host, int(port)), timeout=1) as connection:
                connection.sendall(api_versions_request)
                return bool(connection.recv(4))
        except OSError:
            return False

    def kill(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.wait()

    def __enter__(self) -> "Broker":
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error: object) -> None:
        self.kill()
        shutil.rmtree(self._folder, ignore_errors=True)


@contextlib.contextmanager
def cluster(size: int) -> Iterator[dict[int, Broker]]:
    """Several nodes, by their ids. A majority must be alive."""
    quorum = Quorum(size)
    with contextlib.ExitStack() as stack:
        nodes = {n: stack.push(Broker(short_lived=True, quorum=quorum, node=n)) for n in quorum.controllers}
        for node in nodes.values():
            node.launch()
        for node in nodes.values():
            node.wait_until_up()
        yield nodes


def main() -> None:
    parser = argparse.ArgumentParser(description="Run a throwaway Kafka broker until Ctrl-C.")
    parser.add_argument("--port", type=int, default=9092)
    parser.add_argument("--registry", action="store_true", help="also run a Schema Registry, on port 8081")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with Broker(arguments.port, partitions=4) as broker, contextlib.ExitStack() as others:
            if arguments.registry:
                print(f"Schema Registry is up at {others.enter_context(Registry(8081)).url}", flush=True)
            print(f"Kafka is up at {broker.address}. Ctrl-C stops it and removes its data.", flush=True)
            while True:
                time.sleep(60)
    except MissingTools as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        pass


if __name__ == "__main__":
    main()
