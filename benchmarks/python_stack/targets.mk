# CuPy, Triton and numba-cuda, each installed as its users do: see docs/python-libraries.md.
.PHONY: test-cupy test-triton test-numba

build/cupy/installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python $(PIP) install cupy-cuda13x==14.2.0
	touch $@

build/numba/installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python $(PIP) install 'numba-cuda[cu13]==0.30.4' cupy-cuda13x==14.2.0 'pytest>=9' \
		pytest-benchmark cffi filecheck ml_dtypes psutil
	touch $@

# PyPI's Triton, in front of the one that comes with conda-forge's PyTorch.
build/triton/installed: build/torch/installed
	build/torch/bin/python -m venv --system-site-packages $(@D)
	$(@D)/bin/python $(PIP) install --no-deps triton==3.9.0
	touch $@

# Each library's own cache is set aside, since it would hide a fault in pobi's compilers.
test-cupy: install build/cupy/installed
	CUPY_CACHE_IN_MEMORY=1 $(BIN)/pobi run -- build/cupy/bin/python -m benchmarks.python_stack.cupy_checks $(ARGS)

TRITON_CHECKS = TRITON_HOME="$(CURDIR)/build/triton/cache" \
	TORCHINDUCTOR_CACHE_DIR="$(CURDIR)/build/triton/cache/$(1)" \
	$(BIN)/pobi run -- $(1)/bin/python -m benchmarks.python_stack.triton_checks $(ARGS)

# conda-forge's Triton as `pobi run` sets it up, and then PyPI's with the assembler of NVIDIA's that it ships.
test-triton: install build/triton/installed
	rm -rf build/triton/cache
	$(call TRITON_CHECKS,build/torch)
	tools=$$(echo "$(CURDIR)"/build/triton/lib/python3.*/site-packages/triton/backends/nvidia/bin); \
		TRITON_PTXAS_PATH="$$tools/ptxas" TRITON_PTXAS_BLACKWELL_PATH="$$tools/ptxas-blackwell" \
		$(call TRITON_CHECKS,build/triton)

# Some tests import CuPy, which would otherwise raise the capability for whichever run includes them.
test-numba: install build/numba/installed
	CUPY_CACHE_IN_MEMORY=1 $(BIN)/pobi run --cpu-devices 2 --capability "$${POBI_CAPABILITY:-8.0}" -- \
		build/numba/bin/python -m benchmarks.python_stack.numba_suite $(ARGS)
