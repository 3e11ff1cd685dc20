"""What a Kaggle job or CLIP needs: folds, ids, several labels, other masks, and captions."""

import collections
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import infeed
from infeed import transforms as T
from support import whole, written


@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 12)), min_size=6, max_size=60),
    st.integers(2, 6),
    st.booleans(),
)
def test_folds_divide_the_records(rows, k, has_groups):
    labels, patients = np.array(rows).T
    data = infeed.open(
        {"label": labels, "patient": list(map(str, patients)), "number": np.arange(len(rows))}
    )
    if has_groups and len(set(patients)) < k:
        with pytest.raises(infeed.ConfigError, match="at most the data set's"):
            data.folds(k, groups="patient")
        return
    folds = data.folds(k, stratify="label", groups="patient" if has_groups else None)
    assert sorted(n for _, valid in folds for n in valid["number"]) == list(range(len(rows)))
    for train, valid in folds:
        assert len(valid) > 0
        assert train["number"] == sorted(set(range(len(rows))) - set(valid["number"]))
        assert not has_groups or not set(train["patient"]) & set(valid["patient"])
    counts = np.array([np.bincount(valid["label"], minlength=4) for _, valid in folds])
    assert has_groups or max(np.ptp(counts, axis=0).max(), np.ptp(counts.sum(1))) <= 1


def test_folds_of_groups_spread_a_rare_class_and_follow_the_seed():
    rng = np.random.default_rng(0)
    patients = rng.integers(0, 300, 3000)
    data = infeed.open({"patient": patients, "label": (patients < 40) & (rng.random(3000) < 0.5)})
    first, again, other = (
        data.folds(5, stratify="label", groups="patient", seed=seed) for seed in (0, 0, 1)
    )
    assert np.ptp([sum(valid["label"]) for _, valid in first]) <= 3
    assert np.ptp([len(valid) for _, valid in first]) <= 15
    assert first[0][1]["patient"] == again[0][1]["patient"] != other[0][1]["patient"]


def test_a_suffix_completes_ids(tmp_path):
    for level, name in enumerate(["7", "007", "a.b", "full"]):
        Image.new("L", (2, 2), level).save(tmp_path / f"{name}.png")
    table = written(tmp_path / "train.csv", "id,label\n7,0\n007,0\na.b,1\nfull.png,1\n")
    fields = (
        infeed.Image("id", root=tmp_path, suffix=".png"),
        infeed.Mask("id", root=tmp_path, suffix=".png"),
    )
    assert [own.reshape(4, -1)[:, 0].tolist() for own in whole(table, fields)] == [[0, 1, 2, 3]] * 2
    assert whole({"id": [7]}, fields[0]).shape == (1, 2, 2, 3)
    with pytest.raises(infeed.DataError, match=r'suffix=".jpg"'):
        whole(table, infeed.Image("id", root=tmp_path))


@pytest.mark.parametrize(
    ("values", "options"),
    [
        (["c a", "", " b  a "], {"separator": " "}),
        (["c|a", None, "a|b|b"], {"separator": "|", "classes": ["a", "b", "c"]}),
        ([["a", "c"], [], ["b", "a"]], {}),
        (["['a', 'c']", "[]", '["b", "a"]'], {}),
        ([[0, 2], [], np.array([1, 0])], {}),
        (["2,0", "", "1,0"], {"separator": ","}),
    ],
)
def test_several_labels(values, options):
    field = infeed.Label(multi=True, **options)
    targets = whole({"label": values}, field)
    assert (targets.dtype, targets.tolist()) == (np.float32, [[1, 0, 1], [0, 0, 0], [1, 1, 0]])
    assert whole(infeed.open({"label": values}).select([2]), field).tolist() == [[1, 1, 0]]


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (["a b"], {}, "one class or several.*separator"),
        (["a x"], {"separator": " ", "classes": ["a", "b"]}, "record 0: its class 'x' is not in"),
        ([[0, 1, 0]], {"classes": ["a", "b", "c"]}, "a 0 or a 1 for each class.*Array"),
        ([[5]], {"classes": ["a", "b"]}, "its class '5' is not in"),
    ],
)
def test_labels_that_could_be_misread_are_refused(values, options, message):
    with pytest.raises(infeed.Error, match=message):
        whole({"label": values}, infeed.Label(multi=True, **options))


