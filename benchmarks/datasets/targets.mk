# The runs behind docs/datasets.md and docs/finetuning.md. HIP takes part where there is a hipcc, or HIPCXX.
.PHONY: test-dataset bench-finetune

WITH_SYCL := SYCLCXX="$(CURDIR)/build/dpcpp/bin/icpx"
SMALL_MODEL := HuggingFaceTB/SmolLM2-135M-Instruct
SHORT_TRAINING := --max-length 512 --steps 120 --batch-size 1 --learning-rate 1e-3 --held-out 24
SHORT_EXAM := --limit 48 --max-characters 1300 --reply-tokens 384 --reply-time 1200

build/datasets/pairs/pobi-dataset.json: | install build/dpcpp/bin/icpx
	$(WITH_SYCL) $(BIN)/pobi dataset build pobi:corpus -o $(@D)

build/datasets/on-cluster/pobi-dataset.json: | install build/dpcpp/bin/icpx
	$(WITH_SYCL) $(BIN)/python -m benchmarks.datasets.cluster dataset build pobi:corpus -o $(@D)

test-dataset: build/datasets/pairs/pobi-dataset.json build/datasets/on-cluster/pobi-dataset.json
	diff --recursive --brief build/datasets/pairs build/datasets/on-cluster
	$(WITH_SYCL) $(BIN)/python -m pytest --full tests/datasets $(ARGS)

build/datasets/adapter/pobi-adapter.json: | build/datasets/pairs/pobi-dataset.json
	$(BIN)/pobi finetune build/datasets/pairs --model $(SMALL_MODEL) -o $(@D) $(SHORT_TRAINING)

bench-finetune: build/datasets/adapter/pobi-adapter.json
	$(WITH_SYCL) $(BIN)/pobi evaluate build/datasets/pairs --model $(SMALL_MODEL) \
		-o build/datasets/before.jsonl $(SHORT_EXAM)
	$(WITH_SYCL) $(BIN)/pobi evaluate build/datasets/pairs --model build/datasets/adapter \
		-o build/datasets/after.jsonl $(SHORT_EXAM)
