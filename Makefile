PYTHON ?= python3
BIN := .venv/bin

# Compiling what is imported, once, is far quicker than compiling all that is installed.
unexport PYTHONDONTWRITEBYTECODE

# A .venv works only with the Python that made it, so its mark names that Python.
MADE_BY := .venv/.made-by-$(shell $(PYTHON) -c "import sys, zlib; print(zlib.crc32((sys.version + sys.base_prefix).encode()))")
# For a machine with JAX but no network: the packages that it lacks, and its Python. Where .whl/ exists,
# `make accelerator` uses it with the machine's own Python, and makes no .venv.
WHEELS ?= duckdb python-flint ruamel.yaml platformdirs latex2mathml loky filelock sympy
WHEELS_PYTHON ?= 3.12

.PHONY: verify test test-long test-all lint bench accelerator wheels

verify: .venv/.installed
	$(BIN)/jaxbias verify $(ARGS)

test: .venv/.installed-dev
	$(BIN)/pytest -n 2 --dist worksteal -m "not long and not slow" $(ARGS)

test-long: .venv/.installed-dev
	$(BIN)/pytest -n 2 --dist worksteal -m "long and not slow" $(ARGS)

test-all: .venv/.installed-dev
	$(BIN)/pytest -n 2 --dist worksteal $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.installed
	$(BIN)/jaxbias bench $(ARGS)

ifeq ($(wildcard .whl/*.whl),)
accelerator: .venv/.installed-dev
	$(BIN)/python benchmarks/accelerator.py $(ARGS)
else
accelerator:
	$(PYTHON) -m pip install --quiet --no-index --no-deps --upgrade --target .whl-site .whl/*.whl
	PYTHONPATH="$(CURDIR)/.whl-site" $(PYTHON) benchmarks/accelerator.py $(ARGS)
endif

wheels: | $(MADE_BY)
	rm -rf .whl
	$(BIN)/pip wheel --quiet --no-deps --wheel-dir .whl .
	$(BIN)/pip download --quiet --no-deps --only-binary :all: --python-version $(WHEELS_PYTHON) --dest .whl \
		$(foreach glibc,2_28 2_27 2_17,--platform manylinux_$(glibc)_x86_64) $(WHEELS)

$(MADE_BY):
	$(PYTHON) -m venv --clear .venv
	touch $@

.venv/.installed: pyproject.toml $(MADE_BY)
	$(BIN)/pip install --quiet --no-compile --editable .
	touch $@

.venv/.installed-dev: pyproject.toml $(MADE_BY)
	$(BIN)/pip install --quiet --no-compile --editable ".[dev]"
	touch $@ .venv/.installed
