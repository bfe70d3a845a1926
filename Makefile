# Every target does its own set-up, inside the checkout, with no root, Docker or conda.
SHELL := bash
.SHELLFLAGS := -o pipefail -c
PYTHON ?= python3
BIN := .venv/bin
PINS := .ci/constraints.txt
PIN := $(BIN)/uv pip compile --universal --python-version 3.11 --upgrade --no-header --no-annotate --quiet
CLIENTS := livy psycopg2-binary $(addprefix apache-airflow-providers-,apache-livy apache-spark cncf-kubernetes)
PROGRAMS := $(BIN)/python -m tests.support.programs
SAY := printf '==> %s\n' >&2
# Shortens pip's hundreds of lines to a dot for each package. Its errors, on stderr, still show.
DOTS := while read -r line; do case $$line in \
	Collecting*) printf . ;; 'Installing collected'*) printf ' downloaded, now unpacking' ;; \
	esac; done; echo
# Where this is set, each of the tests' many Python processes would compile its modules again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-long test-outside test-cluster lint bench install java test-tools cluster-tools pin

demo: java ## Run a real PySpark job through the API, the queue and the scheduler
	@$(SAY) "Running a PySpark job (about 15 s): $(BIN)/berth run examples/trips/job.yaml"
	@$(BIN)/berth run examples/trips/job.yaml

# A test installs the programs that it needs, but pytest hides the progress. So a full run, which
# needs them all, installs them first.
test: java $(if $(ARGS),,test-tools) ## Run the tests, on real Spark and a real Kubernetes control plane
	$(BIN)/python -m pytest --numprocesses 3 --dist worksteal $(or $(ARGS),-m 'not long')

test-long: java test-tools ## Run the longest tests: injected faults, fuzzing, and the real scheduler
	$(BIN)/python -m pytest --numprocesses 3 --dist worksteal -m long $(ARGS)

test-outside: java ## Try Berth from outside: installed afresh, and under Airflow and Livy clients
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile tests/outside $(ARGS)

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

test-tools: install
	@$(PROGRAMS) compose helm kubectl kubernetes postgresql s3 >/dev/null
	@$(BIN)/python -m tests.support.pgbouncer

cluster-tools: java
	@$(PROGRAMS) helm kubectl s3 >/dev/null

pin: install ## Move every dependency to its newest release
	$(PIN) pyproject.toml --extra local --extra dev --output-file $(PINS)
	@# SparkSubmitOperator never imports pyspark-client, which would bring pandas and Arrow.
	printf '%s\n' $(CLIENTS) | $(PIN) - pyproject.toml --extra airflow \
		--excludes <(echo pyspark-client) --output-file .ci/livy-clients.txt

.venv/installed: pyproject.toml $(PINS) | $(BIN)/spark-submit
	@$(SAY) "Installing Berth and the tools that test it (about 90 packages, 1 to 2 minutes)"
	@$(BIN)/python -m pip install --constraint $(PINS) --editable '.[local,dev]' | { $(DOTS); }
	-@$(BIN)/python -m compileall -q orchestrator simulator
	@touch $@

# PySpark is most of the download, so it has a step of its own, in which pip shows its progress.
$(BIN)/spark-submit: | $(BIN)/pip
	@$(SAY) "Installing PySpark (a download of about 450 MB, 1 to 3 minutes)"
	@$(BIN)/python -m pip install --disable-pip-version-check --constraint $(PINS) pyspark

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "Berth needs Python 3.11 or later: run make PYTHON=/path/to/python3" >&2; exit 1; }
	@$(SAY) "Making a virtual environment in .venv. Only this first run has to install anything"
	@$(PYTHON) -m venv .venv
