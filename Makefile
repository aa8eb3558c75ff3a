PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/python -m pytest
PARALLEL := -n auto --maxprocesses 4 --dist worksteal
LOWEST := .venv/lowest
MAIN_JOB := sources/accelerator pipeline answers/exports store test_store_format.py \
	defs/test_assets.py defs/test_automation.py defs/test_io_manager.py defs/test_report.py defs/test_what_if.py

.PHONY: run install test test-slow test-ui test-cluster test-wheel test-lowest lint bench pin

run: .venv/.base  ## The Dagster UI; on made-up data unless VOV_JOBS_DIR is set
	$(BIN)/vov-assets ui $(if $(PORT),--port $(PORT))

install: .venv/.base  ## Only the environment, with the command in .venv/bin

test: .venv/.dev  ## The quick tests
	$(PYTEST) $(PARALLEL) -m "not (slow or ui or cluster or wheel)"

test-slow: .venv/.dev
	$(PYTEST) $(PARALLEL) -m slow

test-ui: .venv/.dev  ## Needs Chromium
	$(PYTEST) -m ui

test-cluster: .venv/.dev .venv/.cluster  ## Needs PostgreSQL, Redis and SeaweedFS
	$(PYTEST) -m cluster

test-wheel: .venv/.dev
	$(PYTEST) -m wheel

test-lowest: $(LOWEST)/.installed  ## The main job, with each dependency at the lowest version that we allow
	$(LOWEST)/bin/python -m pytest $(PARALLEL) $(addprefix vov_assets_tests/,$(MAIN_JOB))

lint: .venv/.dev .venv/.cluster
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: .venv/.dev  ## All benchmarks, or some: make bench ONLY="convert report"
	$(BIN)/python -m vov_assets_tests.benchmarks $(ONLY)

pin:  ## Needs uv
	{ head -n 1 constraints.txt; uv pip compile --quiet --universal --python-version 3.11 --all-extras \
		--no-annotate --no-header pyproject.toml; } > .constraints.new && mv .constraints.new constraints.txt

$(BIN)/python:
	$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "vov-assets needs Python 3.11 or later")'
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/.dev .venv/.cluster: .venv/.%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$*]'
	touch $@ .venv/.base

$(LOWEST)/.installed: pyproject.toml | $(BIN)/python
	$(PYTHON) -m venv --clear $(LOWEST)
	sed -nE '/^dependencies = /,/^]/ s/^ *"([^">]+)>=([^",]+).*/\1==\2/p' pyproject.toml > $(LOWEST)/bounds.txt
	$(LOWEST)/bin/pip install --quiet --constraint $(LOWEST)/bounds.txt --editable . \
		duckdb hypothesis polars pytest pytest-xdist
	touch $@
