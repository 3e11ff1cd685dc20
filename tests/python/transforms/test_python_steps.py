"""Transforms that infeed does not know run in Python, between the native ones."""

import logging
import random
import re

import albumentations as A
import numpy as np
import pytest
import torch
import torchvision.transforms as v1
from PIL import Image, ImageFilter
from torchvision import tv_tensors
from torchvision.transforms import InterpolationMode, v2

import infeed
from infeed import transforms as T
from likeness import MOMENTS, PHOTO, assert_close
from support import digests, make_loader, views, whole


class Median:
    def __call__(self, image):
        assert isinstance(image, Image.Image)
        return image.filter(ImageFilter.MedianFilter())


class OwnFlip(v2.RandomHorizontalFlip):
    def transform(self, given, parameters):
        return v2.functional.vertical_flip(given)


def to_floats(image):
    return torch.from_numpy(np.array(image)).permute(2, 0, 1) / 99


CHAINS = {
    "pillow": [v2.Resize(40), Median(), v2.CenterCrop(32), v1.ToTensor(), v2.Normalize(*MOMENTS)],
    "subclass": [OwnFlip(1), v2.CenterCrop(32)],
    "box filter": [v2.Resize((20, 20), InterpolationMode.BOX)],
    "bytes": [v2.ToImage(), v1.Lambda(lambda image: image.flip(0)[:, 9:]), v2.CenterCrop(32)],
    "array": [np.array, lambda pixels: pixels[::2], v2.ToImage(), v2.CenterCrop(30)],
    "nested": [v2.RandomApply([v2.RandomChoice([Median()]), v2.RandomInvert(1)], 1)],
    "floats": [
        v1.ToTensor(),
        lambda image: image * 3 - 1,
        v2.Normalize(*MOMENTS),
        v2.CenterCrop(9),
    ],
    "normalized": [v1.ToTensor(), v2.Normalize(*MOMENTS), v2.RandomApply([torch.tanh], 1)],
    "hsv": [lambda image: image.convert("HSV"), v2.CenterCrop(32), v1.ToTensor()],
    "and back": [lambda image: image.convert("YCbCr"), lambda image: image.convert("RGB")],
    "makes floats": [v2.CenterCrop(32), to_floats, v2.Normalize(*MOMENTS)],
}


@pytest.mark.parametrize("name", CHAINS)
def test_it_gives_what_the_library_gives(name):
    chain = v2.Compose(CHAINS[name])
    assert_close(views(PHOTO, chain)[0], chain(PHOTO), 48)


def test_floats_from_python_take_the_fields_type_and_layout():
    steps = [v1.ToTensor(), torch.sqrt, T.Normalize(*MOMENTS)]
    expected = v2.Normalize(*MOMENTS)(v1.ToTensor()(PHOTO).sqrt())
    [ours] = views(PHOTO, steps, dtype="float16", layout="NCHW")
    assert ours.dtype == np.float16
    assert np.allclose(ours, expected, atol=2e-3)
    with pytest.raises(infeed.ConfigError, match=r"sqrt works on floats.*Put CenterCrop before it"):
        infeed.Image("image", [*steps, T.CenterCrop(9)])


def test_one_line_names_the_slow_step_and_its_cost(small_photos, caplog):
    caplog.set_level(logging.WARNING, "infeed")
    fields = {"image": infeed.Image("image", CHAINS["pillow"])}
    assert len(list(make_loader(small_photos, fields))) == 4
    [line] = [text for text in caplog.messages if "in Python" in text]
    assert re.match(r"Median runs in Python, and takes [\d.]+ ms for an image", line)


def test_torchvisions_draws_depend_on_the_row_alone(small_photos):
    steps = [v2.Resize((24, 24)), v2.ElasticTransform(), v2.RandomChannelPermutation()]
    fields = {"image": infeed.Image("image", [*steps, v1.ToTensor(), v2.GaussianNoise(clip=False)])}
    before = torch.get_rng_state()
    one, many = (digests(make_loader(small_photos, fields, threads=threads)) for threads in (1, 6))
    assert one == many
    assert torch.equal(before, torch.get_rng_state())
    assert len({row.tobytes() for row in views(PHOTO, steps, 10)}) == 10


