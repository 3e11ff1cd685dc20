"""For `Loader(mix=...)`."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from infeed import _native
from infeed._core import arguments
from infeed.transforms._base import Declared
from infeed.transforms._libraries import name_in


@dataclass(frozen=True)
class Mix(Declared):
    alpha: float = 1.0
    num_classes: int | None = None
    label_smoothing: float = 0.0
    p: float = 1.0
    weight: float = 1.0

    def _to_native(self) -> Any:
        return _native.make_mix(self._native_name(), self._read)


class MixUp(Mix):
    """Blends two rows. Each keeps a share of itself that is drawn from Beta(alpha, alpha).

    `num_classes` is by default the number of the Label's or the data set's classes. Among several
    methods, a pair of rows draws one by their `weight`, and is then mixed with the probability `p`.
    """


@dataclass(frozen=True)
class CutMix(Mix):
    """Like `MixUp`, but the two rows swap a box.

    `sides` draws the box's sides from these shares of the image's, in place of `alpha`. Without
    `corrects_share`, the labels do not allow for the part of the box that is outside the image.
    """

    sides: Sequence[float] | None = None
    corrects_share: bool = True


def is_mix(item: Any) -> bool:
    return (
        isinstance(item, Mix)
        or name_in("torchvision", item) in ("MixUp", "CutMix")
        or name_in("timm", item) in ("Mixup", "FastCollateMixup")
    )


def mixes(given: Any) -> list[Mix]:
    """From infeed's, torchvision's or timm's objects."""
    if name_in("torchvision", given) == "RandomChoice":
        weights = given.p or [1] * len(given.transforms)
        return [
            dataclasses.replace(mix, weight=mix.weight * weight / max(weights))
            for item, weight in zip(given.transforms, weights, strict=True)
            for mix in mixes(item)
        ]
    if name_in("torchvision", given) == "RandomApply" and len(given.transforms) == 1:
        return [dataclasses.replace(mix, p=mix.p * given.p) for mix in mixes(given.transforms[0])]
    if given is None or isinstance(given, list | tuple):
        return [mix for item in given or () for mix in mixes(item)]
    if not is_mix(given):
        raise arguments.refuse("mix", "a MixUp, a CutMix, or a list to choose from", given)
    if isinstance(given, Mix):
        return [given]
    if name_in("timm", given):
        return _from_timm(given)
    return [(MixUp if type(given).__name__ == "MixUp" else CutMix)(given.alpha, given.num_classes)]


def _from_timm(mixup: Any) -> list[Mix]:
    shared = (mixup.num_classes, mixup.label_smoothing, mixup.mix_prob * mixup.mixup_enabled)
    blends, cuts = mixup.mixup_alpha > 0, mixup.cutmix_alpha > 0
    if not blends and not cuts:
        raise arguments.refuse("One of Mixup's alphas", "positive", mixup.mixup_alpha)
    cut_share = mixup.switch_prob if blends and cuts else float(cuts)
    methods = [
        MixUp(mixup.mixup_alpha, *shared, 1 - cut_share),
        CutMix(mixup.cutmix_alpha, *shared, cut_share, mixup.cutmix_minmax, mixup.correct_lam),
    ]
    return [method for method in methods if method.weight > 0]
