import pickle
import random
import warnings

import albumentations as A
import cv2
import numpy as np
import pytest
from albumentations.pytorch import ToTensorV2
from hypothesis import assume, given
from hypothesis import strategies as st

import infeed
import likeness
from likeness import assert_close, native_views
from support import digests, load_one, make_loader, views, whole

PHOTO, SMALL = np.asarray(likeness.PHOTO), np.asarray(likeness.SMALL)
MASK = (np.indices(PHOTO.shape[:2]) // 9).sum(0).astype(np.uint8) + 1
BORDERS = st.sampled_from(
    [cv2.BORDER_CONSTANT, cv2.BORDER_REPLICATE, cv2.BORDER_REFLECT, cv2.BORDER_REFLECT_101]
)
warnings.filterwarnings("ignore", "ShiftScaleRotate is a special case")


def fixed(low, high):
    return st.integers(round(low * 100), round(high * 100)).map(lambda number: (number / 100,) * 2)


def assert_matches(transform, least=40, wrong_labels=0):
    expected = A.Compose([transform])(image=PHOTO, mask=MASK)
    native_views(PHOTO, [transform])
    fields = infeed.Image("image", [transform]), infeed.Mask("mask", dtype="uint8")
    image, mask = whole({"image": PHOTO[None], "mask": MASK[None]}, fields)
    assert_close(image[0], expected["image"], least)
    assert np.mean(mask[0] != np.asarray(expected["mask"])) <= wrong_labels


@given(
    st.integers(1, 200), st.integers(1, 200), st.integers(0, 5), st.sampled_from([None, "image"])
)
def test_resize(height, width, interpolation, area):
    assert_matches(A.Resize(height, width, interpolation, area_for_downscale=area), 45)


def test_resize_of_a_jpeg(large_photos):
    path = next(large_photos.glob("*/*"))
    for resize in (A.Resize(224, 224), A.Resize(30, 30), A.Resize(30, 30, cv2.INTER_AREA)):
        assert_close(load_one(path, [resize]), resize(image=load_one(path))["image"])


@given(st.integers(1, 200), st.sampled_from([A.LongestMaxSize, A.SmallestMaxSize]))
def test_max_size(side, kind):
    assert_matches(kind(side), 45)
    assert_matches(kind(max_size_hw=(side, None)), 45)


@given(
    st.integers(1, 250),
    st.integers(1, 250),
    st.sampled_from(["center", "top_left", "top_right", "bottom_left", "bottom_right"]),
    BORDERS,
)
def test_pads_and_centre_crops(height, width, position, border):
    options = {"border_mode": border, "fill": (9, 99, 199), "fill_mask": 77}
    assert_matches(A.PadIfNeeded(height, width, position=position, **options), 100)
    assert_matches(A.PadIfNeeded(None, None, height, width, position, **options), 100)
    assert_matches(A.CenterCrop(height, width, True, position, **options), 100)


@given(fixed(-400, 400), st.integers(1, 2), BORDERS)
def test_rotate(limit, interpolation, border):
    rotate = A.Rotate(limit, interpolation, border, fill=(9, 99, 199), fill_mask=77, p=1)
    assert_matches(rotate, 45, wrong_labels=0.01)


@given(
    fixed(0.2, 3),
    fixed(0.2, 3),
    fixed(-0.5, 0.5),
    fixed(-180, 180),
    fixed(-30, 30),
    st.integers(1, 2),
    BORDERS,
)
def test_affine(wider, taller, shift, degrees, shear, interpolation, border):
    # OpenCV 5's cubic reflects only once, and shows the fill beyond that. test_rotate stays within.
    assume(interpolation == cv2.INTER_LINEAR or border < cv2.BORDER_REFLECT)
    affine = A.Affine(
        {"x": wider, "y": taller},
        {"x": shift, "y": (0.1, 0.1)},
        None,
        degrees,
        {"x": shear, "y": (7, 7)},
        interpolation,
        border_mode=border,
        fill=50,
        p=1,
    )
    assert_matches(affine, 45, wrong_labels=0.02)


@given(fixed(-170, 170))
def test_warps_that_change_the_size(degrees):
    for warp in (
        A.Rotate(degrees, crop_border=True, p=1),
        A.Affine(1.1, rotate=degrees, fit_output=True, p=1),
    ):
        assert_close(
            infeed.read_image(likeness.PHOTO._repr_png_(), warp), warp(image=PHOTO)["image"], 45
        )


@given(fixed(-0.6, 0.6), fixed(-0.9, 0.9), st.booleans(), st.booleans())
def test_brightness_and_contrast(brightness, contrast, by_max, is_safe):
    assert_matches(A.RandomBrightnessContrast(brightness, contrast, by_max, is_safe, p=1), 55)


@given(fixed(-180, 180), fixed(-90, 90), fixed(-90, 90))
def test_hue_saturation_and_value(hue, saturation, value):
    assert_matches(A.HueSaturationValue(hue, saturation, value, p=1), 45)


@given(st.sampled_from(["brightness", "contrast", "saturation", "hue"]), fixed(0, 2))
def test_color_jitter(name, factor):
    neutral = {"brightness": (1, 1), "contrast": (1, 1), "saturation": (1, 1), "hue": (0, 0)}
    own = tuple(one / 2 - 0.5 for one in factor) if name == "hue" else factor
    assert_matches(A.ColorJitter(**neutral | {name: own}, p=1), 45)


@given(st.sampled_from([0, 3, 7, 21]), fixed(0.1, 5))
def test_blur(side, sigma):
    assert_matches(A.GaussianBlur((side, side), sigma, p=1), 48)


@pytest.mark.parametrize(
    "transform",
    [
        A.HorizontalFlip(1),
        A.VerticalFlip(1),
        A.Transpose(1),
        A.Compose([A.Resize(40, 60), A.Transpose(1), A.CenterCrop(50, 30), A.HorizontalFlip(1)]),
        A.ShiftScaleRotate((0.1, 0.1), (0.2, 0.2), (17, 17), p=1),
        A.Affine(translate_px={"x": (7, 7), "y": (-90, -90)}, border_mode=cv2.BORDER_REFLECT, p=1),
        A.Rotate((33, 33), cv2.INTER_NEAREST, p=1),
        A.CoarseDropout((1, 1), (75, 75), (101, 101), fill=(1, 2, 3), fill_mask=9, p=1),
        A.Compose([A.Normalize(), ToTensorV2()]),
        A.Normalize(120, 60, max_pixel_value=1),
        A.Compose([A.Normalize(), A.CoarseDropout((1, 1), (75, 75), (101, 101), fill=0.3, p=0)]),
    ],
    ids=lambda transform: type(transform).__name__,
)
def test_with_fixed_parameters(transform):
    is_nearest = getattr(transform, "interpolation", None) == cv2.INTER_NEAREST
    if is_nearest:  # A centre within a 512th of a pixel's edge may fall to the other side.
        assert np.mean(native_views(PHOTO, transform)[0] != transform(image=PHOTO)["image"]) < 0.01
    else:
        assert_matches(transform, 45, wrong_labels=0.01)


@pytest.mark.parametrize(
    "steps",
    [
        [A.RandomCrop(20, 20)],
        [A.RandomCrop(36, 30, pad_if_needed=True, pad_position="random", fill=255)],
        [A.RandomResizedCrop((24, 24))],
        [A.LongestMaxSize([10, 20, 40]), A.PadIfNeeded(44, 44, position="random")],
        [A.CenterCrop(30, 30), A.RandomRotate90(0.8), A.Transpose(0.3), A.VerticalFlip(0.2)],
        [A.Rotate(40)],
        [A.ShiftScaleRotate(0.2, 0.4, 30)],
        [
            A.Affine(
                (0.3, 1.5),
                translate_px=(-9, 4),
                shear=(-20, 5),
                balanced_scale=True,
                keep_ratio=True,
            )
        ],
        [A.RandomBrightnessContrast()],
        [A.HueSaturationValue()],
        [A.ColorJitter((0.3, 2), (0.3, 2), p=0.8)],
        [A.GaussianBlur()],
        [A.GaussianBlur((3, 9), (1, 5))],
        [A.GaussNoise()],
        [A.GaussNoise((0.01, 0.1), (-0.1, 0.2), per_channel=False)],
        [A.CoarseDropout((1, 5), (0.1, 0.5), (0.2, 0.3), fill=255)],
        [A.CoarseDropout((1, 3), (5, 20), (3, 30), fill="random")],
        [A.CoarseDropout(hole_height_range=(0.5, 0.9), fill="random_uniform")],
        [
            A.OneOf(
                [A.VerticalFlip(0.1), A.Compose([A.RandomBrightnessContrast(1, 0, p=0.5)], p=0.3)],
                0.8,
            )
        ],
        [A.SomeOf([A.VerticalFlip(0.9), A.HorizontalFlip(1), A.Rotate()], 2)],
    ],
    ids=lambda steps: type(steps[-1]).__name__,
)
def test_parameters_follow_albumentations_distributions(steps):
    chain = A.Compose(steps)
    chain.set_random_state(np.random.default_rng(0), random.Random(0))
    cv2.setRNGSeed(0)
    likeness.assert_draws_alike(chain, lambda image: chain(image=image)["image"], picture=SMALL)


def test_dropout_after_normalize_paints_its_own_value():
    chain = A.Compose([A.Normalize(), A.CoarseDropout((1, 1), (9, 9), (7, 7), fill=0.3, p=1)])
    assert np.sum(native_views(PHOTO, chain) == np.float32(0.3)) == 9 * 7 * 3


def test_unknown_transforms_give_the_same_bytes_on_any_threads(small_photos):
    unknown = [A.GridDistortion(p=0.7), A.ISONoise(), A.GaussNoise(noise_scale_factor=0.5)]
    chain = A.Compose(
        [A.Resize(32, 32), *unknown, A.OneOf([A.MotionBlur(), A.Rotate()]), A.Normalize()]
    )
    fields = {"image": infeed.Image("image", chain)}
    one, many = (digests(make_loader(small_photos, fields, threads=threads)) for threads in (1, 6))
    assert one == many == digests(make_loader(small_photos, pickle.loads(pickle.dumps(fields))))
    assert len({row.tobytes() for row in views(SMALL, [A.GridDistortion(p=1)], 20)}) == 20


def test_unknown_transforms_move_masks_and_boxes():
    chain = A.Compose(
        [A.HorizontalFlip(1), A.Crop(10, 20, 70, 60), A.VerticalFlip(1)],
        A.BboxParams("pascal_voc", ["labels"]),
    )
    record = {
        "image": PHOTO,
        "mask": MASK,
        "bboxes": np.array([[5.0, 25, 50, 50], [0, 0, 9, 9]]),
        "labels": [3, 4],
    }
    fields = {
        "image": infeed.Image("image", chain),
        "mask": infeed.Mask("mask"),
        **infeed.Boxes("bboxes", max_boxes=1),
    }
    ours, theirs = whole({key: [value] for key, value in record.items()}, fields), chain(**record)
    for key in ("image", "mask", "labels"):
        assert np.array_equal(ours[key][0], theirs[key])
    assert np.allclose(ours["boxes"][0], theirs["bboxes"], atol=0.01)


@pytest.mark.parametrize("method", ["largest_box", "ellipse"])
@pytest.mark.parametrize(
    "bounds", [{}, {"min_visibility": 0.6}, {"min_area": 300}, {"min_width": 25}]
)
def test_boxes_move_and_are_filtered_as_there(method, bounds):
    steps = [
        A.Affine(1.2, rotate=(25, 25), shear=(9, 9), rotate_method=method, p=1),
        A.CenterCrop(60, 70),
        A.Transpose(1),
    ]
    chain = A.Compose(steps, A.BboxParams("pascal_voc", ["labels"], **bounds))
    corners = np.random.default_rng(0).uniform(0, 50, (30, 2))
    record = {
        "image": PHOTO,
        "bboxes": np.hstack([corners, np.add(corners, (20, 11))]),
        "labels": np.arange(30),
    }
    fields = {"image": infeed.Image("image", chain), **infeed.Boxes("bboxes")}
    ours, theirs = whole({key: [value] for key, value in record.items()}, fields), chain(**record)
    assert ours["labels"][ours["box_mask"]].tolist() == list(theirs["labels"])
    assert np.allclose(ours["boxes"][ours["box_mask"]], theirs["bboxes"], atol=0.01)


def test_a_mask_has_one_fill():
    image = infeed.Image("image", [A.PadIfNeeded(99, 120, fill_mask=3)])
    with pytest.raises(infeed.ConfigError, match=r"one fill.*\[3, 255\]"):
        whole({"image": PHOTO[None], "mask": MASK[None]}, (image, infeed.Mask("mask", fill=255)))
