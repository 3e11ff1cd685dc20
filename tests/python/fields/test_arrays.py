"""The type and the values that `Array` gives, however the numbers were stored."""

import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import infeed
from support import archive, whole, written


def npy(array):
    np.save(content := io.BytesIO(), array)
    return content.getvalue()


@pytest.mark.parametrize("make", [dict, pd.DataFrame])
@pytest.mark.parametrize("place", [0, 4999])
def test_a_large_whole_number_beside_floats_keeps_its_value(make, place):
    columns = {"id": np.arange(5000), "price": np.full(5000, 0.5)}
    assert whole(make(columns), infeed.Array(["id", "price"])).dtype == np.float32
    columns["id"][place] = 100100037
    assert whole(make(columns), infeed.Array(["id", "price"]))[place].tolist() == [100100037, 0.5]


def test_a_whole_number_that_is_rounded_is_told_of(tmp_path, warned):
    path = written(tmp_path / "a.csv", "id,price\n1,0.5\n100100037,0.5\n")
    assert whole(path, infeed.Array(["id", "price"], dtype="float64"))[1, 0] == 100100037
    assert warned.messages == []
    whole(path, infeed.Array(["id", "price"]))
    assert re.search("line 3.*cannot hold exactly. Give Array a dtype", warned.text)


@pytest.mark.parametrize("kind", ["csv", "jsonl", "list"])
def test_a_late_fraction_decides_the_type(tmp_path, kind):
    values = [1] * 70_000 + [2.5]
    sources = {
        "csv": lambda: written(tmp_path / "a.csv", "x\n" + "\n".join(map(str, values))),
        "jsonl": lambda: written(
            tmp_path / "a.jsonl", "\n".join(json.dumps({"x": x}) for x in values)
        ),
        "list": lambda: {"x": values},
    }
    data = infeed.open(sources[kind]())
    assert whole(data, infeed.Array("x")).tolist() == values
    if kind != "list":  # That is one array of floats.
        assert whole(data.select(range(70_000)), infeed.Array("x")).dtype == np.int64


@given(
    arrays.arrays(
        arrays.boolean_dtypes()
        | arrays.integer_dtypes()
        | arrays.unsigned_integer_dtypes()
        | arrays.floating_dtypes(),
        arrays.array_shapes(min_dims=0, max_dims=3, max_side=3),
    ),
    st.sampled_from("CF"),
)
def test_whatever_numpy_saves_is_read_back(array, order):
    [row] = whole({"x": [npy(np.array(array, order=order))]}, infeed.Array("x"))
    assert row.dtype == array.dtype.newbyteorder("=")
    np.testing.assert_array_equal(row, array)


def test_a_tars_members_may_be_arrays(tmp_path):
    pixels = np.arange(24, dtype=np.uint8).reshape(2, 4, 3)
    members = [("0.npy", npy(pixels)), ("0.mask.npy", npy(pixels[..., 0])), ("0.json", b"[1, 2]")]
    fields = (
        infeed.Array("npy"),
        infeed.Image("npy"),
        infeed.Mask("mask.npy", like="npy"),
        infeed.Array("json"),
    )
    batch = whole(written(tmp_path / "a.tar", archive(members)), fields)
    assert [one[0].tolist() for one in batch] == [
        *[pixels.tolist()] * 2,
        pixels[..., 0].tolist(),
        [1, 2],
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (npy(np.arange(9))[:-1], "truncated"),
        (npy(np.array([{}])), "no plain number"),
        (np.arange(9).tobytes(), "np.frombuffer"),
    ],
    ids=["cut", "pickled", "raw"],
)
def test_other_bytes_are_refused(content, cause):
    with pytest.raises(infeed.DataError, match=cause):
        whole({"x": [content]}, infeed.Array("x"))


@pytest.mark.parametrize("make", [list, tuple, np.array])
def test_list_cells_as_pandas_writes_them(tmp_path, make):
    rows = [[1.5, -2], [3, 4]]
    pd.DataFrame({"box": list(map(make, rows)), "n": [0, 1]}).to_csv(tmp_path / "a.csv")
    assert whole(tmp_path / "a.csv", infeed.Array("box")).tolist() == rows


@pytest.mark.parametrize("cell", ["[1, x]", "[1, 2", "[0 1 ... 998 999]", "(1,234)"])
def test_a_cell_that_is_no_whole_list_is_refused(cell):
    with pytest.raises(infeed.DataError, match="where numbers belong"):
        whole({"x": [cell]}, infeed.Array("x"))
