"""Label, Array, and Image on columns other than a folder's."""

import os

import ml_dtypes
import numpy as np
import pytest
from PIL import Image

import infeed
from support import whole, written


@pytest.mark.parametrize(
    ("values", "classes", "expected"),
    [
        ([3, -1, 2**62], None, [3, -1, 2**62]),
        (["3", " 1.0", "1e1", str(2**62 + 1)], None, [3, 1, 10, 2**62 + 1]),
        ([1.0, 0.0], None, [1, 0]),
        ([True, False], None, [1, 0]),
        (["pos", " neg ", b"pos"], ["neg", "neutral", "pos"], [2, 0, 2]),
        (["5", "1.0", 3], [1, 3, 5], [2, 0, 1]),
        ([1, 0], ["neg", "pos"], [1, 0]),
    ],
)
def test_labels(values, classes, expected):
    labels = whole({"label": values}, infeed.Label(classes=classes))
    assert (labels.dtype, labels.tolist()) == (np.int64, expected)


@pytest.mark.parametrize(
    ("value", "classes", "cause"),
    [
        (0.5, None, "whole number. Use Array"),
        ("0.5", None, "whole number. Use Array"),
        ("pos", None, r"Label\(classes="),
        ("postive", ["negative", "positive"], "Did you mean 'positive'"),
        (2, ["negative", "positive"], "class '2' is not in"),
        (float("nan"), None, "no value"),
        ("", None, "no value"),
        ([1, 2], None, "Use Array for several"),
    ],
)
def test_what_is_no_label_names_its_record(value, classes, cause):
    with pytest.raises(infeed.DataError, match=f"record 1: .*{cause}"):
        whole({"label": [0, value]}, infeed.Label(classes=classes))


@pytest.mark.parametrize(
    "dtype", ["bool", "uint8", "int16", "uint64", "float16", "float64", ml_dtypes.bfloat16]
)
def test_an_array_keeps_its_type_and_shape(dtype):
    values = np.arange(48).reshape(4, 3, 4).astype(dtype)[:, :, ::2]
    batch = whole({"x": values}, infeed.Array("x"))
    assert (batch.dtype, batch.tolist()) == (values.dtype, values.tolist())


def test_arrays_are_joined_reshaped_padded_and_filled(tmp_path):
    path = written(tmp_path / "a.csv", "a,b,c\n1,0.5,\n2,1,7\n")
    fields = [
        infeed.Array("a"),
        infeed.Array(["a", "b"]),
        infeed.Array(["a", "b"], shape=(2, 1), dtype="float16"),
        infeed.Array("c", missing=-1),
    ]
    assert [(str(part.dtype), part.tolist()) for part in whole(path, fields)] == [
        ("int64", [1, 2]),
        ("float32", [[1, 0.5], [2, 1]]),
        ("float16", [[[1], [0.5]], [[2], [1]]]),
        ("int64", [-1, 7]),
    ]
    ragged = {"x": [[], [[1, 2]], [[3, 4], [5, 6]]]}
    padded = whole(ragged, infeed.Array("x", pad_to=2))
    assert padded.tolist() == [[[0, 0], [0, 0]], [[1, 2], [0, 0]], [[3, 4], [5, 6]]]


@pytest.mark.parametrize(
    ("values", "options", "cause"),
    [
        ([[1], [1, 2]], {}, "pad_to"),
        ([[1], [1, 2, 3]], {"pad_to": 2}, "Raise pad_to"),
        ([1, 300], {"dtype": "uint8"}, "300, which uint8 cannot hold"),
        ([1, 0.5], {"dtype": "int32"}, "0.5, which int32 cannot hold"),
        ([1, 1e9], {"dtype": "float16"}, "float16 cannot hold"),
        ([1, None], {}, "missing="),
        ([1, "many"], {}, "where numbers belong"),
    ],
)
def test_an_array_never_changes_a_number_in_silence(values, options, cause):
    with pytest.raises(infeed.DataError, match=f"record 1: .*{cause}"):
        whole({"x": values}, infeed.Array("x", **options))


def test_a_csv_of_file_names_gives_the_folders_batches(own_photos, tmp_path):
    folder = infeed.open(own_photos)
    names = [os.path.relpath(path, own_photos) for path in folder["path"]]
    rows = [f"{name},{os.path.dirname(name)}\n" for name in names]
    rows[0] = rows[0].replace("/", "\\")
    path = written(tmp_path / "a.csv", "file,kind\n" + "".join(rows))
    fields = (infeed.Image("file", root=own_photos), infeed.Label("kind", classes=folder.classes))
    np.testing.assert_equal(whole(path, fields), whole(folder, (infeed.Image(), infeed.Label())))

    with pytest.raises(infeed.DataError, match=r"Image\(root=...\)"):
        whole(path, infeed.Image("file"))
    written(own_photos / names[3], "junk")
    with pytest.raises(infeed.DataError, match=f"a.csv, line 5, record 3: .*{names[3]}"):
        whole(path, fields)
    os.remove(own_photos / names[3])
    with pytest.raises(infeed.DataError, match=f"a.csv.*there is no file .*{names[3]}"):
        whole(path, fields)


@pytest.mark.parametrize("shape", [(9, 7), (9, 7, 1), (9, 7, 3), (9, 7, 4)])
def test_arrays_and_pillow_images_are_images(shape):
    arrays = np.random.default_rng(0).integers(0, 256, (2, *shape), np.uint8)
    pictures = [Image.fromarray(array.squeeze()) for array in arrays]
    expected = [np.asarray(picture.convert("RGB")) for picture in pictures]
    for column in (arrays, arrays.astype(np.int64), list(arrays), pictures):
        np.testing.assert_equal(whole({"image": column}, infeed.Image()), expected)


def test_floats_are_not_taken_for_levels():
    with pytest.raises(infeed.DataError, match="whole levels from 0 to 255"):
        whole({"image": np.ones((2, 8, 8, 3), np.float32)}, infeed.Image())
