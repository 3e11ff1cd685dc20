"""Small files that stand for huge ones, each in a process whose memory and CPU time are capped."""

import bz2
import gzip
import io
import lzma
import struct
import subprocess
import zipfile
import zlib

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

import corpora
from support import run, written

CAPPED = """
import resource
import pyarrow.compute, pyarrow.parquet
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
before = status_mebibytes("VmHWM")
try:
    result = eval(sys.argv[1], globals() | {"path": sys.argv[2]})
except infeed.Error as error:
    result = str(error)
tell([result, status_mebibytes("VmHWM") - before])
"""
MEBIBYTE = 1 << 20


def capped(expression, path):
    """Its value or infeed's error, and the MiB that it took."""
    return run(CAPPED, expression, path)[0]


@pytest.mark.parametrize(
    ("make", "option"),
    [
        (lambda: pa.repeat(0, 50_000_000), "max_expansion"),
        (lambda: pa.nulls(50_000_000, pa.int64()), "max_expansion"),
        (
            lambda: pa.DictionaryArray.from_arrays(np.zeros(3000, np.int32), ["x" * 500_000]),
            "max_expansion",
        ),
        (lambda: pa.array(["x" * 40 * MEBIBYTE]), "max_record_bytes"),
        (
            lambda: pa.ListArray.from_arrays([0, 20_000_000], pa.repeat(0, 20_000_000)),
            "max_record_bytes",
        ),
    ],
    ids=["one number", "nulls", "one long text", "a huge text", "a huge list"],
)
def test_parquet(tmp_path, make, option):
    path = tmp_path / "a.parquet"
    options = {"compression": "zstd", "store_schema": False, "row_group_size": 1 << 26}
    pq.write_table(pa.table({"x": make()}), path, **options)
    message, mebibytes = capped("len(infeed.open(path, max_record_bytes=1 << 20))", path)
    assert (f"{path}: " in message, f"open({option}=" in message) == (True, True)
    assert mebibytes < 100


def test_a_gzip_of_newlines(tmp_path):
    path = written(tmp_path / "a.txt.gz", gzip.compress(b"\n" * MEBIBYTE) * 250)
    message, mebibytes = capped("len(infeed.open(path))", path)
    assert ("a.txt.gz: " in message, "open(max_expansion=" in message) == (True, True)
    assert mebibytes < 200


def zipped(piece, count):
    with (
        zipfile.ZipFile(
            archive := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=3
        ) as writer,
        writer.open("a.txt", "w") as member,
    ):
        for _ in range(count):
            member.write(piece)
    return archive.getvalue()


@pytest.mark.parametrize(
    "repeat",
    [
        lambda piece, count: pa.compress(piece, "zstd", asbytes=True) * count,
        lambda piece, count: bz2.compress(piece) * count,
        lambda piece, count: lzma.compress(piece) * count,
        zipped,
    ],
    ids=["zstd", "bzip2", "xz", "zip"],
)
def test_every_compression_is_held_to_its_growth(tmp_path, repeat):
    path = written(tmp_path / "a.txt", repeat(b"x" * MEBIBYTE, 270))
    message, mebibytes = capped("len(infeed.open(path))", path)
    assert ("open(max_expansion=" in message, mebibytes < 100) == (True, True)


@pytest.mark.parametrize(
    ("kind", "head"), [(b"zTXt", b"key\0\0"), (b"iTXt", b"key\0\1\0\0\0"), (b"iCCP", b"key\0\0")]
)
def test_a_pngs_compressed_text_is_not_inflated(tmp_path, kind, head):
    body = kind + head + zlib.compress(b"x" * 7 * MEBIBYTE)
    chunk = struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))
    Image.new("RGB", (4, 4), (1, 2, 3)).save(png := io.BytesIO(), "png")
    written(tmp_path / "a.png", png.getvalue()[:33] + chunk * 100 + png.getvalue()[33:])
    pixel, mebibytes = capped("whole(path, infeed.Image())[0, 0, 0].tolist()", tmp_path)
    assert (pixel, mebibytes < 30) == ([1, 2, 3], True)


@pytest.mark.parametrize("ending", ["csv", "jsonl"])
def test_an_array_of_the_most_columns(tmp_path, ending):
    """Work that grows with the square of the columns would pass the cap on time."""
    names = [f"c{number}" for number in range(65_000)]
    contents = {
        "csv": ",".join(names) + "\n" + (",".join("1" * len(names)) + "\n") * 3,
        "jsonl": ("{" + ",".join(f'"{name}":1' for name in names) + "}\n") * 3,
    }
    path = written(tmp_path / f"a.{ending}", contents[ending])
    total, _ = capped(
        "int(whole(data := infeed.open(path), infeed.Array(data.columns)).sum())", path
    )
    assert total == 3 * len(names)


def test_small_compressed_files_take_little_address_space(tmp_path):
    for number in range(2000):
        written(tmp_path / f"{number}.txt.gz", gzip.compress(b"a line\n"))
    code = """
        small = infeed.open(sys.argv[1] + "/1?.txt.gz")
        before = status_mebibytes("VmSize")
        data = infeed.open(sys.argv[1] + "/*")
        tell([len(data), status_mebibytes("VmSize") - before])
    """
    [(count, mebibytes)] = run(code, tmp_path, env={"MALLOC_ARENA_MAX": 1})
    assert (count, mebibytes < 200) == (2000, True)


@pytest.mark.parametrize("kind", ["jsonl.gz", "parquet"])
def test_what_would_not_fit_its_disk_is_refused_at_once(tmp_path, kind):
    source = corpora.write(tmp_path, [3000] * 3, kind, size=3000)
    (small := tmp_path / "small").mkdir()
    mount = f'mount -t tmpfs -o size=16m none {small} && exec "$@"'
    prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh"]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode != 0:
        pytest.skip("no mount namespace can be made here")
    code = """
        try:
            infeed.open(sys.argv[1])
        except infeed.StorageError as error:
            tell(str(error))
    """
    [message] = run(code, source, env={"TMPDIR": small}, prefix=prefix)
    assert f"part-00000.{kind} and 2 more files" in message
    assert "infeed.stream" in message
