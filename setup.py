"""Compiles every module that has C declarations beside it."""

import os
import shutil
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

# No fused multiply-add and no fast-math, so that every platform learns the same statistics.
GCC_FLAGS = ["-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
if "-O0" not in os.environ.get("CFLAGS", ""):
    GCC_FLAGS += ["-O3", "-funroll-loops", "-g0"]
# Naming libm binds its current `log`, not the slower one kept for old programs.
BUILD = {} if sys.platform == "win32" else {"extra_compile_args": GCC_FLAGS, "libraries": ["m"]}
CYTHON_RUNTIME = "streamnb._core._runtime"

# `make test-memory` turns on checks that are off for speed.
CHECKS = dict.fromkeys(os.environ.get("CYTHON_CHECKS", "").split(), True)

DECLARATIONS = Path("build/declarations")

modules = []
for pxd in sorted([*Path("streamnb").rglob("*.pxd"), *Path("consumers").rglob("*.pxd")]):
    installed = pxd if pxd.parts[0] == "streamnb" else "streamnb" / pxd
    modules.append(
        Extension(
            ".".join(installed.with_suffix("").parts),
            [pxd.with_suffix(".py").as_posix()],
            depends=[pxd.as_posix()],
            **BUILD,
        )
    )
    if installed != pxd:
        # Cython finds declarations by the module's name, which is not the path of consumers/.
        (DECLARATIONS / installed).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(pxd, DECLARATIONS / installed)
modules.append(Extension(CYTHON_RUNTIME, ["streamnb/_core/_runtime.c"], **BUILD))

extensions = cythonize(
    modules,
    include_path=[".", str(DECLARATIONS)],
    shared_utility_qualified_name=CYTHON_RUNTIME,
    compiler_directives={
        "language_level": 3,
        "annotation_typing": False,
        "infer_types": True,
        "auto_pickle": False,
        "boundscheck": False,
        "wraparound": False,
        "initializedcheck": False,
        "cdivision": True,  # as in C: a double over zero does not raise, and 1 / 2 is 0
        **CHECKS,
    },
)

# Cython 3.3 frees an item twice when a list comprehension runs out of memory: here, and again in its caller.
APPEND = "int result = PyList_Append(list, x);\n    "
for source in (Path(extension.sources[0]) for extension in extensions):
    code = source.read_text("utf-8")
    if f"{APPEND}Py_DECREF(x);" in code:
        source.write_text(code.replace(f"{APPEND}Py_DECREF(x);", f"{APPEND}if (!result) Py_DECREF(x);"), "utf-8")

setup(
    packages=[
        *find_packages(include=["streamnb*"]),
        *(f"streamnb.{name}" for name in find_packages(include=["consumers*"])),
    ],
    ext_modules=extensions,
    options={"build_ext": {"parallel": os.cpu_count()}},
)
