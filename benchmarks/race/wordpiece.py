"""BERT's tokens, padded to 128: infeed's first epoch beside the fastest WordPieces on PyPI.

All get texts that are in memory, in order, and each peer its better of two batch sizes. The peers
are spared making arrays.
"""

import argparse
import itertools
import os
import pydoc_data.topics
import sys
import time
from functools import partial
from pathlib import Path

os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1")
sys.path.append(str(Path(__file__).resolve().parents[1]))

import environments

BERT, LENGTH, ROWS = "google-bert/bert-base-uncased", 128, 100_000
RATE, WRONG = "rows/s", "rows with other ids"


def file_of(name):
    from huggingface_hub import hf_hub_download

    return hf_hub_download(BERT, name)


def padded(tokenizer):
    tokenizer.enable_truncation(LENGTH)
    tokenizer.enable_padding(length=LENGTH)
    return tokenizer


def with_tokenizers():
    import tokenizers

    return padded(tokenizers.Tokenizer.from_file(file_of("tokenizer.json"))).encode_batch_fast


def with_tokie():
    import tokie

    return padded(tokie.Tokenizer.from_json(file_of("tokenizer.json"))).encode_batch


def with_flash():
    from flash_tokenizer import BertTokenizerFlash

    native = BertTokenizerFlash(file_of("vocab.txt"), model_max_length=LENGTH).tokenizer
    return lambda texts: native.batch_encode(texts, "max_length", LENGTH, True)


def count_wrong(rows, texts):
    expected = with_tokenizers()(texts)
    pairs = zip(rows, expected, strict=True)
    return sum(list(getattr(row, "ids", row)) != right.ids for row, right in pairs)


def repeated(texts):
    return list(itertools.islice(itertools.cycle(texts), ROWS))


def run_peer(make, texts):
    encode, rows, rates = make(), repeated(texts), []
    for size in (256, 4096):
        start = time.perf_counter()
        for first in range(0, ROWS, size):
            encode(rows[first : first + size])
        rates.append(ROWS / (time.perf_counter() - start))
    return {RATE: max(rates), WRONG: count_wrong(encode(texts), texts)}


def run_infeed(texts):
    import infeed

    field = infeed.Text("text", BERT, LENGTH)
    with infeed.Loader(infeed.open({"text": repeated(texts)}), field, batch_size=256) as loader:
        start = time.perf_counter()
        rate = sum(len(batch["input_ids"]) for batch in loader) / (time.perf_counter() - start)
    [batch] = infeed.Loader(infeed.open({"text": texts}), field, batch_size=len(texts))
    return {RATE: rate, WRONG: count_wrong(batch["input_ids"].tolist(), texts)}


def main():
    import harness
    import infeed

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="a CSV with a column 'text'")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each contender, in turn")
    arguments = parser.parse_args()
    harness.describe_machine("tokenizers", "tokie", "flash-tokenizer")
    manual = "\n\n".join(pydoc_data.topics.topics.values())
    texts = infeed.open(arguments.data)["text"] if arguments.data else manual.split("\n\n")
    print(f"{len(texts):,} texts, repeated to {ROWS:,} rows")
    peers = {"tokenizers": with_tokenizers, "tokie": with_tokie, "flash-tokenizer": with_flash}
    contenders = {name: partial(run_peer, make, texts) for name, make in peers.items()}
    contenders["infeed"] = partial(run_infeed, texts)
    harness.print_table(harness.race(contenders, arguments.rounds))


if __name__ == "__main__":
    environments.enter("wordpiece")
    main()
