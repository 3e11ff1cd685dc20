"""MaskedLM."""

import numpy as np
import pytest
from token_rows import OUTPUTS, all_rows, documents, joined, pieces

import infeed
from tokenizer_families import BERT, GPT2, ROBERTA, library

pytestmark = pytest.mark.filterwarnings("ignore:.*a row of MaskedLM has")
TEXTS = documents(1500, typical_words=60)


def masked(name=BERT, length=128, **options):
    return infeed.MaskedLM("text", name, length, outputs=OUTPUTS, **options)


def unmasked(rows):
    return np.where(rows["labels"] == -100, rows["input_ids"], rows["labels"])


@pytest.mark.parametrize("whole_words", [False, True])
@pytest.mark.parametrize(("name", "mask"), [(BERT, "[MASK]"), (ROBERTA, "<mask>")])
def test_the_shares_are_berts_and_special_tokens_are_spared(name, mask, whole_words):
    rows, _ = all_rows({"text": TEXTS}, masked(name, pack="concat", whole_words=whole_words))
    special = list(library(name).get_added_tokens_decoder())
    chosen, is_plain = rows["labels"] != -100, ~np.isin(unmasked(rows), special)
    assert not chosen[~is_plain].any()
    assert chosen[is_plain].mean() == pytest.approx(0.15, abs=0.005)
    inputs = rows["input_ids"][chosen]
    is_mask, is_same = inputs == library(name).token_to_id(mask), inputs == rows["labels"][chosen]
    assert (is_mask.mean(), is_same.mean()) == pytest.approx((0.8, 0.1), abs=0.01)
    assert not np.isin(inputs[~is_mask], special).any()
    expected = [token for one in library(name).encode_batch_fast(TEXTS) for token in one.ids]
    assert unmasked(rows)[rows["segment_ids"] > 0].tolist() == expected


def test_whole_words_are_chosen_whole():
    texts = ["unaffable tokenizers antidisestablishmentarianism, at last"] * 200
    rows, _ = all_rows({"text": texts}, masked(whole_words=True))
    words = np.array([-1 if n is None else n for n in library(BERT).encode(texts[0]).word_ids])
    for chosen in rows["labels"][:, : len(words)] != -100:
        assert chosen.tolist() == np.isin(words, words[chosen]).tolist()


def test_the_masks_are_fresh_each_epoch_and_the_same_on_any_threads():
    data = infeed.open({"text": TEXTS[:32]})
    one, many = (infeed.Loader(data, masked(), batch_size=8, threads=n) for n in (1, 4))
    first, second = joined(one), joined(one)
    assert (unmasked(first) == unmasked(second)).all()
    assert (first["labels"] != second["labels"]).any(axis=1).mean() > 0.9
    assert (joined(many)["input_ids"] == first["input_ids"]).all()


def test_a_short_text_still_has_loss():
    rows, _ = all_rows({"text": ["yes"] * 100}, masked())
    assert (rows["labels"][:, 1] == library(BERT).token_to_id("yes")).all()


def test_a_truncated_text_keeps_its_last_special_token():
    rows, stats = all_rows({"text": ["a " * 20]}, masked(length=5, overlong="truncate"))
    assert pieces(rows | {"input_ids": unmasked(rows)}) == [(101, 1037, 1037, 1037, 102)]
    assert (stats.truncated, stats.cut_tokens) == (1, 17)


def test_it_needs_a_mask_token():
    with pytest.raises(infeed.ConfigError, match="no mask token"):
        all_rows({"text": ["a"]}, masked(GPT2))
