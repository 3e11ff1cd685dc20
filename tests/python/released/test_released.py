import json
import lzma
import pickle
import shutil

import pytest

import infeed
import pinned
from pinned import FILES, two_epochs

DIGESTS = json.loads(pinned.DIGESTS.read_text())
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(autouse=True)
def _in_the_files(monkeypatch):
    monkeypatch.chdir(FILES)


@pytest.mark.parametrize("name", DIGESTS["batches"])
def test_batches_are_the_releases(name):
    assert two_epochs(pinned.loaders()[name]()) == DIGESTS["batches"][name]


def test_the_drop_in_loader_gives_the_releases_batches():
    assert two_epochs(pinned.drop_in()) == DIGESTS["drop-in"]


@pytest.mark.parametrize("name", pinned.ORDERS)
def test_a_state_resumes_to_the_same_batches(name):
    state = json.loads((FILES / "states.json").read_text())[name]
    loader = pinned.loaders()[name]()
    loader.load_state_dict(state)
    assert loader.state_dict() == state
    assert two_epochs(loader) == DIGESTS["resumed"][name]


def test_pickled_loaders_go_on_alike():
    loaders = pickle.loads(lzma.decompress((FILES / "loaders.pickle.xz").read_bytes()))
    assert {name: two_epochs(loader) for name, loader in loaders.items()} == DIGESTS["pickled"]


def test_pickled_results_open():
    stats, preview, finding, run, error = pickle.loads((FILES / "results.pickle").read_bytes())
    kinds = infeed.Stats, infeed.Preview, infeed.Finding, infeed.Run, infeed.DataError
    assert tuple(map(type, (stats, preview, finding, run, error))) == kinds
    assert (stats.to_dict()["records"], preview.png[1:4], finding.kind) == (1, b"PNG", "sync")


def listing(folder):
    """It changes if anything is built and written again."""
    return {path.name: path.stat().st_mtime_ns for path in folder.iterdir()}


def test_stage_files_are_used_as_they_are(tmp_path):
    before = listing(folder := shutil.copytree(FILES / "stage_dir", tmp_path / "copy"))
    assert (pinned.staged_digest(folder), listing(folder)) == (DIGESTS["staged"], before)


@pytest.mark.parametrize(
    ("option", "name"), [("stage_dir", "index_in_stage_dir"), ("index_dir", "index_dir")]
)
def test_indexes_are_used_as_they_are(tmp_path, option, name):
    before = listing(folder := shutil.copytree(FILES / name, tmp_path / "copy"))
    with pinned.shard_url() as url:
        assert pinned.shard_digest(url, **{option: folder}) == DIGESTS["shard"]
    assert (listing(folder), len(before)) == (before, 1)
