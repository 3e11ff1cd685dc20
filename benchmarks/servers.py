"""Real servers on loopback, for the tests and the benchmarks."""

import contextlib
import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any


def prepare_for_ray() -> None:
    os.environ.update(RAY_AUTH_TOKEN=secrets.token_hex(), RAY_USAGE_STATS_ENABLED="0")
    if [name for _, name in socket.if_nameindex() if _is_up(name)] != ["lo"]:
        sys.exit("This starts Ray and other servers. Run it under tools/on-loopback.sh.")


def _is_up(interface: str) -> bool:
    listing = subprocess.check_output(["ip", "-json", "link", "show", interface])
    return "UP" in json.loads(listing)[0]["flags"]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextlib.contextmanager
def serving(command: list[Any], port: Any, **options: Any) -> Iterator[subprocess.Popen]:
    """A process, once it listens on a port or an (address, port). It ends with its children."""
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            list(map(str, command)), stdout=log, stderr=log, start_new_session=True, **options
        )
        try:
            while not _listens(("127.0.0.1", port) if isinstance(port, int) else port):
                if process.poll() is not None:
                    log.seek(0)
                    raise RuntimeError(log.read().decode())
                time.sleep(0.05)
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _listens(address: tuple[str, int]) -> bool:
    with socket.socket() as client:
        return client.connect_ex(address) == 0


class Nginx:
    def __init__(self, port: int, log: Path, scheme: str) -> None:
        self.url, self._log = f"{scheme}://127.0.0.1:{port}", log

    def requests(self) -> list[dict[str, Any]]:
        """Its log since the last call."""
        time.sleep(0.1)  # It writes a line after it has answered.
        lines = self._log.read_text().splitlines()
        self._log.write_text("")
        return list(map(json.loads, lines))


@contextlib.contextmanager
def nginx(directives: str, tls: bool = False) -> Iterator[Nginx]:
    port = free_port()
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "nginx.conf").write_text(f"""
            load_module /usr/lib/nginx/modules/ngx_http_echo_module.so;
            daemon off; master_process off; user root; pid {folder}/pid;
            events {{ worker_connections 2048; }}
            http {{
                {" ".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)}
                log_format json escape=json '{{"method":"$request_method","uri":"$request_uri",'
                    '"range":"$http_range","bytes":$body_bytes_sent,"who":"$http_authorization"}}';
                access_log {folder}/log json;
                sendfile on; keepalive_requests 1000000; client_max_body_size 0;
                server {{ listen 127.0.0.1:{port} {"ssl" * tls} backlog=2048; {directives} }}
            }}
        """)
        with serving(["nginx", "-e", "stderr", "-c", f"{folder}/nginx.conf"], port):
            yield Nginx(port, Path(folder, "log"), "https" if tls else "http")


# The variables that lead to it. Its port is free in a network namespace of this run's own.
SEAWEED = {
    "AWS_ACCESS_KEY_ID": "seaweed-user",
    "AWS_SECRET_ACCESS_KEY": "SECRET/+",
    "AWS_ENDPOINT_URL": "http://127.0.0.1:8333",
}


@contextlib.contextmanager
def seaweed(folder: Path) -> Iterator[Any]:
    """A real S3 server with the bucket "data". Gives a client."""
    import boto3
    import botocore.exceptions

    user, secret, endpoint = SEAWEED.values()
    keys = {"accessKey": user, "secretKey": secret}
    identity = {"name": "user", "credentials": [keys], "actions": ["Admin"]}
    (config := folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    weed = Path(__file__).resolve().parents[1] / "build" / "programs" / "bin" / "weed"
    server = [weed, "server", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
    server += ["-master.telemetry=false", "-master.volumeSizeLimitMB=1024", "-master.peers=none"]
    server += ["-s3", f"-s3.config={config}", "-s3.port=8333", "-s3.domainName=localhost"]
    with serving([*server, "-volume.max=32"], 8333):
        access = {"aws_access_key_id": user, "aws_secret_access_key": secret}
        client = boto3.client("s3", "us-east-1", endpoint_url=endpoint, **access)
        for _ in range(100):  # It listens before its parts have found each other.
            try:
                client.create_bucket(Bucket="data")
                break
            except botocore.exceptions.ClientError:
                time.sleep(0.2)
        yield client


def delayed(folder: Path, seconds: float = 0.05) -> str:
    """nginx's directives to serve a folder, with each request held back."""
    return f"""
        location / {{ echo_sleep {seconds}; echo_exec /late$uri; }}
        location /late/ {{ internal; alias {folder}/; }}
    """


class RayCluster:
    """A head with no CPU to give, and nodes at addresses of their own."""

    def __init__(self, stack: contextlib.ExitStack) -> None:
        self._stack, self._count = stack, 1
        home = stack.enter_context(tempfile.TemporaryDirectory())
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        self._variables = os.environ | {
            "HOME": home,
            "GLOO_SOCKET_IFNAME": "lo",
            "RAY_USAGE_STATS_REPORT_URL": f"http://127.0.0.1:{free_port()}",
            "RAY_num_prestart_python_workers": "0",
        }
        port = free_port()
        self.address = f"127.0.0.1:{port}"
        head = ["--head", f"--port={port}", f"--temp-dir={home}", "--include-dashboard=false"]
        self._start([*head, "--num-cpus=0", "--node-ip-address=127.0.0.1"], port, {})

    def add_node(self, *flags: str, **variables: str) -> subprocess.Popen:
        self._count += 1
        ports = 10000 + 200 * self._count
        own = [
            f"--address={self.address}",
            f"--node-ip-address=127.0.0.{self._count}",
            f"--node-manager-port={ports + 199}",
            f"--min-worker-port={ports}",
            f"--max-worker-port={ports + 198}",
            "--dashboard-agent-listen-port=0",
            "--num-cpus=1",
        ]
        return self._start([*own, *flags], (f"127.0.0.{self._count}", ports + 199), variables)

    def _start(self, flags: list[str], port: Any, variables: dict[str, str]) -> Any:
        ray = Path(sys.executable).with_name("ray")
        command = [ray, "start", "--block", f"--object-store-memory={100 << 20}", *flags]
        return self._stack.enter_context(serving(command, port, env=self._variables | variables))


@contextlib.contextmanager
def ray_cluster() -> Iterator[RayCluster]:
    """After `prepare_for_ray`."""
    with contextlib.ExitStack() as stack:
        yield RayCluster(stack)
