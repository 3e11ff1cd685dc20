import dataclasses
from typing import Any

from infeed import _native
from infeed._core import arguments
from infeed.audio._base import AudioTransform


@dataclasses.dataclass(frozen=True, kw_only=True)
class LogMel(AudioTransform):
    """A spectrogram of `(bins, frames)`. The arguments are in the order of its steps.

    Args:
        n_fft: An even number. By default the first power of two that holds the window.
        window: In samples. By default `n_fft`, or without that 25 ms.
        hop: In samples. By default 10 ms.
        edges: "center" reflects the ends as torch does, and "center_zeros" pads them as librosa
            does. "valid" is torch's `center=False`, and "same" is HiFi-GAN's. "snip" and "no_snip"
            are Kaldi's two.
        drop_last: Leaves the last frame out.
        input_scale, remove_mean, preemphasis: Are applied to each frame's samples.
        window_shape: "hann", "hamming" or "povey".
        power: With 1 it takes the square root of the power spectrum plus `power_offset`.
        bins: With None, the FFT's own.
        f_min, f_max: In Hz. An `f_max` of zero or less counts from half the sample rate.
        mel_scale: "slaney", "htk" or "kaldi".
        by_area: Gives each filter the same area, rather than the same height.
        log: "ln", "log10" or "none". A value below `floor` is first raised to it.
        dynamic_range: Raises each value to the row's highest less this.
        scale, offset: Then each value is multiplied by the first, and the second is added.
        cepstra: Keeps so many terms of an orthonormal DCT, as MFCCs.
        time_first: Gives `(frames, bins)`.
        sample_rate: If it is given, a field of another rate is refused.
    """

    n_fft: int | None = None
    window: int | None = None
    hop: int | None = None
    edges: str = "center"
    drop_last: bool = False
    input_scale: float = 1
    remove_mean: bool = False
    preemphasis: float = 0
    window_shape: str = "hann"
    power: int = 2
    power_offset: float = 0
    bins: int | None = 80
    f_min: float = 0
    f_max: float = 0
    mel_scale: str = "slaney"
    by_area: bool = True
    log: str = "ln"
    floor: float = 1e-10
    dynamic_range: float | None = None
    scale: float = 1
    offset: float = 0
    cepstra: int | None = None
    time_first: bool = False
    sample_rate: int | None = None

    @classmethod
    def whisper(cls, bins: int = 80, **changes: Any) -> "LogMel":
        """Whisper's `(bins, frames)`, at 16 kHz. Its large-v3 models take 128 bins."""
        return cls._preset(_native.audio.whisper(arguments.integer("bins", bins, bits=32)), changes)

    @classmethod
    def kaldi(cls, bins: int = 80, **changes: Any) -> "LogMel":
        """Kaldi's fbank without dither, as `(frames, bins)`, at any rate."""
        return cls._preset(_native.audio.kaldi(arguments.integer("bins", bins, bits=32)), changes)

    @classmethod
    def hifigan(cls, **changes: Any) -> "LogMel":
        """HiFi-GAN's `(80, frames)`, with one frame for each 256 samples."""
        return cls._preset(_native.audio.hifigan(), changes)

    @classmethod
    def _preset(cls, members: tuple[Any, ...], changes: dict[str, Any]) -> "LogMel":
        names = [field.name for field in dataclasses.fields(LogMel)]
        values = [getattr(member, "name", member) for member in members]
        return cls(**dict(zip(names, values, strict=True)) | changes)
