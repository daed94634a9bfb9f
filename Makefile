# Each target sets up its own virtual environment, and needs only Python 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-oldest test-wheels test-wine lint benchmark

demo: .venv/has-glassnet
	$(BIN)/glassnet train src/glassnet/examples/penguins.csv --target species --out penguins.glassnet --report penguins.html

test: .venv/has-test
	$(BIN)/python -m pytest --numprocesses auto --dist worksteal

# The tests again, with the oldest version of each dependency that pyproject.toml allows.
test-oldest: $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/oldest
	$(BIN)/uv pip install --quiet --python .venv/oldest --resolution lowest-direct --editable ".[test]"
	.venv/oldest/bin/python -m pytest --numprocesses auto --dist worksteal

# Whether installing needs a compiler on any system.
test-wheels: $(BIN)/uv
	tools/wheels.sh

# The README's Windows lines and the command-line tests, under Wine. The script says what it needs.
test-wine: $(BIN)/uv
	tools/wine.sh

lint: .venv/has-test .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm install --no-package-lock --no-audit --no-fund
	npm run lint

benchmark: .venv/has-benchmark
	$(BIN)/python -m benchmarks

$(BIN)/python:
	$(PYTHON) -m venv .venv

$(BIN)/uv: | $(BIN)/python
	$(BIN)/python -m pip install --quiet uv

.venv/has-glassnet: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
