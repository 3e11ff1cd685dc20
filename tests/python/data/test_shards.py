"""What all formats of many records share: patterns, the index and the shuffle."""

import gzip
import itertools
import os
import pickle

import numpy as np
import pytest
from scipy import stats

import infeed
from support import Process, files_in, ranks, run, whole, written


def write_shards(folder, sizes, pack=str.encode):
    """Numbered records, sorted by their ten labels."""
    total, numbers = sum(sizes), itertools.count()
    for shard, size in enumerate(sizes):
        rows = [f"{n},{n * 10 // total}\n" for n in itertools.islice(numbers, size)]
        written(folder / f"part-{shard:03}.csv", pack("number,label\n" + "".join(rows)))
    return folder / "part-*.csv"


def test_globs_ranges_and_lists_name_files(tmp_path):
    write_shards(tmp_path, [1] * 12)
    for source, expected in [
        (tmp_path / "part-*", range(12)),
        (tmp_path.parent / tmp_path.name / "**" / "part-01?.csv", [10, 11]),
        (f"{tmp_path}/part-{{008..011}}.csv", range(8, 12)),
        ([tmp_path / "part-005.csv", f"{tmp_path}/part-00{{1,3}}.csv"], [5, 1, 3]),
    ]:
        assert infeed.open(source)["number"] == list(map(str, expected))
    with pytest.raises(infeed.StorageError, match=r"part-012.csv: No such file"):
        infeed.open(f"{tmp_path}/part-{{000..012}}.csv")


def test_a_glob_that_misses_a_numbered_shard_warns(tmp_path):
    for shard in (0, 2):
        written(tmp_path / f"train-0000{shard}-of-00003.txt", "line\n")
    with pytest.warns(UserWarning, match="2 of the 3 shards"):
        infeed.open(tmp_path / "train-*")


@pytest.mark.parametrize("pack", [str.encode, lambda text: gzip.compress(text.encode())])
@pytest.mark.parametrize("sizes", [[8192], [4096] * 2, [7000, 1, 0, 1191], [128] * 64])
def test_sorted_shards_of_any_sizes_shuffle_well_and_leave_nothing_out(tmp_path, sizes, pack):
    data = infeed.open(write_shards(tmp_path, sizes, pack))
    fields = (infeed.Label("number"), infeed.Label())
    options = {"global_batch_size": 256, "shuffle": True, "world_size": 4, "lanes": 8}
    batches = [
        batch for rank in range(4) for batch in infeed.Loader(data, fields, rank=rank, **options)
    ]
    assert sorted(np.concatenate([numbers for numbers, _ in batches])) == list(range(8192))
    counts = [np.bincount(labels, minlength=10) for _, labels in batches]
    assert stats.chi2_contingency(counts).pvalue > 0.001


def test_a_thousand_shards_need_few_descriptors(tmp_path):
    code = """
        import resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))
        tell(whole(sys.argv[1], infeed.Label("number")).tolist())
    """
    assert run(code, write_shards(tmp_path, [1] * 1000)) == [list(range(1000))]


OPEN = """
    def bytes_read():
        return int(open("/proc/self/io").read().split()[1])
    tell("ready")
    input()
    before = bytes_read()
    data = infeed.open(sys.argv[1], stage_dir=sys.argv[2] or None)
    tell([bytes_read() - before, data[-1]["text"][:6]])
    input()
"""


@pytest.fixture
def long_file(tmp_path):
    (tmp_path / "data").mkdir()
    return written(tmp_path / "data" / "a.txt", "".join(f"{n:<999}\n" for n in range(20_000)))


def test_ranks_that_open_at_once_index_once(long_file):
    with ranks(4, OPEN, long_file, "") as processes:
        assert [process.hear() for process in processes] == ["ready"] * 4
        for process in processes:
            process.go_on()
        read, last = zip(*(process.hear() for process in processes), strict=True)
    assert set(last) == {"19999 "}
    assert 1 <= sum(read) / long_file.stat().st_size < 1.2


def test_a_stage_dir_keeps_the_index_until_the_file_changes(long_file, tmp_path):
    def open_anew():
        with Process(OPEN, long_file, tmp_path / "stage") as process:
            process.hear()
            process.go_on()
            read, last = process.hear()
        return read > long_file.stat().st_size / 2, last

    assert open_anew() == (True, "19999 ")
    assert open_anew() == (False, "19999 ")
    [index] = files_in(tmp_path / "stage")
    assert index.stat().st_size < 9 * 20_000
    os.truncate(index, 5000)
    assert open_anew() == (True, "19999 ")
    os.truncate(long_file, 19_000_000)
    assert open_anew() == (True, "18999 ")
    assert files_in(long_file.parent) == [long_file]


def test_a_file_that_changes_once_open_is_never_misread(tmp_path):
    data = infeed.open(write_shards(tmp_path, [100]))
    saved = pickle.dumps(data)
    write_shards(tmp_path, [50])
    with pytest.raises(infeed.StorageError, match=r"part-000.csv.*changed"):
        whole(data, infeed.Label())
    with pytest.raises(infeed.DataError, match="when it was pickled"):
        pickle.loads(saved)


def test_a_state_follows_shards_to_another_folder(tmp_path):
    loaders = []
    for name in ("here", "there"):
        (tmp_path / name).mkdir()
        data = infeed.open(write_shards(tmp_path / name, [10, 20]))
        loaders.append(infeed.Loader(data, infeed.Label("number"), batch_size=5, shuffle=True))
    loaders[1].load_state_dict(loaders[0].state_dict(step=4))
    assert next(iter(loaders[1])).tolist() == loaders[0].batch(4).tolist()
