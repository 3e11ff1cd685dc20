"""Buckets and web servers give what the same files give on a disk."""

import collections
import gzip
import itertools
import json
import multiprocessing.pool
import os
import pickle
import tarfile
import threading
import time

import pandas
import pytest
from relay import Relay

import infeed
import infeed._launch.ranks
import servers
from support import (
    FIELDS,
    command,
    digests,
    expected_digests,
    make_loader,
    records,
    run,
    whole,
    written,
)

SHARDS = "shard-{0..7}.tar"
ODD = """a b'c"d#e&f+g=h;é,%zz"""


def same_batches(source, local, steps=3, **options):
    loader = make_loader(source, **options)
    assert loader.state_dict() == make_loader(local).state_dict()
    assert digests(itertools.islice(loader.repeat(), steps)) == expected_digests(
        local, range(steps)
    )


def test_tar_shards(server, files):
    same_batches(f"{server.url}/{SHARDS}", files / SHARDS, steps=9)


@pytest.mark.parametrize(
    "pattern", ["photos", "photos/", "photos/*/*.jpg", "**/*.jpg", "sh*-[0-7].t?r"]
)
def test_folders_and_globs(bucket, files, pattern):
    prefix = "photos/" * pattern.startswith("**")
    same_batches(f"{bucket.url}/{prefix}{pattern}", files / f"{prefix}{pattern}")


