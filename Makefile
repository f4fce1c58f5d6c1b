BIN := .venv/bin
export UV_COMPILE_BYTECODE ?= 1

.PHONY: all demo test lint

all: .venv/installed

# The page runs until Ctrl+C, so only a terminal gets it.
demo: .venv/installed
	$(BIN)/roberta-mod detect examples/*.txt
	@if [ -t 0 ] && [ -t 1 ]; then $(BIN)/roberta-mod demo; else echo "For the page, run $(BIN)/roberta-mod demo"; fi

test: .venv/installed
	command -v chromium >/dev/null || $(BIN)/playwright install --only-shell chromium || true
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/installed: setup.cfg pyproject.toml constraints.txt .python-version
	.ci/install .venv --editable '.[train,evaluate,generate,export,demo,dev]'
	touch $@
