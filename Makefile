BIN := .venv/bin
UV := .uv/bin/uv
READY := .venv/ready
OUT ?= dist

.PHONY: release test test-slow bench skeletons lock

release: $(READY)
	@$(BIN)/droidlab release $(ONLY) --out "$(OUT)" $(if $(DATA),--data "$(DATA)") \
		$(if $(EXTRA_TEST),--extra-test "$(EXTRA_TEST)") $(if $(URL),--handout-url "$(URL)")

# REUSE gives pytest a release or an environment that is built already; see tests/conftest.py.
test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
	$(BIN)/mypy --config-file solutions/pyproject.toml
	$(BIN)/python -m compileall -q assignments autograder cli datasets leaderboard
	$(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder -m "not slow" $(REUSE)

test-slow: $(READY)
	$(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder -m slow $(REUSE)

# In full it takes hours, and the container needs root. QUICK=1 runs the main timings alone.
bench: release
	$(BIN)/python benchmarks/run.py --release "$(OUT)" $(if $(DATA),--data "$(DATA)") \
		$(if $(QUICK),--quick) $(NOTEBOOKS)

skeletons: $(READY)
	$(BIN)/droidlab skeletons

$(READY): pyproject.toml solutions/pyproject.toml requirements.txt | $(UV)
	$(UV) venv --allow-existing --python ">=3.11,<3.14" .venv
	$(UV) pip install --python .venv --compile-bytecode -r requirements.txt -e . -e solutions
	touch $@

$(UV):
	python3 -m venv .uv
	.uv/bin/pip install --quiet uv

lock: | $(UV)
	$(UV) pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--all-extras pyproject.toml solutions/pyproject.toml -o requirements.txt
	$(MAKE) $(READY)
	$(BIN)/python -m droidlab.release.libraries.locking
