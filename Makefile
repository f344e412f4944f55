PYTHON ?= python3
BIN := .venv/bin
# Each process has a core, so more threads would only take turns.
PYTEST = OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist worksteal

.PHONY: demo test quick lint lowest

demo: .venv/has-fewbits
	$(BIN)/fewbits demo

test: .venv/has-test
	$(PYTEST)

quick: .venv/has-test
	$(PYTEST) -m "not slow"

# The quick tests, on the lowest version of each library that pyproject.toml allows.
lowest: BIN := .venv-lowest/bin
lowest:
	$(PYTHON) -m venv .venv-lowest
	sed -nE 's/.*"([a-z0-9-]+)(\[.*\])?>=([0-9.]+)".*/\1==\3/p' pyproject.toml >.venv-lowest/bounds
	$(BIN)/pip install --quiet --constraint .venv-lowest/bounds --editable ".[test]"
	NUMBA_CACHE_DIR=.venv-lowest/kernels $(PYTEST) -m "not slow"

lint: .venv/has-test .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/has-fewbits: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
