PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint kafka bench build

demo: build
	$(BIN)/streamnb demo

test: $(VENV)/.dev build
	$(BIN)/pytest -n 3 --dist worksteal $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

kafka: $(VENV)/.base
	$(BIN)/python -m tools.broker $(ARGS)

bench: $(VENV)/.bench build
	$(BIN)/python -m benchmarks $(if $(DATA),--data $(DATA)) $(ARGS)

# A stale compiled module would shadow its edited source.
build: $(VENV)/.base
	$(BIN)/python setup.py -q build_ext --inplace

$(VENV)/.base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q "setuptools>=77" "Cython>=3.3,<3.4"
	$(BIN)/pip install -q --no-build-isolation -e .
	touch $@

$(VENV)/.dev $(VENV)/.bench: $(VENV)/.base
	$(BIN)/pip install -q --no-build-isolation -e ".[$(subst .,,$(@F))]"
	touch $@
