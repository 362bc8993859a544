"""Runs the benchmarks and prints their tables as Markdown."""

import argparse
import compileall
import importlib
import sys
import time
import traceback
from pathlib import Path

from .measure import TABLES, rewrite

PAGE = Path(__file__).parent.parent / "docs" / "benchmarks.md"
SECTIONS = [
    "speed",
    "files",
    "accuracy",
    "decisions",
    "serving",
    "learning",
    "daemon",
    "formats",
    "late_labels",
    "history",
    "tenants",
    "meaning",
]
ON_REQUEST = ["growth", "explains", "memory"]  # the page does not show these

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument(
    "sections", nargs="*", metavar="SECTION", help=f"default: {', '.join(SECTIONS)}; also {', '.join(ON_REQUEST)}"
)
parser.add_argument("--data", type=Path, help="a folder of the data sets in docs/benchmarks.md")
parser.add_argument("--write", action="store_true", help="put the tables and plots in docs/benchmarks.md")
parser.add_argument("--plots", type=Path, default=Path("build/plots"), help="where plots go (default: %(default)s)")
parser.add_argument(
    "--waiting", type=int, default=10_000_000, help="events that wait for a late label, from 5000000"
)

if __name__ == "__main__":
    options = parser.parse_args()
    if unknown := set(options.sections) - {*SECTIONS, *ON_REQUEST}:
        parser.error(f"unknown section {unknown.pop()!r}")
    if options.write:
        if not options.data:
            parser.error("--write needs --data, or the tables would lose rows")
        options.plots = PAGE.parent / "images"
    for folder in ("streamnb", "consumers"):  # as pip does, or each command might compile them as it starts
        compileall.compile_dir(PAGE.parent.parent / folder, quiet=1)
    failed = []
    for section in options.sections or SECTIONS:
        start = time.monotonic()
        try:
            importlib.import_module(f"benchmarks.{section}").run(options)
        except Exception:
            traceback.print_exc()
            failed.append(section)
        print(f"\nThe section {section} took {time.monotonic() - start:.0f} s.", flush=True)
        if options.write:
            titles = rewrite(PAGE)  # at once, in case the run is stopped
    if options.write:
        print("\nNot in the page:", "; ".join(sorted(TABLES.keys() - titles)) or "none")
        print("In the page, but not measured in this run:", "; ".join(sorted(titles - TABLES.keys())) or "none")
    if failed:
        sys.exit(f"These sections failed: {' '.join(failed)}")
