"""Clips against soundfile and FFmpeg, and bad ones."""

import io
import struct
import sys

import av
import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st

import infeed
from sounds import decoded, encoded, rows, voice
from support import command, files_in, shared, whole, written

WAVE = voice(1.5)
STEREO = np.stack([WAVE, voice(1.5, seed=1)], 1)
LOSSLESS = [
    *[
        ("WAV", kind)
        for kind in (
            "PCM_U8",
            "PCM_16",
            "PCM_24",
            "PCM_32",
            "FLOAT",
            "DOUBLE",
            "ULAW",
            "ALAW",
            "IMA_ADPCM",
            "MS_ADPCM",
        )
    ],
    *[(format, "PCM_16") for format in ("WAVEX", "RF64", "W64", "AIFF", "NIST", "FLAC")],
    ("FLAC", "PCM_24"),
]
LOSSY = [("MP3", None), ("OGG", "VORBIS"), ("OGG", "OPUS")]


def by_soundfile(file):
    samples, rate = soundfile.read(io.BytesIO(file), dtype="float32", always_2d=True)
    return samples.mean(1), rate


def by_ffmpeg(file):
    with av.open(io.BytesIO(file)) as opened:
        to_floats = av.AudioResampler("fltp")
        frames = [own for frame in opened.decode(audio=0) for own in to_floats.resample(frame)]
    return np.hstack([frame.to_ndarray() for frame in frames]).mean(0), frames[0].sample_rate


@pytest.mark.parametrize("samples", [WAVE, STEREO], ids=["mono", "stereo"])
@pytest.mark.parametrize(("format", "subtype"), LOSSLESS + LOSSY)
def test_each_format_is_as_soundfile_reads_it(samples, format, subtype):
    file = encoded(samples, 16000, format, subtype)
    ours, expected = decoded(file), by_soundfile(file)[0]
    assert len(ours) == len(expected)
    assert np.abs(ours - expected).max() <= (1e-3 if (format, subtype) in LOSSY else 0)


def test_real_files_are_as_soundfile_or_ffmpeg_reads_them():
    refused = {"pydrobert-123_1ulaw_shn.sph": "sph2pipe", "pydub-test1_empty.wav": "no samples"}
    paths = [*files_in(shared("odd-audio")), *shared("speech").glob("common-voice/*.mp3")]
    for path in (path for path in paths if path.suffix != ".md"):
        file = path.read_bytes()
        if path.name in refused:
            with pytest.raises(infeed.DataError, match=refused[path.name]):
                decoded(file)
            continue
        try:
            expected, rate = by_soundfile(file)
        except (soundfile.LibsndfileError, ValueError):
            expected, rate = by_ffmpeg(file)
        ours = decoded(file, rate)
        is_lossy = path.suffix in (".mp3", ".ogg", ".opus") and "bach" not in path.name
        assert len(ours) == len(expected), path.name
        assert np.abs(ours - expected).max() <= (2e-3 if is_lossy else 0), path.name


def as_aac(samples, format="mp4", **options):
    with av.open(file := io.BytesIO(), "w", format=format, options=options) as opened:
        stream = opened.add_stream("aac", 16000, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None], "fltp", "mono")
        frame.sample_rate = 16000
        opened.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


@pytest.mark.parametrize("format", ["mp4", "adts", "matroska"])
def test_aac_goes_through_pyav_or_is_refused(format, monkeypatch):
    file = as_aac(WAVE, format)
    assert np.array_equal(decoded(file), by_ffmpeg(file)[0])
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(infeed.DataError, match="pip install av"):
        decoded(as_aac(WAVE[::2].copy(), format))


ID3 = b"ID3\3\0\0\0\0\0\x20" + bytes(32)


@pytest.mark.parametrize("format", ["FLAC", "MP3", "WAV", "OGG"])
def test_tags_around_a_file_change_nothing(format):
    file = encoded(WAVE, format=format)
    for tagged in (ID3 + file, ID3 + bytes(99) + file, file + b"TAG" + bytes(125)):
        assert np.array_equal(decoded(tagged), decoded(file))


def with_flac_length(file, samples):
    return (
        file[:18]
        + (int.from_bytes(file[18:26], "big") >> 36 << 36 | samples).to_bytes(8, "big")
        + file[26:]
    )


def test_a_stated_length_is_not_trusted():
    wav, flac = encoded(WAVE), encoded(WAVE, format="FLAC")
    from_pipe = wav[:4] + b"\xff" * 4 + wav[8:40] + b"\xff" * 4 + wav[44:]
    for file in (from_pipe, with_flac_length(flac, 0)):
        assert np.array_equal(decoded(file), WAVE)
    with pytest.raises(infeed.DataError, match="cut off"):
        decoded(with_flac_length(flac, 0)[:-900])


@given(
    st.sampled_from(["WAV", "RF64", "W64", "AIFF", "NIST", "FLAC", "MP3", "OGG"]),
    st.floats(0.001, 0.8),
)
def test_a_file_that_is_cut_off_is_an_error(format, share):
    file = encoded(WAVE, format=format)
    with pytest.raises(infeed.DataError, match="record 0"):
        decoded(file[: int(share * len(file))])


