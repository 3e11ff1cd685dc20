"""`infeed pod run` and `infeed pod manifest`."""

import argparse
import contextlib
import json
import logging
import os
import runpy
import sys

from infeed import _native
from infeed._core.errors import ConfigError, Error
from infeed.pod import _manifest
from infeed.pod._job import FRAMEWORKS
from infeed.pod._run import run


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="infeed pod")
    commands = parser.add_subparsers(required=True, dest="name")

    add = commands.add_parser("run", help="run a script once on every host").add_argument
    add("--address", help="of a Ray cluster; with none, the hosts are processes here")
    add("--hosts", type=int, help="by default all that the cluster has")
    add("--accelerator", help="such as v5e-64, to choose among the cluster's hosts")
    add("--framework", choices=FRAMEWORKS, help="join the ranks before the script starts")
    add("--ranks-per-host", type=int, default=1, help="for a process on each GPU")
    add("--min-hosts", type=int, help="allow a start on as few as this")
    add("--max-restarts", type=int, default=3)
    add("--wait-seconds", type=float, default=30, help="for hosts that are missing")
    add("--code", help="the folder to ship; by default the script's")
    add("--env", action="append", default=[], metavar="NAME=VALUE", help="for the ranks")
    add("--json", action="store_true", help="print the outcome as JSON, and the logs to stderr")
    add("script")
    add("arguments", nargs=argparse.REMAINDER, help="for the script")

    add = commands.add_parser("manifest", help="print Kubernetes objects for GKE").add_argument
    add("--accelerator", required=True, help="such as v5e-64 or h100-16")
    add("--kind", choices=("ray", "job"), default="ray", help="a KubeRay cluster or an indexed Job")
    add("--image", default="your-image", help="a container with infeed, Ray and your framework")
    add("--framework", choices=FRAMEWORKS, help="for a Job; torch_xla must not get a MASTER_ADDR")
    add("--name", dest="title", default="infeed")
    add("--json", action="store_true", help="print one List in place of a YAML document for each")
    add("command", nargs="*", help="for a Job, after --; by default python train.py")
    return parser


def _run_script(path: str, arguments: list[str]) -> None:
    sys.argv = [path, *arguments]
    sys.path.insert(0, os.path.dirname(os.path.abspath(path)))
    runpy.run_path(path, run_name="__main__")


def _run(flags: argparse.Namespace) -> None:
    script = os.path.abspath(flags.script)
    code = os.path.abspath(flags.code or os.path.dirname(script))
    shipped = os.path.relpath(script, code)
    if not os.path.isfile(script) or not script.endswith(".py") or shipped.startswith("../"):
        raise ConfigError(f"{flags.script} is no .py file in {code}. Check the path, and --code.")
    if any("=" not in pair for pair in flags.env):
        raise ConfigError("--env takes NAME=VALUE.")
    is_local = not (flags.address or os.environ.get("RAY_ADDRESS"))
    names = ("address", "hosts", "accelerator", "framework", "ranks_per_host", "min_hosts")
    with contextlib.redirect_stdout(sys.stderr if flags.json else sys.stdout):
        ranks = run(
            _run_script,
            args=(script if is_local else shipped, flags.arguments),
            max_restarts=flags.max_restarts,
            wait_seconds=flags.wait_seconds,
            code=code,
            env=dict(pair.split("=", 1) for pair in flags.env),
            **{name: getattr(flags, name) for name in names},
        )
    if flags.json:
        print(json.dumps({"hosts": len(ranks) // flags.ranks_per_host, "ranks": len(ranks)}))


def _print_manifest(flags: argparse.Namespace) -> None:
    accelerator = _native.Accelerator(flags.accelerator)
    if flags.kind == "job":
        command = flags.command or ["python", "train.py"]
        objects = _manifest.indexed_job(
            flags.title, accelerator, flags.image, command, flags.framework
        )
    elif flags.command:
        raise ConfigError(
            "A Ray cluster takes no command. Pass --kind job, or use `pod run` in it."
        )
    else:
        objects = _manifest.ray_cluster(flags.title, accelerator, flags.image)
    as_list = {"apiVersion": "v1", "kind": "List", "items": objects}
    print(json.dumps(as_list, indent=2) if flags.json else _manifest.to_yaml(objects))


def main(arguments: list[str]) -> int:
    flags = _parser().parse_args(arguments)
    logging.basicConfig(format="%(message)s")
    try:
        (_run if flags.name == "run" else _print_manifest)(flags)
    except Error as error:
        print(error, file=sys.stderr)
        return 2 if isinstance(error, ConfigError) else 1
    except KeyboardInterrupt:
        return 130
    return 0
