PYTHON ?= python3
BIN := .venv/bin
# Every learner that `make run` compares. PPO is trained first.
LEARNERS := naive,assume-rational,rrm,gradient,oracle,oracle-adaptive,zeroth-order,ucb,plug-in,ppo,best-fixed
# On Linux the newest torch is a CUDA build of several GB. See "PyTorch" in docs/install.md.
TORCH := torch==2.13.0
LOWEST := build/lowest

.PHONY: run leaderboard test test-slow test-lowest lint docs lock install

run: install
	$(BIN)/strat-env compare --env Fico-v0 --learners $(LEARNERS) --training-seeds 3 --jobs 2

# The suites open and features, which take hours on two cores. It goes on from build/leaderboard, so delete that
# after a change of code.
leaderboard: install
	OMP_NUM_THREADS=1 $(BIN)/python benchmarks/leaderboard.py

test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 -m "not slow"

test-slow: install
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 -m slow

# The tests, with the lowest version of each dependency that pyproject.toml allows. TESTS narrows them.
test-lowest: install
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/pip install --quiet --no-deps $(TORCH)
	$(LOWEST)/bin/pip install --quiet --constraint constraints.txt pytest pytest-xdist hypothesis openpyxl playwright scikit-learn
	$(BIN)/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --editable . \
		--requirements pyproject.toml --extra rl --extra dask
	OMP_NUM_THREADS=1 $(LOWEST)/bin/pytest -n 2 -m "not slow" $(TESTS)

# Adds what is missing to constraints.txt. `make lock UPGRADE=--upgrade` moves all but torch to the newest versions.
lock:
	echo $(TORCH) | $(BIN)/uv pip compile --quiet pyproject.toml --all-extras --universal --python-version 3.11 \
		--constraints - $(UPGRADE) --no-annotate --custom-compile-command "make lock" --output-file constraints.txt

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: install
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable ".[rl,dask,offline,dev,docs]"
	touch $@
