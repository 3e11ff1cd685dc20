"""Decodes what no native library does, such as AAC. Native code calls it on a Python thread."""

import io
from typing import Any

import numpy as np

from infeed import _native
from infeed._core.errors import DataError

_SLACK_SECONDS = 0.25  # Of a stated duration, which may count the encoder's padding.


def decode(file: bytes, container: str) -> tuple[Any, int] | str | None:
    """Gives float32 of `(frames, channels)` and the rate, or why not, or None without PyAV."""
    try:
        import av
    except ModuleNotFoundError:
        return None
    try:
        # With its format named, no file can be a playlist that leads to others.
        with av.open(io.BytesIO(file), format=container, metadata_errors="ignore") as opened:
            if not opened.streams.audio:
                return "it has no sound"
            stream = opened.streams.audio[0]
            samples, rate = _decode_stream(opened.decode(stream), av.AudioResampler("fltp"))
            stated = float((stream.duration or 0) * (stream.time_base or 0))
            if container != "mp4":  # Only Matroska's is more than a guess.
                stated = (opened.duration or 0) / av.time_base * (container == "matroska")
    except av.FFmpegError as error:
        return f"it is cut off or damaged (FFmpeg says: {error.strerror})"
    except DataError as error:
        return str(error)
    if len(samples) / rate + _SLACK_SECONDS < stated:
        return f"it is cut off: it has {len(samples) / rate:g} of {stated:g} s"
    return samples, rate


def _decode_stream(frames: Any, to_floats: Any) -> tuple[Any, int]:
    parts, formats, count = [], set(), 0
    for frame in frames:
        formats.add((frame.sample_rate, frame.layout.nb_channels))
        if len(formats) > 1:
            raise DataError("its rate or its channels change in the middle")
        _native.audio.check_format(frame.sample_rate, frame.layout.nb_channels)
        _native.audio.check_length(count := count + frame.samples * frame.layout.nb_channels)
        parts += [converted.to_ndarray().T for converted in to_floats.resample(frame)]
    if not parts:
        raise DataError("it has no samples")
    return np.ascontiguousarray(np.concatenate(parts)), formats.pop()[0]
