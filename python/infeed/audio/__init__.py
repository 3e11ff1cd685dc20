"""The transforms of an `Audio` field. Their arguments are checked when a loader is built."""

from infeed.audio._log_mel import LogMel
from infeed.audio._transforms import AddNoise, Gain, Normalize, SpecAugment, SpeedPerturb

__all__ = ["AddNoise", "Gain", "LogMel", "Normalize", "SpecAugment", "SpeedPerturb"]
