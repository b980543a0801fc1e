BIN := .venv/bin
UV := .uv/bin/uv
READY := .venv/ready
OUT ?= dist

.PHONY: release test bench skeletons lock

release: $(READY)
	@$(BIN)/droidlab release $(ONLY) --out "$(OUT)" $(if $(DATA),--data "$(DATA)") \
		$(if $(EXTRA_TEST),--extra-test "$(EXTRA_TEST)") $(if $(URL),--handout-url "$(URL)")

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
	$(BIN)/pytest --numprocesses 2 --dist loadgroup -m "not slow"

# The documented figures are from `make bench DATA=folder`, as root. It takes about four hours.
bench: RELEASE = "$(OUT)/r2d2_hw4"
bench: release
	$(BIN)/pytest -m slow
	$(BIN)/python benchmarks/peers.py --release $(RELEASE)
	$(BIN)/python benchmarks/imported.py $(NOTEBOOKS)
	$(BIN)/python benchmarks/whole_class.py --release $(RELEASE)
	$(BIN)/python benchmarks/marking.py
	$(BIN)/python benchmarks/honest_runs.py --release $(RELEASE)
	$(BIN)/python benchmarks/leaderboard_probing.py --autograder $(RELEASE)/autograder.zip
	$(BIN)/python benchmarks/leaderboard_intervals.py --autograder $(RELEASE)/autograder.zip
	$(BIN)/python benchmarks/leaderboard_reading.py
	$(BIN)/python benchmarks/leaderboard_load.py
	$(BIN)/python benchmarks/leaderboard_kills.py
	$(BIN)/python benchmarks/copying.py --release $(RELEASE)
	$(BIN)/python benchmarks/nbgrader_route.py --release "$(OUT)"
	for release in "$(OUT)"/*/; do $(BIN)/droidlab test "$$(basename "$$release")" --draws 10 || exit; done
	$(BIN)/python benchmarks/split_luck.py $(if $(DATA),--data "$(DATA)")
ifdef DATA
	$(BIN)/python benchmarks/detectors.py --data "$(DATA)"
	$(BIN)/python benchmarks/gesture_ablation.py --data "$(DATA)"
	$(BIN)/python benchmarks/sign_language.py --data "$(DATA)"
	$(BIN)/python benchmarks/rock_paper_scissors.py --data "$(DATA)" --seeds 0 1
	$(BIN)/python benchmarks/leap_gestures.py --data "$(DATA)"
endif
ifeq ($(shell id -u),0)
	for release in "$(OUT)"/*/; do $(BIN)/python benchmarks/small_container.py --release "$$release" || exit; done
endif

skeletons: $(READY)
	$(BIN)/droidlab skeletons

$(READY): pyproject.toml requirements.txt | $(UV)
	$(UV) venv --allow-existing --python ">=3.11,<3.14" .venv
	$(UV) pip install --python .venv --compile-bytecode -r requirements.txt -e .
	touch $@

$(UV):
	python3 -m venv .uv
	.uv/bin/pip install --quiet uv

lock: | $(UV)
	$(UV) pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--extra dev pyproject.toml -o requirements.txt
	$(MAKE) $(READY)
	$(BIN)/python -m droidlab.release.locking
