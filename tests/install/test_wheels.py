"""The wheels in dist/, each in a clean environment. `make test-wheels` builds what this takes."""

import json
import re
import tarfile
import zipfile

import pytest
from installing import EXAMPLE, PYTHONS_OF_WHEEL, ROOT, run, with_wheel

import notices
import servers

WHEELS = sorted(ROOT.glob("dist/*.whl"))
VERSIONS = [version for wheel in WHEELS for version in PYTHONS_OF_WHEEL[wheel.name.split("-")[2]]]
SHOWN = "print(infeed.__file__, batch['image'].shape)"


@pytest.fixture(scope="module")
def programs(home):
    return with_wheel(VERSIONS[-1], home / "newest")


@pytest.mark.parametrize("version", VERSIONS)
def test_the_example_and_the_commands_run(home, version):
    programs = with_wheel(version, home / version)
    last = run(programs / "python", "-c", EXAMPLE + SHOWN, cwd=home).splitlines()[-1]
    assert (last.startswith(str(home)), last.endswith("(64, 224, 224, 3)")) == (True, True)
    assert "later epochs" in run(programs / "infeed", "bench", "flowers/train", cwd=home)
    assert "numpy" in json.loads(run(programs / "infeed", "doctor", "--json", cwd=home))["packages"]


def test_the_selftest_needs_nothing_else(programs, home):
    report = run(programs / "infeed", "selftest", "--quick", cwd=home)
    assert ("1 core" in report, "neither torch nor JAX" in report) == (True, True)


def test_it_runs_on_glibc_2_28(programs, home):
    """Through the loader and the C library of the sysroot, which are AlmaLinux 8's."""
    [libraries] = ROOT.glob("build/wheel/toolchain/*/sysroot/lib64")
    [loader] = libraries.glob("ld-2.28.so")
    # This machine's own libstdc++ needs a newer glibc.
    (home / "libstdc++.so.6").symlink_to(ROOT / "build/wheel/toolchain/lib/libstdc++.so.6")
    path = f"{libraries}:{home}:{(programs / 'python').resolve().parents[1] / 'lib'}"
    code = EXAMPLE + "import os; print(os.confstr('CS_GNU_LIBC_VERSION'))"
    [packages] = programs.parent.glob("lib/*/site-packages")
    python = (programs / "python").resolve()
    printed = run(loader, "--library-path", path, python, "-c", code, cwd=home, PYTHONPATH=packages)
    assert printed.endswith("glibc 2.28\n")


def test_it_needs_only_the_libraries_that_every_linux_has(programs):
    [module] = programs.parent.glob("lib/*/site-packages/infeed/_native*.so")
    found = re.findall(r"(\S+)\.so\S* => (\S+)", run("ldd", module))
    outside = {name for name, path in found if not path.startswith(str(programs.parent))}
    system = {"libc", "libm", "libdl", "libpthread", "librt", "libresolv"}
    assert outside <= system | {"libstdc++", "libgcc_s", "libz"}
    assert len(found) > len(outside)


@pytest.mark.parametrize("wheel", WHEELS, ids=lambda wheel: wheel.name)
def test_all_that_is_bundled_has_its_notices_and_none_the_gpl(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        [listing] = [archive.read(n).decode() for n in names if n.endswith("bundled/README.txt")]
    licences = dict(re.findall(r"^(\S+) \S+: (.*)$", listing, re.MULTILINE))
    assert {"libcurl", "openssl", "libtiff", "libhwy"} <= licences.keys()
    for package in [*licences, "nanobind"]:
        assert [name for name in names if f"/bundled/{package}/" in name and name[-1] != "/"]
    assert not [name for name in names if "jbig" in name]
    assert not list(filter(notices.is_gpl, licences.values()))
    assert (notices.is_gpl("GPL-2.0-or-later"), "manylinux_2_28" in wheel.name) == (True, True)


@pytest.mark.parametrize(
    "place",
    [
        "ssl/certs/ca-certificates.crt",  # Debian and Ubuntu
        "pki/tls/certs/ca-bundle.crt",  # Red Hat
        "pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  # Fedora
        None,
    ],
)
def test_it_finds_the_machines_certificates(programs, tmp_path, place):
    """In a mount namespace, whose /etc has only that file."""
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    subject = "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"
    run("openssl", "req", "-x509", "-nodes", *subject, "-keyout", key, "-out", certificate)
    (etc := tmp_path / "etc").mkdir()
    if place:
        (etc / place).parent.mkdir(parents=True)
        (etc / place).write_bytes(certificate.read_bytes())
    (tmp_path / "a.txt").write_text("one\ntwo\n")
    directives = f"root {tmp_path}; ssl_certificate {certificate}; ssl_certificate_key {key};"
    with servers.nginx(directives, tls=True) as server:
        code = f"""import infeed
try: print(len(infeed.open("{server.url}/a.txt")))
except infeed.StorageError as error: print(error)"""
        shell = "unshare", "-rm", "sh", "-c", 'mount --bind "$0" /etc && exec "$@"', etc
        unset = dict.fromkeys(["SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE", "AWS_CA_BUNDLE"])
        printed = run(*shell, programs / "python", "-c", code, **unset)
    assert printed == "2\n" if place else "is not trusted" in printed


def test_the_sdist_has_all_the_source():
    [sdist] = ROOT.glob("dist/*.tar.gz")
    with tarfile.open(sdist) as archive:
        packed = {name.partition("/")[2] for name in archive.getnames()}
    assert set(run("git", "ls-files").split()) <= packed
    assert not [name for name in packed if name.startswith((".venv", "build/"))]
