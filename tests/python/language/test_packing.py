"""CausalLM's rows."""

import collections
import hashlib
import itertools
import json
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from token_rows import (
    EOS,
    OUTPUTS,
    all_rows,
    causal,
    documents,
    encoded,
    joined,
    json_lines,
    pieces,
    tokens_in,
)

import infeed
from support import digests, run, shared, whole, written
from tokenizer_families import BERT, GPT2, T5, library

pytestmark = pytest.mark.filterwarnings(
    "ignore:This state holds only", "ignore:.*a row of CausalLM has", "ignore:.*carries loss"
)
PACKS = ["concat", "fit", False]
TEXTS = documents(400)


def test_a_small_case_by_hand():
    field = infeed.CausalLM("ids", None, 6, pack="fit", outputs=OUTPUTS, pad_id=9)
    rows, _ = all_rows({"ids": [[1, 2], [3, 4, 5]]}, field)
    assert {name: row.tolist() for name, [row] in rows.items()} == {
        "input_ids": [3, 4, 5, 1, 2, 9],
        "labels": [-100, 4, 5, -100, 2, -100],
        "position_ids": [0, 1, 2, 0, 1, 0],
        "segment_ids": [1, 1, 1, 2, 2, 0],
        "targets": [4, 5, -100, 2, -100, -100],
        "attention_mask": [1, 1, 1, 1, 1, 0],
    }


@pytest.mark.parametrize(("pack", "third"), [("concat", "position_ids"), (False, "attention_mask")])
def test_the_usual_outputs_are_a_models(pack, third):
    fields = {**infeed.CausalLM("text", GPT2, 8, pack=pack, prefix="a_"), "valid": infeed.Valid()}
    batch = whole({"text": ["Hello world"]}, fields)
    assert list(batch) == ["a_input_ids", "a_labels", f"a_{third}", "valid"]
    assert batch["a_input_ids"].tolist() == [[15496, 995, *[EOS] * 6]]
    assert batch["a_labels"].dtype == np.int64


@pytest.mark.parametrize(
    ("name", "eos", "ending"),
    [
        (GPT2, None, [EOS]),
        (GPT2, False, []),
        (GPT2, "!", [0]),
        (GPT2, 7, [7]),
        (T5, None, []),
        ("llama3", None, [3001]),
        (BERT, "[SEP]", []),
    ],
)
def test_a_document_is_the_tokenizers_encoding_and_one_end(name, eos, ending):
    field = infeed.CausalLM("text", library(name), 16, eos=eos, outputs=OUTPUTS)
    rows, _ = all_rows({"text": ["Hello world"]}, field)
    assert pieces(rows) == [(*library(name).encode("Hello world").ids, *ending)]


@pytest.mark.parametrize("streams", [False, True])
def test_unshuffled_documents_stand_end_to_end(tmp_path, streams):
    data = (infeed.stream if streams else infeed.open)(json_lines(tmp_path, TEXTS, 3))
    rows, stats = all_rows(data, causal())
    expected = list(itertools.chain(*encoded(TEXTS)))
    assert rows["input_ids"].ravel().tolist() == expected + [EOS] * (-len(expected) % 64)
    assert (stats.tokens, stats.cut_tokens) == (len(expected), 0)
    assert stats.padding_fraction == pytest.approx(1 - len(expected) / rows["labels"].size)
    assert stats.tokens_per_second > 0


