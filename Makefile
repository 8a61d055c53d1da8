# Needs only Python and make. Each target sets up what it needs, inside this folder.
PYTHON ?= python3
BIN := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
UV := .tools/$(BIN)/uv
RUN := $(UV) run --frozen

.PHONY: demo test lint bench study wheel

demo: $(UV)
	$(RUN) --no-dev cutline evaluate examples/breast_cancer.csv \
		--truth diagnosis --score p_malignant --positive malignant
	@mkdir -p out
	$(RUN) --no-dev cutline choose examples/breast_cancer.csv \
		--truth diagnosis --score p_malignant --positive malignant \
		--at-least recall=0.95 --html out/report.html

test: $(UV)
	$(RUN) pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: $(UV)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(RUN) lint-imports

bench: $(UV)
	$(RUN) --group bench python -m bench

study: $(UV)
	$(RUN) python -m study

wheel: $(UV)
	$(UV) build --wheel --clear

$(UV):
	$(PYTHON) -m venv .tools
	.tools/$(BIN)/python -m pip install --quiet "uv>=0.9.6"
