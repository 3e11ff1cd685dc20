import re
import sys
from unittest import mock

import numpy as np
import pytest
import transformers

import clips
import digits
import synthesis
import whisper
from sounds import encoded, voice
from support import ROOT, shared, written


def parsed(recipe, *flags):
    with mock.patch.object(sys, "argv", ["recipe", *map(str, flags)]):
        return recipe.parse()


@pytest.mark.filterwarnings("ignore:.*is cut")
def test_spoken_digits_reach_ninety_percent():
    assert digits.main(parsed(digits, shared("speech") / "digits")) >= 0.9


def test_a_small_whisper_learns(tmp_path, capsys):
    name, model = "openai/whisper-tiny", tmp_path / "model"
    sizes = {"d_model": 24, "encoder_layers": 1, "decoder_layers": 1, "max_source_positions": 100}
    config = transformers.AutoConfig.from_pretrained(name, **sizes)
    transformers.WhisperForConditionalGeneration(config).save_pretrained(model)
    transformers.WhisperProcessor.from_pretrained(name, chunk_length=2).save_pretrained(model)
    speech = shared("speech") / "nemo"
    flags = [speech / "tests/data/asr/an4_train.json", "--format=nemo", "--root", speech]
    flags += ["--model", model, "--output_dir", tmp_path / "out", "--tokens=12", "--use_cpu"]
    with pytest.warns(UserWarning, match="a longer duration than it has"):
        whisper.main(*parsed(whisper, *flags, "--learning_rate=0.03", "--num_train_epochs=3"))
    losses = re.search(r"from (\S+) to (\S+)\.", capsys.readouterr().out)
    assert float(losses[2]) < float(losses[1]) / 2


def test_one_host_of_a_pod_feeds_a_synthesizer_and_its_vocoder(tmp_path):
    folder = clips.enlarge_ljspeech(shared("speech") / "ljspeech", tmp_path, 32768, variants=8)
    loaders = synthesis.main(parsed(synthesis, folder, "--host=255", "--epochs=2"))
    assert len(loaders["synthesizer"].shapes) == len(loaders["synthesizer"]) == 2
    batch = loaders["synthesizer"].batch(0)
    assert np.array_equal((batch["characters"] > 0).sum(1), batch["character_count"])
    assert np.corrcoef(batch["character_count"], batch["frame_count"])[0, 1] > 0.5
    batch = loaders["vocoder"].batch(0)
    assert (batch["mel"].shape, batch["wave"].shape) == ((64, 80, 32), (64, 8192))
    assert loaders["vocoder"].stats().staged_records <= 2 * 32768 // 256


@pytest.mark.parametrize("page", ["audio.md", "speech-data.md", "speech-recipes.md"])
def test_the_guides_examples_run(tmp_path, monkeypatch, page):
    monkeypatch.chdir(tmp_path)
    for number in range(32):
        clip = voice(1 + number / 5, seed=number)
        written(tmp_path / f"LibriSpeech/1/2/1-2-{number}.flac", encoded(clip, format="FLAC"))
    written(
        tmp_path / "LibriSpeech/1/2/1-2.trans.txt", "".join(f"1-2-{n} SO IT'S\n" for n in range(32))
    )
    written(tmp_path / "noises/hum.wav", encoded(voice(1)))
    written(tmp_path / "corpus/talks/1.flac", encoded(voice(9), format="FLAC"))
    variables = {}
    text = (ROOT / "docs" / page).read_text()
    for line in re.findall(r"```json\n(.*?)```", text, re.DOTALL):
        written(tmp_path / "manifests/train.json", line)
    for block in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(block, variables)
    assert all(np.isfinite(array).all() for array in variables["batch"].values())
