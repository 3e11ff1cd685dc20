import io
import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from torchvision import tv_tensors
from torchvision.transforms import v2
from torchvision.transforms.v2 import functional as F

import infeed
import likeness
from infeed import transforms as T
from support import whole

HEIGHT, WIDTH = 60, 84
BLACK = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
BOXES = np.array([[10, 12, 40, 30], [0, 0, 84, 60], [70.5, 50.25, 83, 59], [1, 30, 4, 58]])


def moved(steps, boxes=BOXES, image=BLACK, count=1, more=(), **options):
    data = infeed.open({"image": [image], "boxes": [boxes], "labels": [np.arange(len(boxes))]})
    fields = {"image": infeed.Image("image", steps), **infeed.Boxes(**options), **dict(more)}
    return whole(data.select([0] * count), fields)


def by_torchvision(transform):
    boxes = tv_tensors.BoundingBoxes(
        BOXES.astype(np.float32), format="XYXY", canvas_size=(HEIGHT, WIDTH)
    )
    return transform(F.to_image(BLACK), boxes)[1].numpy()


def has_area(boxes):
    return (boxes[:, 2:] > boxes[:, :2]).all(1)


def pair(values):
    return values.map(lambda value: (float(value),) * 2)


SIDES = st.integers(1, 60)
CENTERS = st.none() | st.tuples(SIDES, SIDES).map(list)
FIXED_STEPS = st.one_of(
    st.builds(v2.Resize, SIDES | st.tuples(SIDES, SIDES)),
    st.builds(v2.CenterCrop, st.tuples(SIDES, SIDES)),
    st.builds(v2.Pad, st.lists(st.integers(-20, 40), min_size=4, max_size=4)),
    st.sampled_from(
        [v2.RandomHorizontalFlip(1), v2.RandomVerticalFlip(1), v2.RandomShortestSize(50, 60)]
    ),
    st.builds(v2.RandomRotation, pair(st.integers(-200, 200)), expand=st.booleans()),
    st.builds(v2.RandomRotation, pair(st.integers(-200, 200)), center=CENTERS),
    st.builds(
        v2.RandomAffine,
        pair(st.integers(-200, 200)),
        scale=pair(st.sampled_from([0.5, 1, 1.7])),
        shear=pair(st.integers(-40, 40)),
        center=CENTERS,
    ),
)


@given(FIXED_STEPS)
def test_boxes_are_torchvisions(step):
    ours, theirs = moved([step]), by_torchvision(step)
    is_sliver = (theirs[:, 2:] - theirs[:, :2]).min(1) < 1e-3
    kept = np.isin(np.arange(len(BOXES)), ours["labels"])
    assert kept[~is_sliver].all()
    assert not kept[~has_area(theirs)].any()
    assert np.allclose(ours["boxes"][ours["box_mask"]], theirs[kept], atol=0.01)


def test_boxes_under_a_perspective_are_torchvisions():
    batch = moved([T.RandomPerspective(0.6, 1)], count=8, more={"back": infeed.ImageGeometry()})
    for boxes, back in zip(batch["boxes"], batch["back"], strict=True):
        expected = by_torchvision(
            lambda image, own, back=back: (
                image,
                F.perspective(own, None, None, coefficients=back[:8].tolist()),
            )
        )
        assert np.allclose(boxes[:4], expected, atol=0.01)


UPRIGHT_STEPS = st.one_of(
    st.builds(T.RandomCrop, st.tuples(SIDES, SIDES), st.integers(0, 9), st.just(True)),
    st.builds(T.CenterCrop, st.integers(30, 99)),
    st.builds(T.Pad, st.integers(0, 20)),
    st.builds(T.Resize, st.integers(40, 99), st.just("nearest")),
    st.builds(
        T.RandomResizedCrop,
        st.integers(60, 99),
        st.just((0.4, 1)),
        interpolation=st.just("nearest"),
    ),
    st.builds(T.Letterbox, st.integers(60, 99), st.just("nearest"), st.just(0), st.booleans()),
    st.sampled_from(
        [
            T.RandomHorizontalFlip(),
            T.RandomVerticalFlip(),
            T.RandomZoomOut(0, (1, 1.5)),
            T.ScaleJitter((80, 80), (0.8, 1.3), "nearest"),
        ]
    ),
)
WARPS = st.sampled_from(
    [
        T.RandomRotation(180),
        T.RandomAffine(30, (0.1, 0.1), (0.7, 1.3), 20),
        T.RandomPerspective(interpolation="nearest"),
    ]
)


def painted_and_boxed(steps):
    """For each row, the box around the painted pixels, our box, and the size of a pixel."""
    painted = BLACK.copy()
    painted[12:40, 20:55] = 255
    frame = T.Letterbox(400, "nearest", 0, center=False, enlarge=False)
    batch = moved([*steps, frame], [[20, 12, 55, 40]], painted, 4, {"back": infeed.ImageGeometry()})
    for image, [box, *_], back in zip(batch["image"], batch["boxes"], batch["back"], strict=True):
        ys, xs = np.nonzero(image[..., 0] == 255)
        around = np.array([xs.min(), ys.min(), xs.max() + 1, ys.max() + 1]) if len(xs) else None
        yield around, box, max(1, 1 / np.abs(back[[0, 1, 3, 4]].reshape(2, 2)).max(1).min())


