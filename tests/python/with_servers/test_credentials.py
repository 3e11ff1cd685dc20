"""Signatures are checked by the clouds' own libraries. Their token servers are stand-ins."""

import datetime
import json
import logging
import threading
import time
import urllib.parse

import pytest
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from google.auth import jwt
from relay import Relay

import infeed
from support import command, make_loader, written

KEYS = {"AccessKeyId": "user", "SecretAccessKey": "SECRET/+"}
TEMPORARY = KEYS | {"Token": "SECRET=token", "Expiration": "2099-01-01T00:00:00Z"}
ODD = """a b'c"d#e&f+g=h;é~"""


def is_signed(request, region):
    told = request.headers.get("Authorization", "")
    names = told.partition("SignedHeaders=")[2].partition(",")[0].split(";")
    copy = AWSRequest(request.command, f"http://{request.headers['Host']}{request.path}")
    for name in filter(None, names):
        copy.headers[name] = request.headers[name]
    copy.context["timestamp"] = request.headers.get("X-Amz-Date", "")
    signer = S3SigV4Auth(Credentials(*KEYS.values()), "s3", region)
    signature = signer.signature(signer.string_to_sign(copy, signer.canonical_request(copy)), copy)
    return told.endswith(signature) and {
        n.lower() for n in request.headers if n.lower().startswith("x-amz")
    } <= set(names)


@pytest.fixture
def strict_s3(s3, monkeypatch):
    """A bucket in eu-west-1 that checks signatures, with none of the user's keys set."""

    def check(request):
        if is_signed(request, "eu-west-1"):
            request.pass_on()
        elif is_signed(request, "us-east-1"):
            request.answer(400, headers={"x-amz-bucket-region": "eu-west-1"})
        else:
            request.answer(403, f"<Error><Code>AccessDenied</Code>{request.headers}</Error>")

    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    with Relay(s3.endpoint, check) as relay:
        monkeypatch.setenv("AWS_ENDPOINT_URL_S3", relay.url)
        yield relay


def fake_aws(request):
    form = urllib.parse.parse_qs(request.body.decode())
    if form.get("WebIdentityToken") == ["proof"] and form["RoleArn"][0].endswith(":role/x"):
        parts = "".join(f"<{k}>{v}</{k}>" for k, v in TEMPORARY.items()).replace(
            "Token>", "SessionToken>"
        )
        result = "AssumeRoleWithWebIdentityResult"
        request.answer(200, f"<R><{result}><Credentials>{parts}</Credentials></{result}></R>")
    elif (request.command, request.path) == ("PUT", "/latest/api/token"):
        request.answer(200, "proof")
    elif "proof" not in map(request.headers.get, ("Authorization", "X-aws-ec2-metadata-token")):
        request.answer(401)
    else:
        request.answer(200, "role" if request.path.endswith("/") else json.dumps(TEMPORARY))


