"""The data sets beyond ImageFolder that the drop-in DataLoader runs natively."""

import random

import pytest
import torch
import torchvision.transforms as v1
from timm.data import ImageDataset, create_transform
from torch.utils.data import ConcatDataset, Subset
from torchvision.datasets import ImageFolder
from torchvision.transforms import v2

import infeed.torch
from infeed._core import structure
from support import psnr

SMALL = v1.Compose([v1.Resize((16, 16)), v1.ToTensor()])
FLIPPED = v2.Compose([v2.Resize((16, 16)), v2.RandomVerticalFlip(1), v1.ToTensor()])
CROP = v1.Compose([v1.CenterCrop(40)])


class MultiCrop:
    def __call__(self, image):
        return [FLIPPED(image), *(SMALL(CROP(image)) for _ in range(2))]


def compared(dataset):
    """Gives whether it ran natively."""
    ours, theirs = (
        kind(dataset, 16, shuffle=True, generator=torch.Generator().manual_seed(0))
        for kind in (infeed.torch.DataLoader, torch.utils.data.DataLoader)
    )
    for batch, expected in zip(ours, theirs, strict=True):
        assert structure.map_leaves(lambda own: own.dtype, batch) == structure.map_leaves(
            lambda own: own.dtype, expected
        )
        assert torch.equal(batch[1], expected[1])
        for image, other in zip(
            structure.leaves(batch[0]), structure.leaves(expected[0]), strict=True
        ):
            assert psnr(255 * image.numpy(), 255 * other.numpy()) >= 40
    return ours.stats() is not None


@pytest.mark.parametrize(
    "make",
    [
        lambda root: ImageDataset(
            str(root), transform=create_transform(32, mean=[0] * 3, std=[1] * 3)
        ),
        lambda root: ConcatDataset([ImageFolder(root, SMALL)] * 2),
        lambda root: Subset(
            ImageFolder(root, FLIPPED) + Subset(ImageFolder(root, SMALL), [9, -1, 3]), range(70, 99)
        ),
        lambda root: ImageFolder(root, MultiCrop()),
        lambda root: ImageFolder(root, lambda image: (SMALL(image), FLIPPED(image))),
    ],
)
def test_it_runs_natively(small_photos, make):
    assert compared(make(small_photos))


def shares_a_crop(image):
    crop = CROP(image)
    return [SMALL(crop), FLIPPED(crop)]


@pytest.mark.parametrize(
    ("transform", "advice"),
    [
        (shares_a_crop, "infeed.Views"),
        (lambda image: [SMALL(image), SMALL(v2.RandomInvert(1)(image))], "infeed.Views"),
        (lambda image: [SMALL(image) for _ in range(2 + (random.random() > 2))], "infeed.Views"),
        (
            v1.Compose([lambda image: image.rotate(180), SMALL]),
            "<lambda> runs in Python. Replace it",
        ),
    ],
)
def test_when_it_falls_back_it_says_what_to_change(small_photos, caplog, transform, advice):
    assert not compared(ImageFolder(small_photos, transform))
    assert advice in caplog.text


def test_a_class_of_ones_own_is_told_of_read_image(caplog):
    assert not compared([(torch.zeros(3), 1)] * 4)
    assert "call infeed.read_image(path, transform)" in caplog.text


class OwnChoice:
    def __init__(self):
        self.random = random.Random(0)

    def __call__(self, image):
        return [(SMALL if self.random.random() < 0.999 else FLIPPED)(image)]


class Schedule:
    def __init__(self):
        self.calls = 0

    def __call__(self, image):
        self.calls += 1
        return [(SMALL if self.calls < 999 else FLIPPED)(image)]


@pytest.mark.parametrize("kind", [OwnChoice, Schedule])
def test_views_that_are_chosen_anew_for_each_image_stay_in_python(small_photos, kind):
    assert infeed.torch.DataLoader(ImageFolder(small_photos, kind()), 16).stats() is None
