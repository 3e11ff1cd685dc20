"""timm's, DINO's, a detector's and albumentations' recipes, in later epochs, beside each library.

Both sides make the same batches, of float32 unless the name says otherwise. A peer runs in torch's
DataLoader, in each of its usual set-ups, with as many workers as cores and with one more, and its
best run counts.
"""

import os

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"

import random
from functools import partial

import albumentations as A
import cv2
import numpy as np
import torch
from albumentations.pytorch import ToTensorV2
from PIL import Image, ImageFilter
from timm.data import Mixup, create_transform
from torch.utils.data import default_collate
from torchvision import transforms as v1
from torchvision import tv_tensors
from torchvision.io import decode_image
from torchvision.transforms import v2

import harness
import infeed
import torch_peer
from harness import CORES, median, print_ratio, rate

RATE = "images/s"
MOMENTS = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
TO_FLOATS = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]
RECIPES = ("deit", "dino", "detection", "albumentations", "read_image", "read_image-uint8")
READERS = {
    "Pillow": lambda path: Image.open(path).convert("RGB"),
    "tensors": lambda path: decode_image(str(path), mode="RGB"),
    "OpenCV": lambda path: cv2.imread(
        str(path), cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION
    ),
}

DEIT = create_transform(
    224,
    is_training=True,
    auto_augment="rand-m9-mstd0.5-inc1",
    interpolation="bicubic",
    re_prob=0.25,
    re_mode="pixel",
)
MIXUP = Mixup(mixup_alpha=0.8, cutmix_alpha=1.0)
DETECTION = v2.Compose(
    [
        v2.ScaleJitter((640, 640)),
        v2.RandomCrop(640, pad_if_needed=True),
        v2.RandomHorizontalFlip(),
        v2.SanitizeBoundingBoxes(),
        *TO_FLOATS,
    ]
)
KAGGLE = A.Compose(
    [
        A.RandomResizedCrop((256, 256)),
        A.Transpose(),
        A.HorizontalFlip(),
        A.VerticalFlip(),
        A.Affine((0.9, 1.1), (-0.0625, 0.0625), rotate=(-45, 45)),
        A.HueSaturationValue(),
        A.RandomBrightnessContrast(),
        A.CoarseDropout(),
        A.Normalize(),
        ToTensorV2(),
    ]
)
RESNET = v1.Compose(
    [v1.RandomResizedCrop(224), v1.RandomHorizontalFlip(), v1.ToTensor(), v1.Normalize(*MOMENTS)]
)
RESNET_BYTES = v1.Compose([*RESNET.transforms[:2], v1.PILToTensor()])


def batch_size_of(name):
    return {"dino": 16, "detection": 4}.get(name, 32)


def pillow_blur(image):
    """DINO's own, which is quicker on Pillow images than torchvision's."""
    return image.filter(ImageFilter.GaussianBlur(random.uniform(0.1, 2)))


def dino_chains(blur):
    def view(size, scale, blurs, solarizes=0.0):
        return v2.Compose(
            [
                v2.RandomResizedCrop(size, scale, interpolation=v2.InterpolationMode.BICUBIC),
                v2.RandomHorizontalFlip(),
                v2.RandomApply([v2.ColorJitter(0.4, 0.4, 0.2, 0.1)], 0.8),
                v2.RandomGrayscale(0.2),
                v2.RandomApply([blur], blurs),
                v2.RandomSolarize(128, solarizes),
                *TO_FLOATS,
                v2.Normalize(*MOMENTS),
            ]
        )

    return [
        view(224, (0.4, 1), 1),
        view(224, (0.4, 1), 0.1, 0.2),
        *[view(96, (0.05, 0.4), 0.5)] * 8,
    ]


def boxes_of(number):
    """Seven, as many as a photo of COCO has, in fractions."""
    corners = np.random.default_rng(number).uniform(0, 0.6, (7, 2))
    return np.hstack([corners, corners + 0.3]).astype(np.float32)


class Photos:
    def __init__(self, folder, make):
        self.paths, self.make = [str(path) for path in sorted(folder.glob("*/*"))], make

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        return self.make(self.paths[index]), index % 1000


FRACTIONS = boxes_of(0)


def detected(image):
    height, width = v2.functional.get_size(image)
    boxes = tv_tensors.BoundingBoxes(
        FRACTIONS * np.float32([width, height] * 2), format="XYXY", canvas_size=(height, width)
    )
    return DETECTION(image, {"boxes": boxes, "labels": torch.arange(7)})


def collate_detections(rows):
    return torch.stack([image for (image, _), _ in rows]), [target for (_, target), _ in rows]


