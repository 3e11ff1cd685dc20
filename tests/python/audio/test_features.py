"""Spectrograms and augmentations, against the libraries whose places they take."""

import kaldi_native_fbank
import librosa
import numpy as np
import pytest
import soundfile
import torch
import torchaudio
from hypothesis import given
from hypothesis import strategies as st
from torchaudio import transforms as tt
from transformers import Wav2Vec2FeatureExtractor, WhisperFeatureExtractor

import infeed
from infeed.audio import AddNoise, Gain, LogMel, Normalize, SpecAugment, SpeedPerturb
from sounds import decoded, encoded, padded, rows, voice
from support import shared, whole

WAVE = voice(1.3)
LENGTHS = [1, 160, 161, 7777, 31801, 31999, 32000]


@pytest.fixture(scope="module", params=["made", "real"])
def clips(request):
    if request.param == "made":
        return [voice(2, seed=length)[:length] for length in LENGTHS]
    paths = sorted(shared("speech").glob("librispeech/*/*/*.flac"))[::6]
    return [soundfile.read(path, 31000, dtype="float32")[0] for path in paths]


@pytest.mark.parametrize("bins", [80, 128])
def test_whispers_features(clips, bins):
    extractor = WhisperFeatureExtractor(bins, chunk_length=2)
    expected = extractor(clips, sampling_rate=16000, return_attention_mask=True)
    for steps in (extractor, LogMel.whisper(bins)):
        features, lengths = rows(clips, steps)
        assert np.abs(features - expected["input_features"]).max() < 1e-3
        assert lengths.tolist() == expected["attention_mask"].sum(1).tolist()


def by_kaldi(samples, rate, snips):
    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither, options.frame_opts.samp_freq = 0, rate
    options.frame_opts.snip_edges, options.mel_opts.num_bins = snips, 40
    fbank = kaldi_native_fbank.OnlineFbank(options)
    fbank.accept_waveform(rate, samples * 32768)
    fbank.input_finished()
    return np.array([fbank.get_frame(i) for i in range(fbank.num_frames_ready)])


@pytest.mark.parametrize(
    ("rate", "edges"), [(16000, "snip"), (8000, "snip"), (22050, "snip"), (16000, "no_snip")]
)
def test_kaldis_features(clips, rate, edges):
    steps = LogMel.kaldi(40, edges=edges)
    features, lengths = rows(clips, steps, sample_rate=rate, seconds=32000 / rate)
    for clip, own, length in zip(clips, features, lengths, strict=True):
        assert np.abs(own - by_kaldi(padded(clip, 32000), rate, edges == "snip")).max() < 1e-2
        assert length == max(len(by_kaldi(clip, rate, edges == "snip")), 1)


