"""Servers that fail, refuse or lie."""

import collections
import itertools
import random
import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest
from relay import Relay, Request

import infeed
import servers
from support import Process, digests, expected_digests, make_loader

SHARDS = "shard-{0..7}.tar"


def cut_short(request, announced=True):
    status, body, headers = request.upstream()
    ends_by_closing = not announced and status == 206
    request.answer(
        status,
        body[: len(body) // 2],
        headers | ({"Content-Length": None} if ends_by_closing else {}),
    )


FAULTS = {
    "503": lambda request: request.answer(503),
    "429": lambda request: request.answer(429, headers={"Retry-After": 1}),
    "reset": Request.reset,
    "short": cut_short,
    "short and unannounced": lambda request: cut_short(request, announced=False),
    "stall": Request.stall,
}


def failing_one_in_ten():
    """A treatment for a Relay, and how often it has met each fault."""
    chance, kinds, met = random.Random(0), itertools.cycle(FAULTS), collections.Counter()
    lock = threading.Lock()

    def unreliable(request):
        with lock:
            met[kind := next(kinds) if chance.random() < 0.1 else None] += 1
        FAULTS.get(kind, Request.pass_on)(request)

    return unreliable, met


def test_one_request_in_ten_fails_and_the_batches_are_the_same(server, files, monkeypatch):
    unreliable, met = failing_one_in_ten()
    monkeypatch.setenv("INFEED_STALL_SECONDS", "3")
    with Relay(server.endpoint, unreliable) as relay:
        for name in ("AWS_ENDPOINT_URL", "STORAGE_EMULATOR_HOST"):
            monkeypatch.setenv(name, relay.url)
        sources = (
            [(relay.url, SHARDS)]
            if "http" in server.url
            else [(server.url, "shard-*"), (server.url, "photos")]
        )
        for top, name in sources:
            with make_loader(f"{top}/{name}") as loader:
                assert digests(loader) == expected_digests(files / name, range(len(loader)))
    assert set(met) == {None, *FAULTS}


def test_a_server_that_stays_down_is_an_error_that_no_skip_hides(web, monkeypatch):
    monkeypatch.setenv("INFEED_RETRY_SECONDS", "0.5")
    with Relay(web.url) as relay:
        loader = make_loader(f"{relay.url}/{SHARDS}", on_error="skip")
        relay.treat = FAULTS["503"]
        with pytest.raises(
            infeed.StorageError, match=r"tar, record \d+: .*503, after \d+ attempts"
        ):
            loader.batch(0)
        relay.treat = Request.pass_on
        assert loader.batch(0)["valid"].all()


def test_a_name_that_does_not_resolve_is_retried(monkeypatch):
    monkeypatch.setenv("INFEED_RETRY_SECONDS", "1")  # This namespace has no resolver.
    with pytest.raises(infeed.StorageError, match=r"resolve.*raise INFEED_RETRY_SECONDS"):
        infeed.open("http://nowhere.invalid/a.tar")


def test_ctrl_c_ends_a_wait_for_the_network():
    asked = threading.Event()
    with (
        Relay(treat=lambda request: asked.set() or request.stall()) as relay,
        Process("infeed.open(sys.argv[1])", f"{relay.url}/a.tar") as process,
    ):
        asked.wait()
        process.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in process.communicate(timeout=5)[1]


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("wrong/a.tar", "wrong/a.tar: there is no such bucket"),
        ("wrong/*.tar", "no such bucket"),
        ("data/shard-{7..8}.tar", "shard-8.tar: there is no such bucket or object"),
        ("data/none-*.tar", r"none-\*.tar: nothing matches"),
    ],
)
def test_what_is_not_there(bucket, path, message):
    with pytest.raises(infeed.StorageError, match=message):
        infeed.open(bucket.url.replace("data", path))


def test_what_cannot_be_meant(web, files):
    for source, message in [
        (f"{web.url}/*.tar", "cannot be listed"),
        (f"{web.url}/photos/", "cannot be listed"),
        ("ftp://host/a.tar", "but not ftp://"),
        ("s3:///a.tar", "no valid bucket"),
        (Path("gs://data/a.tar"), "lost a slash"),
        ([f"{web.url}/shard-0.tar", files / "shard-1.tar"], "both URLs and paths"),
    ]:
        with pytest.raises(infeed.ConfigError, match=message):
            infeed.open(source)
    with pytest.raises(infeed.StorageError, match="connect"):
        infeed.open(f"http://127.0.0.1:{servers.free_port()}/a.tar")


