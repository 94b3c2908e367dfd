PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.installed

# Without bytecode, every command would compile the runner anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-starts test-kubernetes test-vm fuzz lint bench schemas

demo: $(READY)
	mkdir -p build/demo
	cp skills/data-report/examples/penguins.csv build/demo/
	$(BIN)/runner exec data-report --skills skills --workspace build/demo --params '{"file": "penguins.csv"}'
	@echo "Open build/demo/report.html" >&2

test: $(READY)
	$(BIN)/pytest --numprocesses 3 --maxschedchunk 4 -m "not cluster" $(ARGS)

# Most of a test's time is spent waiting for the kubelet, so many run at once.
test-kubernetes: $(READY)
	.ci/kubernetes-cluster run sh -ec '\
		$(BIN)/pytest --no-skips --engine kubernetes --numprocesses 8 --maxschedchunk 1 -m "not disruptive" \
			tests/engine/test_kubernetes*.py tests/conformance $(ARGS); \
		$(BIN)/pytest --no-skips -m disruptive tests/engine/test_kubernetes.py $(ARGS)'

test-vm: $(READY)
	tests/vm/run $(BIN)/uv $(ARGS)

test-starts: $(READY)
	$(BIN)/pytest --numprocesses 3 --start warm tests/conformance $(ARGS)
	$(BIN)/pytest --numprocesses 3 --start reused tests/conformance $(ARGS)

fuzz: $(READY)
	$(BIN)/python -m pip install --quiet atheris
	$(BIN)/python -m tests.fuzz $(or $(ARGS),60)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY)
	$(BIN)/python -m benchmarks $(ARGS)

schemas: $(READY)
	$(BIN)/python -m runner.authoring.schemas

# Debian's Python makes a venv without pip unless python3-venv is installed; the message from venv says so.
$(READY): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@
