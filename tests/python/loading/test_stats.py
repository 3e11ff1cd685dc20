"""Each bottleneck, caused for real. A test waits for what it expects, so no speed decides.

tests/cpp/loader/bottleneck_test.cc has the thresholds.
"""

import itertools
import json
import os
import time

import pytest

import infeed
from support import make_loader, ranks, run

CORES = infeed._native.usable_cores()


def consume(loader, steps, step=lambda: None):
    for _ in itertools.islice(loader.repeat(), steps):
        step()
    return loader.stats()


def first_stats(loader, wanted, step=lambda: None):
    """The suite's time limit fails a test whose stats never come."""
    for _ in loader.repeat():
        step()
        if (stats := loader.stats()).steps > 2 and wanted(stats):
            return stats


def test_a_slow_consumer_is_the_bottleneck_and_gets_one_thread(small_photos):
    stats = first_stats(
        make_loader(small_photos),
        lambda stats: (stats.bottleneck, stats.threads) == ("consumer", 1),
        lambda: time.sleep(0.1),
    )
    assert (stats.wait_fraction < 0.05, "the model sets the pace" in stats.advice) == (True, True)


def test_threads_come_back_when_the_consumer_speeds_up(large_photos):
    loader = make_loader(large_photos, stage=False, batch_size=4)
    slow = first_stats(loader, lambda stats: stats.threads == 1, lambda: time.sleep(0.2))
    assert first_stats(loader, lambda stats: stats.threads == CORES).steps > slow.steps


def test_too_few_cores_are_the_bottleneck_with_one_warning(large_photos, caplog):
    loader = make_loader(large_photos, stage=False, threads=1)
    for _ in loader.repeat():
        if caplog.records:
            break
    stats = consume(loader, 50)
    assert stats.bottleneck == "cpu"
    assert 'pass stage="auto"' in stats.advice
    assert caplog.text.count("The accelerator is starving") == 1


def test_a_source_that_delays_is_the_bottleneck(small_photos, slow_storage):
    code = """
        infeed._core.log.logger.disabled = True
        loader = make_loader(sys.argv[1], stage=False)
        list(loader)
        tell(loader.stats().to_dict())
    """
    [stats] = run(code, small_photos, env=slow_storage)
    assert stats["bottleneck"] == "storage"
    assert "threads=" in stats["advice"]


def test_a_slow_copy_to_the_device_is_the_bottleneck(small_photos):
    loader = make_loader(small_photos)

    def copy():
        with loader.transferring():
            time.sleep(0.05)

    stats = first_stats(loader, lambda stats: stats.bottleneck == "transfer", copy)
    assert stats.transfer_fraction > max(stats.wait_fraction, 0.1)
    assert "Copy fewer bytes" in stats.advice


def test_stats_print_the_bottleneck_and_give_a_dict(own_photos):
    loader = make_loader(own_photos)
    assert loader.stats().to_dict()["samples_per_second"] == 0
    stats = consume(loader, 8)
    assert "staged: 96 of 96 records" in str(stats)
    assert f"bottleneck: {stats.bottleneck}. {stats.advice}" in str(stats)
    values = json.loads(json.dumps(stats.to_dict()))
    assert (values["steps"], values["staged_records"], values["skipped"]) == (8, 96, [])
    assert min(values[key] for key in ("samples_per_second", "staged_bytes", "threads")) > 0
    assert f"waits {values['wait_fraction']:.0%} of its time" in str(stats)


def test_a_trace_shows_each_thread_and_record(own_photos, tmp_path):
    loader = make_loader(own_photos)
    with loader.trace(tmp_path / "trace.json"), loader:
        list(loader)
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    spans = [event for event in events if event["ph"] == "X"]
    assert {span["name"] for span in spans} == {"read", "decode", "stage", "make row", "wait"}
    assert {s["args"]["record"] for s in spans if s["name"] == "make row"} == set(range(96))
    assert [span["args"]["step"] for span in spans if span["name"] == "wait"] == [0, 1, 2, 3]
    assert {"consumer", "worker 0"} <= {e["args"]["name"] for e in events if e["ph"] == "M"}


THREADS = """
    loader = make_loader(sys.argv[1], stage=False)
    loader.batch(0)
    tell("started")
    sys.stdin.readline()
    for _ in loader.repeat():  # The loop does nothing, so it gets every thread that it may.
        if loader.stats().steps > 20 and loader.stats().threads == int(sys.argv[2]):
            break
    tell(max(next(loader.repeat()) and loader.stats().threads for _ in range(7)))
    sys.stdin.readline()
"""


@pytest.mark.skipif(CORES < 2, reason="it takes two cores to share them")
def test_threads_stay_within_the_ranks_share_of_the_cores(small_photos):
    one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    assert run(THREADS, small_photos, CORES)[1] == CORES
    assert run(THREADS, small_photos, 1, prefix=one_core)[1] == 1
    assert run(THREADS, small_photos, CORES // 2, env={"LOCAL_WORLD_SIZE": 2})[1] == CORES // 2
    with ranks(2, THREADS, small_photos, CORES // 2) as job:
        assert [rank.hear() for rank in job] == ["started"] * 2
        job[0].go_on()
        assert job[0].hear() == CORES // 2


class Slow:
    def __init__(self, work):
        self.work = work

    def __len__(self):
        return 64

    def __getitem__(self, number):
        self.work()
        return {"label": number}


@pytest.mark.parametrize(
    ("work", "bottleneck", "blamed"),
    [
        (lambda: sum(range(100_000)), "cpu", "goes to Python code"),
        (lambda: time.sleep(0.005), "storage", "a __getitem__ that waits"),
    ],
    ids=["computes", "waits"],
)
@pytest.mark.parametrize("parallel", [False, True])
def test_advice_on_a_slow_getitem_is_true_and_possible(work, bottleneck, blamed, parallel):
    loader = make_loader(infeed.open(Slow(work), parallel=parallel), infeed.Label(), batch_size=4)
    advice = first_stats(loader, lambda stats: stats.bottleneck == bottleneck).advice
    assert blamed in advice
    assert ("parallel=True" in advice) != parallel
    assert [word for word in ("stage", "disk", "leave `threads` out") if word in advice] == []
