"""The source's modules, and what each imports, by absolute name."""

import ast
from importlib.util import resolve_name

from tests.manual import ROOT


def _name_of(file):
    parts = file.relative_to(ROOT).with_suffix("").parts
    return ".".join(("streamnb", *parts) if parts[0] == "consumers" else parts)


def parsed(*folders):
    """A package is listed under its own name, with `.__init__` after it."""
    files = [file for folder in folders for file in sorted((ROOT / folder).rglob("*.py"))]
    return {_name_of(file): ast.parse(file.read_text("utf-8")) for file in files}


def imported(module, tree):
    """Every imported name, wherever the import stands: `from a import b` gives `a.b`."""
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            names |= {f"{source}.{alias.name}" for alias in node.names}
    return {name.removeprefix("cython.cimports.") for name in names}


def within(name, package):
    return f"{name}.".startswith(f"{package}.")


def graph(modules):
    """For each module, those among `modules` that it imports."""

    def home(name):
        while name and not {name, f"{name}.__init__"} & modules.keys():
            name = name.rpartition(".")[0]
        return name if name in modules else f"{name}.__init__"

    return {
        module: {home(name) for name in imported(module, tree)} & modules.keys() - {module}
        for module, tree in modules.items()
    }
