"""Seconds of speech for each CPU-second, from files to batches of features, beside each peer.

A peer runs on one thread in a plain loop, so that it pays for no workers. All make batches of 16
clips, and the files are in the page cache.
"""

import argparse
import json
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", HF_HUB_OFFLINE="1")
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import environments

if __name__ == "__main__":
    environments.enter("dali")

import psutil
import soundfile
import torch

import clips
import harness
import infeed
from harness import cpu_seconds, median, print_ratio
from infeed.audio import LogMel, SpecAugment

BATCH, RATE, FIRST, LATER = 16, 16000, "first epoch", "later epochs"
# Lhotse's own defaults.
KALDI = [LogMel.kaldi(), SpecAugment(2, 27, 10, 100, 0.015, time_warp=80, p=0.9)]


def listed(manifest):
    items = [json.loads(line) for line in manifest.read_text().splitlines()]
    paths = [str(manifest.with_name(item["audio_filepath"])) for item in items]
    return paths, [item["duration"] for item in items]


def timed(manifest, epoch):
    seconds, start = sum(listed(manifest)[1]), cpu_seconds()
    epoch()
    return seconds / (cpu_seconds() - start)


def read_batches(manifest):
    paths = listed(manifest)[0]
    for first in range(0, len(paths), BATCH):
        yield [soundfile.read(path, dtype="float32")[0] for path in paths[first : first + BATCH]]


def with_transformers(manifest):
    """Its torch path, a clip at a time, which is quicker than a batch at a time."""
    from transformers import WhisperFeatureExtractor

    extract = partial(WhisperFeatureExtractor(), sampling_rate=RATE, return_tensors="pt")

    def epoch():
        for batch in read_batches(manifest):
            torch.cat([extract(clip)["input_features"] for clip in batch])

    return {FIRST: timed(manifest, epoch)}


def with_stft(manifest):
    """By hand, and with no work on the padding but to fill it."""
    from transformers import WhisperFeatureExtractor

    filters = torch.tensor(WhisperFeatureExtractor().mel_filters.T, dtype=torch.float32)
    window, out = torch.hann_window(400), torch.empty(BATCH, 80, 3000)

    def epoch():
        for batch in read_batches(manifest):
            for row, clip in zip(out, batch, strict=False):
                spectrum = torch.stft(
                    torch.from_numpy(clip), 400, 160, window=window, return_complex=True
                )
                power = spectrum.real.square().addcmul_(spectrum.imag, spectrum.imag)
                mels = (filters @ power[:, :3000]).clamp_(min=1e-10).log10_()
                floor = mels.max() - 8
                row[:, : mels.shape[1]] = mels.clamp_(min=floor).add_(4).div_(4)
                row[:, mels.shape[1] :] = (floor + 4) / 4

    return {FIRST: timed(manifest, epoch)}


def with_dali(manifest):
    """It too pads only the finished features."""
    from nvidia.dali import fn, pipeline_def

    paths = listed(manifest)[0]

    @pipeline_def(batch_size=BATCH, num_threads=1, device_id=None)
    def features():
        samples, _ = fn.decoders.audio(fn.readers.file(files=paths)[0], downmix=True)
        power = fn.spectrogram(samples, nfft=400, window_length=400, window_step=160)
        mels = fn.mel_filter_bank(power, sample_rate=RATE, nfilter=80)
        logs = fn.to_decibels(mels, multiplier=0.25, cutoff_db=-2)
        return fn.pad(logs, axes=[1], shape=[3001], fill_value=-2)

    pipeline = features()
    return {FIRST: timed(manifest, lambda: [len(pipeline.run()) for _ in paths[::BATCH]])}


def with_lhotse(manifest):
    import lhotse
    from lhotse import dataset

    cuts = [lhotse.Recording.from_file(path).to_cut() for path in listed(manifest)[0]]
    for cut in cuts:
        cut.supervisions = [lhotse.SupervisionSegment(cut.id, cut.recording_id, 0, cut.duration)]
    sampler = dataset.DynamicBucketingSampler(
        lhotse.CutSet(cuts), max_cuts=BATCH, num_buckets=8, shuffle=True
    )
    features, augment = dataset.OnTheFlyFeatures(lhotse.Fbank()), dataset.SpecAugment()
    return {FIRST: timed(manifest, lambda: [len(augment(features(own)[0])) for own in sampler])}


def loader_of(manifest, steps, **options):
    field = infeed.Audio("audio", steps, sample_rate=RATE, seconds=30)
    data = infeed.open(manifest, format="nemo")
    return infeed.Loader(data, field, batch_size=BATCH, shuffle=True, last="short", **options)


def with_infeed(manifest, steps, **options):
    """The first epoch includes opening the data, and finding the lengths for buckets."""
    built = []

    def epoch():
        built[:] = built or [loader_of(manifest, steps, **options)]
        for _ in built[0]:
            pass

    first, _, later = (timed(manifest, epoch) for _ in range(3))
    stats = built[0].stats()
    return {
        FIRST: first,
        LATER: later,
        "cache, MiB": stats.staged_bytes / 2**20,
        "padding, %": 100 * stats.audio_padding_fraction,
    }


def print_memory(manifest):
    loader = loader_of(manifest, KALDI, buckets=8)
    for epoch in range(1, 101):
        for _ in loader:
            pass
        if epoch in (2, 10, 100):
            print(f"After epoch {epoch}: {psutil.Process().memory_info().rss / 2**20:,.0f} MiB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, nargs="?", help="a folder of FLAC or WAV files")
    parser.add_argument("--hours", type=float, default=10)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    harness.describe_machine("torch", "transformers", "lhotse", "soundfile", "nvidia-dali-cuda130")
    with tempfile.TemporaryDirectory() as scratch:
        flac, mp3, opus = (
            clips.make(arguments.speech, Path(scratch, format), arguments.hours, format, rate)
            for format, rate in (("flac", RATE), ("mp3", 48000), ("opus", 48000))
        )
        os.sync()
        whisper = partial(with_infeed, steps=LogMel.whisper())
        contenders = {
            "Whisper: infeed": partial(whisper, flac),
            "Whisper: infeed, stage=False": partial(whisper, flac, stage=False),
            "Whisper: transformers": partial(with_transformers, flac),
            "Whisper: soundfile, torch.stft": partial(with_stft, flac),
            "Whisper: DALI": partial(with_dali, flac),
            "Kaldi: infeed": partial(with_infeed, flac, KALDI, buckets=8),
            "Kaldi: Lhotse": partial(with_lhotse, flac),
        }
        results = harness.race(contenders, arguments.rounds)
        lossy = {
            "Whisper: infeed, MP3": partial(whisper, mp3),
            "Whisper: infeed, Opus": partial(whisper, opus),
        }
        harness.print_table(results | harness.race(lossy, 1))
        for peer in (name for name in contenders if "infeed" not in name):
            ours = f"{peer.partition(':')[0]}: infeed"
            print_ratio(
                f"First epoch, over {peer}",
                median(results, ours, FIRST) / median(results, peer, FIRST),
            )
        harness.in_fresh_process(partial(print_memory, flac))


if __name__ == "__main__":
    main()
