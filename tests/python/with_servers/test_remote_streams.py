"""Streams from buckets and web servers."""

import itertools
import os
import signal
import threading

import numpy as np
import pytest
from relay import Relay
from test_faults import FAULTS, failing_one_in_ten

import corpora
import infeed
from corpora import in_order, loader, on_ranks, take, take_global
from support import Process, digests, files_in, make_loader


def served(web, name, counts, kind="jsonl", size=0):
    """The local glob, and the URL."""
    local = corpora.write(web.root / name, counts, kind, size)
    web.requests()
    return local, f"{web.url}/{name}/part-{{00000..{len(counts) - 1:05}}}.{kind}"


@pytest.mark.parametrize("kind", ["jsonl", "jsonl.zst", "parquet", "arrow"])
def test_the_batches_are_those_of_local_files(server, tmp_path, kind):
    local = corpora.write(tmp_path, [4500, *[200] * 8], kind, size=2000)
    server.fill(tmp_path, f"same-{kind}/")
    name = f"part-{{00000..00008}}.{kind}" if "http" in server.url else "*"
    assert take(loader(f"{server.url}/same-{kind}/{name}"), 200) == take(loader(local), 200)


def test_one_request_in_ten_fails_and_the_batches_are_the_same(web, monkeypatch):
    unreliable, met = failing_one_in_ten()
    monkeypatch.setenv("INFEED_STALL_SECONDS", "2")
    with Relay(web.url, unreliable) as relay:
        for kind in ("jsonl", "jsonl.gz", "parquet"):
            local, url = served(web, f"faults-{kind}", [5000, *[100] * 15], kind, 2000)
            assert take(loader(url.replace(web.url, relay.url)), 140) == take(loader(local), 140)
    assert set(met) == {None, *FAULTS}


@pytest.mark.parametrize("kind", ["jsonl", "tar"])
def test_ranks_fetch_little_more_than_they_use_in_large_requests(web, kind):
    local, url = served(web, f"bytes-{kind}", [4000] * 4, kind, 20_000)
    data, size = (
        corpora.stream(url),
        sum(path.stat().st_size for path in files_in(web.root / f"bytes-{kind}")),
    )
    web.requests()
    ranks = on_ranks(data, 4, lanes=8)
    assert take_global(ranks, 3000)[:99] == take(loader(local, lanes=8), 99)
    for rank in ranks:
        rank.close()
    sizes = [request["bytes"] for request in web.requests()]
    windows = 2 * 384 << 20
    assert 9 * size < sum(sizes) < 9 * 1.05 * size + windows
    assert np.mean(sizes) > 4 << 20


def test_only_the_columns_in_use_are_fetched(web):
    _, url = served(web, "columns", [5000] * 2, "parquet", 3000)
    assert in_order(url) == list(range(10_000))
    size = sum(path.stat().st_size for path in files_in(web.root / "columns"))
    assert sum(request["bytes"] for request in web.requests()) < size / 20


def test_a_stage_dir_keeps_runs_up_to_its_size(web, tmp_path, caplog):
    local, url = served(web, "kept", [9000] * 4, size=2000)
    data, expected = corpora.stream(url), take(loader(local), 900)
    for folder, size in [("all", "1GiB"), ("some", "20MiB")]:
        for _ in range(2):
            web.requests()
            with loader(data, stage_dir=tmp_path / folder, stage=size) as kept:
                assert take(kept, 900) == expected
        assert bool(web.requests()) == (folder == "some")
    assert 12 << 20 < sum(path.stat().st_size for path in files_in(tmp_path / "some")) < 21 << 20
    with open(max(files_in(tmp_path / "all"), key=os.path.getsize), "r+b") as file:
        file.seek(9999)
        file.write(b"damage")
    assert take(loader(data, stage_dir=tmp_path / "all", stage="1GiB"), 900) == expected
    take(loader(data, stage_dir=tmp_path / "none"), 2)
    assert "keeps nothing in stage_dir without a size" in caplog.text
    assert not (tmp_path / "none").exists()


@pytest.mark.parametrize("kind", ["jsonl", "jsonl.gz", "parquet"])
def test_an_object_that_changes_or_vanishes_is_named(web, kind):
    _, url = served(web, f"changing-{kind}", [3000] * 3, kind, 100)
    data, path = corpora.stream(url), web.root / f"changing-{kind}" / f"part-00002.{kind}"
    os.utime(path, (1, 1))
    with pytest.raises(infeed.StorageError, match=r"part-00002\..*replaced.*Call stream\(\) again"):
        in_order(data)
    path.unlink()
    with pytest.raises(infeed.StorageError, match=r"part-00002\..*404"):
        in_order(data)


@pytest.mark.parametrize("kind", ["jsonl", "parquet"])
def test_ctrl_c_ends_a_wait_for_a_server(web, kind):
    _, url = served(web, f"stalled-{kind}", [3000] * 3, kind, 100)
    code = """
        import corpora
        loader = corpora.loader(sys.argv[1])
        tell("built"), input()
        try:
            next(iter(loader))
        except KeyboardInterrupt:
            loader.close()
            tell("interrupted")
    """
    asked = threading.Event()
    with Relay(web.url) as relay, Process(code, url.replace(web.url, relay.url)) as process:
        assert process.hear() == "built"
        relay.treat = lambda request: asked.set() or request.stall()
        process.go_on()
        asked.wait()
        process.send_signal(signal.SIGINT)
        assert process.finish() == ["interrupted"]


def test_a_folder_of_images_streams_from_a_bucket(s3, files):
    fields = {"image": infeed.Image(), "label": infeed.Label()}
    remote, local = (loader(f"{top}/photos", fields) for top in (s3.url, files))
    assert digests(itertools.islice(remote, 5)) == digests(itertools.islice(local, 5))


def test_opened_records_that_are_neighbours_share_a_request(web):
    _, url = served(web, "neighbours", [5000], "tar", 100)
    data = infeed.open(url).rename({"number.cls": "number"})
    web.requests()
    assert in_order(data) == list(range(5000))
    assert len(web.requests()) < 100
    assert len(take(make_loader(data, corpora.NUMBER, stage=False), 20)) == 20
    assert sum(request["bytes"] for request in web.requests()) < 2 << 20
