"""The staging area of a host, and stage_dir."""

import contextlib
import itertools
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

import infeed
import photos
from support import COMMAND, Process, digests, expected_digests, files_in, make_loader, ranks, run


def decodes_of(loader, tmp_path, epochs=1):
    """The batches of some epochs, and how many records had to be decoded for them."""
    with loader.trace(tmp_path / "trace.json"):
        batches = [rows for _ in range(epochs) for rows in digests(loader)]
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    return batches, len({e["args"]["record"] for e in events if e["name"] == "decode"})


def test_work_is_done_once_a_host_for_all_subsets_and_processes(own_photos, tmp_path):
    with Process(
        "loader = make_loader(sys.argv[1]); tell(len(list(loader))); input()", own_photos
    ) as other:
        other.hear()
        part = infeed.open(own_photos).split(0.5)[1]
        assert decodes_of(make_loader(part), tmp_path) == (expected_digests(part, range(2)), 0)
    assert decodes_of(make_loader(part), tmp_path)[1] == 48


def test_ranks_together_hold_what_one_does(own_photos):
    with make_loader(own_photos) as alone:
        list(alone)
    code = """
        loader = make_loader(sys.argv[1])
        tell(len(list(loader)))
        input()
        tell(loader.stats().staged_bytes)
        input()
    """
    with ranks(8, code, own_photos) as job:
        assert [rank.hear() for rank in job] == [4] * 8
        areas = {area.stat().st_ino for rank in job for area in areas_of(rank.pid)}
        assert len(areas) == 1
        job[5].go_on()
        assert job[5].hear() == alone.stats().staged_bytes


def areas_of(pid):
    """The descriptors of its shared memory, but for the small ledger."""
    descriptors = [path for path in Path(f"/proc/{pid}/fd").iterdir() if path.exists()]
    return [d for d in descriptors if "memfd:infeed" in os.readlink(d) and d.stat().st_size > 2**20]


def test_one_budget_holds_across_training_and_validation(own_photos, tmp_path):
    validation = shutil.copytree(own_photos, tmp_path / "validation")
    loaders = [make_loader(folder, stage="500KiB") for folder in (own_photos, validation)]
    for loader in loaders * 2:
        list(loader)
    assert 450 * 1024 < sum(loader.stats().staged_bytes for loader in loaders) <= 500 * 1024
    assert loaders[1].stats().staged_records < 96


def test_a_small_cache_keeps_slow_files_indexed_and_changes_no_batch(large_photos, slow_storage):
    code = """
        infeed._core.log.logger.disabled = True
        loader = make_loader(sys.argv[1], stage=int(sys.argv[2]), last="pad")
        tell([digests(loader) for _ in range(3)])
        tell(loader.stats().to_dict())
        input()
    """
    room = photos.bytes_in(large_photos) * 106 // 100
    with Process(code, large_photos, room, env=slow_storage) as process:
        batches, stats = process.hear(), process.hear()
        kinds = kinds_of_entries(areas_of(process.pid)[0], 200)
        process.go_on()
        assert process.finish() == []
    uncached = make_loader(large_photos, stage=False, last="pad")
    assert batches == json.loads(json.dumps([digests(uncached) for _ in range(3)]))
    assert stats["staged_records"] >= 195
    assert stats["staged_bytes"] <= room
    assert kinds.count("indexed") >= 150


