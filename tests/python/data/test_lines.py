import gzip
import json

import pandas as pd
import pytest

import infeed
from support import records, shared, whole, written

OBJECTS = [
    {"text": 'é\n"', "label": 1, "box": [[1, 2], [3, 4]], "more": {"a": None, "b": True}},
    {"text": "null", "label": 0, "box": [[5, 6], [7, 8.5]], "more": {"a": "x", "b": False}},
]
LINES = "".join(json.dumps(one, ensure_ascii=False) + "\n" for one in OBJECTS)


@pytest.mark.parametrize(
    "content",
    [
        LINES,
        LINES.rstrip(),
        LINES.replace("}\n", "}\r\n\r\n"),
        LINES.encode("utf-8-sig"),
        LINES.encode("utf-16"),
        gzip.compress(LINES[:40].encode()) + gzip.compress(LINES[40:].encode()),
        pd.DataFrame(OBJECTS).to_json(orient="records", lines=True),
    ],
    ids=lambda _: "",
)
def test_json_lines_as_people_save_them(tmp_path, content):
    data = infeed.open(written(tmp_path / "a.jsonl", content))
    assert records(data) == OBJECTS
    assert whole(data, infeed.Array("box")).tolist() == [one["box"] for one in OBJECTS]


def test_real_json_lines_read_as_pythons_json_reads_them():
    path = shared("formats/jsonl/gsm8k-test.jsonl")
    assert records(infeed.open(path)) == list(map(json.loads, path.read_bytes().splitlines()))


def test_a_key_that_comes_late_is_a_column(tmp_path):
    data = infeed.open(written(tmp_path / "a.jsonl", '{"a": 1}\n' * 5000 + '{"b": 2}\n'))
    assert (data[0], data[5000]) == ({"a": 1, "b": None}, {"a": None, "b": 2})


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"label": 1', "not valid JSON"),
        ('{"label": NaN}', "no value"),
        ("[1]", "not a JSON object"),
        ('{"label": ' + "[" * 100_000 + "]" * 100_000 + "}", "limit of 128"),
        ('{"other": 1}', "no value"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_line_is_named(tmp_path, line, cause):
    path = written(tmp_path / "a.jsonl", '{"label": 0}\n\n' + line)
    with pytest.raises(infeed.DataError, match=f"a.jsonl, line 3, record 1: .*{cause}"):
        whole(path, infeed.Label())


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_every_line_of_a_text_file_is_a_record(tmp_path, end):
    lines = ['"one", two', "", " NA ", "lást"]
    for content in (end.join(lines), gzip.compress((end.join(lines) + end).encode("utf-8-sig"))):
        assert infeed.open(written(tmp_path / "a.txt", content))["text"] == lines


def test_a_record_past_the_limit_is_refused_until_that_is_raised(tmp_path):
    path = written(tmp_path / "a.txt", "short\n" + "x" * 2000)
    with pytest.raises(infeed.DataError, match=r"a.txt: line 2 is longer.*max_record_bytes"):
        infeed.open(path, max_record_bytes=1000)
    assert len(infeed.open(path, max_record_bytes=2000)) == 2


def test_a_gzip_bomb_is_refused_before_it_has_all_been_inflated(tmp_path):
    path = written(tmp_path / "a.txt.gz", gzip.compress(b"\n" * (16 << 20)) * 4096)
    with pytest.raises(infeed.DataError, match=r"inflate to 256\.\d MiB.*max_expansion"):
        infeed.open(path)
