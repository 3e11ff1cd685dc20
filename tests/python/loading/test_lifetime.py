"""Signals, forks, exits and memory, in real processes."""

import signal
import subprocess
import sys

import pytest

from support import Process, expected_digests, files_in, run, stalled


def test_ctrl_c_ends_a_wait_and_loses_no_step(own_photos):
    code = """
        signal.signal(signal.SIGINT, signal.default_int_handler)
        steps = iter(make_loader(sys.argv[1], shuffle=False))
        try:
            next(steps)
        except KeyboardInterrupt:
            tell("interrupted")
        tell(digests(steps))
    """
    with stalled(files_in(own_photos)[3]) as holder, Process(code, own_photos) as process:
        assert holder.hear() == "opened"
        process.send_signal(signal.SIGINT)
        assert process.hear() == "interrupted"
        holder.go_on()
        assert process.finish() == [expected_digests(own_photos, range(4), shuffle=False)]


@pytest.mark.parametrize("ending", ["pass", "loader.close()", "del loader"])
def test_a_read_that_hangs_does_not_keep_python_from_ending(own_photos, ending):
    code = f"""
        loader = make_loader(sys.argv[1], shuffle=False)
        next(iter(loader))
        input()
        {ending}
        tell("ended")
    """
    with stalled(files_in(own_photos)[30]) as holder, Process(code, own_photos) as process:
        assert holder.hear() == "opened"
        process.go_on()
        assert process.finish() == ["ended"]


def test_python_exits_with_loaders_iterators_and_batches_alive(large_photos):
    code = """
        steps = [iter(make_loader(sys.argv[1], stage=stage)) for stage in ("auto", False)]
        steps.append(steps)
        tell(len([next(steps[0]), next(steps[1])]))
    """
    assert run(code, large_photos) == [2]


def test_python_exits_while_a_daemon_thread_waits_for_batches(large_photos):
    code = """
        started = threading.Event()
        def prefetch():
            for _ in make_loader(sys.argv[1], stage=False).repeat():
                started.set()
        threading.Thread(target=prefetch, daemon=True).start()
        tell(started.wait())
    """
    for _ in range(3):
        assert run(code, large_photos) == [True]


def test_a_forked_child_goes_on_and_can_exit(large_photos):
    code = """
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        loader = make_loader(sys.argv[1])
        steps = loader.repeat()
        for _ in range(12):
            held = next(steps)
            if os.fork() == 0:
                del held
                tell(row_digests(next(steps)))
                sys.exit()
            assert os.wait()[1] == 0
        tell(row_digests(next(steps)))
    """
    assert run(code, large_photos) == expected_digests(large_photos, [*range(1, 13), 12])


@pytest.mark.parametrize(
    "round_",
    ["list(loader)", "list(itertools.islice(loader, 2))", "next(iter(make_loader(sys.argv[1])))"],
    ids=["epochs", "loops left early", "loaders dropped"],
)
def test_memory_threads_and_descriptors_stay_flat(small_photos, round_):
    code = f"""
        infeed._core.log.logger.disabled = True
        loader = make_loader(sys.argv[1], threads=2)
        def usage(rounds):
            for _ in range(rounds):
                {round_}
            counts = [len(os.listdir(f"/proc/self/{{name}}")) for name in ("task", "fd")]
            return [status_mebibytes("VmRSS"), *counts]
        tell([usage(100), usage(1000)])
    """
    [(before, after)] = run(code, small_photos)
    assert after[0] < before[0] + 4
    assert after[1:] == pytest.approx(before[1:], abs=1)  # A joined thread may linger a moment.


def test_an_exit_handler_may_still_run_users_code():
    code = """
import atexit
atexit.register(lambda: print(len(list(loader))))
import infeed
loader = infeed.Loader(infeed.open({"a": range(40)}), infeed.Apply(lambda *_: 1), batch_size=2)
next(iter(loader))
"""
    assert subprocess.check_output([sys.executable, "-c", code]) == b"20\n"
