"""Jobs of several real processes."""

import json
import logging
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import infeed
from support import (
    PRELUDE,
    Process,
    child_environment,
    digests,
    expected_digests,
    joined,
    make_loader,
    ranks,
    run,
)


@pytest.mark.parametrize("count", [1, 2, 3, 4, 6, 8])
def test_global_batches_are_the_same_bytes_on_any_number_of_ranks(small_photos, count):
    code = "tell(digests(itertools.islice(make_loader(sys.argv[1], lanes=4).repeat(), 10)))"
    with ranks(count, code, small_photos) as job:
        assert joined([rank.hear() for rank in job]) == expected_digests(
            small_photos, range(10), lanes=4
        )


def test_an_evaluation_of_any_length_has_every_record_once_and_equal_steps(small_photos):
    code = """
        data = infeed.open(sys.argv[1])
        for length in range(1, 51):
            loader = make_loader(data.select(range(length)), shuffle=False)
            tell([batch["index"][batch["valid"]].tolist() for batch in loader])
    """
    with ranks(8, code, small_photos) as job:
        for length in range(1, 51):
            steps = joined([rank.hear() for rank in job])
            assert [record for step in steps for record in step] == list(range(length))


def test_eight_ranks_stopped_mid_epoch_resume_on_two(small_photos):
    stopped = """
        loader = make_loader(sys.argv[1], lanes=4)
        done = digests(loader)
        for batch in loader:
            done.append(row_digests(batch))
            if len(done) == 6:
                tell([done, loader.state_dict()])
                input()
    """
    resumed = """
        loader = make_loader(sys.argv[1], lanes=4)
        loader.load_state_dict(json.loads(sys.argv[2]))
        tell(digests(loader) + digests(loader))
    """
    with ranks(8, stopped, small_photos) as job:
        before, states = zip(*(rank.hear() for rank in job), strict=True)
    assert states == (states[0],) * 8
    with ranks(2, resumed, small_photos, json.dumps(states[0])) as job:
        after = [rank.hear() for rank in job]
    assert joined(before) + joined(after) == expected_digests(small_photos, range(12), lanes=4)


@pytest.mark.parametrize(
    ("variables", "place"),
    [
        ({"RANK": 2, "WORLD_SIZE": 3, "SLURM_PROCID": 0, "SLURM_STEP_NUM_TASKS": 2}, (2, 3)),
        ({"SLURM_PROCID": 1, "SLURM_STEP_NUM_TASKS": 4}, (1, 4)),
        ({"SLURM_PROCID": 0, "SLURM_NTASKS": 4}, (0, 1)),  # A batch script, without srun.
        ({"OMPI_COMM_WORLD_RANK": 5, "OMPI_COMM_WORLD_SIZE": 6}, (5, 6)),
        ({"PMI_RANK": 1, "PMI_SIZE": 2}, (1, 2)),
    ],
)
def test_the_launcher_is_asked_at_first_use_and_logged(
    small_photos, monkeypatch, caplog, variables, place
):
    loader = make_loader(small_photos)
    loader.set_epoch(2)
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    with caplog.at_level(logging.INFO, "infeed"):
        ours = digests(loader)
    assert (loader.rank, loader.world_size) == place
    assert ("rank {} of {}".format(*place) in caplog.text) == (place[1] > 1)
    assert ours == digests(map(make_loader(small_photos).batch, range(8, 12)))
    assert make_loader(small_photos, world_size=1).batch_size == 24


@pytest.mark.parametrize(
    ("task", "world_size", "warning"),
    [
        ("shell", 1, "reads all of the data"),
        ("hidden", 1, "reads all of the data"),  # As from inside a container.
        ("self", 8, "reads 1/8 of the data"),
        ("without a terminal", 8, None),  # Of an srun that was typed into such a shell.
    ],
)
def test_a_shell_from_srun_is_no_rank(task, world_size, warning):
    code = """
        import pty, subprocess, warnings
        terminal = pty.openpty()[1]
        stdin = terminal if sys.argv[1] == "shell" else subprocess.PIPE
        other = subprocess.Popen("cat", stdin=stdin)
        os.dup2(terminal, 0)
        pid = {"self": os.getpid(), "hidden": 2**30}.get(sys.argv[1], other.pid)
        os.environ["SLURM_TASK_PID"] = str(pid)
        with warnings.catch_warnings(record=True) as told:
            loader = infeed.Loader(numbered(16), infeed.Index(), batch_size=2, shuffle=True)
            tell([len(list(loader)), [str(one.message) for one in told]])
        other.kill()
    """
    variables = {"SLURM_PROCID": 0, "SLURM_STEP_NUM_TASKS": 8, "SLURM_PTY_PORT": 4321}
    [(steps, told)] = run(code, task, env=variables)
    assert steps == 8 // world_size
    assert [warning in text for text in told] == [True] * bool(warning)


