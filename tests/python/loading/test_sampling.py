"""weights, repeats and steps_per_epoch."""

import collections
import itertools
import json
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import infeed
from infeed import transforms as T
from support import digests, joined, numbered, written

CROPS = {"image": infeed.Image("image", [T.RandomResizedCrop(8)]), "index": infeed.Index()}


def steps(loader, count, start=None):
    return list(itertools.islice(loader.repeat(start), count))


def test_each_records_share_of_the_draws_matches_its_weight():
    weights = np.array([0, 1, 2, 0, 50, 0.25, 7, 0])
    loader = infeed.Loader(
        numbered(8), infeed.Index(), batch_size=1000, weights=weights, steps_per_epoch=200
    )
    counts = np.bincount(np.concatenate(list(loader)), minlength=8)
    assert (counts.sum(), counts[weights == 0].sum()) == (200_000, 0)
    expected = weights[weights > 0] / weights.sum() * 200_000
    assert stats.chisquare(counts[weights > 0], expected).pvalue > 0.01


@pytest.mark.parametrize("source", ["csv", "objects"])
def test_balanced_gives_equal_classes_and_equal_records_within_each(tmp_path, source):
    labels = [0] * 90 + [1] * 9 + [2]
    text = "label\n" + "".join(f"{x}{'.0' * (n % 2)}\n" for n, x in enumerate(labels))
    objects = [{"label": label} for label in labels]
    data = infeed.open(written(tmp_path / "a.csv", text) if source == "csv" else objects)
    loader = infeed.Loader(
        data, (infeed.Label(), infeed.Index()), batch_size=50, weights="balanced"
    )
    assert len(loader) == 2
    records = np.concatenate([index for _, index in steps(loader, 400)])
    expected = 20_000 / 3 / np.bincount(labels)[labels]
    assert stats.chisquare(np.bincount(records), expected).pvalue > 0.01


def test_balancing_leaves_a_bad_label_to_its_step(tmp_path):
    data = infeed.open(written(tmp_path / "a.csv", "label,x\n0,1\n1,1\n,1\n1,1\n"))
    loader = infeed.Loader(data, infeed.Label(), batch_size=4, weights="balanced")
    with pytest.raises(infeed.DataError, match="line 4, record 2"):
        steps(loader, 20)


def test_two_draws_of_one_record_get_other_random_numbers():
    fields = CROPS | {"random": infeed.Apply(lambda _, rng: rng.random(), "label")}
    loader = infeed.Loader(numbered(8), fields, batch_size=8, weights=[1] + [0] * 7)
    first, second = steps(loader, 2)
    assert len({*first["random"], *second["random"]}) == 16
    assert len(np.unique(first["image"], axis=0)) > 5


