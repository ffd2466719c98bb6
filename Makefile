PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

.PHONY: setup run test test-postgres test-install lint

setup: .venv/product-installed
	@$(BIN)/python -m compileall -q synth_engine webapp

run: setup
	@exec $(BIN)/python manage.py serve $(ARGS)

test: setup .venv/tools-installed
	$(PYTEST) $(ARGS)

test-postgres: .venv/tools-installed
	$(PYTEST) --postgres $(ARGS)

test-install: .venv/tools-installed
	$(BIN)/pytest --numprocesses 2 tests/jobs/check_install.py

lint: .venv/tools-installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Policyscope needs Python 3.11 or newer. Name one: make PYTHON=python3.12 ...")'
	$(PYTHON) -m venv .venv

.venv/product-installed: requirements.txt | $(BIN)/python
	$(BIN)/python -m pip install --disable-pip-version-check -r requirements.txt
	@touch $@

.venv/tools-installed: .venv/product-installed requirements-dev.txt
	$(BIN)/python -m pip install --disable-pip-version-check -r requirements.txt -r requirements-dev.txt
	@touch $@
