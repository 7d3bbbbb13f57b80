PYTHON ?= python3
VERSION := $(shell cat .python-version)
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/installed
	$(BIN)/unmurk demo

test: .venv/installed
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml $(BIN)/python$(VERSION)
	$(BIN)/python -m pip install -e ".[dev]"
	touch $@

# A .venv of another Python lacks this file, and is replaced. uv finds the Python of .python-version, or downloads it.
$(BIN)/python$(VERSION): | .uv/bin/uv
	@.uv/bin/uv venv --quiet --clear --no-project .venv || { echo "unmurk needs Python $(VERSION): install it, then run make again" >&2; exit 1; }
	$(BIN)/python -m ensurepip

.uv/bin/uv:
	$(PYTHON) -m venv --clear .uv
	.uv/bin/python -m pip install uv
