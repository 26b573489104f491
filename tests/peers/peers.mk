# Checks against transformers, PyTorch and JAX, in an environment of their own.
PEERS_PYTHON := .venv-peers/bin/python

.PHONY: check-marian check-t5 check-bert check-backends

.venv-peers/installed:
	$(SYSTEM_PYTHON) -m venv .venv-peers
	$(PEERS_PYTHON) -m pip install --quiet torch==2.13.0
	$(PEERS_PYTHON) -m pip install --quiet --editable ".[dev]" transformers==5.27.1 sacremoses jax==0.10.2
	touch $@

check-marian check-t5 check-bert check-backends: check-%: .venv-peers/installed
	DATA="$(DATA)" $(PEERS_PYTHON) -m pytest -rP --show-capture=stdout tests/peers/check_$*.py
