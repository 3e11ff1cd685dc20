"""Lanes shuffle well enough. docs/sampling.md explains this test, and gives its figures."""

import numpy as np
import pytest
from scipy import stats

import infeed
import lanes

RECORDS, CLASSES, BATCH, EPOCHS = 65_536, 64, 256, 4


def unevenness(labels, rows):
    """Pearson's statistic of the labels in each run of `rows` rows."""
    counts = np.array([np.bincount(run, minlength=CLASSES) for run in labels.reshape(-1, rows)])
    return ((counts - rows / CLASSES) ** 2).sum(axis=1) / (rows / CLASSES)


@pytest.mark.parametrize("rows", [BATCH, BATCH // 8], ids=["global batch", "one rank of 8"])
def test_labels_in_a_batch_are_distributed_as_under_a_global_shuffle(small_photos, rows):
    data = infeed.open(small_photos).select(np.zeros(RECORDS, int))
    loader = infeed.Loader(data, infeed.Index(), batch_size=BATCH, shuffle=True)
    assert loader.lanes == 32
    labels = np.arange(RECORDS) * CLASSES // RECORDS  # Sorted by label.
    rng = np.random.default_rng(0)

    ours = unevenness(labels[np.concatenate([b for _ in range(EPOCHS) for b in loader])], rows)
    plain = unevenness(np.concatenate([rng.permutation(labels) for _ in range(EPOCHS)]), rows)
    runs = unevenness(
        rng.permuted(labels.reshape(32, -1), axis=1).reshape(32, -1, 8).swapaxes(0, 1), rows
    )

    pvalue = stats.ks_2samp(ours, plain).pvalue
    print(f"lanes {ours.mean():.1f}, global {plain.mean():.1f}, runs {runs.mean():.1f}", pvalue)
    assert pvalue > 0.01
    assert stats.ks_2samp(runs, plain).pvalue < 1e-9  # The test can tell a bad deal.


@pytest.mark.parametrize("hosts", [64, 256])
def test_a_host_of_a_pod_stages_its_share_of_imagenet_and_then_hits(hosts):
    share, hits = lanes.simulate(hosts, epochs=3)
    assert share <= 1.1
    assert hits >= 0.99
