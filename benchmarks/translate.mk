.PHONY: bench-translate

.venv-ctranslate2/installed:
	$(SYSTEM_PYTHON) -m venv .venv-ctranslate2
	.venv-ctranslate2/bin/python -m pip install --quiet ctranslate2==4.9.4 "sentencepiece>=0.2.3,<0.3" "numpy>=2,<3"
	touch $@

# Apart from the above, because CTranslate2 imports PyTorch if it can, which would count as its time and memory.
.venv-ctranslate2-converter/installed:
	$(SYSTEM_PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet ctranslate2==4.9.4 torch==2.13.0 transformers==5.27.1 sentencepiece
	touch $@

NEEDS_T5 := $(filter t5_%,$(or $(ROWS),t5_all))

# MODEL=FILE names a trained zh-en model. The default is the starter. ROWS="tiny_beam file" measures only those.
bench-translate: install .venv-ctranslate2/installed $(if $(NEEDS_T5),.venv-ctranslate2-converter/installed)
	$(PYTHON) -m benchmarks.translate --data "$(DATA)" --peer-python .venv-ctranslate2/bin/python \
		$(if $(MODEL),--model "$(MODEL)") $(if $(ROWS),--rows $(ROWS))
