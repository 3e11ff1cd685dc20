import json
import os
import shutil
import subprocess

import pytest

import infeed
from infeed._check import versions
from support import COMMAND, command, written


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Makes the given packages the only ones that are installed."""

    def write(**packages):
        for name, (version, *needs) in packages.items():
            (folder := tmp_path / f"{name}-1.dist-info").mkdir()
            lines = [
                f"Name: {name}",
                f"Version: {version}",
                *(f"Requires-Dist: {n}" for n in needs),
            ]
            written(folder / "METADATA", "\n".join(lines))
        monkeypatch.setattr("sys.path", [str(tmp_path)])

    return write


JAX = ("0.10.2", "jaxlib<=0.10.2,>=0.10.1", 'libtpu==0.0.42.*; extra == "tpu"', "scipy>=1")
TORCH_TPU = ("0.2.0", "libtpu>=0.0.50", "torch>=2.11.0,<=2.15.0")
XLA = ("2.9.0", 'libtpu==0.0.21; extra == "tpu"', 'jax==0.7.1; extra == "pallas"')


def test_it_tells_what_this_process_may_use():
    done = command(
        "doctor",
        "--json",
        preexec_fn=lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]),
    )
    told = json.loads(done.stdout)
    assert (done.returncode, told["cores"], told["problems"]) == (0, 1, [])
    assert told["simd"] == infeed._native.simd_target()
    assert told["memory_bytes"] == pytest.approx(infeed._native.available_memory(), rel=0.2)
    assert {"torch", "jax", "jaxlib"} <= told["packages"].keys()
    assert "The installed versions belong together." in command("doctor").stdout


def test_without_python_it_says_so(tmp_path):
    printed = subprocess.check_output([shutil.copy(COMMAND, tmp_path), "doctor"], text=True)
    assert "usable" in printed
    assert "Python is missing" in printed


def test_a_mismatch_fails_the_command(tmp_path):
    (folder := tmp_path / "torch_xla-1.dist-info").mkdir()
    written(folder / "METADATA", "Name: torch_xla\nVersion: 2.1.0\n")
    python = [COMMAND.with_name("python"), "-m", "infeed", "doctor"]
    done = subprocess.run(python, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "torch-xla 2.1.0 needs torch==2.1.*" in done.stdout) == (1, True)


@pytest.mark.parametrize(
    ("packages", "has_tpu", "problem"),
    [
        ({"torch": ["2.9.1+cpu"], "torch_xla": XLA, "libtpu": ["0.0.21"]}, True, None),
        ({"torch": ["2.9.0"], "torch_xla": XLA, "jax": JAX, "jaxlib": ["0.10.1"]}, False, None),
        ({"torch": ["2.10.0"], "torch_xla": XLA}, False, "needs torch==2.9.*, but 2.10.0"),
        ({"torch_xla": XLA}, False, "but none is installed"),
        ({"jax": JAX, "jaxlib": ["0.9.0"]}, False, "needs jaxlib"),
        ({"jax": JAX, "jaxlib": ["0.10.2"], "libtpu": ["0.0.21"]}, False, "libtpu==0.0.42.*"),
        ({"jax": JAX, "jaxlib": ["0.10.2"]}, True, "pip install 'jax[tpu]==0.10.2'"),
        ({"torchvision": ["0.24.0", "torch==2.9.0"], "torch": ["2.8.0"]}, False, "torch==2.9.0"),
        ({"libtpu": ["0.0.1"], "libtpu_nightly": ["0.1.dev1"]}, False, "Uninstall both"),
        ({"torch": ["2.15.0"], "torch_tpu": TORCH_TPU, "libtpu": ["0.0.50"]}, True, None),
        ({"torch": ["2.16.0"], "torch_tpu": TORCH_TPU, "libtpu": ["0.0.50"]}, True, "needs torch<"),
        ({"torch": ["2.15.0"], "torch_tpu": TORCH_TPU}, True, "libtpu>=0.0.50, but none"),
        ({"torch": ["what"]}, False, "no readable version"),
    ],
)
def test_versions_are_held_against_each_other(install, packages, has_tpu, problem):
    install(**packages)
    _, problems = versions.examine(has_tpu)
    assert [problem in text for text in problems] == ([True] if problem else [])
