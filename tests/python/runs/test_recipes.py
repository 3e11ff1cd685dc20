"""Short runs of the PyTorch recipes. `make accuracy` has the long ones."""

import io
import random
import shutil
import signal

import numpy as np
import pytest
import torch
import transformers
from scipy import stats

import bert
import checkpoints
import infeed
import resnet
import resnet_torch
import torch_training
from support import ROOT, Process, written
from training import choose, points, train_in_torch

TINY = ("--preset=tiny", "--size=32", "--batch-per-core=16")


def train(photos, out, *flags):
    train_in_torch(resnet_torch, photos, "--out", out, *TINY, *flags)
    return points(out)


def weights(out):
    return torch.load(io.BytesIO(checkpoints.load_newest(out).weights))["model"]


@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["--loader=torch"],
        ["--optimizer=lars", "--learning-rate=3", "--weight-decay=1e-4"],
        ["--optimizer=lamb", "--learning-rate=0.02", "--precision=bfloat16"],
        ["--optimizer=sgd", "--learning-rate=0.1", "--scaling=linear"],
    ],
    ids=" ".join,
)
def test_a_small_model_learns_eight_classes(small_photos, tmp_path, flags):
    last = train(small_photos, tmp_path, "--epochs=25", "--evaluate-every=25", *flags)[-1]
    assert (last["step"], last["accuracy"] >= 0.6) == (25 * 4, True)


def test_the_flowers_preset_fine_tunes(small_photos, tmp_path):
    flags = "--size=64", "--batch-per-core=16", "--epochs=4", "--evaluate-every=4"
    train_in_torch(resnet_torch, small_photos, "--out", tmp_path, *flags)
    assert points(tmp_path)[-1]["accuracy"] >= 0.6


def test_a_stopped_run_ends_with_the_weights_of_one_that_never_stopped(
    small_photos, tmp_path, monkeypatch
):
    flags = "--epochs=30", "--batch-per-core=24", "--evaluate-every=99", "--checkpoint-every=0"
    train(small_photos, tmp_path / "whole", *flags)
    steps, step = [], torch_training.Trainer.step

    def stopping(*arguments):
        steps.append(None)
        if len(steps) == 60:
            raise KeyboardInterrupt
        return step(*arguments)

    monkeypatch.setattr(torch_training.Trainer, "step", stopping)
    with pytest.raises(KeyboardInterrupt):
        train(small_photos, tmp_path / "parts", *flags)
    assert checkpoints.load_newest(tmp_path / "parts").step == 50  # In the middle of an epoch.
    train(small_photos, tmp_path / "parts", *flags)
    torch.testing.assert_close(
        weights(tmp_path / "parts"), weights(tmp_path / "whole"), rtol=0, atol=0
    )
    with pytest.raises(SystemExit, match="whose optimizer is 'adamw', not 'sgd'"):
        train(small_photos, tmp_path / "parts", *flags, "--optimizer=sgd")


def test_a_diverged_loss_stops_the_run_with_advice(small_photos, tmp_path):
    with pytest.raises(SystemExit, match=r"diverged by step 4.*lower --learning-rate"):
        train(small_photos, tmp_path, "--learning-rate=1e12", "--checkpoint-every=0")
    assert checkpoints.load_newest(tmp_path) is None


@pytest.mark.parametrize("optimizer", ["lars", "lamb"])
def test_a_step_is_in_proportion_to_the_weights_without_decay_too(optimizer):
    options = choose(resnet.PRESETS, "data", "--weight-decay=0", "--optimizer", optimizer).options()

    def change(size):
        layer = torch.nn.Linear(4, 4)
        layer.weight.data.fill_(size)
        layer.weight.grad = torch.ones(4, 4) / 100
        update = torch_training._optimizer(layer, options)
        update.param_groups[0]["lr"] = 1
        update.step()
        return size - layer.weight.data.mean().item()

    assert change(10.0) == pytest.approx(10 * change(1.0), rel=1e-3)


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--weights=timm/resnet18.a1_in1k", "no weights to load"),
        ("--weights=./absent", "is no folder"),
        ("--classes=3", "has 8 class folders"),
        ("--label-smoothing=2", "from 0 to 1"),
        (f"--seed={2**64}", "from 0 to"),
        ("--device=xla", "needs torch_xla"),
    ],
)
def test_a_flag_that_cannot_be_followed_is_refused(small_photos, tmp_path, capsys, flag, message):
    with pytest.raises(SystemExit) as ending:
        train(small_photos, tmp_path, flag)
    assert message in f"{ending.value} {capsys.readouterr().err}"


def test_torchs_loader_does_not_resume_on_other_labels(own_photos, tmp_path):
    flags = "--loader=torch", "--workers=0", "--epochs=1", "--batch-per-core=4"
    train(own_photos, tmp_path / "run", *flags)
    first, second = sorted(own_photos.iterdir())[:2]
    next(first.iterdir()).rename(second / "moved.jpg")
    with pytest.raises(SystemExit, match="labels_checksum"):
        train(own_photos, tmp_path / "run", *flags)


