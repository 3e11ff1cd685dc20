import numpy as np
import pytest
import torch
from timm.data import Mixup, auto_augment, create_transform
from timm.data.random_erasing import RandomErasing

import infeed
import likeness
from infeed import transforms as T
from likeness import PHOTO, assert_close, assert_draws_alike, native_views
from support import whole


@pytest.mark.parametrize("name", sorted(auto_augment.NAME_TO_OP.keys() - {"GaussianBlurRand"}))
def test_each_operation(name):
    likeness.seed_all()
    for magnitude, interpolation in [(0, 2), (3.3, 0), (6.1, 2), (9, 3), (13, 3)]:
        settings = {"translate_const": 31, "img_mean": (124, 116, 9), "magnitude_max": 12}
        operation = auto_augment.AugmentOp(
            name, 1, magnitude, settings | {"interpolation": interpolation}
        )
        theirs = [operation(PHOTO) for _ in range(12)]
        likeness.assert_each_is_one_of(native_views(PHOTO, [operation], 12), theirs, 45)


@pytest.mark.parametrize(
    "policy",
    [
        "rand-m9-mstd0.5-inc1",
        "rand-m7-n3-mstd101-p0.9-mmax15",
        "rand-m9-tweights-p1",
        "rand-m6-t3aw",
        "original-mstd0.5",
        "v0r",
        "3a",
        "augmix-m5-w2",
        "augmix-m9-d1-a0.3-b1",
    ],
)
def test_policies_draw_alike(policy):
    _, own, _ = create_transform(
        32, True, auto_augment=policy, interpolation="random", separate=True
    )
    assert_draws_alike(own, count=800)


@pytest.mark.parametrize("mode", ["rrc", "rkrc", "rkrr"])
def test_training_crops_draw_alike(mode):
    crop, _, _ = create_transform(
        (24, 32), True, train_crop_mode=mode, interpolation="random", separate=True
    )
    assert_draws_alike(crop, count=600)


@pytest.mark.parametrize("mode", ["center", "squash", "border"])
@pytest.mark.parametrize("size", [48, (40, 64), 131])
@pytest.mark.parametrize(
    "options", [{"interpolation": "bicubic"}, {"crop_border_pixels": 5, "crop_pct": 1}]
)
def test_evaluation(mode, size, options):
    chain = create_transform(size, crop_mode=mode, **options)
    assert_close(native_views(PHOTO, chain)[0], chain(PHOTO), 48)


def test_for_the_prefetcher_it_gives_bytes():
    chain = create_transform(48, use_prefetcher=True)
    assert_close(native_views(PHOTO, chain)[0], chain(PHOTO), 48)


@pytest.mark.parametrize(("mode", "count"), [("pixel", 1), ("rand", 3), ("const", 2)])
def test_erasing(mode, count):
    erasing = RandomErasing(0.7, mode=mode, max_count=count, device="cpu")
    likeness.seed_all()
    theirs = [erasing(torch.full((3, 30, 40), 5.0)) for _ in range(1000)]
    ours = native_views(np.zeros((30, 40, 3), np.uint8), [T.Normalize(-5, 1), erasing], 1000)
    likeness.assert_same_distribution(likeness.features(ours), likeness.features(theirs), 1e-4)


def test_the_deit_recipe_draws_alike():
    chain = create_transform(
        32,
        True,
        auto_augment="rand-m9-mstd0.5-inc1",
        interpolation="bicubic",
        re_prob=0.25,
        re_mode="pixel",
    )
    assert_draws_alike(chain, count=600, picture=PHOTO, rounding=0.01)


@pytest.mark.parametrize(
    "options",
    [
        {"mixup_alpha": 0.8, "cutmix_alpha": 1.0},
        {"mixup_alpha": 0.2, "cutmix_alpha": 2.0, "prob": 0.6, "switch_prob": 0.2},
        {"mixup_alpha": 0, "cutmix_minmax": (0.2, 0.8)},
        {"mixup_alpha": 0, "cutmix_alpha": 1.0, "correct_lam": False, "label_smoothing": 0},
    ],
)
def test_mixup_gives_its_parameters(options):
    mixup, rows = Mixup(num_classes=2, mode="pair", **options), 2000
    labels = np.arange(rows) % 2
    images = np.broadcast_to(
        (255 * labels).astype(np.uint8)[:, None, None, None], (rows, 64, 64, 1)
    )
    fields = infeed.Image("image", dtype="float32", mode="L"), infeed.Label()
    ours = whole({"image": images.copy(), "label": labels}, fields, mix=mixup)
    likeness.seed_all()
    halves = torch.from_numpy(np.sort(labels))
    theirs = mixup(halves[:, None, None, None] * torch.ones(rows, 1, 64, 64), halves)

    def described(pixels, targets):
        return [pixels.mean((1, 2, 3)), pixels.std((1, 2, 3)), targets[:, 1]]

    likeness.assert_same_distribution(
        described(*(own[::2] for own in ours)),
        described(*(own[: rows // 2].numpy() for own in theirs)),
        0.004,
    )


def test_switching_mixup_off_is_not_ignored_in_silence():
    mixup = Mixup(num_classes=2)
    data = infeed.open({"image": [PHOTO] * 2, "label": [0, 1]})
    fields = infeed.Image(), infeed.Label()
    loader = infeed.Loader(data, fields, batch_size=2, mix=mixup)
    list(loader)
    mixup.mixup_enabled = False
    with pytest.warns(UserWarning, match="mix= has changed"):
        iter(loader)
    plain = infeed.Loader(data, fields, batch_size=2, mix=mixup)
    plain.load_state_dict(loader.state_dict())
    assert np.allclose(next(iter(plain))[1], [[0.95, 0.05], [0.05, 0.95]])
