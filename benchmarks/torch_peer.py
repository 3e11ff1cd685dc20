"""torchvision on Pillow images, in torch's DataLoader, set up at its best."""

import time
import warnings
from pathlib import Path
from typing import Any


def crop_and_flip() -> list[Any]:
    from torchvision.transforms import v2

    return [v2.RandomResizedCrop(224), v2.RandomHorizontalFlip(), v2.PILToTensor()]


def loader(
    folder: Path, transforms: list[Any], batch_size: int, workers: int, **options: Any
) -> Any:
    from torchvision.datasets import ImageFolder
    from torchvision.transforms import v2

    return loader_of(ImageFolder(folder, v2.Compose(transforms)), batch_size, workers, **options)


def loader_of(dataset: Any, batch_size: int, workers: int, **options: Any) -> Any:
    import torch

    torch.set_num_threads(1)
    warnings.filterwarnings("ignore", "This DataLoader will create")  # More workers than cores.
    return torch.utils.data.DataLoader(
        dataset,
        batch_size=batch_size,
        shuffle="sampler" not in options,
        drop_last=True,
        num_workers=workers,
        persistent_workers=True,
        multiprocessing_context="fork",
        **options,
    )


def steady_rate(dataset: Any, batch_size: int, workers: int, collate: Any = None) -> float:
    """Rows a second. It keeps nothing between epochs, so some seconds of one show its rate."""
    import torch

    sampler = torch.utils.data.RandomSampler(dataset, replacement=True, num_samples=10**9)
    batches = iter(loader_of(dataset, batch_size, workers, collate_fn=collate, sampler=sampler))
    for _ in range(2 * workers):
        next(batches)
    start, rows = time.perf_counter(), 0
    while time.perf_counter() - start < 3:
        rows += sum(len(next(batches)[-1]) for _ in range(workers))
    return rows / (time.perf_counter() - start)