@given(st.lists(UPRIGHT_STEPS, max_size=4))
def test_a_painted_rectangle_fills_its_box(steps):
    for around, box, pixel in painted_and_boxed(steps):
        slack = pixel * sum(hasattr(step, "interpolation") for step in steps) + 1e-3
        if around is None:
            assert (box[2:] - box[:2]).min() <= slack
        elif box.any():
            assert np.abs(around - box).max() <= slack
        else:
            assert (around[2:] - around[:2]).min() <= slack


@given(st.lists(UPRIGHT_STEPS | WARPS, max_size=3))
def test_a_painted_rectangle_stays_inside_its_box(steps):
    for around, box, pixel in painted_and_boxed(steps):
        if around is not None and box.any():
            assert np.max((box - around) * (1, 1, -1, -1)) <= pixel * len(steps)


def test_iou_crop_and_sanitizing_draw_as_torchvisions():
    chain = v2.Compose(
        [v2.RandomIoUCrop(), v2.Resize((20, 20)), v2.SanitizeBoundingBoxes(2, 9, None)]
    )
    likeness.seed_all()

    def described(rows):
        return np.array([[len(own), *own.sum(0), (own[:, 2] - own[:, 0]).sum()] for own in rows]).T

    batch = moved(chain, count=500)
    ours = [boxes[mask] for boxes, mask in zip(batch["boxes"], batch["box_mask"], strict=True)]
    likeness.assert_same_distribution(
        described(ours), described(by_torchvision(chain) for _ in range(500)), 0.01
    )


@pytest.mark.parametrize("format", ["xyxy", "xywh", "cxcywh"])
@pytest.mark.parametrize("normalize", [False, True])
def test_formats_in_and_out_and_back(format, normalize):
    unit = np.array([WIDTH, HEIGHT] * 2) if normalize else 1
    expected = F.convert_bounding_box_format(torch.tensor(BOXES), "XYXY", format.upper()).numpy()
    assert np.allclose(
        moved([], format=format, normalize=normalize)["boxes"][0, :4], expected / unit
    )
    read = moved([], expected / unit, source_format=format, source_normalized=normalize)
    assert np.allclose(read["boxes"][0, :4], BOXES, atol=1e-4)

    steps = [T.RandomHorizontalFlip(), T.RandomZoomOut(), T.Letterbox((99, 50))]
    batch = moved(
        steps, count=9, more={"back": infeed.ImageGeometry()}, format=format, normalize=normalize
    )
    for boxes in (batch["boxes"][:, :4], torch.from_numpy(batch["boxes"][:, :4])):
        back = infeed.boxes_in_original(boxes, batch["back"], format=format, normalized=normalize)
        assert type(back) is type(boxes)
        assert np.allclose(back, expected, atol=0.01)


def test_letterbox_and_its_padding_mask():
    more = {"real": infeed.PaddingMask("image")}
    batch = moved(
        [T.Letterbox(42), T.RandomVerticalFlip(1), T.Pad((0, 0, 3, 0), padding_mode="edge")],
        more=more,
    )
    expected = np.zeros((42, 45), bool)
    expected[6:36, :42] = True
    assert np.array_equal(batch["real"][0], expected)
    assert np.array_equal(batch["image"][0, :, :42, 0], np.where(expected, 0, 114)[:, :42])
    turned = moved([T.RandomRotation(90, fill=9)], count=4, more=more)
    assert np.array_equal(turned["real"], turned["image"][..., 0] == 0)


def test_the_number_of_boxes_changes_no_shape(warned):
    lists = [[], [[1, 2, 3, 4]] * 5, None, "[[1, 2, 3, 4]]", [[-1, 2, 85, 4], [5, 5, 5, 9]]]
    data = infeed.open(
        {"image": [BLACK] * 5, "boxes": lists, "labels": [[], ["b"] * 5, None, "['a']", ["a", "b"]]}
    )
    fields = {"image": infeed.Image(), **infeed.Boxes(max_boxes=3, classes=["a", "b"])}
    loader = infeed.Loader(data, fields, batch_size=5)
    for _ in range(2):
        [batch] = loader
    assert (batch["boxes"].shape, batch["boxes"].dtype, batch["box_mask"].dtype) == (
        (5, 3, 4),
        np.float32,
        bool,
    )
    assert batch["labels"].tolist() == [[-1] * 3, [1] * 3, [-1] * 3, [0, -1, -1], [0, -1, -1]]
    assert np.array_equal(batch["box_mask"], batch["labels"] >= 0)
    assert batch["boxes"][4].tolist() == [[0, 2, 84, 4], [0] * 4, [0] * 4]
    stats = loader.stats()
    assert (stats.clamped_boxes, stats.empty_boxes, stats.excess_boxes) == (1, 1, 4)
    assert "1 clamped, 1 without area, 4 past max_boxes" in repr(stats)
    assert len(warned.messages) == 3
    assert "record 1: it has more boxes than max_boxes" in warned.text


