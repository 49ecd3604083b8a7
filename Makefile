PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint wheel bench lock

run: .venv/run.done
	$(BIN)/bets optimize

test: .venv/dev.done
	$(BIN)/pytest -q -n auto --dist worksteal

lint: .venv/dev.done
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict bets
	$(BIN)/lint-imports

wheel: .venv/dev.done
	rm -rf dist
	$(BIN)/uv build -q --python $(BIN)/python
	.ci/check-install dist/*.whl

# The peers bring many packages of their own, so they get their own environment.
# ONLY="kelly risk" picks groups.
bench: .venv-bench/bench.done .venv-flumine/done
	.venv-bench/bin/python -m benchmarks $(ONLY)

# flumine pins older libraries than bets needs.
.venv-flumine/done:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install -q --disable-pip-version-check flumine==3.3.2
	touch $@

LOCK := $(BIN)/uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml
lock: .venv/dev.done
	$(LOCK) --extra cluster --group dev -o requirements/dev.txt
	$(LOCK) -c requirements/dev.txt -o requirements/run.txt
	$(LOCK) -c requirements/run.txt --extra bench --extra cluster -o requirements/bench.txt

INSTALL = $(@D)/bin/python -m pip install -q --disable-pip-version-check
define install
	test -d $(@D) || $(PYTHON) -m venv $(@D)
	$(INSTALL) --no-deps -r $< -e .
	$(@D)/bin/python -m compileall -q bets backtest data optimizer sim
	touch $@
endef

.venv/%.done: requirements/%.txt pyproject.toml
	$(install)

.venv-bench/%.done: requirements/%.txt pyproject.toml
	$(install)