def test_an_environment_that_makes_no_sense_is_refused(small_photos, monkeypatch):
    monkeypatch.setenv("RANK", "8")
    monkeypatch.setenv("WORLD_SIZE", "8")
    with pytest.raises(infeed.ConfigError, match="RANK=8 and WORLD_SIZE=8"):
        make_loader(small_photos)


# The second rank starts when the first has staged its half, and reports what it finds.
SHARING = """
def as_rank(loader, rank, barrier):
    if rank == 1:
        barrier()
    batches = digests(itertools.islice(loader.repeat(), 4))
    if rank == 0:
        barrier()
    barrier()
    with open(f"{sys.argv[2]}/{rank}.json", "w") as file:
        json.dump([batches, loader.stats().staged_records], file)
    barrier()
"""

LAUNCHES = {
    "torchrun": """
import torch.distributed as dist
dist.init_process_group("gloo")
as_rank(make_loader(sys.argv[1]), dist.get_rank(), dist.barrier)
dist.destroy_process_group()
""",
    "torch's spawn": """
import torch.distributed as dist, torch.multiprocessing
def main(rank, loader):
    dist.init_process_group("gloo", f"file://{sys.argv[2]}/store", rank=rank, world_size=2)
    as_rank(loader, rank, dist.barrier)
    dist.destroy_process_group()
if __name__ == "__main__":
    torch.multiprocessing.spawn(main, (make_loader(sys.argv[1]),), nprocs=2)
""",
    "fork": """
import multiprocessing
def main(rank):
    os.environ.update(RANK=str(rank), WORLD_SIZE="2")
    as_rank(loader, rank, barrier.wait)
loader, fork = make_loader(sys.argv[1]), multiprocessing.get_context("fork")
next(iter(loader))
barrier = fork.Barrier(2)
children = [fork.Process(target=main, args=(rank,)) for rank in range(2)]
[child.start() for child in children]
[child.join() for child in children]
""",
}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.mark.parametrize("launch", LAUNCHES)
def test_ranks_find_their_rank_and_one_area_however_they_were_started(own_photos, tmp_path, launch):
    (script := tmp_path / "job.py").write_text(PRELUDE + SHARING + LAUNCHES[launch])
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    launcher = [*torchrun, f"--master-port={free_port()}"] if launch == "torchrun" else []
    environment = child_environment({"GLOO_SOCKET_IFNAME": "lo"})
    subprocess.run(
        [sys.executable, *launcher, script, own_photos, tmp_path], env=environment, check=True
    )
    told = [json.loads(Path(tmp_path, f"{rank}.json").read_text()) for rank in range(2)]
    assert joined([batches for batches, _ in told]) == expected_digests(own_photos, range(4))
    assert [staged for _, staged in told] == [96, 96]


def test_jax_processes_are_ranks(small_photos):
    code = """
        import jax
        loader, address = make_loader(sys.argv[1]), f"127.0.0.1:{sys.argv[2]}"
        jax.distributed.initialize(address, 2, int(sys.argv[3]), coordinator_bind_address=address,
                                   cluster_detection_method="deactivate")
        print(json.dumps(digests(loader)), file=open(sys.argv[4], "w"), flush=True)
    """
    port, folder = free_port(), small_photos.parent
    with (
        Process(code, small_photos, port, 0, folder / "0") as one,
        Process(code, small_photos, port, 1, folder / "1") as two,
    ):
        assert [one.wait(), two.wait()] == [0, 0], one.stderr.read()
    told = [json.loads((folder / name).read_text()) for name in "01"]
    assert joined(told) == expected_digests(small_photos, range(4))


def test_no_framework_is_imported_or_started(small_photos):
    code = """
        make_loader(sys.argv[1]).batch(0)
        tell(sorted({"torch", "jax", "PIL"} & set(sys.modules)))
        import jax
        make_loader(sys.argv[1]).batch(0)
        tell(jax._src.xla_bridge.backends_are_initialized())
    """
    assert run(code, small_photos) == [[], False]
