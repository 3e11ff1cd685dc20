"""The cache, buckets by seconds, and the commands."""

import io
import json
import pickle

import numpy as np
import pytest
import soundfile
from PIL import Image

import infeed
from infeed.audio import AddNoise, Gain, LogMel, SpecAugment, SpeedPerturb
from sounds import encoded, padded, voice
from support import command, digests, joined, make_loader, written

SECONDS = np.random.default_rng(0).uniform(0.2, 3, 48).round(2)
KINDS = [("wav", 16000), ("flac", 16000), ("mp3", 22050), ("ogg", 8000)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("speech")
    for number, seconds in enumerate(SECONDS):
        format, rate = KINDS[number % 4]
        clip = encoded(voice(seconds, rate, number), rate, format)
        written(folder / "ab"[number // 24] / f"{number:02}.{format}", clip)
    return folder


def augmented(folder):
    noise = AddNoise(infeed.open(folder).select(range(5)), p=0.5)
    steps = [SpeedPerturb(), Gain(), noise, LogMel.kaldi(), SpecAugment(time_warp=5)]
    return {
        "features": infeed.Audio("audio", steps, sample_rate=16000, seconds=3),
        "frames": infeed.Length("features"),
        "real": infeed.PaddingMask("audio"),
        "index": infeed.Index(),
    }


def test_a_batch_is_the_same_however_it_is_made(folder, tmp_path):
    fields = augmented(folder)
    plain = make_loader(folder, fields, stage=False, threads=1)
    expected = digests([*plain, *plain])
    assert expected[0] != expected[2]
    for options in (
        {"threads": 4},
        {"stage": "1MiB"},
        *[{"stage": False, "stage_dir": tmp_path}] * 2,
    ):
        loader = pickle.loads(pickle.dumps(make_loader(folder, fields, **options)))
        assert digests([*loader, *loader]) == expected
    assert loader.stats().staged_records == 48


def test_a_changed_manifest_is_not_served_from_the_cache(tmp_path):
    written(tmp_path / "a.wav", encoded(clip := voice(2)))
    kept = []
    for offset, duration in ((0, 0.5), (0, 0.25), (1, 0.25)):
        line = json.dumps({"audio_filepath": "a.wav", "offset": offset, "duration": duration})
        data = infeed.open(written(tmp_path / "m.json", line), format="nemo")
        field = infeed.Audio(sample_rate=16000, seconds=1)
        kept.append(infeed.Loader(data, field, batch_size=1, stage_dir=tmp_path / "kept"))
        expected = clip[offset * 16000 :][: int(duration * 16000)]
        assert np.array_equal(kept[-1].batch(0)[0], padded(expected, 16000))


@pytest.mark.parametrize("buckets", [3, [1, 2.5, 3], {1: 8, 2: 4, 3: 2}])
def test_buckets_pad_less_and_change_no_real_frame(folder, buckets):
    fields = augmented(folder) | {"valid": infeed.Valid()}
    fields["text"] = infeed.Text("text", infeed.Characters("a"), 9)["input_ids"]
    fields["features"] = infeed.Audio("audio", LogMel.kaldi(), sample_rate=16000, seconds=3)
    data = infeed.open(folder).with_column("text", ["aa"] * 48)
    alone = infeed.Loader(data, fields, batch_size=48)
    [expected] = alone
    loader = infeed.Loader(
        data, fields, buckets=buckets, **{} if isinstance(buckets, dict) else {"batch_size": 4}
    )
    seen = []
    for batch in loader:
        assert batch["features"].shape in loader.shapes
        assert batch["text"].shape[1] == 9
        assert np.array_equal(batch["real"].sum(1), batch["frames"])
        seen += (numbers := batch["index"][batch["valid"]].tolist())
        frames = batch["features"].shape[1]
        assert np.array_equal(
            batch["features"][batch["valid"]], expected["features"][numbers, :frames]
        )
        assert np.array_equal(batch["frames"][batch["valid"]], expected["frames"][numbers])
    assert (sorted(seen), len(loader.shapes)) == (list(range(48)), 3)
    assert loader.stats().audio_padding_fraction < 0.8 * alone.stats().audio_padding_fraction


def test_ranks_share_buckets_that_leave_room_for_every_speed(folder):
    fields, options = augmented(folder), {"buckets": 3, "global_batch_size": 4}
    batches = list(make_loader(folder, fields, **options))
    ranks = [make_loader(folder, fields, rank=rank, world_size=2, **options) for rank in (0, 1)]
    assert joined(map(digests, ranks)) == digests(batches)
    unbucketed = make_loader(folder, fields, global_batch_size=48).batch(0)
    frames = np.concatenate([batch["frames"] / SECONDS[batch["index"]] for batch in batches])
    assert frames.mean() == pytest.approx(
        (unbucketed["frames"] / SECONDS[unbucketed["index"]]).mean(), rel=0.05
    )


def test_eight_buckets_waste_little_of_evenly_spread_lengths():
    silence = np.zeros(30_000, np.float32)
    data = infeed.open({"audio": [silence[:length] for length in range(1000, 30_001, 29)]})
    field = infeed.Audio(sample_rate=1000, seconds=30)
    loader = infeed.Loader(data, field, batch_size=2, shuffle=True, buckets=8)
    assert len(list(loader)) == 500
    assert 0.09 < loader.stats().audio_padding_fraction < 0.12


def test_buckets_and_clips_that_do_not_fit(folder):
    data = infeed.open(folder)
    with pytest.raises(infeed.ConfigError, match=r"needs 2.\d+ s, but the largest bucket has 2\."):
        infeed.Loader(
            data, infeed.Audio(sample_rate=16000, seconds=3), batch_size=2, buckets=[1, 2]
        )
    fields = infeed.Audio(sample_rate=16000, seconds=2, overlong="skip"), infeed.Index()
    with pytest.warns(UserWarning, match="Skipped"):
        batches = list(make_loader(data, fields, batch_size=2, buckets=[1, 2]))
    assert {int(i) for _, numbers in batches for i in numbers} == {
        -1,
        *np.flatnonzero(SECONDS <= 2),
    }


def test_a_preview_draws_spectrograms_and_gives_clips(tmp_path):
    tone = (0.5 * np.sin(2 * np.pi * 1000 * np.arange(8000) / 16000)).astype(np.float32)
    options = {"sample_rate": 16000, "seconds": 1}
    fields = (
        infeed.Audio(**options),
        infeed.Audio("audio", LogMel(time_first=True), like=0, **options),
    )
    preview = infeed.Loader(infeed.open({"audio": [tone]}), fields, batch_size=1).preview()
    preview.save(tmp_path / "grid.png")
    assert np.allclose(soundfile.read(tmp_path / "grid-0.wav")[0], tone, atol=2e-5)
    assert preview._repr_html_().count("<audio") == 1
    sheet = np.array(Image.open(io.BytesIO(preview.png)).convert("RGB")).astype(int).sum(2)
    height, width = sheet.shape
    for column in (width // 8, 5 * width // 8):
        assert 0.55 < sheet[6:-12, column].argmax() / (height - 18) < 0.75
        assert not sheet[10:40, column + width // 4].any()


def test_the_commands_know_clips(folder, tmp_path):
    found = json.loads(command("inspect", folder, "--json").stdout)["audio"]
    assert found["hours"] == pytest.approx(SECONDS.sum() / 3600, rel=1e-3)
    assert found["rates"] == [[8000, 12], [16000, 24], [22050, 12]]
    assert [count for _, count in found["histogram"]] == np.histogram(
        SECONDS - 1e-3, np.arange(7) / 2
    )[0].tolist()
    wasted = [own["padding_fraction"] for own in found["buckets"]]
    assert wasted[0] == pytest.approx(1 - SECONDS.mean() / SECONDS.max(), abs=5e-3)
    assert wasted == sorted(wasted, reverse=True)
    assert "22,050 Hz: 12 clips" in command("inspect", folder).stdout
    assert "Wrote 8 spectrograms" in command("preview", folder, "-o", tmp_path / "a.png").stdout
    assert len(list(tmp_path.glob("a-?.wav"))) == 8
    assert "48 clips, LogMel" in command("bench", folder, "--batch-size", 8).stdout
    assert "Staged 48 of 48 clips" in command("stage", folder, "--dir", tmp_path / "kept").stdout
    loader = make_loader(
        folder,
        {"audio": infeed.Audio(sample_rate=16000, seconds=3)},
        stage=False,
        stage_dir=tmp_path / "kept",
    )
    loader.batch(0)
    assert loader.stats().staged_records == 48


def test_a_clip_with_a_wrong_duration_is_kept_on_disk(tmp_path):
    written(tmp_path / "a.wav", encoded(voice(1)))
    line = json.dumps({"audio_filepath": "a.wav", "duration": 2})
    data = infeed.open(written(tmp_path / "m.json", line), format="nemo")
    for _ in range(2):
        field = infeed.Audio(sample_rate=16000, seconds=1)
        loader = infeed.Loader(data, field, batch_size=1, stage=False, stage_dir=tmp_path / "kept")
        with pytest.warns(UserWarning, match="a longer duration"):
            list(loader)
        assert loader.stats().staged_records == 1


def test_a_field_of_another_column_must_fit_too():
    data = infeed.open({"noisy": [voice(0.3), voice(0.3)], "clean": [voice(0.3), voice(0.95)]})

    def loader(speed, **options):
        size = {"sample_rate": 16000, "seconds": 1}
        fields = {
            "noisy": infeed.Audio("noisy", SpeedPerturb([speed]), **size),
            "clean": infeed.Audio("clean", like="noisy", **size),
        }
        return infeed.Loader(data, fields, batch_size=1, **options)

    assert [batch["clean"].shape for batch in loader(1, buckets=[0.5, 1])] == [
        (1, 16000),
        (1, 8000),
    ]
    with pytest.raises(infeed.DataError, match=r"record 1: the clip has 1\.05"):
        list(loader(0.9))


def test_a_bucket_leaves_a_crop_as_long_as_it_would_be():
    field = infeed.Audio(
        "audio", SpeedPerturb([0.5]), sample_rate=16000, seconds=1.5, overlong="random_crop"
    )
    data = infeed.open({"audio": [voice(0.99)]})
    assert infeed.Loader(data, field, batch_size=1, buckets=[1, 1.5]).shapes == [(1, 24000)]