@pytest.mark.parametrize(
    "way", ["variables", "file", "process", "sso", "web identity", "container", "instance"]
)
def test_aws_credentials_are_found_and_sign_correctly(
    way, s3, strict_s3, files, tmp_path, monkeypatch
):
    answer = written(
        tmp_path / "the answer", json.dumps(TEMPORARY).replace("Token", "SessionToken")
    )
    written(tmp_path / "aws", f"#!/bin/sh\n[ $2 = export-credentials ] && cat '{answer}'").chmod(
        0o755
    )
    profiles = f"""
        [default]\naws_access_key_id = other\naws_secret_access_key = other
        [file]\r\naws_access_key_id=user\r\naws_secret_access_key = SECRET/+\r
        [profile process]\ncredential_process = cat "{answer}"
        [profile sso]\nsso_session = work
    """
    in_file = {"AWS_CONFIG_FILE": written(tmp_path / "config", profiles), "AWS_PROFILE": way}
    proof = written(tmp_path / "proof", "proof\n")
    with Relay(treat=fake_aws) as cloud:
        variables = {
            "variables": {"AWS_ACCESS_KEY_ID": "user", "AWS_SECRET_ACCESS_KEY": "SECRET/+"},
            "web identity": {
                "AWS_WEB_IDENTITY_TOKEN_FILE": proof,
                "AWS_ROLE_ARN": "arn:role/x",
                "AWS_ENDPOINT_URL_STS": cloud.url,
            },
            "container": {
                "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{cloud.url}/v1",
                "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": proof,
            },
            "instance": {
                "AWS_EC2_METADATA_SERVICE_ENDPOINT": cloud.url,
                "AWS_EC2_METADATA_DISABLED": "false",
            },
        }.get(way, in_file)
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))
        monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
        s3.put(f"signed/{ODD}/{ODD}.tar", (files / "shard-0.tar").read_bytes())
        for name in ("*", f"{ODD}.tar"):
            assert (
                len(infeed.open(f"s3://data/signed/{ODD}/{name}", index_dir=f"s3://data/{way}"))
                == 24
            )
    tokens = {request.headers.get("x-amz-security-token") for request in strict_s3.seen}
    assert tokens == {None if way in ("variables", "file") else TEMPORARY["Token"]}
    assert sum(request.command == "PUT" for request in strict_s3.seen) == 1


def test_aws_credentials_are_renewed_before_they_expire(strict_s3, monkeypatch):
    def briefly(request):
        end = datetime.datetime.now(
            datetime.timezone(datetime.timedelta(hours=2))
        ) + datetime.timedelta(seconds=3)
        request.answer(
            200, json.dumps(KEYS | {"Token": str(len(cloud.seen)), "Expiration": end.isoformat()})
        )

    with Relay(treat=briefly) as cloud:
        monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", cloud.url)
        data = infeed.open("s3://data/shard-0.tar")
        before = len(cloud.seen)
        time.sleep(2)
        while (token := int(strict_s3.seen[-1].headers["x-amz-security-token"])) == before:
            data[9]  # The old ones serve until the new ones are there.
    assert token == before + 1


def test_credentials_that_cannot_be_renewed_are_asked_for_once(strict_s3, monkeypatch):
    end = datetime.datetime.now(datetime.timezone.utc) + datetime.timedelta(seconds=3)
    answer = json.dumps(KEYS | {"Expiration": end.isoformat()})
    with Relay(treat=lambda request: request.answer(200, answer)) as cloud:
        monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", cloud.url)
        loader = make_loader("s3://data/shard-0.tar")
        cloud.treat, cloud.seen = lambda request: request.answer(403), []
        time.sleep(3)
        with pytest.raises(infeed.StorageError, match=r"no credentials can be had .* container"):
            next(iter(loader))
        assert len(cloud.seen) == 1


def test_a_public_bucket_needs_none_and_a_private_one_says_so(s3, files, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    s3.put("public.tar", (files / "shard-0.tar").read_bytes(), ACL="public-read")
    assert len(infeed.open("s3://data/public.tar")) == 24
    with pytest.raises(infeed.StorageError, match=r"access is denied .* No credentials were found"):
        infeed.open("s3://data/shard-0.tar")


@pytest.mark.parametrize(
    "way", ["service_account", "authorized_user", "external_account", "machine"]
)
def test_google_credentials_are_found(way, gcs, tmp_path, monkeypatch):
    key = rsa.generate_private_key(65537, 2048)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    public = key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo)

    def google(request):
        form = {k: v[0] for k, v in urllib.parse.parse_qs(request.body.decode()).items()}
        if "/storage/" in request.path:
            return (
                request.pass_on()
                if request.headers["Authorization"] == "Bearer good"
                else request.answer(401)
            )
        time.sleep(1.5 * (way == "machine"))  # As in a new pod.
        if way == "service_account":
            claims = jwt.decode(form["assertion"], public, audience=f"{cloud.url}/token")
            assert (claims["iss"], "devstorage" in claims["scope"]) == ("robot@example.test", True)
        else:
            assert (
                form.get("refresh_token") == "1//a+b"
                or request.headers["Metadata-Flavor"] == "Google"
            )
        request.answer(
            200, '{"access_token": "good", "expires_in": 3599}', {"Metadata-Flavor": "Google"}
        )

    with Relay(gcs.endpoint, google) as cloud:
        monkeypatch.delenv("STORAGE_EMULATOR_HOST")
        monkeypatch.setenv("CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE", f"{cloud.url}/storage/v1/")
        with pytest.raises(infeed.StorageError, match="gcloud auth application-default login"):
            infeed.open("gs://data/shard-0.tar")
        file = {"type": way, "token_uri": f"{cloud.url}/token", "refresh_token": "1//a+b"}
        file |= {"client_email": "robot@example.test", "private_key": private.decode()}
        path = written(tmp_path / "application_default_credentials.json", json.dumps(file))
        written(tmp_path / "gcloud", "#!/bin/sh\necho good").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
        variables = {
            "authorized_user": {"CLOUDSDK_CONFIG": tmp_path},
            "machine": {
                "GCE_METADATA_HOST": cloud.url.removeprefix("http://"),
                "NO_GCE_CHECK": "false",
            },
        }.get(way, {"GOOGLE_APPLICATION_CREDENTIALS": path})
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))
        assert len(infeed.open("gs://data/shard-0.tar")) == 24


