"""Fine-tunes a chat model with transformers' Trainer, on packed chats.

It takes the flags of TrainingArguments too, and goes on from the last checkpoint in --output_dir.
"""

import argparse
from pathlib import Path

import transformers
from transformers.trainer_utils import get_last_checkpoint

import infeed
import infeed.transformers
from job import plain_errors

USUAL = {"output_dir": "runs/chat", "learning_rate": 1e-4, "per_device_train_batch_size": 2}
USUAL |= {"per_device_eval_batch_size": 2, "num_train_epochs": 1, "logging_steps": 10}


def parse() -> tuple[transformers.TrainingArguments, argparse.Namespace]:
    parser = transformers.HfArgumentParser(transformers.TrainingArguments, description=__doc__)
    parser.add_argument("data", metavar="DATA", help="whatever infeed.open takes")
    parser.add_argument(
        "--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a hub name or a folder"
    )
    parser.add_argument(
        "--columns",
        nargs="+",
        default=["messages"],
        help="of messages, or a prompt and a completion",
    )
    parser.add_argument("--tools", help="the column of the tools' schemas")
    parser.add_argument("--length", type=int, default=1024, help="tokens in a row")
    parser.set_defaults(**USUAL)
    arguments, own = parser.parse_args_into_dataclasses()
    return arguments, own


def main(arguments: transformers.TrainingArguments, own: argparse.Namespace) -> None:
    tokenizer = transformers.AutoTokenizer.from_pretrained(own.model)
    train, valid = infeed.open(own.data).split(0.05)
    trainer = infeed.transformers.Trainer(
        transformers.AutoModelForCausalLM.from_pretrained(own.model, dtype="float32"),
        arguments,
        train_dataset=train,
        eval_dataset=valid,
        processing_class=tokenizer,
        fields=infeed.Chat(own.columns, tokenizer, own.length, pack="fit", tools=own.tools),
    )
    Path(arguments.output_dir).mkdir(parents=True, exist_ok=True)
    before = trainer.evaluate()["eval_loss"]
    trainer.train(get_last_checkpoint(arguments.output_dir))
    after = trainer.evaluate()["eval_loss"]
    trainer.save_model()
    if trainer.is_world_process_zero():
        print(f"The loss on held-out chats went from {before:.4f} to {after:.4f}.")


if __name__ == "__main__":
    with plain_errors():
        main(*parse())
