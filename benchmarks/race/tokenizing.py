"""Text to ids: infeed's tokenizers beside the fastest on PyPI, on text that does not repeat.

Each starts with empty caches and runs on one thread, which suits them best for a CPU-second. Each
peer has the better of its ways to be called. The first 2,000 documents' ids are then compared with
those of `tokenizers`.
"""

import argparse
import ctypes
import json
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

os.environ.update(RAYON_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")
os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1", NO_GCE_CHECK="true")
sys.path.append(str(Path(__file__).resolve().parents[1]))

import numpy as np
from huggingface_hub import hf_hub_download

import debian_text
import environments
import harness

TOKENIZERS = {
    "GPT-2": "openai-community/gpt2",
    "ModernBERT": "answerdotai/ModernBERT-base",
    "XLM-R": "FacebookAI/xlm-roberta-base",
}
RATE, WRONG, END = "MB/CPU-s", "wrong documents", "<|endoftext|>"


# Each gives a function of texts to what it makes of them, and one from that to each text's ids.
def with_infeed(file):
    from infeed._fields import tokenizers

    encode = tokenizers.describe(file, None, None).load().encode
    return encode, lambda made: np.split(np.frombuffer(made[0], np.uint32), made[1][:-1])


def with_tokenizers(file):
    import tokenizers

    encode = tokenizers.Tokenizer.from_file(file).compile().encode_batch
    return partial(encode, add_special_tokens=False), lambda made: [one.ids for one in made]


def with_gigatoken(file):
    import gigatoken

    return partial(
        gigatoken.Tokenizer(file).encode_batch, parallel=False
    ), lambda made: made.tolist()


def with_tokie(file):
    import tokie

    encode = tokie.Tokenizer.from_json(file).encode_batch
    return partial(encode, add_special_tokens=False), lambda made: [one.ids for one in made]


def with_tiktoken(file):
    import tiktoken
    from tiktoken_ext.openai_public import r50k_pat_str

    shown = [*range(33, 127), *range(161, 173), *range(174, 256)]
    hidden = [byte for byte in range(256) if byte not in shown]
    bytes_of = {chr(byte): byte for byte in shown} | {
        chr(256 + n): byte for n, byte in enumerate(hidden)
    }
    tokens = json.loads(Path(file).read_bytes())["model"]["vocab"]
    ranks = {
        bytes(map(bytes_of.get, token)): rank for token, rank in tokens.items() if token != END
    }
    encoding = tiktoken.Encoding(
        "gpt2", pat_str=r50k_pat_str, mergeable_ranks=ranks, special_tokens={}
    )
    return lambda texts: [
        encoding.encode_to_numpy(text, disallowed_special=()) for text in texts
    ], list


def from_file(package, file):
    """These two are quickest on a file of their own form."""
    module = __import__(package)
    if package == "tokie":
        encode = module.Tokenizer.from_json(file).encode_files
        return lambda path: encode([path], END.encode())
    encode = module.Tokenizer(file).encode_files
    return lambda path: encode(module.TextFileSource([path], END), parallel=False)


def rate_of(work, texts):
    before = harness.cpu_seconds()
    work()
    seconds = harness.cpu_seconds() - before
    return sum(len(text.encode()) for text in texts) / 1e6 / seconds


def run_batches(make, file, kind):
    (encode, ids_in), texts = make(file), debian_text.texts_of(kind)
    for text in texts:  # Python keeps the UTF-8 that this makes.
        ctypes.pythonapi.PyUnicode_AsUTF8(ctypes.py_object(text))
    rate = rate_of(
        lambda: all(encode(texts[at : at + 256]) is not None for at in range(0, len(texts), 256)),
        texts,
    )
    library, its_ids = with_tokenizers(file)
    pairs = zip(ids_in(encode(texts[:2000])), its_ids(library(texts[:2000])), strict=True)
    return {RATE: rate, WRONG: sum(list(ours) != right for ours, right in pairs)}


def run_file(package, file, kind):
    encode, texts = from_file(package, file), debian_text.texts_of(kind)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as joined:
        print(END.join(texts), end="", file=joined, flush=True)
        return {RATE: rate_of(partial(encode, joined.name), texts)}


def race(name, kind, rounds):
    file = hf_hub_download(TOKENIZERS[name], "tokenizer.json")
    makers = {"infeed": with_infeed, "tokenizers": with_tokenizers, "tokie": with_tokie}
    makers |= {"gigatoken": with_gigatoken} if name != "XLM-R" else {}  # It has no Unigram.
    makers |= {"tiktoken": with_tiktoken} if name == "GPT-2" else {}
    contenders = {peer: partial(run_batches, make, file, kind) for peer, make in makers.items()}
    for peer in sorted({"tokie", "gigatoken"} & set(makers)):
        contenders[f"{peer}, from a file"] = partial(run_file, peer, file, kind)
    print(f"\n{name}, {kind}, {debian_text.json_lines(kind).stat().st_size / 1e6:,.0f} MB")
    harness.print_table(results := harness.race(contenders, rounds))
    ours, *others = (harness.median(results, peer, RATE) for peer in contenders)
    harness.print_ratio("infeed over the best of the others", ours / max(others))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=list(TOKENIZERS), default=list(TOKENIZERS))
    parser.add_argument("--rounds", type=int, default=3, help="runs of each contender, in turn")
    arguments = parser.parse_args()
    harness.describe_machine("tokenizers", "gigatoken", "tokie", "tiktoken")
    for name in arguments.only:
        for kind in debian_text.SOURCES:
            race(name, kind, arguments.rounds)


if __name__ == "__main__":
    environments.enter("tokenizing")
    main()
