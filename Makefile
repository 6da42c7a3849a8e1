PYTHON ?= python3
BIN := .venv/bin
PEERS := .venv-peers

.PHONY: install demo test test-all lint kafka chaos bench lock

install: .venv/.installed  ## Put the geochirp command in .venv/bin

demo: .venv/.installed  ## Replay a simulated city through a worker, with a live map
	$(BIN)/geochirp demo $(ARGS)

test: .venv/.installed-dev  ## The tests that need only Python
	$(BIN)/pytest -n 2 --dist loadfile -m "not services" $(ARGS)

test-all: .venv/.installed-dev  ## Those, and the ones that need Apache Kafka, Prometheus or a browser
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

kafka: .venv/.installed-dev  ## Apache Kafka on localhost:9092; needs Java 17 and Maven
	$(BIN)/python -m tests.support.kafka

chaos: .venv/.installed-dev  ## A million posts through broker and worker faults
	$(BIN)/python -m tests.chaos $(ARGS)

bench: .venv/.installed-dev $(PEERS)/.installed  ## The whole job, beside other stream frameworks
	$(BIN)/python -m benchmarks.frameworks $(ARGS)

lock:  ## Needs uv
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 --no-header --no-annotate -q -o requirements.lock

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml requirements.lock | $(BIN)/python
	$(BIN)/python -m pip install -q -c requirements.lock -e .
	touch $@

.venv/.installed-dev: pyproject.toml requirements.lock | $(BIN)/python
	$(BIN)/python -m pip install -q -c requirements.lock -e '.[dev]'
	touch $@ .venv/.installed

$(PEERS)/.installed: pyproject.toml benchmarks/peers/requirements.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/python -m pip install -q -e . -r benchmarks/peers/requirements.txt
	touch $@
