"""What a tokenizer's other files and settings say, beside transformers' own reading of them."""

import json
import shutil
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download
from transformers import AutoTokenizer

import infeed
from support import whole, written

BERT, ROBERTA, GPT2 = (
    "google-bert/bert-base-uncased",
    "FacebookAI/roberta-base",
    "openai-community/gpt2",
)
TEXTS = ["Hello covid19 <ent> Café", "many words " * 20 + "end", "a [SEP] b", ""]
IDS_AND_MASK = ["input_ids", "attention_mask"]


def folder_of(name, folder, file, **changes):
    shutil.copytree(Path(hf_hub_download(name, "tokenizer.json")).parent, folder)
    saved = json.loads((folder / file).read_text()) if (folder / file).exists() else {}
    return written(folder / file, json.dumps(saved | changes)).parent


def ours(tokenizer, outputs=IDS_AND_MASK, **options):
    batch = whole({"text": TEXTS}, infeed.Text("text", tokenizer, 16, outputs=outputs, **options))
    return {name: array.tolist() for name, array in batch.items()}


def theirs(tokenizer):
    encoded = tokenizer(TEXTS, padding="max_length", truncation=True, max_length=16)
    return {name: encoded[name] for name in IDS_AND_MASK}


@pytest.mark.parametrize(
    ("name", "file", "changes"),
    [
        (BERT, "added_tokens.json", {"covid19": 30522, "<ent>": 30523}),
        (BERT, "special_tokens_map.json", {"additional_special_tokens": ["<ent>"]}),
        (BERT, "tokenizer_config.json", {"do_lower_case": False}),
        (BERT, "tokenizer_config.json", {"strip_accents": False}),
        (BERT, "tokenizer_config.json", {"truncation_side": "left"}),
        (BERT, "tokenizer_config.json", {"split_special_tokens": True}),
        (ROBERTA, "tokenizer_config.json", {"add_prefix_space": True}),
    ],
    ids=str,
)
def test_a_folder_gives_auto_tokenizers_ids(tmp_path, name, file, changes):
    folder = folder_of(name, tmp_path / "tokenizer", file, **changes)
    assert ours(folder) == theirs(AutoTokenizer.from_pretrained(folder)) != ours(name)


def test_a_folder_with_only_a_vocabulary_and_added_tokens(tmp_path):
    folder = folder_of(BERT, tmp_path / "tokenizer", "added_tokens.json", covid19=30522)
    (folder / "tokenizer.json").unlink()
    assert ours(folder) == theirs(AutoTokenizer.from_pretrained(folder))
    assert 30522 in ours(folder)["input_ids"][0]


@pytest.mark.parametrize("saved", [False, True])
def test_padding_on_the_left_is_told_of_and_can_be_had(tmp_path, warned, saved):
    given = tokenizer = AutoTokenizer.from_pretrained(
        GPT2, padding_side="left", pad_token="<|endoftext|>"
    )
    if saved:
        tokenizer.save_pretrained(given := tmp_path)
    assert ours(given, padding_side="left") == theirs(tokenizer)
    right = ours(given, padding_side="right")
    assert (right["attention_mask"][0][0], warned.text.count("pads on the left")) == (1, 0)
    assert (ours(given), warned.text.count("pads on the left")) == (right, 1)


@pytest.mark.parametrize(("name", "told"), [(GPT2, True), (BERT, False), (ROBERTA, False)])
def test_type_ids_that_a_model_must_not_get_are_told_of(warned, name, told):
    ours(name, pad_id=0)
    assert "token_type_ids" not in warned.text
    assert "token_type_ids" in ours(name, None, pad_id=0)
    assert ("GPT-2's logits change" in warned.text) == told


def test_labels_are_the_ids_without_the_padding():
    batch = ours(BERT, [*IDS_AND_MASK, "labels"])
    assert batch["labels"][-1] == [101, 102] + [-100] * 14
    assert batch["labels"][1] == batch["input_ids"][1]


@pytest.mark.parametrize("stage", ["auto", False])
@pytest.mark.parametrize("columns", [["a"], ["a", "b"]], ids=str)
@pytest.mark.parametrize("name", [BERT, ROBERTA])
def test_cut_texts_are_counted_once_each(warned, name, columns, stage):
    texts = {"a": ["a" + " a" * count for count in range(24)], "b": ["b"] * 24}
    encoded = AutoTokenizer.from_pretrained(name)(*map(texts.get, columns))
    loader = infeed.Loader(
        infeed.open(texts), infeed.Text(columns, name, 16), batch_size=8, stage=stage
    )
    for _ in range(2):
        list(loader)
        assert loader.stats().truncated == sum(len(ids) > 16 for ids in encoded["input_ids"])
    assert warned.text.count("longer than Text's max_length") == 1
