# Each target installs what it needs into .venv. To use an environment of your own as it is, name
# it: make test VENV=/path/to/venv
PYTHON ?= python3

ifneq ($(origin VENV),command line)
VENV := .venv
RUNTIME := $(VENV)/.runtime-installed
DEV := $(VENV)/.dev-installed
endif

BIN := $(abspath $(VENV))/bin
INSTALL := "$(BIN)/python" -m pip install --quiet --no-compile --constraint constraints.txt
BUILD_BOOK := "$(BIN)/jupyter-book" build . --config book/_config.yml --path-output book -W --keep-going
IN_PARALLEL := --numprocesses auto --maxprocesses 8 --dist worksteal --durations 10 -ra
LOWEST := .venv-lowest
MATHJAX := book/_build/node_modules/mathjax
export PATH := $(BIN):$(PATH)

.PHONY: help demo install test lint export book draft test-book test-install test-lowest

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 14

demo: $(RUNTIME) ## Cluster the penguins
	"$(BIN)/gceals" demo

install: $(DEV) ## Install the package and the development tools

# Tests and chapters run in one process a core, so each keeps to one thread.
test test-lowest book draft: export OMP_NUM_THREADS := 1
test test-lowest book draft: export OPENBLAS_NUM_THREADS := 1

test: $(DEV) ## Run the notebooks' inline tests and tests/
	"$(BIN)/pytest" $(IN_PARALLEL)

lint: $(DEV) ## Check style, types and import layers
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/lint-imports"
	"$(BIN)/mypy"

export: $(DEV) ## Tidy the notebooks and export the package from them
	"$(BIN)/python" book/setup_cell.py
	"$(BIN)/ruff" format nbs
	"$(BIN)/nbdev-clean" --clear-all
	"$(BIN)/nbdev-export"
	rm -f gceals/_modidx.py

book: $(DEV) ## Run every chapter and build the book in book/_build/html
	rm -rf book/_build/html book/_build/.doctrees
	$(BUILD_BOOK)

draft: $(DEV) ## Rebuild only the pages whose own source changed
	$(BUILD_BOOK)

test-book: book $(MATHJAX) ## Build the book and open every page in Chromium (needs npm)
	"$(BIN)/pytest" -m book -ra tests/test_book.py

test-install: $(DEV) ## Install the last commit into fresh environments, as users and Colab do
	"$(BIN)/pytest" -m install -ra tests/test_packaging.py

test-lowest: $(LOWEST)/.installed ## Run the tests with the lowest versions that pyproject.toml allows
	PATH="$(abspath $(LOWEST))/bin:$$PATH" pytest $(IN_PARALLEL)

$(LOWEST)/.installed: pyproject.toml .ci/lowest.py
	$(PYTHON) -m venv "$(LOWEST)"
	$(PYTHON) .ci/lowest.py > "$(LOWEST)/lowest.txt"
	"$(LOWEST)/bin/python" -m pip install --quiet --no-compile --constraint "$(LOWEST)/lowest.txt" \
		--editable ".[test]"
	touch $@

$(MATHJAX):
	npm install --prefix book/_build --no-save --no-audit --no-fund mathjax@3.2.2

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/.runtime-installed: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(INSTALL) --editable .
	touch $@

.venv/.dev-installed: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(INSTALL) --editable ".[dev]"
	touch $@ .venv/.runtime-installed
