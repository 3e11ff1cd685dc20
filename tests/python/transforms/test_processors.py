"""transformers' image processors."""

import numpy as np
import pytest
import transformers

import infeed
import photos
from likeness import PHOTO, assert_close, native_views
from support import views, whole

TALL = photos.bundled()["coffee"].resize((117, 333))
SETTINGS = [
    ("ViTImageProcessor", {}),
    ("ViTImageProcessorPil", {"do_normalize": False}),
    ("ViTImageProcessor", {"do_rescale": False, "image_mean": [120] * 3, "image_std": [60] * 3}),
    ("CLIPImageProcessor", {}),
    ("CLIPImageProcessorPil", {"size": {"shortest_edge": 57}, "crop_size": 50}),
    ("SiglipImageProcessor", {}),
    ("BitImageProcessor", {"size": {"shortest_edge": 256}}),  # DINOv2's.
    ("DeiTImageProcessor", {}),
    ("DetrImageProcessor", {"size": {"max_height": 99, "max_width": 70}, "do_pad": False}),
    ("DetrImageProcessor", {"size": {"shortest_edge": 80, "longest_edge": 133}, "do_pad": False}),
]


@pytest.mark.parametrize(("name", "settings"), SETTINGS)
def test_pixel_values(name, settings):
    processor = getattr(transformers, name)(**settings)
    for photo in (PHOTO, TALL):
        expected = processor(photo, return_tensors="pt")["pixel_values"][0]
        assert_close(native_views(photo, processor)[0], expected, 48)


def test_detr_pads_to_one_size_or_to_the_bucket():
    size = {"shortest_edge": 80, "longest_edge": 133}
    fields = {
        "pixel_values": infeed.Image(
            "image", transformers.DetrImageProcessor(size=size), layout="NCHW"
        ),
        "pixel_mask": infeed.PaddingMask("pixel_values"),
        **infeed.Boxes(format="cxcywh", normalize=True, max_boxes=1),
    }
    data = {"image": [PHOTO], "boxes": [[[5, 9, 50, 60]]], "labels": [[3]]}
    annotation = {
        "image_id": 0,
        "annotations": [{"bbox": [5, 9, 45, 51], "category_id": 3, "area": 1}],
    }
    for height, width, buckets in [(133, 133, None), (96, 128, [(96, 128), (128, 96)])]:
        ours = whole(data, fields, buckets=buckets)
        processor = transformers.DetrImageProcessor(
            size=size, pad_size={"height": height, "width": width}
        )
        theirs = processor(PHOTO, annotation, return_tensors="pt")
        assert_close(ours["pixel_values"][0].transpose(1, 2, 0), theirs["pixel_values"][0], 48)
        assert np.array_equal(ours["pixel_mask"], theirs["pixel_mask"])
        assert not ours["pixel_values"][0][:, ~ours["pixel_mask"][0]].any()
        assert np.allclose(ours["boxes"][0], theirs["labels"][0]["boxes"], atol=1e-4)


def test_another_processor_runs_in_python():
    processor = transformers.ConvNextImageProcessor(size={"shortest_edge": 48})
    expected = processor(PHOTO, return_tensors="np")["pixel_values"]
    assert np.array_equal(views(PHOTO, processor, layout="NCHW"), expected)
