"""Chat beside transformers' apply_chat_template, with the templates in TRL's package."""

import functools
import importlib.metadata
import itertools
import json
import re

import numpy as np
import pandas as pd
import pytest
from token_rows import OUTPUTS, all_rows, joined, pieces
from tokenizers import decoders
from transformers import AutoTokenizer, PreTrainedTokenizerFast

import infeed
from support import records, shared, whole, written
from tokenizer_families import GPT2, SMOLLM, library

# For each template: its family, the token that ends its texts, and what ends the assistant's turn.
FAMILIES = {
    "llama3": ("llama3", "<|eot_id|>", "<|eot_id|>"),
    "llama3_1": ("llama3", "<|eot_id|>", "<|eot_id|>"),
    "llama3_2": ("llama3", "<|eot_id|>", "<|eot_id|>"),
    "qwen2_5": ("qwen", "<|im_end|>", "<|im_end|>"),
    "qwen3": ("qwen", "<|im_end|>", "<|im_end|>"),
    "gemma": ("gemma", "<eos>", "<end_of_turn>"),
    "gemma3": ("gemma", "<eos>", "<end_of_turn>"),
    "mistral": ("mistral", "</s>", "</s>"),
    "mistral_medium_3_5": ("tekken", "</s>", "</s>"),
    "phi3": ("llama2", "<|endoftext|>", "<|end|>"),
    "phi4": ("qwen", "<|im_end|>", "<|im_end|>"),
    "smollm2": (SMOLLM, "<|im_end|>", "<|im_end|>"),
}
WITH_TOOLS = ["llama3_1", "llama3_2", "qwen2_5", "qwen3", "mistral_medium_3_5"]


def template(name):
    return (
        importlib.metadata.distribution("trl")
        .locate_file(f"trl/chat_templates/{name}.jinja")
        .read_text()
    )


@functools.cache
def tokenizer_for(name):
    family, eos, _ = FAMILIES[name]
    added = [token.content for token in library(family).get_added_tokens_decoder().values()]
    bos = next((token for token in ("<|begin_of_text|>", "<bos>", "<s>") if token in added), None)
    return PreTrainedTokenizerFast(
        tokenizer_object=library(family), bos_token=bos, eos_token=eos, chat_template=template(name)
    )


def chat(*texts, system=None):
    turns = zip(itertools.cycle(["user", "assistant"]), texts, strict=False)
    return [
        {"role": role, "content": text}
        for role, text in [*[("system", system)] * bool(system), *turns]
    ]


def rows_of(name, chats, length=2048, tools=None, **options):
    columns = {"messages": chats} | ({} if tools is None else {"tools": tools})
    field = infeed.Chat(
        "messages", tokenizer_for(name), length, outputs=OUTPUTS, tools=tools and "tools", **options
    )
    return all_rows(columns, field)[0]


def their_ids(name, messages, **options):
    """Llama 3.2's template would ask the clock."""
    return tuple(
        tokenizer_for(name).apply_chat_template(messages, date_string="26 Jul 2024", **options)[
            "input_ids"
        ]
    )


def texts_with_loss(name, labels):
    """Each run of tokens, without white space, which may be in the token before a text."""
    runs = [
        list(run) for has_loss, run in itertools.groupby(labels.tolist(), (-100).__ne__) if has_loss
    ]
    return [squeezed(spelled(name, run)) for run in runs]


def spelled(name, ids):
    is_byte_level = FAMILIES[name][0] not in ("llama2", "mistral", "gemma")
    decoder = decoders.ByteLevel() if is_byte_level else decoders.ByteFallback()
    return decoder.decode(tokenizer_for(name).convert_ids_to_tokens(ids))


def squeezed(text):
    return "".join(text.replace("▁", "").replace("<think>\n\n</think>", "").split())


def check(name, chats, length=2048):
    rows = rows_of(name, chats, length)
    assert pieces(rows) == [their_ids(name, messages) for messages in chats]
    for messages, labels in zip(chats, rows["labels"], strict=True):
        answers = [one["content"] for one in messages if one["role"] == "assistant"]
        assert texts_with_loss(name, labels) == [
            squeezed(text + FAMILIES[name][2]) for text in answers
        ]


