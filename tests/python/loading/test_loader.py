"""What a step holds."""

import itertools
from collections import namedtuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import infeed
from infeed import transforms as T
from support import FIELDS, digests, expected_digests, joined, make_loader, row_digests


def test_a_batch_has_the_shape_of_the_fields(small_photos):
    Pair = namedtuple("Pair", "x y")
    label = infeed.Label()
    batch = make_loader(small_photos, {"a": (label, [label]), 1: Pair(label, label)}).batch(0)
    assert [type(part) for part in (batch["a"], batch["a"][1], batch[1])] == [tuple, list, Pair]
    assert make_loader(small_photos, label).batch(0).shape == (24,)


def test_arrays_are_aligned_writable_and_not_copies(small_photos):
    batch = make_loader(small_photos).batch(0)
    assert [array.dtype for array in batch.values()] == [np.uint8, np.int64, np.int64, bool]
    assert batch["image"].shape == (24, 32, 32, 3)
    for array in batch.values():
        assert array.ctypes.data % 64 == 0
        assert (array.flags.c_contiguous, array.flags.writeable, array.flags.owndata) == (1, 1, 0)


@given(
    threads=st.integers(1, 8),
    stage=st.sampled_from(["auto", False, "100KiB"]),
    world_size=st.sampled_from([1, 2, 3, 8]),
    lanes=st.sampled_from([1, 3, 4]),
    start=st.integers(0, 10**12),
)
def test_threads_ranks_and_staging_change_no_byte(
    small_photos, threads, stage, world_size, lanes, start
):
    options = {"threads": threads, "stage": stage, "world_size": world_size, "lanes": lanes}
    loaders = [make_loader(small_photos, rank=rank, **options) for rank in range(world_size)]
    ours = joined([digests(itertools.islice(loader.repeat(start), 6)) for loader in loaders])
    assert ours == expected_digests(small_photos, range(start, start + 6), lanes=lanes)


def test_other_fields_change_no_crop(small_photos):
    alone = make_loader(small_photos, FIELDS["image"]).batch(3)
    assert np.array_equal(
        alone, make_loader(small_photos, (infeed.Index(), FIELDS["image"])).batch(3)[1]
    )


@pytest.mark.parametrize(
    ("options", "has_valid", "sizes"),
    [
        ({"shuffle": True}, True, [40, 40]),
        ({"shuffle": False}, True, [40, 40, 40]),
        ({"shuffle": False}, False, [40, 40, 16]),
        ({"shuffle": True, "last": "short"}, True, [40, 40, 16]),
        ({"shuffle": False, "last": "drop"}, True, [40, 40]),
    ],
)
def test_the_last_step_follows_last_and_its_defaults(small_photos, options, has_valid, sizes):
    fields = (infeed.Index(), infeed.Valid())[: 1 + has_valid]
    loader = make_loader(small_photos, fields, batch_size=40, **options)
    assert [len(batch[0]) for batch in loader] == sizes
    assert len(loader) == len(sizes)


def test_padding_repeats_real_records_that_do_not_count(small_photos):
    fields = FIELDS | {"image": infeed.Image()}
    first, _, last = make_loader(small_photos, fields, batch_size=40, shuffle=False)
    assert last["index"].tolist() == [*range(80, 96), *[-1] * 24]
    assert np.array_equal(last["valid"], last["index"] >= 0)
    assert np.array_equal(last["image"][16:], first["image"][:24])


def test_dropped_records_change_from_epoch_to_epoch(small_photos):
    loader = make_loader(small_photos, infeed.Index(), batch_size=40, lanes=4)
    dropped = [frozenset(range(96)) - set(np.concatenate(list(loader))) for _ in range(4)]
    assert {len(records) for records in dropped} == {16}
    assert len(set(dropped)) == 4


@pytest.mark.parametrize(
    ("last", "shapes"),
    [
        ("drop", [(4, 10)] * 2),
        ("pad", [(4, 10)] * 3),
        ("short", [(4, 10), (4, 10), (1, 10), (1, 6)]),
    ],
)
def test_a_stack_is_the_same_batches_together(small_photos, last, shapes):
    stacks = list(make_loader(small_photos, batch_size=10, stack=4, last=last))
    assert [stack["index"].shape for stack in stacks] == shapes
    unstacked = [{k: v[i] for k, v in s.items()} for s in stacks for i in range(len(s["index"]))]
    plain = digests(make_loader(small_photos, batch_size=10, last=last))
    assert digests(unstacked)[: len(plain)] == plain[: len(unstacked)]
    assert sum(stack["valid"].sum() for stack in stacks) == (80 if last == "drop" else 96)


