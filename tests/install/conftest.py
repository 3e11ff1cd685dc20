import pytest

import photos


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    """A folder outside the checkout, with the README's data set."""
    folder = tmp_path_factory.mktemp("home")
    photos.make_from_bundled(folder / "flowers" / "train", 128, (160, 120))
    return folder
