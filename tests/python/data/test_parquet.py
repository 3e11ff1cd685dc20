"""Parquet files that disagree, and folders of them."""

import datasets
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import infeed
from support import records, shared, whole


def write(folder, *tables):
    for number, table in enumerate(tables):
        pq.write_table(pa.table(table), folder / f"part-{number}.parquet")
    return folder / "part-*"


def test_each_files_own_classes_are_matched_by_name(tmp_path):
    for number, names in enumerate([["cat", "dog"], ["dog", "eel"]]):
        features = datasets.Features({"label": datasets.ClassLabel(names=names)})
        table = datasets.Dataset.from_dict({"label": [0, 1, -1]}, features)
        table.to_parquet(tmp_path / f"{number}.parquet")
    data = infeed.open(tmp_path / "*.parquet")
    assert (data.classes, data["label"]) == (["cat", "dog", "eel"], [0, 1, -1, 1, 2, -1])
    assert whole(data.select([0, 1, 3, 4]), infeed.Label()).tolist() == [0, 1, 1, 2]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (pa.array([1], pa.int32()), pa.array([2**40])),
        (pa.array([1]), pa.array([0.5])),
        (pa.array([None]), pa.array(["a"])),
        (pa.array(["a"]), pa.array(["b"], pa.large_string())),
        (pa.array(["a"]).dictionary_encode(), pa.array(["b"])),
        (pa.array(["a"]).dictionary_encode(), pa.array(["b"]).dictionary_encode()),
        (pa.array([[]]), pa.array([["a"]])),
    ],
    ids=lambda array: str(array.type),
)
def test_types_may_differ_harmlessly(tmp_path, warned, first, second):
    data = infeed.open(write(tmp_path, {"x": first, "n": [0]}, {"n": [1], "x": second}))
    assert (data["x"], data["n"]) == (first.to_pylist() + second.to_pylist(), [0, 1])
    assert warned.messages == []


def test_a_column_that_some_files_lack_is_told_of(tmp_path, warned):
    data = infeed.open(write(tmp_path, {"a": [1], "b": [2]}, {"a": [3], "b": [4], "c": ["x"]}))
    assert records(data) == [{"a": 1, "b": 2, "c": None}, {"a": 3, "b": 4, "c": "x"}]
    assert "part-0.parquet lacks the columns ['c']" in warned.text


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ({"x": ["a"]}, "other types"),
        ({"y": [1]}, r"has the columns \['x'\]"),
        ({"x": [0.5]}, "cannot hold"),
    ],
)
def test_files_that_cannot_be_one_table_are_named(tmp_path, second, cause):
    with pytest.raises(infeed.DataError, match=f"part-.*{cause}.*open them apart"):
        infeed.open(write(tmp_path, {"x": [2**60 + 1]}, second))


def test_the_fineweb_shards_are_one_table():
    paths = sorted(shared("lm/english").glob("fineweb-*.parquet"))
    tables, data = list(map(pq.read_table, paths)), infeed.open(paths)
    assert not tables[0].schema.equals(tables[1].schema)
    assert data["text"] == [text for table in tables for text in table["text"].to_pylist()]


@pytest.mark.parametrize("pattern", ["", "**", "**/*.parquet", "*/*/*"])
def test_partitions_are_columns_as_in_pandas(tmp_path, pattern):
    frame = pd.DataFrame({"n": range(6), "label": [0, 10, 2] * 2, "place": ["a/b é", "c"] * 3})
    frame.to_parquet(tmp_path / "year=2020", partition_cols=["label", "place"])
    data = infeed.open(tmp_path / "year=2020" / pattern)
    assert sorted(records(data), key=lambda row: row["n"]) == frame.to_dict("records")
    assert whole(data, infeed.Label()).tolist() == data["label"]


def test_empty_shards_give_no_records(tmp_path, warned):
    pattern = write(tmp_path, {"x": pa.array([], pa.int64())}, {"x": [1]})
    (tmp_path / "part-2.parquet").touch()
    assert records(infeed.open(pattern)) == [{"x": 1}]
    assert "part-2.parquet: the file is empty" in warned.text
