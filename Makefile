# Every target sets up what it needs, in .venv (and .venv-bench for the OpenCL peer).
PYTHON ?= python3
BIN := .venv/bin
PIP := -m pip --quiet --disable-pip-version-check

# The API tables count as native sources, because the libraries' entry points are generated from them.
# Folders are listed too, so that removing a file also causes a rebuild.
NATIVE_SOURCES := CMakeLists.txt $(shell find native) $(shell find src/pobi/api -type f -not -name '*.pyc')
CXX_SOURCES = $(shell find native benchmarks examples tests -type f \
	\( -name '*.cpp' -o -name '*.h' -o -name '*.c' -o -name '*.cu' \))

.PHONY: install demo test test-full check bench clean

install: .venv/installed

.venv/build-tools:
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python $(PIP) install scikit-build-core cmake ninja
	touch $@

# The build folder is kept, so only what changed is compiled again.
.venv/installed: .venv/build-tools pyproject.toml $(NATIVE_SOURCES)
	$(BIN)/python $(PIP) install --no-build-isolation --editable '.[dev]' \
		--config-settings=build-dir=build/native \
		--config-settings=cmake.define.POBI_WERROR=ON
	touch $@

.venv-bench/installed: benchmarks/requirements.txt
	test -x .venv-bench/bin/python || $(PYTHON) -m venv .venv-bench
	.venv-bench/bin/python $(PIP) install --requirement $<
	touch $@

build/examples/%: examples/%.cu
	@command -v nvcc >/dev/null || { echo "The demo is built with nvcc, which is not on PATH." >&2; exit 1; }
	mkdir -p $(@D)
	nvcc -O3 -arch=sm_80 $< -o $@

demo: install build/examples/nbody
	$(BIN)/pobi run -- build/examples/nbody

test: install
	$(BIN)/python -m pytest --numprocesses=auto --dist=loadfile $(ARGS)

test-full: install
	$(BIN)/python -m pytest --numprocesses=auto --dist=loadfile --full $(ARGS)

check: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	@$(BIN)/clang-format --dry-run --Werror $(CXX_SOURCES)

bench: install .venv-bench/installed
	$(BIN)/python -m benchmarks.speed $(ARGS)
	$(BIN)/python -m benchmarks.overheads

clean:
	rm -rf build .venv .venv-bench
