"""The native tokenizers beside Hugging Face's."""

import copy
import functools
import itertools
import json
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import AddedToken, Regex, Tokenizer, normalizers, pre_tokenizers

import infeed
from infeed._fields import tokenizers
from support import records, shared, whole, written
from tokenizer_families import GPT2, MANUAL, NAMES, ROBERTA, T5, XLMR, library


def loaded(tokenizer):
    return tokenizers.describe(tokenizer, None, None).load()


@functools.cache
def native(name):
    tokenizer = loaded(library(name))
    assert tokenizer.is_native()
    return tokenizer


def wrong_texts(ours, theirs, texts):
    ids, ends = ours.encode(texts)
    rows = np.split(np.frombuffer(ids, np.uint32), ends[:-1])
    expected = theirs.encode_batch_fast(texts, add_special_tokens=False)
    pairs = zip(texts, rows, expected, strict=True)
    return [text[:200] for text, row, right in pairs if row.tolist() != right.ids][:3]


def check(name, texts):
    assert wrong_texts(native(name), library(name), texts) == []


def texts_in(value):
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)
    elif isinstance(value, str):
        yield value


@pytest.fixture(scope="module")
def real_texts():
    files = [
        path for one in ("english", "languages", "chat") for path in shared(f"lm/{one}").iterdir()
    ]
    texts = [text for path in sorted(files) for text in texts_in(records(infeed.open(path)))]
    for path in sorted(shared("text").glob("*/*.?sv")):
        texts += path.read_text().splitlines()
    return texts


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.hypothesis
def test_real_text_gets_the_librarys_ids(name, real_texts):
    """The library is slow, so outside `make properties` only one of each kind gets all of it."""
    is_long_run = not settings().derandomize
    check(name, real_texts[:: 1 if is_long_run or name in (GPT2, "llama2", T5) else 7])


@pytest.mark.parametrize("name", NAMES)
def test_every_code_point_gets_the_librarys_ids(name):
    """Whole planes are unassigned or private, and one code point in 61 stands for those."""
    rare = range(0x33480, sys.maxunicode + 1, 61)
    every = itertools.chain(range(0xD800), range(0xE000, 0x33480), range(0xE0000, 0xE01F0), rare)
    cases = [
        f"a{c}1{c} {c}A"
        if ord(c) < 0x3400 or 0xA000 <= ord(c) < 0xAC00 or 0xF900 <= ord(c) < 0x20000
        else f"a{c}"
        for c in map(chr, every)
    ]
    check(name, ["".join(cases[at : at + 16]) for at in range(0, len(cases), 16)])


ODD = list(" \n\r\t\x0b\x1c\x85\xa0\u1680\u2003\u2028\u3000'/.aAsS1²٣é")
ODD += "\u0301\u0316\u017f▁中한\u1161\u200d\x00"
ODD += [
    "'ll",
    "'RE",
    " the",
    "\r\n",
    "   ",
    "<s>",
    "</s>",
    "<mask>",
    "[MASK]",
    "<|endoftext|>",
    "<|im",
]
PIECES = st.sampled_from(ODD) | st.characters(codec="utf-8")
RUNS = st.builds(str.__mul__, PIECES, st.integers(1, 700))
TEXTS = st.lists(st.sampled_from(ODD) | PIECES | st.text(), max_size=40).map("".join)


@pytest.mark.parametrize("name", NAMES)
@given(st.lists(TEXTS | st.lists(RUNS | TEXTS, max_size=4).map("".join), min_size=1))
def test_any_text_gets_the_librarys_ids(name, texts):
    check(name, texts)


@pytest.mark.parametrize("name", NAMES)
def test_all_short_sequences_of_odd_characters_get_the_librarys_ids(name):
    rng = np.random.default_rng(0)
    triples = ["".join(parts) for parts in itertools.product(ODD[:30], repeat=3)]
    check(
        name,
        [*triples, *("".join(ODD[n] for n in row) for row in rng.integers(0, len(ODD), (500, 90)))],
    )


def test_a_lone_mark_is_not_taken_for_a_space_that_is_dropped():
    tokenizer = copy.deepcopy(library(T5))
    tokenizer.normalizer = None
    assert wrong_texts(loaded(tokenizer), tokenizer, ["a  b", "a\n▁\nb", "c  d"]) == []


@pytest.mark.parametrize("name", NAMES)
def test_offsets_and_words_are_the_librarys(name):
    texts = [
        *(text[:300] for text in MANUAL[:30]),
        "A naïve café,  我喜欢 🥱!\n<s> x<|endoftext|> y ",
    ]
    outputs = ["input_ids", "attention_mask", "offset_mapping", "word_ids"]
    batch = whole({"text": texts}, infeed.Text("text", library(name), 512, outputs=outputs))
    for row, expected in enumerate(library(name).encode_batch(texts)):
        real = {key: batch[key][row][batch["attention_mask"][row] == 1].tolist() for key in outputs}
        assert real["input_ids"] == expected.ids
        assert list(map(tuple, real["offset_mapping"])) == expected.offsets
        assert real["word_ids"] == [-1 if word is None else word for word in expected.word_ids]