@pytest.mark.parametrize("name", FAMILIES)
def test_only_what_the_assistant_says_carries_loss(name):
    chats = [
        chat("Hi", "Hello!"),
        chat("Say yes", "yes", "yes", "yes", "Again", "yes"),
        chat("assistant", "assistant", "user", "model"),
        chat(" Spaces \n", "\n around  ", "é 中 🥱", "é 中 🥱"),
        chat("Private \U000f0001", "Use \U000f0002"),
    ]
    if name != "mistral_medium_3_5":
        chats.append(chat("Nothing?", "", "Sure?", "Sure"))
    if name != "gemma":
        chats.append(chat("Hi", "Be brief", "Why?", "So", system="Be brief"))
    check(name, chats)


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize("file", ["messages.jsonl", "messages-system.jsonl"])
def test_real_chats(name, file):
    chats = [
        json.loads(line)["messages"] for line in (shared("lm/chat") / file).read_text().splitlines()
    ]
    check(
        name, [one for one in chats if name != "gemma" or one[0]["role"] != "system"][:60], 1 << 15
    )


SCHEMA = {
    "type": "function",
    "function": {"name": "add", "description": "Adds <a> & é", "parameters": {"type": "object"}},
}
CALL = {"id": "abcdefghi", "type": "function", "function": {"name": "add", "arguments": {"a": 40}}}
CALLING = [
    *chat("What is it?", system="Be exact"),
    {"role": "assistant", "content": "", "tool_calls": [CALL]},
    {"role": "tool", "name": "add", "tool_call_id": "abcdefghi", "content": "RESULT"},
    {"role": "assistant", "content": "It is 42"},
]


@pytest.mark.parametrize("name", WITH_TOOLS)
def test_a_call_carries_loss_and_its_result_does_not(name):
    rows = rows_of(name, [CALLING, chat("a", "b")], 2048, tools=[[SCHEMA], None])
    assert pieces(rows) == [
        their_ids(name, CALLING, tools=[SCHEMA]),
        their_ids(name, chat("a", "b")),
    ]
    call, answer = texts_with_loss(name, rows["labels"][0])
    assert re.search('add.*{"a":40}', call)
    assert (call.endswith(FAMILIES[name][2]), "RESULT" in call, "assistant" in call) == (
        True,
        False,
        False,
    )
    assert answer == "Itis42" + FAMILIES[name][2]


@pytest.mark.parametrize("name", ["llama3_1", "qwen2_5", "qwen3"])
def test_real_sharegpt_with_tools(name):
    data = infeed.open(shared("lm/chat") / "sharegpt-tools.json").select(range(60))
    field = infeed.Chat(
        "conversations", tokenizer_for(name), 1 << 14, tools="tools", outputs=OUTPUTS
    )
    rows, _ = all_rows(data, field)
    roles = {"human": "user", "gpt": "assistant", "observation": "tool"}
    for record, ids, labels in zip(records(data), pieces(rows), rows["labels"], strict=True):
        messages = [
            {"role": roles[turn["from"]], "content": turn["value"]}
            if turn["from"] in roles
            else {
                "role": "assistant",
                "content": "",
                "tool_calls": [{"type": "function", "function": json.loads(turn["value"])}],
            }
            for turn in record["conversations"]
        ]
        assert ids == their_ids(name, messages, tools=json.loads(record["tools"]) or None)
        assert len(texts_with_loss(name, labels)) == [one["role"] for one in messages].count(
            "assistant"
        )


@pytest.mark.parametrize("name", ["llama3", "qwen2_5", "gemma3", "phi3"])
def test_a_template_that_marks_the_assistant_gives_the_same_rows(name):
    chats = [chat("a", "b", "c", "d")]
    plain, marked = (
        rows_of(name, chats),
        rows_of(name, chats, template=template(f"{name}_training")),
    )
    assert (marked["labels"] == plain["labels"]).all()


def test_qwen3_drops_the_reasoning_of_earlier_turns():
    messages = chat("a", "<think>\nOld\n</think>\n\nb", "c", "<think>\nNew\n</think>\n\nd")
    rows = rows_of("qwen3", [messages])
    assert pieces(rows) == [their_ids("qwen3", messages)]
    assert texts_with_loss("qwen3", rows["labels"][0]) == [
        "b<|im_end|>",
        "<think>New</think>d<|im_end|>",
    ]


def test_train_on_chooses_the_turns():
    chats = [chat("a", "b", "c", "d")]
    assert texts_with_loss("qwen2_5", rows_of("qwen2_5", chats, train_on="last")["labels"][0]) == [
        "d<|im_end|>"
    ]
    rows = rows_of("qwen2_5", chats, train_on="all")
    assert (rows["labels"] != -100).sum() == rows["attention_mask"].sum() - 1


def test_a_hub_name_brings_its_template_and_transformers_rule_for_words():
    messages = chat("Hi", "Steps:\n\n1. Go")
    rows, _ = all_rows(
        {"messages": [messages]}, infeed.Chat("messages", SMOLLM, 64, outputs=OUTPUTS)
    )
    assert pieces(rows) == [
        tuple(AutoTokenizer.from_pretrained(SMOLLM).apply_chat_template(messages)["input_ids"])
    ]


