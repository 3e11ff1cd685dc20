"""Each format streams as it opens, and as its own library reads it."""

import io
import json
import struct
import tarfile

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
from PIL import Image

import corpora
import infeed
from corpora import in_order, loader, take
from support import archive, command, records, shared, written


def all_of(data, count):
    return records(data.split(count)[1])


@pytest.mark.parametrize("kind", corpora.CONTENTS)
def test_large_and_small_files_give_each_record_once(tmp_path, kind):
    source = corpora.write(tmp_path, [3, 9000, 40], kind, size=1500)
    assert all_of(infeed.stream(source), 9043) == records(infeed.open(source))
    assert in_order(source) == list(range(9043))
    assert sorted(np.ravel(take(loader(source, batch_size=9043), 1))) == list(range(9043))


@pytest.mark.parametrize("kind", ["jsonl", "jsonl.gz", "tar", "csv"])
def test_records_longer_than_a_run(tmp_path, kind):
    sizes = [10] * 300 + [3 << 20, 10, 11 << 20, 5 << 20, 10, 10]
    rows = [next(corpora.rows([number], size)) for number, size in enumerate(sizes)]
    source = str(written(tmp_path / f"long.{kind}", corpora.CONTENTS[kind](rows)))
    assert in_order(source) == list(range(306))
    with pytest.raises(
        infeed.DataError, match=r"long\..* the limit of 1,000,000 .*stream\(max_record"
    ):
        in_order(corpora.stream(source, max_record_bytes=10**6))


def test_lines_are_found_wherever_a_run_ends(tmp_path):
    lines = [b"x" * 4095 if number % 3 else b"" for number in range(6000)]
    for end, last in [(b"\n", b"\n"), (b"\r\n", b""), (b"\r", b"\r")]:
        path = written(tmp_path / "lines.txt", b"\xef\xbb\xbf" + end.join(lines) + last)
        assert infeed.stream(path).split(6000)[1]["text"] == [line.decode() for line in lines]
        with pytest.raises(infeed.ConfigError, match="has only 6,000"):
            infeed.stream(path).split(6001)


@pytest.mark.parametrize("format", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT])
def test_a_tar_with_long_names_and_kinds_of_images_that_come_late(tmp_path, format):
    def member(number):
        Image.new("L", (4, 4), number % 256).save(
            file := io.BytesIO(), "PNG" if number > 2500 else "BMP"
        )
        return f"{'deep/' * 30}{number}.{'png' if number > 2500 else 'bmp'}", file.getvalue()

    members = [
        one
        for n in range(3000)
        for one in (member(n), (f"{'deep/' * 30}{n}.json", b'{"n": [%d]}' % n))
    ]
    data = infeed.stream(written(tmp_path / "a.tar", archive(members, format)))
    fields = infeed.Image("bmp;png", mode="L"), infeed.Array("json.n.0")
    images, numbers = next(iter(loader(data, fields, shuffle=False, batch_size=3000)))
    assert numbers.tolist() == list(range(3000))
    assert images[:, 0, 0, 0].tolist() == (numbers % 256).tolist()


@pytest.mark.parametrize("kind", ["jsonl", "parquet"])
@pytest.mark.parametrize("function", [infeed.open, infeed.stream])
def test_nested_values_reach_the_fields(tmp_path, kind, function):
    rows = [
        {"meta": {"score": n / 4}, "turns": [{"to": n}, {"to": -n}], "raw": json.dumps({"n": n})}
        for n in range(9)
    ]
    path = written(tmp_path / f"a.{kind}", corpora.CONTENTS["jsonl"](rows))
    if kind == "parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)
    data = function(path).filter("meta.score", minimum=1.5).rename({"raw.n": "number"})
    fields = (
        corpora.NUMBER,
        infeed.Array("turns.to"),
        infeed.Apply(lambda row, _: row["turns"][1]["to"]),
    )
    [batch] = loader(data, fields, shuffle=False)
    assert [part.tolist() for part in batch] == [
        [6, 7, 8],
        [[6, -6], [7, -7], [8, -8]],
        [-6, -7, -8],
    ]
    with pytest.raises(infeed.ConfigError, match=r"no such value. Inside are 'score'"):
        loader(data, infeed.Array("meta.scor"), shuffle=False)


