import json

import numpy as np
import pytest
import torch
import torchvision
from PIL import Image

from infeed._selftest import device_checks, on_torch
from infeed._selftest.workload import Workload
from support import command, files_in


@pytest.fixture(scope="module")
def workload(tmp_path_factory):
    made = Workload(str(tmp_path_factory.mktemp("selftest")), 64, 32, 0.05)
    made.write_photos()
    return made


def test_the_command_reports_on_the_host_and_on_torch(tmp_path):
    done = command("selftest", "--quick", "--only", "host", "torch", "-o", tmp_path / "report")
    assert done.returncode == 0, done.stdout + done.stderr
    assert (tmp_path / "report").read_text() == done.stdout
    for line in (
        f"torch {torch.__version__.partition('+')[0]}",
        "1 core",
        "ok       batches intact",
        "ResNet-50, torch's",
    ):
        assert line in done.stdout
    assert str(tmp_path.parent) not in done.stdout


def test_a_part_that_outlasts_the_limit_fails_and_the_report_still_comes():
    done = command("selftest", "--quick", "--only", "torch", "--seconds=0", "--json")
    [result] = json.loads(done.stdout)["results"]["torch"]
    assert (done.returncode, result["verdict"]) == (1, "FAILED")
    assert "did not end within" in result["text"]


def test_its_photos_are_like_imagenets(workload):
    files = files_in(workload.folder)
    assert {Image.open(file).size for file in files} == {(500, 375)}
    assert 90_000 < np.mean([file.stat().st_size for file in files]) < 130_000


def test_its_model_is_resnet_50():
    def shapes(model):
        return [parameter.shape for parameter in model.parameters()]

    assert shapes(on_torch.resnet50()) == shapes(torchvision.models.resnet50())


def test_a_buffer_that_is_reused_too_early_is_found(workload, monkeypatch):
    device = on_torch.TorchDevice(torch.device("cpu"))
    assert device_checks.check_intact(device, workload).verdict == "ok"
    one_buffer = torch.empty(16, 32, 32, 3, dtype=torch.uint8)
    monkeypatch.setattr(
        "infeed.torch._uploaders.to_tensor", lambda array: one_buffer.copy_(torch.from_numpy(array))
    )
    assert device_checks.check_intact(device, workload).verdict == "FAILED"


def test_the_copy_and_its_overlap_are_measured(workload):
    copy, overlap = device_checks.measure_copy(on_torch.TorchDevice(torch.device("cpu")), workload)
    assert (copy.check, overlap.check) == ("copy to the device", "overlap")
    assert f"{copy.figures['gigabytes_per_second']:.1f} GB/s" in copy.text
