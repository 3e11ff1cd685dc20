import datetime
import decimal
import pickle

import datasets
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import infeed
from support import files_in, records, shared, whole, written

COLUMNS = {
    "text": ["NA", "a string of more than twelve bytes", None],
    "label": [2, 0, 1],
    "score": [0.5, -1.0, 2.0],
    "flag": [True, False, True],
    "blob": [b"\0", b"", b"\xff"],
    "box": [[1, 2], [3, 4], [5, 6]],
}


def plain(value):
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return list(map(plain, value))
    if isinstance(value, datetime.date):
        return np.datetime64(getattr(value, "asm8", value))
    return "nan" if value != value else value


@pytest.mark.parametrize(
    "make",
    [
        dict,
        pa.table,
        pa.record_batch,
        lambda columns: pa.concat_tables([pa.table(columns)] * 2).slice(3),
        lambda columns: pa.Table.from_batches(pa.table(columns).to_batches(2)).to_reader(),
        lambda columns: pd.DataFrame(columns, index=[9, 8, 7]),
        lambda columns: pd.DataFrame(columns).astype({"text": "category", "label": "Int8"}),
        pl.DataFrame,
        datasets.Dataset.from_dict,
    ],
)
def test_every_kind_of_table_gives_the_same_records(make):
    data = infeed.open(make(COLUMNS))
    assert data.columns == list(COLUMNS)
    assert plain({name: data[name] for name in COLUMNS}) == COLUMNS
    batch = whole(data, (infeed.Label(), infeed.Array("box"), infeed.Array(["score", "flag"])))
    assert plain(batch) == [[2, 0, 1], COLUMNS["box"], [[0.5, 1], [-1, 0], [2, 1]]]


@pytest.mark.parametrize(
    "make", [dict, pa.table, lambda columns: pd.DataFrame(columns, copy=False)]
)
def test_numbers_are_not_copied(make):
    numbers = np.zeros(1000)
    data = infeed.open(make({"x": numbers}))
    numbers[501] = 7
    assert data[501] == {"x": 7}


def test_rarer_arrow_types():
    table = pa.table(
        {
            "money": [decimal.Decimal("-1.25")],
            "day": [datetime.date(2020, 2, 29)],
            "fixed": pa.array([[[1, 2]]], pa.list_(pa.list_(pa.int16(), 2), 1)),
            "parts": [{"a": [1, None], "b": "x"}],
        }
    )
    assert plain(infeed.open(table)[0]) == plain(table.to_pylist()[0])


def test_real_parquet_reads_as_pyarrow_reads_it():
    paths = files_in(shared("formats/parquet"))
    assert len(paths) == 10
    for path in paths:
        data, table = infeed.open(path), pq.read_table(path)
        assert plain({name: data[name] for name in data.columns}) == plain(table.to_pydict())


def test_parquet_shards_are_one_table_and_a_cut_one_is_named(tmp_path):
    pd.DataFrame(COLUMNS).to_parquet(tmp_path / "a.parquet", row_group_size=2)
    pl.DataFrame(COLUMNS).write_parquet(tmp_path / "b.parquet")
    data = pickle.loads(pickle.dumps(infeed.open(tmp_path / "*.parquet")))
    assert whole(data, infeed.Label()).tolist() == COLUMNS["label"] * 2
    with pytest.raises(infeed.DataError, match=r"b.parquet, row 0, record 0: .*no number"):
        whole(data.select([3]), infeed.Label("text"))
    written(tmp_path / "c.parquet", (tmp_path / "a.parquet").read_bytes()[:-20])
    with pytest.raises(infeed.DataError, match=r"c.parquet: .*truncated"):
        infeed.open(tmp_path / "*.parquet")


def test_a_hugging_face_split_has_only_its_own_rows():
    part = datasets.Dataset.from_dict({"x": range(100)}).train_test_split(0.2, seed=0)["test"]
    assert infeed.open(part)["x"] == list(part["x"])
    assert infeed.open(part.select(range(5, 9)))["x"] == list(part["x"])[5:9]


@pytest.mark.parametrize("kept", ["paths", "bytes", "parquet"])
def test_a_hugging_face_image_column_gives_the_folders_batches(small_photos, tmp_path, kept):
    folder = infeed.open(small_photos)
    features = {"image": datasets.Image(), "label": datasets.ClassLabel(names=folder.classes)}
    columns = {"image": folder["path" if kept == "paths" else "image"], "label": folder["label"]}
    source = datasets.Dataset.from_dict(columns, datasets.Features(features))
    if kept == "parquet":
        source.to_parquet(source := tmp_path / "train.parquet")
    assert infeed.open(source).classes == folder.classes
    fields = (infeed.Image(), infeed.Label())
    np.testing.assert_equal(whole(source, fields), whole(folder, fields))


def test_with_column_adds_or_replaces_and_follows_subsets(small_photos):
    data = infeed.open(small_photos).select([5, 90, 7])
    wider = data.with_column("weight", np.array([0.5, 1, 2])).with_column("label", ["b", "a", "b"])
    again = pickle.loads(pickle.dumps(wider.select([2, 1])))
    assert [(r["weight"], r["path"]) for r in records(again)] == [
        (2, data[2]["path"]),
        (1, data[1]["path"]),
    ]
    assert whole(again, infeed.Label(classes=["a", "b"])).tolist() == [1, 0]
    assert data.columns == ["image", "label", "path"]
    with pytest.raises(infeed.ConfigError, match="2 values, but the data set has 3"):
        data.with_column("weight", [1, 2])
