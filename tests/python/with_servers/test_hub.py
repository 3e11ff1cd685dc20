"""hf:// URLs."""

import collections
import itertools
import pickle
import time

import pytest
from hub import REPOSITORY, TOKEN, Hub

import corpora
import infeed
from corpora import in_order, loader, take

URL = f"hf://{REPOSITORY}"


def shards(first, kind="jsonl", files=7, count=100, size=0):
    return {
        f"data/a b/{file}.{kind}": corpora.CONTENTS[kind](
            corpora.rows(range(start, start + count), size)
        )
        for file, start in enumerate(range(first, first + files * count, count))
    } | {"README.md": b"# A data set"}


@pytest.fixture
def hub(monkeypatch):
    with Hub() as server:
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        monkeypatch.setenv("HF_TOKEN", TOKEN)
        yield server


def test_the_hubs_own_client_understands_the_server(hub, monkeypatch):
    import huggingface_hub.constants

    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    hub.push(files := shards(0))
    api = huggingface_hub.HfApi(hub.url, TOKEN)
    listed = api.list_repo_tree("owner/name", repo_type="dataset", recursive=True)
    assert {one.path for one in listed} == {*files, "data", "data/a b"}


@pytest.mark.parametrize("kind", ["jsonl", "parquet"])
@pytest.mark.parametrize("function", [infeed.open, infeed.stream])
def test_globs_folders_and_revisions(hub, kind, function):
    old = hub.push(shards(0, kind))
    hub.push(shards(1000, kind))
    hub.push(shards(2000, kind), "refs/pr/3")
    for source, first in [
        (f"{URL}/data/*/*.{kind}", 1000),
        (f"{URL}/**/*.{kind}", 1000),
        (f"{URL}@{old}/data", 0),
        (f"{URL}@refs/pr/3/data/a b", 2000),
    ]:
        assert in_order(function(source)) == list(range(first, first + 700))


def test_each_file_is_resolved_once_and_the_token_stays_with_the_hub(hub):
    hub.push(shards(0, files=2, count=9000, size=2000))
    data = corpora.stream(f"{URL}/data")
    assert len(take(loader(data), 500)) == 500
    resolved = collections.Counter(one.path for one in hub.seen if ".jsonl" in one.path)
    assert list(resolved.values()) == [1, 1]
    assert len(hub.store.seen) > 8
    assert not any("Authorization" in one.headers for one in hub.store.seen)
    hub.signature += 1
    assert in_order(data) == list(range(18_000))


def test_a_job_its_pickles_and_its_states_keep_their_commit(hub):
    first = hub.push(shards(0))
    blend = infeed.blend([corpora.stream(f"{URL}/data").filter("label", minimum=1)])
    whole = loader(blend)
    take(whole, 5)
    newer = hub.push(shards(1000, files=9))
    state, copy = whole.state_dict(), pickle.loads(pickle.dumps(whole))
    expected = take(whole, 60)
    assert take(copy, 60) == expected
    for _ in range(2):
        resumed = loader(infeed.blend([corpora.stream(f"{URL}/data").filter("label", minimum=1)]))
        resumed.load_state_dict(state)
        state = resumed.state_dict()
        assert take(resumed, 60) == expected
    assert first in state["parts"]
    with pytest.raises(infeed.ConfigError, match="is of other files"):
        loader(infeed.blend([corpora.stream(f"{URL}@{newer}/data")])).load_state_dict(state)


@pytest.mark.parametrize(
    "headers", [{"Retry-After": 1}, {"RateLimit": '"resolvers";r=0;t=1'}], ids=["after", "limit"]
)
def test_it_waits_as_long_as_it_is_told(hub, headers):
    hub.push(shards(0))
    data, early, number = corpora.stream(f"{URL}/data"), [], itertools.count()
    opens = time.monotonic() + 0.9

    def limited(request):
        if time.monotonic() >= opens:
            return hub.answer(request)
        early.append((request.path, next(number)))
        return request.answer(429, headers=headers)

    hub.treat = limited
    assert in_order(data) == list(range(700))
    assert len(early) == len(dict(early)) > 0  # No file was asked for twice.


def test_refusals_tell_the_way_out(hub, monkeypatch):
    hub.push(shards(0))
    with pytest.raises(infeed.StorageError, match="no such data set or revision"):
        infeed.stream(f"{URL}@v9/data")
    with pytest.raises(infeed.Error, match="nothing"):
        infeed.stream(f"{URL}/nothing/*.jsonl")
    with pytest.raises(infeed.ConfigError, match="hf://datasets/"):
        infeed.stream("hf://owner/name/a.csv")
    monkeypatch.delenv("HF_TOKEN")
    with pytest.raises(infeed.StorageError, match="private or gated, set HF_TOKEN"):
        infeed.stream(f"{URL}/data")
