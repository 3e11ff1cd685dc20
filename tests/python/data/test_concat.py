import pickle
import shutil

import numpy as np
import pytest

import infeed
from support import digests, make_loader, numbered, records, whole, written


def test_records_follow_each_other_and_a_missing_column_is_none(tmp_path):
    rows = infeed.open(written(tmp_path / "a.csv", "text,label\na,1\nb,2\nc,3\n"))
    more = infeed.open({"label": [7, 8], "extra": [0.5, 1.5]})
    both = infeed.concat([rows.select([2, 0]), more.select([]), more])
    assert records(both) == [
        {"text": "c", "label": "3", "extra": None},
        {"text": "a", "label": "1", "extra": None},
        {"text": None, "label": 7, "extra": 0.5},
        {"text": None, "label": 8, "extra": 1.5},
    ]
    nested = pickle.loads(pickle.dumps(infeed.concat([both.select([3, 0]), both])))
    assert whole(nested, infeed.Label()).tolist() == [8, 3, 3, 1, 7, 8]


def test_classes_are_matched_by_name(own_photos, tmp_path):
    names = infeed.open(own_photos).classes
    for part, kept in {"first": names[:2], "second": names[1:3]}.items():
        for name in kept:
            shutil.copytree(own_photos / name, tmp_path / part / name)
    both = infeed.concat([infeed.open(tmp_path / part) for part in ("second", "first")])
    assert both.classes == names[:3]
    labels = whole(both, infeed.Label())
    assert [both.classes[label] for label in labels] == [p.split("/")[-2] for p in both["path"]]
    with pytest.raises(infeed.ConfigError, match="does not name its own"):
        infeed.concat(
            [infeed.open(tmp_path / "first"), infeed.open(tmp_path / "second"), numbered(2)]
        )


def test_it_is_staged_and_gives_the_batches_of_the_whole(small_photos, tmp_path):
    data = infeed.open(small_photos)
    both = infeed.concat([data.select(range(40)), data.select(range(40, 96))])
    loader = make_loader(both, stage_dir=tmp_path)
    assert digests(loader) == digests(make_loader(data, stage=False))
    assert loader.stats().staged_records == 96
    swapped = infeed.concat([data.select(range(40, 96)), data.select(range(40))])
    assert digests(make_loader(swapped, stage_dir=tmp_path)) == digests(
        make_loader(swapped, stage=False)
    )
    with pytest.raises(infeed.ConfigError, match="fingerprint"):
        make_loader(swapped).load_state_dict(loader.state_dict())


def test_an_error_names_the_parts_own_file(tmp_path):
    good, bad = (written(tmp_path / f"{x}.csv", f"label,x\n1,1\n{x},1\n") for x in ("2", "two"))
    with pytest.raises(infeed.DataError, match=r"two\.csv, line 3, record 3"):
        whole(infeed.concat(map(infeed.open, (good, bad))), infeed.Label())


def test_objects_join_other_data_sets():
    objects = infeed.open([{"label": 5, "own": 1}, {"label": 6, "own": 2}]).select([1, 0])
    both = infeed.concat([numbered(2), objects, objects.with_column("label", [8, 9])])
    assert both["own"] == [None, None, 2, 1, 2, 1]
    np.testing.assert_equal(
        whole(pickle.loads(pickle.dumps(both)), infeed.Label()), [0, 1, 6, 5, 8, 9]
    )


@pytest.mark.parametrize("given", [[], numbered(2), ["a.csv"], "a.csv"])
def test_what_is_no_list_of_data_sets_is_refused(given):
    with pytest.raises(infeed.ConfigError, match=r"concat\(\)"):
        infeed.concat(given)
