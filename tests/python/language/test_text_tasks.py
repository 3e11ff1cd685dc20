"""Text beside what transformers' examples do for each task."""

import functools

import numpy as np
import pytest
from token_rows import all_rows, documents
from transformers import AutoTokenizer

import infeed
from support import whole
from tokenizer_families import BERT, GPT2, ROBERTA, T5, XLMR

pytestmark = pytest.mark.filterwarnings("ignore:.*longer than Text's max_length")
TEXTS = [*documents(40), "A naïve café in 東京, 🥱 and İstanbul"]
FIXED = {"padding": "max_length", "truncation": True, "max_length": 48}


@functools.cache
def auto(name, **options):
    return AutoTokenizer.from_pretrained(name, **options)


def lists(batch):
    return {name: array.tolist() for name, array in batch.items()}


@pytest.mark.parametrize("name", [BERT, ROBERTA, XLMR, T5])
@pytest.mark.parametrize("given", [str, auto], ids=["by name", "object"])
def test_the_models_outputs(name, given):
    batch = whole({"text": TEXTS}, infeed.Text("text", given(name), 48, outputs="model"))
    assert lists(batch) == dict(auto(name)(TEXTS, **FIXED))


@pytest.mark.parametrize("name", [BERT, ROBERTA, XLMR])
def test_tagging_words(name):
    tokenizer = auto(name, **{"add_prefix_space": True} if name == ROBERTA else {})
    words, classes = [[*text.split(), "\u200b", "end"] for text in TEXTS], ["O", "B-X", "I-X"]
    tags = [[len(word) % 3 for word in one] for one in words]
    expected = tokenizer(words, is_split_into_words=True, **FIXED)
    labels = []
    for row, own in enumerate(tags):
        ids = expected.word_ids(row)
        labels.append(
            [
                -100 if n is None or n == before else own[n]
                for before, n in zip([None, *ids], ids, strict=False)
            ]
        )
    columns = {"words": words, "tags": tags, "names": [[classes[n] for n in one] for one in tags]}
    fields = {
        **infeed.Text("words", tokenizer, 48, words=True, outputs="model"),
        "labels": infeed.TokenLabels("tags", like="input_ids"),
        "named": infeed.TokenLabels("names", like="words", classes=classes),
    }
    assert lists(whole(columns, fields)) == {**expected, "labels": labels, "named": labels}


@pytest.mark.parametrize(
    ("tags", "message"),
    [
        (["O"], "1 tag for 2 words"),
        (["O", "B-Y"], "'B-Y' is not in.*'B-X'"),
        (None, "where tags belong"),
    ],
)
def test_bad_tags_name_their_record(tags, message):
    fields = (
        infeed.Text("words", BERT, 8, words=True),
        infeed.TokenLabels("tags", like="words", classes=["O", "B-X"]),
    )
    with pytest.raises(infeed.DataError, match=f"record 1.*{message}"):
        whole({"words": [["a"], ["a", "b"]], "tags": [["O"], tags]}, fields)


def positions_of(answer, offsets, sequences):
    context = [at for at, sequence in enumerate(sequences) if sequence == 1]
    if not answer["text"]:
        return 0, 0
    begin = answer["answer_start"][0]
    end = begin + len(answer["text"][0])
    if offsets[context[0]][0] > begin or offsets[context[-1]][1] < end:
        return 0, 0
    return max(at for at in context if offsets[at][0] <= begin), min(
        at for at in context if offsets[at][1] >= end
    )


@pytest.mark.parametrize("name", [BERT, ROBERTA, XLMR])
def test_extractive_questions(name):
    questions = [f"Where is word {n}?" for n in range(len(TEXTS))]
    answers = [
        {"text": [word := text.split()[-2 if n % 2 else 1]], "answer_start": [text.rindex(word)]}
        for n, text in enumerate(TEXTS)
    ]
    answers[3] = {"text": [], "answer_start": []}
    windows = FIXED | {"truncation": "only_second", "stride": 8}
    expected = auto(name)(
        questions, TEXTS, return_overflowing_tokens=True, return_offsets_mapping=True, **windows
    )
    outputs = ["input_ids", "attention_mask", "offset_mapping"]
    fields = {
        **infeed.Text(["question", "context"], name, 48, stride=8, outputs=outputs),
        **infeed.AnswerSpan("answers", like="input_ids"),
        "record": infeed.Index(),
    }
    rows, _ = all_rows({"question": questions, "context": TEXTS, "answers": answers}, fields)
    assert (
        rows["record"].tolist() == expected["overflow_to_sample_mapping"] != list(range(len(TEXTS)))
    )
    for key in outputs:
        assert rows[key].tolist() == np.array(expected[key]).tolist()
    assert list(zip(rows["start_positions"], rows["end_positions"], strict=True)) == [
        positions_of(answers[record], expected["offset_mapping"][row], expected.sequence_ids(row))
        for row, record in enumerate(rows["record"])
    ]


