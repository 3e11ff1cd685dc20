"""Several views of one photo, and buckets by aspect ratio."""

import collections
import pickle

import numpy as np
import pytest
import torchvision.transforms as v1
from PIL import Image

import infeed
from infeed import transforms as T
from support import digests, joined, make_loader, whole

CHAINS = [[T.RandomResizedCrop(32), T.ColorJitter(0.4)]] * 2 + [[T.RandomResizedCrop(16)]] * 3


@pytest.mark.parametrize("options", [{}, {"stage": False}, {"stage": False, "stage_dir": "kept"}])
def test_each_view_is_what_a_field_of_its_own_gives(small_photos, tmp_path, monkeypatch, options):
    monkeypatch.chdir(tmp_path)
    data = infeed.open(small_photos)
    apart = [infeed.Image("image", chain, max_scans=9 + i) for i, chain in enumerate(CHAINS)]
    fields = pickle.loads(
        pickle.dumps({"views": infeed.Views("image", CHAINS), "label": infeed.Label()})
    )
    expected = whole(data, apart, stage=False)
    for _ in range(2):
        ours = whole(data, fields, **options)["views"]
        assert type(ours) is tuple
        assert all(np.array_equal(*both) for both in zip(ours, expected, strict=True))
    assert not np.array_equal(ours[0], ours[1])


def test_a_photo_is_read_once_for_all_views(small_photos):
    def bytes_read(fields):
        def so_far():
            with open("/proc/self/io") as counts:
                return int(counts.read().split()[1])

        loader = make_loader(small_photos, fields, stage=False, threads=1, batch_size=96)
        before = so_far()
        loader.batch(0)
        return so_far() - before

    assert bytes_read(infeed.Views("image", CHAINS)) < 2 * bytes_read(
        infeed.Views("image", CHAINS[:1])
    )


SIZES = [(40, 80)] * 21 + [(50, 52)] * 12 + [(90, 45)] * 9
BUCKETS = [(32, 32), (48, 24), (24, 48)]
NEAREST = {(40, 80): (24, 48), (50, 52): (32, 32), (90, 45): (48, 24)}


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shapes")
    for number, (height, width) in enumerate(SIZES):
        Image.new("RGB", (width, height), (255, number, 0)).save(folder / f"{number:02}.png")
    data = infeed.open(folder).with_column("label", np.arange(len(SIZES)) % 2)
    return data.with_column("boxes", [[[0, 0, width, height]] for height, width in SIZES])


@pytest.mark.parametrize(
    "steps",
    [
        [],
        [T.Letterbox(9)],
        [T.RandomResizedCrop(9)],
        [T.Resize((9, 9))],
        [T.Resize(50), T.RandomCrop(9)],
    ],
)
def test_each_photo_comes_once_in_the_bucket_of_its_shape(shapes, steps):
    fields = {
        "image": infeed.Image("image", steps, layout="NCHW"),
        "real": infeed.PaddingMask("image"),
        "index": infeed.Index(),
        "valid": infeed.Valid(),
        **infeed.Boxes(labels=None),
    }
    loader = infeed.Loader(shapes, fields, batch_size=4, buckets=BUCKETS)
    assert sorted(loader.shapes) == sorted((4, 3, *size) for size in BUCKETS)
    seen = []
    for batch in loader:
        seen += (records := batch["index"][batch["valid"]].tolist())
        assert {NEAREST[SIZES[record]] for record in records} == {batch["image"].shape[2:]}
        assert np.array_equal(batch["real"], batch["image"][:, 0] == 255)
        assert np.array_equal(
            batch["boxes"][:, 0, 3] - batch["boxes"][:, 0, 1], batch["real"][:, :, 9].sum(1)
        )
    assert sorted(seen) == list(range(len(SIZES)))
    assert loader.preview().png


