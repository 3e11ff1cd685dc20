"""What the tests of installing share."""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
EXAMPLE = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
PYTHONS_OF_WHEEL = {"cp310": ["3.10"], "cp311": ["3.11"], "cp312": ["3.12", "3.13"]}
QUIET = {"JAX_PLATFORMS": "cpu", "TPU_SKIP_MDS_QUERY": "1", "NO_GCE_CHECK": "true"}


def run(*command, cwd=ROOT, **variables):
    own = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    environment = {k: v for k, v in (own | QUIET | variables).items() if v is not None}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def new_environment(python, folder, *what):
    """Gives its folder of programs."""
    run(python, "-m", "venv", "--without-pip", folder)
    run(sys.executable, "-m", "pip", "--python", folder / "bin" / "python", "install", *what)
    return folder / "bin"


def with_wheel(version, folder):
    python = ROOT / "build" / "wheel" / f"python{version}" / "bin" / "python"
    places = "--find-links", ROOT / "build" / "required", "--find-links", ROOT / "dist"
    return new_environment(python, folder, "--no-index", "--only-binary=:all:", *places, "infeed")
