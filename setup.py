"""Compiles every module that has C declarations beside it."""

import gc
import os
import re
import shutil
import sys
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup
from setuptools.command.build_ext import build_ext

# No fused multiply-add and no fast-math, so that every platform learns the same statistics.
EXACT = ["-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
# Most modules spend their time in calls to Python. A higher level takes twice as long to compile, and gains little.
QUICK = ["-O1", "-fstrict-aliasing", "-foptimize-sibling-calls"]
THOROUGH = ["-O3", "-funroll-loops"]
# The same code in a sixth less time: GCC keeps no trail of macros for its messages, and collects garbage later.
GCC_HASTE = ["-ftrack-macro-expansion=0", "--param=ggc-min-heapsize=400000"]
# The modules of streamnb/_core/ that a profile of the benchmarks shows to gain from THOROUGH.
HOT = [
    *("calibrated/buckets", "calibrated/hashed", "calibrated/member", "calibrated/numbers"),
    *("calibrated/misfit", "calibrated/whitening", "columns/gaussian", "columns/vocabulary"),
    *("ensemble/covariance", "ensemble/neighbours"),
    *("naive/engine", "network/graph", "classes", "wide"),
    *("reading/fields", "reading/prose", "reading/reader", "reading/sample", "reading/text"),
    *("weighing/blend", "weighing/fits", "weighing/matrix"),
]
# For a module's set-up, and the functions that its .pxd does not declare: about 1% of any benchmark's time.
PLAIN = '-DCYTHON_SMALL_CODE=__attribute__((cold, optimize("O0")))'
# Here such functions run for each event, so they are optimised too.
WHOLE = ["streamnb/_core/per_sample.c", "consumers/cases.c", "consumers/events/formats.c"]

DIRECTIVES = {
    "language_level": 3,
    "annotation_typing": False,
    "infer_types": True,
    "auto_pickle": False,
    "boundscheck": False,
    "wraparound": False,
    "initializedcheck": False,
    "cdivision": True,  # as in C: a double over zero does not raise, and 1 / 2 is 0
    # `make test-memory` turns on checks that are off for speed.
    **dict.fromkeys(os.environ.get("CYTHON_CHECKS", "").split(), True),
}
CYTHON_RUNTIME = "streamnb._core._runtime"
RUNTIME_SOURCE = Path("streamnb/_core/_runtime.c")
OTHER_CYTHON = "This Cython's output lacks the text that setup.py mends. Use the version in pyproject.toml."
DECLARATIONS = Path("build/declarations")


def module_name(path):
    return ".".join(path.with_suffix("").parts).replace("consumers.", "streamnb.consumers.", 1)


def extension(source):
    name = module_name(source)
    if sys.platform == "win32":
        return Extension(name, [source.as_posix()])
    flags = [*EXACT]
    if "-O0" not in os.environ.get("CFLAGS", ""):
        is_hot = source.as_posix() in [f"streamnb/_core/{hot}.py" for hot in HOT]
        flags += [*(THOROUGH if is_hot else QUICK), PLAIN, "-g0", "-w"]
    if sys.platform == "linux" and "clang" not in (os.environ.get("CC") or sysconfig.get_config_var("CC")):
        flags += GCC_HASTE
    # Naming libm binds its current `log`, not the slower one kept for old programs.
    return Extension(name, [source.as_posix()], extra_compile_args=flags, libraries=["m"])


def mend_double_free(sources):
    """Cython frees an item twice when a list comprehension runs out of memory: in its helper, and in the caller."""
    append = "int result = PyList_Append(list, x);\n    "
    faulty, mended = f"{append}Py_DECREF(x);", f"{append}if (!result) Py_DECREF(x);"
    is_found = False
    for source in sources:
        code = source.read_text("utf-8")
        is_found |= faulty in code or mended in code
        if faulty in code:
            source.write_text(code.replace(faulty, mended), "utf-8")
    if not is_found:
        sys.exit(OTHER_CYTHON)


def mark_plain(sources):
    """Cython has no setting for this, and optimising those functions takes a quarter of the build."""
    function = re.compile(r"^static (?:CYTHON_SMALL_CODE )?(?=(?:PyObject \*|int )__pyx_p[fw]_\w+\()", re.MULTILINE)
    is_found = False
    for source in sources:
        code = source.read_text("utf-8")
        marked, count = function.subn("static CYTHON_SMALL_CODE ", code)
        is_found |= count > 0
        if marked != code:
            source.write_text(marked, "utf-8")
    if not is_found:
        sys.exit(OTHER_CYTHON)


class TranslateAndBuild(build_ext):
    """Runs Cython only when there is something to build, so not for an sdist or for metadata."""

    def build_extensions(self):
        # Cython finds declarations by the module's name, which is not the path of consumers/.
        for pxd in Path("consumers").rglob("*.pxd"):
            (DECLARATIONS / "streamnb" / pxd).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(pxd, DECLARATIONS / "streamnb" / pxd)
        gc.set_threshold(500_000)  # or collecting takes a third of Cython's time
        translated = cythonize(
            self.extensions,
            nthreads=self.parallel,
            include_path=[".", str(DECLARATIONS)],
            shared_utility_qualified_name=CYTHON_RUNTIME,
            compiler_directives=DIRECTIVES,
        )
        sources = {module.name: module.sources for module in translated}
        for module in self.extensions:
            module.sources = sources[module.name]
        files = [Path(module.sources[0]) for module in self.extensions]
        mend_double_free(files)
        mark_plain(file for file in files if file.as_posix() not in [*WHOLE, RUNTIME_SOURCE.as_posix()])
        super().build_extensions()


if __name__ == "__main__":  # Cython's worker processes may import this file
    declared = sorted([*Path("streamnb").rglob("*.pxd"), *Path("consumers").rglob("*.pxd")])
    setup(
        packages=[
            *find_packages(include=["streamnb*"]),
            *(f"streamnb.{name}" for name in find_packages(include=["consumers*"])),
        ],
        ext_modules=[
            extension(RUNTIME_SOURCE),
            *(extension(pxd.with_suffix(".py")) for pxd in declared),
        ],
        cmdclass={"build_ext": TranslateAndBuild},
        options={"build_ext": {"parallel": os.cpu_count()}},
    )
