"""torchvision's other filters, containers, colours, random sizes and several crops."""

import numpy as np
import pytest
import torch
import torchvision.transforms as v1
from hypothesis import given
from hypothesis import strategies as st
from torchvision.transforms import InterpolationMode, v2
from torchvision.transforms.v2 import functional as F

import infeed
import likeness
from infeed import transforms as T
from likeness import PHOTO, SMALL, assert_close, assert_draws_alike, native_views
from support import load_one, views

SIZES = st.tuples(st.integers(1, 200), st.integers(1, 200))
BILINEAR, BICUBIC = InterpolationMode.BILINEAR, InterpolationMode.BICUBIC


@given(SIZES)
def test_lanczos(size):
    resize = v2.Resize(size, InterpolationMode.LANCZOS)
    assert_close(native_views(PHOTO, [resize])[0], resize(PHOTO), 45)


@given(SIZES, st.sampled_from([BILINEAR, BICUBIC]))
def test_without_antialiasing_it_is_what_tensors_give(size, interpolation):
    resize = v2.Resize(size, interpolation, antialias=False)
    assert_close(native_views(PHOTO, [resize])[0], resize(F.to_image(PHOTO)), 45)


def test_a_jpeg_that_shrinks_a_lot_is_not_smoothed_without_antialiasing(large_photos):
    path = next(large_photos.glob("*/*"))
    resize = v2.Resize((24, 24), antialias=False)
    assert_close(load_one(path, [resize]), resize(F.to_image(load_one(path))))


@pytest.mark.parametrize(
    "transform",
    [
        v2.RandomSolarize(99, 1),
        v2.RandomPosterize(3, 1),
        v2.RandomInvert(1),
        v2.RandomEqualize(1),
        v2.RandomAutocontrast(1),
        v2.RandomAdjustSharpness(2.5, 1),
        v2.Grayscale(3),
        v2.Resize(None, max_size=50),
        v2.RandomResize(30, 31),
        v2.RandomShortestSize(60, 70),
        v2.RandomShortestSize([90]),
        v2.Compose([v2.ToImage(), v2.ToDtype(torch.float32, True), v2.RandomSolarize(0.4, 1)]),
        v2.Compose([v2.ScaleJitter((64, 32), (1.5, 1.5)), v2.CenterCrop(80)]),
    ],
    ids=lambda transform: type(transform).__name__,
)
def test_with_fixed_parameters(transform):
    if isinstance(transform, v2.RandomResize):
        transform = v2.Compose([transform, v2.CenterCrop(50)])
    assert_close(native_views(PHOTO, transform)[0], transform(PHOTO), 48)


@pytest.mark.parametrize(
    "transform",
    [
        *(v2.AutoAugment(policy) for policy in v2.AutoAugmentPolicy),
        v2.AugMix(),
        v2.AugMix(10, 1, 1, 0.3, all_ops=False, fill=200),
        v2.RandomPhotometricDistort(),
        v2.RandomChoice(
            [v2.RandomInvert(1), v2.Grayscale(3), v2.Compose([v2.Identity()])], [1, 3, 2]
        ),
        v1.RandomChoice([v1.RandomInvert(1), v1.RandomSolarize(50, 1)]),
        v2.RandomOrder([v2.RandomInvert(1), v2.RandomSolarize(99, 1), v2.RandomPosterize(1, 1)]),
        v2.Compose([v2.RandomResize(10, 50), v2.CenterCrop(40)]),
        v2.Compose([v2.RandomShortestSize([10, 25, 50], 45), v2.CenterCrop(40)]),
        v2.Compose([v2.ScaleJitter((50, 20)), v2.CenterCrop(40)]),
        v2.Compose([v2.RandomZoomOut((9, 200, 99), p=0.7), v2.Resize((30, 30))]),
    ],
    ids=lambda transform: type(transform).__name__,
)
def test_parameters_follow_torchvisions_distributions(transform):
    assert_draws_alike(transform, count=600)


@pytest.mark.parametrize(
    "steps",
    [
        [v2.GaussianNoise(0.02, 0.01)],
        [v2.GaussianNoise(0, 0.5, clip=False)],
        [v2.ToDtype(torch.float32, True), v2.GaussianNoise(-0.1, 0.3)],
    ],
)
def test_noise_has_torchvisions_distribution(steps):
    grey, chain = np.full((100, 100, 3), 120, np.uint8), v2.Compose([v2.ToImage(), *steps])
    likeness.seed_all()
    ours, theirs = native_views(grey, chain)[0], likeness.as_pixels(chain(grey))
    ours, theirs = (
        np.rint(own * (255 if own.dtype.kind == "f" else 1.0)) for own in (ours, theirs)
    )
    likeness.assert_same_distribution([ours.ravel()], [theirs.ravel()], rounding=0)
    for axis in range(3):  # Neighbours and channels are independent.
        assert abs(np.corrcoef(ours.ravel(), np.roll(ours, 1, axis).ravel())[0, 1]) < 0.03


@pytest.mark.parametrize("crop", [v2.FiveCrop((40, 52)), v2.TenCrop(50), v2.TenCrop(41, True)])
def test_five_and_ten_crops_are_stacked(crop):
    expected = np.stack(crop(PHOTO))
    assert np.array_equal(native_views(PHOTO, [crop])[0], expected)
    assert np.array_equal(infeed.read_image(encoded(PHOTO), crop), expected)


def encoded(picture):
    return picture._repr_png_()


def test_torchvisions_own_way_to_stack_ten_crops():
    normalize = v1.Normalize(*likeness.MOMENTS)
    chain = v1.Compose(
        [
            v1.TenCrop(50),
            v1.Lambda(lambda crops: torch.stack([v1.ToTensor()(crop) for crop in crops])),
            v1.Lambda(lambda crops: torch.stack([normalize(crop) for crop in crops])),
        ]
    )
    assert np.allclose(views(PHOTO, chain, layout="NCHW")[0], chain(PHOTO), atol=1e-5)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([T.ScaleJitter((9, 9))], "ScaleJitter gives images of random sizes"),
        (
            [T.RandomChoice([T.CenterCrop(8), T.CenterCrop(9)])],
            "RandomChoice gives images of random",
        ),
        ([T.RandomOrder([T.CenterCrop(8), T.Pad(1)])], "RandomOrder gives images of random"),
        ([T.RandomChoice([T.RandomInvert()], [1, 2])], "1 transforms and 2 weights"),
        ([T.RandomChoice([T.Normalize(0, 1), T.RandomInvert()])], "differ in their Normalize"),
        ([T.RandomRotation(9, "lanczos")], "Lanczos only resizes"),
        ([T.Resize((9, 9), "lanczos", antialias=False)], "needs antialias"),
        ([T.AutoAugment("mnist")], "'imagenet', 'cifar10' or 'svhn', not 'mnist'"),
        ([T.Grayscale()], "mode='L'"),
        ([T.RandomApply([T.FiveCrop(4)])], "cannot be inside"),
        ([T.RandomIoUCrop(), T.Resize((9, 9))], "Add a Boxes field"),
        ([T.RandomPosterize(9)], "bits must be from 0 to 8"),
    ],
)
def test_chains_that_cannot_work_are_refused(steps, message):
    with pytest.raises(infeed.ConfigError, match=message):
        views(SMALL, steps)
