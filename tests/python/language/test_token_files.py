"""Megatron's, nanoGPT's and llm.c's files of ids, and the commands for tokens."""

import itertools
import json
import struct

import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from token_rows import (
    EOS,
    OUTPUTS,
    all_rows,
    documents,
    encoded,
    joined,
    json_lines,
    pieces,
    tokens_in,
)

import infeed
from support import command, shared, written
from tokenizer_families import GPT2, SMOLLM, XLMR, library

OPENERS = pytest.mark.parametrize("opener", [infeed.open, infeed.stream])
pytestmark = pytest.mark.filterwarnings("ignore:.*carries loss")


def field(length=64, **options):
    return infeed.CausalLM("tokens", None, length, outputs=OUTPUTS, **options)


def read_megatron(index):
    content = index.read_bytes()
    magic, version, code, count, bounds = struct.unpack_from("<9sQBQQ", content)
    assert (magic, version, len(content)) == (b"MMIDIDX\0\0", 1, 34 + 12 * count + 8 * bounds)
    ids = np.fromfile(index.with_suffix(".bin"), {8: np.uint16, 4: np.int32}[code])
    lengths = np.frombuffer(content, np.int32, count, 34)
    starts = np.frombuffer(content, np.int64, count, 34 + 4 * count) // ids.itemsize
    return [tuple(ids[s : s + n].tolist()) for s, n in zip(starts, lengths, strict=True)]


def write_megatron(stem, sequences, bounds):
    lengths = np.int32(list(map(len, sequences)))
    parts = lengths, 2 * (np.cumsum(lengths, dtype=np.int64) - lengths), np.int64(bounds)
    header = struct.pack("<9sQBQQ", b"MMIDIDX\0\0", 1, 8, len(lengths), len(bounds))
    written(stem.with_suffix(".bin"), np.uint16(list(itertools.chain(*sequences))).tobytes())
    return written(stem.with_suffix(".idx"), header + b"".join(part.tobytes() for part in parts))


@OPENERS
@pytest.mark.parametrize("pattern", ["*.idx", "*.bin", "*"])
def test_megatrons_real_files(opener, pattern):
    [index] = shared("lm/tokens/megatron").glob("*.idx")
    expected = read_megatron(index)
    rows, _ = all_rows(
        opener(str(index.parent / pattern)), field(max(map(len, expected)), pack="fit")
    )
    assert sorted(pieces(rows)) == sorted(expected)


@OPENERS
def test_nanogpts_real_files(opener):
    path = shared("lm/tokens/nanogpt") / "train.bin"
    rows, _ = all_rows(opener(path, format="tokens", dtype="uint16"), field(1024))
    assert (
        rows["input_ids"][rows["segment_ids"] > 0].tolist() == np.fromfile(path, np.uint16).tolist()
    )
    assert rows["segment_ids"].max() == 1


@OPENERS
@pytest.mark.parametrize("pack", ["concat", "fit", False])
@pytest.mark.parametrize(
    ("header", "dtype"), [([20240520, 1], np.uint16), ([20240801, 7], np.uint32)]
)
def test_eos_marks_the_documents_of_llm_cs_files(tmp_path, opener, pack, header, dtype):
    expected = encoded(documents(50))
    ids = dtype(list(itertools.chain(*expected)))
    path = written(
        tmp_path / "a.bin", np.int32([*header, len(ids), *[0] * 253]).tobytes() + ids.tobytes()
    )
    assert sorted(pieces(all_rows(opener(path), field(len(ids), pack=pack, eos=EOS))[0])) == sorted(
        expected
    )


def test_a_long_flat_file_streams_in_runs(tmp_path):
    ids = np.random.default_rng(0).integers(0, 1000, 1 << 23, np.uint16)
    data = infeed.stream(
        written(tmp_path / "a.bin", ids.tobytes()), format="tokens", dtype="uint16"
    )
    loader = infeed.Loader(data, field(4096, dtype="int16"), batch_size=64, shuffle=True)
    rows = joined(itertools.islice(loader, 32))["input_ids"]
    assert (
        sorted(map(bytes, rows))
        == sorted(map(bytes, ids.reshape(-1, 4096)))
        != list(map(bytes, rows))
    )


def test_a_document_may_have_several_sequences(tmp_path):
    data = infeed.open(write_megatron(tmp_path / "a", [[1, 2], [3], [4, 5]], [0, 2, 3]))
    assert [data[n]["tokens"].tolist() for n in range(len(data))] == [[1, 2, 3], [4, 5]]


