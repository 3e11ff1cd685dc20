"""Random transforms follow torchvision's distributions."""

import numpy as np
import pytest
import torch
from PIL import Image
from scipy import stats
from torchvision.transforms import v2

import infeed
from infeed import transforms as T

DRAWS = 4000


def ruler(folder, height, width):
    """An image whose red is its row and whose green is its column."""
    rows, columns = np.indices((height, width), np.uint8)
    Image.fromarray(np.dstack([rows, columns, rows])).save(folder / "ruler.png")
    return infeed.open(folder)


def boxes(data, transforms, count=DRAWS):
    """Rows of top, left, height and width."""
    loader = infeed.Loader(
        data.select([0] * count), infeed.Image("image", transforms), batch_size=100
    )
    corners = np.concatenate([batch[:, [0, -1], [0, -1], :2] for batch in loader]).astype(int)
    return np.hstack([corners[:, 0], corners[:, 1] - corners[:, 0] + 1])


def assert_same_distribution(ours, theirs):
    def with_shape(box):
        return [*box.T, box[:, 2] * box[:, 3], box[:, 2] / box[:, 3]]

    for one, other in zip(with_shape(ours), with_shape(np.array(theirs)), strict=True):
        assert stats.ks_2samp(one, other, method="asymp").pvalue > 1e-3


@pytest.mark.parametrize("size", [(96, 128), (128, 30), (10, 128), (128, 4)])
@pytest.mark.parametrize(("scale", "ratio"), [((0.08, 1), (3 / 4, 4 / 3)), ((0.5, 0.9), (0.3, 2))])
def test_random_resized_crop_chooses_boxes_as_torchvision_does(tmp_path, size, scale, ratio):
    ours = boxes(ruler(tmp_path, *size), [T.RandomResizedCrop(128, scale, ratio, "nearest")])
    torch.manual_seed(0)
    blank = torch.empty(3, *size)
    assert_same_distribution(
        ours, [v2.RandomResizedCrop.get_params(blank, scale, ratio) for _ in range(DRAWS)]
    )


def test_random_crop_is_uniform_over_every_place(tmp_path):
    ours = boxes(ruler(tmp_path, 20, 30), [T.RandomCrop((16, 24))])
    counts = np.bincount(ours[:, 0] * 7 + ours[:, 1])
    assert len(counts) == 5 * 7
    assert stats.chisquare(counts).pvalue > 1e-3


def test_flips_are_independent_and_have_their_probability(tmp_path):
    ours = boxes(ruler(tmp_path, 4, 4), [T.RandomVerticalFlip(0.2), T.RandomHorizontalFlip()])
    counts = np.bincount((ours[:, 0] > 0) * 2 + (ours[:, 1] > 0))
    assert stats.chisquare(counts, np.array([0.4, 0.4, 0.1, 0.1]) * DRAWS).pvalue > 1e-3


def test_rows_epochs_fields_and_seeds_draw_independently(tmp_path):
    data = ruler(tmp_path, 250, 250).select([0] * 500)
    field = infeed.Image("image", [T.RandomCrop(1)])
    draws = []
    for seed in (0, 1):
        loader = infeed.Loader(data, (field, field), batch_size=500, seed=seed)
        draws += [view[:, 0, 0, 0] for epoch in (0, 1) for view in loader.batch(epoch)]
    correlations = np.corrcoef([*draws, np.roll(draws[0], 1)])
    assert np.abs(correlations - np.eye(9)).max() < 0.17
