"""From a user's transforms, of infeed, torchaudio or transformers, to infeed's own."""

import dataclasses
import math
import sys
from typing import Any

from infeed._core.errors import ConfigError
from infeed._core.log import logger
from infeed.audio._base import AudioTransform
from infeed.audio._log_mel import LogMel
from infeed.audio._transforms import Gain, Normalize, SpecAugment, SpeedPerturb
from infeed.transforms._libraries import derives_from, name_in


def _refusal(item: Any, what: str = "") -> ConfigError:
    return ConfigError(
        f"infeed cannot run {getattr(item, '__name__', type(item).__name__)}{what} on audio. Use "
        "the transforms of infeed.audio, or apply it to the batch."
    )


def _window_shape(spectrogram: Any) -> str:
    torch = sys.modules["torch"]
    for name in ("hann", "hamming"):
        usual = getattr(torch, f"{name}_window")(spectrogram.win_length)
        if torch.allclose(spectrogram.window.cpu().float(), usual, atol=1e-6):
            return name
    raise _refusal(spectrogram, " with another window than Hann's or Hamming's")


def _of_spectrogram(item: Any) -> LogMel:
    edges = (
        {"reflect": "center", "constant": "center_zeros"}.get(item.pad_mode)
        if item.center
        else "valid"
    )
    if item.pad or item.power not in (1, 2) or not item.onesided or edges is None:
        raise _refusal(item, " with that pad, pad_mode, power or onesided")
    energy = item.n_fft if item.normalized == "frame_length" else float(item.window.pow(2).sum())
    return LogMel(
        n_fft=item.n_fft,
        window=item.win_length,
        hop=item.hop_length,
        edges=edges,
        input_scale=energy**-0.5 if item.normalized else 1,
        window_shape=_window_shape(item),
        power=int(item.power),
        bins=None,
        log="none",
    )


def _with_mels(spectrogram: LogMel, item: Any) -> LogMel:
    return dataclasses.replace(
        spectrogram,
        bins=item.n_mels,
        f_min=item.f_min,
        f_max=item.f_max,
        mel_scale=item.mel_scale,
        by_area=item.norm == "slaney",
        sample_rate=item.sample_rate,
    )


def _in_decibels(spectrogram: LogMel, item: Any) -> LogMel:
    return dataclasses.replace(
        spectrogram,
        log="log10",
        floor=item.amin,
        dynamic_range=None if item.top_db is None else item.top_db / item.multiplier,
        scale=item.multiplier,
        offset=-item.multiplier * item.db_multiplier,
    )


def _of_mel_spectrogram(item: Any) -> LogMel:
    return _with_mels(_of_spectrogram(item.spectrogram), item.mel_scale)


def _of_mfcc(item: Any) -> LogMel:
    if item.log_mels or item.norm != "ortho":
        raise _refusal(item, " with log_mels, or without norm='ortho',")
    mels = _in_decibels(_of_mel_spectrogram(item.MelSpectrogram), item.amplitude_to_DB)
    return dataclasses.replace(mels, cepstra=item.n_mfcc)


def _of_vol(item: Any) -> Gain:
    per_decade = 20 if item.gain_type == "amplitude" else 10
    db = item.gain if item.gain_type == "db" else per_decade * math.log10(max(item.gain, 1e-10))
    return Gain(db, clamp=True)


def _of_spec_augment(item: Any) -> SpecAugment:
    masks = (item.n_freq_masks, item.freq_mask_param, item.n_time_masks, item.time_mask_param)
    return SpecAugment(*masks, time_share=item.p, value=0 if item.zero_masking else None)


_TORCHAUDIO: dict[str | None, Any] = {
    "Spectrogram": _of_spectrogram,
    "MelSpectrogram": _of_mel_spectrogram,
    "MFCC": _of_mfcc,
    "FrequencyMasking": lambda item: SpecAugment(1, item.mask_param, 0, value=0),
    "TimeMasking": lambda item: SpecAugment(0, 0, 1, item.mask_param, item.p, value=0),
    "SpecAugment": _of_spec_augment,
    "Speed": lambda item: SpeedPerturb([item.factor]),
    "SpeedPerturbation": lambda item: SpeedPerturb([own.factor for own in item.speeders]),
    "Vol": _of_vol,
}


class Chain:
    def __init__(self, sample_rate: int, seconds: float) -> None:
        self._seconds = seconds
        self.steps: list[AudioTransform] = []
        self.source_rate: int | None = None  # That a Resample tells of.
        self._sample_rate = sample_rate

    def add(self, item: Any) -> "Chain":
        if isinstance(item, list | tuple) or (
            name_in("torch.nn", item) and hasattr(item, "__iter__")
        ):
            for one in item:
                self.add(one)
        elif isinstance(item, AudioTransform):
            self.steps.append(item)
        elif derives_from("transformers", "ProcessorMixin", item):
            self.add(getattr(item, "feature_extractor", item.__class__))
        elif name_in("transformers", item) in (
            "WhisperFeatureExtractor",
            "Wav2Vec2FeatureExtractor",
        ):
            self._add_extractor(item)
        else:
            self._add_torchaudio(item, name_in("torchaudio", item))
        return self

    def _check_rate(self, item: Any, rate: int) -> None:
        if rate != self._sample_rate:
            raise ConfigError(
                f"{type(item).__name__} is meant for {rate} Hz, but the field has "
                f"{self._sample_rate}. Pass Audio(sample_rate={rate}), which resamples."
            )

    def _add_extractor(self, item: Any) -> None:
        self._check_rate(item, item.sampling_rate)
        if item.padding_value or item.padding_side != "right" or getattr(item, "dither", 0):
            raise _refusal(item, " with that padding or dither")
        if type(item).__name__ == "WhisperFeatureExtractor":
            if self._seconds != item.chunk_length:
                logger.warning(
                    "Whisper's models take seconds=%s, but the field has %s.",
                    item.chunk_length,
                    self._seconds,
                )
            self.steps.append(
                LogMel.whisper(
                    item.feature_size,
                    n_fft=item.n_fft,
                    hop=item.hop_length,
                    f_max=8000,
                    sample_rate=item.sampling_rate,
                )
            )
        elif item.do_normalize:
            self.steps.append(Normalize())

    def _add_torchaudio(self, item: Any, name: str | None) -> None:
        last = self.steps[-1] if self.steps else None
        linear = last if isinstance(last, LogMel) and last.log == "none" else None
        if name in _TORCHAUDIO:
            self.steps.append(_TORCHAUDIO[name](item))
        elif name == "Resample" and last is None:
            self._check_rate(item, item.new_freq)
            self.source_rate = int(item.orig_freq)
        elif name == "MelScale" and linear is not None and linear.bins is None:
            self.steps[-1] = _with_mels(linear, item)
        elif name == "AmplitudeToDB" and linear is not None:
            self.steps[-1] = _in_decibels(linear, item)
        else:
            raise _refusal(
                item, " at that place" * (name in ("Resample", "MelScale", "AmplitudeToDB"))
            )
