"""Compares infeed's images with those of another library's transform."""

import random

import numpy as np
import torch
from scipy import stats

import infeed
import photos
from infeed.transforms import _base, _lambdas
from support import psnr, views

PHOTO = photos.bundled()["astronaut"].resize((101, 75))
SMALL = photos.bundled()["coffee"].resize((40, 30))
MOMENTS = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def seed_all():
    random.seed(0)
    np.random.seed(0)
    torch.manual_seed(0)


def as_pixels(image):
    return image.numpy().transpose(1, 2, 0) if torch.is_tensor(image) else np.asarray(image)


def native_views(picture, transform, count=1, **options):
    assert not _base.contains(infeed.Image("image", transform).transforms, _lambdas.InPython)
    return views(picture, transform, count, **options)


def assert_close(ours, theirs, least=40):
    """Normalized images count in their own levels."""
    theirs = as_pixels(theirs)
    unit = 1 if theirs.dtype == np.uint8 else 255 / np.ptp(theirs)
    assert ours.dtype == theirs.dtype
    assert psnr(ours * float(unit), theirs * float(unit)) >= least


def assert_each_is_one_of(ours, theirs, least=40):
    """For a transform with a few outcomes, all of which both have drawn."""
    scores = np.array([[psnr(one, as_pixels(other)) for other in theirs] for one in ours])
    assert min(scores.max(0).min(), scores.max(1).min()) >= least


def features(images):
    """Numbers that tell of each image's colours, sharpness and placement."""
    images = np.stack(list(map(as_pixels, images))).astype(float)
    down, across = (np.linspace(-1, 1, side) for side in images.shape[1:3])
    grey = images.mean(3)
    return [
        *images.mean((1, 2)).T,
        images.std((1, 2, 3)),
        np.abs(np.diff(grey, axis=2)).mean((1, 2)),
        (grey * down[:, None]).mean((1, 2)),
        (grey * across).mean((1, 2)),
        (grey * down[:, None] * across).mean((1, 2)),
    ]


def assert_same_distribution(ours, theirs, rounding=0.4):
    """Of lists of features. The noise hides the roundings, where a value has a mass of its own."""
    rng = np.random.default_rng(0)
    for number, samples in enumerate(zip(ours, theirs, strict=True)):
        one, other = (own + rng.normal(0, 3 * rounding, len(own)) for own in samples)
        assert stats.ks_2samp(one, other).pvalue > 1e-4, number


def assert_draws_alike(transform, call=None, count=1000, picture=SMALL, rounding=0.4):
    seed_all()
    theirs = [(call or transform)(picture) for _ in range(count)]
    ours = native_views(picture, transform, count)
    assert_same_distribution(features(ours), features(theirs), rounding)