@given(
    lengths=st.lists(st.integers(0, 40), min_size=1, max_size=60),
    length=st.integers(2, 24),
    pack=st.sampled_from(PACKS),
    overlong=st.sampled_from(["split", "truncate", "skip"]),
    shuffle=st.booleans(),
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_each_token_comes_once_or_is_counted(lengths, length, pack, overlong, shuffle):
    ends = list(itertools.accumulate([2, *lengths], initial=1))
    given = [list(range(*pair)) for pair in itertools.pairwise(ends)]
    field = infeed.CausalLM(
        "ids", None, length, pack=pack, overlong=overlong, outputs=OUTPUTS, position_offset=2
    )
    rows, stats = all_rows({"ids": given}, field, shuffle=shuffle)
    long = [one for one in given if len(one) > length]
    lost = {"split": [], "truncate": [one[length:] for one in long], "skip": long}[overlong]
    found = pieces(rows)
    assert tokens_in([*found, *lost]) == tokens_in(given)
    assert stats.cut_tokens == sum(map(len, lost))
    assert stats.truncated == len(long) * (overlong == "truncate")
    assert stats.skipped_records == lengths.count(0) + len(long) * (overlong == "skip")
    for piece in found:
        assert piece == tuple(range(piece[0], piece[-1] + 1))
        assert not set(piece[1:]) & set(ends)
    if pack != "concat":
        assert {tuple(one) for one in given if 0 < len(one) <= length} <= set(found)
    for number, segments in enumerate(rows["segment_ids"]):
        positions = [2 + n for _, run in itertools.groupby(segments) for n, _ in enumerate(run)]
        has_loss = (segments > 0) & (np.array(positions) > 2)
        labels = np.where(has_loss, rows["input_ids"][number], -100).tolist()
        assert rows["position_ids"][number].tolist() == positions
        assert rows["labels"][number].tolist() == labels
        assert rows["targets"][number].tolist() == [*labels[1:], -100]
        assert pack or segments.max() == 1


def test_a_data_set_is_packed_once_and_shuffled_every_epoch():
    loader = infeed.Loader(infeed.open({"text": TEXTS}), causal(), batch_size=7, shuffle=True)
    first, second = (joined(loader)["input_ids"].tolist() for _ in range(2))
    rows = -(-sum(map(len, encoded(TEXTS))) // 64)
    assert (len(loader), loader.stats().dropped_rows) == divmod(rows, 7)
    assert first != second
    assert len({*map(tuple, first + second)}) <= rows


def data_of(kind, folder):
    source = json_lines(folder, TEXTS, 16)
    if kind == "blend":
        return infeed.blend(
            [infeed.stream(source), infeed.open({"text": documents(99, 1)})], [3, 1]
        )
    return getattr(infeed, kind)(source)


def take(batches, steps):
    return [batch["input_ids"].tolist() for batch in itertools.islice(batches, steps)]


@pytest.mark.parametrize("pack", PACKS)
@pytest.mark.parametrize("kind", ["open", "stream", "blend"])
def test_ranks_threads_and_a_resume_change_no_row(tmp_path, kind, pack):
    data = data_of(kind, tmp_path)

    def on_ranks(count, **more):
        options = {"global_batch_size": 24, "shuffle": True, "lanes": 4, "world_size": count}
        return [
            infeed.Loader(data, causal(pack=pack), rank=r, **options, **more) for r in range(count)
        ]

    [alone], before, after = on_ranks(1, threads=1), on_ranks(3, threads=3), on_ranks(8)
    expected = take(alone.repeat(), 60)
    assert np.hstack([take(rank.repeat(), 23) for rank in before]).tolist() == expected[:23]
    states = json.loads(json.dumps([rank.state_dict(23) for rank in before]))
    for number, rank in enumerate(after):
        rank.load_state_dict(states if number % 2 else states[0])
    assert np.hstack([take(rank.repeat(), 37) for rank in after]).tolist() == expected[23:]


@pytest.mark.parametrize("kind", ["open", "stream"])
@pytest.mark.parametrize("change", [{"length": 32}, {"pack": "fit"}, {"eos": False}], ids=str)
def test_a_state_of_other_rows_is_refused(tmp_path, kind, change):
    data = data_of(kind, tmp_path)
    first, other = (
        infeed.Loader(data, causal(**one), batch_size=4, shuffle=True) for one in ({}, change)
    )
    with pytest.raises(infeed.ConfigError, match="pack"):
        other.load_state_dict(first.state_dict())


@pytest.mark.parametrize("pack", PACKS)
def test_a_pass_of_a_shuffled_stream_has_every_token_once(tmp_path, pack):
    texts = documents(6000, typical_words=200)
    expected = tokens_in(encoded(texts))
    loader = infeed.Loader(
        infeed.stream(json_lines(tmp_path, texts, 5)),
        causal(512, pack=pack),
        batch_size=1,
        shuffle=True,
    )
    found, count = collections.Counter(), expected.total()
    for batch in loader:
        real = batch["input_ids"][batch["segment_ids"] > 0].tolist()
        found.update(real)
        if (count := count - len(real)) <= 0:
            break
    assert found == expected


@pytest.mark.parametrize("opener", [infeed.open, infeed.stream])
def test_fit_fills_the_rows_with_web_text(opener):
    data = opener(shared("lm/english") / "common-crawl.jsonl.gz")
    loader = infeed.Loader(data, causal(2048, pack="fit"), batch_size=8, shuffle=True)
    assert joined(itertools.islice(loader.repeat(), 200))["attention_mask"].mean() > 0.99


def test_fit_takes_one_row_more_than_the_least_for_a_few_documents():
    rows, stats = all_rows(infeed.open(shared("lm/english") / "c4.jsonl"), causal(2048, pack="fit"))
    assert (len(rows["labels"]), -(-stats.tokens // 2048)) == (80, 79)


def test_a_row_of_a_blend_has_documents_of_one_part(tmp_path):
    parts = [
        infeed.stream(json_lines(tmp_path, ["a a a"] * 50)),
        infeed.open({"text": ["b b"] * 50}),
    ]
    fields = {**causal(16), "part": infeed.DatasetIndex()}
    rows = joined(
        itertools.islice(infeed.Loader(infeed.blend(parts, [3, 1]), fields, batch_size=8), 10)
    )
    assert rows["part"].sum() == 20
    for part, ids in zip(rows["part"], rows["input_ids"], strict=True):
        assert set(ids) <= set(encoded(["a a", "b b"])[part])


@pytest.mark.parametrize("opener", [infeed.open, infeed.stream])
def test_empty_and_null_documents_are_skipped_and_counted(tmp_path, warned, opener):
    rows, stats = all_rows(opener(json_lines(tmp_path, ["a", "", None, "b"])), causal())
    assert pieces(rows) == encoded(["a", "b"])
    assert (stats.skipped_records, [one["record"] for one in stats.skipped]) == (2, [1, 2])
    [message] = warned.messages
    assert "000.jsonl" in message
    assert "line 2" in message
    assert "the document is empty" in message


@pytest.mark.parametrize("opener", [infeed.open, infeed.stream])
@pytest.mark.filterwarnings("ignore:Skipped")
def test_bad_records_are_named_or_skipped(tmp_path, opener):
    data = opener(
        written(tmp_path / "a.jsonl", '{"text": "a"}\n{"text": [1, {}]}\n{"tex\n{"text": "b"}\n')
    )
    with pytest.raises(infeed.DataError, match=r"a.jsonl.*line 2.*'text'"):
        all_rows(data, causal())
    rows, stats = all_rows(data, causal(), on_error="skip")
    assert (pieces(rows), stats.skipped_records) == (encoded(["a", "b"]), 2)
    with pytest.raises(infeed.DataError, match=r"line 2.*100 tokens.*overlong='split'"):
        all_rows(opener(json_lines(tmp_path / "b", ["a", " a" * 99])), causal(overlong="raise"))
    with pytest.raises(infeed.DataError, match="skip"):
        all_rows(opener(json_lines(tmp_path / "c", ["", ""])), causal())


def test_a_row_without_loss_is_counted_and_told_of(warned):
    _, stats = all_rows({"ids": [[1, 2, 3, 4, 5]]}, infeed.CausalLM("ids", None, 4))
    assert (stats.rows_without_loss, warned.text.count("loss")) >= (1, 1)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: infeed.CausalLM("text", BERT, 8), "no end-of-text token.*eos="),
        (lambda: causal(eos="<none>"), "none of the tokenizer's tokens"),
        (lambda: causal(dtype="int16"), "id 50256.*dtype='int32'"),
        (lambda: causal(dtype="uint16"), "labels have -100"),
        (lambda: causal(dtype="float32"), "dtype must be int64"),
        (lambda: causal(1), "length must be from 2"),
        (lambda: causal(pack=True), "'concat', 'fit' or False"),
        (lambda: causal(outputs=["label"]), "'labels'"),
        (lambda: {**causal(), "y": infeed.Label()}, "no one value for.*'label'"),
        (lambda: {**causal(), "y": infeed.Index()}, "no one value for Index"),
        (lambda: {**causal(), **causal(prefix="b")}, "only one field can"),
    ],
)
def test_what_cannot_work_is_refused_at_once(make, message):
    with pytest.raises(infeed.ConfigError, match=message):
        infeed.Loader(infeed.open({"text": ["a"], "label": [0]}), make(), batch_size=1)


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        ([1, 70000], "id 70000.*dtype='int32'"),
        ([1, -1], "id -1"),
        ([0.5], "where ids belong"),
        ("text", "a tokenizer"),
    ],
)
def test_ids_that_do_not_fit_name_their_record(ids, message):
    with pytest.raises(infeed.DataError, match=f"record 1.*{message}"):
        all_rows({"ids": [[1, 2], ids]}, infeed.CausalLM("ids", None, 4, dtype="int16"))