@pytest.mark.parametrize(
    "target", [infeed.Label(multi=True), infeed.Array("wide", dtype="float32")]
)
def test_mixing_several_labels_with_a_probability(target):
    rows = 1000
    data = {
        "image": np.tile(np.array([0, 255], np.uint8)[:, None, None], (rows // 2, 2, 2)),
        "label": [[0, 1], [1, 2]] * (rows // 2),
        "wide": np.tile([[1, 1, 0], [0, 1, 1]], (rows // 2, 1)),
    }
    fields = infeed.Image(dtype="float32"), target
    images, targets = whole(data, fields, mix=T.MixUp(label_smoothing=0.1, p=0.3))
    share = images[:, 0, 0, 0]
    assert np.allclose(
        targets, np.stack([1 - share, np.ones(rows), share], 1) * 0.9 + 0.05, atol=1e-5
    )
    assert np.mean(share[::2] > 0) == pytest.approx(0.3, abs=0.06)


NUMBERS = np.arange(30 * 40).reshape(30, 40)
STEPS = [T.RandomResizedCrop(24), T.RandomHorizontalFlip(), T.RandomRotation(40), T.Pad(2)]


def png(array):
    return Image.fromarray(array)._repr_png_()


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
@pytest.mark.parametrize(
    "stored", [np.asarray, npy, lambda array: np.moveaxis(array, 2, 0).astype(float)]
)
def test_masks_of_floats_and_channels_move_as_labels_do(layout, stored):
    depth = np.random.default_rng(0).random((30, 40, 5), np.float32)
    data = infeed.open(
        {
            "image": [np.zeros((30, 40), np.uint8)],
            "numbers": [NUMBERS],
            "depth": [stored(depth)],
            "one": [depth[..., 0]],
        }
    )
    fields = (
        infeed.Image("image", STEPS, layout=layout),
        infeed.Mask("numbers", fill=-1),
        infeed.Mask("depth", dtype="float32", channels=5, fill=-7),
        infeed.Mask("one", dtype="float32", fill=-7),
    )
    _, numbers, ours, one = whole(data.select([0] * 6), fields)
    expected = np.where(numbers[..., None] < 0, -7, depth.reshape(-1, 5)[numbers])
    assert np.array_equal(ours, expected if layout == "NHWC" else np.moveaxis(expected, 3, 1))
    assert np.array_equal(one, expected[..., 0])


def test_a_masks_values_are_remapped():
    levels = np.array([[0, 255, 7]], np.uint8)
    colours = np.array([[[0, 0, 0], [128, 64, 0], [0, 0, 9]]], np.uint8)
    data = {"image": [levels], "file": [png(levels)], "array": [levels], "colours": [png(colours)]}

    def read(column, **options):
        return whole(data, (infeed.Image(layout="NCHW"), infeed.Mask(column, **options)))[1][0]

    for column in ("file", "array"):
        assert read(column, remap={255: 1, 0: 255}).tolist() == [[255, 1, 7]]
        assert read(column).tolist() == [[0, 255, 7]]
        floats = read(column, remap={255: 1}, dtype="float32", channels=1)
        assert (floats.dtype, floats.tolist()) == (np.float32, [[[0, 1, 7]]])
    table = {(0, 0, 0): 2, (128, 64, 0): 0}
    assert read("colours", remap=table | {(0, 0, 9): 1}).tolist() == [[2, 0, 1]]
    assert np.array_equal(read("colours", channels=3), colours.transpose(2, 0, 1))
    with pytest.raises(infeed.DataError, match=r"the colour \(0, 0, 9\), which is not in"):
        read("colours", remap=table)
    with pytest.raises(infeed.DataError, match=r"array of \(height, width, 2\)"):
        read("array", channels=2)


def test_one_caption_is_drawn_from_a_list_each_time():
    data = infeed.open({"captions": [["a", "bb", "ccc"], "dddd", '["a", "dddd"]']})
    text = infeed.Text(
        "captions", infeed.Characters("abcd"), 6, choose=True, outputs=["attention_mask"]
    )
    loader = infeed.Loader(data, {**text}, batch_size=3)
    lengths = np.array([loader.batch(step)["attention_mask"].sum(1) for step in range(300)])
    assert all(80 < count < 120 for count in collections.Counter(lengths[:, 0]).values())
    assert list(map(set, lengths.T)) == [{1, 2, 3}, {4}, {1, 4}]
    assert loader.stats().truncated == 0
    with pytest.raises(infeed.DataError, match="no text to choose"):
        whole({"captions": [[]]}, {**text})


@pytest.mark.parametrize("first", ["""['a', "men's"]""", """['a' "men's"]""", r"['a', 'men\'s']"])
def test_lists_of_names_as_python_prints_them(first):
    label = infeed.Label("tags", multi=True, separator=",")
    assert whole({"tags": [first, "['a', 'b']"]}, label).tolist() == [[1, 0, 1], [1, 1, 0]]
    with pytest.raises(infeed.DataError, match="begins as a list of names"):
        whole({"tags": [first[:-3]]}, infeed.Label("tags", multi=True, classes=["a"]))


def test_rows_of_zeros_and_ones_are_not_taken_for_class_numbers():
    with pytest.raises(infeed.ConfigError, match="a 0 or a 1 for each class"):
        whole({"tags": np.eye(4, dtype=int)}, infeed.Label("tags", multi=True))
