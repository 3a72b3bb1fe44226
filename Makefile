# Paths are relative throughout, because make cannot cope with a space in the checkout's.
PYTHON ?= python3
# Taken only from the command line, never from the environment.
ARGS :=
BIN := .venv/bin
# The system's certificates, so that a proxy which the machine trusts works here too.
UV := $(BIN)/uv --system-certs
# The lock gives each package its version and hashes, and only what is asked for is installed.
INSTALL := $(UV) pip install --quiet --python $(BIN)/python \
	--constraints requirements.lock --build-constraints requirements.lock
# With this set, each of the many Pythons that we start would compile every library again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help run up down demo test test-system chaos bench lint lint-console fmt docs lock airgap agent-wheels

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-12s %s\n", $$1, $$2 }' Makefile

# exec leaves no shell between make and Vedette to swallow a SIGTERM.
run: .venv/.installed ## Start Vedette; DIR= chooses its folder and PORT= the first of its ports
	@exec $(BIN)/vedette up $${DIR:+--dir "$$DIR"} $${PORT:+--port "$$PORT"} $(ARGS)

up: .venv/.installed ## Start Vedette in containers behind nginx; ARGS="--name HOST" for the certificate
	@mkdir -p dist/agent-wheels # or Docker would, as root
	@$(BIN)/python -m vedette_local.compose up $(ARGS)

down: .venv/.installed ## Stop the containers, keeping their data
	@$(BIN)/python -m vedette_local.compose down

demo: .venv/.installed ## Play a made-up month and an attack on a running Vedette; DIR= as for run
	@VEDETTE_DIR="$${DIR:-$$VEDETTE_DIR}" $(BIN)/vedette demo

# Each process starts its own PostgreSQL, and keeps to whole files so that their fixtures are shared.
test: .venv/.installed-dev ## Run the tests, except the slow ones; ARGS= goes to pytest
	$(BIN)/pytest -m "not slow" -n auto --dist loadfile --no-loadscope-reorder $(ARGS)

test-system: .venv/.installed-dev ## Run the slow tests
	$(BIN)/pytest -m slow -n auto --maxprocesses 2 --dist loadfile $(ARGS)

chaos: .venv/.installed-dev ## Kill, freeze and starve every part under load; FAULTS= says how often, SEED= repeats a run
	@exec $(BIN)/python -m tests.system.chaos $${FAULTS:+--faults "$$FAULTS"} $${SEED:+--seed "$$SEED"}

bench: .venv/.installed-dev ## Measure speed and memory against the targets; ARGS= names scenarios or --quick
	@exec $(BIN)/python -m tests.bench $(ARGS)

lint: .venv/.installed-dev ## Check style, formatting, types and imports
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

lint-console: node_modules/.package-lock.json ## Lint and type-check the console's JavaScript; needs npm
	node_modules/.bin/biome lint --error-on-warnings
	node_modules/.bin/tsc --project jsconfig.json

node_modules/.package-lock.json: package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund

fmt: .venv/.installed-dev ## Format the code and apply safe fixes
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

docs: .venv/.installed ## Write the API and settings pages, and the console's recipes
	$(BIN)/python -m docs.generate.reference
	$(BIN)/python -m docs.generate.recipes
	$(BIN)/python -m docs.generate.known_feeds
	$(BIN)/python -m docs.generate.policy_forms
	$(BIN)/python -m docs.generate.compatibility

airgap: | $(BIN)/uv ## Gather the wheels that install Vedette with no network; OUT= chooses the folder
	@sh deploy/airgap/gather.sh "$${OUT:-dist/airgap}"

agent-wheels: | $(BIN)/uv ## Gather the agent's wheels for other hosts, as in FOR="3.12-x86_64 3.11-aarch64"
	@sh deploy/airgap/agent-wheels.sh "$${OUT:-dist/agent-wheels}" $$FOR

lock: | $(BIN)/uv ## Bring requirements.lock in step with pyproject.toml, keeping its pins
	$(UV) pip compile --quiet pyproject.toml --group dev --group build \
		--universal --python-version 3.11 --generate-hashes --no-annotate \
		--custom-compile-command "make lock" --output-file requirements.lock $(ARGS)

.venv/.installed: pyproject.toml requirements.lock | $(BIN)/uv
	@echo "Installing Vedette into .venv"
	@$(INSTALL) --editable .
	@touch $@

.venv/.installed-dev: .venv/.installed
	@echo "Installing the development tools into .venv"
	@$(INSTALL) --group dev
	@touch $@

# Some pip must fetch uv, once. Debian's python3 comes with neither pip nor ensurepip, but its
# signed pip wheel can be unpacked without root.
$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || { \
		echo "Vedette needs Python 3.11 or later, and $(PYTHON) is: $$($(PYTHON) -V 2>&1)"; \
		echo "Install a newer one and name it, as in: make run PYTHON=python3.12"; \
		exit 1; } >&2
	@echo "Creating .venv"
	@$(PYTHON) -m venv --without-pip .venv
	@sed -n '/^uv==/,/[^\\]$$/p' requirements.lock > .venv/uv.txt
	@if $(PYTHON) -m pip --python $(BIN)/python --version >/dev/null 2>&1; then \
		pip="$(PYTHON) -m pip --python $(BIN)/python"; \
	elif $(BIN)/python -m ensurepip >/dev/null 2>&1; then \
		pip="$(BIN)/python -m pip"; \
	elif (cd .venv && apt-get download python3-pip-whl && dpkg-deb -x ./*.deb debian) \
			>/dev/null 2>&1; then \
		pip="$(BIN)/python $$(echo .venv/debian/usr/share/python-wheels/pip-*.whl)/pip"; \
	else \
		echo "$(PYTHON) has no pip. On Debian or Ubuntu: sudo apt install python3-venv" >&2; \
		exit 1; \
	fi; \
	$$pip install --quiet --disable-pip-version-check --require-hashes -r .venv/uv.txt
