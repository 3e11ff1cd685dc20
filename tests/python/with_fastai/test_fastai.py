"""fastai, on the older torch that it needs."""

import time

import numpy as np
import pytest
import torch
from fastai.distributed import DistributedDL
from fastai.vision import all as fastai

import infeed
from infeed import transforms as T
from support import run_example

pytestmark = pytest.mark.filterwarnings("ignore")


class Seen(fastai.Callback):
    def __init__(self):
        self.labels = []

    def before_batch(self):
        if self.training:
            self.labels += self.y.tolist()


def learner(photos, path, **options):
    data = infeed.open(photos)
    dls = infeed.fastai.dataloaders(
        data, data.select(range(0, 96, 9)), bs=16, size=16, path=path, device="cpu", **options
    )
    model = torch.nn.Sequential(
        torch.nn.AdaptiveAvgPool2d(2), torch.nn.Flatten(), torch.nn.Linear(12, 8)
    )
    return fastai.Learner(
        dls, model, metrics=fastai.accuracy, cbs=[infeed.fastai.InfeedCallback(), Seen()]
    )


def test_fastai_fits_shows_predicts_and_exports(small_photos, tmp_path):
    data, learn = infeed.open(small_photos), learner(small_photos, tmp_path)
    _, _, samples = learn.dls.valid.show_batch(show=False)
    plain = infeed.Loader(
        data, infeed.Image("image", [T.Resize(18), T.CenterCrop(16)], layout="NCHW"), batch_size=1
    )
    assert np.abs(samples[0][0].numpy() - plain.batch(0)[0]).max() <= 1
    assert samples[2][1] == data.classes[1]

    learn.fit_one_cycle(8, 0.1)
    learn.show_results()
    assert learn.recorder.values[-1][-1] > 0.6
    shares, targets = learn.get_preds()
    assert targets.tolist() == data["label"][::9]
    assert learn.get_preds(0)[1].tolist() == data["label"]

    learn.remove_cb(Seen)
    learn.export()
    loaded = fastai.load_learner(tmp_path / "export.pkl")
    for item in (data[9]["path"], fastai.PILImage.create(data[9]["path"])):
        name, number, found = loaded.predict(item)
        assert (name, found.tolist()) == (
            data.classes[number],
            pytest.approx(shares[1].tolist(), abs=0.02),
        )


def test_fastai_goes_on_from_a_saved_learner(small_photos, tmp_path):
    whole, first, second, skipping = (learner(small_photos, tmp_path) for _ in range(4))
    whole.fit(3)
    first.fit(2)
    first.save("two")
    second.load("two").fit(1)
    skipping.fit(3, start_epoch=2)
    assert first.seen.labels + second.seen.labels == whole.seen.labels
    assert skipping.seen.labels == second.seen.labels != first.seen.labels[:96]


def test_fastai_does_not_shard_or_normalize_twice(small_photos, tmp_path):
    learn = learner(small_photos, tmp_path, rank=1, world_size=2)
    before = learn.dls.one_batch()[0]
    fastai.vision_learner.__globals__["_add_norm"](
        learn.dls, {"stats": fastai.imagenet_stats}, True
    )
    assert torch.equal(learn.dls.one_batch()[0], before)

    learn.dls.loaders = [DistributedDL(dl, 1, 2) for dl in learn.dls.loaders]
    with pytest.raises(infeed.ConfigError, match="shard twice"):
        next(learn.dls.train.create_batches([0]))
    learn.fit(1)
    assert (len(learn.seen.labels), len(learn.get_preds()[1])) == (48, 11)


def test_fastai_numbers_a_validation_set_by_the_training_classes_and_is_told_of_starving(
    own_photos, tmp_path, capsys
):
    (valid := tmp_path / "valid").mkdir()
    (valid / "rocket").symlink_to(own_photos / "rocket")
    image = infeed.Image(
        "image", [T.Resize((2, 2)), T.Lambda(lambda pixels, _: time.sleep(0.02) or pixels)]
    )
    dls = infeed.fastai.dataloaders(
        infeed.open(own_photos),
        infeed.open(valid),
        (image, infeed.Label()),
        bs=8,
        device="cpu",
        threads=1,
    )
    learn = fastai.Learner(
        dls,
        torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(12, 8)),
        cbs=[infeed.fastai.InfeedCallback()],
    )
    learn.fit(1)
    assert learn.get_preds()[1].tolist() == [7] * 12
    assert learn.infeed.input_wait[0] > 0.25
    assert "starving for input" in capsys.readouterr().out


def test_the_guides_example_runs(example_data):
    assert run_example("trainers.md", "fastai")["learn"].dls.vocab == ["kind0", "kind1"]


def test_fastai_fits_a_stream(small_photos, tmp_path):
    train, valid = infeed.stream(small_photos).split(8)
    options = {"bs": 16, "size": 16, "path": tmp_path, "device": "cpu"}
    with pytest.raises(infeed.ConfigError, match="steps_per_epoch"):
        infeed.fastai.dataloaders(train, valid, **options)
    learn = learner(small_photos, tmp_path)
    learn.dls = infeed.fastai.dataloaders(train, valid, steps_per_epoch=3, **options)
    learn.fit(2)
    plain = infeed.Loader(train, infeed.Label(), batch_size=16, shuffle=True)
    assert learn.seen.labels == np.concatenate([plain.batch(step) for step in range(6)]).tolist()
