.PHONY: test-served-model

test-served-model: install build/llama-tools/installed build/models/F16.gguf
	$(BIN)/python -m benchmarks.served_model $(ARGS)
