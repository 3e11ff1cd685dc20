"""Files and records that are bad, or go bad."""

import gzip
import itertools
import os
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest

import corpora
import infeed
from corpora import NUMBER, in_order, loader, on_ranks, take
from support import run, written

KINDS = ["jsonl", "jsonl.gz", "tar", "parquet", "arrow"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "harm", [os.remove, lambda path: os.truncate(path, 999)], ids=["gone", "cut"]
)
def test_a_file_that_changes_after_the_listing_is_named(tmp_path, kind, harm):
    shuffled = loader(corpora.write(tmp_path, [300] * 3, kind, size=50), on_error="skip")
    harm(tmp_path / f"part-00002.{kind}")
    with pytest.raises(
        infeed.StorageError, match=r"part-00002\..*(changed|shrunk|No such file|no such)"
    ):
        take(shuffled, 99)


def test_a_small_corpus_is_read_again_now_and_then(tmp_path):
    steps = iter(loader(corpora.write(tmp_path, [300] * 3)))
    take(steps, 50)
    os.remove(tmp_path / "part-00002.jsonl")
    with pytest.raises(infeed.StorageError, match="part-00002"):
        sum(1 for _ in steps)


@pytest.mark.parametrize(
    "kind", ["jsonl.gz", "jsonl.zst", "json", "tar", "parquet", "arrow", "feather"]
)
def test_a_file_that_was_cut_off_is_named(tmp_path, kind):
    source = corpora.write(tmp_path, [300, 6000], kind, size=1500)
    path = tmp_path / f"part-00001.{kind}"
    os.truncate(path, path.stat().st_size - 20_001)
    with pytest.raises(infeed.DataError, match=r"part-00001\..*truncated"):
        in_order(source)


def test_a_loader_goes_on_once_a_file_is_back(tmp_path):
    ordered = loader(corpora.write(tmp_path, [300] * 40), shuffle=False)
    (path := tmp_path / "part-00039.jsonl").rename(tmp_path / "away")
    with pytest.raises(infeed.StorageError):
        ordered.batch(249)
    (tmp_path / "away").rename(path)
    for _ in range(10**6):
        try:
            assert ordered.batch(249)[-1] == 11_999
            return
        except infeed.StorageError:
            continue
    pytest.fail("The error stayed.")


@pytest.mark.parametrize("filtered", [False, True])
def test_bad_records_are_named_or_skipped_with_all_ranks_in_step(tmp_path, warned, filtered):
    data = corpora.write(tmp_path, [200] * 16)
    for path in sorted(tmp_path.iterdir())[3:5]:
        lines = path.read_text().splitlines(keepends=True)
        path.write_text("".join([*lines[:6], "{broken\n", *lines[7:]]))
    data = corpora.stream(data).filter("label", minimum=0) if filtered else corpora.stream(data)
    with pytest.raises(infeed.DataError, match=r'00003\.jsonl, line 7: .*on_error="skip"'):
        in_order(data)

    options = {"fields": (NUMBER, infeed.Valid()), "on_error": "skip", "lanes": 4}
    alone, ranks = loader(data, **options), on_ranks(data, 3, **options)
    expected = np.array(list(itertools.islice(alone, 134)))
    assert np.array_equal(
        np.concatenate([list(itertools.islice(r, 134)) for r in ranks], 2), expected
    )
    assert (expected[:, 1] == 0).sum() >= 4
    assert [
        (Path(one["path"]).name, one["record"], one["cause"][:7]) for one in alone.stats().skipped
    ] == [
        ("part-00003.jsonl", 6, "line 7:"),
        ("part-00004.jsonl", 6, "line 7:"),
    ]
    assert warned.messages[0].startswith(f"Skipped {tmp_path}/part-0000")


def test_a_record_in_the_middle_of_a_large_file_is_named_by_its_byte(tmp_path):
    content = corpora.CONTENTS["jsonl"](corpora.rows(range(9000), 1500))
    start = content.index(b'{"number": 8000')
    path = written(tmp_path / "a.jsonl", content[:start] + b"[" + content[start + 1 :])
    with pytest.raises(infeed.DataError, match=rf"a\.jsonl, the line at byte {start:,}: "):
        in_order(str(path))


def test_a_large_file_unlike_the_others_is_refused(tmp_path):
    source = corpora.write(tmp_path, [6000], size=1500)
    written(tmp_path / "part-1.jsonl", corpora.CONTENTS["json"](corpora.rows(range(6000), 1500)))
    with pytest.raises(
        infeed.DataError, match=r"part-1\.jsonl: it is compressed, encoded or laid out"
    ):
        in_order(source)


def test_bombs_are_refused(tmp_path):
    lines = gzip.compress((b'{"number": 1}' + b" " * 9999 + b"\n") * 3000)
    with pytest.raises(
        infeed.DataError, match=r"a\.jsonl\.gz: .* 200 times.*stream\(max_expansion"
    ):
        in_order(str(written(tmp_path / "a.jsonl.gz", lines * 10)))
    texts = pyarrow.DictionaryArray.from_arrays(np.zeros(600, np.int8), ["x" * (1 << 20)])
    pyarrow.parquet.write_table(
        pyarrow.table({"text": texts}), tmp_path / "a.parquet", store_schema=False
    )
    with pytest.raises(infeed.DataError, match=r"a\.parquet: .* 200 times.*stream\(max_expansion"):
        infeed.stream(tmp_path / "a.parquet").split(600)


def test_a_users_error_names_the_record(small_files):
    with pytest.raises(ZeroDivisionError) as raised:
        take(loader(small_files, infeed.Apply(lambda row, _: 1 // (row["number"] - 152))), 100)
    assert raised.value.__notes__ == [
        f"infeed was reading {Path(small_files).parent}/part-00003.jsonl, line 3."
    ]


@pytest.mark.parametrize("kind", ["jsonl.gz", "parquet"])
def test_a_program_may_end_while_lanes_are_reading(tmp_path, kind):
    code = """
        import corpora
        kept = corpora.loader(sys.argv[1], lanes=8)
        tell(len(corpora.take(kept, 2)))
    """
    source = corpora.write(tmp_path, [800] * 32, kind, size=1000)
    assert [run(code, source) for _ in range(3)] == [[2]] * 3


def test_a_later_file_of_another_format_is_refused(tmp_path):
    (tmp_path / "a.txt").write_text("a line\n" * 400)
    (tmp_path / "b.txt").write_bytes(corpora.CONTENTS["parquet"](corpora.rows(range(3))))
    length = infeed.Apply(lambda record, _: len(record["text"]))
    with pytest.raises(
        infeed.DataError, match=r"b\.txt: it is parquet, but the first file is text"
    ):
        list(infeed.Loader(infeed.stream(tmp_path / "*.txt"), length, batch_size=100))


def test_a_dict_of_weights_is_not_taken_for_its_keys(small_files):
    with pytest.raises(infeed.ConfigError, match="a list of data sets"):
        infeed.blend({infeed.stream(small_files): 0.9})
