import os

# Before any framework is imported: none may look for a cloud's metadata server or report usage.
os.environ.update(
    JAX_PLATFORMS="cpu",
    PJRT_DEVICE="CPU",
    TPU_SKIP_MDS_QUERY="1",
    NO_GCE_CHECK="true",
    AWS_EC2_METADATA_DISABLED="true",
    HF_HUB_DISABLE_TELEMETRY="1",
    HF_HUB_OFFLINE="1",
    NO_ALBUMENTATIONS_UPDATE="1",
    GLOO_SOCKET_IFNAME="lo",
    MPLBACKEND="agg",
    OMP_NUM_THREADS="1",  # Two suites run at once, and OpenMP's threads would spin for each other.
)

import gc
import shutil
import signal
import subprocess
import warnings
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from PIL import Image

import photos

# A shell's background job ignores Ctrl-C, and so would the programs that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile(
    "long", settings.get_profile("seeded"), derandomize=False, max_examples=1000
)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # Or each collection would go over all the frameworks' objects.


@pytest.fixture(scope="session")
def small_photos(tmp_path_factory):
    """96 small JPEGs in 8 class folders, which no test may change."""
    return photos.make_from_bundled(tmp_path_factory.mktemp("photos"), 96, (80, 60))


@pytest.fixture(scope="session")
def large_photos(tmp_path_factory):
    """200 JPEGs of ImageNet's size, which no test may change."""
    return photos.make_from_bundled(tmp_path_factory.mktemp("photos"), 200)


@pytest.fixture(scope="session")
def slow_storage(tmp_path_factory):
    """The environment of a process in which each JPEG takes 10 ms to open."""
    library = tmp_path_factory.mktemp("slow") / "slow.so"
    source = Path(__file__).parent / "loading" / "slow_storage.c"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
    return {"LD_PRELOAD": library}


@pytest.fixture
def own_photos(small_photos, tmp_path):
    """A copy of the small ones, to change at will."""
    return shutil.copytree(small_photos, tmp_path / "photos")


@pytest.fixture
def example_data(tmp_path, monkeypatch):
    """The files that the examples in the docs open, in the current folder."""
    for name, count in {"train": 40, "valid": 11}.items():
        for number in range(count):
            (folder := tmp_path / "flowers" / name / f"kind{number % 2}").mkdir(
                parents=True, exist_ok=True
            )
            Image.new("RGB", (80, 60), (200 * (number % 2), number, 99)).save(
                folder / f"{number}.jpg"
            )
    (tmp_path / "reviews.csv").write_text("text,label\n" + "a fine film,1\nso dull,0\n" * 20)
    monkeypatch.chdir(tmp_path)


class Warned:
    """The UserWarnings so far, as `caplog` has the log's lines."""

    def __init__(self, caught):
        self._caught, self.clear = caught, caught.clear

    @property
    def messages(self):
        return [str(one.message) for one in self._caught if one.category is UserWarning]

    @property
    def text(self):
        return "\n".join(self.messages)


@pytest.fixture
def warned():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield Warned(caught)
