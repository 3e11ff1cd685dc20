"""SeaweedFS is a real S3 server, and checks every signature."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from relay import Relay

import infeed
import servers
from support import digests, make_loader, written

ODD = "a+b c=d&é~%20"


@pytest.fixture(scope="module")
def seaweed(tmp_path_factory):
    with servers.seaweed(tmp_path_factory.mktemp("seaweed")) as client:
        yield client


@pytest.fixture(autouse=True)
def photos_in_bucket(seaweed, small_photos, monkeypatch):
    if "Contents" not in seaweed.list_objects_v2(Bucket="data"):
        for path in small_photos.glob("*/*"):
            key = f"{ODD}/{path.parent.name}/{path.name}"
            seaweed.put_object(Bucket="data", Key=key, Body=path.read_bytes())
    for name, value in servers.SEAWEED.items():
        monkeypatch.setenv(name, value)


def test_a_prefix_with_a_plus_is_listed_and_read(small_photos):
    assert digests(make_loader(f"s3://data/{ODD}")) == digests(make_loader(small_photos))


def test_a_listing_goes_on_from_a_token_with_a_plus(seaweed):
    for number in range(1003):
        seaweed.put_object(Bucket="data", Key=f"many/{number}+.jpg", Body=b"x")
    assert len(infeed.open("s3://data/many")) == 1003


def test_a_long_listing_is_split_and_streamed(seaweed):
    kinds = "a" * 2300 + "é" * 300
    names = sorted(f"long/{kind}-{n * 7919 % 10_000}.txt" for n, kind in enumerate(kinds))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda key: seaweed.put_object(Bucket="data", Key=key, Body=key), names))
    with Relay("127.0.0.1:8333") as relay, pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", relay.url)
        data = infeed.stream("s3://data/long/*.txt")
        assert any("start-after=" in request.path for request in relay.seen)
    assert sorted(infeed.stream("s3://data/long").split(2600)[1]["text"]) == names
    assert data.columns == ["text"]


def test_an_index_is_written(seaweed, files):
    seaweed.put_object(Bucket="data", Key="a.tar", Body=(files / "shard-0.tar").read_bytes())
    assert len(infeed.open("s3://data/a.tar", index_dir="s3://data/index+")) == 24
    assert seaweed.list_objects_v2(Bucket="data", Prefix="index+/")["KeyCount"] == 1


def test_a_wrong_key_is_refused(monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "other")
    with pytest.raises(infeed.StorageError, match=r"wrong or have expired .*SignatureDoesNotMatch"):
        infeed.open(f"s3://data/{ODD}")


def test_a_profile_gives_the_endpoint_and_the_style_of_address(tmp_path, monkeypatch):
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    with Relay("127.0.0.1:8333") as relay:
        config = f"""
[default]
services = local
s3 =
    addressing_style = virtual
region = eu-west-1

[services local]
dynamodb =
    endpoint_url = http://127.0.0.1:1
s3 =
    # libcurl takes any name under localhost for loopback.
    endpoint_url = http://localhost:{relay.server_port}
sts =
    endpoint_url = http://127.0.0.1:1
"""
        monkeypatch.setenv("AWS_CONFIG_FILE", str(written(tmp_path / "config", config)))
        assert len(infeed.open(f"s3://data/{ODD}")) == 96
    assert {request.headers["Host"] for request in relay.seen} == {
        f"data.localhost:{relay.server_port}"
    }
    assert "/eu-west-1/s3/" in relay.seen[0].headers["Authorization"]
    written(tmp_path / "config", "[default]\nservices = gone\n")
    with pytest.raises(infeed.ConfigError, match=r"has no \[services gone\]"):
        infeed.open("s3://data/a.tar")
