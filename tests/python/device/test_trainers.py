"""Lightning and transformers. Keras is tested with each of its backends."""

import json
import time

import accelerate
import lightning
import numpy as np
import pytest
import torch
import transformers

import infeed
from infeed import transforms as T
from support import numbered, run_example
from support import whole as whole_batch

pytestmark = pytest.mark.filterwarnings("ignore")

IMAGE = infeed.Image("image", [T.RandomCrop(8), T.RandomHorizontalFlip()], dtype="float32")
SLOW = infeed.Apply(lambda *_: time.sleep(0.03) or 0, "label")


class Lit(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.linear, self.seen = torch.nn.Linear(8 * 8 * 3, 4), []

    def training_step(self, batch):
        self.seen += batch[2].tolist()
        return torch.nn.functional.cross_entropy(self.linear(batch[0].flatten(1)), batch[1])

    def validation_step(self, batch):
        pass

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.01, 0.9)


def fit_lightning(folder, checkpoint=None, third=None, batch_size=8, threads=None, **options):
    fields = (IMAGE, infeed.Label(), third or infeed.Index())
    train = infeed.lightning.Loader(
        numbered(40), fields, batch_size=batch_size, shuffle=True, threads=threads
    )
    valid = infeed.lightning.Loader(numbered(11), fields, batch_size=4, last="pad")
    quiet = {
        "logger": False,
        "enable_progress_bar": False,
        "enable_model_summary": False,
        "accelerator": "cpu",
    }
    trainer = lightning.Trainer(default_root_dir=folder, **{"max_epochs": 3} | quiet | options)
    trainer.fit(model := Lit(), train, valid, ckpt_path=checkpoint)
    return model


@pytest.mark.parametrize("when", [{"every_n_train_steps": 1}, {"every_n_epochs": 1}], ids=str)
def test_lightning_resumes_to_the_weights_of_a_run_that_never_stopped(tmp_path, when):
    saving = lightning.pytorch.callbacks.ModelCheckpoint(
        tmp_path / "kept", "{step}", save_top_k=-1, **when
    )
    whole = fit_lightning(tmp_path, callbacks=[saving])
    assert len({tuple(whole.seen[at : at + 40]) for at in (0, 40, 80)}) == 3
    for step in (1, 4, 5, 6, 7, 10) if "every_n_train_steps" in when else (5, 10):
        resumed = fit_lightning(
            tmp_path, tmp_path / "kept" / f"step={step}.ckpt", enable_checkpointing=False
        )
        assert resumed.seen == whole.seen[step * 8 :], step
        assert torch.equal(resumed.linear.weight, whole.linear.weight)


def test_lightning_shards_once(tmp_path):
    def fit():
        return fit_lightning(
            tmp_path, batch_size=4, devices=2, strategy="ddp", max_epochs=1, num_sanity_val_steps=0
        ).seen

    halves = np.reshape(infeed.torch.spawn(fit, 2), (2, -1, 4))
    assert np.hstack(halves).ravel().tolist() == fit_lightning(tmp_path, max_epochs=1).seen


def test_lightning_is_told_of_starving(tmp_path):
    logger = lightning.pytorch.loggers.CSVLogger(tmp_path)
    with pytest.warns(UserWarning, match="starving for input"):
        fit_lightning(
            tmp_path,
            third=SLOW,
            threads=1,
            max_epochs=2,
            callbacks=[infeed.lightning.Callback()],
            logger=logger,
            log_every_n_steps=5,
        )
    assert float(infeed.open(f"{logger.log_dir}/metrics.csv")["input_wait"][-1]) > 0.25


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.linear = torch.nn.Linear(8 * 8 * 3, 4)

    def forward(self, image, labels, slow=None):
        logits = self.linear(torch.nn.functional.dropout(image.flatten(1), 0.2, self.training))
        return {"loss": torch.nn.functional.cross_entropy(logits, labels), "logits": logits}


def hugging_face(folder, more_fields=None, loader_options=None, **options):
    options = {
        "num_train_epochs": 3,
        "per_device_train_batch_size": 8,
        "per_device_eval_batch_size": 4,
        "use_cpu": True,
        "disable_tqdm": True,
    } | options
    return infeed.transformers.Trainer(
        Net(),
        transformers.TrainingArguments(folder, learning_rate=0.01, **options),
        train_dataset=numbered(43),
        eval_dataset=numbered(11),
        fields={"image": IMAGE, "labels": infeed.Label()} | (more_fields or {}),
        eval_fields={
            "image": infeed.Image("image", [T.CenterCrop(8)], dtype="float32"),
            "labels": infeed.Label(),
        },
        compute_metrics=lambda predicted: {"count": len(predicted.predictions)},
        loader_options=loader_options,
    )


