"""JSON that is not one plain object a line."""

import io
import json
import math

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import infeed
from support import records, shared, whole, written

OBJECTS = [{"text": 'a "}], é\\', "label": 1}, {"text": "b", "label": 0}, {"text": "", "label": 2}]
TEXTS = st.text(st.characters(codec="utf-8"), max_size=8) | st.text('"\\,[]{}', max_size=6)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.floats() | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=6,
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("indent", [None, 2])
def test_an_array_of_objects(tmp_path, indent, encoding):
    text = json.dumps(OBJECTS, indent=indent, ensure_ascii=False).replace("\n", "\r\n")
    assert records(infeed.open(written(tmp_path / "a.json", text.encode(encoding)))) == OBJECTS


@pytest.mark.parametrize("name", ["alpaca-identity.json", "sharegpt-tools.json"])
def test_real_arrays_read_as_pythons_json_reads_them(name):
    path = shared("lm/chat") / name
    data, expected = infeed.open(path), json.loads(path.read_text())
    assert records(data) == [dict.fromkeys(data.columns) | one for one in expected]


@given(st.lists(VALUES, min_size=2, max_size=4), st.sampled_from(["lines", None, 1]), st.booleans())
def test_whatever_json_dumps_writes_is_read_back(tmp_path_factory, values, layout, ascii_only):
    objects = [{"value": value} for value in values]
    if layout == "lines":
        text = "\n".join(json.dumps(one, ensure_ascii=ascii_only) for one in objects)
    else:
        text = json.dumps(objects, indent=layout, ensure_ascii=ascii_only)
    data = infeed.open(written(tmp_path_factory.mktemp("json") / "a.json", text))
    assert json.dumps(records(data)) == json.dumps(objects)


def test_a_value_beyond_strict_json_costs_at_most_its_own_column(tmp_path):
    odd = [math.nan, -math.inf, 10**30, "\ud83d", "NaN"]
    lines = [json.dumps({"label": label, "s": value}) for label, value in enumerate(odd)]
    data = infeed.open(written(tmp_path / "a.jsonl", "\n".join(lines)))
    assert whole(data, infeed.Label()).tolist() == [0, 1, 2, 3, 4]
    assert str(data.select([0, 1, 2, 4])["s"]) == str([math.nan, -math.inf, str(10**30), "NaN"])
    with pytest.raises(infeed.DataError, match=r"line 4.*\\ud83d.*surrogate"):
        data[3]


@pytest.mark.parametrize("indent", [0, 2])
@pytest.mark.parametrize("orient", [None, "records", "index", "split", "table"])
def test_what_pandas_writes_is_read_as_pandas_reads_it(tmp_path, warned, orient, indent):
    text = (
        pd.DataFrame(OBJECTS * 5)
        .sample(frac=1, random_state=0)
        .to_json(orient=orient, indent=indent)
    )
    data = infeed.open(written(tmp_path / "a.json", text))
    expected = pd.read_json(io.StringIO(text), orient=orient)
    assert {name: data[name] for name in expected} == expected.to_dict("list")
    assert warned.messages == []


def test_one_object_that_may_hold_the_records_is_told_of(tmp_path, warned):
    assert len(infeed.open(written(tmp_path / "one.jsonl", json.dumps(OBJECTS[0])))) == 1
    assert warned.messages == []
    assert len(infeed.open(written(tmp_path / "a.json", json.dumps({"data": OBJECTS})))) == 1
    assert "a.json: it is one JSON object, and is read as one record" in warned.text
    with pytest.raises(infeed.DataError, match=r"no array of objects.*jq"):
        infeed.open(written(tmp_path / "b.json", json.dumps({"data": OBJECTS}, indent=1)))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[{"a": 1},\n{"a": 2', "truncated.*line 2"),
        ('[{"a": 1},\n{"a": 2}', "truncated"),
        ('[{"a": 1},\n{"a": 2},', "truncated"),
        ('[{"a": 1}\n{"a": 2}]', "line 1.*not valid JSON"),
        ('[{"a": 1}]\n[{"a": 2}]', "line 2 follows the end"),
        ("[1, 2]", "array of objects"),
        ("[]", "no records"),
    ],
)
def test_a_broken_array_is_refused_at_open(tmp_path, text, cause):
    with pytest.raises(infeed.DataError, match=f"(?s)a.json: .*{cause}"):
        infeed.open(written(tmp_path / "a.json", text))
