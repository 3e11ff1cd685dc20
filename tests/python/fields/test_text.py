import csv
import functools
import json
import pickle
import sys

import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer

import infeed
from support import run, shared, whole, written

pytestmark = pytest.mark.filterwarnings("ignore:.*longer than Text's max_length")

UNCASED = "google-bert/bert-base-uncased"
BERTS = [UNCASED, "google-bert/bert-base-cased", "google-bert/bert-base-multilingual-cased"]
OTHERS = ["FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"]
SAMPLES = [
    "A naïve café, İstanbul's STRASSE and ΟΔΟΣ!",
    "我喜欢 🥱 and 한국어\u200b\x00\ufffd.",
    "before[SEP]after [MASK] [mask] [UNK][CLS] [ SEP] <mask> </s>",
    "x" * 100 + " " + "x" * 101,
    "many words " * 40,
    "",
    " \t\n",
    "NA",
]


def json_of(name):
    return hf_hub_download(name, "tokenizer.json")


@functools.cache
def library(path):
    return Tokenizer.from_file(str(path))


def reference(path, texts, max_length):
    tokenizer = library(path)
    tokenizer.enable_truncation(max_length)
    pad_id = tokenizer.token_to_id("<pad>") or 0
    tokenizer.enable_padding(length=max_length, pad_id=pad_id)
    encodings = tokenizer.encode_batch_fast(texts)
    return {
        "input_ids": [one.ids for one in encodings],
        "attention_mask": [one.attention_mask for one in encodings],
        "token_type_ids": [one.type_ids for one in encodings],
    }


def ours(tokenizer, texts, max_length, **options):
    paired = isinstance(texts[0], tuple)
    columns = (
        dict(zip("ab", map(list, zip(*texts, strict=True)), strict=True))
        if paired
        else {"a": texts}
    )
    return whole(columns, infeed.Text(list(columns), tokenizer, max_length, **options))


def assert_same(batch, expected, texts):
    assert list(batch) == list(expected)
    for name, values in batch.items():
        assert values.dtype == np.int64
        wrong = np.flatnonzero((values != np.array(expected[name])).any(axis=1))
        assert [texts[row] for row in wrong[:5]] == []


def check(path, texts, max_length):
    assert_same(ours(path, texts, max_length), reference(path, texts, max_length), texts)


@pytest.mark.parametrize("name", BERTS)
@pytest.mark.parametrize(
    "file", ["multilingual/sentiment.csv", "sst2/train.tsv", "sst2/dev.tsv", "sst2/test.tsv"]
)
def test_real_text_gets_the_librarys_ids(name, file):
    path = shared("text") / file
    with path.open(newline="") as lines:
        if path.suffix == ".csv":
            texts, data = [row["text"] for row in csv.DictReader(lines)], infeed.open(path)
        else:
            texts = [line.split("\t")[0] for line in lines]
            data = infeed.open(path, names=["text", "label"])
    length = 512 if path.suffix == ".csv" else 128
    expected = reference(json_of(name), texts, length)
    assert_same(whole(data, infeed.Text("text", name, length)), expected, texts)


@pytest.mark.parametrize("name", [BERTS[0], BERTS[2]])
def test_every_code_point_gets_the_librarys_ids(name):
    codes = [chr(code) for code in range(sys.maxunicode + 1) if not 0xD800 <= code < 0xE000]
    texts = [" ".join(f"a{c}b" for c in codes[at : at + 32]) for at in range(0, len(codes), 32)]
    check(json_of(name), texts, 200)


PIECES = st.text() | st.text(st.characters(categories=["M", "Z", "C", "P"], codec="utf-8"))
TEXTS = st.lists(PIECES | st.sampled_from(["[SEP]", "[MAS", "##s", " ", "Élan"])).map("".join)


@pytest.mark.parametrize("name", BERTS)
@given(
    st.lists(TEXTS, min_size=1) | st.lists(st.tuples(TEXTS, TEXTS), min_size=1), st.integers(4, 40)
)
def test_any_text_or_pair_gets_the_librarys_ids(name, texts, max_length):
    check(json_of(name), texts, max_length)


@pytest.mark.parametrize("name", BERTS + OTHERS)
def test_singles_and_pairs_are_cut_as_the_library_cuts_them(name):
    check(json_of(name), SAMPLES, 24)
    for max_length in (12, 13):
        check(json_of(name), [(a, b) for a in SAMPLES for b in SAMPLES], max_length)


