"""What users' programs can depend on, as plain data. It reads only what any release offers."""

import inspect

import typer

import streamnb
import streamnb.consumers
import streamnb.sklearn
from streamnb.consumers.cli.app import COMMANDS, build_app


def signature(function):
    """Each parameter as [name, kind, default]. A required one has no default."""
    return [
        [p.name, p.kind.name] + ([] if p.default is p.empty else [repr(p.default)])
        for p in inspect.signature(function).parameters.values()
    ]


def _members(kind):
    """Methods have a signature, other attributes None. What river's base classes add is river's to change."""
    own = [base for base in kind.__mro__ if base.__module__.startswith("streamnb")]
    names = {name for base in own for name in vars(base) if name[0] != "_" or name == "__init__"}
    names |= {name for base in own for name in getattr(base, "__dataclass_fields__", ())}
    # scikit-learn writes the set_*_request methods into each estimator.
    found = {name: getattr(kind, name, None) for name in sorted(names) if not name.endswith("_request")}
    return {name: signature(member) if inspect.isroutine(member) else None for name, member in found.items()}


def python_names():
    found = {}
    for module in (streamnb, streamnb.consumers, streamnb.sklearn):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            found[path] = signature(value) if inspect.isroutine(value) else None
            if inspect.isclass(value) and not issubclass(value, Exception):
                found |= {f"{path}.{member}": shape for member, shape in _members(value).items()}
    return found


def command_line():
    """Each option under each of its flags, and each argument under its position."""
    found = {}
    for name, command in typer.main.get_command(build_app(COMMANDS)).commands.items():
        arguments = [p for p in command.params if p.param_type_name == "argument"]
        for p in command.params:
            for flag in [f"argument {arguments.index(p) + 1}"] if p in arguments else p.opts:
                found[f"{name} {flag}"] = {
                    "required": p.required,
                    "repeatable": p.multiple or p.nargs == -1,
                    "takes_value": not getattr(p, "is_flag", False),
                    "default": str(p.default) if p.default else None,
                    "variables": [p.envvar] if isinstance(p.envvar, str) else list(p.envvar or []),
                }
    return found


def key_paths(value, prefix=""):
    """The dotted paths of a JSON value's keys. A list stands for its items."""
    if isinstance(value, list):
        return {path for item in value for path in key_paths(item, prefix)}
    if not isinstance(value, dict):
        return set()
    return {path for key, inner in value.items() for path in {prefix + key, *key_paths(inner, f"{prefix}{key}.")}}
