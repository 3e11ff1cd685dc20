"""Whole augmentation recipes, in later epochs: infeed beside torchvision v2.

Both get the same torchvision objects. The peer runs on Pillow images and on uint8 tensors, each
with as many workers as cores and with one more, and its best run counts.
"""

from functools import partial

import numpy as np
import torch
from PIL import Image
from torchvision.datasets import ImageFolder
from torchvision.io import decode_image
from torchvision.transforms import InterpolationMode, v2

import harness
import infeed
import photos
import torch_peer
from harness import CORES, median, print_ratio, rate

BILINEAR, BICUBIC = InterpolationMode.BILINEAR, InterpolationMode.BICUBIC
CROP, FLIP = v2.RandomResizedCrop(224), v2.RandomHorizontalFlip()
NORMALIZE = [
    v2.ToImage(),
    v2.ToDtype(torch.float32, scale=True),
    v2.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
]
MIX = v2.RandomChoice([v2.MixUp(alpha=0.2, num_classes=1000), v2.CutMix(num_classes=1000)])
JITTER = v2.RandomApply([v2.ColorJitter(0.4, 0.4, 0.4, 0.1)], 0.8)
BLUR = v2.RandomApply([v2.GaussianBlur(23)], 0.5)

RECIPES = {
    "resnet": [
        CROP,
        FLIP,
        v2.TrivialAugmentWide(interpolation=BILINEAR),
        *NORMALIZE,
        v2.RandomErasing(0.1),
    ],
    "deit": [
        v2.RandomResizedCrop(224, interpolation=BICUBIC),
        FLIP,
        v2.RandAugment(interpolation=BICUBIC),
        *NORMALIZE,
    ],
    "two-views": [CROP, FLIP, JITTER, v2.RandomGrayscale(0.2), BLUR, v2.ToImage()],
    "evaluation": [v2.Resize(256), v2.CenterCrop(224), v2.ToImage()],
    "12MP-evaluation": [v2.Resize(256), v2.CenterCrop(224), v2.ToImage()],
    "12MP-crop": [CROP, FLIP, v2.ToImage()],
    "32x32": [v2.RandomCrop(32, padding=4), FLIP, v2.ToImage()],
}
RATE = "images/s"


def batch_size_of(name):
    return 4 if name.startswith("12MP") else 256 if name == "32x32" else 32


def small_arrays():
    rng = np.random.default_rng(0)
    return rng.integers(0, 256, (50_000, 32, 32, 3), np.uint8), rng.integers(0, 10, 50_000)


class Arrays:
    def __init__(self, transform, tensors):
        self.images, self.labels = small_arrays()
        self.transform = transform
        self.open = (
            (lambda array: torch.from_numpy(array).permute(2, 0, 1)) if tensors else Image.fromarray
        )

    def __len__(self):
        return len(self.labels)

    def __getitem__(self, index):
        return self.transform(self.open(self.images[index])), self.labels[index]


def run_torch(name, folder, workers, tensors):
    once = v2.Compose(RECIPES[name])
    transform = (lambda image: (once(image), once(image))) if name == "two-views" else once
    if name == "32x32":
        dataset = Arrays(transform, tensors)
    else:
        dataset = ImageFolder(
            folder, transform, **{"loader": partial(decode_image, mode="RGB")} if tensors else {}
        )
    collate = (
        (lambda rows: MIX(*torch.utils.data.default_collate(rows))) if name == "resnet" else None
    )
    return {RATE: torch_peer.steady_rate(dataset, batch_size_of(name), workers, collate)}


def run_infeed(name, folder):
    source = (
        dict(zip(("image", "label"), small_arrays(), strict=True)) if name == "32x32" else folder
    )
    images = [infeed.Image("image", RECIPES[name], layout="NCHW")] * (
        2 if name == "two-views" else 1
    )
    options = {
        "batch_size": batch_size_of(name),
        "shuffle": True,
        "mix": MIX if name == "resnet" else None,
    }
    with infeed.Loader(infeed.open(source), (*images, infeed.Label()), **options) as loader:
        rate(loader)
        return {RATE: rate(loader, 3)}


def make_large_photos(folder):
    files = sorted(folder.glob("*/*"))
    (large := folder.with_name("large") / "all").mkdir(parents=True)
    for number in range(48):
        photos.tiled(files, (4000, 3000), number).save(large / f"{number}.jpg", quality=92)


def main():
    arguments = harness.parse_arguments(__doc__, RECIPES)
    harness.describe_machine("torch", "torchvision", "pillow")
    with harness.photo_folder(arguments) as folder:
        if any(name.startswith("12MP") for name in arguments.only):
            make_large_photos(folder)
        for name in arguments.only:
            source = folder.with_name("large") if name.startswith("12MP") else folder
            peers = {
                f"torch, {kind}, {workers} workers": partial(
                    run_torch, name, source, workers, kind == "tensors"
                )
                for kind in ("Pillow", "tensors")[: 1 if name == "deit" else 2]  # No bicubic warps.
                for workers in (CORES, CORES + 1)
            }
            results = harness.race(
                peers | {"infeed": partial(run_infeed, name, source)}, arguments.rounds
            )
            harness.print_table(results)
            best = max(median(results, peer, RATE) for peer in peers)
            print_ratio(
                f"{name}, over torchvision at its best", median(results, "infeed", RATE) / best
            )


if __name__ == "__main__":
    main()
