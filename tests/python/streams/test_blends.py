"""Blends of data sets and streams."""

import itertools
import json
import pickle
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import corpora
import infeed
from corpora import NUMBER, loader, on_ranks, take, take_global
from infeed import transforms as T

pytestmark = pytest.mark.filterwarnings("ignore:This state holds only")


def numbers(first, count):
    return infeed.open({"number": np.arange(first, first + count)})


@pytest.fixture(scope="module")
def parts(small_files, tmp_path_factory):
    other = corpora.write(tmp_path_factory.mktemp("other"), [40] * 32, "parquet", first=10_000)
    return [corpora.stream(small_files), numbers(20_000, 70), corpora.stream(other)]


@given(
    weights=st.lists(st.floats(0, 100) | st.just(0), min_size=1, max_size=12).filter(
        lambda w: sum(w) > 1e-9
    ),
    rows=st.integers(1, 40),
    shuffle=st.booleans(),
)
def test_each_part_stays_within_two_rows_of_its_share(weights, rows, shuffle):
    blend = infeed.blend([numbers(0, 3)] * len(weights), weights)
    drawn = np.array(
        take(loader(blend, infeed.DatasetIndex(), batch_size=rows, shuffle=shuffle), 60)
    )
    counts = (drawn[..., None] == np.arange(len(weights))).sum(1).cumsum(0)
    shares = np.outer(np.arange(1, 61) * rows, weights) / sum(weights)
    assert np.abs(counts - shares).max() <= 2
    assert not counts[-1][np.equal(weights, 0)].any()


def test_a_part_that_runs_out_starts_again_in_a_new_order(parts):
    for shuffle in (True, False):
        blended = loader(
            infeed.blend(parts, [2, 1, 1]), (NUMBER, infeed.DatasetIndex()), shuffle=shuffle
        )
        drawn, index = np.hstack(list(itertools.islice(blended, 600)))
        for part, (first, size) in enumerate([(0, 4800), (20_000, 70), (10_000, 1280)]):
            own = drawn[index == part] - first
            assert np.ptp(np.bincount(own, minlength=size)) <= 1
            assert not np.array_equal(own[:size], own[size : 2 * size])
            assert np.array_equal(own[:size], np.arange(size)) != shuffle
        assert blended.stats().parts == [
            {"rows": 14_400, "passes": 3},
            {"rows": 7200, "passes": 7200 / 70},
            {"rows": 7200, "passes": 7200 / 1280},
        ]
        assert "part 1: 7,200 rows, 103 passes" in str(blended.stats())


@pytest.mark.parametrize("of_all", [True, False])
def test_any_ranks_make_and_resume_the_same_batches(parts, of_all):
    blend = infeed.blend(parts, [0.6, 0.1, 0.3]).then(90, [0.2, 0, 0.8])
    expected = take(loader(blend, lanes=8, threads=1), 300)
    first, second = on_ranks(blend, 3, lanes=8), on_ranks(blend, 8, lanes=8, threads=3)
    assert take_global(first, 131) == expected[:131]
    states = json.loads(json.dumps([rank.state_dict() for rank in first]))
    for rank in second:
        rank.load_state_dict(states if of_all else states[1])
    assert take_global(second, 169) == expected[131:]
    assert take(pickle.loads(pickle.dumps(first[0])), 2) == [row[:16] for row in expected[131:133]]
    streamed = [number for number in np.ravel(expected[:90]) if number < 10_000]
    assert len(set(streamed)) == len(streamed)


def test_a_state_loads_into_a_blend_that_agrees_so_far(parts):
    blend = infeed.blend(parts, [8, 2, 0])
    whole = loader(blend)
    take(whole, 20)
    later = infeed.blend(parts, [0.8, 0.2, 0]).then(20, [0, 0, 1])
    (resumed := loader(later)).load_state_dict(whole.state_dict())
    assert take(resumed, 9) == take(loader(later), 29)[20:]
    assert np.min(take(resumed, 9)) >= 10_000
    with pytest.raises(
        infeed.ConfigError, match=r"\[0, 0, 1\] from step 19.*\.then\(20, weights\)"
    ):
        loader(blend.then(19, [0, 0, 1])).load_state_dict(whole.state_dict())
    with pytest.raises(infeed.ConfigError, match="Part 1 of the state is a data set of 70 records"):
        loader(infeed.blend([parts[0], numbers(0, 9), parts[2]], [8, 2, 0])).load_state_dict(
            whole.state_dict()
        )


def test_the_state_of_many_parts_stays_small(parts):
    many = loader(infeed.blend([parts[0]] * 100))
    take(many, 5)
    assert len(json.dumps(many.state_dict())) < 64 << 10


def test_classes_are_matched_by_name(own_photos, tmp_path):
    names = infeed.open(own_photos).classes
    for name in names[-2:]:
        shutil.move(own_photos / name, tmp_path / "others" / name)
    blend = infeed.blend([infeed.stream(tmp_path / "others"), infeed.open(own_photos)])
    assert (blend.classes, blend.columns) == (names, ["image", "label", "path"])
    named = infeed.Apply(lambda row, _: names.index(row["path"].split("/")[-2]), "path")
    fields = (infeed.Image("image", [T.RandomResizedCrop(16)]), infeed.Label(), named)
    for _, labels, by_path in itertools.islice(loader(blend, fields), 5):
        assert labels.tolist() == by_path.tolist()


def test_what_cannot_be_blended_is_refused(parts):
    for make, message in [
        (lambda: infeed.blend([]), "no parts"),
        (lambda: infeed.blend(["a.csv"]), "a list of data sets"),
        (lambda: infeed.blend(parts, [1, 2]), "3 parts, but was given 2 weights"),
        (lambda: infeed.blend(parts, [1, -1, 1]), "from 0 on"),
        (lambda: infeed.blend(parts, [0, 0, 0]), "not all 0"),
        (lambda: infeed.blend(parts, [1, 1, np.nan]), "finite"),
        (lambda: infeed.blend(parts).then(5, [1] * 3).then(5, [1] * 3), "a step after 5"),
        (lambda: infeed.blend([numbers(0, 4).select([])]), "Part 0 of the blend has no records"),
        (lambda: loader(infeed.blend(parts), infeed.Label()), "wants the column 'label'"),
        (lambda: loader(infeed.blend(parts), infeed.Index()), r"no Index\(\)"),
        (
            lambda: loader(
                infeed.blend([parts[1], infeed.open({"number": [0.5]})]), infeed.Array("number")
            ),
            "int64 .* from part 0 of the blend, but float",
        ),
    ]:
        with pytest.raises(infeed.ConfigError, match=message):
            make()
    with pytest.raises(TypeError, match="endless"):
        len(loader(infeed.blend(parts[1:2])))
