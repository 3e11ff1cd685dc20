"""Folders of shards, as other tools leave them."""

import gzip

import pandas as pd
import pytest

import infeed
from support import records, written

FRAME = pd.DataFrame({"text": ["a", "b"], "label": ["x", "y"]})
CONTENTS = {
    "parquet": FRAME.to_parquet(),
    "csv": FRAME.to_csv(index=False),
    "json": FRAME.to_json(orient="records", lines=True),
    "jsonl.gz": gzip.compress(FRAME.to_json(orient="records", lines=True).encode()),
}


@pytest.mark.parametrize("pattern", ["", "*", "**", "**/*"])
@pytest.mark.parametrize("ending", CONTENTS)
def test_sparks_output(tmp_path, warned, ending, pattern):
    for number in range(2):
        written(tmp_path / f"part-0000{number}-c000.{ending}", CONTENTS[ending])
        written(tmp_path / f".part-0000{number}-c000.{ending}.crc", "crc")
    written(tmp_path / "_SUCCESS", "")
    assert records(infeed.open(tmp_path / pattern)) == FRAME.to_dict("records") * 2
    assert warned.messages == []


def test_a_hub_snapshot_whose_files_are_links(tmp_path, warned):
    blob = written(tmp_path / "blobs" / "1f3a", CONTENTS["parquet"])
    for name in ("README.md", ".gitattributes", "dataset_infos.json"):
        written(tmp_path / "snapshot" / name, "{}")
    (data := tmp_path / "snapshot" / "data").mkdir()
    (data / "train-00000-of-00001.parquet").symlink_to(blob)
    assert (len(infeed.open(tmp_path / "snapshot")), warned.messages) == (2, [])
    (data / "test-00000-of-00001.parquet").symlink_to(blob)
    assert len(infeed.open(tmp_path / "snapshot")) == 4
    assert "the splits 'test', 'train', and are read as one data set" in warned.text


def test_two_formats_in_a_folder_need_a_choice(tmp_path):
    written(tmp_path / "a.csv", CONTENTS["csv"])
    written(tmp_path / "b.jsonl", CONTENTS["json"] * 2)
    with pytest.raises(infeed.ConfigError, match=r"both csv and jsonl files.*format="):
        infeed.open(tmp_path)
    assert len(infeed.open(tmp_path, format="jsonl")) == 4


def test_text_files_may_be_partitioned_too(tmp_path):
    for label in (0, 1):
        written(tmp_path / f"label={label}" / "part-0.csv", f"text,n\nsome words,{label}\n")
    data = infeed.open(tmp_path)
    assert (data["n"], data["label"]) == (["0", "1"], [0, 1])


@pytest.mark.parametrize("empty", [b"", gzip.compress(b"")], ids=["plain", "gzip"])
@pytest.mark.parametrize("ending", ["csv", "json"])
def test_an_empty_shard_is_told_of_and_gives_no_records(tmp_path, warned, ending, empty):
    for name, content in {"a": empty, "b": CONTENTS[ending], "c": empty}.items():
        written(tmp_path / f"{name}.{ending}", content)
    assert records(infeed.open(tmp_path / f"*.{ending}")) == FRAME.to_dict("records")
    assert f"a.{ending} and 1 more file: the file is empty" in warned.text
    with pytest.raises(infeed.DataError, match="empty"):
        infeed.open(tmp_path / f"a.{ending}")
