"""The options that give a model tenants, and what a host asks of such a model."""

from collections.abc import Sequence
from typing import Any

from streamnb._hosting import Model, arguments_of, history_of, kind_of, with_settings_of

from .options import MODEL, OptionGroup, option, refuse


class TenantOptions(OptionGroup):
    tenant_field: str | None = option(None, "Names the customer; each has counts of its own.", "PATH", MODEL)
    shared_classes: str | Sequence[Any] | None = option(
        None, "The classes that tenants share, or all; none by default.", "A,B,…", MODEL
    )

    def tenant_arguments(self, model: Model) -> dict[str, Any]:
        """Those of the model's arguments that were named."""
        shared = self.shared_classes
        if isinstance(shared, str) and shared != "all":
            shared = [name.strip() for name in shared.split(",") if name.strip()]
        given = {"tenant": self.tenant_field, "shared_classes": shared}
        given = {name: value for name, value in given.items() if value is not None}
        refuse(
            (
                given and "tenant" not in arguments_of(model),
                f"tenants need --model calibrated, not {kind_of(model)}",
            ),
            (shared and not (self.tenant_field or tenant_path(model)), "--shared-classes needs --tenant-field"),
        )
        return given


def tenant_path(model: Model) -> str | None:
    return getattr(model, "tenant", None)


def tenant_paths(model: Model) -> dict[str, str]:
    """With the option that names it."""
    return {path: "--tenant-field"} if (path := tenant_path(model)) else {}


def tenants_of(model: Any) -> Any:
    return model.tenants if tenant_path(model) else {}


def own_classes(model: Model, tenant: str | None) -> Any:
    """The class counts of one tenant."""
    return tenants_of(model).get(tenant, {})


def every_class(model: Model) -> list[Any]:
    """With all tenants' private ones, which takes long where there are many."""
    own = (label for counts in tenants_of(model).values() for label in counts)
    return list(dict.fromkeys([*model.classes_, *own]))


def has_learnt(model: Model) -> bool:
    return bool(model.class_counts or tenants_of(model))


def starting_from(loaded: Model, template: Model) -> Model:
    """A copy with the template's settings. If only that has tenants, the model becomes what they all share.

    Raises `ValueError` unless what was learnt stays valid.
    """
    if history_of(loaded) and tenant_path(template) and not tenant_path(loaded):
        raise ValueError("it has a history, whose entities belong to no tenant")
    return with_settings_of(loaded, template)
