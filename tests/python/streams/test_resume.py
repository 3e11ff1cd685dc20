"""States of streams."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import corpora
import infeed
from corpora import loader, on_ranks, take, take_global

pytestmark = pytest.mark.filterwarnings("ignore:This state holds only")


def saved(one, **options):
    return json.loads(json.dumps(one.state_dict(**options)))


@settings(max_examples=30)
@given(
    step=st.integers(0, 350),
    before=st.sampled_from([1, 2, 3, 8]),
    after=st.sampled_from([1, 2, 3, 8]),
    of_all=st.booleans(),
    stack=st.sampled_from([1, 2]),
    lanes=st.sampled_from([1, 6, 8]),
)
def test_it_resumes_at_any_step_on_any_ranks(
    small_files, step, before, after, of_all, stack, lanes
):
    data, options = corpora.stream(small_files), {"lanes": lanes, "stack": stack}
    expected = take(loader(data, **options), step + 120)[step:]
    first, second = on_ranks(data, before, **options), on_ranks(data, after, **options)
    for rank in first:
        take(steps := iter(rank), step)
        rank.kept = steps, saved(rank)
    for rank in second:
        rank.load_state_dict([one.kept[1] for one in first] if of_all else first[-1].kept[1])
    assert np.concatenate([take(rank, 120) for rank in second], -1).tolist() == expected


@pytest.mark.parametrize("kind", ["jsonl", "jsonl.zst", "csv", "json", "tar", "parquet", "arrow"])
def test_it_resumes_in_the_middle_of_long_runs(tmp_path, kind):
    data = corpora.stream(corpora.write(tmp_path, [4000] * 4, kind, size=3500))
    for options in ({"lanes": 4}, {"shuffle": False}):
        whole, batches, states = loader(data, **options), [], []
        for _ in range(3):
            batches += take(whole.repeat(len(batches)), 130)
            states.append(saved(whole))
        for state in states[:2]:
            (resumed := loader(data, **options)).load_state_dict(state)
            assert take(resumed.repeat(), 130) == batches[state["step"] :][:130]


def test_a_whole_state_reads_nothing_that_has_passed(tmp_path):
    source = corpora.write(tmp_path, [1000] * 30, size=1000)
    whole = loader(source, shuffle=False)
    take(whole, 500)
    for path in sorted(tmp_path.iterdir())[1:10]:
        path.write_bytes(b"!" * (path.stat().st_size - 1) + b"\n")
    (resumed := loader(source, shuffle=False)).load_state_dict(saved(whole))
    assert np.ravel(take(resumed, 100)).tolist() == list(range(24_000, 28_800))


def test_a_state_at_the_end_of_an_epoch_begins_the_next(small_files):
    whole = loader(small_files, shuffle=False, global_batch_size=1000)
    assert len(list(whole)) == 5
    (resumed := loader(small_files, shuffle=False, global_batch_size=1000)).load_state_dict(
        saved(whole)
    )
    assert [len(batch) for batch in resumed] == [1000] * 4 + [800]


def test_a_state_reaches_back(large_files):
    whole = loader(large_files)
    batches = take(whole, 900)
    (resumed := loader(large_files)).load_state_dict(saved(whole, step=836))
    assert take(resumed, 64) == batches[836:]
    whole.load_state_dict(saved(whole, step=850))
    assert take(whole, 50) == batches[850:]


@pytest.mark.filterwarnings("default")
def test_a_partial_state_is_small_and_warned_of_once(large_files, warned):
    alone, (first, _) = loader(large_files), on_ranks(corpora.stream(large_files), 2)
    take(alone, 5), take(first, 5), alone.state_dict(), first.state_dict(0)
    assert not warned.messages
    assert len(json.dumps([first.state_dict(), first.state_dict()])) < 8000
    assert ["only this rank's part" in message for message in warned.messages] == [True]


def test_a_long_recount_is_refused_unless_it_is_asked_for(large_files):
    far = saved(loader(large_files, rank=0, world_size=2), step=10_000_000)
    with pytest.raises(infeed.ConfigError, match=r'about 2 hours.*missing="recount".*"estimate"'):
        loader(large_files).load_state_dict(far)
    loader(large_files).load_state_dict(far, missing="recount")
    with pytest.raises(infeed.ConfigError, match="'recount' or 'estimate'"):
        loader(large_files).load_state_dict(far, missing="guess")

    ranks, alone = on_ranks(corpora.stream(large_files), 4), loader(large_files)
    for one in (*ranks, alone):
        one.load_state_dict(far, missing="estimate")
    assert take_global(ranks, 500) == take(alone, 500)
    assert alone.stats().parts[0]["passes"] == pytest.approx(7500, rel=0.05)
    (resumed := loader(large_files)).load_state_dict([saved(rank) for rank in ranks])
    assert take(resumed, 2000) == take(alone, 2000)


def test_the_files_may_move_but_changes_are_named(small_files, tmp_path):
    whole = loader(small_files)
    take(whole, 7)
    state, folder = saved(whole), shutil.copytree(Path(small_files).parent, tmp_path / "moved")
    (moved := loader(str(folder))).load_state_dict(state)
    assert take(moved, 3) == take(whole, 3)

    (folder / "part-00003.jsonl").rename(folder / "extra.jsonl")
    os.truncate(folder / "part-00090.jsonl", 40)
    with pytest.raises(infeed.ConfigError) as refusal:
        loader(str(folder)).load_state_dict(state)
    changes = "'extra.jsonl' is new; 'part-00003.jsonl' is gone; "
    changes += "'part-00090.jsonl' had 2,100 bytes and has 40."
    assert changes in str(refusal.value)
    with pytest.raises(infeed.ConfigError, match=r"There were 96 files of .*, and there are 10 of"):
        loader(str(folder / "part-0001*")).load_state_dict(state)


def test_the_state_of_another_sequence_is_refused(small_files):
    data = corpora.stream(small_files)
    whole = loader(data)
    take(whole, 2)
    state = saved(whole)
    for other, message in [
        (loader(data, seed=1), "seed is 0 in the state and 1 here"),
        (loader(data, lanes=2), "has 1 lane of .*, and this loader has 2"),
        (loader(data.filter("label", maximum=3)), r"another filter\(\), split\(\)"),
        (loader(data.split(5)[0]), r"another filter\(\), split\(\)"),
        (
            loader(infeed.open(small_files)),
            "is of a stream or a blend, but this loader reads a data set",
        ),
        (loader(infeed.blend([data, data])), "The state has 1 part, and this loader has 2"),
    ]:
        with pytest.raises(infeed.ConfigError, match=message):
            other.load_state_dict(state)
    loader(data.rename({"text": "body"})).load_state_dict(state)
    with pytest.raises(infeed.ConfigError, match="steps 2 and 0"):
        whole.load_state_dict([state, saved(loader(data))])
    for parts in ("", "[]", state["parts"][:-9], state["parts"].replace("[[0,", "[[7,")):
        with pytest.raises(infeed.ConfigError, match="damaged"):
            whole.load_state_dict(state | {"parts": parts})
