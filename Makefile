PYTHON ?= python3
BIN := .venv/bin

# Compiling what is imported, once, is far quicker than compiling all that is installed.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: verify test test-all lint bench

verify: .venv/.installed
	$(BIN)/jaxbias verify $(ARGS)

test: .venv/.installed-dev
	$(BIN)/pytest -n 2 --dist worksteal -m "not slow" $(ARGS)

test-all: .venv/.installed-dev
	$(BIN)/pytest -n 2 --dist worksteal $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.installed
	$(BIN)/jaxbias bench $(ARGS)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --editable .
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --editable ".[dev]"
	touch $@ .venv/.installed
