"""Runs each fuzzer of build/asan for some seconds. Usage: run.py SECONDS [NAME...]"""

import os
import re
import subprocess
import sys
from pathlib import Path

import seeds

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build" / "asan" / "tests" / "fuzz"

# For each function of `seeds`, the program that takes its inputs.
PROGRAMS = (
    dict.fromkeys(("jpeg", "image"), "image_fuzzer")
    | dict.fromkeys(("webdataset", "tfrecord", "csv", "tsv", "jsonl", "text"), "shard_fuzzer")
    | dict.fromkeys(("arrayrecord", "mds"), "shard_fuzzer")
    | dict.fromkeys(("wordpiece", "bpe", "unigram"), "text_fuzzer")
    | {"tokens": "token_file_fuzzer", "annotations": "annotation_fuzzer", "audio": "audio_fuzzer"}
)


def main():
    for name in sys.argv[2:] or PROGRAMS:
        (corpus := BUILD / "corpus" / name).mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(getattr(seeds, name)()):
            (corpus / f"seed-{number}").write_bytes(seed)
        flags = [f"-max_total_time={sys.argv[1]}", "-max_len=8192", "-timeout=20", "-seed=1"]
        result = subprocess.run(
            [BUILD / PROGRAMS[name], corpus, *flags, f"-artifact_prefix={BUILD}/"],
            env=os.environ | {"INFEED_FUZZ_FORMAT": name},
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
        )
        if result.returncode != 0:
            sys.exit(result.stderr[-6000:])
        print(name, *re.findall("Done .*", result.stderr))


if __name__ == "__main__":
    main()
