"""Fine-tunes BERT, or one of its kin, to classify the texts of a CSV."""

from typing import Any

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import infeed
import options
import torch_training
from job import Job

INPUTS = ("input_ids", "attention_mask")
DISTILBERT = {
    "weights": "distilbert/distilbert-base-uncased",
    "size": 128,
    "epochs": 2,
    "warmup_epochs": 0.1,
    "batch_per_core": 32,
    "base_batch": 32,
    "optimizer": "adamw",
    "learning_rate": 5e-5,
    "scaling": "sqrt",
    "weight_decay": 0.01,
}
PRESETS = {
    "distilbert": DISTILBERT,
    "bert": DISTILBERT | {"weights": "google-bert/bert-base-uncased", "learning_rate": 3e-5},
}


def area_under_curve(scores: Any, is_positive: Any) -> float:
    """The chance that a positive outscores a negative, with ties as halves. No bins are used."""
    _, indices, counts = np.unique(scores, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(counts) - (counts - 1) / 2)[indices]
    positives, negatives = int(is_positive.sum()), int((~is_positive).sum())
    return float(ranks[is_positive].sum() - positives * (positives + 1) / 2) / positives / negatives


def figures_of(logits: Any, labels: Any) -> dict[str, float]:
    """The AUC is the mean of each class's against the rest."""
    figures = {"accuracy": float((logits.argmax(1) == labels).mean())}
    if len(present := np.unique(labels)) > 1:
        scores = torch.from_numpy(logits).double().log_softmax(1).numpy()
        figures["auc"] = float(
            np.mean([area_under_curve(scores[:, c], labels == c) for c in present])
        )
    return figures


def open_data(settings: options.Options) -> tuple[infeed.Dataset, infeed.Dataset, int]:
    """With each record's class as a number in the column "class", and the count of classes."""
    label = settings.label_column or "label"
    header: dict[str, Any] = {"names": settings.names.split(",")} if settings.names else {}
    train = infeed.open(settings.data, **header)
    numbers = {name: number for number, name in enumerate(sorted(set(map(str, train[label]))))}

    def numbered(data: infeed.Dataset, path: str) -> infeed.Dataset:
        names = list(map(str, data[label]))
        for record, name in enumerate(names):
            if name not in numbers or name in ("", "None"):
                raise infeed.DataError(
                    f"{path}, record {record}: its {label} is {name!r}, which is no class of the "
                    "training data. Correct or remove it."
                )
        return data.with_column("class", [numbers[name] for name in names])

    train = numbered(train, settings.data)
    if settings.valid is None:
        return *train.split(0.2, stratify="class"), len(numbers)
    return train, numbered(infeed.open(settings.valid, **header), settings.valid), len(numbers)


class Texts:
    """For torch's DataLoader, which tokenizes a batch at a time."""

    def __init__(self, texts: list[str], labels: Any, tokenizer: Any, length: int) -> None:
        self._texts, self.labels = texts, torch.as_tensor(labels)
        self._tokenizer, self._length = tokenizer, length

    def __len__(self) -> int:
        return len(self._texts)

    def __getitems__(self, records: list[int]) -> dict[str, Any]:
        fixed = {"padding": "max_length", "truncation": True, "max_length": self._length}
        tokens = self._tokenizer([self._texts[r] for r in records], return_tensors="pt", **fixed)
        return {name: tokens[name] for name in INPUTS} | {"label": self.labels[records]}


def make_loader(job: Job, devices: Any, data: infeed.Dataset, is_training: bool) -> Any:
    settings, column = job.options, job.options.input_column or "text"
    tokenizer = AutoTokenizer.from_pretrained(settings.weights)
    if settings.loader == "torch":
        import torch_batches

        texts = Texts(data[column], data["class"], tokenizer, settings.size)
        return torch_batches.Batches(texts, job, devices, is_training, collate_fn=dict)
    text = infeed.Text(column, tokenizer, settings.size, outputs=INPUTS)
    order: dict[str, Any] = (
        {"seed": settings.seed, "lanes": settings.lanes} if is_training else {"last": "pad"}
    )
    return infeed.torch.Loader(
        data,
        {**text, "label": infeed.Label("class")},
        global_batch_size=job.global_batch_size,
        shuffle=is_training,
        device=devices.device,
        **order,
    )


def main(choice: options.Choice, devices: torch_training.Devices) -> None:
    job = Job(choice, devices, "bert")
    train_data, valid_data, classes = open_data(job.options)
    train = make_loader(job, devices, train_data, is_training=True)
    valid = make_loader(job, devices, valid_data, is_training=False)
    torch.manual_seed(job.options.seed)
    model = AutoModelForSequenceClassification.from_pretrained(
        job.options.weights, num_labels=classes
    )
    trainer = torch_training.Trainer(
        model,
        lambda model, batch: model(**{name: batch[name] for name in INPUTS}).logits,
        job.options,
        devices,
    )
    job.run(trainer, train, lambda: figures_of(*trainer.predict(valid, lambda logits: logits)))


if __name__ == "__main__":
    torch_training.launch(main, options.parse(__doc__, PRESETS))
