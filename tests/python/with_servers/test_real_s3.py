"""SeaweedFS is a real S3 server, and checks every signature."""

import json
import time

import boto3
import botocore.exceptions
import pytest
from relay import Relay

import infeed
import servers
from support import digests, make_loader, program, written

KEYS = {"AWS_ACCESS_KEY_ID": "seaweed-user", "AWS_SECRET_ACCESS_KEY": "SECRET/+"}
ODD = "a+b c=d&é~%20"


@pytest.fixture(scope="module")
def seaweed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("seaweed")
    keys = dict(zip(("accessKey", "secretKey"), KEYS.values(), strict=True))
    user = {"name": "user", "credentials": [keys], "actions": ["Admin"]}
    config = written(folder / "s3.json", json.dumps({"identities": [user]}))
    server = [program("weed"), "server", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
    server += ["-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-master.peers=none"]
    server += ["-s3", f"-s3.config={config}", "-s3.port=8333", "-s3.domainName=localhost"]
    with servers.serving(server, 8333):  # The network namespace is this run's own.
        client = boto3.client(
            "s3",
            "us-east-1",
            endpoint_url="http://127.0.0.1:8333",
            **{name.lower(): value for name, value in KEYS.items()},
        )
        for _ in range(100):  # It listens before its parts have found each other.
            try:
                client.create_bucket(Bucket="data")
                break
            except botocore.exceptions.ClientError:
                time.sleep(0.2)
        yield client


@pytest.fixture(autouse=True)
def photos_in_bucket(seaweed, small_photos, monkeypatch):
    if "Contents" not in seaweed.list_objects_v2(Bucket="data"):
        for path in small_photos.glob("*/*"):
            key = f"{ODD}/{path.parent.name}/{path.name}"
            seaweed.put_object(Bucket="data", Key=key, Body=path.read_bytes())
    for name, value in (KEYS | {"AWS_ENDPOINT_URL": "http://127.0.0.1:8333"}).items():
        monkeypatch.setenv(name, value)


def test_a_prefix_with_a_plus_is_listed_and_read(small_photos):
    assert digests(make_loader(f"s3://data/{ODD}")) == digests(make_loader(small_photos))


def test_a_listing_goes_on_from_a_token_with_a_plus(seaweed):
    for number in range(1003):
        seaweed.put_object(Bucket="data", Key=f"many/{number}+.jpg", Body=b"x")
    assert len(infeed.open("s3://data/many")) == 1003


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
