"""Data sets of real photos, for the benchmarks, the demo and the tests."""

import functools
import importlib.util
import itertools
import os
import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from PIL import Image, ImageOps, JpegImagePlugin

# Photographs that scikit-image installs with itself.
_BUNDLED = (
    "astronaut.png",
    "chelsea.png",
    "coffee.png",
    "hubble_deep_field.jpg",
    "ihc.png",
    "motorcycle_left.png",
    "retina.jpg",
    "rocket.jpg",
)


@functools.cache
def bundled() -> dict[str, Image.Image]:
    spec = importlib.util.find_spec("skimage")
    if spec is None or spec.origin is None:
        raise SystemExit("scikit-image is not installed. Run `make setup`.")
    folder = Path(spec.origin).parent / "data"
    return {Path(name).stem: Image.open(folder / name).convert("RGB") for name in _BUNDLED}


def make_from_bundled(folder: Path, count: int, size: tuple[int, int] = (500, 375)) -> Path:
    """Saves `count` different views of the bundled photos as JPEGs, a class for each photo."""
    rng = random.Random(0)
    for number, (name, photo) in zip(range(count), itertools.cycle(bundled().items())):
        width, height = (round(side * rng.uniform(0.6, 1)) for side in photo.size)
        left, top = rng.randint(0, photo.width - width), rng.randint(0, photo.height - height)
        view = photo.resize(size, box=(left, top, left + width, top + height))
        (folder / name).mkdir(parents=True, exist_ok=True)
        view.save(folder / name / f"{number:05}.jpg", quality=92, subsampling=rng.choice((0, 2)))
    return folder


def _round_and_round(source: Path, folder: Path, count: int) -> list[tuple[Path, Path, int]]:
    """Each JPEG under `source` in turn, with its position in `folder` and the rounds before."""
    files = sorted(path for path in source.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg"))
    if not files:
        raise SystemExit(f"{source} holds no JPEGs.")
    turns = []
    for number, file in zip(range(count), itertools.cycle(files)):
        (folder / file.parent.name).mkdir(parents=True, exist_ok=True)
        turns.append((file, folder / file.parent.name / f"{number:07}.jpg", number // len(files)))
    return turns


def copy_to_count(source: Path, folder: Path, count: int) -> Path:
    for file, path, _ in _round_and_round(source, folder, count):
        shutil.copyfile(file, path)
    return folder


def _save_like(original: Image.Image, picture: Image.Image, path: Path) -> None:
    """With its steps and its sampling, and with codes of its own, as 97% of ImageNet's have."""
    sampling = JpegImagePlugin.get_sampling(original)
    picture.save(path, qtables=original.quantization, subsampling=sampling, optimize=True)


def _vary(file: Path, path: Path, rounds_before: int) -> None:
    if rounds_before == 0 or (photo := Image.open(file)).format != "JPEG":
        shutil.copyfile(file, path)
        return
    rng = random.Random(path.name)
    left, top, right, bottom = (rng.randint(0, side // 30) for side in photo.size * 2)
    view = photo.crop((left, top, photo.width - right, photo.height - bottom))
    _save_like(photo, ImageOps.mirror(view) if rng.random() < 0.5 else view, path)


def vary_to_count(source: Path, folder: Path, count: int) -> Path:
    """The JPEGs as they are, and then shifted, mirrored and encoded anew, so that all differ."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(_vary, *zip(*_round_and_round(source, folder, count), strict=True)))
    return folder


def make_squares(source: Path, folder: Path, count: int) -> Path:
    for file, path, _ in _round_and_round(source, folder, count):
        photo = Image.open(file)
        square = photo.convert("RGB").crop((0, 0, min(photo.size), min(photo.size)))
        square.save(path, quality=95, subsampling=JpegImagePlugin.get_sampling(photo))
    return folder


def tiled(files: list[Path], size: tuple[int, int], seed: int = 0) -> Image.Image:
    """A large picture of real photos, side by side, so that it has detail in every pixel."""
    rng, sheet, top = random.Random(seed), Image.new("RGB", size), 0
    while top < sheet.height:
        left = 0
        while left < sheet.width:
            photo = Image.open(rng.choice(files))
            sheet.paste(photo.convert("RGB"), (left, top))
            left += min(photo.width, 499)
        top += 301
    return sheet


def bytes_in(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
