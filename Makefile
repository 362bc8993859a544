PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
DECLARATIONS := $(shell find streamnb consumers -name '*.pxd')

.PHONY: demo test test-slow test-memory lint kafka bench build
.NOTPARALLEL:

demo: build
	$(BIN)/streamnb demo

test: $(VENV)/.dev build
	$(BIN)/pytest -n 3 --dist worksteal $(ARGS)

test-slow: $(VENV)/.dev build
	$(BIN)/pytest -m slow $(ARGS)

# The model tests, on a copy that is compiled with bounds checks and AddressSanitizer. Needs gcc.
test-memory: $(VENV)/.dev
	mkdir -p build/checked
	git ls-files -co --exclude-standard | tar -cT - | tar -xC build/checked
	cd build/checked && CYTHON_CHECKS="boundscheck initializedcheck" CFLAGS="-O0 -g -fsanitize=address" \
		$(abspath $(BIN))/python setup.py -q build_ext --inplace
	cd build/checked && LD_PRELOAD="$$(gcc -print-file-name=libasan.so) $$(gcc -print-file-name=libstdc++.so)" \
		ASAN_OPTIONS=detect_leaks=0 PYTHONMALLOC=malloc $(abspath $(BIN))/python -m pytest --capture=sys \
		-W error::pytest.PytestUnraisableExceptionWarning $(or $(ARGS),tests/models)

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
	$(BIN)/pip install -q "setuptools>=77" "Cython==3.3.2"
	$(BIN)/pip install -q --no-build-isolation -e ".$(EXTRA)"
	touch $@ $(VENV)/.base $(VENV)/.built
