"""The JAX recipe, on eight devices."""

import jax
import numpy as np
import pytest
import timm
import torch

import gpt
import gpt_jax
import gpt_runs
import infeed
import jax_model
import jax_training
import resnet
from training import choose

WEIGHTS = "timm/resnet18.a1_in1k"


def test_the_model_gives_timms_logits_for_timms_weights():
    images = np.random.default_rng(0).normal(size=(2, 64, 64, 3)).astype(np.float32)
    arrays = jax_model.initial("resnet18", WEIGHTS, 1000, 0)
    ours, _ = jax_model.apply("resnet18", *arrays, images, False)
    theirs = timm.create_model(WEIGHTS.removeprefix("timm/"), pretrained=True).eval()
    expected = theirs(torch.from_numpy(images).movedim(-1, 1)).detach().numpy()
    assert np.asarray(ours) == pytest.approx(expected, abs=1e-3)


def test_resnet_50_has_timms_arrays():
    parameters, _ = jax_model.initial("resnet50", "", 1000, 0)
    with torch.device("meta"):
        theirs = dict(timm.create_model("resnet50").named_parameters())
    assert {n: a.shape for n, a in parameters.items()} == {n: p.shape for n, p in theirs.items()}


@pytest.mark.parametrize("optimizer", ["sgd", "lars", "adamw", "lamb"])
def test_each_optimizer_descends_and_spares_biases_from_decay(optimizer):
    settings = choose(resnet.PRESETS, "data", "--optimizer", optimizer).options()
    parameters = {"weight": np.ones((2, 2), np.float32), "bias": np.ones(2, np.float32)}
    still = {name: array * 0 for name, array in parameters.items()}
    update = jax_training.optimizer(settings, 0.1)
    changes, _ = update.update(still, update.init(parameters), parameters)
    assert ((changes["weight"] < 0).all(), (changes["bias"] == 0).all()) == (True, True)


def test_under_torchrun_the_coordinator_takes_the_next_port(monkeypatch):
    monkeypatch.setenv("MASTER_ADDR", "127.0.0.1")
    monkeypatch.setenv("MASTER_PORT", "29500")
    assert jax_training.coordinator() == "127.0.0.1:29501"


def test_a_gpt_learns_and_resumes_on_one_process(tmp_path):
    flags, one_device = gpt_runs.flags_for(tmp_path), {"JAX_NUM_CPU_DEVICES": 1}
    assert (
        gpt_runs.kill_after_a_checkpoint("gpt_jax.py", tmp_path / "parts", *flags, env=one_device)
        == 50
    )
    for out in ("parts", "whole"):  # On few cores, XLA's collectives among eight devices can hang.
        arguments = *flags, "--out", tmp_path / out
        with gpt_runs.started("gpt_jax.py", 1, *arguments, env=one_device) as [process]:
            errors = process.communicate()[1]
            assert process.returncode == 0, errors
    whole = gpt_runs.losses(tmp_path / "whole")
    assert gpt_runs.losses(tmp_path / "parts") == pytest.approx(whole, rel=1e-3)
    assert whole[100] < whole[50] < 7.5


@pytest.mark.parametrize("masks", [True, False])
def test_check_compares_the_pieces_of_a_packed_row(masks):
    shape = gpt.Shape(1, 2, 16, 30)
    weights = jax.tree.map(
        lambda array: jax.numpy.asarray(20 * array), gpt_jax.initial(shape, 16, 0)
    )
    field = infeed.CausalLM(
        "ids", None, 16, outputs=["input_ids", "position_ids", "segment_ids"], dtype="int32"
    )
    loader = infeed.jax.Loader(
        infeed.open({"ids": [[1, 2, 3, n % 30, 5] for n in range(99)]}),
        field,
        batch_size=8,
        shuffle=True,
    )
    model = jax.jit(
        lambda batch: gpt_jax.logits_of(
            weights, batch | {"segment_ids": batch["segment_ids"] * masks}, shape
        )
    )
    assert (
        "packing" in [finding.kind for finding in infeed.check(model, loader, model=model)]
    ) != masks
