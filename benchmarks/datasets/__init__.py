"""The real runs behind docs/datasets.md and docs/finetuning.md."""
