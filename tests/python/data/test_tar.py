import gzip
import io
import os
import tarfile

import pytest
import webdataset
from PIL import Image

import infeed
from support import archive, files_in, records, shared, whole, written


def as_webdataset_reads(paths):
    samples = webdataset.WebDataset(list(map(str, paths)), shardshuffle=False)
    decoders = {"cls": int, "txt": bytes.decode}
    return [
        {
            name: decoders.get(name, lambda same: same)(value)
            for name, value in sample.items()
            if name not in ("__url__", "__local_path__")
        }
        for sample in samples
    ]


@pytest.mark.parametrize("name", ["a.tar", "a.tar.gz"])
def test_what_webdataset_writes_gives_the_batches_of_the_folder(small_photos, tmp_path, name):
    folder = infeed.open(small_photos)
    with webdataset.TarWriter(str(tmp_path / name)) as writer:
        for number, record in enumerate(records(folder)):
            sample = {"jpg": record["image"], "cls": record["label"], "txt": "é", "odd": b"\0\xff"}
            writer.write({"__key__": f"photos/{number:03}"} | sample)
    assert records(infeed.open(tmp_path / name)) == as_webdataset_reads([tmp_path / name])
    crop = [infeed.transforms.RandomResizedCrop(24)]
    ours = whole(tmp_path / name, (infeed.Image("jpg", crop), infeed.Label("cls")), shuffle=True)
    theirs = whole(folder, (infeed.Image("image", crop), infeed.Label()), shuffle=True)
    assert all((a == b).all() for a, b in zip(ours, theirs, strict=True))


@pytest.mark.parametrize(
    "pattern",
    [
        "webdataset/sample.tgz",
        "webdataset/compressed.tar",
        "webdataset/mpdata.tar",
        "clip-retrieval/*",
    ],
)
def test_real_shards_read_as_webdataset_reads_them(pattern):
    folder = shared("formats/webdataset")
    assert records(infeed.open(folder / pattern)) == as_webdataset_reads(
        sorted(folder.glob(pattern))
    )


@pytest.mark.parametrize("format", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT, tarfile.USTAR_FORMAT])
def test_a_key_is_the_whole_name_up_to_the_first_dot_of_its_last_part(tmp_path, format):
    key = "v1.2/" + "long-é" * 15 + "/" + "a" * 60
    path = written(tmp_path / "a.tar", archive([(f"{key}.left.png", b"1")], format))
    assert records(infeed.open(path)) == [{"__key__": key, "left.png": b"1"}]


def test_members_are_joined_wherever_they_stand_and_system_files_are_passed_over(tmp_path):
    members = [
        ("a.jpg", b"A"),
        ("._a.jpg", b"?"),
        ("b.JPG", b"B"),
        ("README", b"?"),
        ("b.cls", b"2\n"),
        ("a.cls", b"1"),
    ]
    path = written(tmp_path / "a.tar", archive(members) + archive([("c.jpg", b"C")]))
    assert records(infeed.open(path)) == [
        {"__key__": "a", "jpg": b"A", "cls": 1},
        {"__key__": "b", "jpg": b"B", "cls": 2},
        {"__key__": "c", "jpg": b"C", "cls": None},
    ]
    with pytest.raises(infeed.DataError, match=r"a.tar, key 'c', record 2: .*no value"):
        whole(path, infeed.Label("cls"))


def test_a_shard_cut_anywhere_is_never_a_shorter_one(tmp_path):
    content = archive([(f"{number}.bin", b"x" * 700) for number in range(3)], tarfile.GNU_FORMAT)
    for end in range(256, 3 * 1536 + 1, 256):
        with pytest.raises(infeed.DataError, match=r"a.tar: the archive is truncated"):
            infeed.open(written(tmp_path / "a.tar", content[:end]))
    with pytest.raises(infeed.DataError, match=r"a.tgz: the gzip data is truncated"):
        infeed.open(written(tmp_path / "a.tgz", gzip.compress(content)[:-4]))


def test_a_damaged_header_is_placed(tmp_path):
    content = bytearray(archive([("a.bin", b"1"), ("b.bin", b"2")]))
    content[1024] ^= 1
    with pytest.raises(infeed.DataError, match=r"a.tar: .*corrupt after the member 'a.bin'"):
        infeed.open(written(tmp_path / "a.tar", content))


def test_a_bad_image_is_named_by_shard_and_key(small_photos, tmp_path):
    photo = files_in(small_photos)[0].read_bytes()
    path = written(tmp_path / "a.tar", archive([("good.jpg", photo), ("cut.jpg", photo[:900])]))
    with pytest.raises(
        infeed.DataError, match=r"a.tar, key 'cut', record 1: the JPEG is truncated"
    ):
        whole(path, infeed.Image("jpg"))


@pytest.mark.parametrize("stage", ["auto", False])
def test_a_field_takes_the_first_of_several_extensions(tmp_path, stage):
    members = []
    for number, (ending, kind) in enumerate([("jpg", "jpeg"), ("png", "png"), ("jpg", "jpeg")]):
        Image.new("L", (8, 8), 100 * number).save(content := io.BytesIO(), kind)
        members.append((f"{number}.{ending}", content.getvalue()))
    path = written(tmp_path / "a.tar", archive(members))
    for name in ("jpg;png", "webp;png;jpg"):
        assert whole(path, infeed.Image(name), stage=stage)[:, 0, 0, 0].tolist() == [0, 100, 200]
    with pytest.raises(infeed.ConfigError, match="webp;gif"):
        whole(path, infeed.Image("webp;gif"))


def test_a_columns_name_need_not_be_utf8(tmp_path):
    name = os.fsdecode(b"caf\xe9.cls")
    data = infeed.open(
        written(tmp_path / "a.tar", archive([(f"0.{name}", b"7")], tarfile.GNU_FORMAT))
    )
    assert (data.columns, data[name], data[0][name]) == (["__key__", name], [7], 7)
    assert whole(data, infeed.Label(name)).tolist() == [7]
    with pytest.raises(infeed.ConfigError, match="caf"):
        whole(data, infeed.Label("other"))