@OPENERS
@pytest.mark.parametrize(
    ("suffix", "change", "message"),
    [
        (".bin", lambda old: old + b"x", "no whole number of uint16"),
        (".bin", lambda old: old[:-2], "4 tokens, but its .idx"),
        (".bin", lambda old: old + b"xx", "6 tokens, but its .idx"),
        (".idx", lambda old: old[:-1], "its .idx is cut off"),
        (".idx", lambda old: old[:34] + b"\1" + old[35:], "elsewhere than after"),
        (".idx", lambda old: old[:17] + b"\x09" + old[18:], "no index of Megatron's"),
    ],
)
def test_files_that_disagree_are_refused(tmp_path, opener, suffix, change, message):
    index = write_megatron(tmp_path / "a", [[1, 2], [3, 4, 5]], [0, 1, 2])
    written(path := index.with_suffix(suffix), change(path.read_bytes()))
    with pytest.raises(infeed.DataError, match=rf"a\.bin: .*{message}.*again"):
        all_rows(opener(index), field())


@OPENERS
def test_a_bare_file_needs_its_type(tmp_path, opener):
    path = written(tmp_path / "train.bin", bytes([1, 0, 2, 0, 3, 0]))
    with pytest.raises(infeed.Error, match="dtype='uint16'"):
        opener(path)
    with pytest.raises(infeed.DataError, match="6 bytes are no whole number of uint32"):
        opener(path, format="tokens", dtype="uint32")
    with pytest.raises(infeed.ConfigError, match="tokenizer=None"):
        all_rows(
            infeed.open(path, format="tokens", dtype="uint16"), infeed.CausalLM("tokens", GPT2, 8)
        )


@pytest.mark.parametrize("name", [GPT2, XLMR])
def test_the_command_writes_megatrons_files(tmp_path, name):
    texts = documents(300)
    source = json_lines(tmp_path, [*texts, ""], 3)
    result = command("tokenize", source, "--tokenizer", name, "-o", tmp_path / "out", "--json")
    expected = (
        encoded(texts)
        if name == GPT2
        else [tuple(e.ids) for e in library(name).encode_batch(texts)]
    )
    assert read_megatron(tmp_path / "out.idx") == expected
    told = json.loads(result.stdout)
    assert (told["documents"], told["tokens"], told["skipped_records"]) == (
        300,
        tokens_in(expected).total(),
        1,
    )
    assert len(infeed.open(tmp_path / "out.idx")) == 300


def test_a_failed_command_leaves_no_file(tmp_path):
    source = written(tmp_path / "a.jsonl", '{"text": "a"}\n{"text"\n')
    result = command("tokenize", source, "--tokenizer", GPT2, "-o", tmp_path / "out")
    assert (result.returncode != 0, "line 2" in result.stderr) == (True, True)
    assert list(tmp_path.iterdir()) == [source]


def test_a_preview_marks_the_pieces_and_the_loss(tmp_path):
    source = json_lines(tmp_path, ["One two\nthree", "Four \x1b five"])
    shown = command(
        "preview", source, "--tokenizer", GPT2, "--max-length", 16, "--pack", "concat"
    ).stdout
    assert "5 tokens: One⟦ two\\nthree<|endoftext|>⟧\n" in shown
    assert "Four⟦ \\x1b five<|endoftext|>⟧\n" in shown
    assert "padding, 6 tokens" in shown


def test_a_preview_shows_a_chat(tmp_path):
    chat = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    source = written(tmp_path / "a.jsonl", json.dumps({"messages": chat}) + "\n")
    expected = "Hi<|im_end|>\\n<|im_start|>assistant\\n⟦Hello<|im_end|>⟧\\n"
    assert expected in command("preview", source, "--tokenizer", SMOLLM).stdout
    loader = infeed.Loader(infeed.open(source), infeed.Chat("messages", SMOLLM, 64), batch_size=1)
    assert expected in repr(loader.preview())


def test_stage_and_bench_take_packed_text(tmp_path):
    source, stage = json_lines(tmp_path / "data", documents(50)), tmp_path / "stage"
    file = hf_hub_download(GPT2, "tokenizer.json")
    assert (
        command("stage", source, "--tokenizer", file, "--pack=fit", "--dir", stage).returncode == 0
    )
    [staged] = stage.glob("*.tokens")
    infeed.Loader(
        infeed.open(source), infeed.CausalLM("text", GPT2, 99), batch_size=1, stage_dir=stage
    )
    assert list(stage.glob("*.tokens")) == [staged]
    index = write_megatron(tmp_path / "a", [[1, 2], [3, 4, 5]], [0, 1, 2])
    assert (
        json.loads(command("bench", index, "--json").stdout)["first_epoch"]["samples_per_second"]
        > 0
    )
