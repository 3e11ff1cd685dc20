"""Folders, manifests and shards of speech."""

import csv
import gzip
import json
import pickle

import datasets
import lhotse
import numpy as np
import pandas
import pyarrow
import pyarrow.parquet
import pytest
import soundfile

import infeed
from sounds import decoded, encoded, padded, voice
from support import archive, records, shared, whole, written

CLIPS = [voice(0.5 + number / 10, seed=number) for number in range(4)]
TEXTS = ["one", '"two" of them', "three", "four"]
AUDIO = infeed.Audio(sample_rate=16000, seconds=1)
TEXT = infeed.Text("text", infeed.Characters(' "abcdefghijklmnopqrstuvwxyz'), 16)["input_ids"]
EXPECTED = np.stack([padded(clip, 16000) for clip in CLIPS])


def lines(items):
    return "".join(f"{item if isinstance(item, str) else json.dumps(item)}\n" for item in items)


def write_corpus(folder, format):
    """Gives what to open."""
    place = {"librispeech": "7/8/7-8-{}.flac", "commonvoice": "clips/{}.flac"}.get(
        format, "wavs/{}.wav"
    )
    names = [place.format(number) for number in range(4)]
    for name, clip in zip(names, CLIPS, strict=True):
        written(folder / name, encoded(clip, format=name.rpartition(".")[2]))
    listed = list(zip(range(4), names, TEXTS, strict=True))
    if format == "librispeech":
        written(folder / "7/8/7-8.trans.txt", lines(f"7-8-{n} {text}" for n, _, text in listed))
    if format == "ljspeech":
        written(folder / "metadata.csv", lines(f"{n}|{n + 1}|{text}" for n, _, text in listed))
    if format == "kaldi":
        written(folder / "wav.scp", lines(f"u{n} {name}" for n, name, _ in listed))
        written(folder / "text", lines(f"u{n}\t{text}" for n, _, text in listed[::-1]))
    if format == "commonvoice":
        cells = (f"me\t{n}.flac\t{text}\t{n}" for n, _, text in listed)
        return written(folder / "train.tsv", lines(["client_id\tpath\tsentence\tup_votes", *cells]))
    if format == "nemo":
        items = (
            {"audio_filepath": name, "duration": 0.49 + n / 10, "text": text}
            for n, name, text in listed
        )
        return written(folder / "train.json", lines(items))
    if format == "lhotse":
        cuts = [lhotse.Recording.from_file(folder / name).to_cut() for name in names]
        for cut, text in zip(cuts, TEXTS, strict=True):
            cut.supervisions = [
                lhotse.SupervisionSegment(cut.id, cut.recording_id, 0, cut.duration, text=text)
            ]
        return written(folder / "cuts.json", lines(cut.to_dict() for cut in cuts))
    return folder


FORMATS = ["librispeech", "ljspeech", "kaldi", "commonvoice", "nemo", "lhotse"]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_each_layout_however_it_is_saved(tmp_path, format, encoding):
    source = write_corpus(tmp_path, format)
    for path in (
        path
        for path in tmp_path.rglob("*")
        if path.is_file() and path.suffix not in (".wav", ".flac")
    ):
        path.write_bytes(path.read_text().replace("\n", "\r\n").encode(encoding))
    data = pickle.loads(pickle.dumps(infeed.open(source, format=format)))
    assert (data.columns[:3], data["text"]) == (["audio", "text", "path"], TEXTS)
    assert [soundfile.info(path).frames for path in data["path"]] == list(map(len, CLIPS))
    samples, tokens = whole(data, (AUDIO, TEXT))
    assert np.array_equal(samples, EXPECTED)
    [streamed] = infeed.Loader(infeed.stream(source, format=format), (AUDIO, TEXT), batch_size=4)
    assert np.array_equal(streamed[0], samples)
    assert np.array_equal(streamed[1], tokens)


def test_ljspeech_keeps_its_own_quotes_after_pandas_has_saved_it(tmp_path):
    path = write_corpus(tmp_path, "ljspeech") / "metadata.csv"
    table = pandas.read_csv(path, sep="|", header=None, quoting=csv.QUOTE_NONE)
    table.to_csv(path, sep="|", header=False, index=False)
    assert '""two""' in path.read_text()
    assert infeed.open(tmp_path, format="ljspeech")["text"] == TEXTS


