"""Makes large corpora of speech out of a few clips, by joining and varying them.

As a program: clips.py LJSPEECH FOLDER COUNT, for a folder in LJSpeech's layout.
"""

import json
import os
import sys
from pathlib import Path

import numpy as np
import soundfile
import soxr

KINDS = {"flac": ("FLAC", None), "mp3": ("MP3", None), "opus": ("OGG", "OPUS")}


def speech_in(folder: Path | None, rate: int) -> np.ndarray:
    """Without a folder it is a gliding tone in noise, which compresses about as speech does."""
    if folder is None:
        time = np.arange(60 * rate) / rate
        phase = 2 * np.pi * np.cumsum(150 + 50 * np.sin(5 * time)) / rate
        tone = sum(np.sin(k * phase) / k for k in range(1, 12)) * (1.2 + np.sin(9 * time))
        return 0.05 * tone + np.random.default_rng(0).normal(0, 0.003, len(time))
    paths = sorted(path for path in folder.rglob("*") if path.suffix in (".flac", ".wav"))
    if not paths:
        raise SystemExit(f"{folder} has no .flac or .wav files. Give a folder of speech.")
    parts = (soundfile.read(path, dtype="float32", always_2d=True) for path in paths[:200])
    return np.concatenate([soxr.resample(samples[:, 0], own, rate) for samples, own in parts])


def make(source: Path | None, folder: Path, hours: float, format: str, rate: int) -> Path:
    """Gives NeMo's manifest of clips of 1 to 30 seconds. Lossy ones repeat after the first 100."""
    speech, rng = speech_in(source, rate), np.random.default_rng(0)
    folder.mkdir(parents=True)
    durations: list[float] = []
    while sum(durations) < hours * 3600:
        number = len(durations)
        path = folder / f"{number}.{format}"
        if format != "flac" and number >= 100:  # Encoding them takes long.
            os.link(folder / f"{number % 100}.{format}", path)
            durations.append(durations[number % 100])
            continue
        places = rng.integers(len(speech)) + np.arange(int(rng.uniform(1, 30) * rate))
        container, subtype = KINDS[format]
        clip = speech.take(places, mode="wrap") * rng.uniform(0.5, 1)
        soundfile.write(path, clip, rate, subtype, format=container)
        durations.append(len(clip) / rate)
    lines = (
        json.dumps({"audio_filepath": f"{number}.{format}", "duration": duration})
        for number, duration in enumerate(durations)
    )
    (manifest := folder / "manifest.json").write_text("\n".join(lines))
    return manifest


def enlarge_ljspeech(source: Path, folder: Path, count: int, variants: int = 256) -> Path:
    """Its clips at other speeds and volumes. Past those variants, the files are hard links."""
    rng = np.random.default_rng(0)
    listed = [line.split("|", 1) for line in (source / "metadata.csv").read_text().splitlines()]
    (wavs := folder / "wavs").mkdir(parents=True)
    lines = []
    for number in range(count):
        name, texts = listed[number % variants % len(listed)]
        lines.append(f"{number}|{texts}\n")
        if number >= variants:
            os.link(wavs / f"{number % variants}.wav", wavs / f"{number}.wav")
            continue
        samples, rate = soundfile.read(source / "wavs" / f"{name}.wav")
        varied = soxr.resample(samples, rate * rng.uniform(1, 1.4), rate) * rng.uniform(0.5, 0.9)
        soundfile.write(wavs / f"{number}.wav", varied, rate)
    (folder / "metadata.csv").write_text("".join(lines))
    return folder


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    enlarge_ljspeech(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
