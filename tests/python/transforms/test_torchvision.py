"""torchvision's own objects in the place of infeed's."""

import pickle

import numpy as np
import pytest
import torch
import torchvision.transforms as v1
from torchvision.transforms import InterpolationMode, v2

import infeed
import photos
from infeed import transforms as T
from support import psnr, views

PHOTO = photos.bundled()["coffee"].resize((90, 60))
MOMENTS = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
BICUBIC = InterpolationMode.BICUBIC

ARGUMENTS = {
    "Resize": (33, BICUBIC, 40),
    "CenterCrop": ((20, 30),),
    "RandomCrop": (32, (1, 2, 3, 4), True, 9, "constant"),
    "RandomResizedCrop": (16, (0.2, 0.5), (1, 2), BICUBIC),
    "RandomHorizontalFlip": (0.2,),
    "RandomVerticalFlip": (0.7,),
    "Pad": ((1, 2), 0, "edge"),
    "RandomRotation": (30, BICUBIC, False, (3, 4), 5),
    "RandomAffine": (10, (0.1, 0.2), (0.8, 1.1), 7, BICUBIC, (1, 2, 3), (5, 6)),
    "RandomPerspective": (0.3, 0.9, BICUBIC, 8),
    "ColorJitter": (0.4, (0.5, 1), 2, 0.1),
    "RandomGrayscale": (0.5,),
    "GaussianBlur": ((3, 7), (0.5, 3)),
    "RandAugment": (3, 5, 11, BICUBIC, 7),
    "TrivialAugmentWide": (5, BICUBIC, 7),
    "RandomErasing": (0.8, (0.1, 0.2), (1, 2), "random"),
    "Normalize": MOMENTS,
    "RandomSolarize": (99, 0.7),
    "RandomPosterize": (3, 0.7),
    "RandomAdjustSharpness": (3, 0.7),
    "RandomInvert": (0.7,),
    "RandomEqualize": (0.7,),
    "RandomAutocontrast": (0.7,),
    "AutoAugment": (v1.AutoAugmentPolicy.SVHN, BICUBIC, 7),
    "AugMix": (7, 2, 2, 0.5, False, InterpolationMode.NEAREST, 7),
    "FiveCrop": ((20, 30),),
    "TenCrop": ((20, 30), True),
}


@pytest.mark.parametrize("library", [v1, v2], ids=["v1", "v2"])
@pytest.mark.parametrize("name", ARGUMENTS)
def test_every_argument_and_default_is_taken_over(library, name):
    required = {"Normalize": 2} | dict.fromkeys(
        [
            "Resize",
            "CenterCrop",
            "RandomCrop",
            "RandomResizedCrop",
            "Pad",
            "RandomRotation",
            "RandomAffine",
            "GaussianBlur",
            "RandomSolarize",
            "RandomPosterize",
            "RandomAdjustSharpness",
            "FiveCrop",
            "TenCrop",
        ],
        1,
    )
    for arguments in (ARGUMENTS[name], ARGUMENTS[name][: required.get(name, 0)]):
        theirs, ours = (
            views(PHOTO, [getattr(kind, name)(*arguments)], 16) for kind in (library, T)
        )
        assert np.array_equal(theirs, ours)


@pytest.mark.parametrize(
    "chain",
    [
        v1.Compose([v1.Resize(40), v1.CenterCrop(32), v1.ToTensor(), v1.Normalize(*MOMENTS)]),
        v1.Compose([v1.ToTensor(), v1.Pad(2, 0.2), v1.RandomApply([v1.Pad(1, 0.6)], 1)]),
        v1.Compose(
            [v1.ToTensor(), v1.Normalize(*MOMENTS), v1.Resize(40), v1.CenterCrop(50), v1.Pad(2, 1)]
        ),
        v1.Compose([v1.Grayscale(3), v1.PILToTensor(), v1.ConvertImageDtype(torch.float16)]),
        v2.Compose(
            [
                v2.ToImage(),
                v2.ToDtype(torch.uint8, True),
                v2.Compose([v2.Resize((9, 9))]),
                v2.ToPureTensor(),
            ]
        ),
        v2.Compose(
            [v2.ToImage(), v2.ToDtype(torch.float32), v2.Normalize([124.0] * 3, [58.0] * 3)]
        ),
        torch.nn.Sequential(v2.ToImage(), v2.ToDtype(torch.float32, scale=True)),
    ],
    ids=lambda _: "",
)
def test_a_whole_pipeline_gives_its_values_and_type(chain):
    expected = chain(PHOTO)
    field = pickle.loads(pickle.dumps(infeed.Image("image", chain, layout="NCHW")))
    ours = torch.from_numpy(
        infeed.Loader(infeed.open({"image": [PHOTO]}), field, batch_size=1).batch(0)[0]
    )
    assert ours.dtype == expected.dtype
    levels = 255 / float(expected.max() - expected.min())
    assert psnr(ours.double().numpy() * levels, expected.double().numpy() * levels) >= 48


def test_erasing_goes_by_the_values_at_its_position():
    white = np.full((20, 20, 3), 255, np.uint8)
    for chain, options, erased in [
        ([v1.ToTensor(), v1.RandomErasing(1, value=0.25), v1.Normalize(0.5, 0.5)], {}, -0.5),
        ([v2.RandomErasing(1, value=51), v1.ToTensor()], {}, 0.2),
        ([T.RandomErasing(1, value=0.5)], {"dtype": "float32"}, 0.5),
    ]:
        assert np.unique(views(white, chain, **options)) == pytest.approx([erased, 1])


@pytest.mark.parametrize(
    ("transform", "message"),
    [
        (v2.ToDtype(torch.int32), "int32.*Apply"),
        ("Resize", "must be a transform, not 'Resize'"),
        (lambda image: [image, image], "gives a list.*Views"),
        (v2.Grayscale(), "mode='L'"),
        (v2.MixUp(num_classes=3), r"Loader\(mix"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_what_cannot_be_a_step_is_named_and_never_ignored(transform, message):
    with pytest.raises(infeed.ConfigError, match=message):
        infeed.Image("image", v2.Compose([v2.ToImage(), transform]))