def damaged(file):
    return file[: len(file) // 2] + bytes(40) + file[len(file) // 2 + 40 :]


@pytest.mark.parametrize(
    ("clip", "message"),
    [
        (b"", "the file is empty"),
        (b"<html>Not found</html>", "it is no WAV, FLAC"),
        (encoded(WAVE[:0]), "it has no samples"),
        (encoded(np.array([0, np.nan]), subtype="FLOAT"), "its sample 1 is NaN"),
        (np.array([0, 0, -np.inf], np.float32), "its sample 2 is -inf"),
        (damaged(encoded(WAVE, format="FLAC")), "cut off or damaged"),
        (damaged(encoded(voice(1.9, 96000), 96000, "OGG")), "cut off or damaged"),
        (as_aac(voice(1.9), "matroska")[:-4000], "cut off"),
        (as_aac(WAVE)[:-300], "cut off or damaged|no sound"),
        (encoded(WAVE, format="OGG") + encoded(WAVE, format="OGG"), "several streams"),
        (with_flac_length(encoded(WAVE, format="FLAC"), 2**35), "claims, more than the limit"),
        (encoded(WAVE, 5), "claims 1 channel at 5 Hz"),
        (encoded(WAVE)[:24] + struct.pack("<I", 2**30) + encoded(WAVE)[28:], "1,073,741,824 Hz"),
        (encoded(np.zeros((9, 200))), "claims 200 channels"),
        (encoded(voice(2.5)), r"2.5 s, more than Audio's seconds=2\. Raise that, or pass overlong"),
        (None, "has no value"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_clip_is_named_or_skipped(clip, message):
    with pytest.raises(infeed.DataError, match=f"record 1: .*({message})"):
        rows([encoded(WAVE), clip])
    fields = infeed.Audio(sample_rate=16000, seconds=2), infeed.Valid()
    with pytest.warns(UserWarning, match="Skipped"):
        _, valid = whole({"audio": [encoded(WAVE), clip]}, fields, on_error="skip")
    assert valid.tolist() == [True, False]


def test_an_error_names_the_file_under_a_root(tmp_path):
    written(tmp_path / "7.wav", encoded(WAVE)[:-9])
    with pytest.raises(infeed.DataError, match="7: it is cut off"):
        rows(["7"], root=tmp_path, suffix=".wav")
    with pytest.raises(infeed.DataError, match=r"pass Audio\(root="):
        rows(["7.wav"])
    with pytest.raises(infeed.DataError, match="more than the limit of 99"):
        rows(["7.wav"], root=tmp_path, max_bytes=99)


def test_arrays_of_any_kind():
    whole_numbers = (WAVE * 32768).astype(np.int16)
    for clip in (
        WAVE,
        WAVE.astype(float),
        WAVE.tolist(),
        whole_numbers,
        whole_numbers.astype(np.int32) << 16,
        WAVE[None],
    ):
        assert np.array_equal(decoded(clip), WAVE)
    for clip in (STEREO, STEREO.T, {"array": STEREO, "sampling_rate": 16000}):
        assert np.array_equal(decoded(clip), STEREO.mean(1))
    expected = decoded(encoded(WAVE, 8000))
    assert np.array_equal(decoded(WAVE, source_rate=8000), expected)
    assert np.array_equal(decoded({"array": WAVE, "sampling_rate": 8000}), expected)


RATES = [
    (8000, 16000),
    (22050, 16000),
    (44100, 16000),
    (48000, 16000),
    (16000, 22050),
    (44101, 16000),
    (16000, 24001),
]


@pytest.mark.parametrize(("source", "rate"), RATES)
def test_resampling_is_soxrs_and_has_no_aliases(source, rate):
    def tones(hertz):
        time = np.arange(source)[:, None] / source
        return (np.sin(2 * np.pi * time * hertz) * np.hanning(source)[:, None]).astype(np.float32)

    half = min(source, rate) / 2
    inside = tones(hertz := np.linspace(0.01, 0.9, 9) * half).mean(1)
    ours, theirs = decoded(inside, rate, source_rate=source), soxr.resample(inside, source, rate)
    assert len(ours) == len(theirs) == rate
    assert np.abs(ours - theirs).max() < 3e-4  # It lets the top of the band droop by 0.01 dB.
    time = np.arange(rate) / rate
    exact = np.sin(2 * np.pi * time[:, None] * hertz).mean(1)
    assert np.abs(ours - exact * np.sin(np.pi * time * source / (source - 1)) ** 2).max() < 1e-5
    if source > rate:
        for tone in tones(np.linspace(half + 5, source / 2 - 5, 12)).T:
            assert np.abs(decoded(tone, rate, source_rate=source)).max() < 10 ** (-90 / 20)
    for tone in tones(np.array([0.3, 0.9]) * half).T:
        spectrum = np.abs(np.fft.rfft(decoded(tone, rate, source_rate=source)))
        peak = spectrum.argmax()
        assert np.delete(spectrum, range(peak - 60, peak + 60)).max() < spectrum[peak] * 10 ** (
            -90 / 20
        )


def test_an_arrays_rate_is_never_passed_over():
    expected = decoded(WAVE, source_rate=8000)
    assert np.array_equal(decoded({"array": WAVE, "sample_rate": 8000}), expected)
    with pytest.raises(infeed.Error, match="whose rate may be that in 'sampling_rate'"):
        whole(
            {"audio": [WAVE], "sampling_rate": [8000]}, infeed.Audio(sample_rate=16000, seconds=3)
        )


def test_a_tag_in_any_encoding_is_no_fault(tmp_path):
    file = as_aac(WAVE)
    written(tmp_path / "a.m4a", file.replace(b"Lavf", b"\xe9\xff\xe9\xff"))
    assert np.array_equal(decoded((tmp_path / "a.m4a").read_bytes()), decoded(file))
    assert "16,000 Hz: 1 clip" in command("inspect", tmp_path).stdout