def test_no_secret_reaches_an_error_a_log_a_state_or_a_file(
    web, strict_s3, tmp_path, monkeypatch, caplog
):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "user")
    monkeypatch.setenv("AWS_SESSION_TOKEN", "SECRET")
    top, said = web.url.replace("//", "//user:SECRET@"), []
    web.put("bad.tar", b"no archive" * 100)
    sources = [
        "s3://data/shard-0.tar",
        "http://user:SECRET/x@host/a.tar",
        "s3://user:SECRET@data/a",
    ]
    sources += [
        f"{top}/{name}?signature=SECRET" for name in ("gone.tar", "bad.tar", "*.tar", "{2..1}")
    ]
    sources += [f"{before}{top}/shard-0.tar?sig=SECRET" for before in (" ", "pipe:curl ")]
    for source in sources:
        with pytest.raises(infeed.Error) as raised:
            infeed.open(source)
        said += [raised.value, command("inspect", source).stderr]

    data = infeed.open(
        f"{top}/shard-0.tar?signature=SECRET", stage_dir=tmp_path, index_dir=tmp_path
    )
    loader = make_loader(data, stage_dir=tmp_path)
    assert len(list(loader)) == 1
    assert all(entry["uri"].endswith("?signature=SECRET") for entry in web.requests()[-20:])
    with pytest.raises(infeed.DataError) as raised:
        make_loader(data, infeed.Label("image")).batch(0)
    said += [raised.value, data, loader.state_dict(), loader.stats(), caplog.text]
    said += [(path, path.read_bytes()) for path in tmp_path.iterdir()]
    assert [text for text in map(str, said) if "SECRET" in text] == []


def test_no_secret_follows_a_redirect(web, s3, monkeypatch):
    def redirect(request):
        request.answer(307, headers={"Location": f"{other.url}/shard-0.tar"})

    with Relay(web.url, host="127.0.0.2") as other, Relay(treat=redirect) as first:
        assert len(infeed.open(first.url.replace("//", "//user:SECRET@") + "/a.tar?SECRET")) == 24
        assert all(request.headers["Authorization"] for request in first.seen)
        for request in other.seen:
            assert "SECRET" not in request.path + str(request.headers)
            assert "Authorization" not in request.headers
        other.seen.clear()
        monkeypatch.setenv("AWS_ENDPOINT_URL", first.url)
        with pytest.raises(infeed.StorageError, match="credentials never follow"):
            infeed.open("s3://data/shard-0.tar")
        assert other.seen == []