@pytest.mark.parametrize(
    ("part", "change"),
    [
        ("normalizer", {"strip_accents": False}),
        ("normalizer", {"lowercase": False, "strip_accents": True}),
        ("normalizer", {"handle_chinese_chars": False, "clean_text": False}),
        ("normalizer", {"type": "NFKC"}),
        ("pre_tokenizer", {"type": "Whitespace"}),
        ("model", {"max_input_chars_per_word": 4}),
        ("added_tokens", {"normalized": True, "content": "café"}),
        ("added_tokens", {"single_word": True, "content": "word"}),
    ],
)
def test_no_setting_of_a_tokenizer_json_is_ignored(tmp_path, part, change):
    root = json.loads(Tokenizer.from_file(json_of(UNCASED)).to_str())
    (root[part][-1] if part == "added_tokens" else root[part]).update(change)
    check(written(tmp_path / "tokenizer.json", json.dumps(root)), SAMPLES, 32)


@pytest.mark.parametrize(("name", "lowercase"), [(BERTS[0], True), (BERTS[1], False)])
def test_a_vocab_txt_needs_to_be_told_its_case(name, lowercase):
    vocabulary = hf_hub_download(name, "vocab.txt")
    expected = reference(json_of(name), SAMPLES, 32)
    assert_same(ours(vocabulary, SAMPLES, 32, lowercase=lowercase), expected, SAMPLES)
    with pytest.raises(infeed.ConfigError, match="lowercase"):
        ours(vocabulary, SAMPLES, 32)


@pytest.mark.parametrize("name", [UNCASED, OTHERS[0]])
def test_a_transformers_tokenizer_gives_what_calling_it_gives(name):
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    tokenizer.add_tokens(["wordsmith"])
    tokenizer.truncation_side = "left"
    texts = [*SAMPLES, "a Wordsmith or wordsmiths"]
    expected = dict(tokenizer(texts, max_length=16, truncation=True, padding="max_length"))
    assert_same(ours(tokenizer, texts, 16, outputs=list(expected)), expected, texts)


def test_text_unpacks_beside_other_fields_and_can_be_pickled():
    data = infeed.open({"text": ["good", "bad"], "label": [1, 0]})
    fields = {**infeed.Text("text", UNCASED, 4, outputs=["input_ids"]), "labels": infeed.Label()}
    loader = pickle.loads(pickle.dumps(infeed.Loader(data, fields, batch_size=2)))
    assert {name: part.tolist() for name, part in loader.batch(0).items()} == {
        "input_ids": [[101, 2204, 102, 0], [101, 2919, 102, 0]],
        "labels": [1, 0],
    }


@pytest.mark.parametrize("name", [UNCASED, OTHERS[0]])
def test_tokens_are_staged_compactly_and_by_tokenizer(tmp_path, name):
    texts = [f"comment number {number}" for number in range(500)]
    data = infeed.open(written(tmp_path / "lines.txt", "\n".join(texts)))
    other = infeed.Loader(data, infeed.Text("text", BERTS[1], 128), batch_size=500)
    other.batch(0)
    loader = infeed.Loader(data, infeed.Text("text", name, 128), batch_size=500)
    for step in (0, 1):
        assert_same(loader.batch(step), reference(json_of(name), texts, 128), texts)
    assert loader.stats().staged_records == 500
    assert loader.stats().staged_bytes <= 500 * 48


def test_a_huge_pair_takes_little_memory():
    [grown] = run(
        f"""
        warnings.filterwarnings("ignore", ".*is cut")
        data = infeed.open({{"a": ["word " * 10_000], "b": ["other " * 100_000]}})
        field = infeed.Text(["a", "b"], {UNCASED!r}, 128)
        before = status_mebibytes("VmHWM")
        assert whole(data, field)["attention_mask"].sum() == 128
        tell(status_mebibytes("VmHWM") - before)
        """
    )
    assert grown < 32


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("text", UNCASED, 2), "max_length must be from 3"),
        (("txet", UNCASED, 8), "Did you mean 'text'"),
        ((["text"] * 3, UNCASED, 8), "one column or a pair"),
        (("text", "./nowhere/vocab.txt", 8), "no tokenizer.json or vocab.txt at"),
        (("text", "nobody/nothing", 8), "the hub gave no tokenizer.json"),
        (("text", len, 8), "must be a vocab.txt"),
    ],
)
def test_arguments_are_checked_at_once(arguments, message):
    with pytest.raises(infeed.ConfigError, match=message):
        infeed.Loader(infeed.open({"text": ["a"]}), infeed.Text(*arguments), batch_size=1)


@pytest.mark.parametrize(
    ("value", "cause"), [(None, "no value"), (b"\xff", "UTF-8"), (3, "number")]
)
def test_what_is_no_text_names_its_record(value, cause):
    with pytest.raises(infeed.DataError, match=f"record 1: the column 'a'.*{cause}"):
        ours(UNCASED, ["fine", value], 8)
