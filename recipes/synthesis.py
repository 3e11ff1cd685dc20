"""The input of a speech synthesizer and of its vocoder, as one host of a pod makes it.

It trains nothing. It reads DATA, in LJSpeech's layout, and tells how fast the batches come.
"""

import argparse
import time
from typing import Any

import infeed
from infeed.audio import LogMel
from job import plain_errors

RATE = 22050
VOCODER_SAMPLES = 8192


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", metavar="DATA")
    parser.add_argument("--hosts", type=int, default=256)
    parser.add_argument("--host", type=int, default=0, help="which of them this is")
    parser.add_argument("--global-batch-size", type=int, default=16384)
    parser.add_argument("--buckets", type=int, default=4, help="of the synthesizer")
    parser.add_argument("--seconds", type=float, default=10.24, help="of the longest clip")
    parser.add_argument("--epochs", type=int, default=10)
    return parser.parse_args()


def synthesizer_fields(data: infeed.Dataset, seconds: float) -> dict[str, Any]:
    """Characters and their spectrogram, as Tacotron 2 and VITS take them."""
    texts = [text or "" for text in data["text"]]
    alphabet = infeed.Characters(["<pad>", *sorted(set().union(*texts))])
    return {
        "characters": infeed.Text("text", alphabet, max(map(len, texts)))["input_ids"],
        "character_count": infeed.Length("characters"),
        "mel": infeed.Audio("audio", LogMel.hifigan(), sample_rate=RATE, seconds=seconds),
        "frame_count": infeed.Length("mel"),
        "is_frame": infeed.PaddingMask("mel"),
    }


def vocoder_fields() -> dict[str, Any]:
    """A short stretch of spectrogram and its wave, as HiFi-GAN takes them."""
    size: dict[str, Any] = {"sample_rate": RATE, "seconds": VOCODER_SAMPLES / RATE}
    return {
        "mel": infeed.Audio("audio", LogMel.hifigan(), overlong="random_crop", **size),
        "wave": infeed.Audio("audio", like="mel", **size),
    }


def main(options: argparse.Namespace) -> dict[str, infeed.Loader]:
    data = infeed.open(options.data, format="ljspeech")
    pod = {
        "rank": options.host,
        "world_size": options.hosts,
        "global_batch_size": options.global_batch_size,
        "shuffle": True,
        "lanes": options.hosts,  # So that a host meets only its own share of the clips.
    }
    loaders = {
        "synthesizer": infeed.Loader(
            data, synthesizer_fields(data, options.seconds), buckets=options.buckets, **pod
        ),
        "vocoder": infeed.Loader(data, vocoder_fields(), **pod),
    }
    for name, loader in loaders.items():
        start = time.perf_counter()
        steps = sum(1 for _ in range(options.epochs) for _ in loader)
        milliseconds, stats = 1000 * (time.perf_counter() - start) / steps, loader.stats()
        print(
            f"The {name} gets {loader.shapes} in {milliseconds:.1f} ms a step, with "
            f"{stats.audio_padding_fraction:.1%} of padding. The host has staged "
            f"{stats.staged_records:,} of {len(data):,} clips, in "
            f"{stats.staged_bytes / 2**20:,.0f} MiB."
        )
    return loaders


if __name__ == "__main__":
    with plain_errors():
        main(parse())
