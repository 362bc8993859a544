"""Commands on saved models."""

from pathlib import Path
from typing import Annotated

import typer

from streamnb._hosting import quote, summarise

from ..errors import UsageError
from ..events.answers import encode
from ..options import refuse
from ..tenants import tenant_path, tenants_of
from . import display
from . import parameters as p
from .models import load_model
from .outputs import ModelDestination, check_outputs

Tenant = Annotated[str | None, typer.Option("--tenant", help="Show this tenant.", metavar="NAME")]


def inspect(model_file: p.ModelFile, tenant: Tenant = None, as_json: p.Json = False) -> None:
    model = load_model(model_file)
    refuse((tenant is not None and tenant not in tenants_of(model), f"{model_file} has no tenant {quote(tenant)}"))
    summary = summarise(model, tenant) | {"file_bytes": model_file.stat().st_size}
    summary |= {} if tenant is None else {"tenant": tenant}
    if as_json:
        print(encode(summary).decode())
    else:
        display.show_summary(summary)


def merge(model_files: Annotated[list[Path], typer.Argument(help="Saved models.")], save: p.Save) -> None:
    check_outputs({"--save": save}, [], updated=model_files)
    with ModelDestination(save) as destination:
        whole = load_model(model_files[0])
        for path in model_files[1:]:
            part = load_model(path)
            if tenant_path(part) and not tenant_path(whole):  # the plain one joins the shared counts
                whole, part = part, whole
            try:
                whole.merge(part)
            except ValueError as error:
                raise UsageError(f"{path}: {error}") from None
        destination.save(whole)
    display.say_saved(whole, save)
