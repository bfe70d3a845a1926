# Every target does its own set-up, inside the checkout, with no root, Docker or conda.
PYTHON ?= python3
BIN := .venv/bin
PINS := .ci/constraints.txt
PIN := $(BIN)/uv pip compile --universal --python-version 3.11 --upgrade --no-header --no-annotate --quiet
LIVY_CLIENTS := apache-airflow-providers-apache-livy livy
PROGRAMS := $(BIN)/python -m tests.support.programs

.PHONY: demo test test-outside test-cluster lint bench install java cluster-tools pin

demo: java ## Run a real PySpark job through the API, the queue and the scheduler
	$(BIN)/berth run examples/trips/job.yaml

test: java ## Run the tests, on real Spark and a real Kubernetes control plane
	$(BIN)/python -m pytest --numprocesses 2 --dist worksteal $(ARGS)

test-outside: java ## Try Berth from outside: installed afresh, and under real Livy clients
	$(BIN)/python -m pytest tests/outside $(ARGS)

test-cluster: cluster-tools ## Run real pods on KUBECONFIG with SPARK_IMAGE, or on k3s in Docker
	$(BIN)/python -m pytest tests/cluster $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

bench: java ## Measure Berth against its baselines; ARGS=--short is CI's form
	$(BIN)/python -m benchmarks $(ARGS)

install: .venv/installed

# Berth also looks for Java in its own environment, so `.venv/bin/berth` finds this one.
java: install
	@$(BIN)/python -m tests.support.jdk

cluster-tools: java
	@$(PROGRAMS) helm >/dev/null
	@$(PROGRAMS) s3 >/dev/null

pin: install ## Move every dependency to its newest release
	$(PIN) pyproject.toml --all-extras --output-file $(PINS)
	printf '%s\n' $(LIVY_CLIENTS) | $(PIN) - --output-file .ci/livy-clients.txt

.venv/installed: pyproject.toml $(PINS)
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "Berth needs Python 3.11 or later: run make PYTHON=/path/to/python3" >&2; exit 1; }
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint $(PINS) --editable '.[local,dev]'
	-@$(BIN)/python -m compileall -q orchestrator simulator
	@touch $@
