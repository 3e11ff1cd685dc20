"""COCO's, YOLO's and VOC's annotations of boxes."""

import json
import pickle
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO

import infeed
from infeed import transforms as T
from support import Process, command, records, shared, whole, written

FIELDS = {"image": infeed.Image("image", [T.Letterbox(64)]), **infeed.Boxes()}


def real_coco(**options):
    folder = shared("boxes") / "coco"
    return folder, infeed.open(
        folder / "annotations/instances_val2017.json", format="coco", **options
    )


@pytest.mark.parametrize("crowds", [False, True])
def test_coco_agrees_with_pycocotools(crowds):
    folder, data = real_coco(crowds=crowds)
    coco = COCO(folder / "annotations/instances_val2017.json")
    categories = sorted(coco.getCatIds())
    assert data.columns == ["image", "path", "boxes", "labels", "image_id"]
    assert data.classes == [one["name"] for one in coco.loadCats(categories)]
    assert data["image_id"] == coco.getImgIds()
    for record in records(data):
        ids = coco.getAnnIds(record["image_id"], iscrowd=None if crowds else False)
        boxes = np.array([one["bbox"] for one in coco.loadAnns(ids)]).reshape(-1, 4)
        assert np.allclose(
            record["boxes"], np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]), atol=1e-3
        )
        assert [categories[n] for n in record["labels"]] == [
            one["category_id"] for one in coco.loadAnns(ids)
        ]
        assert (
            record["image"]
            == (folder / "val2017" / coco.imgs[record["image_id"]]["file_name"]).read_bytes()
        )
    assert whole(data, FIELDS)["box_mask"].sum() == (382 if crowds else 377)


def test_yolo_agrees_with_coco():
    _, coco = real_coco()
    for path in ("yolo", "yolo/images/val2017", "yolo/images"):
        yolo = infeed.open(shared("boxes") / path, format="yolo")
        assert (len(yolo), yolo.classes) == (8, coco.classes)
    ours, theirs = (
        data.select([path.endswith("06818.jpg") for path in data["path"]]) for data in (yolo, coco)
    )
    assert np.allclose(ours[0]["boxes"], theirs[0]["boxes"], atol=0.01)
    for key, array in whole(ours, FIELDS).items():
        assert np.allclose(array, whole(theirs, FIELDS)[key], atol=0.01)


def test_voc_has_its_files_boxes_but_for_two_without_area(warned):
    folder = shared("boxes") / "voc"
    data = infeed.open(folder, format="voc")
    assert data.classes == ["Platelets", "RBC", "WBC"]
    for record in records(data):
        tree = ElementTree.parse(folder / "Annotations" / f"{Path(record['path']).stem}.xml")
        objects = [
            (
                [int(one.findtext(f"bndbox/{side}")) for side in ("xmin", "ymin", "xmax", "ymax")],
                one.findtext("name"),
            )
            for one in tree.findall("object")
        ]
        names = [data.classes[label] for label in record["labels"]]
        assert list(zip(record["boxes"].tolist(), names, strict=True)) == [
            own for own in objects if own[0][0] < own[0][2]
        ]
    loader = infeed.Loader(data, FIELDS, batch_size=8)
    assert len(list(loader)) == 1
    assert (loader.stats().empty_boxes, len(warned.messages)) == (2, 1)


VOC = """<annotation><filename>old.jpg</filename><size><width>80</width><height>40</height></size>
<object><name>dog</name><bndbox><xmin>8</xmin><ymin>4</ymin><xmax>40</xmax><ymax>24</ymax></bndbox>
<part><name>head</name><bndbox><xmin>9</xmin></bndbox></part></object>
<object><name>cat</name><bndbox><xmin>60</xmin><ymin>0</ymin><xmax>80.24</xmax><ymax>10</ymax></bndbox>
</object></annotation>"""
COCO_JSON = {
    "annotations": [
        {"id": 71, "image_id": 5, "category_id": 9, "bbox": [8, 4, 32, 20], "segmentation": [[1]]},
        {"id": 72, "image_id": 5, "category_id": 2, "bbox": [60, 0, 20.24, 10], "iscrowd": 0},
    ],
    "images": [
        {"id": 5, "file_name": "a.png", "width": 80, "height": 40},
        {"id": 6, "file_name": "b.png", "width": 80, "height": 40},
    ],
    "categories": [{"id": 9, "name": "dog"}, {"id": 2, "name": "cat"}],
}
ANNOTATED = {"coco": "all.json", "yolo": "labels/a.txt", "voc": "Annotations/a.xml"}


