"""Builds the wheels into dist/: `build.py [3.10 3.11 3.12]`.

The compiler, the libraries and the Pythons come from conda-forge, so any Linux can run this. The
wheel for 3.12 uses the stable ABI, and serves all later Pythons too.
"""

import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tools"))

import conda_env
import notices

WORK = ROOT / "build" / "wheel"
TOOLCHAIN = WORK / "toolchain"
MACHINE = platform.machine()
TOOLS = Path(sys.executable).parent


def run(*command: str | Path, **variables: str | Path) -> None:
    # Without the system's flags and libraries, which would tie the wheel to it.
    kept = {k: v for k, v in os.environ.items() if not k.endswith(("FLAGS", "LIBRARY_PATH"))}
    path = os.pathsep.join(map(str, [TOOLS, TOOLCHAIN / "bin", os.environ["PATH"]]))
    environment = kept | {"PATH": path} | {name: str(value) for name, value in variables.items()}
    subprocess.run(command, cwd=ROOT, env=environment, check=True)


def install_toolchain() -> None:
    lines = Path(__file__).with_name("toolchain.txt").read_text().splitlines()
    conda_platform = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}[MACHINE]
    specs = [line.format(platform=conda_platform) for line in lines if line[:1].isalpha()]
    conda_env.create(TOOLCHAIN, specs)
    # GNU libiconv comes with other packages, and its header would hide the C library's.
    (TOOLCHAIN / "include" / "iconv.h").unlink(missing_ok=True)


def install_python(version: str) -> Path:
    conda_env.create(WORK / f"python{version}", [f"python {version}.*"])
    python = WORK / f"python{version}" / "bin" / "python"
    run("uv", "pip", "install", "--quiet", "--python", python, "scikit-build-core", "nanobind")
    return python


def compile_wheel(version: str, python: Path, folder: Path) -> None:
    definitions = {
        "INFEED_PORTABLE": "ON",
        "CMAKE_CXX_COMPILER": TOOLCHAIN / "bin" / f"{MACHINE}-conda-linux-gnu-g++",
        "CMAKE_PREFIX_PATH": TOOLCHAIN,
        "CMAKE_IGNORE_PREFIX_PATH": "/usr;/usr/local;/",
        "CMAKE_CXX_COMPILER_LAUNCHER": "ccache",  # The three builds share all but the bindings.
    }
    run(
        *("uv", "build", "--wheel", "--no-build-isolation", "--python", python, "-o", folder),
        f"-Cbuild-dir={WORK / f'cmake{version}'}",
        *(f"-Ccmake.define.{name}={value}" for name, value in definitions.items()),
        CCACHE_BASEDIR=ROOT,
        CMAKE_GENERATOR="Ninja",
        PKG_CONFIG_LIBDIR=TOOLCHAIN / "lib" / "pkgconfig",
    )


def build(version: str) -> None:
    python = install_python(version)
    with tempfile.TemporaryDirectory() as scratch:
        bare, bundled, unpacked = (Path(scratch, name) for name in ("bare", "bundled", "unpacked"))
        compile_wheel(version, python, bare)
        run(
            *("auditwheel", "repair", "--plat", f"manylinux_2_28_{MACHINE}", "--only-plat"),
            *("--wheel-dir", bundled, *bare.glob("*.whl")),
            AUDITWHEEL_LD_LIBRARY_PATH=TOOLCHAIN / "lib",
        )
        run("wheel", "unpack", "--dest", unpacked, *bundled.iterdir())
        [content] = unpacked.iterdir()
        notices.add(content, TOOLCHAIN, python.parents[1])
        run("wheel", "pack", "--dest-dir", ROOT / "dist", content)


def main(versions: list[str]) -> None:
    shutil.rmtree(ROOT / "dist", ignore_errors=True)
    run("uv", "build", "--quiet", "--sdist", "--python", sys.executable)
    install_toolchain()
    for version in versions or ["3.10", "3.11", "3.12"]:
        build(version)


if __name__ == "__main__":
    main(sys.argv[1:])
