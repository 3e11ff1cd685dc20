"""Pixels that may not be what the program meant get a warning or a refusal."""

import numpy as np
import pytest
import tifffile
from PIL import Image

import infeed
from infeed import transforms as T
from support import load_one, whole, written


@pytest.mark.parametrize("ending", ["jpg", "png", "webp"])
@pytest.mark.parametrize(("exif", "warnings"), [(None, 1), (False, 0), (True, 0)])
def test_ignored_rotation_is_told_once(tmp_path, warned, ending, exif, warnings):
    for number, orientation in enumerate([1, 6, 6]):
        (tags := Image.Exif())[0x0112] = orientation
        Image.new("RGB", (8, 8)).save(tmp_path / f"{number}.{ending}", exif=tags)
    for _ in ("decoded", "staged"):
        warned.clear()
        loader = infeed.Loader(infeed.open(tmp_path), infeed.Image(exif=exif), batch_size=1)
        assert len([*loader, *loader]) == 6
        assert [f"1.{ending}" in line and "exif=True" in line for line in warned.messages] == [
            True
        ] * warnings


@pytest.mark.parametrize("planar", ["contig", "separate"])
@pytest.mark.parametrize("bands", [3, 5, 12])
def test_a_tiff_of_many_bands_is_not_taken_for_grey(tmp_path, planar, bands):
    shape = (9, 9, bands) if planar == "contig" else (bands, 9, 9)
    tifffile.imwrite(
        tmp_path / "a.tif", np.ones(shape, np.uint8), photometric="minisblack", planarconfig=planar
    )
    with pytest.raises(infeed.DataError, match=f"{bands} bands.*Apply"):
        load_one(tmp_path / "a.tif")


def test_a_tiff_of_many_pages_is_told_of(tmp_path, warned):
    tifffile.imwrite(tmp_path / "a.tif", np.ones((12, 9, 9), np.uint8))
    assert load_one(tmp_path / "a.tif").shape == (9, 9, 3)
    assert "only the first is read" in warned.text


@pytest.mark.parametrize("keeps_geometry", [False, True])
def test_a_mask_beside_a_lambda_is_told_of(warned, keeps_geometry):
    data = {"image": np.zeros((1, 4, 4, 3), np.uint8), "mask": np.zeros((1, 4, 4), np.uint8)}
    image = infeed.Image("image", [T.Lambda(lambda pixels, _: pixels, keeps_geometry)])
    whole(data, image)
    assert warned.messages == []
    whole(data, {"image": image, "mask": infeed.Mask("mask")})
    assert ("does not follow what a Lambda does" in warned.text) != keeps_geometry


@pytest.mark.parametrize("stage", ["auto", False])
def test_a_named_file_that_does_not_exist_is_a_bad_record(tmp_path, stage):
    (root := tmp_path / "photos").mkdir()
    Image.new("RGB", (4, 4)).save(root / "a.png")
    path = written(tmp_path / "a.csv", "file,label\ngone.png,0\na.png,1\nno/such.png,2\n")
    fields = infeed.Image("file", root=root), infeed.Label(), infeed.Valid()
    with pytest.raises(infeed.DataError, match=r'line 2.*no file .*gone.png.*on_error="skip"'):
        whole(path, fields, stage=stage)
    with pytest.warns(UserWarning, match="Skipped"):
        assert whole(path, fields, stage=stage, on_error="skip")[2].tolist() == [False, True, False]
    loader = infeed.Loader(infeed.open(path), fields, batch_size=3, on_error="skip", stage=False)
    root.rename(tmp_path / "unmounted")
    with pytest.raises(infeed.StorageError):
        loader.batch(0)
