"""Short runs of the recipes for language models in PyTorch, and the guides' examples."""

import json
import re
import sys
from unittest import mock

import pytest
import transformers
from token_rows import documents, json_lines

import chat
import gpt_runs
import gpt_torch
from support import ROOT, written
from tokenizer_families import SMOLLM
from training import train_in_torch


def test_a_gpt_learns_and_resumes_on_fewer_ranks(tmp_path):
    flags = gpt_runs.flags_for(tmp_path)
    assert gpt_runs.kill_after_a_checkpoint("gpt_torch.py", tmp_path / "parts", *flags) == 50
    for out in ("parts", "whole"):
        train_in_torch(gpt_torch, *flags, "--out", tmp_path / out)
    whole = gpt_runs.losses(tmp_path / "whole")
    assert gpt_runs.losses(tmp_path / "parts") == pytest.approx(whole, rel=1e-3)
    assert whole[100] < whole[50] < 7.5


def write_chats(path, count):
    turns = ([("user", f"Double {n}."), ("assistant", f"That is {2 * n}.")] for n in range(count))
    chats = ([{"role": role, "content": text} for role, text in one] for one in turns)
    return written(path, "".join(json.dumps({"messages": one}) + "\n" for one in chats))


def test_a_chat_model_learns(tmp_path, capsys):
    config = transformers.AutoConfig.from_pretrained(
        SMOLLM, num_hidden_layers=1, hidden_size=36, head_dim=4, intermediate_size=32
    )
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(
        model := tmp_path / "model"
    )
    transformers.AutoTokenizer.from_pretrained(SMOLLM).save_pretrained(model)
    flags = [
        write_chats(tmp_path / "chats.jsonl", 100),
        "--model",
        model,
        "--output_dir",
        tmp_path / "out",
    ]
    with mock.patch.object(
        sys,
        "argv",
        ["recipe", *map(str, flags), "--length=128", "--learning_rate=0.03", "--use_cpu"],
    ):
        chat.main(*chat.parse())
    before, after = map(
        float, re.search(r"from (\S+) to (\S+)\.", capsys.readouterr().out).groups()
    )
    assert after < before / 2


@pytest.mark.parametrize("page", ["language-models.md", "chat.md", "text.md", "from-maxtext.md"])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_guides_examples_run(tmp_path, monkeypatch, page):
    monkeypatch.chdir(tmp_path)
    for name in ("web", "code"):
        json_lines(tmp_path / name, documents(300, typical_words=100), 2)
    write_chats(tmp_path / "chats.jsonl", 40)
    written(tmp_path / "train.bin", bytes([1, 0]) * 50_000)
    record = {
        "text": "a b",
        "label": 0,
        "words": ["a"],
        "tags": ["O"],
        "prompt": "a",
        "chosen": "b",
        "rejected": "c",
    }
    record |= {"question": "a", "context": "b", "answers": {"text": ["b"], "answer_start": [0]}}
    written(
        tmp_path / "data.jsonl",
        (json.dumps(record | {"source": "a", "target": "b", "negatives": ["c"]}) + "\n") * 64,
    )
    variables = {"__name__": "example"}
    for code in re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL):
        exec(code, variables)
        assert next(iter(variables["loader"])) is not None
    assert "loader" in variables
