"""States that the release stored of files that it misread."""

import datasets
import pandas as pd
import pytest
from PIL import Image

import infeed
from support import written


def one_column(folder):
    return written(folder / "a.csv", "text\nslow; dull\nwarm; funny\nlong; loud\n")


def pandas_json(folder):
    return written(folder / "a.json", pd.DataFrame({"text": ["a"], "label": [1]}).to_json())


def parquet_classes(folder):
    for number, names in enumerate([["cat", "dog"], ["dog", "eel"]]):
        features = datasets.Features({"label": datasets.ClassLabel(names=names)})
        datasets.Dataset.from_dict({"label": [0, 1]}, features).to_parquet(
            folder / f"{number}.parquet"
        )
    return folder / "*.parquet"


def shared_folder(folder):
    for name in ("cat", "dog"):
        (folder / name / "images").mkdir(parents=True)
        Image.new("L", (1, 1)).save(folder / name / "images" / "0.png")
    return folder / "**/*.png"


def matched_twice(folder):
    return shared_folder(folder).with_name("*")


# The records and the fingerprint that the release gave, and what is said of them now.
CASES = {
    one_column: (2, "e8a16a876fea3999", "split into several"),
    pandas_json: (1, "6a376e6755345561", "read as one record"),
    parquet_classes: (4, "1228b62cae99f124", "number their classes differently"),
    shared_folder: (2, "05c3eed97bb74860", "all had the label 0"),
    matched_twice: (6, "c0102c9f9a0ba262", "all had the label 0"),
}


@pytest.mark.parametrize("make", CASES)
def test_the_state_is_refused_with_the_cause(tmp_path, make):
    records, fingerprint, cause = CASES[make]
    loader = infeed.Loader(infeed.open(make(tmp_path)), infeed.Index(), batch_size=1)
    loader.load_state_dict(own := loader.state_dict())
    with pytest.raises(infeed.ConfigError, match=cause):
        loader.load_state_dict(own | {"records": records, "fingerprint": fingerprint})
