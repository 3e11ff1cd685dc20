"""Downloads the tokenizers and the model that the tests use, and any model that it is given."""

import os
import sys

os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_PROGRESS_BARS="1")

from huggingface_hub import snapshot_download

for name in (
    "google-bert/bert-base-uncased",
    "google-bert/bert-base-cased",
    "google-bert/bert-base-multilingual-cased",
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
    "openai-community/gpt2",
):
    snapshot_download(name, allow_patterns=["tokenizer*.json", "vocab.txt", "config.json"])
for name in ("timm/resnet18.a1_in1k", *sys.argv[1:]):
    snapshot_download(name, allow_patterns=["model.safetensors", "*.json", "vocab.txt"])
