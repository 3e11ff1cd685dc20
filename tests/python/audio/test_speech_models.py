"""Pretrained models hear the same from our batches as from their own processors."""

import numpy as np
import pytest
import soundfile
import torch
import transformers

import infeed
from support import shared, whole

WHISPER, WAV2VEC2 = "openai/whisper-tiny", "facebook/wav2vec2-base-960h"


@pytest.fixture(scope="module")
def spoken():
    data = infeed.open(shared("speech") / "librispeech", format="librispeech").select([1, 2, 3])
    return data, [soundfile.read(path, dtype="float32")[0] for path in data["path"]]


def test_whisper(spoken):
    data, clips = spoken
    processor = transformers.WhisperProcessor.from_pretrained(WHISPER)
    model = transformers.WhisperForConditionalGeneration.from_pretrained(WHISPER)
    ours = whole(data, infeed.Audio("audio", processor, sample_rate=16000, seconds=30))
    theirs = processor(clips, sampling_rate=16000)["input_features"]
    heard = [
        processor.batch_decode(
            model.generate(torch.tensor(own), language="en"), skip_special_tokens=True
        )
        for own in (ours, theirs)
    ]
    assert heard[0] == heard[1]
    assert "could wait no longer" in heard[0][1]


def test_wav2vec2(spoken):
    data, clips = spoken
    processor = transformers.Wav2Vec2Processor.from_pretrained(WAV2VEC2)
    model = transformers.Wav2Vec2ForCTC.from_pretrained(WAV2VEC2)
    fields = infeed.Audio("audio", processor, sample_rate=16000, seconds=6), infeed.Length("audio")
    heard = []
    for row, length, clip in zip(*whole(data, fields), clips, strict=True):
        both = np.stack([row[:length], processor(clip, sampling_rate=16000)["input_values"][0]])
        with torch.no_grad():
            heard.append(processor.batch_decode(model(torch.from_numpy(both)).logits.argmax(-1)))
    assert all(ours == theirs for ours, theirs in heard)
    assert heard[1][0] == data["text"][1]


def test_labels_have_whispers_prompt():
    texts = ["He could wait no longer.", "Ça va?"]
    tokenizer = transformers.WhisperTokenizer.from_pretrained(
        WHISPER, language="fr", task="transcribe"
    )
    expected = tokenizer(texts, padding="max_length", max_length=16, return_tensors="np")
    labels = np.where(expected["attention_mask"], expected["input_ids"], -100)
    ours = whole({"text": texts}, infeed.Text("text", tokenizer, 16, outputs=["labels"]))
    assert np.array_equal(ours["labels"], labels)
    prompt = ["<|fr|>", "<|transcribe|>", "<|notimestamps|>"]
    ours = whole(
        {"text": texts}, infeed.Text("text", WHISPER, 15, outputs=["labels"], start_tokens=prompt)
    )
    assert np.array_equal(ours["labels"], labels[:, 1:])
    with pytest.raises(infeed.ConfigError, match=r"no special token '<\|french"):
        infeed.Text("text", WHISPER, 15, start_tokens=["<|french|>"])
