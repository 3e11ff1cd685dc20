"""With fixed parameters, each transform gives what torchvision gives on a Pillow image."""

import itertools

import numpy as np
import pytest
import torch
from hypothesis import assume, given
from hypothesis import strategies as st
from PIL import Image
from scipy import stats
from torchvision.transforms import InterpolationMode, v2
from torchvision.transforms.v2 import functional as F

import infeed
import photos
from infeed import transforms as T
from support import files_in, load_one, psnr, shared, views

PHOTO = photos.bundled()["astronaut"].resize((101, 75))
FILTERS = st.sampled_from(["nearest", "bilinear", "bicubic"]).map(InterpolationMode)
FILLS = st.sampled_from([0, 77, (255, 0, 128)])
CENTERS = st.none() | st.tuples(st.integers(-9, 110), st.integers(-9, 80))


def fixed(values):
    """In float32, as torchvision draws, or the nearest neighbour's ties would fall otherwise."""
    return values.map(lambda value: (float(np.float32(value)),) * 2)


def numbers(low, high):
    return st.integers(round(low * 100), round(high * 100)).map(lambda number: number / 100)


def assert_matches(name, arguments, exact, picture=PHOTO):
    expected = np.atleast_3d(getattr(v2, name)(**arguments)(picture))
    [ours] = views(picture, [getattr(T, name)(**arguments)], mode=picture.mode)
    if exact:
        assert np.array_equal(ours, expected)
    else:
        assert psnr(ours, expected) >= 50
        assert abs(ours.mean() - expected.mean()) < 0.1


ANGLES = fixed(st.sampled_from([0, 45, 90, -90, 180, 360]) | numbers(-400, 400))


@given(degrees=ANGLES, interpolation=FILTERS, expand=st.booleans(), center=CENTERS, fill=FILLS)
def test_rotation(**arguments):
    assert_matches("RandomRotation", arguments, arguments["interpolation"].value == "nearest")


@given(
    degrees=ANGLES,
    scale=fixed(st.sampled_from([1, 1.5]) | numbers(0.3, 3)),
    shear=st.none()
    | st.tuples(fixed(numbers(-40, 40)), fixed(numbers(-40, 40))).map(lambda both: sum(both, ())),
    interpolation=FILTERS,
    center=CENTERS,
    fill=FILLS,
)
def test_affine(**arguments):
    assert_matches("RandomAffine", arguments, arguments["interpolation"].value == "nearest")


@pytest.mark.parametrize("interpolation", [InterpolationMode.BILINEAR, InterpolationMode.BICUBIC])
def test_right_angles_round_as_in_pillow(interpolation):
    cases = itertools.product([0, 90, -90, 180, 360], [0.5, 1, 1.25, 3], [None, (50, 37)])
    for degrees, scale, center in cases:
        arguments = {"degrees": (degrees, degrees), "scale": (scale, scale), "center": center}
        assert_matches("RandomAffine", arguments | {"interpolation": interpolation}, exact=True)


@given(
    padding=st.lists(st.integers(-30, 200), min_size=4, max_size=4)
    | st.tuples(st.integers(0, 9), st.integers(0, 9)),
    padding_mode=st.sampled_from(["constant", "edge", "reflect", "symmetric"]),
)
def test_pad(**arguments):
    assert_matches(
        "Pad",
        arguments | {"fill": (1, 2, 3) if arguments["padding_mode"] == "constant" else 0},
        exact=True,
    )


@pytest.mark.parametrize("mode", ["RGB", "L"])
@pytest.mark.parametrize("kind", ["brightness", "contrast", "saturation"])
@given(factor=fixed(numbers(0, 3)))
def test_brightness_contrast_and_saturation(mode, kind, factor):
    assert_matches("ColorJitter", {kind: factor}, exact=True, picture=PHOTO.convert(mode))


@given(turns=fixed(numbers(-0.5, 0.5)))
def test_hue(turns):
    every_kind = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    for picture in (PHOTO, Image.fromarray(every_kind)):
        assert_matches("ColorJitter", {"hue": np.float32(turns).tolist()}, False, picture)


def test_grayscale():
    assert_matches("RandomGrayscale", {"p": 1}, exact=True)


ODD = st.integers(0, 30).map(lambda half: 2 * half + 1)


@given(kernel_size=st.tuples(ODD, ODD), sigma=fixed(numbers(0.1, 20)))
def test_blur(**arguments):
    assert_matches("GaussianBlur", arguments, exact=False)


