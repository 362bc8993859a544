"""`model.tenants`."""

import types
from collections.abc import Iterator, Mapping
from typing import Any

from .._errors import InvalidSample
from .names import tenant_name


class TenantCounts(Mapping[str, Mapping[Any, float]]):
    """From each tenant's name to its class counts, which are read from the model when they are asked for."""

    def __init__(self, model: Any) -> None:
        self._model = model

    def __getitem__(self, tenant: Any) -> Mapping[Any, float]:
        try:
            name = tenant_name(tenant)
        except InvalidSample:
            name = None
        core = self._model._core
        with core.lock:
            if name not in core.tenants:
                raise KeyError(tenant)
            return types.MappingProxyType(core.class_counts_of(name))

    def __iter__(self) -> Iterator[str]:
        return iter(list(self._model._core.tenants))

    def __len__(self) -> int:
        return len(self._model._core.tenants)

    def __repr__(self) -> str:
        return repr({name: dict(counts) for name, counts in self.items()})
