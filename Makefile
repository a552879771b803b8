PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check

.PHONY: run test test-slow lint pins bench production chaos screenshots

run: .venv/installed-requirements
	@exec $(BIN)/memgov up --demo --port $(PORT)

# A third worker fills the time that the others spend waiting for servers, which start faster from bytecode.
test test-slow: export PYTHONDONTWRITEBYTECODE :=
test: .venv/installed-requirements-dev
	$(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder -m "not slow" $(ARGS)

test-slow: .venv/installed-requirements-dev .cache/node_modules/axe-core .cache/mem0/installed
	$(BIN)/pytest -n 3 --dist loadfile -m slow $(ARGS)

# Without npm, its one test is skipped; in CI it fails.
.cache/node_modules/axe-core:
	-npm install --silent --no-save --ignore-scripts --prefix .cache axe-core@4.14.1

# mem0's client needs an older protobuf than .venv has.
.cache/mem0/installed: tests/client/mem0-requirements.txt
	$(PYTHON) -m venv .cache/mem0
	.cache/mem0/bin/python -m pip --disable-pip-version-check install --quiet -r $<
	@touch $@

screenshots: .venv/installed-requirements-dev
	$(BIN)/python -m docs.screenshots

# LOCOMO names a file in LoCoMo's format, which is not shipped here. docs/performance.md says where to get it.
bench: .venv/installed-requirements-dev .cache/peers/installed
	@test -f "$(LOCOMO)" || { echo "Name the data: make bench LOCOMO=path/to/locomo10.json" >&2; exit 1; }
	$(BIN)/python -m benchmarks.recall $(LOCOMO) .cache/peers/bin/python --rerank
	$(BIN)/python -m benchmarks.scale $(LOCOMO) .cache/peers/bin/python
	$(BIN)/python -m benchmarks.pages $(LOCOMO)
	$(BIN)/python -m benchmarks.publishing
	$(BIN)/python -m benchmarks.fairness
	$(BIN)/python -m benchmarks.growth
	$(BIN)/python -m benchmarks.footprint
	$(BIN)/python -m benchmarks.outcomes
	$(BIN)/python -m benchmarks.source_speed
	$(BIN)/python -m benchmarks.corrections benchmarks/data/handbooks/*
	$(BIN)/python -m benchmarks.sources benchmarks/data/handbooks/*
	$(BIN)/python -m benchmarks.conflicts benchmarks/data/handbooks/* benchmarks/data/*.jsonl

.cache/peers/installed: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv .cache/peers
	.cache/peers/bin/python -m pip --disable-pip-version-check install --quiet -r $<
	@touch $@

production: .venv/installed-requirements-dev
	$(BIN)/pytest -v tests/production/test_journey.py

chaos: .venv/installed-requirements-dev
	$(BIN)/python -m benchmarks.chaos $(KILLS)

# The checks load Django's settings, which make a secret key: keep it out of the real home.
lint: export MEMGOV_HOME := $(CURDIR)/.cache/lint-home
lint: .venv/installed-requirements-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run

# Needs uv. Run it after a change to the dependencies in pyproject.toml.
PIN := uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --generate-hashes --no-header --no-annotate
pins:
	$(PIN) -o requirements.txt
	$(PIN) --extra dev --constraint requirements.txt -o requirements-dev.txt
	$(PIN) --extra s3 --constraint requirements-dev.txt $$(sed -n 's/==.*//; s/^[a-z]/--no-emit-package &/p' requirements.txt) -o deploy/requirements-s3.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' \
		|| { echo "memgov needs Python 3.11 or later: run make again with PYTHON=/path/to/python3.11." >&2; exit 1; }
	$(PYTHON) -m venv .venv

# The development pins include the others, so either install satisfies `make run`.
.venv/installed-%: %.txt pyproject.toml | $(BIN)/pip
	@echo "Installing Python packages into .venv (about a minute, the first time)"
	@$(PIP) install --quiet --require-hashes -r $< && $(PIP) install --quiet --no-deps --editable . \
		|| { echo "The Python packages could not be installed: check that pip can reach your package index, then run make again." >&2; exit 1; }
	@touch .venv/installed-requirements $@
