"""Makes a large corpus of speech out of a few clips, by joining and varying them."""

import json
from pathlib import Path

import numpy as np
import soundfile
import soxr

SUBTYPES = {
    "flac": ("FLAC", None),
    "wav": ("WAV", None),
    "mp3": ("MP3", None),
    "opus": ("OGG", "OPUS"),
}


def speech_in(folder: Path, rate: int) -> np.ndarray:
    paths = sorted(path for path in folder.rglob("*") if path.suffix in (".flac", ".wav"))
    if not paths:
        raise SystemExit(f"{folder} has no .flac or .wav files. Give a folder of speech.")
    parts = (soundfile.read(path, dtype="float32", always_2d=True) for path in paths[:200])
    return np.concatenate([soxr.resample(samples[:, 0], own, rate) for samples, own in parts])


def make(
    source: Path,
    folder: Path,
    hours: float,
    format: str = "flac",
    rate: int = 16000,
    seconds: tuple[float, float] = (1, 30),
) -> Path:
    """Gives NeMo's manifest of them. Their lengths are spread evenly."""
    speech, rng = speech_in(source, rate), np.random.default_rng(0)
    (folder / "wavs").mkdir(parents=True)
    lines, left = [], hours * 3600
    while left > 0:
        length = int(rng.uniform(*seconds) * rate)
        start = rng.integers(len(speech))
        clip = speech.take(np.arange(start, start + length), mode="wrap") * rng.uniform(0.5, 1)
        name = f"wavs/{len(lines):06}.{format}"
        container, subtype = SUBTYPES[format]
        soundfile.write(folder / name, clip, rate, subtype, format=container)
        lines.append(json.dumps({"audio_filepath": name, "duration": length / rate, "text": "so"}))
        left -= length / rate
    (manifest := folder / "manifest.json").write_text("\n".join(lines))
    return manifest
