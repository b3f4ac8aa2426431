PYTHON ?= python3
CORES ?= 8
BIN := .venv/bin

.PHONY: run test install schema

run: install
	$(BIN)/graysift run config/config.yaml --cores $(CORES)

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest --numprocesses 2

install: .venv/installed

schema: install
	$(BIN)/python -c 'import json; from graysift.study.config import Config; \
		print(json.dumps(Config.model_json_schema(), indent=1))' > config/schema.json

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	$(BIN)/python -m compileall -q src
	touch $@
