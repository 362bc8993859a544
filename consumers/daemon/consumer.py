"""The daemon's public face."""

import dataclasses
from pathlib import Path
from typing import Any

from streamnb import CalibratedNB
from streamnb._hosting import (
    Model,
    ServedModel,
    as_one_model,
    as_pipeline,
    embed_of,
    empty_like,
    history_of,
    with_settings_of,
)

from ..errors import UsageError
from ..options import refuse
from ..state.backup import read_model_or_backup
from ..steps import StepOptions
from ..tenants import TenantOptions, has_learnt, starting_from
from .daemon import Daemon
from .options import Options
from .recall import may_remember, recall


class Consumer:
    """Predicts and learns each event of a Kafka topic exactly once, as `streamnb consume` does.

    The keyword options are that command's, with underscores. `model` gives the settings, and the starting
    point if no state is saved yet. It is updated in place, so other threads can predict with it meanwhile.
    Without one, `run` takes the state's own, or else that of `load`, or else a `CalibratedNB`. With a history
    or an embedding, the attribute `model` is their pipeline, and such a pipeline may be given.
    """

    def __init__(self, model: Any = None, **options: Any) -> None:
        names = [field.name for field in dataclasses.fields(StepOptions)]
        self._adding = StepOptions(**{name: options.pop(name, None) for name in names})
        self._tenants = TenantOptions(
            **{name: options.pop(name, None) for name in ("tenant_field", "shared_classes")}
        )
        model = as_one_model(model)
        self._options, self._is_given, self._is_stopped = Options(**options), model is not None, False
        if not may_remember(self._options):
            self._options.check_labels()
        if model is None:
            model = read_model_or_backup(Path(load))[0] if (load := self._options.load) else CalibratedNB()
        if not issubclass(type(model), Model):  # to isinstance, a river pipeline is its last step
            raise UsageError(f"the consumer checkpoints streamnb models only, not {type(model).__name__}")
        self._model: Model = model
        self._settle_tenants()
        self._has_own_history = history_of(model) is not None
        if self._has_own_history and (self._adding.history or self._adding.history_spans):
            self._adding.give_history(named := empty_like(model), model)
            try:
                with_settings_of(empty_like(model), named)
            except ValueError as error:
                raise UsageError(f"the model and the options differ: {error}") from None
        elif self._adding.history:
            refuse((has_learnt(model), "the model has learnt without a history, so it cannot be given one"))
            self._adding.give_history(model, None)
        self._has_own_embed = embed_of(model) is not None
        if self._has_own_embed or self._adding.embed:
            self._adding.give_embed(model, model)
        # It refuses what it can now, and has a status before `run`.
        self._daemon = Daemon(model, self._options.defaulting_to(model))

    @property
    def model(self) -> Any:
        return as_pipeline(self._model)

    def run(self) -> dict[str, Any]:
        """Run until `stop`, SIGTERM, Ctrl-C or, with `until_end`, the end. Returns the run's report."""
        options, remembered = recall(self._options, model=self._model)
        if remembered is not None and not self._is_given:
            self._model = remembered
            self._settle_tenants()
        self._settle_steps(remembered)
        self._daemon = Daemon(self._model, options)
        if self._is_stopped:
            self._daemon.stop()
        return self._daemon.run()

    def _settle_tenants(self) -> None:
        """The model is changed in place, since the user may hold it."""
        if arguments := self._tenants.tenant_arguments(self._model):
            try:
                ServedModel(self._model).show(starting_from(self._model, empty_like(self._model, **arguments)))
            except ValueError as error:
                raise UsageError(f"the model and the options differ: {error}") from None

    def _settle_steps(self, remembered: Model | None) -> None:
        """Unless the user's model came with a step, its settings are as named, or else as remembered."""
        model, load = self._model, self._options.load
        pattern = remembered or (read_model_or_backup(Path(load))[0] if load else None)
        if not self._has_own_history:
            self._adding.give_history(model, pattern)
        self._adding.give_embed(model, model if self._has_own_embed else pattern or model)

    def stop(self) -> None:
        """Make `run` checkpoint and return. Safe to call from any thread."""
        self._is_stopped = True
        self._daemon.stop()

    def status(self) -> dict[str, Any]:
        """What `/status` answers."""
        return self._daemon.monitor.status()