def test_other_fields_go_with_each_row_of_a_split_document():
    fields = {
        **infeed.CausalLM("ids", None, 4, pack=False, dtype="int32"),
        "index": infeed.Index(),
        "length": infeed.Length("input_ids"),
    }
    rows, _ = all_rows({"ids": [[1] * 10, [2] * 3]}, fields)
    assert (rows["index"].tolist(), rows["length"].tolist()) == ([0, 0, 0, 1], [4, 4, 2, 3])
    assert rows["labels"].dtype == np.int32


def test_a_loader_can_be_pickled():
    loader = infeed.Loader(infeed.open({"text": TEXTS}), causal(), batch_size=4, shuffle=True)
    assert take(pickle.loads(pickle.dumps(loader)), 3) == take(loader, 3)


def test_a_stage_dir_keeps_the_tokens_until_the_text_changes(tmp_path):
    code = f"""
        field = infeed.CausalLM("text", {GPT2!r}, 4)
        loader = infeed.Loader(infeed.open(sys.argv[1]), field, batch_size=1, stage_dir=sys.argv[2])
        tell(loader.batch(0)["input_ids"][0, :2].tolist())
    """
    source, stage = json_lines(tmp_path / "data", ["Hello world"]), tmp_path / "stage"
    assert run(code, source, stage) == [[15496, 995]]
    [file] = stage.glob("*.tokens")
    made, content = file.stat().st_ino, file.read_bytes()
    assert (run(code, source, stage), file.stat().st_ino) == ([[15496, 995]], made)
    file.write_bytes(content[:-6] + b"damage")
    assert (run(code, source, stage), file.read_bytes()) == ([[15496, 995]], content)
    json_lines(tmp_path / "data", ["Hello there"])
    assert run(code, source, stage) == [[15496, 612]]