@pytest.mark.parametrize("opener", [infeed.open, infeed.stream])
def test_a_preference_pair_is_two_fields(opener):
    path, name = shared("lm/chat") / "preferences.jsonl", "smollm2"
    fields = {}
    for side in ("chosen", "rejected"):
        fields |= infeed.Chat(["prompt", side], tokenizer_for(name), 4096, prefix=f"{side}_")
    rows, _ = all_rows(opener(path), fields)
    for (row, line), side in itertools.product(
        enumerate(path.read_text().splitlines()), ("chosen", "rejected")
    ):
        pair = json.loads(line)
        ids = rows[f"{side}_input_ids"][row][rows[f"{side}_attention_mask"][row] == 1]
        assert tuple(ids) == their_ids(name, pair["prompt"] + pair[side])
        assert texts_with_loss(name, rows[f"{side}_labels"][row]) == [
            squeezed(pair[side][0]["content"]) + "<|im_end|>"
        ]


def test_a_prompt_and_a_completion_may_be_texts():
    field = infeed.Chat(["q", "a"], tokenizer_for("llama3"), 2048, outputs=OUTPUTS)
    rows, _ = all_rows({"q": ["[1] Hi"], "a": ['{"x": 1}']}, field)
    assert (rows["labels"] == rows_of("llama3", [chat("[1] Hi", '{"x": 1}')])["labels"]).all()


@pytest.mark.parametrize("kind", ["parquet", "csv", "json"])
def test_chats_in_other_files_give_the_same_rows(tmp_path, kind):
    chats = [chat("a", "b"), CALLING]
    frame = pd.DataFrame(
        {"messages": list(map(json.dumps, chats)) if kind == "csv" else chats, "n": [1, 2]}
    )
    getattr(frame, f"to_{kind}")(path := tmp_path / f"chats.{kind}")
    rows, _ = all_rows(
        infeed.open(path), infeed.Chat("messages", tokenizer_for("qwen2_5"), 2048, outputs=OUTPUTS)
    )
    assert (rows["labels"] == rows_of("qwen2_5", chats)["labels"]).all()


def test_prompts_are_padded_on_the_left_and_options_reach_the_template():
    tokenizer, chats = tokenizer_for("qwen3"), [chat("Hi"), chat("A longer question", "b", "c")]
    options = {"enable_thinking": False}
    batch = whole(
        {"m": chats},
        infeed.Chat("m", tokenizer, 64, generation_prompt=True, template_options=options),
    )
    assert list(batch) == ["input_ids", "attention_mask"]
    for row, messages in enumerate(chats):
        ids = their_ids("qwen3", messages, add_generation_prompt=True, **options)
        assert (
            tuple(batch["input_ids"][row, -len(ids) :]),
            batch["attention_mask"][row].sum(),
        ) == (ids, len(ids))


def test_packed_chats_keep_their_loss(tmp_path):
    chats = [chat("q " * (n % 17), f"answer {n}") for n in range(200)]
    path = written(
        tmp_path / "a.jsonl", "".join(json.dumps({"messages": one}) + "\n" for one in chats)
    )
    alone = rows_of("smollm2", chats, 512)
    field = infeed.Chat("messages", tokenizer_for("smollm2"), 512, pack="fit", outputs=OUTPUTS)
    loader = infeed.Loader(infeed.stream(path), field, batch_size=1, shuffle=True)
    packed = joined(itertools.islice(loader, len(all_rows(infeed.open(path), field)[0]["labels"])))
    assert sorted(pieces(packed | {"input_ids": packed["labels"]})) == sorted(
        pieces(alone | {"input_ids": alone["labels"]})
    )


@pytest.mark.parametrize(
    ("name", "bad", "message"),
    [
        ("qwen2_5", [{"role": "bot", "content": "x"}], "unknown role 'bot'. Use one of"),
        ("qwen2_5", chat("Alone"), "no assistant turn.*train_on='all'"),
        ("qwen2_5", [{"role": "user"}, *chat("a", "b")], "message 0 has no text"),
        ("qwen2_5", "Just text", "where a list of messages belongs"),
        ("qwen2_5", ["Just text"], "Give it 'role' and 'content'"),
        ("gemma", chat("a", "b", system="c"), "template raised.*System role not supported"),
    ],
)
def test_a_bad_chat_is_named_or_skipped(tmp_path, warned, name, bad, message):
    lines = [json.dumps({"messages": one}) + "\n" for one in (chat("a", "b"), bad, chat("c", "d"))]
    field = infeed.Chat("messages", tokenizer_for(name), 128)
    for opener in (infeed.open, infeed.stream):
        data = opener(written(tmp_path / "chats.jsonl", "".join(lines)))
        with pytest.raises(infeed.DataError, match=f"chats.jsonl.*line 2.*{message}"):
            all_rows(data, field)
        rows, stats = all_rows(data, field, on_error="skip")
        assert (len(rows["labels"]), stats.skipped_records) == (2, 1)


