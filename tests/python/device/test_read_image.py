import numpy as np
import pytest
import torch
from PIL import Image
from torchvision.transforms import v2

import infeed
from infeed import transforms as T
from likeness import MOMENTS, assert_close
from support import files_in, load_one, run

CROP = [T.RandomResizedCrop(24)]


def test_it_gives_what_the_chains_own_library_would(small_photos):
    path = files_in(small_photos)[0]
    chain = v2.Compose(
        [v2.Resize(30), v2.ToImage(), v2.ToDtype(torch.float32, True), v2.Normalize(*MOMENTS)]
    )
    for source in (path, str(path), path.read_bytes(), path):
        tensor = infeed.read_image(source, chain)
        assert_close(tensor.numpy().transpose(1, 2, 0), chain(Image.open(path)))
        assert np.array_equal(infeed.read_image(source, []), load_one(path))
    assert infeed.read_image(path, chain, dtype="bfloat16").dtype == torch.bfloat16
    assert infeed.read_image(path, [T.Resize(30)], mode="L").shape[2] == 1
    assert np.array_equal(
        infeed.read_image(path, [T.Lambda(lambda *_: infeed.read_image(path, CROP, rng=1))]),
        infeed.read_image(path, CROP, rng=1),
    )


def test_it_draws_from_torchs_generator_unless_it_is_given_one(small_photos):
    path = files_in(small_photos)[0]

    def two_draws(make_rng):
        rng = make_rng()
        return [infeed.read_image(path, CROP, rng=rng).tobytes() for _ in range(2)]

    for make_rng in (
        lambda: torch.manual_seed(1) and None,
        lambda: np.random.default_rng(1),
        lambda: torch.Generator().manual_seed(1),
    ):
        first, second = two_draws(make_rng)
        assert first != second
        assert [first, second] == two_draws(make_rng)


def test_it_follows_changes_to_the_file_and_to_the_transforms(tmp_path):
    chain = v2.Compose([v2.CenterCrop(4)])
    for level in (9, 99):
        Image.new("L", (level, level), level).save(tmp_path / "a.png")
        assert np.array_equal(
            infeed.read_image(tmp_path / "a.png", chain), np.full((4, 4, 3), level)
        )
    chain.transforms[0].size = (6, 6)
    assert infeed.read_image(tmp_path / "a.png", chain).shape == (6, 6, 3)
    chain.transforms.append(v2.Pad(1))
    assert infeed.read_image(tmp_path / "a.png", chain).shape == (8, 8, 3)


def test_errors_name_the_file(small_photos, tmp_path):
    (cut := tmp_path / "cut.jpg").write_bytes(files_in(small_photos)[0].read_bytes()[:-200])
    for _ in range(2):
        with pytest.raises(infeed.DataError, match=r"cut\.jpg: the JPEG"):
            infeed.read_image(cut, CROP)
    with pytest.raises(infeed.StorageError, match=r"none\.jpg"):
        infeed.read_image(tmp_path / "none.jpg", CROP)
    with pytest.raises(infeed.DataError, match="3 bytes cannot be used"):
        infeed.read_image(b"abc", CROP)


def test_torchs_workers_share_what_they_decode_across_epochs(own_photos):
    code = """
        import torch

        class Photos(torch.utils.data.Dataset):
            paths, steps = files_in(sys.argv[1]), [T.RandomResizedCrop(8)]

            def __len__(self):
                return len(self.paths)

            def __getitem__(self, index):
                with open("/proc/thread-self/io", "rb", 0) as counts:
                    before = int(counts.read(999).split()[1])
                    image = infeed.read_image(self.paths[index], self.steps)
                    counts.seek(0)
                    after = int(counts.read(999).split()[1])
                return image, after - before >= self.paths[index].stat().st_size

        workers = {"num_workers": 2, "multiprocessing_context": "fork"}
        loader = torch.utils.data.DataLoader(Photos(), 8, True, **workers)
        tell([sum(int(were_read.sum()) for _, were_read in loader) for _ in range(3)])
    """
    assert run(code, own_photos) == [[96, 0, 0]]


def test_it_sees_changes_deep_in_a_chain_and_leaves_ones_own_state_alone(small_photos):
    class Counter:
        calls = 0

        def __call__(self, image):
            self.calls += 1
            return image

    path, resize, counter = files_in(small_photos)[0], v2.Resize([8, 8]), Counter()
    chain = [counter, torch.nn.Sequential(v2.RandomApply(torch.nn.ModuleList([resize]), 1))]
    assert {infeed.read_image(path, chain).shape for _ in range(3)} == {(8, 8, 3)}
    assert counter.calls == 1 + 3  # The first is on noise.
    resize.size[0] = 16
    assert infeed.read_image(path, chain).shape == (16, 8, 3)
