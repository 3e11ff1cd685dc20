"""infeed.torch.DataLoader, beside torch's own."""

import inspect
import pickle

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageFile
from torch.utils import data as theirs
from torchvision.datasets import ImageFolder
from torchvision.transforms import v2

import infeed
from infeed.torch import DataLoader
from support import files_in, numbered, psnr, written

TO_FLOATS = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]


@pytest.fixture
def folder(own_photos):
    return ImageFolder(own_photos, v2.Compose([v2.Resize((24, 32)), *TO_FLOATS]))


ARGUMENTS = {
    "in order": lambda data: {"batch_size": 20},
    "shuffled": lambda data: {
        "batch_size": 20,
        "shuffle": True,
        "drop_last": True,
        "timeout": 60,
        "num_workers": 1,
    },
    "generator": lambda data: {
        "batch_size": 50,
        "shuffle": True,
        "generator": torch.Generator().manual_seed(7),
    },
    "distributed": lambda data: {"batch_size": 8, "sampler": theirs.DistributedSampler(data, 5, 3)},
    "weighted": lambda data: {
        "batch_size": 8,
        "sampler": theirs.WeightedRandomSampler(range(len(data)), 30),
    },
    "batch sampler": lambda data: {
        "batch_sampler": theirs.BatchSampler([3, 3, -1, 0, 5], 2, False)
    },
}


@pytest.mark.parametrize("subset", [False, True])
@pytest.mark.parametrize("name", ARGUMENTS)
def test_it_gives_torchs_batches_in_torchs_order(folder, name, subset):
    data = (
        theirs.random_split(theirs.Subset(folder, range(90, 5, -1)), [0.8, 0.2])[0]
        if subset
        else folder
    )

    def two_epochs(loader):
        torch.manual_seed(0)
        for epoch in range(2):
            getattr(loader.sampler, "set_epoch", int)(epoch)
            yield from loader

    ours, reference = (
        kind(data, **ARGUMENTS[name](data)) for kind in (DataLoader, theirs.DataLoader)
    )
    assert (len(ours), ours.batch_size, ours.dataset) == (
        len(reference),
        reference.batch_size,
        data,
    )
    for batch, expected in zip(list(two_epochs(ours)), list(two_epochs(reference)), strict=True):
        assert (type(batch), batch[0].dtype, batch[0].is_contiguous()) == (
            list,
            torch.float32,
            True,
        )
        assert torch.equal(batch[1], expected[1])
        assert psnr(batch[0].numpy() * 255, expected[0].numpy() * 255) > 45
    assert ours.stats().staged_records > 0


def test_its_signature_is_torchs():
    assert (
        inspect.signature(DataLoader).parameters == inspect.signature(theirs.DataLoader).parameters
    )


def test_crops_follow_torchs_seed_and_every_iter_draws_anew(folder):
    folder.transform = v2.Compose([v2.RandomResizedCrop(16), v2.PILToTensor()])
    loader = DataLoader(folder, 4, sampler=[0] * 8)

    def first(seed=None):
        seed is None or torch.manual_seed(seed)
        return next(iter(loader))[0]

    assert torch.equal(first(1), first(1))
    assert len(torch.cat([first(), first(), *(images for images, _ in loader)]).unique(dim=0)) == 16


def test_it_follows_changes_to_its_data_set_and_keeps_what_is_staged(folder):
    loader = DataLoader(folder, 96)
    list(loader)
    folder.transform = v2.Compose([v2.Resize((8, 8)), *TO_FLOATS])
    steps = iter(loader)
    assert loader.stats().staged_records == 96
    assert next(steps)[0].shape == (96, 3, 8, 8)
    folder.samples = [(path, 7) for path, _ in folder.samples[:3]]
    assert next(iter(pickle.loads(pickle.dumps(loader))))[1].tolist() == [7] * 3


class Doubled(ImageFolder):
    def __getitem__(self, index):
        image, label = super().__getitem__(index)
        return image * 2, label


@pytest.mark.parametrize(
    ("make", "options", "reason"),
    [
        (
            lambda root: theirs.TensorDataset(torch.arange(9)),
            {},
            "TensorDataset, not an ImageFolder",
        ),
        (lambda root: Doubled(root, v2.PILToTensor()), {}, "a Doubled"),
        (
            lambda root: ImageFolder(root, v2.Compose([v2.JPEG(50), *TO_FLOATS])),
            {},
            "JPEG runs in Python",
        ),
        (lambda root: ImageFolder(root, v2.PILToTensor(), float), {}, "labels"),
        (lambda root: ImageFolder(root, v2.PILToTensor()), {"collate_fn": len}, "collate_fn"),
    ],
)
def test_anything_else_runs_on_torch_and_one_line_says_why(
    small_photos, caplog, make, options, reason
):
    loader = DataLoader(make(small_photos), 5, **options)
    for _ in range(2):
        torch.testing.assert_close(
            list(loader), list(theirs.DataLoader(make(small_photos), 5, **options))
        )
    [line] = caplog.messages
    assert reason in line
    assert loader.stats() is None