RECORD = {
    "image": [PHOTO],
    "mask": np.arange(75 * 101).reshape(1, 75, 101),
    "depth": np.random.default_rng(0).random((1, 75, 101, 2), np.float32),
    "boxes": [[[10, 20, 40, 50], [0, 0, 9, 9]]],
    "labels": [[7, 8]],
}


def together(step):
    steps = [T.ResizedCrop(10, 5, 60, 80, (60, 80)), step, T.RandomHorizontalFlip(1)]
    fields = {
        "image": infeed.Image("image", steps),
        "mask": infeed.Mask("mask"),
        "depth": infeed.Mask("depth", dtype="float32", channels=2),
        **infeed.Boxes(max_boxes=2),
    }
    return whole(RECORD, fields)


def upside_down(sample, rng):
    boxes = sample["boxes"][:, [0, 3, 2, 1]] * (1, -1, 1, -1) + (0, 60, 0, 60)
    return {
        "image": sample["image"][::-1],
        "masks": [m[::-1] for m in sample["masks"]],
        "boxes": boxes,
    }


@pytest.mark.parametrize("step", [T.JointLambda(upside_down), OwnFlip(1)])
def test_python_moves_the_image_the_masks_and_the_boxes_together(step):
    ours, expected = together(step), together(T.RandomVerticalFlip(1))
    assert expected["labels"].tolist() == [[7, -1]]
    for key in expected:
        assert np.array_equal(ours[key], expected[key]), key


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ({"masks": []}, "was given 2 masks"),
        ({"image": np.zeros((9, 9, 3), np.uint8)}, "the mask is 60 high"),
        ({"labels": [1, 2, 3]}, "one label for each box"),
        ({"boxes": [[9, 9, 1, 1]]}, r"a box from \(9, 9\)"),
        ({"bboxes": []}, "a dict with keys of"),
    ],
)
def test_what_a_joint_lambda_returns_is_checked(result, message):
    with pytest.raises(infeed.Error, match=message):
        together(T.JointLambda(lambda sample, rng: result))


def test_a_fill_for_each_type_reaches_the_mask():
    pad = v2.Pad(1, {tv_tensors.Image: (1, 2, 3), tv_tensors.Mask: 255})
    image, mask = whole(RECORD, (infeed.Image("image", pad), infeed.Mask("mask")))
    assert (image[0, 0, 0].tolist(), mask[0, 0, 0]) == ([1, 2, 3], 255)


def test_a_step_that_the_seed_cannot_fix_is_named(small_photos, caplog):
    def unseeded(image):
        return image.rotate(random.uniform(0, 9))

    before = random.getstate()
    field = infeed.Image("image", [T.CenterCrop(9), unseeded])
    assert random.getstate() == before
    list(make_loader(small_photos, {"image": field}))
    assert "the loader's seed does not fix its results" in caplog.text


def test_what_cannot_follow_python_is_refused():
    with pytest.raises(infeed.ConfigError, match="in the mode CMYK"):
        infeed.Image("image", [lambda image: image.convert("CMYK")])
    floats = infeed.Image("image", [v1.ToTensor(), torch.sqrt]).transforms
    with pytest.raises(infeed.ConfigError, match="sqrt gives floats in Python, which ends a chain"):
        views(PHOTO, [*floats, T.RandomHorizontalFlip(1)])
    with pytest.raises(infeed.Error, match="<lambda> gives floats, which it did not on the noise"):
        views(PHOTO, [lambda image: to_floats(image).reshape(3, 75, 101)])
    with pytest.raises(infeed.ConfigError, match="Median cannot move Boxes"):
        together(Median())


def test_a_mask_does_not_follow_a_new_size_through_a_transposition():
    steps = [T.Lambda(lambda pixels, _: pixels.transpose(1, 0, 2)), A.Transpose(p=1)]
    with pytest.warns(UserWarning, match="Lambda"), pytest.raises(infeed.Error, match="its mask"):
        whole(RECORD, (infeed.Image("image", steps), infeed.Mask("mask")))


def test_albumentations_can_look_at_the_mask():
    mask = np.zeros((1, 75, 101), np.uint8)
    mask[0, 70, 90] = 1
    fields = infeed.Image("image", A.CropNonEmptyMaskIfExists(8, 8)), infeed.Mask("mask")
    assert whole({"image": [PHOTO], "mask": mask}, fields)[1].sum() == 1
