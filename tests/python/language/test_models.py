"""transformers' models on packed rows."""

import numpy as np
import pytest
import torch
import transformers
from token_rows import documents

import infeed
import infeed.transformers
from tokenizer_families import library

TOKENIZER = transformers.PreTrainedTokenizerFast(
    tokenizer_object=library("qwen"), eos_token="<|endoftext|>", mask_token="<think>"
)
DATA = infeed.open({"text": documents(60, typical_words=6)})
SIZES = {
    "vocab_size": len(TOKENIZER),
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 32,
    "initializer_range": 0.3,
}
IDS = dict.fromkeys(("pad", "bos", "eos", "cls", "sep"), 1)
CAUSAL = ("gpt2", "llama")


def model_of(kind):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(
        kind, **SIZES, **{f"{role}_token_id": n for role, n in IDS.items()}
    )
    auto = (
        transformers.AutoModelForCausalLM if kind in CAUSAL else transformers.AutoModelForMaskedLM
    )
    return auto.from_config(config).eval()


def field_for(kind, pack="fit", **options):
    return (infeed.CausalLM if kind in CAUSAL else infeed.MaskedLM)(
        "text", TOKENIZER, 128, pack=pack, **options
    )


def loader_for(kind, **options):
    return infeed.torch.Loader(DATA, field_for(kind, **options), batch_size=4, shuffle=True)


def loss_one_by_one(model, batch):
    total, count = 0, 0
    for ids, labels, positions in zip(
        *(batch[name] for name in ("input_ids", "labels", "position_ids")), strict=True
    ):
        starts = np.flatnonzero(positions == 0)[1:].tolist()
        for own, targets in zip(ids.tensor_split(starts), labels.tensor_split(starts), strict=True):
            if weight := (targets != -100).sum():
                total += weight * model(input_ids=own[None], labels=targets[None]).loss
                count += weight
    return (total / count).item()


@pytest.mark.parametrize("pack", ["concat", "fit"])
@pytest.mark.parametrize("kind", ["gpt2", "llama", "bert"])
@torch.no_grad()
def test_a_packed_row_has_the_loss_of_its_pieces(kind, pack):
    model, batch = model_of(kind), loader_for(kind, pack=pack).batch(0)
    assert model(**batch, use_cache=False).loss.item() == pytest.approx(
        loss_one_by_one(model, batch), rel=1e-5
    )


@pytest.mark.parametrize(
    ("kind", "options", "more", "advice"),
    [
        ("gpt2", {}, {"use_cache": False}, []),
        ("llama", {}, {"use_cache": False}, []),
        ("bert", {}, {}, []),
        ("llama", {}, {}, ["use_cache=False"]),
        (
            "llama",
            {"outputs": ["input_ids", "labels", "position_ids", "attention_mask"]},
            {"use_cache": False},
            ["no attention_mask"],
        ),
        ("roberta", {}, {}, ["RoBERTa's positions start at 2"]),
        ("roberta", {"position_offset": 2}, {}, []),
        ("modernbert", {}, {}, ["modernbert model does not keep pieces apart"]),
    ],
    ids=str,
)
def test_check_tells_when_the_pieces_differ(kind, options, more, advice):
    model = model_of(kind).train()
    findings = infeed.check(
        lambda batch: model(**batch, **more).loss.backward(), loader_for(kind, **options), steps=3
    )
    told = [str(finding) for finding in findings if finding.kind == "packing"]
    assert len(told) == len(advice)
    assert all(map(str.__contains__, told, advice))
    assert model.training


def test_the_trainer_keeps_the_pieces_apart(tmp_path):
    model, field = model_of("llama"), field_for("llama")
    arguments = transformers.TrainingArguments(
        tmp_path, per_device_eval_batch_size=64, use_cache=True, report_to=[], use_cpu=True
    )
    loss = infeed.transformers.Trainer(model, arguments, fields=field).evaluate(DATA)["eval_loss"]
    [batch] = infeed.torch.Loader(DATA, field, batch_size=64, last="short")
    assert loss == pytest.approx(loss_one_by_one(model, batch), rel=1e-5)


def test_the_trainer_takes_buckets(tmp_path):
    model, widths = model_of("llama"), set()
    model.register_forward_pre_hook(
        lambda _, __, given: widths.add(given["input_ids"].shape[1]), with_kwargs=True
    )
    arguments = transformers.TrainingArguments(
        tmp_path,
        num_train_epochs=1,
        per_device_train_batch_size=4,
        report_to=[],
        use_cpu=True,
        save_strategy="no",
    )
    options = {"train_dataset": DATA, "fields": field_for("llama", pack=False, dtype="int32")}
    infeed.transformers.Trainer(
        model, arguments, loader_options={"buckets": [16, 128]}, **options
    ).train()
    assert widths == {16, 128}
    with pytest.raises(infeed.ConfigError, match="one batch size"):
        infeed.transformers.Trainer(
            model, arguments, loader_options={"buckets": {128: 4}}, **options
        )
