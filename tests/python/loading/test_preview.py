import io
import json
import os
import re

import numpy as np
import pytest
from PIL import Image

import infeed
from infeed import transforms as T
from support import command, make_loader, written

GAP = 6


def test_a_preview_shows_the_batch_with_its_class_names_and_leaves_the_position(small_photos):
    crop = T.RandomResizedCrop((112, 120))
    floats = infeed.Image("image", [crop, T.Normalize((0.4, 0.5, 0.6), 0.2)], layout="NCHW")
    loader = make_loader(small_photos, (floats, infeed.Label()))
    preview = loader.preview(step=1, count=3)
    images, labels = make_loader(small_photos, (infeed.Image("image", crop), infeed.Label())).batch(
        1
    )
    assert preview.captions == [infeed.open(small_photos).classes[label] for label in labels[:3]]

    grid = np.asarray(Image.open(io.BytesIO(preview._repr_png_())))
    for column in range(3):
        cell = grid[GAP:, GAP + column * (120 + GAP) :][:, :120]
        assert np.array_equal(cell[:112], images[column])
        assert (cell[112:] < 99).sum() > 90  # The caption's ink.
    assert loader.state_dict()["step"] == 0


def test_a_mixed_row_shows_both_classes(small_photos):
    captions = make_loader(small_photos, mix=T.MixUp(9, label_smoothing=0.1)).preview().captions
    assert any(re.fullmatch(r"\d\d% \w+\n\d\d% \w+", caption) for caption in captions)


def test_text_has_no_preview():
    with pytest.raises(infeed.ConfigError, match="no Image field"):
        infeed.Loader(infeed.open({"label": [1]}), infeed.Label(), batch_size=1).preview()


@pytest.mark.parametrize("recipe", ["crop", "trivial", "rand", "center"])
def test_the_command_writes_a_grid(own_photos, tmp_path, recipe):
    os.rename(own_photos / "coffee", own_photos / ("café\x1b" + "w" * 200))
    arguments = [
        "preview",
        own_photos,
        "-o",
        tmp_path / "grid.png",
        "--recipe",
        recipe,
        "--size",
        32,
    ]
    report = json.loads(command(*arguments, "--count", 200, "--json", check=True).stdout)
    assert sorted(set(report["captions"])) == infeed.open(own_photos).classes
    assert Image.open(tmp_path / "grid.png").size == (8 * (128 + GAP) + GAP, 12 * (140 + GAP) + GAP)


def test_the_command_takes_names_from_a_csv_and_fails_aloud(small_photos, tmp_path):
    path = written(tmp_path / "a.csv", "file,label\ncoffee/00002.jpg,drink\n")
    result = command("preview", path, "--root", small_photos, "--json", cwd=tmp_path, check=True)
    assert json.loads(result.stdout) == {"path": "grid.png", "captions": ["drink"]}
    result = command("preview", small_photos, "-o", tmp_path / "nowhere" / "grid.png")
    assert (result.returncode, "No such file" in result.stderr) == (1, True)
