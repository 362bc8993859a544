"""The daemon's public face."""

from typing import Any

from streamnb._hosting import Model

from .daemon import Daemon
from .options import Options


class Consumer:
    """Predicts and learns each event of a Kafka topic exactly once, as `streamnb consume` does.

    The keyword options are that command's, with underscores. `model` gives the settings, and the starting
    point if no state is saved yet. It is updated in place, so other threads can predict with it meanwhile.
    """

    def __init__(self, model: Model, **options: Any) -> None:
        self.model = model
        self._daemon = Daemon(model, Options(**options))

    def run(self) -> dict[str, Any]:
        """Run until `stop`, SIGTERM, Ctrl-C or, with `until_end`, the end. Returns the run's report."""
        return self._daemon.run()

    def stop(self) -> None:
        """Make `run` checkpoint and return. Safe to call from any thread."""
        self._daemon.stop()

    def status(self) -> dict[str, Any]:
        """What `/status` answers."""
        return self._daemon.monitor.status()
