import contextlib
import hashlib
import io
import json
import os
import re
import socket
import subprocess
import sys
import tarfile
import textwrap
import time
from pathlib import Path

import numpy as np
import pytest

import infeed
from infeed import transforms as T

ROOT = Path(__file__).resolve().parents[2]
COMMAND = Path(sys.executable).with_name("infeed")

FIELDS = {
    "image": infeed.Image("image", [T.RandomResizedCrop(32), T.RandomHorizontalFlip()]),
    "label": infeed.Label(),
    "index": infeed.Index(),
    "valid": infeed.Valid(),
}


def shared(folder):
    path = ROOT.parent / "shared" / "data" / folder
    if not path.exists():
        is_damaged = os.environ.get("CI") and (ROOT.parent / "shared").exists()
        (pytest.fail if is_damaged else pytest.skip)(f"../shared/data/{folder} is absent")
    return path


def program(name):
    """One that `make test` installs from conda-forge."""
    return ROOT / "build" / "programs" / "bin" / name


def make_loader(data, fields=FIELDS, **options):
    """A shuffled loader of global batches of 24, unless told otherwise."""
    defaults = {"shuffle": True} | ({} if "batch_size" in options else {"global_batch_size": 24})
    data = data if isinstance(data, infeed.Dataset) else infeed.open(data)
    return infeed.Loader(data, fields, **defaults | options)


def row_digests(batch):
    rows = zip(*batch.values(), strict=True)
    return [hashlib.sha1(b"".join(part.tobytes() for part in row)).hexdigest() for row in rows]


def digests(batches):
    return [row_digests(batch) for batch in batches]


def expected_digests(data, steps, **options):
    """Of one rank with one thread, which stages nothing."""
    loader = make_loader(data, world_size=1, threads=1, stage=False, **options)
    return digests(map(loader.batch, steps))


def load_one(path, transforms=(), **options):
    """One file through an Image field."""
    data = infeed.open(path.parent)
    record = next(i for i in range(len(data)) if Path(data[i]["path"]).name == path.name)
    field = infeed.Image("image", transforms, **{"exif": False} | options)
    return infeed.Loader(data.select([record]), field, batch_size=1, stage=False).batch(0)[0]


def records(data):
    return [data[record] for record in range(len(data))]


def whole(source, fields, **options):
    """All the records in one batch."""
    data = infeed.open(source)
    return infeed.Loader(data, fields, batch_size=len(data), **options).batch(0)


def written(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def archive(members, format=tarfile.PAX_FORMAT):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w", format=format) as tar:
        for name, value in members:
            info = tarfile.TarInfo(name)
            info.size = len(value)
            tar.addfile(info, io.BytesIO(value))
    return content.getvalue()


def command(*arguments, **options):
    return subprocess.run(
        [COMMAND, *map(str, arguments)], capture_output=True, text=True, **options
    )


def views(picture, transforms, count=1, **options):
    """An array or a Pillow image through an Image field, as many times."""
    data = infeed.open({"image": np.asarray(picture)[None]}).select([0] * count)
    return whole(data, infeed.Image("image", transforms, **options))


def numbered(count):
    """Small random images in memory, each with its number and one of four labels."""
    images = np.random.default_rng(0).integers(0, 256, (count, 10, 12, 3), np.uint8)
    numbers = np.arange(count)
    return infeed.open({"image": images, "label": numbers % 4, "number": numbers})


def run_example(page, heading):
    """Runs the first Python block under a heading of the docs, and gives its variables."""
    text = (ROOT / "docs" / page).read_text().partition(f"# {heading}\n")[2]
    variables = {"__name__": "example"}
    exec(re.search(r"```python\n(.*?)```", text, re.DOTALL)[1], variables)
    return variables


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(path):
    while not path.exists():
        time.sleep(0.01)


def psnr(ours, reference):
    assert ours.shape == np.shape(reference)
    error = np.mean((ours.astype(float) - np.asarray(reference, float)) ** 2)
    return 10 * np.log10(255**2 / max(error, 1e-6))


def files_in(folder):
    return sorted(path for path in Path(folder).rglob("*") if path.is_file())


PRELUDE = """
import itertools, json, os, signal, sys, threading, time, warnings
import infeed
from support import *
def tell(value):
    print(json.dumps(value), flush=True)
"""


class Process(subprocess.Popen):
    """Python code in a process of its own, which has `support` and answers with `tell(value)`."""

    def __init__(self, code, *arguments, env=None, prefix=()):
        command = [sys.executable, "-c", PRELUDE + textwrap.dedent(code), *map(str, arguments)]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        super().__init__([*prefix, *command], env=child_environment(env), text=True, **pipes)

    def hear(self):
        line = self.stdout.readline()
        assert line, self.stderr.read()
        return json.loads(line)

    def go_on(self):
        """Ends the code's wait in `input()`."""
        print(file=self.stdin, flush=True)

    def finish(self):
        """Gives all that it has yet to tell, once it has ended well and in silence."""
        self.stdin.close()
        told = [json.loads(line) for line in self.stdout]
        ending = self.stderr.read(), self.wait()
        assert ending == ("", 0), ending
        return told

    def __exit__(self, *exception):
        self.kill()
        super().__exit__(*exception)


def child_environment(more=None):
    variables = {key: str(value) for key, value in (more or {}).items()}
    paths = [str(Path(__file__).parent), os.environ.get("PYTHONPATH")]
    return os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, paths))} | variables


def run(code, *arguments, **options):
    with Process(code, *arguments, **options) as process:
        return process.finish()


@contextlib.contextmanager
def ranks(count, code, *arguments):
    """Processes as separate shells would start them."""
    with contextlib.ExitStack() as stack:
        yield [
            stack.enter_context(Process(code, *arguments, env={"RANK": rank, "WORLD_SIZE": count}))
            for rank in range(count)
        ]


def joined(digests_of_ranks):
    """The global batches."""
    return [[row for part in step for row in part] for step in zip(*digests_of_ranks, strict=True)]


def status_mebibytes(key, pid="self"):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(key)) / 1024


@contextlib.contextmanager
def stalled(path):
    """Makes every attempt to open a file wait, as a hung file server would."""
    code = """
        import fcntl
        signal.signal(signal.SIGIO, lambda *_: tell("opened"))
        fcntl.fcntl(os.open(sys.argv[1], os.O_RDWR), fcntl.F_SETLEASE, fcntl.F_WRLCK)
        tell("held")
        input()
    """
    with Process(code, path) as holder:
        assert holder.hear() == "held"
        yield holder