def test_classes_that_differ_are_refused(small_photos, own_photos, tmp_path):
    shutil.rmtree(own_photos / "coffee")
    with pytest.raises(SystemExit, match="the class 'coffee'"):
        train(small_photos, tmp_path, "--valid", own_photos)


@pytest.mark.parametrize(
    ("batch", "epochs", "peak", "warmup"),
    [(4096, 60, 10, 5), (16384, 64, 25, 5), (32768, 72, 31.2, 25), (1024, 60, 5, 5)],
)
def test_the_mlperf_preset_has_the_published_schedules(batch, epochs, peak, warmup):
    options = choose(resnet.PRESETS, "data", "--preset=mlperf").options(batch)
    rates = [options.learning_rate_at(step, 100, batch) for step in range(epochs * 100)]
    assert (options.epochs, np.argmax(rates) + 1) == (epochs, warmup * 100)
    assert (max(rates), rates[warmup * 50 - 1]) == pytest.approx((peak, peak / 2))
    assert rates[(warmup + epochs) * 50] == pytest.approx(peak / 4, abs=1e-3)
    assert rates[-1] == pytest.approx(1e-4, rel=0.05)


def test_linear_scaling_follows_the_global_batch():
    flags = "data", "--scaling=linear", "--learning-rate=0.1", "--base-batch=256"
    assert choose(resnet.PRESETS, *flags).options().learning_rate_at(9, 10, 8192) == 3.2


def saved(step):
    return checkpoints.Checkpoint(step, {"step": step}, {}, bytes([step]) * 2**20)


def test_a_kill_during_a_save_leaves_the_checkpoint_before(tmp_path):
    checkpoints.save(tmp_path, saved(1))
    code = f"""
        sys.path.insert(0, {str(ROOT / "recipes")!r})
        import checkpoints, resource
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)  # It kills once half is written.
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**19, 2**19))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        checkpoints.save(Path(sys.argv[1]), checkpoints.Checkpoint(2, {{}}, {{}}, bytes(2**20)))
    """
    with Process(code, tmp_path) as process:
        assert process.wait() == -signal.SIGXFSZ
    assert checkpoints.load_newest(tmp_path) == saved(1)
    checkpoints.save(tmp_path, saved(3))
    checkpoints.save(tmp_path, saved(4))
    assert [checkpoints.load(path).step for path in sorted(tmp_path.iterdir())] == [3, 4]


@pytest.mark.parametrize("place", [0, 30, 90, 5000, None])
def test_a_damaged_checkpoint_is_named(tmp_path, place):
    for step in (1, 2):
        checkpoints.save(tmp_path, saved(step))
    older, newer = sorted(tmp_path.iterdir())
    content = newer.read_bytes()
    written(newer, content[:-1] if place is None else content[:place] + b"?" + content[place + 1 :])
    with pytest.warns(UserWarning, match=f"{newer} is damaged.*Going on from {older.name}"):
        assert checkpoints.load_newest(tmp_path) == saved(1)
    older.unlink()
    with pytest.raises(infeed.DataError, match=f"{newer} is damaged"):
        checkpoints.load_newest(tmp_path)


def test_the_auc_is_exact_with_ties():
    rng = np.random.default_rng(0)
    is_positive = rng.random(500) < 0.3
    scores = (rng.normal(size=500) + is_positive).round(1)
    wins = stats.mannwhitneyu(scores[is_positive], scores[~is_positive]).statistic
    expected = wins / is_positive.sum() / (~is_positive).sum()
    assert bert.area_under_curve(scores, is_positive) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("loader", ["infeed", "torch"])
def test_a_small_bert_learns_from_a_csv(tmp_path, loader):
    sizes = {"dim": 32, "hidden_dim": 64, "n_layers": 1, "n_heads": 2}
    torch.manual_seed(0)
    transformers.DistilBertModel(transformers.DistilBertConfig(**sizes)).save_pretrained(tmp_path)
    tokenizer = transformers.AutoTokenizer.from_pretrained("google-bert/bert-base-uncased")
    tokenizer.save_pretrained(tmp_path)
    rng, rows = random.Random(0), ["text,label"]
    for word, label in [("fine", "liked"), ("dull", "disliked"), ("long", "unsure")] * 101:
        words = [word, *rng.choices(["a", "film", "the", "plot", "is"], k=5)]
        rows.append(f"{' '.join(rng.sample(words, 6))},{label}")
    flags = "--weights", tmp_path, "--size=16", "--epochs=25", "--learning-rate=5e-3"
    data = written(tmp_path / "reviews.csv", "\n".join(rows))
    train_in_torch(bert, data, "--out", tmp_path / "run", "--loader", loader, *flags)
    last = points(tmp_path / "run")[-1]
    assert (last["accuracy"] > 0.9, last["metrics"]["auc"] > 0.95) == (True, True)
