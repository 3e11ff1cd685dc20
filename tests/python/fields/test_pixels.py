"""The pixels are those of torchvision on Pillow images."""

import cv2
import ml_dtypes
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from torchvision.transforms import InterpolationMode, v2
from torchvision.transforms.v2 import functional as F

import infeed
import photos
from infeed import transforms as T
from support import files_in, load_one, psnr, shared


@pytest.fixture(scope="module", params=["jpg", "png"])
def photo(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("one") / f"cat.{request.param}"
    photos.bundled()["chelsea"].resize((227, 151)).save(path, quality=92)
    return path


@pytest.mark.parametrize("source", ["imagenet", "bundled"])
@pytest.mark.parametrize("interpolation", ["bilinear", "bicubic"])
def test_random_crops_of_photos_match_pillow(source, interpolation, large_photos):
    data = infeed.open(shared(source) if source == "imagenet" else large_photos)
    torch.manual_seed(0)
    scores, biases = [], []
    for record in range(len(data)):
        picture = Image.open(data[record]["path"]).convert("RGB")
        box = v2.RandomResizedCrop.get_params(picture, (0.08, 1), (3 / 4, 4 / 3))
        expected = F.resized_crop(picture, *box, [224, 224], InterpolationMode(interpolation))
        field = infeed.Image("image", [T.ResizedCrop(*box, 224, interpolation)])
        ours = infeed.Loader(data.select([record]), field, batch_size=1).batch(0)[0]
        scores.append(psnr(ours, expected))
        biases.append(ours.mean(axis=(0, 1)) - np.mean(expected, axis=(0, 1)))
    print(f"PSNR: least {min(scores):.1f}, median {np.median(scores):.1f}", np.mean(biases, axis=0))
    assert min(scores) >= 40
    assert np.median(scores) >= 48
    assert np.abs(np.mean(biases, axis=0)).max() < 0.1


sides = st.integers(8, 300)
sizes = st.tuples(sides, sides)
filters = st.sampled_from(["nearest", "bilinear", "bicubic"]).map(InterpolationMode)
steps = st.one_of(
    st.tuples(st.just("Resize"), st.tuples(sizes | sides, filters)),
    st.tuples(st.just("Resize"), st.tuples(st.integers(8, 99), filters, st.integers(100, 140))),
    st.tuples(st.just("CenterCrop"), st.tuples(sizes | sides)),
    st.tuples(st.sampled_from(["RandomHorizontalFlip", "RandomVerticalFlip"]), st.just((1.0,))),
)


@given(chain=st.lists(steps, min_size=1, max_size=4))
def test_any_chain_of_fixed_steps_matches_torchvision(photo, chain):
    expected = v2.Compose([getattr(v2, name)(*args) for name, args in chain])(Image.open(photo))
    assert psnr(load_one(photo, [getattr(T, name)(*args) for name, args in chain]), expected) >= 40


@given(top=st.integers(-50, 160), left=st.integers(-50, 240), box=sizes, size=sizes, mode=filters)
def test_a_box_may_reach_outside_the_image(photo, top, left, box, size, mode):
    expected = F.resized_crop(Image.open(photo), top, left, *box, size, mode)
    assert psnr(load_one(photo, [T.ResizedCrop(top, left, *box, size, mode)]), expected) >= 40


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "symmetric"])
def test_random_crop_pads_as_torchvision_does(photo, mode):
    arguments = {"padding": (3, 5, 7, 11), "fill": (9, 99, 199), "padding_mode": mode}
    whole = (151 + 16, 227 + 10)
    plain = Image.fromarray(load_one(photo))
    expected = F.pad(plain, [3, 5, 7, 11], (9, 99, 199) if mode == "constant" else 0, mode)
    assert np.array_equal(load_one(photo, [T.RandomCrop(whole, **arguments)]), expected)


@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("normalized", [False, True])
def test_floats_are_torchvisions_of_the_same_bytes(photo, layout, dtype, normalized):
    moments = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
    expected = F.to_dtype(F.to_image(load_one(photo)), scale=True)
    expected = F.normalize(expected, *moments) if normalized else expected
    ours = load_one(photo, [T.Normalize(*moments)] * normalized, dtype=dtype, layout=layout)
    assert f"torch.{ours.dtype}" == str(dtype)
    ours = ours if layout == "NCHW" else ours.transpose(2, 0, 1)
    np.testing.assert_allclose(ours.astype(float), expected, torch.finfo(dtype).eps / 2, atol=1e-6)


def test_dtype_follows_normalize_and_may_be_any_librarys_name(photo):
    assert load_one(photo).dtype == np.uint8
    assert load_one(photo, [T.Normalize(0.5, 0.5)]).dtype == np.float32
    for name in ("bfloat16", ml_dtypes.bfloat16, torch.bfloat16):
        assert load_one(photo, dtype=name).dtype == ml_dtypes.bfloat16


