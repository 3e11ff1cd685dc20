"""What each framework's adapter costs, beside the plain loader."""

import os
import statistics
import time
from functools import partial

os.environ.update(
    JAX_PLATFORMS="cpu", TPU_SKIP_MDS_QUERY="1", NO_GCE_CHECK="true", TF_CPP_MIN_LOG_LEVEL="3"
)

import harness
import infeed
from harness import median, print_ratio, rate

RATE, WARM, COLD, WAIT = "later epochs/s", "handover µs", "after a sleep µs", "wait ppm at 70%"
WITHIN = "within an epoch"
BATCH = 256
OPTIONS = {"batch_size": BATCH, "shuffle": True}
FIELDS = (infeed.Image("image", harness.CROP_AND_FLIP), infeed.Label())


def drop_in(folder):
    from torchvision.datasets import ImageFolder
    from torchvision.transforms import v2

    import torch_peer

    dataset = ImageFolder(folder, v2.Compose(torch_peer.crop_and_flip()))
    return infeed.torch.DataLoader(dataset, **OPTIONS, drop_last=True)


def plain(folder):
    return infeed.Loader(infeed.open(folder), FIELDS, **OPTIONS)


def adapter(name, folder):
    return getattr(infeed, name).Loader(infeed.open(folder), FIELDS, **OPTIONS)


def tf_dataset(folder):
    return adapter("tensorflow", folder).as_dataset()


def tf_floor(folder):
    """tf.data's own cost, on one batch that is repeated."""
    import tensorflow as tf

    loader = plain(folder)
    return tf.data.Dataset.from_tensors(loader.batch(0)).repeat(len(loader))


def waits(loader, step_seconds, least_seconds):
    """How long each batch of each epoch takes to get, for a consumer that sleeps between them."""
    epochs = []
    while sum(map(len, epochs)) * step_seconds < least_seconds:
        epochs.append([])
        start = time.perf_counter()
        for _ in loader:
            epochs[-1].append(time.perf_counter() - start)
            time.sleep(step_seconds)
            start = time.perf_counter()
    return epochs


def wait_shares(loader, step_seconds):
    waits(loader, step_seconds, 1)
    epochs = waits(loader, step_seconds, 4)
    shares = {}
    for figure, first in ((WAIT, 0), (WITHIN, 1)):
        waited = [seconds for epoch in epochs for seconds in epoch[first:]]
        shares[figure] = 1e6 * sum(waited) / (sum(waited) + len(waited) * step_seconds)
    return shares


def handovers(loader, rest_seconds):
    """Of two ready batches in a row, the first meets the caches that a sleep has left cold."""
    cold, warm = [], []
    while len(warm) < 40:
        steps = iter(loader)
        held = [next(steps)]
        for _ in range(5):
            held.clear()
            time.sleep(rest_seconds)
            for times in (cold, warm):
                start = time.perf_counter()
                held.append(next(steps))
                times.append(time.perf_counter() - start)
    return {WARM: 1e6 * statistics.median(warm), COLD: 1e6 * statistics.median(cold)}


def run(make, folder):
    loader = make(folder)
    paced_by = plain(folder) if make is tf_floor else loader
    rate(paced_by)
    capacity = rate(paced_by, 4)
    shares = wait_shares(loader, BATCH / (0.7 * capacity))
    return {RATE: capacity, **handovers(loader, 4 * BATCH / capacity), **shares}


def main():
    arguments = harness.parse_arguments(__doc__)
    harness.describe_machine("torch", "jax", "tensorflow-cpu")
    makers = {
        "infeed.Loader": plain,
        "infeed.torch.Loader": partial(adapter, "torch"),
        "infeed.torch.DataLoader": drop_in,
        "infeed.jax.Loader": partial(adapter, "jax"),
        "infeed.tensorflow.Loader": partial(adapter, "tensorflow"),
        "its tf.data.Dataset": tf_dataset,
        "tf.data on a constant": tf_floor,
    }
    with harness.photo_folder(arguments) as folder:
        contenders = {name: partial(run, make, folder) for name, make in makers.items()}
        results = harness.race(contenders, arguments.rounds)
    harness.print_table(results)
    for name in list(makers)[1:-1]:
        ratio = median(results, name, RATE) / median(results, "infeed.Loader", RATE)
        print_ratio(f"{name}, over the plain loader", ratio)


if __name__ == "__main__":
    main()