def run_peer(name, folder, reader, workers):
    cv2.setNumThreads(0)
    chains = dino_chains(pillow_blur if reader == "Pillow" else v2.GaussianBlur(9))
    transform, collate = {
        "deit": (DEIT, lambda rows: MIXUP(*default_collate(rows))),
        "dino": (lambda image: [chain(image) for chain in chains], None),
        "detection": (detected, collate_detections),
        "albumentations": (lambda image: KAGGLE(image=image)["image"], None),
        "read_image": (RESNET, None),
        "read_image-uint8": (RESNET_BYTES, None),
    }[name]
    dataset = Photos(folder, lambda path: transform(READERS[reader](path)))
    return {RATE: torch_peer.steady_rate(dataset, batch_size_of(name), workers, collate)}


def run_read_image(name, folder, workers):
    chain = RESNET if name == "read_image" else RESNET_BYTES
    dataset = Photos(folder, lambda path: infeed.read_image(path, chain))
    for path in dataset.paths:
        infeed.read_image(path, chain)
    return {RATE: torch_peer.steady_rate(dataset, batch_size_of(name), workers)}


def run_ready_made(name, folder):
    """What torch's DataLoader can carry at all."""
    ready = torch.zeros(3, 224, 224, dtype=torch.float32 if name == "read_image" else torch.uint8)
    return {
        RATE: torch_peer.steady_rate(Photos(folder, lambda _: ready), batch_size_of(name), CORES)
    }


def loader_of(name, folder, **options):
    data = infeed.open(folder)
    image = partial(infeed.Image, "image", layout="NCHW", exif=False)
    if name == "detection":
        data = data.with_column("boxes", np.stack([boxes_of(n) for n in range(len(data))]))
        fields = {"image": image(DETECTION), **infeed.Boxes(labels=None, source_normalized=True)}
    elif name == "dino":
        fields = infeed.Views("image", dino_chains(v2.GaussianBlur(9)), layout="NCHW", exif=False)
    else:
        fields = image(DEIT if name == "deit" else KAGGLE)
    mix = MIXUP if name == "deit" else None
    return infeed.Loader(
        data,
        (fields, infeed.Label()),
        batch_size=batch_size_of(name),
        shuffle=True,
        mix=mix,
        **options,
    )


def run_infeed(name, folder):
    with loader_of(name, folder) as loader:
        rate(loader)
        return {RATE: rate(loader, 3)}


def microseconds_a_photo(loader):
    """Of CPU time, in a later epoch."""
    with loader:
        rate(loader)
        start = harness.cpu_seconds()
        rows = sum(len(batch[-1]) for batch in loader)
        return {"µs of CPU": 1e6 * (harness.cpu_seconds() - start) / rows}


def cost_of(part, folder):
    if part == "one decoding":  # Both views are one pixel, and a second one makes it decode all.
        fields = infeed.Views("image", [[v2.CenterCrop(1)]] * 2, exif=False), infeed.Label()
        return microseconds_a_photo(
            infeed.Loader(infeed.open(folder), fields, batch_size=32, stage=False)
        )
    return microseconds_a_photo(loader_of("dino", folder, stage=part == "ten views, staged"))


def race_views(folder, rounds):
    parts = ("one decoding", "ten views, staged", "ten views, stage=False")
    results = harness.race({part: partial(cost_of, part, folder) for part in parts}, rounds)
    harness.print_table(results)
    decoding, transforms, both = (median(results, part, "µs of CPU") for part in parts)
    print_ratio(
        "ten views with stage=False, over a decoding and their transforms",
        both / (decoding + transforms),
    )


def race_recipe(name, folder, rounds):
    readers = {
        "dino": ["Pillow", "tensors"],
        "detection": ["Pillow", "tensors"],
        "albumentations": ["OpenCV"],
    }
    workers = (CORES, CORES + 1)
    peers = {
        f"{reader}, {count} workers": partial(run_peer, name, folder, reader, count)
        for reader in readers.get(name, ["Pillow"])
        for count in workers
    }
    ours = (
        {
            f"read_image, {count} workers": partial(run_read_image, name, folder, count)
            for count in workers
        }
        if name.startswith("read_image")
        else {"infeed": partial(run_infeed, name, folder)}
    )
    ceiling = (
        {"a ready-made tensor": partial(run_ready_made, name, folder)}
        if name.startswith("read_image")
        else {}
    )
    results = harness.race(peers | ours | ceiling, rounds)
    harness.print_table(results)
    best, own = (max(median(results, one, RATE) for one in side) for side in (peers, ours))
    print_ratio(f"{name}, over its library at its best", own / best)


def main():
    arguments = harness.parse_arguments(__doc__, [*RECIPES, "views"], files=3000)
    harness.describe_machine("torch", "torchvision", "timm", "albumentations", "pillow")
    with harness.photo_folder(arguments) as folder:
        for name in arguments.only:
            if name == "views":
                race_views(folder, arguments.rounds)
            else:
                race_recipe(name, folder, arguments.rounds)


if __name__ == "__main__":
    main()