def test_common_voice_keeps_its_own_quotes_after_pandas_has_saved_it(tmp_path):
    sentences = ['"Go," she said.', '"All in quotes."', '"Never closed', 'Say "" twice', '"']
    (tmp_path / "clips").mkdir()
    rows = (f"{number}.flac\t{sentence}" for number, sentence in enumerate(sentences))
    original = written(tmp_path / "train.tsv", lines(["path\tsentence", *rows]))
    table = pandas.read_csv(original, sep="\t", quoting=csv.QUOTE_NONE)
    table.to_csv(tmp_path / "saved.tsv", sep="\t", index=False)
    for path in (original, tmp_path / "saved.tsv"):
        assert infeed.open(path, format="commonvoice")["text"] == sentences
    table.to_csv(tmp_path / "all.tsv", sep="\t", index=False, quoting=csv.QUOTE_ALL)
    with pytest.raises(infeed.ConfigError, match="""has no 'path', only '"path"'"""):
        infeed.open(tmp_path / "all.tsv", format="commonvoice")


@pytest.mark.parametrize("kind", ["folder", "glob", "webdataset", "parquet", "hugging face"])
@pytest.mark.parametrize("read", [infeed.open, infeed.stream])
def test_clips_in_folders_shards_and_tables(tmp_path, kind, read):
    files = [encoded(clip, format="FLAC") for clip in CLIPS]
    for number, file in enumerate(files):
        written(tmp_path / "clips" / "ab"[number // 2] / f"{number}.FLAC", file)
    table = pyarrow.table({"audio": [{"bytes": file, "path": "x.flac"} for file in files]})
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
    written(tmp_path / "a.tar", archive((f"{n}.flac", file) for n, file in enumerate(files)))
    sources = {
        "folder": "clips",
        "glob": "clips/*/*.FLAC",
        "webdataset": "a.tar",
        "parquet": "a.parquet",
    }
    if kind == "hugging face":
        data = infeed.open(
            datasets.Dataset(table).cast_column("audio", datasets.Audio(decode=False))
        )
    else:
        data = read(tmp_path / sources[kind])
    field = infeed.Audio(
        "wav;flac" if kind == "webdataset" else "audio", sample_rate=16000, seconds=1
    )
    assert np.array_equal(*infeed.Loader(data, field, batch_size=4), EXPECTED)
    if kind in ("folder", "glob"):
        assert (data.columns, data.classes) == (["audio", "label", "path"], ["a", "b"])


def test_a_cover_does_not_hide_the_clips(tmp_path):
    written(tmp_path / "a.wav", encoded(CLIPS[0]))
    written(tmp_path / "metadata.csv", "file_name\n")
    with pytest.warns(UserWarning, match="'metadata.csv'. They may tell of its clips"):
        assert infeed.open(tmp_path).columns == ["audio", "path"]
    written(tmp_path / "cover.pgm", "P2 1 1 9 0\n")
    with pytest.warns(UserWarning, match="but it has 1 clip too. Pass format='audio'"):
        assert infeed.open(tmp_path).columns == ["image", "path"]
    assert infeed.open(tmp_path, format="audio").columns == ["audio", "path"]


@pytest.mark.parametrize(
    ("source", "format", "root", "count", "first"),
    [
        ("librispeech", "librispeech", None, 47, "HE HOPED THERE WOULD BE STEW"),
        ("ljspeech", "ljspeech", None, 8, "Printing, in the only sense"),
        ("lhotse/test/fixtures/ljspeech/cuts.json", "lhotse", "lhotse", 2, "IN EIGHTEEN THIRTEEN"),
        ("nemo/tests/data/asr/an4_val.json", "nemo", "nemo", 10, "no"),
    ],
)
def test_real_corpora(source, format, root, count, first, warned):
    speech = shared("speech")
    data = infeed.open(speech / source, format=format, **{"root": speech / root} if root else {})
    assert (len(data), data[0]["text"].startswith(first)) == (count, True)
    rate = soundfile.info(data[0]["path"]).samplerate
    loader = infeed.Loader(data, infeed.Audio(sample_rate=rate, seconds=16), batch_size=count)
    for samples, path in zip(*loader, data["path"], strict=True):
        assert np.array_equal(samples, padded(soundfile.read(path, dtype="float32")[0], 16 * rate))
    overstated = count if format == "nemo" else 0
    assert (loader.stats().overstated_durations, len(warned.messages)) == (
        overstated,
        overstated > 0,
    )


LONG = np.stack([voice(40), voice(40, seed=1)], 1)


def nemo(folder, *items):
    return infeed.open(written(folder / "m.json", lines(items)), format="nemo")


@pytest.mark.parametrize(
    ("format", "subtype", "error"),
    [
        ("WAV", None, 0),
        ("FLAC", None, 0),
        ("WAV", "GSM610", 1e-9),
        ("MP3", None, 1e-5),
        ("OGG", "VORBIS", 1e-5),
        ("OGG", "OPUS", 0.02),
    ],
)
def test_a_stretch_is_read_without_the_rest(tmp_path, format, subtype, error):
    def bytes_read():
        with open("/proc/self/io") as counts:
            return int(counts.read().split()[1])

    file = written(
        tmp_path / "long",
        encoded(LONG[:, 0] if subtype == "GSM610" else LONG, 16000, format, subtype),
    ).read_bytes()
    spans = [(0, 0.5), (31.2345, 0.7), (39.5, None), (39.9, 0.14)]
    data = nemo(
        tmp_path, *({"audio_filepath": "long", "offset": a, "duration": b} for a, b in spans)
    )
    everything = decoded(file, seconds=41)
    for (offset, duration), record in zip(spans, records(data), strict=True):
        expected = everything[round(offset * 16000) :][: duration and round(duration * 16000)]
        assert np.abs(decoded(record["audio"]) - expected).max() <= error
    before = bytes_read()
    assert data[1]["audio"]
    assert error or bytes_read() - before < len(file) / 4


def test_kaldis_segments_and_lhotses_cuts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    written(tmp_path / "a.sph", encoded(LONG, format="NIST"))
    written(tmp_path / "data/wav.scp", "left /bin/sph2pipe -f wav -p -c 1 a.sph |\nboth a.sph\n")
    written(tmp_path / "data/segments", "u1 left 2 2.5\nu2 both 39.5 -1\nu3 both 3 3.5 1\n")
    written(tmp_path / "data/utt2spk", "u1 ann\nu2 bo\nu3 ann\n")
    data = infeed.open("data", format="kaldi")
    expected = [LONG[32000:40000, 0], LONG[632000:].mean(1), LONG[48000:56000, 1]]
    assert np.array_equal(whole(data, AUDIO)[:, :8000], expected)
    assert (data["speaker"], data["duration"]) == (["ann", "bo", "ann"], [0.5, None, 0.5])

    recording = lhotse.Recording.from_file(written(tmp_path / "a.wav", encoded(LONG)))
    said = [
        lhotse.SupervisionSegment(w, "a", i / 4, 0.25, 1, w) for i, w in enumerate(["so", "on"])
    ]
    cut = lhotse.MonoCut("c", 3, 0.5, 1, said[::-1], recording=recording)
    cuts = [cut, cut.truncate(duration=0.4), cut.perturb_speed(1.1), cut.pad(1)]
    written(
        tmp_path / "cuts.jsonl.gz", gzip.compress(lines(own.to_dict() for own in cuts).encode())
    )
    data = infeed.open("cuts.jsonl.gz", format="lhotse")
    assert (data[0]["text"], data[0]["id"]) == ("so on", "c")
    assert np.array_equal(decoded(data[0]["audio"]), cut.load_audio()[0])
    for number, cause in enumerate(["part of the sound", "transform 'Speed'", "a 'MixedCut'"], 1):
        with pytest.raises(infeed.DataError, match=f"line {number + 1}.*{cause}"):
            data[number]


@pytest.mark.parametrize(
    ("item", "message"),
    [
        ({"offset": 0.6}, "picks 0.6 to 0.6 s, but the recording ends at 0.5 s"),
        ({"offset": 0.1, "duration": 2}, "picks 0.1 to 2.1 s"),
        ({"offset": -1}, "the offset -1"),
        ({"duration": "long"}, "the duration nan"),
        ({"audio_filepath": "b.wav"}, "there is no file .*b.wav"),
        ({"audio_filepath": None}, "names no recording"),
        ({"text": None}, "the column 'text' has no value"),
        ({"text": "née"}, "'é' .*which the alphabet lacks"),
        ("{broken", ""),
    ],
)
def test_a_bad_line_is_named_or_skipped(tmp_path, item, message):
    written(tmp_path / "a.wav", encoded(CLIPS[0]))
    good = {"audio_filepath": "a.wav", "text": "fine"}
    data = nemo(tmp_path, good, item if isinstance(item, str) else good | item, good)
    with pytest.raises(infeed.DataError, match=f"m.json, line 2.*{message}"):
        whole(data, (AUDIO, TEXT))
    with pytest.warns(UserWarning, match="Skipped"):
        *_, valid = whole(data, (AUDIO, TEXT, infeed.Valid()), on_error="skip")
    assert valid.tolist() == [True, False, True]


def test_nothing_that_a_corpus_lists_is_lost_or_run(tmp_path):
    write_corpus(tmp_path, "librispeech")
    (tmp_path / "7/8/7-8-1.flac").rename(tmp_path / "7/8/7-8-9.flac")
    data = infeed.open(tmp_path, format="librispeech")
    assert (len(data), data["text"][4]) == (5, None)
    with pytest.raises(infeed.DataError, match=r"trans.txt, line 2.*there is no file"):
        data[1]
    written(tmp_path / "wav.scp", f"a touch {tmp_path}/ran |\n")
    written(tmp_path / "text", "a so\nb on\n")
    for number, cause in enumerate(["a command, which infeed does not run", "wav.scp has no 'b'"]):
        with pytest.raises(infeed.DataError, match=cause):
            infeed.open(tmp_path, format="kaldi")[number]
    assert not (tmp_path / "ran").exists()
    for format in ("ljspeech", "nemo", "commonvoice"):
        with pytest.raises(infeed.ConfigError, match=r"is a folder|metadata\.csv"):
            infeed.open(tmp_path, format=format)


@pytest.mark.parametrize("subtype", ["VORBIS", "OPUS"])
def test_a_damaged_page_never_shifts_a_stretch(tmp_path, subtype):
    file = bytearray(encoded(LONG[:200_000, 0], 16000, "OGG", subtype))
    written(tmp_path / "good.ogg", file)
    file[len(file) // 3] ^= 1
    written(tmp_path / "bad.ogg", file)
    items = (
        {"audio_filepath": name, "offset": offset, "duration": 1}
        for name in ("good.ogg", "bad.ogg")
        for offset in range(12)
    )
    with pytest.warns(UserWarning, match="Skipped .*damaged"):
        samples, valid = whole(nemo(tmp_path, *items), (AUDIO, infeed.Valid()), on_error="skip")
    assert (valid[:12].all(), valid[12:].any()) == (True, True)
    assert np.allclose(samples[12:][valid[12:]], samples[:12][valid[12:]], atol=0.02)


def test_what_else_a_line_of_nemos_may_say(tmp_path, monkeypatch):
    path = written(tmp_path / "a.wav", encoded(LONG[:16000]))
    monkeypatch.chdir(written(tmp_path / "elsewhere/a.wav", b"").parent)
    data = nemo(
        tmp_path,
        {"audio_filepath": str(path), "channel_selector": 1},
        {"audio_filepath": "a.wav", "duration": 0.5},
    )
    loader = infeed.Loader(data, AUDIO, batch_size=2)
    with pytest.warns(UserWarning, match="line 2.*its end is cut off"):
        [samples] = loader
    assert np.array_equal(samples, [LONG[:16000, 1], padded(LONG[:8000].mean(1), 16000)])
    assert loader.stats().truncated == 1
    written(tmp_path / "m.json", lines([{"audio_filepath": "a.wav", "offset": 9}] * 2))
    with pytest.raises(infeed.DataError, match=r"m\.json, line 1"):
        infeed.Loader(infeed.stream(tmp_path / "m.json", format="nemo"), AUDIO, batch_size=1).batch(
            0
        )


@pytest.mark.parametrize("format", FORMATS[:-1])
def test_another_encoding_can_be_named(tmp_path, format):
    source = write_corpus(tmp_path, format)
    for path in tmp_path.rglob("*"):
        if path.is_file() and path.suffix not in (".wav", ".flac"):
            path.write_bytes(path.read_text().replace("three", "猫").encode("gbk"))
    both = [infeed.open(source, format=format, encoding=name) for name in ("gbk", "latin1")]
    assert [data["text"][2] for data in both] == ["猫", "Ã¨"]


def test_a_speaker_is_not_taken_for_a_transcript(tmp_path):
    write_corpus(tmp_path, "ljspeech")
    written(tmp_path / "metadata.csv", "0|Hi there|bob\n")
    with pytest.raises(infeed.DataError, match="'bob', which is no spoken form"):
        infeed.open(tmp_path, format="ljspeech")[0]
