PYTHON ?= python3
BIN := .venv/bin
# Each process has a core, so more threads would only take turns.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist worksteal

.PHONY: demo test quick lint

demo: .venv/has-fewbits
	$(BIN)/fewbits demo

test: .venv/has-test
	$(PYTEST)

quick: .venv/has-test
	$(PYTEST) -m "not slow"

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
