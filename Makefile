PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
PYTEST := $(BIN)/python -m pytest
BENCH := PYTHONPATH=.:tests $(BIN)/python tests/bench
CLIENTS := @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0
# These two run from their packages' binaries, so their install scripts are left out.
MORE_CLIENTS := @github/copilot@1.0.102 opencode-ai@1.19.5
# DATA names a folder of public data sets (docs/benchmarks.md). Tests that need it skip without it.
export DATA

.PHONY: validate lint test audit smoke test-slow test-packaging test-clients test-browser test-backends generated bench

validate: lint audit test

lint: $(VENV)/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# It audits what git would publish. In a plain copy that would take in the environment and its caches.
audit:
	if [ -e .git ]; then $(PYTHON) -B expcap.py audit-public . --text; else echo "not a git checkout: audit skipped"; fi

test: $(VENV)/dev.installed
	$(PYTEST) -q -n auto

smoke:
	$(PYTHON) -I -S tests/smoke.py

test-slow: $(VENV)/dev.installed
	$(PYTEST) -q -n auto -m slow

test-packaging: $(VENV)/dev.installed
	$(PYTEST) -q -n auto -m packaging

test-clients: $(VENV)/dev.installed .tools/clients/installed
	$(PYTEST) -q -m clients

test-browser: $(VENV)/dev.installed
	$(PYTEST) -q -m browser

test-backends: $(VENV)/backends.installed
	sh tests/tools/install-servers.sh
	$(PYTEST) -q -m backends

bench: $(VENV)/dev.installed
	@test -d "$(DATA)/recall" || { echo "set DATA to the folder of public data sets; see docs/benchmarks.md"; exit 2; }
	$(BENCH)/recall.py $(DATA)
	$(BENCH)/speed.py $(DATA)
	$(BENCH)/mining.py $(DATA)
	$(BENCH)/backfill.py
	$(BENCH)/governance.py 0 $(DATA)
	$(BENCH)/intake.py $(DATA)
	$(BENCH)/secrets_caught.py
	$(BENCH)/redaction.py
	$(BENCH)/redaction.py $(DATA)
	$(BENCH)/guard.py $(DATA)
	$(BENCH)/hostile.py
	$(BENCH)/exchange.py

# The command reference and the schemas of the typed records.
generated:
	$(PYTHON) -B tests/tools/generate.py

$(VENV)/dev.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q --disable-pip-version-check -e '.[dev]'
	touch $@

$(VENV)/backends.installed: $(VENV)/dev.installed
	$(BIN)/python -m pip install -q --disable-pip-version-check -e '.[milvus,postgres,s3]'
	touch $@

.tools/clients/installed: Makefile
	npm install --silent --no-audit --no-fund --prefix .tools/clients $(CLIENTS)
	npm install --silent --no-audit --no-fund --ignore-scripts --prefix .tools/clients $(MORE_CLIENTS)
	touch $@
