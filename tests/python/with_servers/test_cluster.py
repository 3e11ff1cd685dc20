"""`infeed.pod` on Ray clusters of several nodes."""

import collections
import os
import re
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import infeed
import servers
from support import command, expected_digests, joined, wait_for, written

LANES = {"lanes": 4}

TRAINING = '''
import json, os, pathlib, time
import torch
import infeed
from support import FIELDS, row_digests


def train(source, epochs, shared=None, **opening):
    """Gives this rank's rows of each step, and the weights."""
    rank = int(os.environ.get("RANK", 0))
    os.environ["AWS_ACCESS_KEY_ID"] = f"host{rank}"  # For the server's log.
    data = infeed.open(source, **opening)
    loader = infeed.Loader(data, FIELDS, global_batch_size=24, shuffle=True, lanes=4)
    torch.manual_seed(0)
    model = plain = torch.nn.Linear(32 * 32 * 3, 8).double()
    if torch.distributed.is_initialized():
        model = torch.nn.parallel.DistributedDataParallel(plain)
    optimizer = torch.optim.SGD(model.parameters(), 0.001)
    checkpoint = shared and pathlib.Path(shared, "checkpoint")
    if shared and checkpoint.exists():
        saved = torch.load(checkpoint)
        plain.load_state_dict(saved["model"])
        loader.load_state_dict(saved["loader"])
    rows = []
    while loader.state_dict()["step"] < epochs * len(loader):
        for batch in loader:
            images, labels = torch.from_numpy(batch["image"]), torch.from_numpy(batch["label"])
            logits = model(images.flatten(1).double() / 255)
            torch.nn.functional.cross_entropy(logits, labels).backward()
            optimizer.step()
            optimizer.zero_grad()
            rows.append(row_digests(batch))
            step = loader.state_dict()["step"]
            if shared and rank == 0 and step == 3:
                torch.save({"model": plain.state_dict(), "loader": loader.state_dict()}, checkpoint)
            if shared and rank == 3 and step == 5:
                pathlib.Path(shared, "ready").touch()
                time.sleep(999)
    return rows, plain.weight.detach().numpy()
'''


@pytest.fixture(scope="module")
def cluster(s3, tmp_path_factory):
    with servers.ray_cluster() as cluster:
        cluster.nodes = [cluster.add_node() for _ in range(4)]
        # A node listens some seconds before Ray lists it.
        no_code = tmp_path_factory.mktemp("no_code")
        infeed.pod.run(int, address=cluster.address, hosts=4, code=no_code, wait_seconds=120)
        yield cluster


@pytest.fixture
def job(cluster, tmp_path, monkeypatch):
    """The function is in a module that the hosts have only if it is shipped."""
    (code := tmp_path / "code").mkdir()
    written(code / "shipped.py", TRAINING)
    written(
        code / "support.py",
        (Path(__file__).parents[1] / "support.py").read_text().replace("parents[2]", "parent"),
    )
    monkeypatch.syspath_prepend(code)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "driver")
    options = {"address": cluster.address, "code": code, "framework": "torch", "hosts": 4}
    return __import__("shipped").train, options | {"wait_seconds": 30}


def test_four_hosts_train_one_model_and_each_reads_its_quarter_once(job, s3, files):
    train, options = job
    infeed.open("s3://data/shard-*.tar", index_dir="s3://data/saved")
    with servers.nginx(f"location / {{ proxy_pass {s3.endpoint}; }}") as front:
        variables = {"AWS_ENDPOINT_URL": front.url, "INFEED_INDEX_DIR": "s3://data/saved"}
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("AWS_ENDPOINT_URL", front.url)
            hosts = infeed.pod.run(
                train, args=("s3://data/shard-*.tar", 2), env=variables, **options
            )
        log = front.requests()
    rows, weights = train(files / "shard-*.tar", 2)
    assert joined([host[0] for host in hosts]) == rows
    for _, found in hosts:
        np.testing.assert_allclose(found, weights, atol=1e-9)

    read, asked = collections.Counter(), collections.Counter()
    for entry in log:
        read[re.search(r"Credential=(\w+)", entry["who"])[1]] += entry["bytes"]
        asked[entry["uri"], entry["range"]] += entry["range"] not in ("", "bytes=0-4095")
    stored = sum(path.stat().st_size for path in files.glob("*.tar"))
    assert {who: size / stored for who, size in read.items()} == pytest.approx(
        {f"host{rank}": 0.25 for rank in range(4)}, abs=0.05
    )
    assert (max(asked.values()), asked.total()) == (1, 192)


def test_hosts_split_the_indexing_with_no_index_dir(job, web):
    web.requests()
    url = f"{web.url}/shard-{{0..7}}.tar"
    counts = infeed.pod.run(lambda: len(infeed.open(url)), **job[1] | {"framework": None})
    assert counts == [192] * 4
    assert sum(entry["range"] != "bytes=0-4095" for entry in web.requests()) == 8


