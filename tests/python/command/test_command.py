import json
import os
import pty
import subprocess

import pytest

import infeed
from support import COMMAND, command


def test_version_is_the_packages():
    assert command("--version").stdout.strip() == infeed.__version__


def test_bench_reports_epochs_cores_and_staged_bytes(own_photos):
    report = json.loads(command("bench", own_photos, "--json", "--threads", 1, check=True).stdout)
    assert (report["records"], report["staged_records"], report["threads"]) == (96, 96, 1)
    assert report["staged_bytes"] > 0
    for epochs in ("first_epoch", "later_epochs"):
        assert (
            min(report[epochs]["samples_per_second"], report[epochs]["samples_per_core_second"]) > 0
        )


@pytest.mark.parametrize(
    ("arguments", "bar"), [(["bench"], "first epoch ["), (["stage", "--dir", "d"], "staging [")]
)
def test_a_terminal_gets_a_progress_bar(small_photos, tmp_path, arguments, bar):
    ours, theirs = pty.openpty()
    subprocess.run([COMMAND, *arguments, small_photos], stderr=theirs, cwd=tmp_path, check=True)
    assert bar in os.read(ours, 4096).decode()
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["bench"],
        ["stage", "."],
        ["race", "."],
        ["bench", ".", "--size", "0"],
        ["bench", ".", "--stage", "lots"],
    ],
)
def test_bad_usage_exits_with_2(small_photos, arguments):
    result = command(*arguments, cwd=small_photos)
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr


def test_bad_data_exits_with_1_and_names_stay_text(own_photos, tmp_path):
    (bad := own_photos / "coffee" / os.fsdecode(b'a"\x1b[2J\xff.jpg')).touch()
    result = command("bench", own_photos, errors="replace")
    assert result.returncode == 1
    assert r'a"\x1b[2J' in result.stderr
    result = command("stage", own_photos, "--dir", tmp_path / "stage", "--json", errors="replace")
    report = json.loads(result.stdout)
    assert (result.returncode, report["staged_records"]) == (1, 96)
    assert [entry["path"] for entry in report["skipped"]] == [str(bad)]
    assert command("bench", own_photos, "--skip", errors="replace").returncode == 0


def test_stage_fails_aloud_where_it_cannot_write(small_photos, tmp_path):
    (tmp_path / "file").touch()
    result = command("stage", small_photos, "--dir", tmp_path / "file")
    assert result.returncode == 1
    assert "cannot be written (Not a directory)" in result.stderr
