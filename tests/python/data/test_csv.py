import csv
import gzip
import io
import json
import re
import warnings

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import infeed
from support import records, shared, whole, written

ROWS = [
    ["A café, “fine”; really", "1"],
    ['She said "no"', "0"],
    ["NA", "1"],
    ["null", "0"],
    ["two\nlines", "1"],
]
EXPECTED = [{"text": text, "label": label} for text, label in ROWS]


def saved(rows=ROWS, header=(("text", "label"),), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows([*header, *rows])
    return text.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        saved(),
        saved().rstrip(),
        saved().encode("utf-8-sig"),
        saved().encode("utf-16"),
        saved().encode("utf-16-be"),
        saved(delimiter="\t", lineterminator="\r\n").encode("utf-16"),
        saved(lineterminator="\r\n"),
        saved(lineterminator="\r", quoting=csv.QUOTE_ALL),
        saved(delimiter=";"),
        saved(delimiter="\t"),
        saved(delimiter="|"),
        "sep=;\n" + saved(delimiter=";"),
        saved([[], *ROWS[:2], ["", ""], [], *ROWS[2:], [], ["", ""]]),
        "Reviews, exported in May\n\n" + saved(delimiter=";"),
        "Reviews\n" + saved(),
        "Reviews,\n,\n" + saved(),
        saved(header=[[" text ", "label "]]),
        saved([[*row, ""] for row in ROWS], [["text", "label", ""]]),
        gzip.compress(saved().encode()),
        gzip.compress(saved().encode("utf-16")),
    ],
    ids=lambda _: "",
)
def test_a_csv_as_people_save_it_gives_the_same_records(tmp_path, content):
    assert records(infeed.open(written(tmp_path / "a.csv", content))) == EXPECTED


def test_windows_1252_is_read_with_a_warning_unless_it_is_named(tmp_path):
    path = written(tmp_path / "a.csv", saved().encode("cp1252"))
    with pytest.warns(UserWarning, match="encoding='cp1252'"):
        assert records(infeed.open(path)) == EXPECTED
    with warnings.catch_warnings(action="error"):
        assert records(infeed.open(path, encoding="cp1252")) == EXPECTED


def test_another_alphabet_is_not_taken_for_windows_1252(tmp_path):
    path = written(tmp_path / "a.csv", ("text,label\n" + "привет мир,1").encode("cp1251"))
    with pytest.raises(infeed.DataError, match=r"a.csv, line 2.*UTF-8.*encoding="):
        records(infeed.open(path))
    assert infeed.open(path, encoding="cp1251")["text"] == ["привет мир"]


def test_columns_are_found_in_any_case_and_labels_may_have_a_point(tmp_path):
    path = written(tmp_path / "a.csv", "Text, LABEL\ngood,1.0\nbad, 0\n")
    assert whole(path, infeed.Label("label")).tolist() == [1, 0]


def test_a_file_without_a_header_needs_names(tmp_path):
    path = written(tmp_path / "a.csv", saved(header=()))
    with pytest.raises(infeed.DataError, match=r"no header. Pass names="):
        infeed.open(path)
    assert records(infeed.open(path, names=["text", "label"])) == EXPECTED
    path = written(tmp_path / "b.csv", saved(header=[["review", "stars"]]))
    with pytest.raises(infeed.DataError, match="header=True"):
        infeed.open(path, names=["text", "label"])
    assert records(infeed.open(path, names=["text", "label"], header=True)) == EXPECTED


@pytest.mark.parametrize(
    "texts",
    [
        ['"never closed', "second", "third"],
        ['"opens here', "second", 'closes here"'],
        ['"Great" film', 'a 5" disk', "third"],
    ],
)
def test_a_bare_quote_in_a_tsv_merges_no_rows(tmp_path, texts):
    path = written(tmp_path / "a.tsv", "text\tlabel\n" + "".join(f"{text}\t1\n" for text in texts))
    assert infeed.open(path)["text"] == texts


CELLS = st.text(st.sampled_from(list('ab ,;"\n\té'))).map("x{}".format)


@given(st.lists(st.lists(CELLS, min_size=3, max_size=3), min_size=1), st.sampled_from(",;"))
def test_whatever_pythons_csv_writes_is_read_back(tmp_path_factory, rows, delimiter):
    content = saved(rows, [["one", "two", "three"]], delimiter=delimiter)
    data = infeed.open(written(tmp_path_factory.mktemp("csv") / "a.csv", content))
    assert [list(record.values()) for record in records(data)] == rows


def test_what_pandas_writes_is_read_as_pandas_reads_it(tmp_path):
    frame = pd.DataFrame({"text": [row[0] for row in ROWS], "score": [0.5, 1e-7, -2, 3, 1234.5]})
    for name, options in {
        "a.csv": {},
        "b.tsv.gz": {"sep": "\t"},
        "c.csv": {"sep": ";", "decimal": ","},
    }.items():
        frame.to_csv(tmp_path / name, **options)
        data = infeed.open(tmp_path / name)
        assert data.columns == ["Unnamed: 0", "text", "score"]
        assert data["text"] == frame["text"].tolist()
        assert (
            whole(data, infeed.Array("score", dtype="float64")).tolist() == frame["score"].tolist()
        )