@pytest.fixture
def folder(tmp_path):
    """The same two photos in all three formats. The second has no box."""
    (tmp_path / "images").mkdir()
    for name in "ab":
        Image.new("RGB", (80, 40), "teal").save(tmp_path / "images" / f"{name}.png")
    written(tmp_path / "all.json", json.dumps(COCO_JSON))
    written(tmp_path / "data.yaml", "nc: 2\nnames: ['cat', \"dog\"]  # Two.\n")
    written(tmp_path / "labels/a.txt", "1 0.3 0.35 0.4 0.5\n0 0.8765 0.125 0.253 0.25\n")
    written(tmp_path / "Annotations/a.xml", VOC)
    written(tmp_path / "Annotations/b.xml", "<annotation/>")
    return tmp_path


def opened(folder, format, **options):
    return infeed.open(
        folder / "all.json" if format == "coco" else folder, format=format, **options
    )


def edit(folder, format, old, new):
    path = folder / ANNOTATED[format]
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


@pytest.mark.parametrize("format", ANNOTATED)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_three_formats_agree_however_they_are_saved(folder, format, encoding, warned):
    path = folder / ANNOTATED[format]
    path.write_bytes(path.read_text().replace("\n", "\r\n").encode(encoding))
    written(path.with_name(f"._{path.name}"), b"\0\5")
    data = pickle.loads(pickle.dumps(opened(folder, format)))
    assert (data.classes, data["path"][0]) == (["cat", "dog"], str(folder / "images/a.png"))
    assert np.allclose(data[0]["boxes"], [[8, 4, 40, 24], [60, 0, 80, 10]], atol=1e-4)
    assert (data[0]["labels"].tolist(), data[1]["boxes"].shape) == ([1, 0], (0, 4))
    loader = infeed.Loader(
        data, {"image": infeed.Image(), **infeed.Boxes(max_boxes=2)}, batch_size=2
    )
    [batch] = loader
    assert np.allclose(batch["boxes"], [data[0]["boxes"], np.zeros((2, 4))], atol=1e-4)
    assert (loader.stats().clamped_boxes, "is clamped" in warned.text) == (1, True)


@pytest.mark.parametrize(
    ("format", "old", "new", "message"),
    [
        ("coco", "32, 20", "-4, 20", r"all.json, image 5 \(a.png\).*annotation 71 .*swapped"),
        (
            "coco",
            "[8, 4, 32, 20]",
            "[0.1, 0.1, 0.4, 0.5]",
            "annotation 71 .*fractions where pixels",
        ),
        ("coco", "[8, 4, 32, 20]", "[]", "annotation 71 has no 'bbox'"),
        ("coco", '"category_id": 9', '"category_id": 3', "annotation 71 has the category_id '3'"),
        (
            "coco",
            '"width": 80',
            '"width": 90',
            "image 5.*is 90 wide and 40 high, but it is 80 wide",
        ),
        ("coco", "a.png", "c.png", "image 5.*there is no file .*c.png"),
        (
            "yolo",
            "0.3 0.35 0.4 0.5",
            "24 14 32 20",
            "a.txt.*line 1 .*pixels where fractions belong",
        ),
        ("yolo", "0 0.8765", "2 0.8765", "a.txt.*line 2 has the class 2, .* from 0 to 1"),
        ("yolo", "0.4 0.5", "-0.4 0.5", "line 1 .*swapped"),
        ("yolo", "0.5\n", "0.5 0.9\n", "line 1 has 6 numbers"),
        ("yolo", "1 ", "dog ", "line 1 has 'dog', which is no number"),
        ("voc", "<xmin>8", "<xmin>48", r"a.xml.*object 1 \('dog'\) .*swapped"),
        ("voc", "<height>40", "<height>44", "a.xml.*80 wide and 44 high, but it is"),
        ("voc", "<xmax>40</xmax>", "", "object 1 .*not all numbers"),
        ("voc", "</annotation>", "", "a.xml.*not valid XML"),
    ],
)
def test_a_bad_annotation_is_named_or_skipped(folder, format, old, new, message):
    edit(folder, format, old, new)
    data = opened(folder, format)
    with pytest.raises(infeed.DataError, match=message):
        whole(data, FIELDS)
    with pytest.warns(UserWarning, match="Skipped"):
        [batch] = infeed.Loader(
            data, FIELDS | {"valid": infeed.Valid()}, batch_size=2, on_error="skip"
        )
    assert batch["valid"].tolist() == [False, True]


@pytest.mark.parametrize("format", ["coco", "voc"])
def test_classes_fix_the_numbers(folder, format):
    data = opened(folder, format, classes=["dog", "cow", "cat"])
    assert data[0]["labels"].tolist() == [0, 2]
    both = infeed.concat([opened(folder, format), data])
    for joined in (both, infeed.blend([opened(folder, format).select([0]), data.select([0])])):
        rows = infeed.Loader(joined, FIELDS, batch_size=4).batch(0)["labels"][:, :2].tolist()
        assert {tuple(row) for row in rows} - {(-1, -1)} == {(1, 0)}
    with pytest.raises(infeed.DataError, match="has the class 'cat', which is not in classes="):
        whole(opened(folder, format, classes=["dog"]), FIELDS)


