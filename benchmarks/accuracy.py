"""Training to an accuracy: infeed beside torch's DataLoader, and lanes beside a global shuffle."""

import argparse
import gzip
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

# A model whose threads spin would take the cores from torch's workers, and slow them by a third.
os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1", OMP_WAIT_POLICY="passive")

import numpy as np
import torch
from torch import nn

import harness
import infeed

RECIPES = Path(__file__).resolve().parents[1] / "recipes"
FASHION = Path("/usr/share/datasets/fashion-mnist")
SEEDS = (0, 1, 2)


def train(script, data, out, *flags):
    command = [sys.executable, RECIPES / script, data, "--out", out, *map(str, flags)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def report(folder):
    command = [sys.executable, "-m", "infeed", "report", folder, "--json"]
    return json.loads(subprocess.check_output(command))["runs"]


def print_row(title, values, form):
    cells = ", ".join("never" if value is None else format(value, form) for value in values)
    mean = "" if None in values else f"mean {statistics.mean(values):{form}} of "
    print(f"{title:44}{mean}{cells}")


def race_loaders(preset, photos, out):
    for seed in SEEDS:
        for loader in ("infeed", "torch"):
            flags = "--preset", preset, "--loader", loader, "--seed", seed
            train("resnet_torch.py", photos, out / loader / f"{preset}-{loader}-{seed}", *flags)
    for loader in ("infeed", "torch"):
        runs = report(out / loader)
        for figure, form in {
            "accuracy": ".1%",
            "seconds_to_target": ".1f",
            "seconds": ".1f",
            "wait_fraction": ".1%",
        }.items():
            print_row(f"{preset}, {loader}, {figure}", [run[figure] for run in runs], form)


def fashion(part):
    """Sorted by label, which is the worst case for lanes."""

    def read(kind, header):
        content = gzip.decompress((FASHION / f"{part}-{kind}-ubyte.gz").read_bytes())
        return np.frombuffer(content, np.uint8, offset=header)

    images, labels = read("images-idx3", 16).reshape(-1, 28, 28), read("labels-idx1", 8)
    order = labels.argsort(kind="stable")
    return infeed.open({"image": images[order], "label": labels[order]})


FASHION_FIELDS = (infeed.Image("image", mode="L", dtype="float32"), infeed.Label())


def fashion_accuracy(lanes, seed, epochs=5):
    loader = infeed.torch.Loader(
        fashion("train"), FASHION_FIELDS, batch_size=256, shuffle=True, seed=seed, lanes=lanes
    )
    return fit_fashion(loader.repeat(), epochs * len(loader), seed)


def fit_fashion(batches, steps, seed):
    torch.manual_seed(seed)
    hidden = nn.Linear(784, 256), nn.BatchNorm1d(256), nn.ReLU()
    model = nn.Sequential(nn.Flatten(), *hidden, nn.Linear(256, 10))
    optimizer = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 5e-3, steps)
    for images, labels in itertools.islice(batches, steps):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(images), labels).backward()
        optimizer.step()
        schedule.step()
    test = infeed.torch.Loader(fashion("t10k"), FASHION_FIELDS, batch_size=1000)
    hits = test.gather([model.eval()(images).argmax(1) == labels for images, labels in test])
    return hits.float().mean().item()


def race_lanes():
    for lanes in (1, 32):  # The default for this data set and batch is 32.
        accuracies = [fashion_accuracy(lanes, seed) for seed in SEEDS]
        print_row(f"Fashion-MNIST, lanes={lanes}, accuracy", accuracies, ".2%")


def fine_tune_distilbert(sst2, out):
    flags = "--valid", sst2 / "dev.tsv", "--names", "text,label", "--size", 48, "--epochs", 0.5
    train("bert.py", sst2 / "train.tsv", out, *flags)
    last = json.loads((out / "run.jsonl").read_text().splitlines()[-1])
    print(
        f"DistilBERT on SST-2: accuracy {last['accuracy']:.1%}, AUC {last['metrics']['auc']:.3f}, "
        f"after {last['step']} steps in {last['seconds']:.0f} s"
    )


def main():
    parts = ("tiny", "flowers", "fashion", "text")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flowers", type=Path, help="TensorFlow's flower photos, in class folders")
    parser.add_argument("--sst2", type=Path, help="a folder with SST-2's train.tsv and dev.tsv")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--out", type=Path, help="a new folder that keeps the runs")
    arguments = parser.parse_args()
    harness.describe_machine("torch", "timm", "transformers")
    with tempfile.TemporaryDirectory() as scratch:
        for part in arguments.only:
            out = (arguments.out or Path(scratch)) / part
            if part == "fashion":
                race_lanes()
            elif part == "text" and arguments.sst2:
                fine_tune_distilbert(arguments.sst2, out)
            elif part != "text" and arguments.flowers:
                race_loaders(part, arguments.flowers, out)
            else:
                print(f"The part {part!r} is skipped: its data was not given.")


if __name__ == "__main__":
    main()
