PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt
TORCH_CPU := $(shell grep '^torch==' constraints.txt)+cpu

.PHONY: all demo test lint

all: .venv/installed

demo: .venv/installed
	$(BIN)/roberta-mod detect examples/*.txt

test: .venv/installed
	$(BIN)/pytest

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# PyPI's torch for Linux brings gigabytes of CUDA libraries. Without a GPU take the CPU build:
# from pip's own sources if they have it, otherwise from PyTorch's.
.venv/installed: setup.cfg pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) --upgrade pip
	if [ "$$(uname)" = Linux ] && ! nvidia-smi >/dev/null 2>&1; then \
		$(PIP) --no-deps '$(TORCH_CPU)' 2>/dev/null || \
		$(PIP) --no-deps '$(TORCH_CPU)' --index-url https://download.pytorch.org/whl/cpu; \
	fi
	$(PIP) --editable '.[train,evaluate,generate,demo,dev]'
	touch $@