def test_synthetic_repeats_one_batch_and_makes_no_other(small_photos):
    loader = make_loader(small_photos)
    batches = list(itertools.islice(loader.synthetic(), 1000))
    assert all(batch["image"] is batches[0]["image"] for batch in batches)
    assert (loader.stats().steps, loader.state_dict()["step"]) == (1, 0)


def test_kept_batches_and_their_views_stay_intact(small_photos):
    with make_loader(small_photos) as loader:
        kept = [
            {k: v[:5] for k, v in batch.items()} for batch in itertools.islice(loader.repeat(), 60)
        ]
    expected = expected_digests(small_photos, range(60))
    assert [row_digests(batch) for batch in kept] == [rows[:5] for rows in expected]


def test_a_closed_loader_says_so_and_keeps_its_stats_and_state(small_photos):
    with make_loader(small_photos) as loader:
        list(loader)
    loader.close()
    with pytest.raises(infeed.Error, match="closed"):
        next(iter(loader))
    assert (loader.stats().staged_records, loader.state_dict()["step"]) == (96, 4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Give either batch_size"),
        ({"batch_size": 1, "global_batch_size": 1}, "Give either batch_size"),
        ({"batch_size": 0}, "batch_size must be from 1"),
        ({"batch_size": 2.0}, "batch_size must be a whole number, not 2.0"),
        ({"batch_size": 2**70}, "below 2"),
        ({"batch_size": 97, "shuffle": True}, "97 rows.*96 records.*smaller batch"),
        ({"global_batch_size": 10, "rank": 0, "world_size": 4}, "Use 12"),
        ({"batch_size": 8, "rank": 0, "world_size": 2}, r"Valid\(\)"),
        ({"batch_size": 8, "rank": 0, "world_size": 2, "last": "short"}, "different sizes"),
        ({"batch_size": 8, "rank": 2, "world_size": 2}, "0 <= rank < world_size"),
        ({"batch_size": 8, "world_size": 2}, "Pass rank too"),
        ({"batch_size": 8, "world_size": 0}, "0 <= rank < world_size"),
        ({"batch_size": 8, "on_error": "skip"}, r"Valid\(\)"),
        ({"batch_size": 8, "last": "keep"}, "'drop' or 'pad' or 'short', not 'keep'"),
        ({"batch_size": 8, "shuffle": "False"}, "True or False"),
        ({"batch_size": 8, "shuffle": True, "lanes": 3}, "must divide"),
        ({"batch_size": 8, "threads": 0}, "threads must be from 1"),
        ({"batch_size": 8, "stack": 0}, "stack must be from 1"),
        ({"batch_size": 8, "stage": "lots"}, "not a size"),
        ({"batch_size": 8, "stage": 0.5}, "such as '40GiB'"),
        (
            {"batch_size": 10**9, "last": "pad"},
            r"takes 2\.8 TiB \(3\.0 KiB a row\).*only .* is available",
        ),
    ],
)
def test_options_that_cannot_work_are_refused_at_construction(small_photos, options, message):
    with pytest.raises(infeed.ConfigError, match=message):
        infeed.Loader(infeed.open(small_photos), FIELDS["image"], **options)


@pytest.mark.parametrize(
    ("field", "message"),
    [
        (lambda: infeed.Image("imgae"), "Did you mean 'image'"),
        (lambda: infeed.Image("label"), "holds integers"),
        (lambda: infeed.Image([T.Resize(8)]), "the column"),
        (lambda: infeed.Image("image", [T.Resize]), "Resize.* is not one of infeed.transforms"),
        (lambda: infeed.Image(dtype="float64"), "bfloat16, not float64"),
        (lambda: infeed.Image(layout="CHW"), "'NHWC' or 'NCHW'"),
        (lambda: infeed.Image("image", [T.Resize(0)]), "Resize's size must be from 1"),
        (lambda: infeed.Image("image", [T.Resize(8, "smooth")]), "not 'smooth'"),
        (lambda: infeed.Image("image", [T.Resize(8, antialias="no")]), "antialias"),
        (lambda: infeed.Image("image", [T.RandomHorizontalFlip(50)]), "from 0 to 1, not 50"),
        (lambda: infeed.Image("image", [T.RandomResizedCrop(8, (1, 0.1))]), "scale must be"),
        (lambda: infeed.Image("image", [T.Normalize(123.7, 58.4)]), "by 255"),
        (lambda: infeed.Image("image", [T.Normalize((0.5,) * 3, 1)], mode="L"), "1 channel"),
        (lambda: infeed.Image("image", [T.Normalize(0.5, 1)], dtype="uint8"), "cannot hold"),
        (lambda: infeed.Label, "a field such as"),
        (dict, "needs a field"),
    ],
)
def test_fields_that_cannot_work_are_refused_at_construction(small_photos, field, message):
    with pytest.raises(infeed.ConfigError, match=message):
        make_loader(small_photos, field())
