import os
import pickle
import shutil
from collections import Counter

import numpy as np
import pytest
from torchvision.datasets import ImageFolder

import infeed
from support import files_in, make_loader


def column(data, name):
    return [data[record][name] for record in range(len(data))]


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def test_classes_and_order_are_image_folders(tmp_path):
    touch(tmp_path, "b/2.JPG", "b/10.png", "b/x/1.jpeg", "b/x-y/1.bmp", "b/x/z/1.jpg", "b/z.webp")
    touch(tmp_path, "B/1.jpg", "é/1.tif", "a b/1.ppm", "a/notes.txt", "a/1.jpg")
    (tmp_path / "linked").symlink_to(tmp_path / "a")
    data, reference = infeed.open(tmp_path), ImageFolder(tmp_path)
    assert data.columns == ["image", "label", "path"]
    assert data.classes == reference.classes
    assert list(zip(column(data, "path"), column(data, "label"), strict=True)) == reference.samples


def test_system_files_are_neither_record_nor_class(tmp_path):
    touch(
        tmp_path, "cat/1.jpg", ".DS_Store", "cat/._1.jpg", "cat/.DS_Store", "__MACOSX/cat/._1.jpg"
    )
    touch(tmp_path, ".ipynb_checkpoints/1.jpg", "cat/.ipynb_checkpoints/1-checkpoint.jpg")
    data = infeed.open(tmp_path)
    assert (len(data), data.classes) == (1, ["cat"])


def test_an_empty_class_keeps_its_number(tmp_path):
    touch(tmp_path, "a/1.jpg", "b/.keep", "c/1.jpg")
    assert column(infeed.open(tmp_path), "label") == [0, 2]


def test_a_link_back_up_is_not_followed_forever(tmp_path):
    touch(tmp_path, "a/1.jpg")
    (tmp_path / "a" / "again").symlink_to(tmp_path / "a")
    assert len(infeed.open(tmp_path)) == 1


def test_a_folder_of_images_has_no_labels(tmp_path):
    touch(tmp_path, "1.jpg", "2.jpg")
    data = infeed.open(tmp_path)
    assert (data.columns, data.classes) == (["image", "path"], None)
    with pytest.raises(infeed.ConfigError, match="one folder for each class"):
        infeed.Loader(data, infeed.Label(), batch_size=1)


@pytest.mark.parametrize("name", ["loose.jpg", "a/phone.HEIC"])
def test_files_that_were_probably_meant_are_not_left_out_in_silence(tmp_path, name):
    touch(tmp_path, "a/1.jpg", name)
    with pytest.warns(UserWarning, match=f"left out 1 file, such as '{name}'") as caught:
        infeed.open(tmp_path)
    assert caught[0].filename == __file__


def test_what_cannot_be_opened_says_what_to_do(tmp_path):
    with pytest.raises(infeed.DataError, match=r"holds no images\. Put files ending in \.jpg"):
        infeed.open(tmp_path)
    with pytest.raises(infeed.StorageError, match=r"missing.*No such file"):
        infeed.open(tmp_path / "missing")


def test_names_need_not_be_utf8(own_photos):
    odd = own_photos / os.fsdecode(b"caf\xe9")
    (own_photos / "coffee").rename(odd)
    data = infeed.open(own_photos)
    assert odd.name in data.classes
    assert all(os.path.exists(path) for path in column(data, "path"))
    assert len(make_loader(data, infeed.Label(classes=data.classes)).batch(0)) == 24
    files_in(odd)[0].write_bytes(b"")
    with pytest.raises(infeed.DataError, match=r"caf\\xe9"):
        list(make_loader(data))


def test_a_record_is_a_dict_of_raw_values(small_photos):
    data, last = infeed.open(small_photos), files_in(small_photos)[-1]
    assert data[np.int64(-1)] == {"image": last.read_bytes(), "label": 7, "path": str(last)}
    with pytest.raises(IndexError, match="no record 96"):
        data[96]


def test_a_subset_keeps_its_classes_and_numbers_its_own_records(small_photos):
    data = infeed.open(small_photos)
    subset = data.select([95, 3, 95, 40]).select(range(1, 4))
    assert subset.classes == data.classes
    batch = infeed.Loader(subset, (infeed.Index(), infeed.Label()), batch_size=3).batch(0)
    assert np.array_equal(batch, [[0, 1, 2], [0, 7, 3]])
    assert len(data.select(np.arange(96) % 3 == 0)) == 32
    for wrong in ([96], [-1], [0.5], [True], 3):
        with pytest.raises(infeed.ConfigError, match="select"):
            data.select(wrong)


def test_a_split_is_a_seeded_partition(small_photos):
    data = infeed.open(small_photos)
    rest, part = (column(side, "path") for side in data.split(0.25))
    assert len(part) == 24
    assert sorted(rest + part) == column(data, "path")
    assert column(data.split(0.25)[1], "path") == part != column(data.split(0.25, 1)[1], "path")
    labels = column(data.split(0.25, stratify="label")[1], "label")
    assert Counter(labels) == dict.fromkeys(range(8), 3)


def test_labels_map_by_name_where_a_set_lacks_a_class(small_photos, own_photos):
    classes = infeed.open(small_photos).classes
    shutil.rmtree(own_photos / classes[0])
    data = infeed.open(own_photos)
    assert infeed.Loader(data, infeed.Label(classes=classes), batch_size=84).batch(0)[0] == 1
    with pytest.raises(
        infeed.ConfigError, match=r"class 'rocket' is not in.*Did you mean 'rockets'"
    ):
        infeed.Loader(data, infeed.Label(classes=[*classes[:-1], "rockets"]), batch_size=1)


def test_a_pickle_gives_the_same_records_or_says_that_they_changed(own_photos):
    part = infeed.open(own_photos).split(0.1)[1]
    pickled = pickle.dumps(part)
    assert column(pickle.loads(pickled), "path") == column(part, "path")
    files_in(own_photos)[0].unlink()
    with pytest.raises(infeed.DataError, match="not those that it had"):
        pickle.loads(pickled)


@pytest.mark.parametrize("pattern", ["**/*.png", "*/images/*.png", "", "**"])
def test_a_folder_that_every_class_has_is_no_class(tmp_path, warned, pattern):
    touch(tmp_path, "cat/images/0.png", "dog/images/0.png")
    data = infeed.open(tmp_path / pattern)
    assert (data.classes, data["label"], warned.messages) == (["cat", "dog"], [0, 1], [])


@pytest.mark.parametrize(
    ("folders", "doubtful"),
    [
        (["train", "test"], True),
        (["annotations", "val2017"], True),
        (["images", "masks"], True),
        (["train/cat", "train/dog", "val/cat", "val/dog"], True),
        (["bus", "train", "tram"], False),
    ],
    ids=str,
)
def test_folders_that_do_not_look_like_classes_are_told_of(tmp_path, warned, folders, doubtful):
    touch(tmp_path, *(f"{folder}/0.png" for folder in folders))
    assert infeed.open(tmp_path).classes == ImageFolder(tmp_path).classes
    assert ("do not look like classes" in warned.text) == doubtful