def test_csv_spectrum():
    folder = shared("formats/csv/csv-spectrum")
    paths = sorted(folder.glob("csvs/*.csv"))
    assert len(paths) == 11
    for path in paths:
        expected = json.loads((folder / "json" / f"{path.stem}.json").read_text())
        assert records(infeed.open(path)) == expected


def test_files_may_order_their_columns_differently_but_not_lack_one(tmp_path):
    written(tmp_path / "a.csv", "text,label\none,1\n")
    written(tmp_path / "b.csv", "Label;Text\n2;two\n")
    assert infeed.open(tmp_path / "*.csv")["label"] == ["1", "2"]
    written(tmp_path / "c.csv", "text,stars\nthree,3\n")
    with pytest.raises(infeed.DataError, match=r"a.csv has the columns.*c.csv has"):
        infeed.open(tmp_path / "*.csv")


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (b"one,two,1", "3 fields, but there are 2 columns"),
        (b"lonely", "1 field, but"),
        (b'"quoted" and more,1', "quoting=False"),
        (b"caf\xc3\xa9 \xff,1", "UTF-8"),
        (b"text,label", "repeats the header"),
    ],
)
def test_a_bad_row_names_its_line_and_costs_only_itself(tmp_path, row, cause):
    path = written(
        tmp_path / "a.csv", b'text,label\n"two\nlines",0\n\nfine,1\n' + row + b"\nlast,1\n"
    )
    with pytest.raises(infeed.DataError, match=f"a.csv, line 6, record 2: .*{cause}"):
        whole(path, infeed.Label())
    with pytest.warns(UserWarning, match="line 6"):
        valid, _ = whole(path, (infeed.Valid(), infeed.Label()), on_error="skip")
    assert valid.tolist() == [True, True, False, True]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('text,label\nfine,1\n"cut off in mid', "line 3 opens a quote that is never closed"),
        ('text,label\n"open,1\nfine,0\n"other",1\n', "line 2 opens a quote"),
        ("text,text\na,1\n", "two columns are called 'text'"),
        ("text,label\n", "no records"),
        ("", "empty"),
        ("<!DOCTYPE html><html>", "web page"),
        (b"PK\x03\x04", "ZIP archive cannot be read"),
        (b"\xd0\xcf\x11\xe0", "Excel"),
        (gzip.compress(saved().encode())[:-9], "truncated"),
    ],
)
def test_a_file_whose_rows_cannot_be_told_is_refused_at_open(tmp_path, content, cause):
    with pytest.raises(infeed.DataError, match=f"a.csv: .*{cause}"):
        infeed.open(written(tmp_path / "a.csv", content))


def test_a_missing_column_gets_the_nearest_name(tmp_path):
    path = written(tmp_path / "a.csv", "comment_text,toxic\nfine,0\n")
    with pytest.raises(infeed.ConfigError, match=r"a.csv has only.*Did you mean 'toxic'"):
        whole(path, infeed.Label("toxik"))


def test_a_comma_that_could_group_thousands_is_not_guessed(tmp_path):
    path = written(tmp_path / "a.csv", "name;price\na;2,5\nb;1,234\n")
    with pytest.raises(infeed.DataError, match=r"line 3.*decimal=','"):
        whole(path, infeed.Array("price"))
    prices = whole(infeed.open(path, decimal=","), infeed.Array("price", dtype="float64"))
    assert prices.tolist() == [2.5, 1.234]


@pytest.mark.parametrize("mark", [";", "|", "\t"])
def test_one_column_whose_texts_all_hold_a_delimiter_loses_no_row(tmp_path, warned, mark):
    text = f"text\nslow{mark} dull\nwarm{mark} funny\nlong{mark} loud\n"
    path = written(tmp_path / "a.csv", text)
    assert records(infeed.open(path, delimiter=",")) == pd.read_csv(path).to_dict("records")
    assert warned.messages == []
    assert records(infeed.open(path)) == pd.read_csv(path).to_dict("records")
    assert "is read as one column" in warned.text


def test_a_comma_in_a_tsvs_number_is_told_of_unless_it_is_named(tmp_path, warned):
    path = written(tmp_path / "a.tsv", "text\tlabels\nfine\t3\ndull\t8,20\n")
    assert whole(infeed.open(path, decimal=","), infeed.Array("labels"))[1] == pytest.approx(8.2)
    assert warned.messages == []
    assert whole(path, infeed.Array("labels"))[1] == pytest.approx(8.2)
    assert re.search("line 3.*decimal=','", warned.text)


def test_a_row_of_empty_cells_is_told_of_where_it_shifts_records(tmp_path, warned):
    assert len(infeed.open(written(tmp_path / "end.csv", "text,label\na,1\n\nb,0\n,\n,\n"))) == 2
    assert warned.messages == []
    assert len(infeed.open(written(tmp_path / "a.csv", "text,label\na,1\n,\nb,0\n"))) == 2
    assert "1 row of nothing but delimiters, from line 3" in warned.text


@pytest.mark.parametrize("index", [False, True])
def test_pandas_numbered_header_above_numbers(tmp_path, index):
    rows = [[5, 6, 7], [8, 9, 10]]
    pd.DataFrame(rows).to_csv(tmp_path / "a.csv", index=index)
    assert whole(tmp_path / "a.csv", infeed.Array(["0", "1", "2"])).tolist() == rows
