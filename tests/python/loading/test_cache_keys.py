"""A cache entry is served only to a record that would have made the same one."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import infeed
from support import digests, written

WORDS = [f"w{number}" for number in range(64)]
SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    written(folder / "vocab.txt", "\n".join(SPECIAL + WORDS))
    for name, first in {"a": 0, "b": 12}.items():
        rows = [f"w{n},w{n + 24},{n},{n % 3}\n" for n in range(first, first + 12)]
        written(folder / f"{name}.csv", "text,prompt,x,y\n" + "".join(rows))
    return folder


def fields(files):
    pair = infeed.Text(["prompt", "text"], files / "vocab.txt", 8, lowercase=True)
    alone = infeed.Text("prompt", files / "vocab.txt", 4, lowercase=True)
    return {
        "pair": pair["input_ids"],
        "alone": alone["input_ids"],
        "numbers": infeed.Array(["y", "x"], dtype="int64"),
        "label": infeed.Label("y"),
    }


def epoch(data, files, **options):
    loader = infeed.Loader(data, fields(files), batch_size=len(data), **options)
    return loader, digests(loader)


def test_halves_with_the_same_prompt_keep_their_own_tokens(files):
    data = infeed.open(files / "a.csv")
    halves = [data.select(range(at, at + 6)).with_column("prompt", ["w63"] * 6) for at in (0, 6)]
    loaders = [infeed.Loader(half, fields(files)["pair"], batch_size=6) for half in halves]
    assert [word for loader in loaders for word in loader.batch(0)[:, 3]] == list(range(5, 17))


STEPS = st.tuples(
    st.sampled_from(["select", "split", "concat", "prompt", "text", "x", "y"]),
    st.integers(0, 9),
    st.integers(0, 2),
)


def derive(made, step):
    """Few seeds and equal sizes, so that unlike data sets often look alike."""
    kind, which, seed = step
    data, chance = made[which % len(made)], np.random.default_rng(seed)
    if kind == "select":
        return data.select(chance.integers(0, len(data), 6))
    if kind == "split":
        return data.split(0.5)[seed % 2] if len(data) > 1 else data
    if kind == "concat":
        return infeed.concat([data, made[seed % len(made)]])
    values = chance.integers(0, 1 + 30 * seed, len(data)).tolist()
    return data.with_column(kind, values if kind in "xy" else [WORDS[value] for value in values])


@given(st.lists(STEPS, min_size=2, max_size=8), st.sampled_from(["memory", "disk", "both"]))
def test_any_chain_of_data_sets_gives_the_uncached_batches(files, tmp_path_factory, steps, kept_in):
    made = [infeed.open(files / "a.csv"), infeed.open(files / "b.csv")]
    for step in steps:
        made.append(derive(made, step))
    folder = tmp_path_factory.mktemp("stage")
    options = {
        "stage": kept_in != "disk" and "auto",
        "stage_dir": None if kept_in == "memory" else folder,
    }
    loaders, first = zip(*(epoch(data, files, **options) for data in made), strict=True)
    assert list(first) == [epoch(data, files, stage=False)[1] for data in made]

    def sizes():
        on_disk = sum(path.stat().st_size for path in folder.iterdir())
        return on_disk, [loader.stats().staged_bytes for loader in loaders]

    after_one_epoch = sizes()
    for loader, expected in itertools.chain(*[list(zip(loaders, first, strict=True))] * 2):
        assert digests(loader) == expected
    assert sizes() == after_one_epoch
    assert min(after_one_epoch[1]) > 0
