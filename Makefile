# Each target does its own set-up. Only Python 3.11+ and make are needed.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet
QGIS := scripts/with_qgis.sh
PLUGIN_CODE := __init__.py plugin.py i18n processing_provider ui
# Modules of benchmarks/: those that time, and those that score.
BENCHMARKS ?= algorithms plugin_load mapping reading training_speed species_fits
SCORES ?= models imagery species_scores training_fine_tune training_sites

ENGINE := .venv/.engine .venv/.command
MAPPING := $(ENGINE) .qgis/.plugin

.PHONY: env demo process test test-engine test-plugin test-wheel lint bench screenshot zip wheel
.PHONY: scores models test-release translations reference

env: $(MAPPING) .venv/.train .venv/.dev .qgis/.tests

demo: $(MAPPING)
	@$(BIN)/python -m scripts.demo $(if $(IMAGE),"$(IMAGE)")

process: $(MAPPING)
	@$(QGIS) qgis_process $(ARGS)

test: env
	@$(MAKE) --no-print-directory --jobs=2 --keep-going test-engine test-plugin

# The suites run side by side, so each keeps its output until it ends.
test-engine: $(ENGINE) .venv/.train .venv/.dev
	@output=$$($(BIN)/pytest $(or $(ARGS),test/engine) 2>&1); status=$$?; \
	printf '%s\n' "$$output"; exit $$status

test-plugin: $(MAPPING) .venv/.train .qgis/.tests
	@output=$$($(QGIS) pytest $(or $(ARGS),test/plugin) 2>&1); status=$$?; \
	printf '%s\n' "$$output"; exit $$status

test-wheel: wheel $(ENGINE) .venv/.dev
	$(BIN)/pytest test/wheel

test-release: zip $(ENGINE) .venv/.dev .qgis/.installed
	$(BIN)/pytest $(or $(ARGS),test/release)

translations: $(ENGINE) .venv/.dev
	@$(BIN)/python scripts/translations.py

reference: $(MAPPING)
	$(QGIS) python scripts/reference.py > docs/algorithms.md

# mypy follows the plugin's relative imports only under the name that QGIS gives it.
lint: $(ENGINE) .venv/.train .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/bandit --quiet --recursive src $(PLUGIN_CODE)
	cd src && ../$(BIN)/mypy --config-file ../pyproject.toml --package tidewood
	@mkdir -p build/mypy && ln -sfn ../.. build/mypy/tidewood_qgis
	cd build/mypy && ../../$(BIN)/mypy --config-file ../../pyproject.toml \
		$(addprefix tidewood_qgis/,$(PLUGIN_CODE))

bench: env
	for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name || exit; done

scores:
	@$(MAKE) --no-print-directory bench BENCHMARKS='$(SCORES)'

# About an hour on two cores. It needs ../shared/data.
models: $(ENGINE) .venv/.train
	for name in first-pass guide; do \
		$(BIN)/tidewood train --recipe models/$$name.toml -o build/models/$$name.onnx || exit; done
	for name in accurate fast; do \
		$(BIN)/tidewood train --recipe models/$$name.toml -o models/$$name.onnx \
			--report build/models/$$name.html || exit; done
	$(BIN)/python -m benchmarks.models --write

screenshot: $(MAPPING)
	rm -rf build/screenshot
	QT_QPA_PLATFORM=xcb xvfb-run --auto-servernum --server-args='-screen 0 1440x1080x24' \
		$(QGIS) qgis --nologo --noversioncheck --profiles-path build/screenshot \
		--globalsettingsfile scripts/screenshot.ini --code scripts/screenshot.py

zip:
	$(PYTHON) scripts/build_zip.py $(PLUGIN_CODE)

wheel: .venv/.created
	$(BIN)/python -m pip wheel --quiet --no-deps --wheel-dir dist .

.venv/.created:
	$(PYTHON) -m venv .venv
	$(PIP) py-rattler==0.30.2
	@touch $@

.venv/.engine: pins/engine.txt | .venv/.created
	$(PIP) --requirement $<
	@touch $@

.venv/.train .venv/.dev: .venv/.%: pins/%.txt | .venv/.engine
	$(PIP) --requirement $< --constraint pins/engine.txt
	@touch $@

.venv/.command: pyproject.toml | .venv/.engine
	$(PIP) --no-deps --editable .
	@touch $@

.qgis/.installed: | .venv/.created
	$(BIN)/python scripts/install_qgis.py "$(CURDIR)/.qgis"
	@touch $@

.qgis/.plugin: | .qgis/.installed
	mkdir -p -m 700 .qgis/checkout .qgis/run
	ln -sfn ../.. .qgis/checkout/tidewood_qgis
	$(QGIS) qgis_process plugins enable tidewood_qgis >/dev/null
	@touch $@

.qgis/.tests: pins/qgis.txt | .qgis/.installed
	.qgis/bin/python -m ensurepip >/dev/null
	.qgis/bin/python -m pip install --quiet --requirement $<
	@touch $@
