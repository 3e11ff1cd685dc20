"""Rows of like lengths."""

import itertools
import json
import logging

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from token_rows import documents, json_lines

import infeed
from support import whole
from tokenizer_families import BERT, GPT2

pytestmark = pytest.mark.filterwarnings("ignore:.*so it is cut", "ignore:.*longer than Text's")
DATA = infeed.open({"text": documents(600)})
FIELDS = {
    **infeed.Text("text", BERT, 256, outputs=["input_ids"]),
    "length": infeed.Length("input_ids"),
    "real": infeed.PaddingMask("input_ids"),
    "index": infeed.Index(),
    "valid": infeed.Valid(),
}


def loader(buckets=(32, 64, 256), kind=infeed.Loader, **options):
    sizes = {} if isinstance(buckets, dict) else {"global_batch_size": 24}
    return kind(DATA, FIELDS, buckets=buckets, **sizes | {"shuffle": True} | options)


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("buckets", [4, [32, 64, 256], {32: 48, 64: 24, 256: 6}], ids=str)
def test_each_record_comes_once_and_whole_in_a_listed_shape(buckets, shuffle):
    expected, seen, tokens = whole(DATA, FIELDS), [], 0
    batches = loader(buckets, shuffle=shuffle, last="pad")
    for batch in (epoch := list(batches)):
        width, valid = batch["input_ids"].shape[1], batch["valid"]
        records = batch["index"][valid]
        assert (batch["length"][valid] == expected["length"][records]).all()
        for name in ("input_ids", "real"):
            assert (batch[name][valid] == expected[name][records, :width]).all()
        assert (batch["real"].sum(1) == batch["length"]).all()
        seen += records.tolist()
        tokens += batch["input_ids"].size
    assert (sorted(seen), len(epoch)) == (list(range(600)), len(batches))
    assert {batch["input_ids"].shape for batch in epoch} == set(batches.shapes)
    assert tokens < 0.45 * 600 * 256


@given(
    st.lists(st.integers(2, 40), min_size=12, max_size=80),
    st.sampled_from([2, 3, 6]),
    st.integers(0, 30),
)
def test_all_ranks_have_one_bucket_and_resume(lengths, ranks, step):
    data = infeed.open({"ids": [[n] * length for n, length in enumerate(lengths)]})
    field = infeed.CausalLM("ids", None, 40, pack=False)
    options = {"buckets": {8: 12, 16: 6, 40: 6}, "shuffle": True}
    alone = infeed.Loader(data, field, **options)
    expected = [batch["labels"].tolist() for batch in itertools.islice(alone.repeat(step), 9)]
    found = []
    for rank in range(ranks):
        own = infeed.Loader(data, field, rank=rank, world_size=ranks, **options)
        own.load_state_dict(json.loads(json.dumps(alone.state_dict(step))))
        found.append([batch["labels"] for batch in itertools.islice(own.repeat(), 9)])
    assert [np.concatenate(parts).tolist() for parts in zip(*found, strict=True)] == expected


def test_chosen_lengths_are_round_and_told(caplog):
    with caplog.at_level(logging.INFO, "infeed"):
        widths = [width for _, width in loader(4).shapes]
    assert len(widths) == 4
    assert all(
        width % (8 if width <= 128 else 128) == 0 and str(width) in caplog.text for width in widths
    )


def test_the_longest_field_picks_the_bucket():
    fields = (
        infeed.Text("a", GPT2, 64, outputs=["labels"]),
        infeed.Text("b", GPT2, 32, outputs=["labels"]),
    )
    data = infeed.open({"a": ["x", "x", " x" * 50], "b": ["y", " y" * 20, "y"]})
    batches = infeed.Loader(data, fields, batch_size=1, buckets=[8, 24, 64])
    assert sorted((a["labels"].shape[1], b["labels"].shape[1]) for a, b in batches) == [
        (8, 8),
        (24, 24),
        (64, 32),
    ]


def test_what_cannot_have_buckets_is_refused(tmp_path):
    text = infeed.Text("text", BERT, 256)
    cases = [
        (DATA, infeed.CausalLM("text", GPT2, 256), [256], "pack"),
        (DATA, infeed.Index(), [8], "buckets"),
        (DATA, text, [8, 16], "256"),
        (DATA, text, {256: 4}, "own batch sizes"),
        (infeed.stream(json_lines(tmp_path, ["a"])), text, [256], "not go with a stream"),
    ]
    for data, fields, buckets, message in cases:
        with pytest.raises(infeed.ConfigError, match=message):
            infeed.Loader(data, fields, batch_size=4, buckets=buckets)
    with pytest.raises(infeed.ConfigError, match="buckets"):
        loader([64, 256]).load_state_dict(loader().state_dict())


def test_torch_gathers_in_the_records_order_and_check_finds_no_fault():
    batches = loader(kind=infeed.torch.Loader, shuffle=False, last="pad")
    ids, records = batches.gather([(batch["input_ids"], batch["index"]) for batch in batches])
    assert (ids.numpy() == whole(DATA, FIELDS)["input_ids"]).all()
    assert records.tolist() == list(range(600))
    model = torch.nn.Embedding(30522, 128)
    findings = infeed.check(
        lambda batch: model(batch["input_ids"]).sum().backward(),
        loader(kind=infeed.torch.Loader),
        steps=12,
    )
    assert [finding for finding in findings if finding.kind == "recompile"] == []
