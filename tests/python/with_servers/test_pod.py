"""`infeed.pod` with no cluster, where the hosts are processes of this machine."""

import atexit
import ctypes
import io
import json
import os
import re
import signal
import subprocess
import threading
import time
import zipfile
from pathlib import Path

import pytest

import infeed
import infeed.pod
import servers
from infeed.pod import _code, _display
from support import COMMAND, Process, command, numbered, run_example, wait_for, written


def test_the_command_starts_ray_on_loopback_and_keeps_names_intact(tmp_path):
    odd = """a b'c"d#$HOME;"""
    (folder := tmp_path / odd).mkdir()
    written(folder / "helper.py", "WORD = 'hello'")
    script = """
import helper, os, subprocess, sys
print(helper.WORD, os.environ["RANK"], sys.argv[1:], os.environ["ODD"], os.environ["HOME"])
for line in subprocess.check_output(["ss", "-Hltnp"], text=True).splitlines():
    if "ray" in line or "gcs_server" in line:
        print("listens", line.split()[3], file=sys.stderr)
sys.exit(0)
"""
    path = written(folder / f"{odd}.py", script)
    done = command("pod", "run", "--hosts=2", f"--env=ODD={odd}", "--json", path, "--hosts", odd)
    assert json.loads(done.stdout) == {"hosts": 2, "ranks": 2}, done.stderr
    for rank in range(2):
        assert f"[rank {rank}] hello {rank} {['--hosts', odd]} {odd} {Path.home()}\n" in done.stderr
    listening = {
        line.split()[-1].rpartition(":")[0]
        for line in done.stderr.splitlines()
        if "listens" in line
    }
    assert set() < listening <= {"127.0.0.1", "[::ffff:127.0.0.1]", "[::1]"}


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_driver_that_is_stopped_leaves_no_rank_behind(stop, tmp_path):
    script = written(
        tmp_path / "a.py",
        "import subprocess; p = subprocess.Popen(['sleep', '999']); print(p.pid); p.wait()",
    )
    with subprocess.Popen([COMMAND, "pod", "run", script], stdout=subprocess.PIPE) as driver:
        status = Path(f"/proc/{int(driver.stdout.readline().split()[-1])}/status")
        driver.send_signal(stop)
        assert driver.wait(60) == 130
    assert not status.exists() or "zombie" in status.read_text()


def test_a_script_can_start_ray_twice_and_its_ranks_can_pickle_its_classes(monkeypatch):
    monkeypatch.delenv("RAY_AUTH_TOKEN")
    code = """
        import pickle
        class Number(int):
            pass
        def copy(number):
            return pickle.loads(pickle.dumps(Number(number)))
        tell([infeed.pod.run(copy, args=(n,)) for n in (1, 2)])
    """
    with Process(code) as process:
        assert process.hear() == [[1], [2]]
        process.wait()


def test_a_process_that_a_rank_spawns_finds_what_main_defined():
    code = """
        import multiprocessing
        class Number(int):
            pass
        def double(number):
            return Number(2 * number)
        def work():
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                doubled = pool.apply(double, [Number(21)])
            return [doubled, isinstance(doubled, Number)]
        tell(infeed.pod.run(work))
    """
    with Process(code) as process:
        assert process.hear() == [[42, True]]
        process.wait()


@pytest.fixture(scope="module")
def local_ray():
    with infeed.pod._ray.connected(None, 4):
        yield


