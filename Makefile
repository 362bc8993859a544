PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
DECLARATIONS := $(shell find streamnb consumers -name '*.pxd')

.PHONY: demo test test-slow lint kafka bench build
.NOTPARALLEL:

demo: build
	$(BIN)/streamnb demo

test: $(VENV)/.dev build
	$(BIN)/pytest -n 3 --dist worksteal $(ARGS)

test-slow: $(VENV)/.dev build
	$(BIN)/pytest -m slow $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

kafka: $(VENV)/.base
	$(BIN)/python -m tools.broker $(ARGS)

bench: $(VENV)/.bench build
	$(BIN)/python -m benchmarks $(if $(DATA),--data $(DATA)) $(ARGS)

build: $(VENV)/.base $(VENV)/.built

# A stale compiled module would shadow its edited source.
$(VENV)/.built: setup.py $(DECLARATIONS) $(DECLARATIONS:.pxd=.py)
	$(BIN)/python setup.py -q build_ext --inplace
	touch $@

# Installing compiles too, so each of these also stands for the base and the build.
$(VENV)/.dev: EXTRA := [dev]
$(VENV)/.bench: EXTRA := [bench]
$(VENV)/.base $(VENV)/.dev $(VENV)/.bench: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q "setuptools>=77" "Cython>=3.3,<3.4"
	$(BIN)/pip install -q --no-build-isolation -e ".$(EXTRA)"
	touch $@ $(VENV)/.base $(VENV)/.built
