"""Documents, and ways to take packed rows apart again."""

import collections
import functools
import itertools
import json

import numpy as np

import infeed
from support import written
from tokenizer_families import GPT2, MANUAL, library

EOS = 50256
OUTPUTS = ["input_ids", "labels", "position_ids", "segment_ids", "targets", "attention_mask"]


@functools.cache
def documents(count, seed=0, typical_words=20):
    rng, words = np.random.default_rng(seed), " ".join(MANUAL).split()
    lengths = rng.lognormal(np.log(typical_words), 1, count).astype(int) + 1
    starts = rng.integers(0, len(words) // 2, count)
    return [
        f"{n}: " + " ".join(words[s : s + k])
        for n, (s, k) in enumerate(zip(starts, lengths, strict=True))
    ]


def encoded(texts):
    return [(*one.ids, EOS) for one in library(GPT2).encode_batch_fast(texts)]


def json_lines(folder, texts, files=1):
    for file, part in enumerate(np.array_split(np.array(texts, object), files)):
        written(folder / f"{file:03}.jsonl", "".join(json.dumps({"text": t}) + "\n" for t in part))
    return str(folder / "*.jsonl")


def causal(length=64, **options):
    return infeed.CausalLM("text", GPT2, length, **{"outputs": OUTPUTS} | options)


def all_rows(data, fields, **options):
    """Of one pass, with the loader's stats."""
    data = infeed.open(data) if isinstance(data, dict) else data
    loader = infeed.Loader(data, fields, **{"batch_size": 16, "last": "short"} | options)
    return joined(loader), loader.stats()


def joined(batches):
    batches = list(batches)
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def pieces(rows):
    return [
        tuple(ids[segments == number].tolist())
        for ids, segments in zip(rows["input_ids"], rows["segment_ids"], strict=True)
        for number in range(1, segments.max() + 1)
    ]


def tokens_in(some):
    return collections.Counter(itertools.chain(*some))
