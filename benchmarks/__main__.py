"""Runs the benchmarks and prints their tables as Markdown."""

import argparse
import importlib
from pathlib import Path

from .measure import TABLES, rewrite

PAGE = Path(__file__).parent.parent / "docs" / "benchmarks.md"
SECTIONS = [
    "speed",
    "growth",
    "files",
    "accuracy",
    "decisions",
    "explains",
    "serving",
    "learning",
    "daemon",
    "formats",
    "late_labels",
    "history",
    "meaning",
]

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)}; default: all")
parser.add_argument("--data", type=Path, help="a folder of the data sets in docs/benchmarks.md")
parser.add_argument("--write", action="store_true", help="put the tables and plots in docs/benchmarks.md")
parser.add_argument("--plots", type=Path, default=Path("build/plots"), help="where plots go (default: %(default)s)")
parser.add_argument(
    "--waiting", type=int, default=10_000_000, help="events that wait for a late label, from 5000000"
)

if __name__ == "__main__":
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"unknown section {unknown.pop()!r}")
    if options.write:
        if not options.data:
            parser.error("--write needs --data, or the tables would lose rows")
        options.plots = PAGE.parent / "images"
    for section in options.sections or SECTIONS:
        importlib.import_module(f"benchmarks.{section}").run(options)
        if options.write:
            titles = rewrite(PAGE)  # at once, in case a later section fails
    if options.write:
        print("\nNot in the page:", "; ".join(sorted(TABLES.keys() - titles)) or "none")
        print("In the page, but not measured in this run:", "; ".join(sorted(titles - TABLES.keys())) or "none")
