# Checks of the exports that need a download or an environment of their own. Each run exports afresh.
# docs/serving.md and docs/phones.md say what they cover.

CHECKS := build/checks
CHECK_CODE := tests/export/checks
# The model to check. The default is the starter for .tflite files, and for serving the demo's, which is trained once.
CHECK_MODEL ?=
MODEL_saved_model := $(or $(CHECK_MODEL),$(CHECKS)/demo/run/model.keras)
MODEL_tflite := $(or $(CHECK_MODEL),keras_transformer/starter/zh-en.keras)
# Files for check-web and check-arm to take in place of fresh exports. One named float32.tflite must agree exactly.
TFLITE_FILES ?=
CHECKED_FILES := $(or $(TFLITE_FILES),$(CHECKS)/tflite/*.tflite)
FRESH_FILES := $(if $(TFLITE_FILES),install,checked-tflite)
# A JSON list of more texts for check-web.
WEB_TEXTS ?=
# The TensorFlow release of the image in export/serving/compose.yaml.
SERVING_RELEASE ?= 2.20
# The oldest runtime, the oldest that runs int4, and the newest that was tried.
LITERT_RELEASES ?= 1.0.0 1.3.0 2.4.1
ARM_LITERT := $(lastword $(LITERT_RELEASES))
# LiteRT chooses its kernels by processor: the second has dot-product instructions, and the first has none.
ARM_PROCESSORS ?= cortex-a53 neoverse-n1
COMPOSE ?= docker compose

.PHONY: check-serving check-compose check-litert check-web check-arm check-android checked-saved_model checked-tflite
.PRECIOUS: .venv-serving-%/installed .venv-litert-%/installed .venv-arm-%/installed

$(CHECKS)/demo/run/model.keras: | install
	$(PYTHON) -m keras_transformer demo --out $(CHECKS)/demo

checked-saved_model: $(MODEL_saved_model)
checked-tflite: $(MODEL_tflite)
checked-saved_model checked-tflite: checked-%: install
	$(PYTHON) $(CHECK_CODE)/prepare.py $* $(MODEL_$*) $(CHECKS)/$*

.venv-serving-%/installed:
	$(SYSTEM_PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet "tensorflow==$*.*" "tensorflow-text==$*.*" "tensorflow-serving-api==$*.*" pytest
	touch $@

# Release 1.0 was built against NumPy 1, and does not say so.
.venv-litert-%/installed:
	$(SYSTEM_PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet "ai-edge-litert==$*" $(if $(filter 1.0.%,$*),"numpy<2",numpy)
	touch $@

.venv-arm-%/installed: $(CHECK_CODE)/install_arm.sh
	PYTHON=$(SYSTEM_PYTHON) bash $< $(@D) $*
	touch $@

check-serving: checked-saved_model .venv-serving-$(SERVING_RELEASE)/installed
	ARTEFACTS=$(CHECKS)/saved_model .venv-serving-$(SERVING_RELEASE)/bin/python -m pytest \
		--noconftest --disable-warnings $(CHECK_CODE)/check_serving.py

check-compose:
	MODEL_DIR=$(abspath serving) $(COMPOSE) --file export/serving/compose.yaml config --quiet

# glibc's settings fill fresh and freed memory, so that a kernel that reads what was never written gives a wrong result.
check-litert: checked-tflite $(LITERT_RELEASES:%=.venv-litert-%/installed)
	for release in $(LITERT_RELEASES); do \
		MALLOC_PERTURB_=255 GLIBC_TUNABLES=glibc.malloc.tcache_count=0 PYTHONPATH= \
		.venv-litert-$$release/bin/python $(CHECK_CODE)/check_litert.py $(CHECKS)/tflite || exit 1; \
	done

# Needs Node.js, and chromium on PATH or named by CHROMIUM.
check-web: $(FRESH_FILES)
	rm -rf $(CHECKS)/web/sites
	$(PYTHON) $(CHECK_CODE)/prepare_web.py $(CHECKS)/web/sites $(CHECKED_FILES) $(WEB_TEXTS:%=--texts %)
	cp keras_transformer/export/web/page/package.json $(CHECKS)/web
	cd $(CHECKS)/web && npm install --silent --no-save --no-package-lock playwright-core@1
	node $(CHECK_CODE)/check_web.mjs $(CHECKS)/web

# Needs apt. On a system other than Debian, set DEBIAN_MIRROR and DEBIAN_KEYRING: see install_arm.sh.
check-arm: $(FRESH_FILES) .venv-arm-$(ARM_LITERT)/installed
	$(PYTHON) $(CHECK_CODE)/check_arm.py .venv-arm-$(ARM_LITERT)/python $(CHECKED_FILES) --processors $(ARM_PROCESSORS)

# Needs javac and kotlinc.
check-android:
	javac --release 8 -d $(CHECKS)/android $(CHECK_CODE)/stubs/*.java
	kotlinc -classpath $(CHECKS)/android -d $(CHECKS)/android export/android/Translator.kt