def test_what_no_record_can_hold_is_refused_at_once(folder):
    edit(folder, "coco", '"image_id": 5', '"image_id": 4')
    with pytest.raises(infeed.DataError, match=r"all.json: annotation 71 has the image_id '4'"):
        opened(folder, "coco")
    written(folder / "all.json", json.dumps(COCO_JSON)[:-30])
    with pytest.raises(infeed.DataError, match=r"all.json.* is not as COCO's JSON has it"):
        opened(folder, "coco")
    with pytest.raises(infeed.ConfigError, match=r"Use open\(\)"):
        infeed.stream(folder, format="voc")
    (folder / "images/a.png").unlink()
    with pytest.raises(infeed.DataError, match=r"a.txt has no photo"):
        opened(folder, "yolo")
    with pytest.raises(infeed.DataError, match=r"a.xml.*there is no file .*old.jpg"):
        whole(opened(folder, "voc"), FIELDS)


def test_splits_are_opened_apart(folder):
    for part in ("images", "labels"):
        for split in ("train", "val"):
            shutil.copytree(folder / part, folder / "splits" / split / part)
    shutil.copy(folder / "data.yaml", folder / "splits")
    with pytest.raises(infeed.ConfigError, match=r"the splits 'train/images'.* 'val/images'"):
        opened(folder / "splits", "yolo")
    assert opened(folder / "splits/val", "yolo").classes == ["cat", "dog"]
    listed = infeed.open(written(folder / "ImageSets/Main/val.txt", "b\n"), format="voc")
    assert listed["path"] == [str(folder / "images/b.png")]


def test_cocos_file_is_parsed_once_a_host(folder):
    padded = COCO_JSON | {"info": "x" * 5_000_000}
    written(folder / "all.json", json.dumps(padded))
    code = """
        def bytes_read():
            return int(open("/proc/self/io").read().split()[1])
        before = bytes_read()
        data = infeed.open(sys.argv[1], format="coco")
        tell([len(data), bytes_read() - before > 5_000_000])
        input()
    """
    with Process(code, folder / "all.json") as first:
        assert first.hear() == [2, True]
        with Process(code, folder / "all.json") as second:
            assert second.hear() == [2, False]


@pytest.mark.parametrize("stem", ["two_classes", "README_1", "train"])
def test_a_photos_labels_are_read_whatever_its_name(folder, stem):
    (folder / "images/a.png").rename(folder / f"images/{stem}.png")
    (folder / "labels/a.txt").rename(folder / f"labels/{stem}.txt")
    data = opened(folder, "yolo")
    assert (data.classes, sorted(map(len, data["labels"]))) == (["cat", "dog"], [0, 2])


@pytest.mark.parametrize(
    ("photos", "labels", "names"),
    [("obj_train_data", "obj_train_data", "obj.names"), ("Images", "Labels", "_darknet.labels")],
)
def test_other_tools_layouts_of_yolo(folder, photos, labels, names):
    written(folder / "export" / photos / "a.png", (folder / "images/a.png").read_bytes())
    written(folder / "export" / labels / "a.TXT", (folder / "labels/a.txt").read_bytes())
    written(folder / "export" / names, "cat\ndog\n")
    written(folder / "export/train.txt", f"data/{photos}/a.png\n")
    data = opened(folder / "export", "yolo")
    assert (data.classes, data[0]["labels"].tolist()) == (["cat", "dog"], [1, 0])


def test_voc_in_the_encoding_that_it_declares(folder):
    text = '<?xml version="1.0" encoding="GBK"?>' + VOC.replace("cat", "猫")
    written(folder / "Annotations/a.xml", text.encode("gbk"))
    assert opened(folder, "voc").classes == ["dog", "猫"]
    with pytest.raises(infeed.DataError, match="the list of one class"):
        infeed.open(written(folder / "ImageSets/Main/cat_val.txt", "a  1\n"), format="voc")


def test_an_id_that_is_no_number_is_text(folder):
    edit(folder, "coco", '"id": 6', '"id": 1-2')
    assert opened(folder, "coco")["image_id"] == ["5", "1-2"]


@pytest.mark.parametrize("format", ANNOTATED)
def test_the_commands_know_boxes(folder, format):
    source = [folder / "all.json" if format == "coco" else folder, "--format", format]
    assert "50.0%  dog" in command("inspect", *source).stdout
    command("preview", *source, "--recipe", "center", "-o", folder / "sheet.png")
    sheet = np.array(Image.open(folder / "sheet.png").convert("RGB"))
    assert (sheet[20:200] != sheet[20]).any()  # The photos are of one colour.
    if format == "coco":
        edit(folder, format, '"width": 80', '"width": 90')
        assert "has the size 90 x 40" in command("inspect", *source).stdout
