"""Downloads what the tests here take, so that they need no network. Run it in build/tools."""

import subprocess
import sys

from installing import PYTHONS_OF_WHEEL, ROOT

sys.path.append(str(ROOT / "tools"))

import conda_env

for wheel in ROOT.glob("dist/*.whl"):
    for version in PYTHONS_OF_WHEEL[wheel.name.split("-")[2]]:
        prefix = ROOT / "build" / "wheel" / f"python{version}"
        conda_env.create(prefix, [f"python {version}.*"])
        pip = sys.executable, "-m", "pip", "--python", prefix / "bin" / "python"
        subprocess.run([*pip, "download", "-q", "-d", ROOT / "build/required", wheel], check=True)
        (ROOT / "build" / "required" / wheel.name).unlink()