def matches_among(ours, candidates, least_psnr=None, share=1):
    """For each of ours, the number of the first candidate that it equals, or comes nearest to."""
    candidates = np.array(candidates).reshape(len(candidates), -1).astype(float)
    rows = ours.reshape(len(ours), -1).astype(float)
    nearest = ((candidates**2).sum(1) - 2 * rows @ candidates.T).argmin(1)
    errors = ((rows - candidates[nearest]) ** 2).mean(1)
    assert np.quantile(errors, share) <= (
        0 if least_psnr is None else 255**2 / 10 ** (least_psnr / 10)
    )
    return nearest


def assert_drawn_alike(ours, theirs):
    table = np.array(
        [np.bincount(part, minlength=max(*ours, *theirs) + 1) for part in (ours, theirs)]
    )
    assert stats.chi2_contingency(table[:, table.sum(0) > 0]).pvalue > 1e-3


def operations_of(augment, picture, bins):
    for name, (magnitudes, signed) in augment._AUGMENTATION_SPACE.items():
        values = magnitudes(31, picture.height, picture.width)
        for value in [0] if values is None else values[bins].tolist():
            for sign in (1, -1)[: 1 + signed]:
                yield augment._apply_image_or_video_transform(
                    picture, name, sign * value, augment.interpolation, augment._fill
                )


