"""The daemon's public face."""

from pathlib import Path
from typing import Any

from streamnb import CalibratedNB
from streamnb._hosting import Model

from ..errors import UsageError
from ..state.backup import read_model_or_backup
from .daemon import Daemon
from .options import Options
from .recall import may_remember, recall


class Consumer:
    """Predicts and learns each event of a Kafka topic exactly once, as `streamnb consume` does.

    The keyword options are that command's, with underscores. `model` gives the settings, and the starting
    point if no state is saved yet. It is updated in place, so other threads can predict with it meanwhile.
    Without one, `run` takes the state's own, or else that of `load`, or else a `CalibratedNB`.
    """

    def __init__(self, model: Model | None = None, **options: Any) -> None:
        self._options, self._is_given, self._is_stopped = Options(**options), model is not None, False
        if not may_remember(self._options):
            self._options.check_labels()
        if model is None:
            model = read_model_or_backup(Path(load))[0] if (load := self._options.load) else CalibratedNB()
        if not issubclass(type(model), Model):  # to isinstance, a river pipeline is its last step
            raise UsageError(f"the consumer checkpoints streamnb models only, not {type(model).__name__}")
        self.model = model
        # It refuses what it can now, and has a status before `run`.
        self._daemon = Daemon(model, self._options.defaulting_to(model))

    def run(self) -> dict[str, Any]:
        """Run until `stop`, SIGTERM, Ctrl-C or, with `until_end`, the end. Returns the run's report."""
        options, remembered = recall(self._options, model=self.model)
        if remembered is not None and not self._is_given:
            self.model = remembered
        self._daemon = Daemon(self.model, options)
        if self._is_stopped:
            self._daemon.stop()
        return self._daemon.run()

    def stop(self) -> None:
        """Make `run` checkpoint and return. Safe to call from any thread."""
        self._is_stopped = True
        self._daemon.stop()

    def status(self) -> dict[str, Any]:
        """What `/status` answers."""
        return self._daemon.monitor.status()