def test_hifigans_features(clips):
    features, lengths = rows(clips, LogMel.hifigan(), sample_rate=22050, seconds=32000 / 22050)
    filters = librosa.filters.mel(sr=22050, n_fft=1024, n_mels=80, fmax=8000)
    for clip, own, length in zip(clips, features, lengths, strict=True):
        samples = np.pad(padded(clip, 32000), 384, "reflect").astype(float)
        spectrum = librosa.stft(samples, n_fft=1024, hop_length=256, center=False)
        expected = np.log((filters @ np.sqrt(np.abs(spectrum) ** 2 + 1e-9)).clip(1e-5))
        assert np.abs(own - expected).max() < 1e-3
        assert length == max(len(clip) // 256, 1)


def test_librosas_features(clips):
    steps = LogMel(
        n_fft=2048, hop=512, bins=128, edges="center_zeros", log="log10", dynamic_range=8, scale=10
    )
    for clip, own in zip(clips, rows(clips, steps)[0], strict=True):
        mels = librosa.feature.melspectrogram(y=padded(clip, 32000), sr=16000)
        assert np.abs(own - librosa.power_to_db(mels)).max() < 1e-3 * 10


@pytest.mark.filterwarnings("ignore:At least one mel")
@pytest.mark.parametrize(
    "make",
    [
        lambda: [tt.MelSpectrogram()],
        lambda: [
            tt.MelSpectrogram(n_fft=512, win_length=401, hop_length=97, center=False, power=1)
        ],
        lambda: [
            tt.MelSpectrogram(
                n_mels=64,
                norm="slaney",
                mel_scale="slaney",
                f_min=50,
                f_max=7000,
                window_fn=torch.hamming_window,
            ),
            tt.AmplitudeToDB(top_db=60),
        ],
        lambda: [tt.Spectrogram(pad_mode="constant", normalized=True)],
        lambda: [tt.Vol(9), tt.Spectrogram(normalized="frame_length"), tt.MelScale(40)],
        lambda: [tt.Resample(16000, 16000), tt.MFCC(melkwargs={"n_mels": 50})],
    ],
)
def test_torchaudios_transforms(clips, make):
    chain = torch.nn.Sequential(*make())
    for clip, own in zip(clips, rows(clips, chain)[0], strict=True):
        expected = chain(torch.from_numpy(padded(clip, 32000))).numpy()
        assert np.abs(own - expected).max() < 1e-3 * max(1, np.abs(expected).max() / 100)


@given(
    st.integers(2, 300),
    st.integers(1, 700),
    st.sampled_from(["center", "valid"]),
    st.integers(1, 1200),
)
def test_any_size_of_fft(half, hop, edges, length):
    steps = LogMel(n_fft=2 * half, hop=hop, edges=edges, bins=None, log="none")
    [ours], _ = rows([WAVE[:length]], steps, seconds=1200 / 16000)
    samples, window = torch.from_numpy(padded(WAVE[:length], 1200)), torch.hann_window(2 * half)
    spectrum = torch.stft(
        samples, 2 * half, hop, window=window, center=edges == "center", return_complex=True
    )
    assert np.allclose(np.sqrt(ours), spectrum.abs(), atol=1e-4)


@pytest.mark.parametrize("steps", [[], [LogMel.whisper()], [LogMel.kaldi(23)]])
@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_narrow_types_are_rounded(steps, dtype):
    narrow = rows([WAVE], steps, dtype=dtype)[0]
    assert narrow.dtype.name == dtype
    assert np.array_equal(narrow, rows([WAVE], steps)[0].astype(narrow.dtype))


def test_normalizing_goes_by_what_is_real(clips):
    extractor = Wav2Vec2FeatureExtractor(return_attention_mask=True)
    expected = extractor(clips, sampling_rate=16000, padding="max_length", max_length=32000)
    assert np.allclose(rows(clips, extractor)[0], expected["input_values"], atol=1e-4)
    [plain], [length] = rows([WAVE], LogMel.kaldi())
    real, mean, std = plain[:length], plain[:length].mean(0), plain[:length].std(0)
    for step in (Normalize(), Normalize(mean, std)):
        [ours], _ = rows([WAVE], [LogMel.kaldi(), step])
        assert np.allclose(ours[:length], (real - mean) / std, atol=1e-4)
        assert not ours[length:].any()


@pytest.mark.parametrize(
    ("theirs", "axis"),
    [
        (tt.FrequencyMasking(27), 2),
        (tt.TimeMasking(100, p=0.3), 1),
        (tt.SpecAugment(2, 30, 0, 0, zero_masking=True), 1),
    ],
)
def test_masks_are_drawn_as_torchaudio_draws_them(theirs, axis):
    torch.manual_seed(0)
    ours, [length, *_] = rows([WAVE], [LogMel(), theirs], count=600)
    expected = np.stack([theirs(torch.ones(80, length)) for _ in range(600)])
    covered = [(own == 0).all(axis) for own in (ours[..., :length], expected)]
    assert covered[0].sum(1).mean() == pytest.approx(covered[1].sum(1).mean(), rel=0.12)
    assert np.abs(covered[0].mean(0) - covered[1].mean(0)).max() < 0.1
    assert ours[..., length:].all()


def test_spec_augment_fills_with_the_mean_and_warps_within_its_reach():
    [plain], [length] = rows([WAVE], LogMel())
    for own in rows([WAVE], [LogMel(), SpecAugment()], count=9)[0]:
        assert (own != plain).any()
        assert np.allclose(own[own != plain], plain[:, :length].mean(), atol=1e-4)
    click = np.where(np.arange(20000) == 9600, 1, 0).astype(np.float32)
    warped, _ = rows([click], [LogMel(), SpecAugment(0, 0, 0, time_warp=8)], count=300)
    assert set(range(-6, 7)) <= set(warped[:, 40].argmax(1) - 60) <= set(range(-8, 9))


def test_speeds_are_torchaudios_but_never_cut_a_clip():
    tone = np.sin(np.arange(20000) / 9).astype(np.float32)
    samples, lengths = rows([tone], tt.SpeedPerturbation(16000, [0.9, 1.0, 1.1]), count=90)
    for factor in (0.9, 1.0, 1.1):
        expected = torchaudio.functional.speed(torch.from_numpy(tone), 16000, factor)[0].numpy()
        own = samples[lengths == len(expected)]
        assert len(own) > 15
        assert np.allclose(own[0, 200 : len(expected) - 200], expected[200:-200], atol=2e-3)
    assert set(rows([voice(1.9)], SpeedPerturb(), count=40)[1]) == {30400, 27637}


def test_gain_and_noise_have_their_decibels():
    def decibels(samples, reference):
        return 10 * np.log10((samples**2).sum(-1) / (reference**2).sum())

    gains = decibels(rows([WAVE], Gain((-6, 3), p=0.5), count=200)[0], WAVE)
    assert (gains.min().round(), gains.max().round()) == (-6, 3)
    assert np.mean(np.abs(gains) < 1e-4) == pytest.approx(0.5, abs=0.1)
    noises = infeed.open({"audio": [encoded(voice(0.2, 8000, 5), 8000), encoded(voice(9, seed=6))]})
    added = rows([WAVE], AddNoise(noises, 15), count=20)[0] - padded(WAVE, 32000)
    assert np.allclose(decibels(added, WAVE), -15, atol=1e-2)
    assert not added[:, len(WAVE) :].any()
    repeats = [np.allclose(own[:3200], own[3200:6400], atol=1e-6) for own in added]
    assert 3 < sum(repeats) < 17
    assert len({own.tobytes() for own in added}) == 20
    with pytest.raises(infeed.DataError, match=r"its noise is .*record 0, and the file is empty"):
        rows([WAVE], AddNoise(infeed.open({"audio": [b"", b"RIFF"]}).select([0])))


@pytest.mark.parametrize("first", [[], [SpeedPerturb()]])
def test_a_vocoders_wave_is_the_stretch_of_its_spectrogram(first):
    clip, options = voice(1, 22050), {"sample_rate": 22050, "seconds": 8192 / 22050}
    fields = {
        "wave": infeed.Audio(like="mel", **options),
        "mel": infeed.Audio("audio", [*first, LogMel.hifigan()], overlong="random_crop", **options),
        "double": infeed.Audio(like="mel", **options | {"sample_rate": 44100}),
        "frames": infeed.Length("mel"),
        "real": infeed.PaddingMask("wave"),
    }
    data = infeed.open({"audio": [encoded(clip, 22050), encoded(clip[:999], 22050)]})
    batch = whole(data.select([0] * 30 + [1]), fields)
    assert np.array_equal(batch["mel"], rows(batch["wave"], LogMel.hifigan(), **options)[0])
    assert np.abs(batch["double"][:30, ::2] - batch["wave"][:30]).max() < 0.01
    assert batch["frames"].tolist() == [32] * 30 + [batch["real"][30].sum() // 256]
    if not first:
        starts = [clip.tobytes().index(own.tobytes()) // 4 for own in batch["wave"][:30]]
        assert (len(set(starts)) > 15, {start % 256 for start in starts}) == (True, {0})


def test_a_long_clip_is_cut_only_on_request():
    def run(overlong):
        fields = infeed.Audio(sample_rate=16000, seconds=1, overlong=overlong), infeed.Valid()
        loader = infeed.Loader(infeed.open({"audio": [WAVE, WAVE[:99]]}), fields, batch_size=2)
        return *next(iter(loader)), loader.stats()

    with pytest.warns(UserWarning, match="record 0: its clip is longer .* and is cut"):
        samples, _, stats = run("truncate")
    assert (np.array_equal(samples[0], WAVE[:16000]), stats.truncated) == (True, 1)
    assert stats.audio_seconds == pytest.approx(16099 / 16000, abs=1e-4)
    with pytest.warns(UserWarning, match="Skipped .*record 0: the clip has 1.3 s"):
        _, valid, stats = run("skip")
    assert (valid.tolist(), stats.skipped_records) == ([False, True], 1)


@pytest.mark.parametrize(
    ("steps", "options", "message"),
    [
        ([SpecAugment()], {}, "SpecAugment works on a spectrogram. Put it after"),
        ([LogMel(), Gain()], {}, "Gain works on a wave"),
        ([Gain(), SpeedPerturb()], {}, "SpeedPerturb must be the first"),
        ([LogMel.whisper()], {"sample_rate": 8000}, r"Pass Audio\(sample_rate=16000\)"),
        ([tt.MelSpectrogram(22050, n_mels=40)], {}, "meant for 22050 Hz"),
        ([LogMel(f_max=9000)], {}, "within 0 to 8000"),
        ([LogMel(n_fft=401)], {}, "must be even"),
        ([LogMel()], {"seconds": 0.01}, "too short for a frame"),
        ([LogMel(), Normalize([1, 2], 1)], {}, "2 values for 80 bins"),
        ([tt.Fade()], {}, "cannot run Fade"),
        ([], {"seconds": 1e9}, "seconds must be from"),
        ([], {"dtype": "int16"}, "dtype must be float32"),
        ([], {"overlong": "skip"}, 'overlong="skip" .* Add a Valid'),
        ([], {"like": "mel"}, "names no Audio field"),
    ],
)
def test_what_cannot_work_is_refused(steps, options, message):
    with pytest.raises(infeed.ConfigError, match=message):
        decoded(
            WAVE,
            options.get("sample_rate", 16000),
            transforms=steps,
            **{k: v for k, v in options.items() if k != "sample_rate"},
        )
