SYSTEM_PYTHON ?= python3
PYTHON := .venv/bin/python
# The folder that holds the corpora for the benchmarks: see docs/speed-training.md.
DATA ?= data

.PHONY: help install demo test test-quick lint docs check-install bench-train bench-data

help:
	@echo "make demo             train, translate and export on a synthetic corpus"
	@echo "make test             run the tests, offline once installed"
	@echo "make test-quick       those that are not marked slow, in about two minutes"
	@echo "make lint             ruff, mypy and the import rules"
	@echo "make docs             rewrite the reference pages and the guide's pictures"
	@echo "make check-install    run the demo from a wheel and from a git URL (SYSTEM_PYTHON=python3.14)"
	@echo "make check-serving, check-litert, check-web, check-arm, check-android, check-compose: see docs/serving.md and docs/phones.md"
	@echo "make check-marian, check-t5, check-bert, check-backends: beside transformers, JAX and PyTorch; T5 and BERT download"
	@echo "make zh-en            rebuild the default model, in about an hour and a half (DATA=DIR)"
	@echo "make bench-train      training speed beside PyTorch (DATA=DIR)"
	@echo "make bench-translate  translation speed beside CTranslate2 (DATA=DIR)"
	@echo "make bench-data       time and memory on 450,000 and 4.5 million pairs"

install: .venv/installed

.venv/installed: pyproject.toml
	$(SYSTEM_PYTHON) -m venv .venv
	$(PYTHON) -m pip install --quiet --editable ".[dev]"
	touch $@

demo: install
	$(PYTHON) -m keras_transformer demo

test: install
	$(PYTHON) -m pytest --numprocesses 2 --dist loadfile

test-quick: install
	$(PYTHON) -m pytest --numprocesses 2 --dist loadfile -m "not slow"

lint: install
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy
	.venv/bin/lint-imports

docs: install
	$(PYTHON) docs/make_reference.py
	$(PYTHON) docs/images/make.py

check-install: install
	PYTHON=$(abspath $(PYTHON)) SYSTEM_PYTHON=$(SYSTEM_PYTHON) bash .ci/check-install

.venv-torch/installed:
	$(SYSTEM_PYTHON) -m venv .venv-torch
	.venv-torch/bin/python -m pip install --quiet torch==2.13.0 "numpy>=2,<3"
	touch $@

bench-train: install .venv-torch/installed
	$(PYTHON) -m benchmarks.train --data "$(DATA)" --torch-python .venv-torch/bin/python

bench-data: install
	$(PYTHON) -m benchmarks.corpus_size

-include benchmarks/translate.mk
-include export/checks.mk
-include training/zh-en/zh-en.mk
-include tests/peers/peers.mk