def test_the_command_ships_a_script_to_every_host(cluster, tmp_path):
    written(tmp_path / "a b.yaml", "setting")
    script = written(tmp_path / "it's.py", "import os; print(open('a b.yaml').read(), os.getcwd())")
    lines = command("pod", "run", f"--address={cluster.address}", script).stdout.splitlines()
    assert sorted(line[:16] for line in lines) == [f"[rank {rank}] setting" for rank in range(4)]
    assert str(tmp_path) not in str(lines)


def test_modules_are_found_where_the_driver_finds_them(cluster, tmp_path, monkeypatch):
    (tmp_path / "scripts").mkdir()
    written(tmp_path / "scripts" / "beside.py", "def answer(): return 42")
    monkeypatch.syspath_prepend(tmp_path / "scripts")
    answer = __import__("beside").answer
    assert infeed.pod.run(answer, address=cluster.address, hosts=1, code=tmp_path) == [42]


def test_a_wrong_token_is_named(cluster, tmp_path):
    script, variables = written(tmp_path / "a.py", ""), os.environ | {"RAY_AUTH_TOKEN": "wrong"}
    done = command("pod", "run", f"--address={cluster.address}", script, env=variables)
    assert (done.returncode, "wants its token" in done.stderr) == (2, True)


def test_a_cluster_that_is_too_small_starts_nothing(cluster, tmp_path):
    with pytest.raises(infeed.ConfigError, match="needs 5 hosts, but after 1 s the cluster has 4"):
        infeed.pod.run(
            (tmp_path / "ran").touch,
            address=cluster.address,
            hosts=5,
            wait_seconds=1,
            code=tmp_path,
        )
    assert not (tmp_path / "ran").exists()


def test_a_host_killed_in_mid_epoch_loses_and_repeats_nothing(
    job, cluster, files, tmp_path, caplog
):
    def kill_a_host():
        wait_for(tmp_path / "ready")
        os.killpg(cluster.nodes[2].pid, signal.SIGKILL)

    train, options = job
    threading.Thread(target=kill_a_host, daemon=True).start()
    options |= {"min_hosts": 2, "wait_seconds": 3}
    hosts = infeed.pod.run(train, args=("s3://data/shard-*.tar", 2, tmp_path), **options)
    assert len(hosts) == 2
    assert joined([host[0] for host in hosts]) == expected_digests(
        files / "shard-*.tar", range(3, 16), **LANES
    )
    np.testing.assert_allclose(hosts[0][1], train(files / "shard-*.tar", 2)[1], atol=1e-9)
    assert "Host 2 of 4, 127.0.0.4, is lost" in caplog.text


def test_accelerators_choose_the_hosts(cluster, tmp_path):
    """The chips are only numbers that Ray is told."""

    def where():
        names = ("TPU_NAME", "TPU_WORKER_ID", "CUDA_VISIBLE_DEVICES", "LOCAL_RANK")
        return "/".join(filter(None, map(os.environ.get, names)))

    options = {"address": cluster.address, "code": tmp_path, "wait_seconds": 30}
    cluster.add_node("--num-gpus=8")
    assert infeed.pod.run(where, accelerator="h100-8", ranks_per_host=2, **options) == [
        f"0,1,2,3,4,5,6,7/{local}" for local in range(2)
    ]
    for name, worker in [("a", "0"), ("b", "1"), ("b", "0")]:
        slice_of = {"TPU_ACCELERATOR_TYPE": "v4-16", "TPU_TOPOLOGY": "2x2x2"}
        cluster.add_node('--resources={"TPU": 4}', TPU_NAME=name, TPU_WORKER_ID=worker, **slice_of)
    assert infeed.pod.run(where, accelerator="v4-16", framework="torch_xla", **options) == [
        "b/0",
        "b/1",
    ]
    with pytest.raises(infeed.ConfigError, match=r"4 hosts of a v4-32, but .* 2 of a v4-16"):
        infeed.pod.run(where, accelerator="v4-32", **options | {"wait_seconds": 0})


def test_a_host_that_ray_finds_short_of_memory_is_not_restarted(cluster, tmp_path):
    """Ray's monitor strikes above its threshold, which here is any use at all."""
    limits = {"RAY_memory_usage_threshold": "0.001", "RAY_min_memory_free_bytes": "-1"}
    slice_of = {"TPU_ACCELERATOR_TYPE": "v3-8", "TPU_TOPOLOGY": "2x2", "TPU_WORKER_ID": "0"}
    cluster.add_node('--resources={"TPU": 4}', TPU_NAME="small", **slice_of, **limits)
    with pytest.raises(infeed.Error, match=r"(?s)ran out of memory.*\dGB") as raised:
        infeed.pod.run(
            time.sleep, args=(60,), address=cluster.address, accelerator="v3-8", code=tmp_path
        )
    assert "restarts" not in str(raised.value)
