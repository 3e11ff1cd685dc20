"""Streams and blends through torch's loader, Lightning and transformers."""

import accelerate
import lightning
import numpy as np
import pytest
import torch
import transformers

import corpora
import infeed
from corpora import NUMBER

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(scope="module")
def stream(tmp_path_factory):
    return corpora.stream(corpora.write(tmp_path_factory.mktemp("files"), [13] * 17))


@pytest.fixture(scope="module")
def blend(stream):
    return infeed.blend(
        [stream, infeed.open({"number": range(900, 930), "label": [0] * 30})], [3, 1]
    )


def expected_rows(data, steps):
    return corpora.take(corpora.loader(data, global_batch_size=8, lanes=4, seed=42), steps)


def test_ranks_gather_their_states_and_their_outputs(stream):
    def work():
        torch.distributed.init_process_group("gloo")
        train = infeed.torch.Loader(stream, NUMBER, batch_size=4, shuffle=True, lanes=4, seed=42)
        corpora.take(train, 9)
        valid = infeed.torch.Loader(stream, (NUMBER, infeed.Valid()), batch_size=4)
        return train.gather_state(), valid.gather([numbers for numbers, _ in valid]).tolist()

    (state, gathered), other = infeed.torch.spawn(work, 2)
    assert (state, gathered) == other
    assert gathered == list(range(221))
    assert not infeed._native.is_partial(infeed._loading.state.from_dict(state))
    resumed = corpora.loader(stream, global_batch_size=8, lanes=4, seed=42)
    resumed.load_state_dict(state)
    assert corpora.take(resumed, 40) == expected_rows(stream, 49)[9:]


class Lit(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.weight, self.seen = torch.nn.Parameter(torch.ones(1)), []

    def training_step(self, batch):
        self.seen.append(batch.tolist())
        return (self.weight * batch).mean()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.01)


def fit_lightning(folder, data, checkpoint=None, more=None, **options):
    more = {"global_batch_size": 8, "shuffle": True, "lanes": 4, "seed": 42} | (more or {})
    saving = lightning.pytorch.callbacks.ModelCheckpoint(
        folder, "{step}", save_top_k=-1, every_n_train_steps=5
    )
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    trainer = lightning.Trainer(
        accelerator="cpu", max_steps=40, callbacks=[saving], **quiet | options
    )
    trainer.fit(model := Lit(), infeed.lightning.Loader(data, NUMBER, **more), ckpt_path=checkpoint)
    return model.seen


def test_lightnings_checkpoint_of_two_ranks_resumes_on_one(tmp_path, blend):
    halves = infeed.torch.spawn(
        lambda: fit_lightning(tmp_path, blend, devices=2, strategy="ddp"), 2
    )
    assert np.hstack(halves).tolist() == (expected := expected_rows(blend, 40))
    assert fit_lightning(tmp_path / "again", blend, tmp_path / "step=15.ckpt") == expected[15:]
    [state] = torch.load(tmp_path / "step=15.ckpt")["loops"]["fit_loop"]["state_dict"][
        "combined_loader"
    ]
    assert not infeed._native.is_partial(infeed._loading.state.from_dict(state))


@pytest.mark.parametrize(
    ("more", "options"),
    [({"shuffle": False}, {}), ({"steps_per_epoch": 10}, {}), ({}, {"limit_train_batches": 10})],
    ids=str,
)
def test_lightning_resumes_within_and_between_epochs(tmp_path, stream, more, options):
    whole = fit_lightning(tmp_path, stream, more=more, **options)
    plain = corpora.loader(stream, **{"global_batch_size": 8, "lanes": 4, "seed": 42} | more)
    assert whole == corpora.take(plain.repeat(), 40)
    for step in (5, 20, 30):
        checkpoint = tmp_path / f"step={step}.ckpt"
        assert (
            fit_lightning(tmp_path / "again", stream, checkpoint, more, **options) == whole[step:]
        )


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight, self.seen = torch.nn.Parameter(torch.ones(1)), []

    def forward(self, number, labels):
        self.seen.append(number.tolist())
        return {"loss": (self.weight * number).mean(), "logits": number}


def hugging_face(folder, data, rows=8, more=None, **options):
    options = {"max_steps": 20, "save_steps": 5, "use_cpu": True, "disable_tqdm": True} | options
    return infeed.transformers.Trainer(
        Net(),
        transformers.TrainingArguments(
            folder, per_device_train_batch_size=rows, gradient_accumulation_steps=2, **options
        ),
        train_dataset=data,
        fields={"number": NUMBER, "labels": infeed.Label()},
        loader_options={"lanes": 4} | (more or {}),
    )


def test_transformers_checkpoint_of_two_ranks_resumes_on_one(tmp_path, blend, stream):
    def train_and_predict():
        trainer = hugging_face(tmp_path, blend, 4, ddp_backend="gloo")
        trainer.train()
        return trainer.model.seen[:], trainer.predict(stream).predictions.tolist()

    accelerate.state.AcceleratorState._reset_state(reset_partial_state=True)
    seen, predictions = zip(*infeed.torch.spawn(train_and_predict, 2), strict=True)
    assert np.hstack(seen).tolist() == (expected := expected_rows(blend, 40))
    assert predictions[0] == list(range(221))
    resumed = hugging_face(tmp_path / "again", blend)
    resumed.train(str(tmp_path / "checkpoint-5"))
    assert resumed.model.seen == expected[10:]
    saved = transformers.TrainerState.load_from_json(
        tmp_path / "checkpoint-5" / "trainer_state.json"
    )
    state = saved.stateful_callbacks["InfeedCallback"]["loader"]
    assert not infeed._native.is_partial(infeed._loading.state.from_dict(state))


@pytest.mark.parametrize(
    ("more", "options"),
    [({"shuffle": False}, {}), ({"steps_per_epoch": 10}, {"max_steps": -1, "num_train_epochs": 4})],
    ids=str,
)
def test_transformers_resumes_within_and_between_epochs(tmp_path, stream, more, options):
    (whole := hugging_face(tmp_path, stream, more=more, **options)).train()
    assert len(whole.model.seen) == 40
    for step in (5, 15):
        resumed = hugging_face(tmp_path / "again", stream, more=more, **options)
        resumed.train(str(tmp_path / f"checkpoint-{step}"))
        assert resumed.model.seen == whole.model.seen[2 * step :]
