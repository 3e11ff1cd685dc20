import io

import numpy as np
import pytest
import tifffile
from PIL import Image
from torchvision.transforms import InterpolationMode
from torchvision.transforms.v2 import functional as F

import infeed
from infeed import transforms as T
from support import whole, written

LABELS = np.kron(np.random.default_rng(0).choice([3, 7, 12, 200], (5, 7)), np.ones((9, 9))).astype(
    np.uint8
)
PIXELS = np.dstack([LABELS] * 3)


def saved(picture, kind, **options):
    picture.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def with_palette(labels):
    picture = Image.fromarray(labels).convert("P")
    picture.putpalette(np.random.default_rng(0).integers(0, 256, 768).tolist())
    return picture


def tiled_tiff(labels):
    tifffile.imwrite(file := io.BytesIO(), labels, tile=(16, 32), byteorder=">")
    return file.getvalue()


def read(mask, transforms=(), count=1, image=PIXELS, **options):
    data = infeed.open({"image": [image], "mask": [mask]}).select([0] * count)
    return whole(data, (infeed.Mask("mask", **options), infeed.Image("image", transforms)))


WIDE = LABELS.astype(np.uint16) * 300


@pytest.mark.parametrize(
    ("mask", "expected"),
    [
        (saved(with_palette(LABELS), "PNG"), LABELS),
        (saved(with_palette(LABELS % 4), "PNG", bits=2), LABELS % 4),
        (saved(with_palette(LABELS), "GIF", optimize=False), LABELS),
        (saved(with_palette(LABELS), "TIFF", compression="tiff_lzw", strip_size=500), LABELS),
        (saved(Image.fromarray(LABELS).convert("LA"), "PNG"), LABELS),
        (saved(Image.fromarray(PIXELS), "PNG"), LABELS),
        (saved(Image.fromarray(LABELS > 7), "PNG"), LABELS > 7),
        (saved(Image.fromarray(WIDE), "PNG"), WIDE),
        (tiled_tiff(WIDE), WIDE),
        (with_palette(LABELS), LABELS),
        (Image.fromarray(WIDE), WIDE),
        (LABELS[None], LABELS),
        (LABELS.astype(np.int64) - 100, LABELS.astype(int) - 100),
    ],
    ids=lambda _: "",
)
def test_a_mask_gives_its_labels_as_they_are_stored(mask, expected):
    masks, _ = read(mask, count=2)
    assert masks.dtype == np.int64
    assert (masks == expected).all()


@pytest.mark.parametrize("fill", [255, -100])
@pytest.mark.parametrize(
    "moves",
    [
        lambda mode: [
            T.RandomResizedCrop(50, interpolation=mode),
            T.RandomHorizontalFlip(),
            T.RandomVerticalFlip(),
        ],
        lambda mode: [
            T.RandomHorizontalFlip(),
            T.Resize(70, mode),
            T.RandomCrop(80, pad_if_needed=True, fill=255),
        ],
        lambda mode: [T.Pad(4, padding_mode="reflect"), T.RandomRotation(40, mode, fill=255)],
        lambda mode: [
            T.RandomApply([T.RandomAffine(9, (0.2, 0.2), (1, 2), 9, mode, 255)]),
            T.RandomPerspective(0.3, 0.5, mode, 255),
        ],
    ],
)
def test_a_mask_stays_aligned_and_gains_no_value_but_its_fill(moves, fill):
    masks, images = read(LABELS, moves("nearest"), 40, fill=fill)
    assert np.array_equal(np.where(masks == fill, 255, masks), images[..., 0])
    smooth_masks, smooth_images = read(LABELS, moves("bicubic"), 40, fill=fill)
    assert np.array_equal(smooth_masks, masks)
    assert len(np.unique(smooth_images)) > 20


def test_colours_leave_a_mask_alone_and_keep_it_in_step():
    def chain(strength):
        jitter = T.ColorJitter(strength, strength, strength, 0.4 * strength)
        colours = [
            jitter,
            T.GaussianBlur(3, strength),
            T.RandomErasing(1, value=(0, 0, 0)),
            T.Lambda(lambda pixels, _: pixels),
        ]
        return [*colours, T.RandomCrop(30), T.RandomHorizontalFlip(), T.Normalize(0, 1)]

    masks, images = read(LABELS, chain(1e-4), 40)
    shown = images[..., 0] * 255
    assert (np.abs(shown - masks) < 4)[shown > 0].all()
    assert np.array_equal(read(LABELS, chain(0.9), 40)[0], masks)
    masks, _ = read(LABELS, [T.RandAugment(4, 20, interpolation="bilinear")], 100)
    assert np.unique(masks).tolist() == [0, 3, 7, 12, 200]


def test_resizing_is_pillows_nearest_neighbour():
    [mask], _ = read(LABELS, [T.ResizedCrop(3, 4, 40, 50, (27, 77))], dtype="uint8")
    expected = F.resized_crop(
        Image.fromarray(LABELS), 3, 4, 40, 50, [27, 77], InterpolationMode.NEAREST
    )
    assert (mask.dtype, mask.tolist()) == (np.uint8, np.asarray(expected).tolist())


def test_like_names_a_view_by_its_key(tmp_path):
    written(tmp_path / "a.png", saved(with_palette(LABELS), "PNG"))
    data = infeed.open({"photo": [PIXELS], "file": ["a.png"]}).select([0] * 8)
    view = infeed.Image("photo", [T.RandomCrop(20)])
    pair = {"y": infeed.Mask("file", like="x", root=tmp_path), "x": view}
    batch = whole(data, [pair, pair])
    assert all(np.array_equal(part["y"], part["x"][..., 0]) for part in batch)
    assert not np.array_equal(batch[0]["y"], batch[1]["y"])
    with pytest.raises(infeed.ConfigError, match="names none of the 2 Image fields"):
        whole(data, (view, view, infeed.Mask("file", root=tmp_path)))


def test_a_mask_of_another_size_is_refused_at_once_or_at_its_record():
    fields = (infeed.Image("image", [T.Resize((8, 8))]), infeed.Mask("mask"))
    data = infeed.open({"image": [PIXELS] * 2, "mask": [LABELS, LABELS[1:]]})
    with pytest.raises(
        infeed.ConfigError, match="mask is 44 high and 63 wide, but its image is 45"
    ):
        infeed.Loader(data.select([1]), fields, batch_size=1)
    with pytest.raises(infeed.DataError, match="record 1: the mask is 44 high"):
        whole(data, fields)


@pytest.mark.parametrize(
    ("mask", "options", "message"),
    [
        (saved(with_palette(LABELS).convert("RGB"), "PNG"), {}, "which is no label"),
        (saved(Image.fromarray(LABELS), "JPEG"), {}, "Save it as a PNG"),
        (saved(Image.fromarray(LABELS), "PNG")[:-40], {}, "truncated"),
        (LABELS / 2, {}, "a label is a whole number"),
        (WIDE, {"dtype": "uint8"}, "which uint8 cannot hold"),
        ("a.png", {}, r"Mask\(root=...\)"),
    ],
    ids=lambda _: "",
)
def test_what_holds_no_labels_is_refused(mask, options, message):
    with pytest.raises(infeed.DataError, match=f"record 0: .*{message}"):
        read(mask, **options)
