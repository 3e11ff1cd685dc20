import numpy as np
import pytest
import torch
from scipy import stats
from torchvision.transforms import v2

import infeed
from infeed import transforms as T
from support import FIELDS, digests, joined, make_loader, whole

BOTH = [T.MixUp(0.8), T.CutMix()]


def flat_images(count):
    """Even records are black and of class 0, odd ones white and of class 1."""
    images = np.zeros((2, 12, 17, 3), np.uint8)
    images[1] = 255
    return infeed.open({"image": images, "label": [0, 1]}).select(np.arange(count) % 2)


@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
@pytest.mark.parametrize("dtype", ["uint8", "float32", "float16", "bfloat16"])
@pytest.mark.parametrize("kind", [T.MixUp, T.CutMix])
def test_pairs_are_mixed_just_as_their_labels_say(small_photos, kind, dtype, layout):
    fields = (
        infeed.Image("image", [T.RandomCrop((9, 11))], dtype=dtype, layout=layout),
        infeed.Label(),
    )
    plain, classes = whole(small_photos, fields, shuffle=True)
    mixed, shares = whole(small_photos, fields, shuffle=True, mix=kind(label_smoothing=0.1))
    assert (shares.dtype, shares.shape) == (np.float32, (96, 8))
    assert shares.sum(1) == pytest.approx(1)
    assert np.sort(shares)[:, :6] == pytest.approx(0.1 / 8)

    plain, mixed = (
        part.astype(float) / (255 if dtype == "uint8" else 1) for part in (plain, mixed)
    )
    for row in np.flatnonzero(classes != classes[np.arange(96) ^ 1]):
        own, other = plain[row], plain[row ^ 1]
        share = (shares[row, classes[row]] - 0.1 / 8) / 0.9
        assert shares[row ^ 1, classes[row ^ 1]] == shares[row, classes[row]]
        if kind is T.MixUp:
            assert mixed[row] == pytest.approx(share * own + (1 - share) * other, abs=0.0021)
        else:
            channels = 2 if layout == "NHWC" else 0
            kept, taken = ((mixed[row] == part).all(channels) for part in (own, other))
            assert (kept | taken).all()
            assert (~taken).mean() - 1e-6 <= share <= kept.mean() + 1e-6


@pytest.mark.parametrize("alpha", [0.2, 1.0, 5.0])
@pytest.mark.parametrize("name", ["MixUp", "CutMix"])
def test_shares_follow_torchvisions_distribution(name, alpha):
    mix = getattr(v2, name)(alpha=alpha, num_classes=2)
    images, shares = whole(flat_images(3000), (infeed.Image(), infeed.Label()), mix=mix)
    assert images.mean((1, 2, 3)) / 255 == pytest.approx(shares[:, 1], abs=0.002)
    torch.manual_seed(0)
    theirs = [mix(torch.zeros(2, 3, 12, 17), torch.arange(2))[1][0, 0] for _ in range(1500)]
    assert stats.ks_2samp(shares[::2, 0].round(4), np.round(theirs, 4)).pvalue > 1e-3


def test_each_pair_and_epoch_chooses_afresh():
    mix = v2.RandomChoice(
        [v2.MixUp(alpha=99.0, num_classes=2), v2.CutMix(alpha=99.0, num_classes=2)]
    )
    loader = infeed.Loader(
        flat_images(1000), (infeed.Image(), infeed.Label()), batch_size=1000, mix=mix
    )
    cut = [np.ptp(loader.batch(epoch)[0][::2], axis=(1, 2, 3)) > 0 for epoch in (0, 1)]
    assert stats.chisquare(np.bincount(cut[0] * 2 + cut[1])).pvalue > 1e-3


@pytest.mark.parametrize(("rows", "world_size"), [(24, 8), (24, 24), (24, 3), (15, 3)])
def test_threads_and_ranks_change_no_byte(small_photos, rows, world_size):
    augment = [
        T.RandomResizedCrop(16),
        T.TrivialAugmentWide(),
        T.Normalize(0.5, 0.5),
        T.RandomErasing(value="random"),
    ]
    fields = FIELDS | {"image": infeed.Image("image", augment)}
    data = infeed.open(small_photos).select(range(91))

    def epoch(**options):
        return digests(
            make_loader(data, fields, global_batch_size=rows, last="pad", mix=BOTH, **options)
        )

    ranks = [
        epoch(rank=rank, world_size=world_size, threads=1 + rank % 3) for rank in range(world_size)
    ]
    assert joined(ranks) == epoch(world_size=1, threads=4, stage=False)


def test_stacks_and_short_batches_mix_like_plain_ones(small_photos):
    options = {"batch_size": 7, "mix": BOTH, "last": "short"}
    plain = [batch["image"] for batch in make_loader(small_photos, **options)]
    stacked = [
        part for batch in make_loader(small_photos, stack=3, **options) for part in batch["image"]
    ]
    np.testing.assert_equal(stacked, plain)


def test_a_row_is_never_mixed_with_one_that_does_not_count():
    fields = (infeed.Image(), infeed.Label(), infeed.Valid())
    _, shares, valid = infeed.Loader(flat_images(3), fields, batch_size=4, mix=T.MixUp(9, 2)).batch(
        0
    )
    assert valid.tolist() == [True, True, True, False]
    assert (shares[0, 0] < 1, shares[2].tolist()) == (True, [1, 0])


@pytest.mark.parametrize(
    ("fields", "mix", "message"),
    [
        ((infeed.Image(), infeed.Label()), T.MixUp(), "needs num_classes"),
        ((infeed.Image(), infeed.Label()), T.MixUp(0, 2), "alpha must be"),
        ((infeed.Image(), infeed.Label()), [T.MixUp(1, 2), T.CutMix(1, 3)], "both 2 and 3"),
        ((infeed.Image(), infeed.Label()), T.Pad(1), "must be a MixUp"),
        ((infeed.Image(), infeed.Array("label")), T.MixUp(1, 2), "one Label"),
    ],
)
def test_mix_is_checked_when_the_loader_is_built(fields, mix, message):
    with pytest.raises(infeed.ConfigError, match=message):
        infeed.Loader(flat_images(2), fields, batch_size=2, mix=mix)


def test_a_label_past_the_classes_names_its_record():
    data = flat_images(2).with_column("label", [0, 2])
    with pytest.raises(infeed.DataError, match="record 1: its label is 2"):
        whole(data, (infeed.Image(), infeed.Label()), mix=T.CutMix(1, 2))