def test_all_ranks_take_the_same_buckets_and_resume(shapes):
    fields = {"image": infeed.Image("image", [T.RandomResizedCrop(9)]), "label": infeed.Label()}
    options = {
        "shuffle": True,
        "buckets": {(32, 32): 4, (48, 24): 2, (24, 48): 6},
        "mix": T.CutMix(num_classes=2),
    }
    alone = infeed.Loader(shapes, fields, **options)
    ranks = [infeed.Loader(shapes, fields, rank=rank, world_size=2, **options) for rank in (0, 1)]
    batches = list(alone)
    assert joined(map(digests, ranks)) == digests(batches)
    assert collections.Counter(batch["image"].shape[:3] for batch in batches) == {
        (4, 32, 32): 3,
        (2, 48, 24): 4,
        (6, 24, 48): 3,
    }
    assert alone.stats().dropped_rows == 4
    resumed = infeed.Loader(shapes, fields, **options)
    resumed.load_state_dict(alone.state_dict(step=3))
    assert digests(resumed) == digests(batches[3:])


@pytest.mark.parametrize("records", [range(19, 42), range(35), [*range(23), *range(33, 42)]])
def test_a_bucket_too_small_for_a_step_joins_its_neighbour(shapes, records):
    fields = infeed.Image(), infeed.Index()
    loader = infeed.Loader(
        shapes.select(records), fields, batch_size=4, shuffle=True, buckets=BUCKETS, lanes=1
    )
    assert len(loader.shapes) == 2
    assert {int(index) for _ in range(30) for _, indices in loader for index in indices} == set(
        range(len(records))
    )


@pytest.mark.parametrize(
    ("fields", "buckets", "message"),
    [
        (infeed.Label(), BUCKETS, "no Image field"),
        (infeed.Image("image", [v1.ToTensor(), abs]), BUCKETS, "cannot pad an image after abs"),
        (infeed.Image(), [(9, 9), 5], "all lengths, or all"),
        (infeed.Image(), [(9, 9), (9, 9)], "a size twice"),
        (infeed.Image(), [(0, 9)], "size must be from 1"),
        (infeed.Image("image", [T.CenterCrop(9)]), 3, r"list of \(height, width\)"),
    ],
)
def test_buckets_that_cannot_work_are_refused(shapes, fields, buckets, message):
    with pytest.raises(infeed.ConfigError, match=message):
        infeed.Loader(shapes, fields, batch_size=2, buckets=buckets)


def unchanged(image):
    return image


@pytest.mark.parametrize(
    "end", [[T.Lambda(lambda pixels, _: pixels, True)], [unchanged], [v1.ToTensor(), unchanged]]
)
def test_a_crop_before_python_takes_the_buckets_size(shapes, end):
    field = infeed.Image("image", [T.RandomResizedCrop(9), *end])
    batches = list(infeed.Loader(shapes, field, batch_size=3, buckets=BUCKETS))
    assert {batch.shape[1:3] for batch in batches} == set(BUCKETS)
    assert all(batch[..., 0].min() > 0 for batch in batches)


def test_a_field_that_names_another_size_keeps_it_among_buckets(shapes):
    chains = [[T.RandomResizedCrop(20)]] * 2 + [[T.RandomResizedCrop(8)]]
    fields = infeed.Views("image", chains), infeed.PaddingMask(2), infeed.Label()
    options = {"batch_size": 4, "buckets": BUCKETS, "mix": T.CutMix(num_classes=2)}
    for (first, second, small), real, _ in infeed.Loader(shapes, fields, **options):
        assert first.shape[1:3] == second.shape[1:3] in BUCKETS
        assert small.shape[1:3] == real.shape[1:] == (8, 8)


def test_a_follower_is_like_the_nearest_field_of_its_key():
    text = infeed.Text("text", infeed.Characters("ab"), 4)
    fields = {
        "vision": {"input": infeed.Image(), "real": infeed.PaddingMask("input")},
        "text": {"input": text["input_ids"], "real": infeed.PaddingMask("input")},
        "length": infeed.Length("input"),
    }
    batch = whole({"image": np.zeros((1, 8, 8, 3), np.uint8), "text": ["ab"]}, fields)
    assert (batch["vision"]["real"].shape, batch["text"]["real"].shape) == ((1, 8, 8), (1, 4))
    assert batch["length"].tolist() == [2]
