# Checks of the exports that need a download or an environment of their own. Each run exports afresh.
# docs/serving.md and docs/phones.md say what they cover.

CHECKS := build/checks
CHECK_CODE := tests/export/checks
# The model to check. The default is the demo's, which is trained once.
CHECK_MODEL ?= $(CHECKS)/demo/run/model.keras
# The TensorFlow release of the image in export/serving/compose.yaml.
SERVING_RELEASE ?= 2.20
# The oldest runtime that runs the file, and the newest that was tried.
LITERT_RELEASES ?= 1.0.0 2.4.1
COMPOSE ?= docker compose

.PHONY: check-serving check-compose check-litert check-web check-android checked-saved_model checked-tflite
.PRECIOUS: .venv-serving-%/installed .venv-litert-%/installed

$(CHECKS)/demo/run/model.keras: | install
	$(PYTHON) -m keras_transformer demo --out $(CHECKS)/demo

checked-saved_model checked-tflite: checked-%: install $(CHECK_MODEL)
	$(PYTHON) $(CHECK_CODE)/prepare.py $* $(CHECK_MODEL) $(CHECKS)/$*

.venv-serving-%/installed:
	$(SYSTEM_PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet "tensorflow==$*.*" "tensorflow-text==$*.*" "tensorflow-serving-api==$*.*" pytest
	touch $@

# Release 1.0 was built against NumPy 1, and does not say so.
.venv-litert-%/installed:
	$(SYSTEM_PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet "ai-edge-litert==$*" $(if $(filter 1.0.%,$*),"numpy<2",numpy)
	touch $@

check-serving: checked-saved_model .venv-serving-$(SERVING_RELEASE)/installed
	ARTEFACTS=$(CHECKS)/saved_model .venv-serving-$(SERVING_RELEASE)/bin/python -m pytest \
		--noconftest --disable-warnings $(CHECK_CODE)/check_serving.py

check-compose:
	MODEL_DIR=$(abspath serving) $(COMPOSE) --file export/serving/compose.yaml config --quiet

check-litert: checked-tflite $(LITERT_RELEASES:%=.venv-litert-%/installed)
	for release in $(LITERT_RELEASES); do \
		.venv-litert-$$release/bin/python $(CHECK_CODE)/check_litert.py $(CHECKS)/tflite || exit 1; \
	done

# Needs Node.js, and chromium on PATH or named by CHROMIUM.
check-web: checked-tflite
	mkdir -p $(CHECKS)/web
	cp export/web/*.js export/web/index.html export/web/package.json export/web/fix_shapes.py $(CHECKS)/web
	cd $(CHECKS)/web && npm install --silent --no-save --no-package-lock playwright-core@1
	PYTHON=$(PYTHON) node $(CHECK_CODE)/check_web.mjs $(CHECKS)/web $(CHECKS)/tflite

# Needs javac and kotlinc.
check-android:
	javac --release 8 -d $(CHECKS)/android $(CHECK_CODE)/stubs/*.java
	kotlinc -classpath $(CHECKS)/android -d $(CHECKS)/android export/android/Translator.kt
