PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.installed
PYTEST := $(BIN)/pytest --numprocesses 3 --maxschedchunk 4
NONE_CHOSEN := 5
AGENTS := build/agents
FRAMEWORKS := build/frameworks
SERVICES := build/services
WITH_SERVICES := PATH="$$PATH:$(abspath $(SERVICES))/bin"

# Without bytecode, every command would compile the runner anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-docker test-kubernetes test-programs test-agents test-frameworks test-services test-reuse test-pythons test-vm fuzz lint bench schemas

demo: $(READY)
	mkdir -p build/demo
	cp skills/data-report/examples/penguins.csv build/demo/
	$(BIN)/runner exec data-report --skills skills --workspace build/demo --params '{"file": "penguins.csv"}'
	@echo "Open build/demo/report.html" >&2

# Each test is in exactly one of the next seven; tests/support/targets.py sorts them.
test: $(READY)
	$(PYTEST) $(ARGS)

test-docker: $(READY)
	$(PYTEST) --engine docker $(ARGS)

# A pod's start is partly spent waiting for the kubelet, so more run at once.
test-kubernetes: $(READY) $(SERVICES)/.installed
	$(WITH_SERVICES) .ci/kubernetes-cluster run sh -ec '\
		$(PYTEST) --engine kubernetes --numprocesses 4 --maxschedchunk 1 -m "not disruptive" $(ARGS); \
		$(PYTEST) --engine kubernetes --numprocesses 0 -m disruptive $(ARGS) || [ $$? = $(NONE_CHOSEN) ]'

test-programs: $(READY)
	$(PYTEST) --programs tests/programs $(ARGS)

test-agents: $(READY) $(if $(TEST_AGENTS),,$(AGENTS)/.installed)
	$(PYTEST) --agents tests/agents $(ARGS)

test-frameworks: $(FRAMEWORKS)/.installed
	$(BIN)/mypy --python-executable $(FRAMEWORKS)/bin/python --cache-dir $(FRAMEWORKS)/mypy --follow-imports silent runner/frameworks/*.py
	PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 $(FRAMEWORKS)/bin/pytest -p asyncio --asyncio-mode auto \
		-o asyncio_default_fixture_loop_scope=function -W ignore::pytest.PytestUnknownMarkWarning \
		--frameworks tests/frameworks $(ARGS)

test-services: $(READY) $(SERVICES)/.installed
	$(WITH_SERVICES) $(PYTEST) --services tests/services --dist loadfile $(ARGS)

test-reuse: $(READY)
	$(PYTEST) --start reused tests/conformance $(ARGS)

test-pythons: $(READY)
	.ci/pythons $(BIN)/uv $(BIN)/python $(or $(ARGS),3.14 lowest)

test-vm: $(READY)
	tests/vm/run $(BIN)/uv $(ARGS)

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

# Of the packages' install scripts only Claude Code's is needed, which puts its program in place.
$(AGENTS)/.installed: tests/agents/package.json
	mkdir -p $(AGENTS)
	cp $< $(AGENTS)/
	npm install --prefix $(AGENTS) --ignore-scripts --no-package-lock --no-audit --no-fund
	node $(AGENTS)/node_modules/@anthropic-ai/claude-code/install.cjs
	touch $@

$(SERVICES)/.installed:
	micromamba create --quiet --yes --prefix $(abspath $(SERVICES)) --channel conda-forge 'llama.cpp=*=cpu*' seaweedfs valkey-server
	touch $@

# Apart from .venv, since they are large, and langchain-tests brings plugins that every pytest would load.
$(FRAMEWORKS)/.installed: $(READY)
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(FRAMEWORKS)
	$(BIN)/uv pip install --quiet --python $(FRAMEWORKS) --editable '.[deepagents,openai-agents]' langchain-tests==1.1.9 trustme
	touch $@

# Debian's Python makes a venv without pip unless python3-venv is installed; the message from venv says so.
# An older pip writes a `runner` command that imports `re`, which takes as long as a warm call.
$(READY): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet 'pip>=25.2'
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@
