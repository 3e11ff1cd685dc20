"""Fine-tunes Whisper with transformers' Trainer.

It takes the flags of TrainingArguments too, and goes on from the last checkpoint in --output_dir.
"""

import argparse
from pathlib import Path
from typing import Any

import transformers
from transformers.trainer_utils import get_last_checkpoint

import infeed
import infeed.transformers
from infeed.audio import SpecAugment, SpeedPerturb
from job import plain_errors

USUAL = {"output_dir": "runs/whisper", "learning_rate": 3e-5, "per_device_train_batch_size": 4}
USUAL |= {"per_device_eval_batch_size": 4, "num_train_epochs": 1, "logging_steps": 10}


def parse() -> tuple[transformers.TrainingArguments, argparse.Namespace]:
    parser = transformers.HfArgumentParser(transformers.TrainingArguments, description=__doc__)
    parser.add_argument("data", metavar="DATA", help="with the columns audio and text")
    parser.add_argument("--format", help="such as librispeech, commonvoice or nemo")
    parser.add_argument("--root", help="where a manifest's paths start")
    parser.add_argument("--model", default="openai/whisper-tiny", help="a hub name or a folder")
    parser.add_argument("--language", default="en", help="'' for a model that knows only English")
    parser.add_argument("--tokens", type=int, default=128, help="in a transcript, at the most")
    parser.set_defaults(**USUAL)
    arguments, own = parser.parse_args_into_dataclasses()
    return arguments, own


def main(arguments: transformers.TrainingArguments, own: argparse.Namespace) -> None:
    processor = transformers.WhisperProcessor.from_pretrained(own.model)
    extractor = processor.feature_extractor
    # The model puts <|startoftranscript|> before the labels by itself.
    task = [f"<|{own.language}|>", "<|transcribe|>"] if own.language else []
    text = infeed.Text(
        "text",
        processor.tokenizer,
        own.tokens,
        outputs=["labels"],
        truncation=False,
        start_tokens=[*task, "<|notimestamps|>"],
    )

    def fields(*steps: Any) -> dict[str, Any]:
        size = {"sample_rate": extractor.sampling_rate, "seconds": extractor.chunk_length}
        return {"input_features": infeed.Audio("audio", steps, **size), **text}

    options = {"root": own.root} if own.root else {}
    train, valid = infeed.open(own.data, format=own.format, **options).split(0.1)
    trainer = infeed.transformers.Trainer(
        transformers.WhisperForConditionalGeneration.from_pretrained(own.model, dtype="float32"),
        arguments,
        train_dataset=train,
        eval_dataset=valid,
        processing_class=processor,
        fields=fields(SpeedPerturb(), extractor, SpecAugment(freq_width=10, time_share=0.05)),
        eval_fields=fields(extractor),
    )
    Path(arguments.output_dir).mkdir(parents=True, exist_ok=True)
    before = trainer.evaluate()["eval_loss"]
    trainer.train(get_last_checkpoint(arguments.output_dir))
    after = trainer.evaluate()["eval_loss"]
    trainer.save_model()
    if trainer.is_world_process_zero():
        print(f"The loss on held-out clips went from {before:.4f} to {after:.4f}.")


if __name__ == "__main__":
    with plain_errors():
        main(*parse())
