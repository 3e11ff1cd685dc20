"""Jobs under real limits, where this machine lets a process make a cgroup."""

import contextlib
import os
from pathlib import Path

import pytest

import infeed
import photos
from support import expected_digests, joined, run


def own_group(controller):
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if controller in controllers.split(","):
            return Path("/sys/fs/cgroup", controller, path.lstrip("/")), 1
    return Path("/sys/fs/cgroup", path.lstrip("/")), 2


@contextlib.contextmanager
def limited(controller, settings):
    """Gives a prefix that runs a program in a new cgroup, with the setting for its version."""
    parent, version = own_group(controller)
    group, (name, value) = parent / f"infeed-test-{os.getpid()}", settings[version]
    try:
        try:
            group.mkdir()
            (group / name).write_text(value)
        except OSError as error:
            pytest.skip(f"no cgroup can be made here: {error}")
        yield ["sh", "-c", f'echo $$ > {group}/cgroup.procs && exec "$@"', "sh"]
    finally:
        with contextlib.suppress(OSError):
            group.rmdir()


def test_a_job_under_a_memory_limit_smaller_than_its_data_finishes(large_photos, tmp_path):
    folder = photos.copy_to_count(large_photos, tmp_path, 3600)
    limit = 160 << 20
    assert photos.bytes_in(folder) > limit
    code = """
        infeed._core.log.logger.disabled = True
        loader = make_loader(sys.argv[1], stage=sys.argv[2])
        tell([digests(loader)[-3:], digests(loader)[-3:], loader.stats().staged_bytes])
        try:
            make_loader(sys.argv[1], batch_size=50_000, last="pad")
        except infeed.ConfigError as error:
            tell(str(error))
    """
    settings = {1: ("memory.limit_in_bytes", str(limit)), 2: ("memory.max", str(limit))}
    for stage in ("auto", "100GiB"):
        with limited("memory", settings) as prefix:
            (first, second, staged_bytes), refusal = run(code, folder, stage, prefix=prefix)
        assert joined([first + second]) == expected_digests(folder, [147, 148, 149, 297, 298, 299])
        assert limit / 8 < staged_bytes < (limit / 2 if stage == "auto" else limit)
        assert "MiB is available" in refusal


@pytest.mark.skipif(infeed._native.usable_cores() < 2, reason="a quota of one core is no limit")
def test_threads_stay_within_a_cpu_quota(small_photos):
    code = "loader = make_loader(sys.argv[1]); list(loader); tell(loader.stats().threads)"
    with limited("cpu", {1: ("cpu.cfs_quota_us", "100000"), 2: ("cpu.max", "100000")}) as prefix:
        assert run(code, small_photos, prefix=prefix) == [1]
