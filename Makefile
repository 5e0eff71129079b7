PYTHON ?= python3
BIN := .venv/bin
# Most modules of these packages are never imported, and Python compiles the others on first use.
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable

.PHONY: demo test lint bench lowest

demo: .venv/.base
	$(BIN)/askless demo

test: .venv/.test
	$(BIN)/pytest --numprocesses auto --dist worksteal

lint: .venv/.lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.bench
	$(BIN)/python -m benchmarks.questions $(or $(DATA),$(error Name the data folder: make bench DATA=FOLDER))

lowest: | $(BIN)/python
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv venv --clear --quiet --python $(BIN)/python .venv/lowest
	$(BIN)/uv pip compile --quiet --python $(BIN)/python --resolution lowest-direct --no-deps \
		--extra llm --extra dask pyproject.toml --output-file .venv/lowest/pins.txt
	$(BIN)/uv pip install --quiet --python .venv/lowest --constraint .venv/lowest/pins.txt --editable '.[test]'
	.venv/lowest/bin/pytest --numprocesses auto

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/.lint: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[lint,test]'
	touch $@ .venv/.test

.venv/.%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[$*]'
	touch $@
