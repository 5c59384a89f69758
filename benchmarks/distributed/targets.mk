.PHONY: test-distributed

test-distributed: install build/torch/installed
	$(BIN)/python -m benchmarks.distributed build/torch/bin/python $(ARGS)