@pytest.mark.parametrize("kind", ["csv", "parquet", "arrow"])
def test_only_the_columns_in_use_must_agree(tmp_path, kind):
    source = corpora.write(tmp_path, [300], kind)
    table = pyarrow.table({"extra": [1.5], "number": pyarrow.array([300], "int16")})
    other = tmp_path / f"part-1.{kind}"
    if kind == "csv":
        other.write_text("extra,Number\n1.5,300\n")
    else:
        (pyarrow.parquet.write_table if kind == "parquet" else pyarrow.feather.write_feather)(
            table, other
        )
    assert in_order(source) == list(range(301))
    with pytest.raises(infeed.DataError, match=r"part-1\..* lacks the column 'label'"):
        in_order(source, fields=infeed.Label())


@pytest.mark.parametrize("files", [3, 300])
def test_parquet_in_partitions_and_row_groups(tmp_path, files):
    for number in range(files):
        table = pyarrow.table({"number": range(10 * number, 10 * number + 10)})
        (folder := tmp_path / f"part={number:03}").mkdir()
        pyarrow.parquet.write_table(table, folder / "data.parquet", row_group_size=3)
    data = infeed.stream(tmp_path)
    assert in_order(data) == list(range(10 * files))
    assert in_order(data.filter("part", one_of=[2])) == list(range(20, 30))


@pytest.mark.parametrize("function", [infeed.open, infeed.stream])
def test_a_folder_that_datasets_saved(tmp_path, function, small_photos):
    import datasets

    photos = infeed.open(small_photos)
    features = datasets.Features(
        image=datasets.Image(), label=datasets.ClassLabel(names=photos.classes)
    )
    table = datasets.Dataset.from_dict({name: photos[name] for name in features}, features)
    table.save_to_disk(tmp_path, num_shards=3)
    datasets.load_from_disk(tmp_path).map(lambda _: {})  # It leaves a cache file there.
    data = function(tmp_path)
    assert data.classes == photos.classes
    fields = infeed.Image(), infeed.Label()
    for ours, theirs in zip(
        *(loader(one, fields, shuffle=False) for one in (data, photos)), strict=True
    ):
        assert all(map(np.array_equal, ours, theirs))


def example(number, text):
    def field(tag, content):
        length, size = b"", len(content)
        while size > 127:
            length, size = length + bytes([size & 127 | 128]), size >> 7
        return bytes([tag << 3 | 2]) + length + bytes([size]) + content

    lists = {
        b"number": field(2, field(1, struct.pack("f", number))),
        b"text": field(1, field(1, text)),
    }
    return field(
        1, b"".join(field(1, field(1, name) + field(2, one)) for name, one in lists.items())
    )


@pytest.mark.parametrize(
    "options", ["group_size:1", "group_size:50,uncompressed", "group_size:7,brotli:1", ""]
)
@pytest.mark.filterwarnings("ignore:.*large groups")
def test_array_record_by_its_own_writer(tmp_path, options):
    from array_record.python.array_record_module import ArrayRecordWriter

    random = np.random.default_rng(0)
    contents = [
        random.bytes(size)
        for size in random.choice([0, 9, 3000, 70_000], 1000, p=[0.1, 0.3, 0.4, 0.2])
    ]
    for name, wrap in {"raw": lambda _, content: b"\xff" + content, "examples": example}.items():
        writer = ArrayRecordWriter(path := f"{tmp_path}/{name}.array_record", options)
        for number, content in enumerate(contents):
            writer.write(wrap(number, content))
        writer.close()
        for data in (infeed.open(path), infeed.stream(path).split(1000)[1]):
            found = [one[1:] for one in data["record"]] if name == "raw" else data["text"]
            assert found == contents
    assert in_order(path) == list(range(1000))
    written(
        tmp_path / "cut.array_record", (tmp_path / "examples.array_record").read_bytes()[:-100_000]
    )
    for read in (infeed.open, in_order):
        with pytest.raises(infeed.DataError, match=r"cut\.array_record: the file is truncated"):
            read(f"{tmp_path}/cut.array_record")