@pytest.mark.parametrize("service", ["s3", "web"])
def test_an_object_replaced_in_mid_run(service, files, request):
    server, content = request.getfixturevalue(service), (files / "shard-0.tar").read_bytes()
    server.put("replaced.tar", content)
    loader = make_loader(f"{server.url}/replaced.tar", stage=False)
    loader.batch(0)
    time.sleep(1)  # nginx's ETag counts seconds.
    server.put("replaced.tar", content[::-1])
    with pytest.raises(infeed.StorageError, match=r"replaced\.tar, record .* has been replaced"):
        loader.batch(0)


def test_cloud_storage_is_asked_for_the_generation_that_was_listed(gcs, monkeypatch):
    with Relay(gcs.endpoint) as relay:
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", relay.url)
        data = infeed.open("gs://data/shard-*")
        # The emulator ignores the condition, which the service answers so.
        relay.treat = lambda request: request.answer(
            412 if "ifGenerationMatch=1" in request.path else 400
        )
        with pytest.raises(infeed.StorageError, match="has been replaced"):
            data[5]


def test_a_server_that_ignores_ranges(files):
    with (
        servers.nginx(f"root {files}; max_ranges 0;") as server,
        pytest.raises(infeed.StorageError, match=r"shard-0\.tar: the server ignores .* range"),
    ):
        infeed.open(f"{server.url}/{SHARDS}")


def test_a_server_that_gives_another_range(web):
    def from_the_start(request):
        first, last = map(int, request.headers["Range"].removeprefix("bytes=").split("-"))
        request.headers.replace_header("Range", f"bytes=0-{last - first}")
        request.pass_on()

    with (
        Relay(web.url, from_the_start) as relay,
        pytest.raises(infeed.StorageError, match="ignores"),
    ):
        infeed.open(f"{relay.url}/shard-0.tar")


def test_tls_is_verified_and_never_given_up(files, web, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test"
    make += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    directives = f"""
        root {files}; ssl_certificate {certificate}; ssl_certificate_key {key};
        location /plain {{ return 302 {web.url}/shard-0.tar; }}
    """
    with servers.nginx(directives, tls=True) as server:
        with pytest.raises(infeed.StorageError, match="not trusted"):
            infeed.open(f"{server.url}/{SHARDS}")
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert digests(make_loader(f"{server.url}/{SHARDS}")) == expected_digests(
            files / SHARDS, range(8)
        )
        with pytest.raises(infeed.StorageError, match="not trusted"):
            infeed.open(f"{server.url.replace('127.0.0.1', 'localhost')}/{SHARDS}")
        with pytest.raises(infeed.StorageError, match="protocol"):
            infeed.open(f"{server.url}/plain")


def test_ctrl_c_ends_a_loader_that_is_being_made_on_a_stalled_server(web):
    code = """
        data = infeed.open(sys.argv[1])
        tell("opened")
        input()
        try:
            make_loader(data, infeed.Array("label"))
        except KeyboardInterrupt:
            tell("interrupted")
    """
    asked = threading.Event()
    patient = {"INFEED_STALL_SECONDS": 9999}
    with Relay(web.url) as relay, Process(code, f"{relay.url}/{SHARDS}", env=patient) as process:
        assert process.hear() == "opened"
        relay.treat = lambda request: (asked.set(), request.stall())
        process.go_on()
        asked.wait()
        process.send_signal(signal.SIGINT)
        assert process.finish() == ["interrupted"]


@pytest.mark.parametrize("start", [b"HTTP/1.1 206 OK\r\nX-Slow: ", None], ids=["header", "body"])
def test_a_server_that_trickles_has_stalled(web, monkeypatch, start):
    def trickle(request):
        if start:
            request.wfile.write(start)
        else:
            status, _, headers = request.upstream()
            request.answer(status, b"", headers)
        while True:
            request.wfile.write(b"x")
            time.sleep(0.1)

    monkeypatch.setenv("INFEED_STALL_SECONDS", "0.5")
    monkeypatch.setenv("INFEED_RETRY_SECONDS", "0.5")
    with Relay(web.url) as relay:
        data = infeed.open(f"{relay.url}/shard-0.tar")
        relay.treat = trickle
        with pytest.raises(infeed.StorageError, match="stalled"):
            data[5]