def kinds_of_entries(area, records):
    """By the layout in staging/area.h."""
    words = np.memmap(area, np.uint64, "r")
    offsets = words[2 : 2 + records]
    kinds = words[offsets[offsets != 0] // 8 + 1] & 3
    return [("source", "decoded", "indexed")[kind] for kind in kinds]


def test_stage_false_stages_nothing(own_photos):
    loader = make_loader(own_photos, stage=False)
    list(loader)
    assert (loader.stats().staged_records, loader.stats().staged_bytes) == (0, 0)


@pytest.mark.parametrize("victim", [0, 2])
def test_a_rank_killed_while_it_writes_harms_nobody(large_photos, tmp_path, victim):
    folder = shutil.copytree(large_photos, tmp_path / "photos")
    code = """
        infeed._core.log.logger.disabled = True
        loader = make_loader(sys.argv[1], threads=4, last="pad")
        with loader.transferring():  # Joins the area, and makes nothing.
            pass
        tell("joined")
        input()
        steps = loader.repeat()
        next(steps)
        tell("writing")
        tell(digests(itertools.islice(steps, 26)))
        input()
    """
    with contextlib.ExitStack() as stack:
        job = []
        for rank in range(3):  # In turn, so that the first owns the area.
            job.append(
                stack.enter_context(Process(code, folder, env={"RANK": rank, "WORLD_SIZE": 3}))
            )
            job[rank].hear()
        for process in job:
            process.go_on()
        job[victim].hear()
        job[victim].kill()
        expected = expected_digests(folder, range(1, 27), last="pad")
        for rank in {0, 1, 2} - {victim}:
            job[rank].hear()
            assert job[rank].hear() == [rows[8 * rank : 8 * rank + 8] for rows in expected]
        with make_loader(folder) as late:  # It finds the area, whoever holds it now.
            assert decodes_of(late, tmp_path)[1] < 30
    assert decodes_of(make_loader(folder), tmp_path)[1] >= 192


@pytest.mark.parametrize("victim", [0, 2])
def test_nothing_is_left_on_a_host_where_a_rank_was_killed(large_photos, victim):
    rank = 'steps = make_loader(sys.argv[1]).repeat(); next(steps); tell("writing"); input()'
    code = """
        def tell_sockets_and_files():
            sockets = re.findall("@.*", Path("/proc/net/unix").read_text())
            tell([sockets, os.listdir("/dev/shm")])

        rank, folder, victim = sys.argv[1:]
        with ranks(3, rank, folder) as job:
            for process in job:
                process.hear()
            job[int(victim)].kill()
            with make_loader(folder) as late:
                list(late)
                tell_sockets_and_files()
        tell_sockets_and_files()
    """
    # Other programs on this machine have sockets and files too, which come and go.
    own_host = in_namespace("mount -t tmpfs none /dev/shm")
    during, after = run(code, rank, large_photos, victim, prefix=own_host)
    assert any(name.startswith("@infeed") for name in during[0])
    assert after == [[], []]


@pytest.mark.parametrize("kept_in", ["memory", "stage_dir"])
@pytest.mark.parametrize("change", ["edited", "edited with its size and time kept", "replaced"])
def test_a_changed_photo_is_never_served_stale(own_photos, tmp_path, kept_in, change):
    options = {"stage_dir": tmp_path / "stage", "stage": False} if kept_in == "stage_dir" else {}
    first, second = files_in(own_photos)[:2]
    size = max(first.stat().st_size, second.stat().st_size)
    for path in (first, second):
        os.truncate(path, size)
    earlier = make_loader(own_photos, **options)
    old = digests(earlier)
    stat = first.stat()
    if change == "replaced":
        os.replace(shutil.copy2(second, tmp_path / "new.jpg"), first)
    else:
        first.write_bytes(second.read_bytes())
    if change != "edited":
        os.utime(first, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert (
        digests(make_loader(own_photos, **options)) == expected_digests(own_photos, range(4)) != old
    )


def test_a_second_run_decodes_nothing_and_adds_only_new_photos(own_photos, tmp_path):
    stage = tmp_path / "stage"
    subprocess.run([COMMAND, "stage", own_photos, "--dir", stage], check=True)
    sizes = [path.stat().st_size for path in files_in(stage)]
    with make_loader(own_photos, stage_dir=stage) as loader:
        assert decodes_of(loader, tmp_path, epochs=3) == (
            expected_digests(own_photos, range(12)),
            0,
        )
    assert [path.stat().st_size for path in files_in(stage)] == sizes
    shutil.copy(files_in(own_photos)[0], own_photos / "coffee" / "new.jpg")
    assert decodes_of(make_loader(own_photos, stage_dir=stage, last="pad"), tmp_path)[1] == 1


def test_a_stage_dir_is_filled_even_where_memory_has_everything(own_photos, tmp_path):
    with make_loader(own_photos) as other:
        list(other)
        list(make_loader(own_photos, stage_dir=tmp_path / "stage"))
    assert decodes_of(make_loader(own_photos, stage_dir=tmp_path / "stage"), tmp_path)[1] == 0


HARMS = {
    "cut short": lambda data: data[: len(data) // 2 + 3],
    "damaged": lambda data: bytes(byte ^ (at % 997 == 500) for at, byte in enumerate(data)),
    "zeroed": lambda data: bytes(len(data)),
    "of another version": lambda data: data[:16] + b"\x02" + data[17:],
}


@pytest.mark.parametrize("suffix", [".stage", ".index"])
@pytest.mark.parametrize("harm", HARMS)
def test_a_harmed_stage_dir_costs_time_once_and_changes_no_batch(
    own_photos, tmp_path, suffix, harm
):
    options = {"stage_dir": tmp_path / "stage", "stage": False}
    list(make_loader(own_photos, **options))
    [path] = options["stage_dir"].glob(f"*{suffix}")
    path.write_bytes(HARMS[harm](path.read_bytes()))
    batches, decodes = decodes_of(make_loader(own_photos, **options), tmp_path)
    assert batches == expected_digests(own_photos, range(4))
    assert decodes > 0
    assert decodes_of(make_loader(own_photos, **options), tmp_path) == (batches, 0)


def test_a_stage_dir_cut_short_in_mid_job_changes_no_batch(own_photos, tmp_path):
    steps = make_loader(own_photos, stage_dir=tmp_path / "stage", stage=False).repeat()
    before = digests(itertools.islice(steps, 6))
    for path in files_in(tmp_path / "stage"):
        os.truncate(path, 100)
    assert before + digests(itertools.islice(steps, 14)) == expected_digests(own_photos, range(20))


def in_namespace(setup):
    """A prefix that gives a program mounts and sockets of its own, after a shell command."""
    prefix = ["unshare", "-rmn", "sh", "-c", f'{setup} && exec "$@"', "sh"]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode != 0:
        pytest.skip("this machine allows no mount namespace")
    return prefix


def test_a_full_disk_and_a_tiny_dev_shm_change_no_batch(own_photos, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    prefix = in_namespace(
        f"mount -t tmpfs -o size=100k none {disk} && mount -t tmpfs -o size=4k none /dev/shm"
    )
    code = """
        import logging
        logging.getLogger("infeed").warning = lambda _, message: tell(message)
        loader = make_loader(sys.argv[1], stage_dir=sys.argv[2])
        tell([digests(loader) + digests(loader), loader.stats().staged_records])
    """
    message, result = run(code, own_photos, disk, prefix=prefix)
    assert "No space left on device" in message
    assert result == [expected_digests(own_photos, range(8)), 96]


def test_a_stage_dir_that_cannot_be_made_is_told_once(own_photos, tmp_path, caplog):
    (tmp_path / "file").touch()
    loader = make_loader(own_photos, stage_dir=tmp_path / "file" / "stage")
    assert digests(loader) == expected_digests(own_photos, range(4))
    assert caplog.text.count("Nothing more can be kept in stage_dir") == 1


def test_a_stage_dir_may_not_become_a_class(own_photos):
    with pytest.raises(infeed.ConfigError, match="inside the data set"):
        make_loader(own_photos, stage_dir=own_photos / "cache")


def test_a_suspended_job_is_not_waited_for(own_photos):
    code = """
        loader = make_loader(sys.argv[1])
        tell(digests(loader))
        input()
    """
    with Process(code, own_photos) as suspended:
        expected = suspended.hear()
        suspended.send_signal(signal.SIGSTOP)
        os.waitpid(suspended.pid, os.WUNTRACED)
        first, second = make_loader(own_photos), make_loader(own_photos)
        assert digests(first) == expected
        second.batch(0)
        # Those who gave up on the owner after a wait would each have an area of their own.
        assert second.stats().staged_records == 96
