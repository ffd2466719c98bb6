PYTHON ?= python3
VENV ?= .venv
PINS ?= constraints.txt
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check --constraint $(PINS)
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal
REQUIREMENTS := requirements.txt requirements-mujoco.txt requirements-dev.txt

.PHONY: setup mujoco run test test-postgres test-install test-oldest test-platforms lint lock

setup: $(VENV)/kernels-compiled
	@$(BIN)/python -m compileall -q synth_engine webapp

mujoco: setup
	$(INSTALL) -r requirements-mujoco.txt

run: setup
	@exec $(BIN)/python manage.py serve $(ARGS)

test: setup $(VENV)/tools-installed
	$(PYTEST) $(ARGS)

test-postgres: setup $(VENV)/tools-installed
	$(PYTEST) --postgres $(ARGS)

test-install: $(VENV)/tools-installed
	$(BIN)/pytest tests/jobs/check_install.py $(ARGS)

test-oldest: .venv-oldest/pins.txt
	$(MAKE) test VENV=.venv-oldest PINS=$<

test-platforms: $(VENV)/tools-installed
	$(BIN)/pytest tests/jobs/check_platforms.py $(ARGS)

lint: $(VENV)/tools-installed node_modules/.package-lock.json
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run lint

# Keeps the versions that still fit. ARGS=--upgrade takes the newest.
lock: $(VENV)/tools-installed
	$(BIN)/uv pip compile --quiet $(REQUIREMENTS) --output-file constraints.txt --universal \
	    --python-version 3.11 --fork-strategy fewest --no-annotate \
	    --custom-compile-command 'make lock' $(ARGS)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Policyscope needs Python 3.11 or newer. Name one: make PYTHON=python3.12 ...")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/product-installed: requirements.txt $(PINS) | $(BIN)/python
	$(INSTALL) -r requirements.txt
	@touch $@

$(VENV)/tools-installed: $(VENV)/product-installed $(REQUIREMENTS) tests/environments.txt
	$(INSTALL) $(addprefix -r ,$(REQUIREMENTS))
	$(INSTALL) --no-deps -r tests/environments.txt
	@touch $@

$(VENV)/kernels-compiled: $(VENV)/product-installed $(shell find synth_engine -name '*.py')
	@echo "Compiling the kernels that are not in the cache yet."
	@$(BIN)/python -m synth_engine.api.precompile
	@touch $@

node_modules/.package-lock.json: package-lock.json
	npm ci --no-audit --no-fund

.venv-oldest/pins.txt: requirements.txt requirements-mujoco.txt
	@mkdir -p $(@D)
	sed -nE 's/^([a-z0-9-]+)(\[[a-z]+\])?>=([0-9.]+).*/\1==\3/p' $^ > $@