ORDERS = {"open": "82189ea90169", "stream": "17c43c56009f", "blend": "d4628bc5a9ce"}
ORDERS |= {"buckets": "910aeda057fa", "masks": "e22ab14d2b31"}


@pytest.mark.parametrize("kind", ORDERS)
def test_the_rows_never_change(tmp_path, kind):
    """States resume by them."""
    ids = [[n % 999] * (1 + n * n % 150) for n in range(20_000)]
    for file in range(8):
        written(
            tmp_path / f"{file}.jsonl",
            "".join(f'{{"ids": {one}, "text": "{one[:9]}"}}\n' for one in ids[file::8]),
        )
    data, stream = infeed.open(tmp_path), infeed.stream(tmp_path)
    data = {"stream": stream, "blend": infeed.blend([stream, data])}.get(kind, data)
    fields = [infeed.CausalLM("ids", None, 128, pack=pack) for pack in PACKS]
    fields = {"buckets": fields[2:], "masks": [infeed.MaskedLM("text", BERT, 16)]}.get(kind, fields)
    options = {"batch_size": 64, "shuffle": True} | ({"buckets": 3} if kind == "buckets" else {})
    batches = [
        digests(itertools.islice(infeed.Loader(data, field, **options).repeat(), 0, 400, 10))
        for field in fields
    ]
    assert hashlib.sha1(str(batches).encode()).hexdigest()[:12] == ORDERS[kind]


@pytest.mark.parametrize("opener", [infeed.open, infeed.stream])
def test_rows_that_pad_the_last_batch_carry_no_loss_and_count_for_nothing(tmp_path, opener):
    data, field = opener(json_lines(tmp_path, TEXTS)), causal(32, overlong="truncate")
    (short, exact), (padded, stats) = (
        all_rows(data, field, batch_size=37, last=last) for last in ("short", "pad")
    )
    assert len(padded["labels"]) > len(short["labels"])
    assert (padded["labels"] != -100).sum() == (short["labels"] != -100).sum()
    assert (stats.tokens, stats.cut_tokens, stats.truncated) == (
        exact.tokens,
        exact.cut_tokens,
        exact.truncated,
    )
