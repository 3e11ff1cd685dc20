import io
import os
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import infeed
import photos
from infeed import transforms as T
from support import FIELDS, digests, files_in, load_one, make_loader, run

HARMS = {
    "ends after": lambda jpeg: jpeg[: len(jpeg) * 9 // 10],
    "empty": lambda jpeg: b"",
    "web page": lambda jpeg: b"\n<!DOCTYPE html><title>404</title>",
    "git lfs pull": lambda jpeg: b"version https://git-lfs.github.com/spec/v1\n",
    "corrupt": lambda jpeg: jpeg[:900] + b"\xff\x00" * 40 + jpeg[980:],
    "begins with 00 00": lambda jpeg: bytes(len(jpeg)),
}


def harm(folder, record, cause="empty"):
    path = files_in(folder)[record]
    path.write_bytes(HARMS[cause](path.read_bytes()))
    return path


@pytest.mark.parametrize("stage", ["auto", False])
@pytest.mark.parametrize("cause", HARMS)
def test_a_bad_file_is_named_at_its_step_every_epoch_and_the_loader_goes_on(
    own_photos, cause, stage
):
    path = harm(own_photos, 30, cause)
    top_only = infeed.Image("image", [T.ResizedCrop(0, 0, 4, 4, 4)])
    loader = make_loader(own_photos, (top_only, infeed.Index()), shuffle=False, stage=stage)
    for _ in range(2):
        steps = iter(loader)
        assert next(steps)[1][0] == 0
        with pytest.raises(
            infeed.DataError, match=f'{path}, record 30: .*{cause}.*on_error="skip"'
        ):
            next(steps)
        assert [index[0] for _, index in steps] == [48, 72]


@pytest.mark.parametrize("shuffle", [False, True])
def test_skipping_loses_only_the_bad_rows_and_warns_once(small_photos, own_photos, shuffle):
    bad = {record: harm(own_photos, record) for record in (0, 50, 51)}
    loader = make_loader(own_photos, shuffle=shuffle, on_error="skip")
    with pytest.warns(UserWarning, match="Skipped .* empty") as caught:
        batches = [*loader, *loader]
    assert len(caught) == 1
    for step, batch in enumerate(batches):
        clean = make_loader(small_photos, shuffle=shuffle).batch(step)
        good = ~np.isin(clean["index"], list(bad))
        assert np.array_equal(batch["valid"], good)
        assert np.array_equal(batch["index"], np.where(good, clean["index"], -1))
        assert np.array_equal(batch["image"][good], clean["image"][good])
    skipped = [{"record": r, "path": str(p), "cause": "the file is empty"} for r, p in bad.items()]
    assert loader.stats().to_dict()["skipped"] == skipped


@pytest.mark.filterwarnings("ignore:Skipped")
def test_replacements_do_not_depend_on_threads_or_history(own_photos):
    for record in range(0, 96, 2):
        harm(own_photos, record)
    first = make_loader(own_photos, on_error="skip", threads=5)
    second = make_loader(own_photos, on_error="skip", threads=1, stage=False)
    assert digests(first) == digests(map(second.batch, [3, 2, 1, 0]))[::-1]


def test_skipping_stops_where_no_record_is_valid(own_photos):
    for record in range(96):
        harm(own_photos, record)
    with pytest.raises(infeed.DataError, match="None of the data set's 96 records is valid"):
        make_loader(own_photos, on_error="skip").batch(0)


@pytest.mark.parametrize("replacement", [None, os.mkfifo, os.mkdir])
def test_skipping_never_covers_failed_reads(own_photos, replacement):
    loader = make_loader(own_photos, on_error="skip")
    (path := files_in(own_photos)[5]).unlink()
    if replacement:
        replacement(path)
    with pytest.raises(infeed.StorageError, match=f"{path}, record 5"):
        list(loader)


def test_sizes_that_differ_say_what_to_do_and_are_never_skipped(own_photos):
    harm(own_photos, 0)
    Image.new("RGB", (9, 7)).save(files_in(own_photos)[40])
    loader = make_loader(
        own_photos, FIELDS | {"image": infeed.Image()}, shuffle=False, on_error="skip"
    )
    with pytest.raises(infeed.DataError, match=r"record 40: .*7 high and 9 wide.*60 high.*Resize"):
        loader.batch(1)
    with pytest.raises(infeed.DataError, match="pad_if_needed"):
        make_loader(own_photos, infeed.Image("image", [T.RandomCrop(50)]), shuffle=False).batch(1)


def encoded(kind, **options):
    file = io.BytesIO()
    photos.bundled()["coffee"].resize((40, 30)).save(file, kind, **options)
    return file.getvalue()


def claiming_60000_square(kind):
    data = bytearray(encoded(kind))
    if kind == "JPEG":
        struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, 60000, 60000)
    elif kind == "PNG":
        struct.pack_into(">II", data, 16, 60000, 60000)
        struct.pack_into(">I", data, 29, zlib.crc32(data[12:29]))
    elif kind == "GIF":
        struct.pack_into("<HH", data, 6, 60000, 60000)
    elif kind == "BMP":
        struct.pack_into("<ii", data, 18, 60000, 60000)
    elif kind == "TIFF":
        for tag in (256, 257):
            struct.pack_into("<I", data, data.index(struct.pack("<HHI", tag, 4, 1)) + 8, 60000)
    return data.replace(b"P6\n40 30", b"P6\n60000 60000")


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "GIF", "BMP", "TIFF", "PPM"])
def test_a_huge_image_is_refused_from_its_header(tmp_path, kind):
    (tmp_path / "bomb.jpg").write_bytes(claiming_60000_square(kind))
    code = """
        loader = make_loader(sys.argv[1], FIELDS["image"], batch_size=1)
        before = status_mebibytes("VmHWM")
        try:
            loader.batch(0)
        except infeed.DataError as error:
            tell([str(error), status_mebibytes("VmHWM") - before])
    """
    [(message, mebibytes)] = run(code, tmp_path)
    assert "60,000 x 60,000 pixels, more than the limit of 178,956,970" in message
    assert mebibytes < 32


@pytest.mark.parametrize("limit", [{"max_pixels": 4000}, {"max_bytes": 500}])
def test_limits_hold_for_what_another_loader_has_staged(small_photos, limit):
    other = make_loader(small_photos)
    list(other)
    with pytest.raises(infeed.DataError, match=next(iter(limit))):
        make_loader(small_photos, infeed.Image("image", [T.Resize((8, 8))], **limit)).batch(0)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "PPM"])
@given(share=st.floats(0, 1))
def test_a_cut_file_of_any_format_is_refused_or_whole(tmp_path, kind, share):
    data, path = encoded(kind), tmp_path / "cut.jpg"
    path.write_bytes(data)
    whole = load_one(path)
    path.write_bytes(data[: round(len(data) * share)])
    try:
        outcome = np.array_equal(load_one(path), whole)
    except infeed.DataError as error:
        outcome = str(path) in str(error)
    assert outcome
