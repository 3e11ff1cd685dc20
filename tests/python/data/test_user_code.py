"""Objects with `__getitem__`, and Apply."""

import gc
import itertools
import threading
import time
import traceback
import weakref

import numpy as np
import pytest

import infeed
from support import digests, make_loader, run, whole


class Squares:
    def __init__(self, read=lambda number: (np.full(2, number**2, np.int16), number)):
        self.read = read

    def __len__(self):
        return 48

    def __getitem__(self, number):
        return self.read(number)


def test_an_objects_columns_are_its_indices_or_keys():
    data = infeed.open(Squares()).select([3, 5])
    assert (data.columns, data[1][1]) == ([0, 1], 5)
    squares, numbers = whole(data, (infeed.Array(0), infeed.Label(1)))
    assert (squares.dtype, squares.tolist(), numbers.tolist()) == (
        np.int16,
        [[9, 9], [25, 25]],
        [3, 5],
    )
    assert infeed.open(Squares(lambda number: {"x": number}))["x"] == list(range(48))


def test_a_torchvision_data_set_gives_the_folders_pixels(small_photos):
    from torchvision.datasets import ImageFolder

    images, labels = whole(ImageFolder(small_photos), (infeed.Image(0), infeed.Label(1)))
    np.testing.assert_equal(images, [np.asarray(image) for image, _ in ImageFolder(small_photos)])
    assert labels.tolist() == infeed.open(small_photos)["label"]


@pytest.mark.parametrize("stage", [False, True])
def test_getitem_is_called_once_a_row_and_staged_only_on_request(stage):
    calls = itertools.count()
    data = infeed.open(Squares(lambda _: (next(calls),) * 2), stage=stage)
    loader = infeed.Loader(data, (infeed.Label(0), infeed.Label(1)), batch_size=48, threads=1)
    (first, twin), (second, _) = loader.batch(0), loader.batch(1)
    assert (first == twin).all()
    assert (first == second).all() if stage else not set(first) & set(second)


def test_numpys_global_generator_draws_anew_for_each_record_and_epoch():
    data = infeed.open(Squares(lambda _: (np.random.random(1),)), parallel=True)
    loader = infeed.Loader(data, infeed.Array(0), batch_size=8, threads=4)
    assert len(np.unique([*loader, *loader])) == 2 * 48


def test_getitem_is_called_one_at_a_time_unless_allowed():
    inside, most = [], []

    def read(number):
        inside.append(number)
        time.sleep(0.002)
        most.append(len(inside))
        inside.remove(number)
        return number

    whole(Squares(read), infeed.Label(0), threads=4)
    assert max(most) == 1
    whole(infeed.open(Squares(read), parallel=True), infeed.Label(0), threads=4)
    assert max(most) > 1


def noise(record, rng):
    return {"noise": rng.random(2), "twice": (record["x"] * 2, [1, 2])}


def test_apply_gives_its_results_shape_with_keyed_random_numbers():
    data = infeed.open({"x": np.arange(48)})
    batch = whole(data, infeed.Apply(noise, "x"))
    assert batch["twice"][0].tolist() == list(range(0, 96, 2))
    assert batch["twice"][1].shape == batch["noise"].shape == (48, 2)

    fields = {name: infeed.Apply(lambda _, rng: rng.random()) for name in "ab"}
    draws = [
        part
        for seed in (0, 1)
        for batch in itertools.islice(make_loader(data, fields, seed=seed).repeat(), 4)
        for part in batch.values()
    ]
    assert len(np.unique(draws)) == np.size(draws)
    assert digests(make_loader(data, fields, threads=1)) == digests(
        make_loader(data, fields, threads=4)
    )


class OwnError(Exception):
    pass


def fails_at_30(number):
    if number == 30:
        raise OwnError("thirty")
    return number


@pytest.mark.parametrize(
    ("source", "field"),
    [
        (Squares(fails_at_30), infeed.Label(0)),
        ({"x": np.arange(48)}, infeed.Apply(lambda record, _: fails_at_30(record["x"]))),
    ],
)
def test_a_users_exception_reaches_the_loop_with_its_traceback(source, field):
    steps = iter(
        infeed.Loader(infeed.open(source), (field, infeed.Valid()), batch_size=16, on_error="skip")
    )
    assert next(steps)[0].tolist() == list(range(16))
    with pytest.raises(OwnError, match="thirty") as caught:
        next(steps)
    assert traceback.extract_tb(caught.tb)[-1].name == "fails_at_30"
    assert caught.value.__notes__ == ["infeed was reading record 30."]
    assert next(steps)[0].tolist() == list(range(32, 48))


def test_stop_iteration_does_not_end_an_epoch_in_silence():
    source = Squares(lambda number: next(iter([] if number == 30 else [number])))
    with pytest.raises(RuntimeError, match="StopIteration"):
        list(infeed.Loader(infeed.open(source), infeed.Label(0), batch_size=8))


def test_a_result_of_another_shape_names_its_record():
    field = infeed.Apply(lambda record, _: np.zeros(1 + (record["x"] == 7)))
    with pytest.raises(infeed.DataError, match=r"record 7: .*Apply.*\(2,\).*\(1,\)"):
        whole({"x": np.arange(9)}, field)


def test_a_dropped_loader_lets_go_of_the_object_and_adds_no_threads():
    def use():
        source = Squares()
        next(iter(infeed.Loader(infeed.open(source), infeed.Array(0), batch_size=4, threads=2)))
        return weakref.ref(source)

    before = threading.active_count()
    references = [use() for _ in range(50)]
    gc.collect()
    assert threading.active_count() <= before + 4
    assert not any(reference() for reference in references)


def test_a_program_may_fork_or_end_while_its_code_is_running():
    code = """
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        field = infeed.Apply(lambda record, _: time.sleep(0.001) or record["x"])
        loader = infeed.Loader(infeed.open({"x": list(range(900))}), field, batch_size=3)
        next(iter(loader))
        if child := os.fork():
            tell(os.waitpid(child, 0)[1])
        else:
            tell(loader.batch(2).tolist())
    """
    assert run(code) == [[6, 7, 8], 0]