def test_sequence_to_sequence():
    fields = {
        **infeed.Text("source", T5, 48, outputs="model"),
        **infeed.Text("target", T5, 48, outputs=["labels"]),
    }
    expected = dict(auto(T5)(TEXTS, text_target=TEXTS[::-1], **FIXED))
    expected["labels"] = [[-100 if n == 0 else n for n in row] for row in expected["labels"]]
    assert lists(whole({"source": TEXTS, "target": TEXTS[::-1]}, fields)) == expected


def test_lists_of_negatives_and_of_choices(warned):
    given = [TEXTS[:3], TEXTS[3:5], TEXTS[5:9]]
    fields = {
        **infeed.Text("others", BERT, 48, count=3),
        **infeed.Text(["query", "others"], BERT, 48, count=3, prefix="pair_"),
        "length": infeed.Length("input_ids"),
    }
    batch = whole({"query": ["a", "b", "c"], "others": given}, fields)
    for row, (query, texts) in enumerate(zip("abc", given, strict=True)):
        kept = texts[:3]
        assert (
            batch["input_ids"][row, : len(kept)].tolist() == auto(BERT)(kept, **FIXED)["input_ids"]
        )
        assert (
            batch["pair_token_type_ids"][row, : len(kept)].tolist()
            == auto(BERT)([query] * len(kept), kept, **FIXED)["token_type_ids"]
        )
    assert (batch["length"] == batch["attention_mask"].sum(-1)).all()
    assert batch["length"][1, 2] == 0


def test_batched_generation():
    tokenizer = auto(GPT2, padding_side="left", truncation_side="left", pad_token="<|endoftext|>")
    fields = {
        **infeed.Text("text", tokenizer, 48, outputs="model", padding_side="left"),
        "real": infeed.PaddingMask("text"),
    }
    expected = tokenizer(TEXTS, **FIXED)
    assert lists(whole({"text": TEXTS}, fields)) == {**expected, "real": expected["attention_mask"]}


@pytest.mark.parametrize("truncation", ["only_first", "only_second", "longest_first"])
def test_truncation_chooses_the_text_to_cut(truncation):
    pair = [["a " * 40, "a"], ["b " * 40, "b"]]
    batch = whole(
        dict(zip("ab", pair, strict=True)), infeed.Text(["a", "b"], BERT, 48, truncation=truncation)
    )
    assert lists(batch) == dict(auto(BERT)(*pair, **FIXED | {"truncation": truncation}))
    with pytest.raises(infeed.DataError, match=r"record 0.*does not fit max_length=8"):
        whole({"a": pair[0]}, infeed.Text("a", BERT, 8, truncation=False))


def test_characters_are_their_places_in_the_alphabet():
    field = infeed.Text(
        "text", infeed.Characters(["<pad>", *"abé "]), 5, outputs=["input_ids", "labels"]
    )
    assert lists(whole({"text": ["é ab"]}, field)) == {
        "input_ids": [[3, 4, 1, 2, 0]],
        "labels": [[3, 4, 1, 2, -100]],
    }
    with pytest.raises(infeed.DataError, match=r"record 1.*'z'"):
        whole({"text": ["a", "az"]}, field)


def test_an_array_pads_with_a_value_and_an_apply_unpacks():
    fields = {
        "ids": infeed.Array("ids", pad_to=3, pad_value=-100),
        **infeed.Apply(
            lambda row, _: (row["ids"][0], len(row["ids"])), "ids", outputs=["first", "size"]
        ),
    }
    assert lists(whole({"ids": [[1], [2, 3]]}, fields)) == {
        "ids": [[1, -100, -100], [2, 3, -100]],
        "first": [1, 2],
        "size": [1, 2],
    }
