PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.installed

.PHONY: report test properties lint wheel validation tails figures benchmark docs

report: $(READY) ## Check the whole thesis, and print where the report is.
	$(BIN)/sbmcheck check

# The tests start hundreds of processes. Under PYTHONDONTWRITEBYTECODE each would compile the package.
test: $(READY)
	$(BIN)/python -m compileall -q sbmcheck
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

properties: $(READY) ## Run the Hypothesis properties on more examples, with a random seed.
	$(BIN)/pytest properties/test_deterministic.py --hypothesis-profile deep \
		-o faulthandler_timeout=600 -o faulthandler_exit_on_timeout=true

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel: $(READY)
	rm -rf dist
	$(BIN)/python -m build --wheel

validation: $(READY) ## Produce reports/validation.html, and the README's map.
	rm -rf reports/validation-run reports/map-run
	$(BIN)/sbmcheck check reports/validation.toml --out reports/validation-run
	cp reports/validation-run/report.html reports/validation.html
	$(BIN)/sbmcheck check lemma-10 -n 1e18 -a 10,20,40,80,160,320,640 -b 1,2,4,8,16,32,64,128,256 --out reports/map-run
	$(BIN)/sbmcheck report reports/map-run --format svg --out reports/map-run
	cp reports/map-run/lemma-10-map-*.svg reports/lemma-10-map.svg

tails: $(READY) ## Run the study that produces reports/tails.html.
	rm -rf reports/tails-run
	$(BIN)/sbmcheck tail reports/tails.toml --out reports/tails-run
	cp reports/tails-run/report.html reports/tails.html

# Some of these algorithms are worse than auto, for which compare exits with 1.
figures: $(READY) ## Draw reports/algorithms-k2.svg and reports/algorithms-k3.svg.
	rm -rf reports/k2-run reports/k3-run
	$(BIN)/sbmcheck compare auto spectral spectral-partition partition leiden walktrap infomap spinglass \
		-n 450 -a 2.5,3.5,5,7,10,14,20,28,40,56,80 -b a/5 --trials 32 --out reports/k2-run || test $$? = 1
	$(BIN)/sbmcheck compare auto k-partition-printed k-partition leiden walktrap infomap spinglass -k 3 \
		-n 900 -a 6,8.5,12,17,24,34,48,68,96,135,190,270 -b a/10 --trials 32 --out reports/k3-run || test $$? = 1
	for k in k2 k3; do \
		$(BIN)/sbmcheck report reports/$$k-run --out reports/$$k-run/error-rate.svg && \
		cp reports/$$k-run/error-rate.svg reports/algorithms-$$k.svg || exit; \
	done

benchmark: $(READY)
	$(BIN)/python benchmarks/run.py

docs: $(READY) ## Write docs/claims.md from the claims, and docs/reference.md from the docstrings.
	$(BIN)/python docs/generate_claims.py
	$(BIN)/python docs/generate_reference.py

$(READY): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