@pytest.mark.parametrize("compression", [None, "zstd", "gz"])
def test_mds_by_its_own_writer(tmp_path, compression):
    from streaming import MDSWriter

    random = np.random.default_rng(0)
    columns = {
        "number": "int",
        "text": "str",
        "raw": "bytes",
        "meta": "json",
        "half": "float16",
        "pixels": "pil",
    }
    columns |= {"any": "ndarray", "fixed": "ndarray:uint16:2,3"}
    rows = [
        {
            "number": n,
            "text": "é" * (n % 7),
            "raw": random.bytes(4000),
            "meta": {"a": [n]},
            "half": np.float16(n % 99),
            "pixels": Image.new("RGB", (3, 2), (n % 256, 1, 2)),
            "any": np.arange(1 + n % 3, dtype=np.float32),
            "fixed": np.full((2, 3), n, np.uint16),
        }
        for n in range(1500)
    ]
    with MDSWriter(
        out=str(tmp_path), columns=columns, compression=compression, size_limit=5 << 19
    ) as writer:
        for row in rows:
            writer.write(row)
    for data in (infeed.open(tmp_path), infeed.stream(tmp_path).split(1500)[1]):
        for ours, theirs in zip(records(data), rows, strict=True):
            assert ours.pop("meta")["a"] == theirs["meta"]["a"]
            assert all(np.array_equal(value, theirs[name]) for name, value in ours.items())
    assert sorted(np.ravel(take(loader(str(tmp_path), batch_size=1500), 1))) == list(range(1500))
    next(tmp_path.glob("shard.00001.*")).unlink()
    with pytest.raises(infeed.Error, match=r"shard\.00001\.mds"):
        infeed.stream(tmp_path)


@pytest.mark.parametrize(
    "name",
    [
        "arrayrecord",
        "mds",
        "english/*.json*",
        "english/fineweb-0.parquet",
        "chat/sharegpt-tools.json",
        "chat/messages.jsonl",
    ],
)
def test_real_files(name):
    opened, streamed = infeed.open(source := shared("lm") / name), infeed.stream(source)
    part = streamed.split(len(opened))[1]
    for column in streamed.columns:
        assert repr(part[column]) == repr(opened[column])


def test_the_commands_sample_a_stream(tmp_path, large_files):
    vocabulary = written(tmp_path / "vocab.txt", "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\n")
    flags = ["--stream", "--json", "--text=text", "--tokenizer", vocabulary, "--lowercase"]
    for source, count in [
        (large_files, 64_000),
        (corpora.write(tmp_path, [900] * 3, "parquet", 99), 2700),
    ]:
        found = json.loads(command("inspect", source, *flags).stdout)
        assert (found["sampled"], found["records"]) == (1000, pytest.approx(count, rel=0.05))
        assert len(found["classes"]) == 5
        speed = json.loads(command("bench", source, *flags, "--seconds=0.2").stdout)
        assert speed["first_epoch"]["samples_per_second"] > 0
    planned = command(
        "plan", large_files, *flags[:1], *flags[2:], "--accelerator=v5e-64", "--rate=1000"
    )
    assert "Hosts share lanes, and so read the same bytes. Pass lanes=16" in planned.stdout
    assert "about" not in command("inspect", large_files).stdout
    many = [large_files] * 8
    assert "by a sample of this stream of 2.2 GiB" in command("inspect", *many).stdout
