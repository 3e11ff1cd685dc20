"""An environment for each peer that .venv lacks. It sees .venv's packages behind its own."""

import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BEHIND = str(next(ROOT.glob(".venv/lib/*/site-packages")))
# Its packages from PyPI, and from Debian.
NEEDS = {
    "dali": (["nvidia-dali-cuda130"], []),
    "ffcv": (["ffcv", "numba", "setuptools<80"], ["libopencv-dev", "libturbojpeg0-dev"]),
    "spdl": (["spdl"], ["ffmpeg"]),
    "grain": (["grain", "opencv-python-headless"], []),
    "tokenizing": (["tokenizers>=1", "gigatoken", "tokie", "tiktoken", "zstandard"], []),
    "wordpiece": (["tokie", "flash-tokenizer"], []),
}


def python_for(peer: str) -> Path:
    """Raises CalledProcessError if the peer does not install."""
    if peer not in NEEDS:
        return Path(sys.executable)
    folder = ROOT / "build" / "peers" / peer
    python, own = folder / "bin" / "python", sysconfig.get_path("purelib", vars={"base": folder})
    if not (folder / "ready").exists():
        wheels, debs = NEEDS[peer]
        run = {"check": True, "capture_output": True, "text": True}
        subprocess.run([ROOT / "tools" / "install-packages.sh", *debs], **run)
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], **run)
        Path(own, "behind.pth").write_text(f"import site; site.addsitedir({BEHIND!r})\n")
        subprocess.run([python, "-m", "pip", "install", *wheels], **run)
        (folder / "ready").touch()
    return python


def version_of(peer: str, package: str) -> str:
    code = f"import importlib.metadata as m; print(m.version({package!r}))"
    return subprocess.check_output([python_for(peer), "-c", code], text=True).strip()


def enter(peer: str) -> None:
    """Runs this program again with the peer's Python, unless that runs it already."""
    python = python_for(peer)
    if Path(sys.executable) != python:
        sys.exit(subprocess.call([python, *sys.argv]))