@pytest.fixture(scope="module")
def formats(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    table = pandas.DataFrame(
        {"text": [f"line {n}, {'é' * n}" for n in range(300)], "n": range(300)}
    )
    table.to_csv(folder / "t.csv", index=False)
    table.to_csv(folder / "t.tsv.gz", sep="\t", index=False)
    table.to_csv(folder / "wide.csv", index=False, encoding="utf-16")
    table.to_json(folder / "t.jsonl", orient="records", lines=True)
    table.to_parquet(folder / "t.parquet", row_group_size=50)
    (folder / "t.txt").write_text("".join(f"{n:0100}\n" for n in range(60_000)))
    code = """
        import tensorflow as tf
        with tf.io.TFRecordWriter(sys.argv[1]) as writer:
            for n in range(40):
                feature = {"n": {"int64_list": {"value": [n] * 100}}}
                writer.write(tf.train.Example(features={"feature": feature}).SerializeToString())
    """
    run(code, folder / "t.tfrecord", env={"TF_CPP_MIN_LOG_LEVEL": 3, "TF_ENABLE_ONEDNN_OPTS": 0})
    (folder / "t.tfrecord.gz").write_bytes(gzip.compress((folder / "t.tfrecord").read_bytes()))
    return folder


def test_every_other_format(server, formats):
    server.fill(formats, "formats/")
    for path in formats.iterdir():
        remote, local = infeed.open(f"{server.url}/formats/{path.name}"), infeed.open(path)
        assert remote.columns == local.columns
        for column in local.columns:
            assert str(remote[column]) == str(local[column]), path.name
    told = command("inspect", f"{server.url}/formats/t.parquet", "--json")
    assert json.loads(told.stdout)["records"] == 300


def test_names_of_files_under_a_root_in_a_bucket(bucket, files):
    names = [f"./{path.relative_to(files / 'photos')}" for path in sorted(files.glob("photos/*/*"))]
    remote, local = (
        whole({"image": names[::8]}, infeed.Image(root=f"{top}/photos"))
        for top in (bucket.url, files)
    )
    assert (remote == local).all()
    with pytest.raises(infeed.DataError, match=r"record 1: there is no file .*photos/gone\.jpg"):
        whole({"image": [names[0], "gone.jpg"]}, infeed.Image(root=f"{bucket.url}/photos"))


def test_odd_names_stay_intact(server, files):
    server.put(f"odd/{ODD}/{ODD}.tar", (files / "shard-0.tar").read_bytes())
    expected = records(infeed.open(files / "shard-0.tar"))[:2]
    patterns = [f"{ODD}/{ODD}.tar", *([] if "http" in server.url else [f"{ODD}/*.tar", "*/*"])]
    for pattern in patterns:
        assert records(infeed.open(f"{server.url}/odd/{pattern}").select([0, 1])) == expected


def test_a_listing_of_cloud_storage_comes_in_pages(gcs, files, monkeypatch):
    def in_pages(request):  # The emulator gives all at once.
        if "/o?" not in request.path:
            return request.pass_on()
        listing = json.loads(request.upstream()[1])
        page = int((request.path + "&pageToken=0").partition("pageToken=")[2].split("&")[0])
        parts = {key: listing[key][5 * page :][:5] for key in ("items", "prefixes")}
        more = {"nextPageToken": str(page + 1)} if any(parts.values()) else {}
        request.answer(200, json.dumps(parts | more))

    with Relay(gcs.endpoint, in_pages) as relay:
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", relay.url)
        same_batches("gs://data/photos", files / "photos", steps=1)
        assert any("pageToken=2" in request.path for request in relay.seen)


def test_a_rank_downloads_its_own_records_once_and_ahead_of_need(web, tmp_path):
    data = infeed.open(f"{web.url}/{SHARDS}")
    loader = make_loader(data, rank=1, world_size=4, lanes=4)
    web.requests()
    own = set(next(steps := loader.repeat())["index"].tolist())
    time.sleep(0.5)
    assert len(web.requests()) == 48
    own.update(*(batch["index"].tolist() for batch in itertools.islice(steps, 30)))
    assert (len(own), web.requests()) == (48, [])


def test_reads_of_every_kind_overlap(web):
    """Each request waits for three more, so reading one at a time would fail."""
    company = threading.Barrier(4)

    def together(request):
        if armed:
            company.wait(10)
        request.pass_on()

    armed = False
    with Relay(web.url, together) as relay:
        data = infeed.open(f"{relay.url}/{SHARDS}")
        applied = infeed.Apply(lambda record, _: int(record["label"]), "label")
        loaders = [make_loader(data, fields, threads=1) for fields in (FIELDS, applied)]
        armed = True
        assert len(data["label"]) == 192
        assert [len(loader.batch(0)) for loader in loaders] == [4, 24]
        assert not company.broken


def test_a_stage_dir_spares_the_next_job_every_download(web, tmp_path):
    def job():
        data = infeed.open(f"{web.url}/{SHARDS}", stage_dir=tmp_path)
        with make_loader(data, {"image": FIELDS["image"]}, stage_dir=tmp_path) as loader:
            web.requests()
            return digests(loader), len(web.requests())

    first, second = job(), job()
    assert (first[1], second) == (192, (first[0], 0))


@pytest.mark.parametrize("place", ["s3", "gcs", "folder"])
def test_hosts_split_the_indexing_and_later_jobs_do_none(web, tmp_path, place, request):
    index = tmp_path if place == "folder" else f"{request.getfixturevalue(place).url}/{ODD}/index"
    code = """
        os.environ.update(GROUP_RANK=sys.argv[3], GROUP_WORLD_SIZE="4")
        url = sys.argv[1].replace("//", f"//host{sys.argv[3]}:@")
        data = infeed.open(url, index_dir=sys.argv[2])
        tell(data["__key__"])
    """
    expected = infeed.open(web.root / SHARDS)["__key__"]
    web.requests()
    with multiprocessing.pool.ThreadPool(4) as pool:
        told = pool.map(lambda host: run(code, f"{web.url}/{SHARDS}", index, host), range(4))
    assert told == [[expected]] * 4
    read = collections.defaultdict(set)
    for entry in web.requests():
        if entry["range"] != "bytes=0-4095":
            read[entry["who"]].add(entry["uri"])
    assert sorted(map(sorted, read.values())) == [
        [f"/shard-{host}.tar", f"/shard-{host + 4}.tar"] for host in range(4)
    ]
    assert infeed.open(f"{web.url}/{SHARDS}", index_dir=index)["__key__"] == expected
    assert {entry["range"] for entry in web.requests()} == {"bytes=0-4095"}


def test_an_index_that_is_damaged_stale_or_cannot_be_saved_is_built(web, files, tmp_path):
    url = f"{web.url}/changing.tar"
    for shard, damage in [(0, None), (0, slice(-1)), (0, slice(9)), (1, None)]:
        if damage is None:
            web.put(
                "changing.tar", (files / f"shard-{shard}.tar").read_bytes() + bytes(512 * shard)
            )
        for path in tmp_path.iterdir():
            path.write_bytes(path.read_bytes()[damage or slice(None)])
        assert infeed.open(url, index_dir=tmp_path)[0]["__key__"] == str(shard)
    with pytest.warns(UserWarning, match=r"index cannot be saved in http.*/here \(HTTP 405\)"):
        assert len(infeed.open(f"{web.url}/{SHARDS}", index_dir=f"{web.url}/here?SECRET")) == 192
    assert (
        sum(entry["method"] == "PUT" for entry in web.requests()) <= infeed._native.usable_cores()
    )


def test_a_host_builds_the_share_of_hosts_that_never_come(web, tmp_path, monkeypatch):
    monkeypatch.setenv("GROUP_RANK", "1")
    monkeypatch.setenv("GROUP_WORLD_SIZE", "3")
    assert len(infeed.open(f"{web.url}/{SHARDS}", index_dir=tmp_path)) == 192
    assert len(list(tmp_path.iterdir())) == 8


def test_a_loader_goes_on_in_a_fork_and_from_a_pickle(web, files):
    loader = make_loader(f"{web.url}/{SHARDS}", stage=False)
    next(iter(loader))
    expected = expected_digests(files / SHARDS, [5])
    assert infeed._launch.ranks.run(lambda _: digests([loader.batch(5)]), 1) == [expected]
    assert digests([pickle.loads(pickle.dumps(loader)).batch(5)]) == expected


def test_urls_that_differ_only_in_their_queries_are_other_files(web, tmp_path):
    for name in "ab":
        web.put(f"by-query/{name}", name.encode() * 9000 + b"\n")
        os.utime(web.root / "by-query" / name, (0, 0))  # So their ETags are the same too.
    with servers.nginx(f"root {web.root}/by-query; try_files /$arg_id =404;") as server:
        urls = [f"{server.url}/get.txt?id={name}" for name in "ab"]
        assert [text[0] for text in infeed.open(urls)["text"]] == ["a", "b"]
        assert [data["text"][0][0] for data in list(map(infeed.open, urls))] == ["a", "b"]
        with pytest.raises(infeed.ConfigError, match="twice, with different queries"):
            infeed.open([url.replace(".txt", ".jpg") for url in urls])


def test_a_new_signature_keeps_the_index(web, tmp_path):
    for signature in "12":
        infeed.open(f"{web.url}/shard-0.tar?X-Goog-Signature={signature}", index_dir=tmp_path)
    assert len(list(tmp_path.iterdir())) == 1


def test_folders_that_overlap_count_as_on_a_disk(bucket, files):
    remote, local = (infeed.open([f"{top}/photos"] * 2) for top in (bucket.url, files))
    assert len(remote) == len(local) == 192
    for top in (bucket.url, files):
        assert len(infeed.open(f"{top}/photos/**")) == 96


def test_names_from_an_object_or_a_remote_shard(s3, web, files, tmp_path):
    names = [str(path.relative_to(files)) for path in sorted(files.glob("photos/*/*"))[:24]]
    with tarfile.open(tmp_path / "names.tar", "w") as tar:
        for number, name in enumerate(names):
            tar.add(written(tmp_path / "name", name), f"{number}.txt")
    web.fill(tmp_path, "named/")
    expected = whole({"txt": names}, infeed.Image("txt", root=files))
    for source in (
        collections.UserList({"txt": name} for name in names),
        f"{web.url}/named/names.tar",
    ):
        assert (whole(source, infeed.Image("txt", root=s3.url)) == expected).all()


def test_parquet_takes_few_requests(web, formats):
    web.fill(formats, "formats/").requests()
    infeed.open(f"{web.url}/formats/t.parquet")
    assert len(web.requests()) <= 5  # It has 12 column chunks.