@pytest.mark.parametrize("interpolation", ["nearest", "bilinear", "bicubic"])
@pytest.mark.parametrize("magnitude", [None, 9, 24, 30])
def test_augmentation_policies_draw_torchvisions_operations(interpolation, magnitude):
    picture = PHOTO.resize((45, 34)).point(lambda level: 20 + level * 3 // 4)
    arguments = {"interpolation": InterpolationMode(interpolation), "fill": (9, 99, 199)}
    if magnitude is None:
        theirs, bins = v2.TrivialAugmentWide(**arguments), slice(None)
    else:
        theirs, bins = v2.RandAugment(1, magnitude, **arguments), [magnitude]
    candidates = list(operations_of(theirs, picture, bins))
    torch.manual_seed(0)
    assert_drawn_alike(
        matches_among(
            views(picture, theirs, 2000), candidates, None if interpolation == "nearest" else 50
        ),
        matches_among(np.array([theirs(picture) for _ in range(2000)]), candidates),
    )


@pytest.mark.parametrize("interpolation", ["nearest", "bilinear", "bicubic"])
def test_perspective_draws_torchvisions_corners(interpolation):
    picture, mode = PHOTO.resize((24, 14)), InterpolationMode(interpolation)
    start = np.array([[0, 0], [23, 0], [23, 13], [0, 13]])
    inwards = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]])
    moves = itertools.product(itertools.product(range(3), range(2)), repeat=4)
    candidates = [
        F.perspective(picture, start.tolist(), (start + inwards * move).tolist(), mode, 50)
        for move in moves
    ]
    theirs = v2.RandomPerspective(0.2, 0.9, mode, 50)
    torch.manual_seed(0)
    # The noise of torchvision's solver decides a few ties, and not alike in each of its own runs.
    closeness = (None, 0.97) if interpolation == "nearest" else (50, 1)
    ours = matches_among(views(picture, theirs, 1500), candidates, *closeness)
    reference = matches_among(
        np.array([theirs(picture) for _ in range(1500)]), candidates, *closeness
    )
    for corner in range(4):
        assert_drawn_alike(ours // 6**corner % 6, reference // 6**corner % 6)


def test_color_jitter_takes_every_order_alike():
    picture = PHOTO.resize((24, 18))
    changes = {"brightness": 1.75, "contrast": 0.5, "saturation": 2.5, "hue": 0.25}
    candidates = [
        v2.Compose([v2.ColorJitter(**{name: (changes[name],) * 2}) for name in order])(picture)
        for order in itertools.permutations(changes)
    ]
    ours = views(
        picture, T.ColorJitter(**{name: (value,) * 2 for name, value in changes.items()}), 2400
    )
    assert (
        stats.chisquare(np.bincount(matches_among(ours, candidates, 40), minlength=24)).pvalue
        > 1e-3
    )


@pytest.mark.parametrize(
    "transform",
    [
        v2.RandomRotation(40),
        v2.RandomAffine(20, (0.1, 0.3), (0.6, 1.2), (-20, 5, 0, 30)),
        v2.RandomAffine(0, (0.3, 0.1)),
        v2.ColorJitter(1.2, 0.4, 0.4, 0.1),
        v2.GaussianBlur(9),
        v2.RandomGrayscale(0.3),
        v2.RandomApply([v2.RandomHorizontalFlip(1), v2.RandomGrayscale(1)], 0.3),
        v2.RandomErasing(0.7, value=255),
        v2.RandomErasing(1, (0.5, 1), (0.2, 9), value=(255, 0, 255)),
        v2.RandAugment(3),
        v2.RandomCrop((30, 40), (1, 5, 2, 0), pad_if_needed=True),
    ],
    ids=lambda transform: type(transform).__name__,
)
def test_random_parameters_follow_torchvisions_distributions(transform):
    def features(images):
        """Where the brightness lies, and how rough and how colourful the image is."""
        images = images.astype(float)
        y, x = np.indices(images.shape[1:3]) / 10
        moments = [(images.mean(3) * weight).mean((1, 2)) for weight in (1, x, y, x * y)]
        return [
            *moments,
            np.abs(np.diff(images, axis=2)).mean((1, 2, 3)),
            images.std(3).mean((1, 2)),
        ]

    picture = PHOTO.resize((32, 24))
    torch.manual_seed(0)
    theirs = np.array([transform(picture) for _ in range(1000)])
    for one, other in zip(features(views(picture, transform, 1000)), features(theirs), strict=True):
        dither = np.random.default_rng(0).normal(0, 0.1, 1000)  # Roundings are not parameters.
        assert stats.ks_2samp(one + dither, other + dither).pvalue > 1e-3


SATURATE = v2.ColorJitter(saturation=(1.5, 1.5))
STEPS = [
    v2.Resize((40, 50)),
    v2.CenterCrop((60, 110)),
    v2.Pad((3, 4), padding_mode="reflect"),
    v2.RandomHorizontalFlip(1),
    v2.RandomVerticalFlip(1),
    v2.RandomRotation((25, 25), InterpolationMode.BILINEAR, fill=(200, 0, 0)),
    v2.ColorJitter(brightness=(1.25, 1.25)),
    v2.ColorJitter(contrast=(0.75, 0.75)),
    SATURATE,
    v2.RandomGrayscale(1),
    v2.GaussianBlur(5, (1, 1)),
]


@pytest.mark.parametrize(("name", "mode"), [("a.jpg", "RGB"), ("a.png", "RGB"), ("a.png", "L")])
@given(chain=st.lists(st.sampled_from(STEPS), min_size=2, max_size=5))
def test_folding_a_chain_changes_nothing(tmp_path_factory, name, mode, chain):
    # Each of these multiplies what two JPEG decoders differ by, and four of them by five.
    assume(name != "a.jpg" or chain.count(SATURATE) < 3)
    PHOTO.convert(mode).save(path := tmp_path_factory.mktemp("one") / name, quality=95)
    assert psnr(load_one(path, chain), v2.Compose(chain)(Image.open(path).convert("RGB"))) >= 42


@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_erasing_after_normalize_paints_exact_values_and_follows_flips(layout, dtype):
    def erased(*rest):
        images = views(
            np.full((20, 37, 3), 255, np.uint8),
            [T.Normalize(0.5, 0.25), *rest],
            300,
            layout=layout,
            dtype=dtype,
        )
        return (images if layout == "NHWC" else images.transpose(0, 2, 3, 1)).astype(float)

    plain = erased(T.RandomErasing(1, value=(0, -1, 0.25)))
    inside = plain[..., 0] != 2
    assert inside.any((1, 2)).all()
    assert (plain[inside] == (0, -1, 0.25)).all()
    assert (plain[~inside] == 2).all()
    flipped = erased(
        T.RandomErasing(1, value=(0, -1, 0.25)), T.RandomHorizontalFlip(1), T.Normalize(1, 2)
    )
    assert np.array_equal(flipped, (plain[:, :, ::-1] - 1) / 2)
    noise = erased(T.RandomErasing(1, value="random"))[inside]
    assert stats.kstest(noise.ravel()[:5000], "norm").pvalue > 1e-3
    assert np.abs(np.corrcoef(noise.T) - np.eye(3)).max() < 0.03


@pytest.mark.parametrize("interpolation", ["bilinear", "bicubic"])
@pytest.mark.parametrize("subsampling", ["4:4:4", "4:2:0"])
@pytest.mark.parametrize("source", ["imagenet", "bundled"])
def test_large_photos_read_at_a_reduced_size_match_pillow(
    tmp_path, large_photos, source, subsampling, interpolation
):
    files = files_in(shared(source) if source == "imagenet" else large_photos)
    photos.tiled(files, (2400, 1800)).save(
        path := tmp_path / "a.jpg", quality=92, subsampling=subsampling
    )
    picture, mode = Image.open(path), InterpolationMode(interpolation)
    scores = []
    for box, size in [
        ((0, 0, 1800, 2400), 224),
        ((3, 5, 1793, 1795), 224),
        ((901, 1002, 897, 899), 112),
        ((7, 9, 1700, 2300), 96),
    ]:
        expected = F.resized_crop(picture, *box, [size, size], mode)
        ours = load_one(path, [T.ResizedCrop(*box, size, mode)])
        scores.append(psnr(ours, expected))
        assert abs(ours.mean() - np.mean(expected)) < 0.15
    print(np.round(scores, 1))
    assert min(scores) >= 43


def test_two_views_of_one_column_are_independent_and_staged_once(own_photos):
    view = infeed.Image("image", [T.RandomResizedCrop(16), T.ColorJitter(0.5)])
    data = infeed.open(own_photos)
    sizes = []
    for fields in [(view,), (view, view)]:
        with infeed.Loader(data, fields, batch_size=96) as loader:
            batch = loader.batch(0)
            sizes.append(loader.stats().staged_bytes)
    assert sizes[0] == sizes[1] > 0
    assert (batch[0] != batch[1]).any((1, 2, 3)).all()


def test_lambda_gets_the_pixels_so_far_and_its_own_random_numbers():
    def halve(pixels, rng):
        pixels[0, 0] = rng.integers(256, size=3)
        return Image.fromarray(pixels[::2])

    ours = views(PHOTO, [T.RandomVerticalFlip(1), T.Lambda(halve), T.Pad((0, 0, 1, 0))], 20)
    assert (ours[:, 1:, :-1] == np.asarray(PHOTO)[::-2][1:]).all()
    assert len({tuple(row) for row in ours[:, 0, 0]}) == 20
    with pytest.raises(ZeroDivisionError):
        views(PHOTO, T.Lambda(lambda *_: 1 / 0))
    with pytest.raises(infeed.DataError, match="a Lambda gave float64"):
        views(PHOTO, T.Lambda(lambda pixels, _: pixels / 255))


@pytest.mark.parametrize(
    ("transforms", "options", "message"),
    [
        ([T.Resize(32)], {}, r"b.png, record 1: .*a batch needs one size"),
        ([T.CenterCrop(8), T.RandomRotation(9, expand=True)], {}, "random sizes"),
        ([T.CenterCrop(8), T.RandomApply([T.Pad(1)])], {}, "random sizes"),
        ([T.Normalize((124, 116, 104), (58, 57, 57))], {}, "Divide the mean"),
        ([T.Normalize((0.5, 0.5), 1)], {}, "2 values for an image of 3 channels"),
        ([T.Pad(1, (1, 2, 3))], {"mode": "L"}, "has 1 channel"),
        ([T.RandomErasing(value=(1, 2, 3))], {"mode": "L"}, "3 values for an image of 1"),
        ([T.RandomErasing(value=0.5)], {}, "whole levels"),
        ([T.Normalize(0, 1), T.ColorJitter(0.1)], {}, "Put Normalize after it"),
        ([T.Normalize(0, 1), T.RandomErasing(), T.CenterCrop(4)], {}, "Put CenterCrop before it"),
        ([T.RandomApply([T.Normalize(0.5, 1)])], {}, "inside a RandomApply"),
        ([T.GaussianBlur(4)], {}, "must be odd"),
        ([T.ColorJitter(hue=0.6)], {}, "hue must be"),
        ([T.RandAugment(magnitude=31)], {}, "magnitude must be from 0 to 30"),
        ([T.RandomAffine(float("nan"))], {}, "degrees must be"),
    ],
)
def test_a_chain_is_checked_when_the_loader_is_built(tmp_path, transforms, options, message):
    PHOTO.save(tmp_path / "a.png")
    PHOTO.resize((40, 60)).save(tmp_path / "b.png")
    with pytest.raises(infeed.ConfigError, match=message):
        infeed.Loader(
            infeed.open(tmp_path), infeed.Image("image", transforms, **options), batch_size=1
        )
