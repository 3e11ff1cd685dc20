"""Trains a small network to tell spoken words apart, such as the Free Spoken Digit Dataset's.

DATA has the folders train and test, each with a folder of clips for each word.
"""

import argparse
from pathlib import Path

import torch
from torch import nn

import infeed
import infeed.torch
from infeed.audio import LogMel, Normalize, SpecAugment, SpeedPerturb
from job import plain_errors

BINS, WIDTH = 32, 96


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", metavar="DATA", type=Path)
    parser.add_argument("--epochs", type=int, default=25)
    parser.add_argument("--sample-rate", type=int, default=8000)
    parser.add_argument("--seconds", type=float, default=1, help="longer clips are cut")
    parser.add_argument("--seed", type=int, default=0)
    return parser.parse_args()


def network(classes: int) -> nn.Module:
    layers: list[nn.Module] = []
    for inputs, stride in ((BINS, 2), (WIDTH, 2), (WIDTH, 1)):
        layers += [nn.Conv1d(inputs, WIDTH, 5, stride, 2), nn.BatchNorm1d(WIDTH), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveMaxPool1d(1), nn.Flatten(), nn.Linear(WIDTH, classes))


def main(options: argparse.Namespace) -> float:
    """Gives the accuracy on the test clips."""
    train, test = infeed.open(options.data / "train"), infeed.open(options.data / "test")
    if not train.classes:
        raise infeed.ConfigError(f"{options.data / 'train'} needs a folder for each word.")

    def fields(steps: list[object], overlong: str) -> tuple[infeed.Audio, infeed.Label]:
        size = {"sample_rate": options.sample_rate, "seconds": options.seconds}
        return infeed.Audio("audio", steps, overlong=overlong, **size), infeed.Label(
            classes=train.classes
        )

    features: list[object] = [LogMel(bins=BINS), Normalize()]
    augmented = [SpeedPerturb(), *features, SpecAugment(freq_width=5, time_width=8)]
    loader = infeed.torch.Loader(
        train, fields(augmented, "random_crop"), batch_size=32, shuffle=True, seed=options.seed
    )
    torch.manual_seed(options.seed)
    model = network(len(train.classes)).to(loader.device)
    optimizer = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 5e-3, options.epochs * len(loader))
    for _ in range(options.epochs):
        for inputs, labels in loader:
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(inputs), labels).backward()
            optimizer.step()
            schedule.step()

    model.eval()
    batches = infeed.torch.Loader(test, fields(features, "truncate"), batch_size=64)
    with torch.no_grad():
        right = sum(int((model(inputs).argmax(1) == labels).sum()) for inputs, labels in batches)
    print(f"{right} of the {len(test)} test clips are right ({right / len(test):.1%}).")
    return right / len(test)


if __name__ == "__main__":
    with plain_errors():
        main(parse())
