import bz2
import gzip
import io
import itertools
import json
import lzma
import zipfile

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import infeed
from support import records, shared, written

OBJECTS = [{"text": f"line {number} é", "label": number % 3} for number in range(3000)]
LINES = "".join(json.dumps(one) + "\n" for one in OBJECTS).encode()


def zstd(content):
    return pa.compress(content, "zstd", asbytes=True)


def zipped(content, name="a.jsonl", others=(), method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(archive := io.BytesIO(), "w", method) as writer:
        for other in others:
            writer.writestr(other, "x")
        writer.writestr(name, content)
    return archive.getvalue()


STREAMS = {"gz": gzip.compress, "zst": zstd, "bz2": bz2.compress, "xz": lzma.compress}
ALL = STREAMS | {"zip": zipped}


@pytest.mark.parametrize("ending", ALL)
def test_a_compressed_file_gives_the_plain_ones_records(tmp_path, ending):
    for name in (f"a.jsonl.{ending}", "misnamed.jsonl"):
        assert records(infeed.open(written(tmp_path / name, ALL[ending](LINES)))) == OBJECTS


@given(st.sampled_from(list(STREAMS)), st.lists(st.integers(0, len(LINES)), max_size=4))
def test_streams_end_to_end_are_one_file(tmp_path_factory, ending, cuts):
    ends = [0, *sorted(cuts), len(LINES)]
    content = b"".join(STREAMS[ending](LINES[a:b]) for a, b in itertools.pairwise(ends))
    data = infeed.open(written(tmp_path_factory.mktemp("streams") / f"a.jsonl.{ending}", content))
    assert data["text"] == [one["text"] for one in OBJECTS]


@pytest.mark.parametrize("ending", ALL)
@pytest.mark.parametrize("share", [0.1, 0.5, 0.999])
def test_a_cut_file_is_refused(tmp_path, ending, share):
    content = ALL[ending](LINES)
    path = written(tmp_path / f"a.jsonl.{ending}", content[: int(len(content) * share)])
    with pytest.raises(infeed.DataError, match=f"{path}: .*truncated"):
        infeed.open(path)


@pytest.mark.parametrize("ending", ["gz", "bz2", "xz", "zip"])
def test_a_changed_byte_is_found_by_the_checksum(tmp_path, ending):
    content = bytearray(ALL[ending](LINES))
    content[len(content) // 2] ^= 1
    with pytest.raises(infeed.DataError, match="corrupt"):
        infeed.open(written(tmp_path / f"a.jsonl.{ending}", content))


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2])
def test_a_zip_is_known_by_its_member_and_may_hold_a_macs_clutter(tmp_path, method):
    clutter = ["__MACOSX/._a.csv", ".DS_Store", "README.md"]
    path = written(tmp_path / "download.zip", zipped("x,y\na,1\n", "d/a.csv", clutter, method))
    assert records(infeed.open(path)) == [{"x": "a", "y": "1"}]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (zipped(LINES, others=["test.csv"]), "2 data files .*test.csv.*Unpack it"),
        (zipped("", "xl/workbook.xml"), "Excel workbook. Export"),
        (b"\x04\x22\x4d\x18" + bytes(20), "LZ4. Unpack"),
    ],
    ids=lambda _: "",
)
def test_what_is_not_one_known_stream_names_the_way_out(tmp_path, content, message):
    with pytest.raises(infeed.DataError, match=message):
        infeed.open(written(tmp_path / "a.jsonl", content))


def test_real_zstd_files_read_as_arrows_decoder_reads_them():
    paths = sorted(shared("lm/english").glob("*.jsonl.zst"))
    assert paths
    for path in paths:
        lines = pa.input_stream(path, "zstd").read().splitlines()
        assert records(infeed.open(path)) == list(map(json.loads, lines))