@pytest.mark.parametrize("name", ["llama3", "qwen", "llama2", "mistral", "gemma", T5])
@pytest.mark.parametrize("normalized", [False, True])
def test_added_tokens_match_as_in_the_library(name, normalized):
    tokenizer = copy.deepcopy(library(name))
    sides = {
        "<l>": (True, False),
        "<r>": (False, True),
        "<b>": (True, True),
        "<l>r": (False, False),
    }
    tokenizer.add_tokens(
        [
            AddedToken(text, lstrip=left, rstrip=right, normalized=normalized)
            for text, (left, right) in sides.items()
        ]
    )
    tokenizer.add_tokens(
        [AddedToken(text, normalized=normalized) for text in ("cafe\u0301", "a b")]
    )
    parts = [*sides, " ", "\n ", "a", "b", "café"]
    texts = ["".join(some) for some in itertools.product(parts, repeat=4)]
    assert wrong_texts(loaded(tokenizer), tokenizer, texts) == []


@pytest.mark.parametrize("name", [GPT2, "o200k", "gemma", XLMR])
@pytest.mark.parametrize("unit", ["a", "ab1", "中", " ", "\n", "e\u0301", "\u0301"], ids=ascii)
def test_a_long_run_gets_the_librarys_ids(name, unit):
    check(name, [unit * 5000, "x" + unit * 5001 + "y"])


@pytest.mark.parametrize("name", [GPT2, "qwen", "llama2", XLMR])
def test_a_huge_document_without_a_space_ends(name):
    """Work that grew with its square would take days."""
    letters = np.random.default_rng(0).integers(97, 123, 2_000_000, np.uint8).tobytes().decode()
    for text in (letters, "a" * len(letters), "\u0316\u0301" * 200_000):
        [count] = native(name).encode([text])[1]
        assert 0 < count <= 2 * len(text) + 1


@pytest.mark.parametrize(
    ("part", "setting", "named"),
    [
        ("normalizer", normalizers.NFKD(), "normalizer NFKD"),
        ("pre_tokenizer", pre_tokenizers.Whitespace(), "pre-tokenizer"),
        (
            "pre_tokenizer",
            pre_tokenizers.Sequence(
                [pre_tokenizers.Split(Regex(r"\w+"), "isolated"), pre_tokenizers.ByteLevel()]
            ),
            "rule for splitting words",
        ),
    ],
)
def test_any_other_setting_goes_through_the_library_and_says_so(caplog, part, setting, named):
    tokenizer = copy.deepcopy(library(GPT2))
    setattr(tokenizer, part, setting)
    texts = ["A naïve ﬁne café", "and more"]
    rows = whole({"text": texts}, infeed.CausalLM("text", tokenizer, 16, pack=False, pad_id=0))
    for row, expected in zip(rows["input_ids"], tokenizer.encode_batch(texts), strict=True):
        assert np.trim_zeros(row, "b").tolist() == [*expected.ids, 50256]
    assert caplog.text.count(f"lack its {named}") == 1


@pytest.mark.parametrize(
    "damage",
    [
        lambda root: root["model"].pop("vocab"),
        lambda root: root["model"]["merges"].append(["no", "\0such"]),
        lambda root: root["model"]["vocab"].update(a=-1),
        lambda root: root["added_tokens"].append({"id": 7}),
    ],
)
def test_a_damaged_file_is_named(tmp_path, damage):
    damage(root := json.loads(library("qwen").to_str()))
    path = written(tmp_path / "tokenizer.json", json.dumps(root))
    with pytest.raises(infeed.ConfigError, match=r"tokenizer\.json"):
        infeed.CausalLM("text", path, 8)


def test_threads_that_share_the_cache_of_words_give_the_same_ids():
    """There are enough words for the cache to grow under them."""
    rng = np.random.default_rng(0)
    letters = rng.choice(np.frombuffer(b"etaoinshrd  ", np.uint8), (300, 4000))
    texts = [row.tobytes().decode() for row in letters]
    tokenizer = Tokenizer.from_str(library(ROBERTA).to_str())
    tokenizer.add_tokens(["<new>"])
    field = infeed.Text("text", tokenizer, 3000, outputs=["labels"])
    rows = whole({"text": texts}, field, threads=8)["labels"]
    assert [row[row >= 0].tolist() for row in rows] == [
        e.ids for e in tokenizer.encode_batch_fast(texts)
    ]