@pytest.mark.parametrize("accumulated", [1, 2])
def test_transformers_resumes_to_the_weights_of_a_run_that_never_stopped(tmp_path, accumulated):
    whole = hugging_face(tmp_path, save_steps=1, gradient_accumulation_steps=accumulated)
    whole.train()
    for step in (1, 3, 4, 5, 7):
        resumed = hugging_face(
            tmp_path / "again", save_strategy="no", gradient_accumulation_steps=accumulated
        )
        resumed.train(str(tmp_path / f"checkpoint-{step}"))
        assert torch.equal(resumed.model.linear.weight, whole.model.linear.weight), step

    saved = json.loads((tmp_path / "checkpoint-1" / "trainer_state.json").read_text())
    assert saved["stateful_callbacks"]["InfeedCallback"]["loader"]["step"] == accumulated
    with pytest.raises(infeed.ConfigError, match="seed"):
        hugging_face(tmp_path / "again", data_seed=1).train(str(tmp_path / "checkpoint-1"))


def test_transformers_shards_once_and_counts_each_record_once(tmp_path):
    def train_and_predict(rows=4):
        trainer = hugging_face(
            tmp_path,
            per_device_train_batch_size=rows,
            save_strategy="no",
            num_train_epochs=1,
            ddp_backend="gloo" if rows == 4 else None,
        )
        predicted = trainer.predict(numbered(11))
        trainer.train()
        return trainer.state.global_step, trainer.evaluate()["eval_count"], predicted.predictions

    accelerate.state.AcceleratorState._reset_state(reset_partial_state=True)
    ranks = infeed.torch.spawn(lambda: train_and_predict(), 2)
    steps, count, predictions = train_and_predict(8)
    assert (steps, count) == (5, 11)
    for found in ranks:
        assert found[:2] == (5, 11)
        assert found[2] == pytest.approx(predictions, abs=1e-6)


def test_transformers_is_told_of_starving(tmp_path, monkeypatch):
    warned = []
    monkeypatch.setattr(
        transformers.logging.get_logger("transformers.trainer"), "warning", warned.append
    )
    trainer = hugging_face(
        tmp_path,
        {"slow": SLOW},
        {"threads": 1},
        num_train_epochs=2,
        logging_steps=5,
        save_strategy="no",
    )
    trainer.train()
    assert trainer.state.log_history[1]["input_wait"] > 0.25
    assert ["starving for input" in message for message in warned] == [True]


def test_the_guides_examples_run(example_data):
    assert run_example("trainers.md", "Lightning")["trainer"].global_step == 10
    assert run_example("trainers.md", "transformers")["trainer"].state.global_step == 3


@pytest.mark.parametrize(
    "argument",
    [
        {"train_sampling_strategy": "sequential"},
        {"train_sampling_strategy": "group_by_length"},
        {"dataloader_num_workers": 2},
    ],
    ids=str,
)
def test_an_argument_that_transformers_trainer_cannot_honour_is_told_of(tmp_path, warned, argument):
    hugging_face(tmp_path)
    assert "cannot honour" not in warned.text
    hugging_face(tmp_path, **argument)
    assert f"cannot honour {next(iter(argument))}=" in warned.text


def test_the_seq2seq_trainer_generates_what_transformers_own_does(tmp_path, warned):
    tokenizer = transformers.AutoTokenizer.from_pretrained("FacebookAI/roberta-base")
    torch.manual_seed(0)
    sizes = {
        f"{side}_{name}": size
        for side in ("encoder", "decoder")
        for name, size in {"layers": 1, "attention_heads": 1, "ffn_dim": 8}.items()
    }
    model = transformers.BartForConditionalGeneration(
        transformers.BartConfig(d_model=8, init_std=1.0, **sizes)
    )
    arguments = transformers.Seq2SeqTrainingArguments(
        tmp_path,
        predict_with_generate=True,
        generation_max_length=8,
        per_device_eval_batch_size=2,
        use_cpu=True,
        disable_tqdm=True,
    )
    texts = {"source": ["a cat", "two dogs bark", "eels", "a b c d", "z"], "target": list("vwxyz")}
    fields = {
        **infeed.Text("source", tokenizer, 8, outputs=["input_ids", "attention_mask"]),
        **infeed.Text("target", tokenizer, 8, outputs=["labels"]),
    }
    batch = whole_batch(texts, fields)
    rows = [{name: torch.tensor(batch[name][row]) for name in batch} for row in range(5)]
    expected = transformers.Seq2SeqTrainer(model, arguments).predict(rows)
    found = infeed.transformers.Seq2SeqTrainer(model, arguments, fields=fields).predict(
        infeed.open(texts)
    )
    assert (found.predictions.dtype, "cannot honour" in warned.text) == (np.int64, False)
    assert found.predictions.tolist() == expected.predictions.tolist()
    assert found.label_ids.tolist() == expected.label_ids.tolist()
    infeed.transformers.Trainer(model, arguments, fields=fields)
    assert "Use infeed.transformers.Seq2SeqTrainer" in warned.text