def test_grey_is_pillows(photo):
    assert psnr(load_one(photo, mode="L")[..., 0], Image.open(photo).convert("L")) >= 45


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
def test_exif_turns_a_photo_before_any_crop_and_only_on_request(tmp_path, orientation, suffix):
    exif = Image.Exif()
    exif[0x0112] = orientation
    path = tmp_path / f"turned.{suffix}"
    photos.bundled()["coffee"].resize((150, 100)).save(path, exif=exif, quality=95)
    for upright in (False, True):
        picture = ImageOps.exif_transpose(Image.open(path)) if upright else Image.open(path)
        ours = load_one(path, [T.ResizedCrop(5, 11, 60, 80, (40, 50))], exif=upright)
        assert psnr(ours, F.resized_crop(picture, 5, 11, 60, 80, [40, 50])) >= 40


def pillows_rgb(path):
    picture = Image.open(path)
    if picture.mode.startswith("I"):  # Pillow would clip it to white.
        picture = Image.fromarray((np.asarray(picture) / 257).round().astype(np.uint8))
    return np.asarray(picture.convert("RGB"))


def assert_is_pillows(path):
    ours, expected = load_one(path), pillows_rgb(path)
    if Image.open(path).format in ("JPEG", "MPO") or "jpg" in path.name:
        assert psnr(ours, expected) >= 40, path
    else:
        assert ours.shape == expected.shape, path
        assert np.abs(ours.astype(int) - expected).max() <= 1, path


@pytest.mark.filterwarnings("ignore:Palette images")
def test_every_odd_image_gives_pillows_rgb_unless_pillow_refuses_it_too():
    paths = [path for path in files_in(shared("odd-images")) if not path.name.startswith("LICENSE")]
    assert len(paths) == 99
    for path in paths:
        if path.name == "monkey12.jpg":
            with pytest.raises(OSError, match="cannot identify"):
                pillows_rgb(path)
            with pytest.raises(infeed.DataError, match="12-bit samples"):
                load_one(path)
        elif path.name == "hpredict_cmyk.tiff":  # Pillow cannot read it; the sums are tifffile's.
            assert load_one(path).sum(axis=(0, 1)).tolist() == [113636, 113636, 56199]
        else:
            assert_is_pillows(path)


KINDS = {
    "JPEG": ["L", "RGB", "CMYK"],
    "PNG": ["1", "L", "LA", "P", "RGB", "RGBA", "I;16"],
    "WEBP": ["RGB", "RGBA"],
    "GIF": ["L", "P"],
    "BMP": ["1", "L", "P", "RGB", "RGBA"],
    "TIFF": ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK", "I;16"],
    "PPM": ["1", "L", "RGB", "I;16"],
}


@pytest.mark.parametrize(("kind", "mode"), [(k, m) for k, modes in KINDS.items() for m in modes])
def test_content_decides_the_format_and_every_mode_is_read(tmp_path, kind, mode):
    picture = photos.bundled()["astronaut"].resize((67, 45))
    if mode == "I;16":
        picture = Image.fromarray(np.asarray(picture.convert("L")).astype(np.uint16) * 251)
    else:
        picture = picture.convert(mode)
    if mode.endswith("A"):
        picture.putalpha(Image.linear_gradient("L").resize(picture.size))
    picture.save(tmp_path / "misnamed.bmp", kind)
    assert_is_pillows(tmp_path / "misnamed.bmp")


def test_a_ycck_jpeg_is_not_inverted(tmp_path):
    photos.bundled()["astronaut"].convert("CMYK").save(path := tmp_path / "ycck.jpg")
    content = bytearray(path.read_bytes())
    content[content.index(b"Adobe") + 11] = 2  # The colour transform.
    path.write_bytes(content)
    assert Image.open(path).info["adobe_transform"] == 2
    assert_is_pillows(path)


@pytest.mark.parametrize("progressive", [0, 1])
@pytest.mark.parametrize("sampling", ["420", "440", "411"])
def test_any_sampling_with_restart_markers_keeps_its_colours(tmp_path, sampling, progressive):
    factors = getattr(cv2, f"IMWRITE_JPEG_SAMPLING_FACTOR_{sampling}")
    options = [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, factors, cv2.IMWRITE_JPEG_RST_INTERVAL, 3]
    options += [cv2.IMWRITE_JPEG_PROGRESSIVE, progressive]
    cv2.imwrite(path := tmp_path / "rare.jpg", np.asarray(photos.bundled()["chelsea"]), options)
    assert_is_pillows(path)


@pytest.mark.parametrize("subsampling", ["4:4:4", "4:2:2", "4:2:0"])
@pytest.mark.parametrize("size", [(1, 1), (3, 5), (16, 16), (33, 17)])
def test_small_sharp_pictures_keep_their_colours(tmp_path, subsampling, size):
    blocks = np.random.default_rng(0).integers(0, 2, (6, 6, 3), np.uint8) * 255
    picture = Image.fromarray(blocks).resize(size, Image.Resampling.NEAREST)
    picture.save(path := tmp_path / "sharp.jpg", subsampling=subsampling, quality=95)
    assert psnr(load_one(path), Image.open(path)) >= 40
    assert psnr(load_one(path, [T.Resize((48, 48))]), F.resize(Image.open(path), [48, 48])) >= 40
