"""Installs each extra alone, and takes a batch through it. Run it in build/tools."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import tomllib

ROOT = Path(__file__).resolve().parents[2]
UV = Path(sys.executable).with_name("uv")
PYTHON = ROOT / "build/wheel/python3.12"
QUIET = {"JAX_PLATFORMS": "cpu", "PJRT_DEVICE": "CPU", "TPU_SKIP_MDS_QUERY": "1"}
QUIET |= {"NO_GCE_CHECK": "true", "HF_HUB_DISABLE_TELEMETRY": "1", "KERAS_BACKEND": "jax"}
BATCH = "Loader(infeed.open({'a': [1, 2]}), infeed.Array('a'), batch_size=2%s).batch(0)"
USES = {
    "fastai": "infeed.fastai",
    "jax": "infeed.jax." + BATCH % "",
    "keras": "infeed.keras",
    "lightning": "infeed.lightning",
    "parquet": "import pyarrow.parquet",
    "pod": "infeed.pod; import aiohttp",  # The agent that KubeRay probes needs it.
    "recipes": "import optax, timm, transformers",
    "tensorflow": "infeed.tensorflow",
    "text": "infeed.Text('a', 'FacebookAI/roberta-base', 8)",
    "torch": "infeed.torch." + BATCH % "",
    "transformers": "infeed.transformers",
    "xla": "infeed.torch." + BATCH % ", device='xla'",
}
WITH = {"keras": ",jax"}  # Keras leaves the choice of a backend to its user.
VARIABLES = {"xla": {"LD_LIBRARY_PATH": str(PYTHON / "lib")}}  # As docs/install.md says.

failed = []
extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
[wheel] = ROOT.glob("dist/*abi3*.whl")
for extra in sys.argv[1:] or extras:
    for version in ("3.11", "3.12", "3.13"):
        resolve = [UV, "pip", "compile", "-q", "--python-version", version, "--extra", extra]
        if subprocess.run(
            [*resolve, ROOT / "pyproject.toml"], stdout=subprocess.DEVNULL
        ).returncode:
            failed.append(f"{extra} does not resolve on {version}")
    with tempfile.TemporaryDirectory(dir=ROOT / "build") as folder:
        python = Path(folder, "bin", "python")
        for step in (
            [UV, "venv", "-q", "-p", PYTHON / "bin/python", folder],
            [UV, "pip", "install", "-q", "-p", python, f"{wheel}[{extra}{WITH.get(extra, '')}]"],
            [python, "-c", f"import infeed; {USES[extra]}"],
        ):
            if subprocess.run(step, env=os.environ | QUIET | VARIABLES.get(extra, {})).returncode:
                failed.append(f"{extra} does not work on 3.12")
                break
print("\n".join(failed) or "Every extra resolves on 3.11 to 3.13, and works on 3.12.")
sys.exit(bool(failed))
