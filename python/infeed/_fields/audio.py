import dataclasses
import os
from typing import Any

from infeed import _native
from infeed._core import arguments
from infeed._fields.base import ColumnField, native_dtype
from infeed.audio._chain import Chain


@dataclasses.dataclass(frozen=True)
class Audio(ColumnField):
    """A clip as mono float32 `[batch, samples]`, resampled and padded with silence to `seconds`.

    It reads WAV, FLAC, MP3, Ogg Vorbis, Opus, AIFF and SPHERE, and with PyAV also AAC, from encoded
    bytes or from file names under `root`. It also takes arrays.

    Args:
        transforms: Those of `infeed.audio` or of torchaudio, or the feature extractor of Whisper or
            wav2vec2. With a spectrogram among them, the field gives that.
        overlong: What becomes of a longer clip: "raise", "skip", "truncate" or "random_crop".
        like: The key of another `Audio` field, whose stretch and speed this one takes.
        dtype: float32, float16 or bfloat16.
        suffix: Such as ".wav", is added to the names that lack it.
        source_rate: Of bare arrays. By default they are taken to be at `sample_rate`.
        max_bytes: A larger file is refused before it is read.
    """

    column: str | int = "audio"
    transforms: Any = ()
    _: dataclasses.KW_ONLY
    sample_rate: int
    seconds: float
    overlong: str = "raise"
    like: str | int | None = None
    root: str | os.PathLike[str] | None = None
    dtype: Any = None
    suffix: str = ""
    source_rate: int | None = None
    max_bytes: int = _native.audio.MAX_BYTES

    def __post_init__(self) -> None:
        chain = Chain(self.sample_rate, self.seconds).add(
            () if self.transforms is None else self.transforms
        )
        object.__setattr__(self, "transforms", tuple(chain.steps))
        if self.source_rate is None:
            object.__setattr__(self, "source_rate", chain.source_rate)
        super().__post_init__()

    def _columns(self) -> list[str]:
        return [arguments.column("Audio's first argument, the column,", self.column)]

    def _to_native(self) -> Any:
        return _native.audio.Audio(
            *self._columns(),
            [step._to_native() for step in self.transforms],
            arguments.integer("sample_rate", self.sample_rate, bits=32),
            arguments.real("seconds", self.seconds),
            arguments.choice("overlong", self.overlong, _native.audio.Overlong),
            None if self.like is None else arguments.column("Audio's like", self.like),
            None if self.root is None else arguments.path("root", self.root),
            native_dtype("float32" if self.dtype is None else self.dtype),
            arguments.text("suffix", self.suffix),
            arguments.optional_integer("source_rate", self.source_rate, bits=32),
            arguments.integer("max_bytes", self.max_bytes),
        )
