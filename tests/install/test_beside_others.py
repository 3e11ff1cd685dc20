"""infeed as users install it, beside the packages of .venv. `make test-install` runs this."""

import os
import sys
import sysconfig
from pathlib import Path

import pytest
from installing import EXAMPLE, ROOT, new_environment, run, with_wheel


@pytest.fixture(scope="module")
def programs(home):
    if source := os.environ.get("INFEED_INSTALL_FROM"):
        return new_environment(sys.executable, home / "new", source)
    return with_wheel("{}.{}".format(*sys.version_info), home / "new")


def test_it_gives_the_batches_of_the_checkouts_build(programs, home, monkeypatch):
    shown = "import zlib; told = infeed._native.simd_target(), zlib.crc32(batch['image'])"
    monkeypatch.chdir(home)
    exec(EXAMPLE + shown, own := {})
    printed = run(programs / "python", "-c", f"{EXAMPLE}{shown}; print(told)", cwd=home)
    assert printed.endswith(f"{own['told']}\n")


def test_types_and_data_files_ship(programs, home):
    (home / "typed.py").write_text("import infeed\nreveal_type(infeed.open('a').split(0.1))\n")
    mypy = sys.executable, "-m", "mypy", "--strict", "--python-executable", programs / "python"
    assert "Dataset, infeed._data.dataset.Dataset]" in run(*mypy, "typed.py", cwd=home)
    assert list(home.glob("new/lib/*/site-packages/infeed/_check/xla_fallbacks.txt"))


@pytest.mark.parametrize("order", ["infeed, {}", "{}, infeed"])
def test_it_works_beside_packages_with_libraries_of_their_own(programs, home, order):
    code = f"""
import sys
sys.path.append({sysconfig.get_path("purelib")!r})
import {order.format("PIL.Image, cv2, torch, torchvision, tensorflow")}
import numpy as np
{EXAMPLE}
path = data[0]["path"]
ours = infeed.Loader(data, infeed.Image(), batch_size=1).batch(0)[0].astype(int)
theirs = [
    np.asarray(PIL.Image.open(path)),
    cv2.imread(path)[..., ::-1],
    torchvision.io.decode_image(path).permute(1, 2, 0).numpy(),
    tensorflow.io.decode_jpeg(open(path, "rb").read(), dct_method="INTEGER_ACCURATE").numpy(),
]
print(infeed._native.__file__, max(np.abs(ours - pixels).mean() for pixels in theirs))
"""
    module, difference = run(programs / "python", "-c", code, cwd=home).splitlines()[-1].split()
    assert (module.startswith(str(home)), float(difference) < 2) == (True, True)


def test_an_outside_project_builds_the_cpp_example(home):
    run("cmake", "--install", ROOT / "build" / "release", "--prefix", home / "prefix", cwd=home)
    source, prefix = Path(__file__).with_name("outside"), f"-DCMAKE_PREFIX_PATH={home}/prefix"
    run("cmake", "-S", source, "-B", "outside", prefix, cwd=home)
    run("cmake", "--build", "outside", cwd=home)
    printed = run(home / "outside" / "feed", "flowers/train", cwd=home)
    assert f"epoch 1: {128 * 224 * 224 * 3} bytes" in printed
    assert "usable" in run(home / "prefix" / "bin" / "infeed", "doctor", cwd=home)
