"""From .jsonl.zst to shuffled, packed batches of GPT-2's tokens, beside `datasets` and Grain.

Each takes fewer tokens than the corpus has, from its start, so that no text comes twice. All work
that was done ahead is in the time. The peers use tokenizers 1.x, and make only `input_ids`.
"""

import argparse
import io
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")
os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1", NO_GCE_CHECK="true")
sys.path.append(str(Path(__file__).resolve().parents[1]))

import numpy as np
import pyarrow
from huggingface_hub import hf_hub_download

import debian_text
import environments
import harness
import infeed

GPT2, EOS, LENGTH, ROWS, FILES = "openai-community/gpt2", 50256, 2048, 32, 16
RATE = "k tokens/CPU-s"


def write_files(folder):
    lines = debian_text.json_lines("English").read_bytes().splitlines(keepends=True)
    for number in range(FILES):
        content = pyarrow.compress(b"".join(lines[number::FILES]), "zstd", asbytes=True)
        (folder / f"{number:02}.jsonl.zst").write_bytes(content)
    return sorted(map(str, folder.glob("*.zst")))


def timed(make_batches, tokens):
    before = harness.cpu_seconds()
    taken = sum(batch.size for batch in itertools.islice(make_batches(), tokens // (ROWS * LENGTH)))
    return {RATE: taken / 1e3 / (harness.cpu_seconds() - before)}


def ids_of(loader):
    return (batch["input_ids"] for batch in loader.repeat())


def infeed_text(files, tokens, opener, **options):
    field = infeed.CausalLM("text", GPT2, LENGTH, **options)
    return timed(
        lambda: ids_of(infeed.Loader(opener(files), field, batch_size=ROWS, shuffle=True)), tokens
    )


def infeed_again(source, tokens, opener, column, tokenizer):
    """Twenty passes, after the first batch."""
    field = infeed.CausalLM(column, tokenizer, LENGTH)
    batches = ids_of(infeed.Loader(opener(source), field, batch_size=ROWS, shuffle=True))
    next(batches)
    return timed(lambda: batches, 20 * tokens)


def encoder():
    import tokenizers

    encode = (
        tokenizers.Tokenizer.from_file(hf_hub_download(GPT2, "tokenizer.json"))
        .compile()
        .encode_batch
    )
    end = np.uint32([EOS])
    return lambda texts: [
        np.concatenate([np.from_dlpack(one.ids_dlpack), end]) for one in encode(texts)
    ]


def with_datasets(files, tokens):
    import datasets

    def pack(table):
        ids = np.concatenate(encode(table["text"].to_pylist())).astype(np.int64)
        whole = ids[: len(ids) // LENGTH * LENGTH]
        return pyarrow.table({"input_ids": pyarrow.FixedSizeListArray.from_arrays(whole, LENGTH)})

    def batches():
        data = datasets.load_dataset(
            "json", data_files=files, streaming=True, split="train"
        ).with_format("arrow")
        data = data.map(pack, batched=True, remove_columns="text").shuffle(seed=0, buffer_size=1000)
        return (
            table["input_ids"].combine_chunks().flatten().to_numpy() for table in data.iter(ROWS)
        )

    encode = encoder()
    return timed(batches, tokens)


def with_grain(files, tokens):
    import grain

    def documents(path):
        lines = io.BufferedReader(pyarrow.input_stream(path))
        return grain.MapDataset.source(encode([json.loads(line)["text"] for line in lines]))

    def batches():
        unthreaded = grain.ReadOptions(num_threads=0, prefetch_buffer_size=0)
        parts = (
            grain.MapDataset.source(files).shuffle(0).map(lambda path: documents(path).shuffle(0))
        )
        data = grain.experimental.FlatMapIterDataset(parts.to_iter_dataset(unthreaded), Flatten())
        data = grain.experimental.ConcatThenSplitIterDataset(
            data, length_struct={"input_ids": LENGTH}
        )
        return (batch["input_ids"] for batch in data.batch(ROWS))

    class Flatten(grain.experimental.FlatMapTransform):
        max_fan_out = 1 << 20

        def flat_map(self, part):
            return [{"input_ids": part[number]} for number in range(len(part))]

    encode = encoder()
    return timed(batches, tokens)


def lay_out(path, pack):
    """What building the loader adds to an open data set."""

    def mebibytes(key):
        return (
            next(
                int(line.split()[1])
                for line in Path("/proc/self/status").read_text().splitlines()
                if line.startswith(key)
            )
            / 1024
        )

    data = infeed.open(path)
    Path("/proc/self/clear_refs").write_text("5")
    before, start = mebibytes("VmRSS"), time.perf_counter()
    loader = infeed.Loader(
        data, infeed.CausalLM("tokens", None, LENGTH, pack=pack), batch_size=ROWS, shuffle=True
    )
    seconds = time.perf_counter() - start
    sizes = {
        f"{title} B/document": (mebibytes(key) - before) * 2**20 / len(data)
        for title, key in {"kept": "VmRSS", "peak": "VmHWM"}.items()
    }
    next(iter(loader))
    return {"ms": 1e3 * seconds} | sizes


def write_index(stem, count):
    """Megatron's files, whose ids are a hole."""
    lengths = np.random.default_rng(0).lognormal(6, 1, count).astype(np.int32) + 1
    ends = 2 * np.cumsum(lengths, dtype=np.int64)
    header = (
        b"MMIDIDX\0\0" + np.uint64(1).tobytes() + b"\x08" + np.uint64([count, count + 1]).tobytes()
    )
    arrays = lengths, ends - 2 * lengths, np.arange(count + 1)
    stem.with_suffix(".idx").write_bytes(header + b"".join(array.tobytes() for array in arrays))
    with stem.with_suffix(".bin").open("wb") as file:
        file.truncate(ends[-1])
    return stem.with_suffix(".idx")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="runs of each contender, in turn")
    rounds = parser.parse_args().rounds
    harness.describe_machine("tokenizers", "datasets", "grain")
    with tempfile.TemporaryDirectory() as scratch:
        files, index = write_files(Path(scratch)), f"{scratch}/ids.idx"
        command = [
            sys.executable,
            "-m",
            "infeed",
            "tokenize",
            *files,
            "--tokenizer",
            GPT2,
            "--json",
        ]
        tokens = json.loads(subprocess.check_output([*command, "-o", f"{scratch}/ids"]))["tokens"]
        print(f"{tokens:,} tokens")
        most = tokens * 9 // 10
        peers = {
            "datasets": partial(with_datasets, files, most),
            "Grain": partial(with_grain, files, most),
        }
        ours = {
            "infeed.stream": partial(infeed_text, files, most, infeed.stream),
            "infeed.stream, fit": partial(infeed_text, files, most, infeed.stream, pack="fit"),
            "infeed.open": partial(infeed_text, files, most, infeed.open),
            "infeed.open, later epochs": partial(
                infeed_again, files, tokens, infeed.open, "text", GPT2
            ),
            "infeed.open, token files": partial(
                infeed_again, index, tokens, infeed.open, "tokens", None
            ),
            "infeed.stream, token files": partial(
                infeed_again, index, tokens, infeed.stream, "tokens", None
            ),
        }
        harness.print_table(results := harness.race(peers | ours, rounds))
        best = max(harness.median(results, name, RATE) for name in peers)
        harness.print_ratio(
            "infeed.stream over the better peer",
            harness.median(results, "infeed.stream", RATE) / best,
        )
        large = write_index(Path(scratch, "large"), 10**7)
        packs = {
            f"10 million documents, {pack}": partial(lay_out, large, pack)
            for pack in ("concat", "fit")
        }
        harness.print_table(harness.race(packs, rounds))


if __name__ == "__main__":
    environments.enter("tokenizing")
    main()