@pytest.mark.parametrize("options", [{"shuffle": True, "lanes": 2}, {"weights": [1] * 9000}, {}])
@pytest.mark.parametrize(("batch", "repeats"), [(12, 3), (16, 3), (10, 4), (6, 6)])
def test_repeats_fill_their_rows_differently_and_keep_the_epoch(options, batch, repeats):
    fields = infeed.Index(), infeed.Apply(lambda _, rng: rng.random(), "label")
    loader = infeed.Loader(numbered(9000), fields, batch_size=batch, repeats=repeats, **options)
    assert len(loader) == 9000 // batch + (not options and 9000 % batch > 0)
    for records, random in steps(loader, 5):
        sizes = [repeats] * (batch // repeats) + [batch % repeats] * (batch % repeats > 0)
        assert sorted(collections.Counter(records).values(), reverse=True) == sizes
        assert len(set(random)) == batch


@pytest.mark.parametrize("shuffle", [False, True])
def test_with_repeats_every_record_comes_in_time(shuffle):
    loader = infeed.Loader(numbered(50), infeed.Index(), batch_size=8, repeats=3, shuffle=shuffle)
    assert set(np.concatenate(steps(loader, 200))) == set(range(50))


@pytest.mark.parametrize(("batch", "repeats"), [(8, 2), (9, 3), (4, 3)])
def test_repeats_are_never_mixed_with_each_other(batch, repeats):
    data = numbered(40).with_column("label", range(40))
    fields = infeed.Image(), infeed.Label(), infeed.Index()
    options = {"shuffle": True, "repeats": repeats, "mix": T.MixUp(9, 40)}
    for images, shares, records in steps(
        infeed.Loader(data, fields, batch_size=batch, **options), 9
    ):
        for row in range(batch // 2 * 2):
            assert set(np.flatnonzero(shares[row])) == {records[row], records[row ^ 1]}
            is_alone = np.array_equal(images[row], data[int(records[row])]["image"])
            assert is_alone == (records[row] == records[row ^ 1])
            assert not is_alone or batch < 2 * repeats


@pytest.mark.parametrize("steps_per_epoch", [2, 7])
def test_steps_per_epoch_only_moves_the_ends_of_epochs(steps_per_epoch):
    def make(**options):
        return infeed.Loader(numbered(20), CROPS, batch_size=4, shuffle=True, **options)

    loader = make(steps_per_epoch=steps_per_epoch)
    epochs = [digests(loader) for _ in range(3)]
    assert [len(loader), *map(len, epochs)] == [steps_per_epoch] * 4
    assert list(itertools.chain(*epochs)) == digests(steps(make(), 3 * steps_per_epoch))
    loader.set_epoch(1)
    assert digests(loader) == epochs[1]


@given(
    options=st.fixed_dictionaries(
        {},
        optional={
            "weights": st.sampled_from(["balanced", list(range(50))]),
            "repeats": st.integers(1, 5),
            "steps_per_epoch": st.integers(1, 9),
            "mix": st.just(T.CutMix(num_classes=4)),
            "last": st.just("pad"),
        },
    ),
    world_size=st.sampled_from([2, 3, 4, 12]),
    stop=st.integers(0, 20),
)
def test_a_state_resumes_exactly_on_any_world_size(options, world_size, stop):
    def make(**rank):
        fields = CROPS | {"label": infeed.Label()}
        return infeed.Loader(
            numbered(50), fields, global_batch_size=12, shuffle=True, **options, **rank
        )

    first = make()
    state = json.loads(json.dumps(first.state_dict(stop)))
    ranks = [make(rank=rank, world_size=world_size) for rank in range(world_size)]
    for loader in ranks:
        loader.load_state_dict(state)
    ranks[0] = pickle.loads(pickle.dumps(ranks[0]))
    assert joined([digests(steps(loader, 3)) for loader in ranks]) == digests(steps(first, 3, stop))


@pytest.mark.parametrize(
    ("other", "named"),
    [
        ({"weights": [1, 1, 1, 3]}, "the weights' fingerprint"),
        ({"weights": None}, "the weights' fingerprint is .* and none here"),
        ({"repeats": 2}, "repeats is 1 in the state and 2 here"),
        ({"steps_per_epoch": 9}, "steps_per_epoch is none in the state and 9 here"),
    ],
)
def test_a_state_of_other_sampling_is_refused(other, named):
    options = {"batch_size": 2, "shuffle": True, "weights": [1, 1, 1, 2]}
    state = infeed.Loader(numbered(4), infeed.Index(), **options).state_dict()
    with pytest.raises(infeed.ConfigError, match=named):
        infeed.Loader(numbered(4), infeed.Index(), **options | other).load_state_dict(state)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": [1, 2]}, "weights has 2 numbers, but the data set has 4 records"),
        ({"weights": [1, -1, 1, 1]}, "weight of record 1 is -1"),
        ({"weights": [1, 1, np.nan, 1]}, "weight of record 2 is nan"),
        ({"weights": [0] * 4}, "All weights are 0"),
        ({"weights": "even"}, "or 'balanced', not 'even'"),
        ({"weights": {0: 1}}, "a number for each record"),
        ({"weights": [[1], [1, 2]]}, "a number for each record"),
        ({"weights": [1] * 4, "lanes": 2}, "Leave lanes out"),
        ({"weights": [1] * 4, "batch_size": 5}, "Pass steps_per_epoch"),
        ({"repeats": 3}, "from 1 to 2, not 3"),
        ({"steps_per_epoch": 0}, "steps_per_epoch must be from 1"),
    ],
)
def test_what_cannot_work_is_refused(options, message):
    with pytest.raises(infeed.ConfigError, match=message):
        infeed.Loader(numbered(4), infeed.Index(), **{"batch_size": 2} | options)
