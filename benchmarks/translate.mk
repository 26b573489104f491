.PHONY: bench-translate

.venv-ctranslate2/installed:
	$(SYSTEM_PYTHON) -m venv .venv-ctranslate2
	.venv-ctranslate2/bin/python -m pip install --quiet ctranslate2==4.9.4 "sentencepiece>=0.2.3,<0.3" "numpy>=2,<3"
	touch $@

# MODEL=FILE names a trained zh-en model. The default is the starter. ROWS="tiny_beam file" measures only those.
bench-translate: install .venv-ctranslate2/installed
	$(PYTHON) -m benchmarks.translate --data "$(DATA)" --peer-python .venv-ctranslate2/bin/python \
		$(if $(MODEL),--model "$(MODEL)") $(if $(ROWS),--rows $(ROWS))
