"""What a release made and stored, which every later one must make and open alike.

Running this file with a release installed writes `files/` and `digests.json`. They are of df034ab.
"""

import contextlib
import hashlib
import http.server
import io
import json
import lzma
import os
import pickle
import tarfile
import threading
from pathlib import Path

import numpy as np
import PIL.Image

import infeed
from infeed import transforms as T

FILES = Path(__file__).with_name("files")
DIGESTS = Path(__file__).with_name("digests.json")
RECORDS = 22
PORT = 47613  # An index is named after its shard's URL.


def pattern(number, height=44, width=52):
    y, x, channel = np.ogrid[:height, :width, :3]
    return ((x * x // 9 + y * (3 + number) + 60 * channel + (x // 8 ^ y // 8) * 23) % 256).astype(
        np.uint8
    )


def table():
    photos = [path.read_bytes() for path in sorted(FILES.glob("photo*"))]
    numbers = np.arange(RECORDS)
    return infeed.open(
        {
            "image": [photos[number % len(photos)] for number in numbers],
            "pixels": np.stack([pattern(number) for number in numbers]),
            "mask": np.stack([pattern(number)[..., 0] // 16 for number in numbers]),
            "label": numbers % 4,
            "numbers": np.outer(numbers, [1, 0.5, -3]),
            "text": ["Good films" + ", dull" * (number % 5) for number in numbers],
        }
    )


def invert(pixels, rng):
    return pixels ^ np.uint8(rng.integers(256))


def noisy(record, rng):
    return record["label"] + rng.integers(1000, size=2)


SIZE = T.Resize((24, 20))
CHAINS = {
    "Resize": [T.Resize(30, "bicubic", max_size=33)],
    "CenterCrop": [T.CenterCrop((50, 31))],
    "RandomCrop": [T.RandomCrop(40, padding=(3, 5), fill=(1, 2, 3))],
    "RandomCrop, reflected": [T.RandomCrop(60, pad_if_needed=True, padding_mode="reflect")],
    "RandomResizedCrop": [T.RandomResizedCrop(24)],
    "ResizedCrop": [T.ResizedCrop(-4, 6, 30, 60, (16, 20), "nearest")],
    "flips": [T.RandomHorizontalFlip(), T.RandomVerticalFlip(), SIZE],
    "Pad": [T.Pad((2, -3, 4, 5), padding_mode="symmetric")],
    "RandomRotation": [T.RandomRotation(60, "bilinear", expand=True, fill=9), SIZE],
    "RandomAffine": [T.RandomAffine(20, (0.1, 0.2), (0.7, 1.3), (-5, 5, -9, 9), center=(9, 9))],
    "RandomPerspective": [T.RandomPerspective(0.6, 0.8, "bicubic")],
    "ColorJitter": [T.ColorJitter(0.4, 0.4, (0.2, 2), 0.1), T.RandomCrop(20)],
    "RandomGrayscale": [T.RandomGrayscale(0.5), T.RandomCrop(20)],
    "GaussianBlur": [T.GaussianBlur((3, 7)), T.RandomCrop(20)],
    "RandAugment": [T.RandAugment(4, 20), T.RandomCrop(30)],
    "TrivialAugmentWide": [T.TrivialAugmentWide(interpolation="bilinear", fill=7), SIZE],
    "RandomErasing": [T.RandomErasing(0.9, value="random"), T.RandomCrop(30)],
    "Normalize": [T.Normalize((0.4, 0.5, 0.6), 0.2), T.RandomErasing(1), T.RandomVerticalFlip()],
    "RandomApply": [T.RandomApply([T.RandomCrop(25), T.ColorJitter(0.5)]), SIZE],
    "Lambda": [T.Lambda(invert), T.RandomResizedCrop(16)],
}


def all_fields():
    """Call it in FILES. A path through /proc leads there on any machine, in a pickle too."""
    return {
        "image": infeed.Image("image", [T.RandomResizedCrop(16)], dtype="bfloat16", layout="NCHW"),
        "grey": infeed.Image("pixels", [T.RandomCrop(9)], mode="L", dtype="float16"),
        "mask": infeed.Mask("mask", dtype="int16", fill=-1),
        "label": infeed.Label(),
        "numbers": infeed.Array("numbers", dtype="float32"),
        "text": infeed.Text(["text", "text"], "/proc/self/cwd/vocab.txt", 12, lowercase=True),
        "noisy": infeed.Apply(noisy, "label"),
        "index": infeed.Index(),
        "valid": infeed.Valid(),
    }


ORDERS = {
    "in order": {"batch_size": 8},
    "lanes": {"batch_size": 8, "shuffle": True, "seed": 5, "lanes": 4},
    "short": {"batch_size": 8, "shuffle": True, "lanes": 2, "last": "short"},
    "stacked": {"batch_size": 4, "shuffle": True, "stack": 4, "last": "pad"},
    "a rank": {"batch_size": 3, "shuffle": True, "rank": 1, "world_size": 3},
}


def loaders():
    """A function that makes each, by its name."""

    def maker(fields, data=None, **options):
        return lambda **more: infeed.Loader(data or table(), fields, **options | more)

    made = {name: maker(all_fields(), **options) for name, options in ORDERS.items()}
    for name, chain in CHAINS.items():
        fields = infeed.Image("image", chain), infeed.Image("pixels", chain), infeed.Mask("mask")
        made[name] = maker(fields, batch_size=8, shuffle=True)
    pair = infeed.Image("image", [SIZE]), infeed.Label()
    mixes = [T.MixUp(0.4, 4, 0.1), T.CutMix(1, 4)]
    made["mix"] = maker(pair, mix=mixes, **ORDERS["a rank"])
    images = [b"junk" if number % 5 == 0 else one for number, one in enumerate(table()["image"])]
    damaged = table().with_column("image", images).select(range(RECORDS - 1, 0, -1))
    made["skip"] = maker((*pair, infeed.Index()), damaged, on_error="skip", **ORDERS["lanes"])
    return made


def arrays_in(tree):
    if isinstance(tree, dict | tuple | list):
        parts = tree.values() if isinstance(tree, dict) else tree
        return [array for part in parts for array in arrays_in(part)]
    return [np.asarray(tree)]


def digest(batches):
    parts = [(str(a.dtype), a.shape, a.tobytes()) for a in arrays_in(list(batches))]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def two_epochs(loader):
    return digest([*loader, *loader])


def drop_in():
    import torch
    from torchvision import datasets, transforms

    steps = transforms.Compose([transforms.RandomResizedCrop(8), transforms.ToTensor()])
    folder = datasets.ImageFolder("/proc/self/cwd/classes", steps)
    generator = torch.Generator().manual_seed(3)
    return infeed.torch.DataLoader(folder, 2, sampler=[1, 0, 1, 1, 0], generator=generator)


def picklable_loaders():
    resumed = loaders()["lanes"]()
    resumed.load_state_dict(resumed.state_dict(3))
    every_transform = [infeed.Image("image", chain) for chain in CHAINS.values()]
    image = infeed.Image("image", [SIZE, T.Normalize(0.5, 0.25)], layout="NCHW")
    folder = infeed.open("/proc/self/cwd/classes")
    objects = infeed.open([{"label": number} for number in range(6)])
    return {
        "resumed": resumed,
        "transforms": infeed.Loader(table(), every_transform, batch_size=8),
        "mix": loaders()["mix"](),
        "folder": infeed.Loader(folder, (image, infeed.Label()), batch_size=2),
        "objects": infeed.Loader(objects.split(0.5)[0], infeed.Label(), batch_size=2),
        "torch": infeed.torch.Loader(table(), image, batch_size=8, normalize_on_device=True),
    }


def picklable_results():
    loader = infeed.Loader(table().select([0]), infeed.Image("image", [SIZE]), batch_size=1)
    finding = infeed.Finding("sync", "train.py:3", "It waits.", "Do not.")
    run = infeed.Run(None, chip="cpu", global_batch_size=8, precision="float32")
    return [loader.stats(), loader.preview(), finding, run, infeed.DataError("bad")]


class _Shard(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        content = (FILES / "shard.tar").read_bytes()
        first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        part = content[first : last + 1]
        self.send_response(206)
        self.send_header("ETag", '"1"')
        self.send_header("Content-Range", f"bytes {first}-{first + len(part) - 1}/{len(content)}")
        self.send_header("Content-Length", str(len(part)))
        self.end_headers()
        self.wfile.write(part)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def shard_url():
    with http.server.ThreadingHTTPServer(("127.0.0.1", PORT), _Shard) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{PORT}/shard.tar"
        server.shutdown()


def shard_digest(url, **options):
    fields = infeed.Image("jpg"), infeed.Label("cls")
    return two_epochs(infeed.Loader(infeed.open(url, **options), fields, batch_size=2))


def staged_digest(folder):
    fields = {name: all_fields()[name] for name in ("image", "text")}
    data = table().select([0, 2])
    return two_epochs(infeed.Loader(data, fields, batch_size=2, stage=False, stage_dir=folder))


def write_inputs():
    kinds = {"0.jpg": {}, "1.jpg": {"progressive": True, "subsampling": 0}, "2.png": {}}
    for number, (name, options) in enumerate(kinds.items()):
        PIL.Image.fromarray(pattern(number)).save(f"photo{name}", **options)
    Path("vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\ngood\nfilm\n##s\n,\n")
    with tarfile.open("shard.tar", "w", format=tarfile.USTAR_FORMAT) as archive:
        for number in range(2):
            photo = Path(f"photo{number}.jpg").read_bytes()
            Path(f"classes/kind{number}").mkdir(parents=True)
            Path(f"classes/kind{number}/0.jpg").write_bytes(photo)
            for name, content in {"jpg": photo, "cls": b"%d" % number}.items():
                member = tarfile.TarInfo(f"{number}.{name}")
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))


def main():
    os.chdir(FILES)
    write_inputs()
    digests = {"batches": {name: two_epochs(make()) for name, make in loaders().items()}}
    states = {name: loaders()[name]().state_dict(4) for name in ORDERS}
    Path("states.json").write_text(json.dumps(states, indent=1) + "\n")
    digests["resumed"] = {}
    for name, state in states.items():
        (loader := loaders()[name]()).load_state_dict(state)
        digests["resumed"][name] = two_epochs(loader)
    pickled = picklable_loaders()
    Path("loaders.pickle.xz").write_bytes(lzma.compress(pickle.dumps(pickled)))
    Path("results.pickle").write_bytes(pickle.dumps(picklable_results()))
    digests["pickled"] = {name: two_epochs(loader) for name, loader in pickled.items()}
    digests["drop-in"] = two_epochs(drop_in())
    digests["staged"] = staged_digest("stage_dir")
    with shard_url() as url:
        digests["shard"] = shard_digest(url, stage_dir="index_in_stage_dir")
        shard_digest(url, index_dir="index_dir")
    DIGESTS.write_text(json.dumps(digests, indent=1) + "\n")


if __name__ == "__main__":
    import pinned  # So that the pickles name this module, and not __main__.

    pinned.main()