@pytest.mark.parametrize(
    ("boxes", "message"),
    [
        (
            [[40, 12, 10, 30]],
            r"box 0 runs from \(40, 12\) to \(10, 30\), so its corners are swapped",
        ),
        ([[1, 1, 2, 2], [0.1, 0.1, 0.5, 0.5]], "box 1 .* fractions where pixels belong"),
        ([[0, 0, 200, 30]], "far outside its photo"),
        ([[0, 0, np.nan, 30]], "not all numbers"),
        ([[1, 2, 3]], "boxes of four numbers"),
    ],
)
def test_bad_boxes_are_refused(boxes, message):
    with pytest.raises(infeed.DataError, match=f"record 0: .*{message}"):
        moved([], boxes)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (T.Lambda(lambda pixels, rng: pixels), "Lambda.*cannot move Boxes.*JointLambda"),
        (ImageOps.mirror, "mirror cannot move Boxes. It runs in Python"),
        (T.AugMix(), "AugMix cannot move Boxes"),
        (T.FiveCrop(9), "FiveCrop.*cannot move Boxes"),
        (T.Pad(9, padding_mode="reflect"), "Pad with a reflecting border cannot"),
    ],
)
def test_a_transform_that_cannot_move_boxes_is_refused_at_once(step, message):
    data = infeed.open({"image": [BLACK], "boxes": [BOXES], "labels": [[0] * 4]})
    with pytest.raises(infeed.ConfigError, match=message):
        infeed.Loader(
            data, {"image": infeed.Image("image", [step]), **infeed.Boxes()}, batch_size=1
        )


@pytest.mark.parametrize("orientation", range(1, 9))
def test_boxes_drawn_before_or_after_turning(orientation):
    stored, exif, file = BLACK.copy(), Image.Exif(), io.BytesIO()
    stored[12:40, 20:55], exif[274] = 255, orientation
    Image.fromarray(stored).save(file, "PNG", exif=exif)
    frames = {
        "stored": [20, 12, 55, 40],
        "upright": list(ImageOps.exif_transpose(Image.open(file)).getbbox()),
    }

    def read(turns, box, **options):
        fields = {"image": infeed.Image(exif=turns), **infeed.Boxes(labels=None, **options)}
        return whole({"image": [file.getvalue()], "boxes": [[box]]}, fields)["boxes"][0, 0].tolist()

    for drawn_on, box in frames.items():
        assert read(True, box, drawn_on=drawn_on) == frames["upright"]
        assert read(False, box, drawn_on=drawn_on) == frames["stored"]
    if orientation > 1:
        with pytest.raises(infeed.DataError, match="drawn_on='stored'"):
            read(True, frames["stored"])


def test_a_preview_draws_boxes():
    data = infeed.open(
        {"image": [np.zeros((200, 200, 3), np.uint8)], "boxes": [[[50, 60, 150, 170]]]}
    )
    fields = {"image": infeed.Image(), **infeed.Boxes(labels=None, format="cxcywh", normalize=True)}
    sheet = Image.open(io.BytesIO(infeed.Loader(data, fields, batch_size=1).preview().png))
    drawn = sheet.crop((6, 6, 206, 206))
    assert np.allclose(drawn.getbbox(), (50, 60, 150, 170), atol=1)
    assert drawn.getpixel((100, 120)) == (0, 0, 0)


@pytest.mark.parametrize("orientation", range(2, 9))
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_a_mask_drawn_before_or_after_turning(orientation, dtype):
    stored, exif, file = BLACK.copy(), Image.Exif(), io.BytesIO()
    stored[12:40, 20:55], exif[274] = 255, orientation
    Image.fromarray(stored).save(file, "PNG", exif=exif)
    frames = {"stored": stored, "upright": np.array(ImageOps.exif_transpose(Image.open(file)))}

    def read(turns, frame, **options):
        fields = infeed.Image(exif=turns), infeed.Mask("mask", dtype=dtype, **options)
        return whole({"image": [file.getvalue()], "mask": [frames[frame][..., 0]]}, fields)

    for turns, frame in itertools.product([False, True], frames):
        image, mask = read(turns, frame, drawn_on=frame)
        assert np.array_equal(image[..., 0], mask)
    with pytest.warns(UserWarning, match="its mask is not.*drawn_on='stored'"):
        read(True, "upright")


def test_torchvisions_detection_preset_ends_as_it_does_there():
    floats = [v2.ToImage(), v2.RandomHorizontalFlip(1), v2.ToDtype(torch.float, scale=True)]
    end = [v2.ConvertBoundingBoxFormat("XYXY"), v2.ClampBoundingBoxes(), v2.SanitizeBoundingBoxes()]
    assert np.array_equal(moved([*floats, *end])["boxes"], moved(floats)["boxes"])
    with pytest.raises(infeed.ConfigError, match=r"pass infeed.Boxes\(format='cxcywh'\)"):
        moved([v2.ConvertBoundingBoxFormat("CXCYWH")])
