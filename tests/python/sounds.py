import io

import numpy as np
import soundfile

import infeed
from support import whole


def voice(seconds, rate=16000, seed=0):
    """A gliding tone with overtones and a little noise, in whole steps of 16 bits."""
    rng, time = np.random.default_rng(seed), np.arange(round(seconds * rate)) / rate
    phase = 2 * np.pi * np.cumsum(rng.uniform(100, 200) * (1 + 0.3 * np.sin(5 * time))) / rate
    tone = sum(np.sin(k * phase) / k for k in range(1, 12)) * (1.2 + np.sin(9 * time))
    return (2000 * tone + rng.normal(0, 100, len(time))).astype(np.int16) / np.float32(32768)


def encoded(samples, rate=16000, format="WAV", subtype=None):
    soundfile.write(file := io.BytesIO(), samples, rate, subtype, format=format)
    return file.getvalue()


def rows(clips, transforms=(), *, sample_rate=16000, seconds=2, count=1, **options):
    """Of each clip, as many times, and their real lengths."""
    field = infeed.Audio("audio", transforms, sample_rate=sample_rate, seconds=seconds, **options)
    data = infeed.open({"audio": list(clips)}).select(list(range(len(clips))) * count)
    return whole(data, (field, infeed.Length("audio")))


def decoded(clip, rate=16000, seconds=15, **options):
    [samples], [length] = rows([clip], sample_rate=rate, seconds=seconds, **options)
    assert not samples[length:].any()
    return samples[:length]


def padded(samples, length):
    return np.pad(samples, (0, length - len(samples)))
