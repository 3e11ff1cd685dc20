import pytest

import corpora


@pytest.fixture(scope="session")
def small_files(tmp_path_factory):
    """4,800 records in 96 files."""
    return corpora.write(tmp_path_factory.mktemp("small"), [50] * 96)


@pytest.fixture(scope="session")
def large_files(tmp_path_factory):
    """64,000 records, in 280 MB that are cut into runs."""
    return corpora.write(tmp_path_factory.mktemp("large"), [30_000, 3000, 31_000], size=4000)
