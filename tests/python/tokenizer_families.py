"""Real tokenizers, and small ones in the settings of the families that cannot be downloaded."""

import functools
import json
import pydoc_data.topics
import random

from huggingface_hub import hf_hub_download
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

GPT2, BERT = "openai-community/gpt2", "google-bert/bert-base-uncased"
SMOLLM, T5 = "HuggingFaceTB/SmolLM2-135M-Instruct", "google-t5/t5-small"
ROBERTA, XLMR = "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"
MODERNBERT = "answerdotai/ModernBERT-base"
MANUAL = list(pydoc_data.topics.topics.values())

_CONTRACTION, _PREFIX = "(?i:'s|'t|'re|'ve|'m|'ll|'d)", r"[^\r\n\p{L}\p{N}]?"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
_CAPITAL, _SMALL = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_LLAMA3 = _CONTRACTION + "|" + _PREFIX + r"\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|" + _SPACES
_QWEN = _LLAMA3.replace("{1,3}", "")
_QWEN_WITH_MARKS = _QWEN.replace(r"\p{L}+", r"[\p{L}\p{M}]+").replace(r"\s\p{L}", r"\s\p{L}\p{M}")
_O200K = "|".join(
    [
        f"{_PREFIX}{_CAPITAL}*{_SMALL}+{_CONTRACTION}?",
        f"{_PREFIX}{_CAPITAL}+{_SMALL}*{_CONTRACTION}?",
        r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*",
        _SPACES,
    ]
)
_TEKKEN = _O200K.replace(_CONTRACTION + "?", "").replace("{1,3}", "")


@functools.cache
def _corpus():
    """English, and made-up words in other scripts and of odd characters, so that those merge."""
    rng = random.Random(0)
    starts = (0x20, 0x30, 0xE0, 0x300, 0x430, 0x627, 0x915, 0x93E, 0xE01, 0x3041, 0x4E00, 0x1F600)
    alphabets = [[chr(start + n) for n in range(12)] for start in starts]
    alphabets += [" \n\r\t\xa0\u3000", "aA's1./\n "]
    words = ["".join(rng.choices(rng.choice(alphabets), k=rng.randint(1, 6))) for _ in range(900)]
    return [*MANUAL[:40], *(" ".join(rng.choices(words, k=50)) for _ in range(600))]


def _beginning_with(tokenizer, bos):
    tokenizer.post_processor = processors.TemplateProcessing(
        f"{bos} $A", f"{bos} $A {bos}:1 $B:1", [(bos, tokenizer.token_to_id(bos))]
    )
    return tokenizer


def _byte_level(pattern, specials, normalizer=None, bos=None):
    tokenizer = Tokenizer(models.BPE(ignore_merges=bos is not None))
    tokenizer.normalizer = normalizer
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(pattern), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=3000, initial_alphabet=alphabet, show_progress=False)
    tokenizer.train_from_iterator(_corpus(), trainer)
    tokenizer.add_special_tokens(specials.split())
    return _beginning_with(tokenizer, bos) if bos else tokenizer


@functools.cache
def _sentencepiece_model(crosses_spaces):
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>", fuse_unk=True, byte_fallback=True))
    words = " ?[^ ]+(?: the)?| +" if crosses_spaces else r" ?[^ \n]+| +|\n+"
    tokenizer.normalizer = normalizers.Replace(" ", "▁")
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(words.replace(" ", "▁")), "isolated")
    fallbacks = ["<unk>", *(f"<0x{byte:02X}>" for byte in range(256))]
    trainer = trainers.BpeTrainer(vocab_size=3000, special_tokens=fallbacks, show_progress=False)
    tokenizer.train_from_iterator(_corpus(), trainer)
    return json.dumps({"model": json.loads(tokenizer.to_str())["model"]})


def _sentencepiece(specials, normalizer=None, pre_tokenizer=None, crosses_spaces=False):
    tokenizer = Tokenizer.from_str(_sentencepiece_model(crosses_spaces))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, pre_tokenizer
    tokenizer.add_special_tokens([*specials.split(), "<unk>"])
    return _beginning_with(tokenizer, specials.split()[0])


_MARKS = normalizers.Replace(" ", "▁")
_QWEN_TOKENS = "<|endoftext|> <|im_start|> <|im_end|> <think> </think> <tool_call> </tool_call>"
_TRAINED = {
    "llama3": lambda: _byte_level(
        _LLAMA3,
        "<|begin_of_text|> <|end_of_text|> <|start_header_id|> <|end_header_id|> <|eot_id|>",
        bos="<|begin_of_text|>",
    ),
    "qwen": lambda: _byte_level(_QWEN, _QWEN_TOKENS, normalizers.NFC()),
    "qwen with marks": lambda: _byte_level(_QWEN_WITH_MARKS, _QWEN_TOKENS, normalizers.NFC()),
    "o200k": lambda: _byte_level(
        _O200K, "<|endoftext|> <|start|> <|end|> <|message|> <|channel|> <|return|> <|call|>"
    ),
    "tekken": lambda: _byte_level(_TEKKEN, "<s> </s> [INST] [/INST]", bos="<s>"),
    "llama2": lambda: _sentencepiece(
        "<s> </s> <|user|> <|assistant|> <|system|> <|end|> <|endoftext|>",
        normalizers.Sequence([normalizers.Prepend("▁"), _MARKS]),
    ),
    "mistral": lambda: _sentencepiece(
        "<s> </s> [INST] [/INST] [TOOL_CALLS] [TOOL_RESULTS] [/TOOL_RESULTS]",
        pre_tokenizer=pre_tokenizers.Metaspace(prepend_scheme="first", split=False),
    ),
    "gemma": lambda: _sentencepiece(
        "<bos> <eos> <pad> <start_of_turn> <end_of_turn>",
        _MARKS,
        pre_tokenizers.Split(" ", "merged_with_previous"),
        crosses_spaces=True,
    ),
}
NAMES = [GPT2, SMOLLM, ROBERTA, MODERNBERT, T5, XLMR, *_TRAINED]


@functools.cache
def library(name):
    """No test may change it."""
    if name in _TRAINED:  # As it is once it has been saved.
        return Tokenizer.from_str(_TRAINED[name]().to_str())
    return Tokenizer.from_file(hf_hub_download(name, "tokenizer.json"))
