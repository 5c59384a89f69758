.PHONY: test-tensorrt

test-tensorrt: install build/torch/installed
	build/torch/bin/python -m benchmarks.tensorrt.resnet $(BIN)/pobi build/tensorrt