def test_the_region_is_taken_from_an_errors_body(strict_s3, monkeypatch):
    check = strict_s3.treat

    def without_the_header(request):
        if not is_signed(request, "us-east-1"):
            return check(request)
        code = "<Code>AuthorizationHeaderMalformed</Code>"
        request.answer(400, f"<Error>{code}<Region>eu-west-1</Region></Error>")

    strict_s3.treat = without_the_header
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "user")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "SECRET/+")
    assert len(infeed.open("s3://data/shard-0.tar")) == 24


def test_botocore_asks_an_instance_that_has_only_imdsv1(strict_s3, monkeypatch):
    def instance(request):
        if request.command == "PUT":
            return request.answer(405)
        request.answer(200, "role" if request.path.endswith("/") else json.dumps(TEMPORARY))

    with Relay(treat=instance) as cloud:
        monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", cloud.url)
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "false")
        assert len(infeed.open("s3://data/shard-0.tar")) == 24
        assert command("inspect", "s3://data/shard-0.tar").returncode == 0
    assert strict_s3.seen[-1].headers["x-amz-security-token"] == TEMPORARY["Token"]


@pytest.fixture
def no_cloud_commands(tmp_path, monkeypatch):
    for name in ("aws", "gcloud"):
        written(tmp_path / name, "#!/bin/sh\nexit 127").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")


@pytest.mark.usefixtures("no_cloud_commands")
def test_botocore_assumes_a_role_where_there_is_no_aws_command(strict_s3, tmp_path, monkeypatch):
    config = "[default]\nrole_arn = arn:aws:iam::123456789012:role/x\nweb_identity_token_file = {}"
    config = config.format(written(tmp_path / "proof", "proof"))
    monkeypatch.setenv("AWS_CONFIG_FILE", str(written(tmp_path / "config", config)))
    with Relay(treat=fake_aws) as cloud:
        monkeypatch.setenv("AWS_ENDPOINT_URL_STS", cloud.url)
        assert len(infeed.open("s3://data/shard-0.tar")) == 24
        written(tmp_path / "proof", "SECRET")
        with pytest.raises(infeed.StorageError, match="from botocore") as raised:
            infeed.open("s3://data/shard-0.tar")
    assert "SECRET" not in str(raised.value)


@pytest.mark.usefixtures("no_cloud_commands")
def test_google_auth_federates_where_there_is_no_gcloud(gcs, tmp_path, monkeypatch):
    def google(request):
        if b"subject_token=proof" in request.body:
            request.answer(200, '{"access_token": "good", "expires_in": 3599}')
        elif request.headers["Authorization"] == "Bearer good":
            request.pass_on()
        else:
            request.answer(401)

    with Relay(gcs.endpoint, google) as cloud:
        file = {
            "type": "external_account",
            "audience": "//iam/pool",
            "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
            "token_url": f"{cloud.url}/token",
            "credential_source": {"file": str(written(tmp_path / "proof", "proof"))},
        }
        path = written(tmp_path / "federation.json", json.dumps(file))
        monkeypatch.delenv("STORAGE_EMULATOR_HOST")
        monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(path))
        monkeypatch.setenv("CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE", f"{cloud.url}/storage/v1/")
        assert len(infeed.open("gs://data/shard-0.tar")) == 24


def test_a_renewal_that_hangs_holds_up_neither_batches_nor_close(strict_s3, monkeypatch):
    end = datetime.datetime.now(datetime.timezone.utc) + datetime.timedelta(seconds=10)
    answer, asked = json.dumps(KEYS | {"Expiration": end.isoformat()}), threading.Event()
    monkeypatch.setenv("INFEED_STALL_SECONDS", "9999")
    with Relay(treat=lambda request: request.answer(200, answer)) as cloud:
        monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", cloud.url)
        data = infeed.open("s3://data/shard-0.tar")
        with make_loader(data, batch_size=1, stage=False) as loader:
            cloud.treat = lambda request: (asked.set(), request.stall())
            while not asked.wait(0.1):
                data[9]  # Half way to their end, a request starts the renewal.
            before = len(strict_s3.seen)
            assert next(iter(loader))["valid"].all()
            assert len(strict_s3.seen) > before