@pytest.mark.usefixtures("local_ray")
class TestOnOneRay:
    def test_results_come_in_the_hosts_order_and_ranks_shard(self):
        def first_batch(rows):
            time.sleep(1 - int(os.environ["RANK"]) / 4)
            loader = infeed.Loader(numbered(24), infeed.Index(), batch_size=rows, last="pad")
            return loader.batch(0).tolist()

        found = infeed.pod.run(first_batch, args=(2,), hosts=2, ranks_per_host=2)
        assert found == [[0, 1], [2, 3], [4, 5], [6, 7]]

    def test_torch_xla_is_left_to_find_its_own_master(self):
        def has_address():
            return "MASTER_ADDR" in os.environ

        assert infeed.pod.run(has_address, framework="torch_xla") == [False]
        assert infeed.pod.run(has_address) == [True]

    def test_jax_is_joined(self):
        def total():
            loader = infeed.jax.Loader(numbered(8), infeed.Index(), global_batch_size=8, last="pad")
            return loader.batch_size, int(loader.batch(0).sum())

        assert infeed.pod.run(total, hosts=2, framework="jax") == [(4, 28)] * 2

    @pytest.mark.parametrize(
        ("fail", "starts", "report"),
        [
            (lambda: {}["key"], 1, "raised an exception.*KeyError: 'key'"),
            (lambda: ctypes.string_at(0), 2, "was killed by SIGSEGV.*in string_at.*its 1 restarts"),
            (lambda: os.kill(os.getpid(), 9), 2, r"was killed by SIGKILL.* [1-9]\d* MiB"),
            (lambda: os._exit(0), 1, "exited with the status 0 and no exception"),
        ],
    )
    def test_a_death_is_explained_and_stops_the_others(self, fail, starts, report, capsys):
        def work():
            if os.environ["RANK"] == "1":
                print("start", os.environ["INFEED_RESTARTS"])
                fail()
            signal.pause()

        with pytest.raises(infeed.Error, match=f"(?s)Rank 1 of 2, on 127.0.0.1, {report}"):
            infeed.pod.run(work, hosts=2, max_restarts=1)
        assert capsys.readouterr().out == "".join(f"[rank 1] start {n}\n" for n in range(starts))

    def test_the_cause_is_told_though_its_effect_comes_first(self, tmp_path):
        def work():
            if os.environ["RANK"] == "0":
                wait_for(tmp_path / "going")
                raise ConnectionError("a peer has gone")
            (tmp_path / "going").touch()
            time.sleep(0.2)
            raise ValueError("the real fault")

        with pytest.raises(infeed.Error, match="ValueError: the real fault"):
            infeed.pod.run(work, hosts=2)

    def test_an_abort_that_comes_first_is_the_cause(self, tmp_path):
        def work():
            if os.environ["RANK"] == "1":
                (tmp_path / "going").touch()
                os.abort()
            wait_for(tmp_path / "going")
            time.sleep(0.2)
            raise ConnectionError

        with pytest.raises(infeed.Error, match=r"^Rank 1 .* SIGABRT"):
            infeed.pod.run(work, hosts=2, max_restarts=0)

    def test_finished_work_outlives_a_crash_at_exit_and_a_bar_is_one_line(self, capsys):
        def work():
            atexit.register(ctypes.string_at, 0)
            print("\r1%\r50%\r100%")
            return 7

        assert infeed.pod.run(work) == [7]
        assert capsys.readouterr().out == "[rank 0] 100%\n"

    def test_a_wait_that_has_not_ended_shows(self, capsys):
        def work():
            slow = infeed.Apply(lambda record, _: time.sleep(5 * record["number"]) or 0, "number")
            loader = infeed.Loader(numbered(2), slow, batch_size=2, world_size=1)
            threading.Thread(target=list, args=(loader,), daemon=True).start()
            time.sleep(3)

        infeed.pod.run(work)
        assert re.search(r"127.0.0.1 +0 +(9\d|100)%", capsys.readouterr().err)

    def test_the_table_names_the_straggler(self, capsys):
        def work():
            pause = 0.02 * (os.environ["RANK"] == "2")
            slow = infeed.Apply(lambda *_: time.sleep(pause) or 0, "label")
            steps = infeed.Loader(
                numbered(96), slow, batch_size=4, shuffle=True, threads=1
            ).repeat()
            for _ in range(int(4 / max(4 * pause, 0.02))):
                next(steps), time.sleep(0.02)

        infeed.pod.run(work, hosts=3)
        assert "The straggler is host 2 (127.0.0.1)" in capsys.readouterr().err

    def test_the_guides_example_runs(self, example_data):
        assert run_example("pods.md", "From Python")["steps"] == [15, 15]


def test_a_large_table_shows_those_that_wait_most():
    meters = {host: (1000.0, host / 1000) for host in range(256)}
    lines = _display.table(meters, ["address"] * 256)
    assert [line.split()[0] for line in lines[1:17]] == list(map(str, range(240, 256)))
    assert lines[17].split() == ["all", "240", "wait", "less", "256,000"]
    assert len(_display.table({0: (5.0, 0.01), 1: (5.0, 0.0)}, ["a", "b"])) == 4


def test_only_code_is_shipped(tmp_path):
    files = {
        "a.py": "",
        "sub/b.yaml": "",
        "photo.jpg": "",
        "big.json": " " * (2 << 20),
        ".git/c.py": "",
    }
    files |= {"env/pyvenv.cfg": "", "env/d.py": "", "key.json": '{"private_key": ""}'}
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        written(tmp_path / name, content)
    assert zipfile.ZipFile(io.BytesIO(_code.pack(tmp_path))).namelist() == ["a.py", "sub/b.yaml"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hosts": 0}, "hosts must be from 1"),
        ({"framework": "caffe"}, "framework must be"),
        ({"accelerator": "v5e-64"}, "Give an address"),
        ({"args": (threading.Lock(),)}, "cannot be sent"),
    ],
)
def test_what_cannot_work_is_refused(options, message):
    with pytest.raises(infeed.ConfigError, match=message):
        infeed.pod.run(print, **options)


def test_a_wrong_address_is_refused(tmp_path):
    done = command(
        "pod", "run", f"--address=127.0.0.1:{servers.free_port()}", written(tmp_path / "a.py", "")
    )
    assert (done.returncode, done.stderr[:25]) == (2, "No Ray cluster answers at")