def test_chats_that_are_cut_before_their_loss_are_skipped_up_to_a_tenth(warned):
    field, short, long = (
        infeed.Chat("m", tokenizer_for("llama3"), 64),
        chat("a", "b"),
        chat("word " * 99, "b"),
    )
    rows, stats = all_rows({"m": [short] * 9 + [long]}, field)
    assert (len(rows["labels"]), stats.skipped_records) == (9, 1)
    assert "none of its first 64 tokens carries loss" in warned.text
    with pytest.raises(infeed.DataError, match=r"skip 2 of 10 records.*record 8.*Raise length"):
        all_rows({"m": [short] * 8 + [long] * 2}, field)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("{{ messages.__class__.__mro__[1].__subclasses__() }}", "SecurityError"),
        ("{{ messages.pop() }}", "SecurityError"),
        ("{{ messages[0].content }} and no answer", "cannot be found"),
        ("{% for m in messages %}{{ m.content | length }}{% endfor %}", "cannot be found"),
    ],
)
def test_a_template_stays_in_the_sandbox_and_must_show_the_answer(source, message):
    with pytest.raises(infeed.DataError, match=message):
        rows_of("llama3", [chat("a", "b")], template=source)


def test_a_missing_or_broken_template_is_refused_at_once():
    with pytest.raises(infeed.ConfigError, match="has no chat template"):
        infeed.Chat("m", GPT2, 8)
    with pytest.raises(infeed.ConfigError, match="no valid Jinja: at line 2"):
        infeed.Chat("m", GPT2, 8, template="a\n{% if %}")


def test_what_a_template_leaves_out_is_told_of(warned):
    assert np.size(rows_of("smollm2", [chat("a", "b")], tools=[[SCHEMA]])["labels"]) > 0
    assert "leaves out the tools" in warned.text


def with_loss(source, messages):
    return texts_with_loss(
        "qwen3", rows_of("qwen3", [messages], template=template(source))["labels"][0]
    )


@pytest.mark.parametrize("source", ["qwen3", "gptoss", "glm4_7", "nemotron_3_nano"])
def test_reasoning_carries_loss(source):
    answer = {"role": "assistant", "content": "ANSWER", "reasoning_content": "REASON"}
    assert re.search("REASON.*ANSWER", *with_loss(source, [*chat("q"), answer]))
    if source != "gptoss":
        assert re.search(
            "REASON.*ANSWER", *with_loss(source, chat("q", "<think>REASON</think>ANSWER"))
        )


def test_the_text_of_others_never_carries_loss():
    messages = [*chat("a", "b"), *chat("c", "d", system="RULE")]
    assert [text[0] for text in with_loss("glm4_7", messages) if "RULE" not in text] == ["b", "d"]
    speaking = [*CALLING[1:2], CALLING[2] | {"content": "Let me see"}, *CALLING[3:]]
    with pytest.raises(infeed.DataError, match="another's text inside the assistant's message 1"):
        with_loss("gemma4", speaking)


def test_a_turn_of_no_weight_carries_no_loss():
    messages = chat("a", "b", "c", "d")
    messages[1]["weight"] = 0
    assert with_loss("qwen2_5", messages) == ["d<|im_end|>"]


@pytest.mark.parametrize(
    "answer", [json.dumps(chat("hi", "yo")), '{"role": "cook"}', '[{"from": "Ann", "value": 5}]']
)
def test_an_answer_that_looks_like_messages_stays_text(answer):
    field = infeed.Chat(["q", "a"], tokenizer_for("llama3"), 128, outputs=OUTPUTS)
    assert pieces(all_rows({"q": ["Hi"], "a": [answer]}, field)[0]) == [
        their_ids("llama3", chat("Hi", answer))
    ]


@pytest.mark.filterwarnings("ignore:Skipped")
def test_a_missing_prompt_or_completion_is_skipped():
    columns = {"q": [None, "", "a", "a", *"a" * 36], "a": ["b", "b", None, "", *"b" * 36]}
    assert (
        all_rows(columns, infeed.Chat(["q", "a"], tokenizer_for("llama3"), 128))[1].skipped_records
        == 4
    )


def test_null_arguments_are_told_of(warned):
    call = CALL | {"function": {"name": "add", "arguments": {"a": None}}}
    rows_of("qwen2_5", [[CALLING[1], CALLING[2] | {"tool_calls": [call]}]])
    assert "an argument that is null" in warned.text
