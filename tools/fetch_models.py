"""Downloads the tokenizers and the models that the tests use, and any model that it is given."""

import contextlib
import os
import sys

os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_PROGRESS_BARS="1")

from huggingface_hub import errors, hf_hub_download

TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json", "vocab.txt", "config.json")
SPEECH_FILES = (
    "preprocessor_config.json",
    "generation_config.json",
    "vocab.json",
    "merges.txt",
    "special_tokens_map.json",
    "added_tokens.json",
    "normalizer.json",
)


def fetch(name: str, required: str, *others: str) -> None:
    """It asks for each file by its name, since a mirror may have no listings."""
    hf_hub_download(name, required)
    for file in (*TOKENIZER_FILES, *others):
        with contextlib.suppress(errors.EntryNotFoundError):
            hf_hub_download(name, file)


for name in (
    "google-bert/bert-base-uncased",
    "google-bert/bert-base-cased",
    "google-bert/bert-base-multilingual-cased",
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
    "openai-community/gpt2",
    "google-t5/t5-small",
    "answerdotai/ModernBERT-base",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
):
    fetch(name, "tokenizer.json")
for name in ("openai/whisper-tiny", "facebook/wav2vec2-base-960h"):
    fetch(name, "model.safetensors", *SPEECH_FILES)
for name in ("timm/resnet18.a1_in1k", *sys.argv[1:]):
    fetch(name, "model.safetensors")
