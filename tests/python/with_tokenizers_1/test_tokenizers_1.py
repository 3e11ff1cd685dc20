"""`Text` on tokenizers 1.x, which is a rewrite."""

import json
from pathlib import Path

import pytest
import tokenizers
from huggingface_hub import hf_hub_download

import infeed
from support import whole, written

NAMES = ["google-bert/bert-base-uncased", "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"]
TEXTS = ["A naïve café, and 我喜欢 🥱!", "a <mask> [MASK] </s>", "many words " * 40, ""]


def load(name):
    assert tokenizers.__version__.startswith("1.")
    return tokenizers.Tokenizer.from_file(hf_hub_download(name, "tokenizer.json"))


def reference(tokenizer, inputs, **truncation):
    compiled = tokenizer.compile()
    encodings = compiled.encode_batch(
        inputs,
        padding=tokenizers.Padding(pad_id=compiled.token_to_id("<pad>") or 0, length=16),
        truncation=tokenizers.Truncation(16, **truncation),
    )
    names = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
    return {ours: [getattr(one, its) for one in encodings] for ours, its in names.items()}


def tokens(columns, tokenizer):
    batch = whole(columns, infeed.Text(list(columns), tokenizer, 16))
    return {name: array.tolist() for name, array in batch.items()}


@pytest.mark.parametrize("name", NAMES)
def test_texts_and_pairs_get_the_librarys_ids(name):
    tokenizer = load(name)
    assert tokens({"a": TEXTS}, name) == reference(tokenizer, TEXTS)
    pairs = list(zip(TEXTS, TEXTS[::-1], strict=True))
    assert tokens({"a": TEXTS, "b": TEXTS[::-1]}, name) == reference(tokenizer, pairs)


def test_the_ids_are_those_of_the_older_library():
    assert tokens({"a": ["Hello world"]}, NAMES[1])["input_ids"][0][:5] == [0, 31414, 232, 2, 1]


@pytest.mark.parametrize("name", NAMES[:2])
def test_an_object_keeps_its_settings(name):
    tokenizer = load(name)
    tokenizer.add_tokens(["café"])
    tokenizer.truncation = tokenizers.Truncation(99, direction="left")
    assert tokens({"a": TEXTS}, tokenizer) == reference(tokenizer, TEXTS, direction="left")
    with pytest.raises(infeed.ConfigError, match="without calling compile"):
        infeed.Text("a", tokenizer.compile(), 16)


def test_cut_texts_are_counted():
    data = infeed.open({"a": ["a" + " a" * count for count in range(20)]})
    loader = infeed.Loader(data, infeed.Text("a", NAMES[1], 16), batch_size=20)
    assert (len(list(loader)), loader.stats().truncated) == (1, 6)


def test_a_setting_that_is_not_native_goes_through_it(tmp_path, caplog):
    root = json.loads(Path(hf_hub_download(NAMES[1], "tokenizer.json")).read_bytes())
    file = written(tmp_path / "tokenizer.json", json.dumps(root | {"normalizer": {"type": "NFKD"}}))
    assert tokens({"a": TEXTS}, file) == reference(tokenizers.Tokenizer.from_file(str(file)), TEXTS)
    assert "lack its normalizer NFKD" in caplog.text
    with pytest.raises(infeed.ConfigError, match=r"needs the offsets.*tokenizers<1"):
        whole({"a": TEXTS}, infeed.Text("a", file, 16, outputs=["word_ids"]))
