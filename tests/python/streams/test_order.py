"""What a stream yields, and in which order."""

import collections
import hashlib
import itertools
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import corpora
import infeed
from corpora import NUMBER, in_order, loader, on_ranks, take, take_global
from infeed import transforms as T
from support import digests, run, run_example


def share_before_a_repeat(batches, records):
    seen = set()
    for number in itertools.chain.from_iterable(batches):
        if number in seen:
            break
        seen.add(number)
    return len(seen) / records


@pytest.mark.parametrize("files", ["small_files", "large_files"])
def test_any_ranks_and_threads_make_the_same_global_batches(files, request):
    data = corpora.stream(request.getfixturevalue(files))
    options = {"lanes": 8} if files == "small_files" else {}
    expected = take(loader(data, threads=1, **options), 400)
    for count, threads in [(2, 5), (3, 1), (8, 2)]:
        assert take_global(on_ranks(data, count, threads=threads, **options), 400) == expected
    assert take(loader(data, seed=1, **options), 1) != expected[:1]


def test_nearly_all_come_once_before_any_comes_twice(large_files):
    shuffled = loader(large_files)
    assert shuffled.lanes == 6
    batches = take(shuffled, 3 * 64_000 // 48)
    assert share_before_a_repeat(batches, 64_000) > 0.95
    counts = collections.Counter(itertools.chain.from_iterable(batches))
    assert len(counts) == 64_000
    assert set(counts.values()) <= {2, 3, 4}


def test_the_first_batches_come_from_all_over_a_sorted_corpus(large_files):
    numbers = np.ravel(take(loader(large_files), 300))
    assert np.histogram(numbers, 4, (0, 64_000))[0].min() > len(numbers) / 10


@settings(max_examples=25)
@given(
    counts=st.lists(st.sampled_from([0, 1, 2, 7, 300]), min_size=1, max_size=12).filter(any),
    ranks=st.sampled_from([1, 2, 3]),
)
@pytest.mark.filterwarnings("ignore:.*the file is empty")
def test_files_of_any_sizes_give_whole_passes_on_every_rank(tmp_path_factory, counts, ranks):
    data = corpora.stream(corpora.write(tmp_path_factory.mktemp("any"), counts))
    total = sum(counts)
    numbers = np.ravel(take_global(on_ranks(data, ranks), 3 * total // 48 + 1))
    for one_pass in numbers[: 3 * total].reshape(3, total):
        assert sorted(one_pass) == list(range(total))
    assert in_order(data) == list(range(total))


def test_thousands_of_tiny_files(tmp_path):
    data = corpora.stream(corpora.write(tmp_path, [2] * 3000))
    assert in_order(data) == list(range(6000))
    assert sorted(np.ravel(take(loader(data), 125))) == list(range(6000))


def test_a_shuffled_stream_is_endless_and_goes_on_where_it_stopped(small_files):
    expected, shuffled = take(loader(small_files), 12), loader(small_files)
    with pytest.raises(TypeError, match=r"endless.*steps_per_epoch"):
        len(shuffled)
    assert shuffled
    assert take(shuffled, 5) == expected[:5]
    shuffled.set_epoch(3)
    assert take(shuffled, 4) == expected[5:9]
    assert shuffled.batch(1).tolist() == expected[1]
    assert take(shuffled, 3) == expected[9:]

    epochs = loader(small_files, steps_per_epoch=4)
    assert len(epochs) == 4
    assert [take(epochs, 99) for _ in range(3)] == [expected[:4], expected[4:8], expected[8:]]


def test_any_step_can_be_asked_for(large_files, small_files):
    expected, other = take(loader(large_files), 1500), loader(large_files)
    for step in (700, 3, 1499, 1498, 0):
        assert other.batch(step).tolist() == expected[step]
    assert sorted(np.ravel([loader(small_files).batch(10**12 + k) for k in range(100)])) == [
        *range(4800)
    ]


@pytest.mark.parametrize("records", [1, 47, 48, 96, 100, 250])
@pytest.mark.parametrize(("last", "stack"), [("short", 1), ("short", 2), ("pad", 2), ("drop", 1)])
def test_in_file_order_it_ends_as_a_data_set_does(tmp_path, records, last, stack):
    source = corpora.write(tmp_path, [records - records // 2, records // 2][: 1 + (records > 1)])
    fields = (NUMBER, infeed.Valid(), infeed.Apply(lambda _, random: random.integers(99), "number"))
    options = {"shuffle": False, "last": last, "stack": stack}
    streamed = loader(source, fields, **options)
    if last == "drop" and records < 48:
        with pytest.raises(infeed.ConfigError, match=f"the stream has {records} record"):
            next(iter(streamed))
        return
    opened = loader(infeed.open(source), fields, **options)
    for _ in range(3):
        assert [[part.tolist() for part in batch] for batch in streamed] == [
            [part.tolist() for part in batch] for batch in opened
        ]
    with pytest.raises(TypeError, match="not counted"):
        len(streamed)


def test_in_file_order_all_ranks_end_at_one_step(large_files):
    ranks = on_ranks(corpora.stream(large_files), 3, fields=(NUMBER, infeed.Valid()), shuffle=False)
    numbers, valid = np.concatenate([np.array(list(rank)) for rank in ranks], 2).transpose(1, 0, 2)
    assert numbers[valid == 1].tolist() == list(range(64_000))
    assert numbers.shape == (1334, 48)


def test_an_epoch_that_is_left_early_starts_over(large_files):
    ordered = loader(large_files, shuffle=False)
    assert take(ordered, 3) == take(ordered, 3) == np.arange(144).reshape(3, 48).tolist()


def test_split_holds_out_the_first_records(large_files, small_files):
    rest, part = corpora.stream(large_files).split(2500)
    assert (len(part), part["number"]) == (2500, list(range(2500)))
    assert part[7] == next(corpora.rows([7], 4000))
    assert in_order(rest) == list(range(2500, 64_000))
    assert np.min(take(loader(rest), 3000)) == 2500
    rest, second = rest.split(10)
    assert (second["number"][0], in_order(rest)[0]) == (2500, 2510)
    assert take(loader(part, infeed.Index(), shuffle=False), 1) == [list(range(48))]
    with pytest.raises(infeed.ConfigError, match=r"5,000 records, but .* has only 4,800"):
        corpora.stream(small_files).split(5000)
    with pytest.raises(infeed.DataError, match="has no records"):
        next(iter(loader(corpora.stream(small_files).split(4800)[0])))


@pytest.mark.parametrize("kind", ["jsonl", "csv", "parquet"])
@pytest.mark.parametrize("function", [infeed.open, infeed.stream])
def test_rename_and_filter(tmp_path, kind, function):
    data = function(corpora.write(tmp_path, [300, 200], kind)).rename({"label": "kind"})
    assert data.columns == ["number", "kind", "text"]
    kept = data.filter("kind", one_of=np.array([1, 3])).filter("number", minimum=101, maximum=398)
    assert in_order(kept) == [n for n in range(101, 399) if n % 5 in (1, 3)]
    assert in_order(pickle.loads(pickle.dumps(kept))) == in_order(kept)
    with pytest.raises(infeed.ConfigError, match="two columns called 'text'"):
        data.rename({"kind": "text"})
    with pytest.raises(infeed.ConfigError, match="wants the column 'label'"):
        data.filter("label", minimum=0)
    with pytest.raises(infeed.ConfigError, match="needs a minimum"):
        data.filter("kind")


def test_a_filter_comes_before_a_split(large_files):
    sparse = corpora.stream(large_files).filter("number", one_of=range(0, 64_000, 100))
    rest, part = sparse.split(40)
    assert [int(n) for n in part["number"]] == list(range(0, 4000, 100))
    assert in_order(rest) == list(range(4000, 64_000, 100))
    assert set(np.ravel(take(loader(rest), 30))) == set(range(4000, 64_000, 100))


def test_a_filter_that_nothing_passes_is_an_error(small_files):
    nothing = corpora.stream(small_files).filter("number", minimum=10**6)
    for options in ({}, {"lanes": 2}, {"shuffle": False}):
        with pytest.raises(infeed.DataError, match=r"no records. Check its filter\(\)"):
            next(iter(loader(nothing, **options)))


def test_an_objects_columns_are_renamed_and_filtered():
    data = infeed.open([{"a": n, "b": -n} for n in range(9)]).rename({"a": "b", "b": "number"})
    assert data.filter("b", minimum=7)[1] == {"b": 8, "number": -8}
    assert in_order(data.filter("number", minimum=-2)) == [0, -1, -2]


def test_a_folder_of_images_streams_with_every_field(small_photos):
    fields = {
        "image": infeed.Image("image", [T.RandomResizedCrop(32), T.RandomHorizontalFlip()]),
        "label": infeed.Label(),
    }
    data = infeed.stream(small_photos)
    assert data.classes == infeed.open(small_photos).classes
    assert digests(loader(data, fields, shuffle=False)) == digests(
        loader(infeed.open(small_photos), fields, shuffle=False)
    )
    options = {"fields": fields, "mix": T.MixUp(1.0), "lanes": 8, "global_batch_size": 24}
    whole = digests(itertools.islice(loader(data, **options), 6))
    parts = [digests(itertools.islice(rank, 6)) for rank in on_ranks(data, 8, **options)]
    assert [[row for part in step for row in part] for step in zip(*parts, strict=True)] == whole


def test_what_needs_numbered_records_is_refused(small_files):
    for options, message in [
        ({"fields": infeed.Index()}, r"no Index\(\)"),
        ({"weights": "balanced"}, "weights is for a data set"),
        ({"repeats": 2}, "repeats is for a data set"),
        ({"lanes": 5}, "must divide the global batch of 48"),
    ]:
        with pytest.raises(infeed.ConfigError, match=message):
            loader(small_files, **options)
    with pytest.raises(TypeError):
        len(infeed.stream(small_files))
    with pytest.raises(infeed.ConfigError, match=r"use infeed\.open"):
        infeed.stream({"a": [1]})


def test_few_and_sorted_shards_are_warned_of(tmp_path, warned, large_files):
    text = "x" * 4000
    for file in range(4):
        lines = "".join(f'{{"label": {file}, "text": "{text}"}}\n' * 12_000)
        content = corpora.pyarrow.compress(lines.encode(), "zstd", asbytes=True)
        skipped = b"\x50\x2a\x4d\x18" + (12 << 20).to_bytes(4, "little") + bytes(12 << 20)
        (tmp_path / f"{file}.jsonl.zst").write_bytes(content + skipped)  # A usual size for that.
    take(loader(large_files, infeed.Label()), 100)
    assert not warned.messages
    take(loader(str(tmp_path), infeed.Label()), 100)
    few, in_order = warned.messages
    assert "too few shards to shuffle well: it can be entered at only 4 places" in few
    assert "is sorted by 'label'" in in_order


def test_ranks_that_share_lanes_are_told_what_that_costs(large_files, caplog):
    take(loader(large_files, rank=0, world_size=12), 2)
    assert "each byte is read about 2.0 times. Pass lanes=12" in caplog.text


def test_a_fork_or_a_pickle_goes_on_with_the_same_batches(tmp_path):
    code = """
        import corpora, pickle
        loader = corpora.loader(sys.argv[1], lanes=4)
        corpora.take(loader, 3)
        copy = pickle.loads(pickle.dumps(loader))
        if os.fork() == 0:
            tell(corpora.take(loader, 200))
            sys.exit()
        os.wait()
        tell(corpora.take(copy, 200))
        tell(corpora.take(loader, 200))
    """
    for kind in ("jsonl", "parquet"):
        source = corpora.write(tmp_path, [200] * 16, kind)
        assert run(code, source) == [take(loader(source, lanes=4), 203)[3:]] * 3


def test_memory_stays_flat(large_files):
    code = """
        import corpora, logging
        logging.disable()  # The loop is always starving.
        steps = iter(corpora.loader(sys.argv[1]))
        for count in (1500, 15000):
            sum(1 for _ in itertools.islice(steps, count))
            tell(status_mebibytes("VmHWM"))
    """
    early, late = run(code, large_files)
    assert late < min(1.5 * early, 2048)


ORDERS = {"jsonl": "d2479c196528", "csv": "bb83c1a0cc29", "tar": "71c9bd7fc483"}
ORDERS |= dict.fromkeys(["jsonl.gz", "parquet", "arrow"], "bb9bab7c4491")


@pytest.mark.parametrize("kind", ["jsonl", "jsonl.gz", "csv", "tar", "parquet", "arrow"])
def test_the_order_never_changes(tmp_path, kind):
    """States resume by it. Runs are cut by bytes, so this leaves out other writers' sizes."""
    counts = [9000, 5000] * 2 if kind in ("jsonl", "csv", "tar") else [2100] * 2
    source = corpora.write(tmp_path, counts, kind, size=2000 if len(counts) > 2 else 50)
    batches = take(loader(source, lanes=2 if len(counts) > 2 else 1), 900)
    assert hashlib.sha1(str(batches).encode()).hexdigest()[:12] == ORDERS[kind]


def test_the_guides_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("web", "code"):
        corpora.write(Path(name), [900] * 4, "jsonl.zst")
    assert run_example("streams.md", "Stream a corpus")["batch"]["label"].shape == (64,)
    assert len(run_example("streams.md", "Hold out, rename and filter")["valid"]) == 1000
    assert run_example("streams.md", "Blend")["loader"].stats().parts[1]["rows"] == 1280


def test_each_iterator_goes_on_after_a_single_batch_too(small_files):
    one = loader(small_files)
    assert [next(iter(one)).tolist() for _ in range(3)] == take(loader(small_files), 3)


@pytest.mark.parametrize("held_out", [200, 215])
def test_what_is_split_off_does_not_shorten_a_lane_in_silence(small_files, warned, held_out):
    rest, _ = corpora.stream(small_files).split(held_out)
    numbers = np.ravel(take(loader(rest, lanes=4), 90)).tolist()
    assert (len(set(numbers)) == len(numbers), "may come twice" in warned.text) == (True, False)
    take(loader(rest, lanes=24), 1)
    assert "may come twice" in warned.text


def test_parts_that_are_split_off_refuse_each_others_states(small_files):
    rest, first = corpora.stream(small_files).split(50)
    with pytest.raises(infeed.ConfigError, match="fingerprint"):
        loader(rest.split(50)[1]).load_state_dict(loader(first).state_dict())


def test_a_filter_that_rejects_the_first_records_finds_the_shapes_further_on(tmp_path):
    for size in (1, 2):
        (tmp_path / f"{size}.jsonl").write_text(f'{{"size": {size}, "v": {[7] * size}}}\n' * 400)
    kept = infeed.stream(tmp_path).filter("size", minimum=2)
    assert take(loader(kept, infeed.Array("v"), batch_size=1), 1) == [[[7, 7]]]


def test_a_loader_works_again_after_ctrl_c_in_a_long_recount(small_files):
    code = """
        import corpora
        loader = corpora.loader(sys.argv[1], lanes=4)
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            loader.batch(10**9)
        except KeyboardInterrupt:
            tell(corpora.take(loader, 2))
    """
    assert run(code, small_files) == [take(loader(small_files, lanes=4), 2)]