def test_a_bad_file_is_named(folder, own_photos):
    bad = written(files_in(own_photos)[30], "junk")
    with pytest.raises(infeed.DataError, match=bad.name) as raised:
        list(DataLoader(folder, 8))
    assert "on_error" not in str(raised.value)


def test_wrapping_a_loader_is_refused():
    loader = infeed.torch.Loader(numbered(8), infeed.Label(), batch_size=2)
    with pytest.raises(infeed.ConfigError, match="shard twice"):
        DataLoader(loader, sampler=theirs.DistributedSampler(loader, 2, 0))


@pytest.mark.parametrize("workers", [0, 1])
def test_the_sampler_is_not_touched_before_iter_and_is_then_read_ahead(folder, workers):
    asked = []

    class Sampler(theirs.Sampler):
        def __iter__(self):
            for number in range(40):
                asked.append(number)
                yield number

    loader = DataLoader(folder, 4, sampler=Sampler(), num_workers=workers)
    assert asked == []
    steps = iter(loader)
    next(steps)
    while loader.stats().staged_records < 16:  # The workers go on unasked.
        pass
    assert asked == list(range(16))
    assert (len(list(steps)), asked) == (9, list(range(40)))


def test_two_iterators_may_take_turns(folder):
    loader = DataLoader(folder, 7)
    for one, other, expected in zip(loader, loader, list(loader), strict=True):
        torch.testing.assert_close([one, other], [expected, expected], rtol=0, atol=0)


def outcome(loader, seed):
    """Its batches, and then the built-in kind of what it raised."""
    torch.manual_seed(seed)
    batches = []
    try:
        for _ in range(2):
            batches.extend(loader)
    except (OSError, IndexError, RuntimeError, TypeError) as error:
        return batches, next(
            kind
            for kind in (OSError, IndexError, RuntimeError, TypeError)
            if isinstance(error, kind)
        )
    return batches, None


def assert_does_as_torch_does(data, arguments, seed=0):
    (ours, our_error), (expected, error) = (
        outcome(kind(data, **arguments), seed) for kind in (DataLoader, theirs.DataLoader)
    )
    assert our_error == error
    torch.testing.assert_close(ours, expected, rtol=0, atol=0.1)
    return ours


def test_a_sampler_may_draw_more_than_there_are_images(folder):
    folder.samples = folder.samples[:20]
    sampler = theirs.WeightedRandomSampler([1] * 20, 100)
    batches = assert_does_as_torch_does(folder, {"batch_size": 32, "sampler": sampler})
    assert [len(labels) for _, labels in batches] == [32, 32, 32, 4] * 2


@pytest.mark.parametrize("tolerated", [False, True])
def test_a_cut_jpeg_is_read_if_pillow_is_told_to(folder, own_photos, monkeypatch, tolerated):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", tolerated)
    path = files_in(own_photos)[30]
    written(path, path.read_bytes()[:-300])
    assert len(assert_does_as_torch_does(folder, {"batch_size": 8})) == (24 if tolerated else 3)


@pytest.fixture(scope="module")
def assorted(tmp_path_factory):
    """Images of many modes, some of another size, and one that is none."""
    root = tmp_path_factory.mktemp("assorted")
    kinds = [
        "RGB.jpg",
        "L.jpg",
        "CMYK.jpg",
        "RGBA.png",
        "P.png",
        "1.png",
        "LA.png",
        "RGB.ppm",
        "F.tif",
    ]
    for number, name in enumerate(kinds * 2):
        (folder := root / str(number % 3)).mkdir(exist_ok=True)
        picture = Image.new("RGB", (12, 10 + number // 16), (9 * number, 200, 50))
        picture.convert(name.partition(".")[0]).save(folder / f"{number}{name}")
    written(root / "2" / "z.jpg", "junk")
    return root


@given(st.data())
def test_any_data_set_and_arguments_give_what_torchs_give(assorted, data):
    resize = data.draw(st.sampled_from([[], [v2.Resize((8, 8))], [v2.CenterCrop(11)]]))
    dataset = ImageFolder(assorted, v2.Compose([*resize, *TO_FLOATS]))
    if data.draw(st.booleans()):
        dataset = theirs.Subset(dataset, data.draw(st.lists(st.integers(-19, 17), min_size=1)))
    count = len(dataset)
    indices = st.lists(st.integers(-count, count), max_size=30)
    samplers = st.one_of(
        st.none(),
        indices,
        indices.map(torch.tensor),
        st.builds(theirs.WeightedRandomSampler, st.just([1] * count), st.integers(1, 50)),
        st.builds(theirs.DistributedSampler, st.just(dataset), st.integers(2, 30), st.just(1)),
    )
    sizes = {"batch_size": st.integers(1, 40), "drop_last": st.booleans()}
    arguments = st.one_of(
        st.fixed_dictionaries(sizes | {"shuffle": st.booleans()}),
        st.fixed_dictionaries(sizes | {"sampler": samplers}),
        st.fixed_dictionaries({"batch_sampler": st.lists(indices, max_size=4)}),
        st.just({"batch_size": None}),
    )
    assert_does_as_torch_does(dataset, data.draw(arguments), data.draw(st.integers(0, 9)))
