"""Which step comes next: epochs, peeks, states and pickles."""

import itertools
import json
import pickle
import shutil

import numpy as np
import pytest

import infeed
from support import FIELDS, digests, expected_digests, files_in, make_loader, row_digests


@pytest.fixture(scope="module")
def steps(small_photos):
    """Of five epochs of four steps."""
    return expected_digests(small_photos, range(20))


@pytest.fixture
def loader(small_photos):
    return make_loader(small_photos)


def take(batches, count):
    return digests(itertools.islice(batches, count))


def test_each_iteration_is_the_next_epoch(loader, steps):
    assert digests(loader) + digests(loader) == steps[:8]


def test_a_peek_changes_nothing(loader, steps):
    assert row_digests(next(iter(loader))) == steps[0]
    assert loader.state_dict()["step"] == 0
    kept = iter(loader)
    next(kept)
    assert loader.state_dict()["step"] == 1
    assert digests(loader) == steps[:4]


def test_a_peek_or_a_seek_inside_a_loop_does_not_disturb_it(loader, steps):
    for step, batch in enumerate(loader):
        next(iter(loader))
        assert row_digests(loader.batch(17)) == steps[17]
        assert (row_digests(batch), loader.state_dict()["step"]) == (steps[step], step + 1)


def test_many_peeks_in_a_row_get_one_warning(loader):
    with pytest.warns(UserWarning, match="same batch") as caught:
        [next(iter(loader)) for _ in range(40)]
    assert len(caught) == 1


def test_an_epoch_left_later_keeps_its_position_and_counts_as_done(loader, steps):
    take(loader, 2)
    assert loader.state_dict()["step"] == 2
    assert digests(loader) == steps[4:8]


def test_an_epoch_of_one_step_is_done_without_stop_iteration(small_photos):
    loader = make_loader(small_photos, batch_size=96)
    assert take(loader, 1) + take(loader, 1) == expected_digests(
        small_photos, [0, 1], batch_size=96
    )


def test_the_epoch_is_fixed_at_the_first_next(loader, steps):
    early, _ = iter(loader), iter(loader)
    loader.set_epoch(3)
    assert digests(early) + digests(loader) == steps[12:20]


def test_repeat_goes_across_epochs_and_moves_the_position(loader, steps):
    assert take(loader.repeat(), 6) == steps[:6]
    assert take(loader.repeat(start_step=7), 3) == steps[7:10]
    assert loader.state_dict()["step"] == 10


@pytest.mark.parametrize("step", [0, 1, 3, 4, 6])
@pytest.mark.parametrize("set_epoch", [False, True])
def test_a_state_resumes_exactly(small_photos, loader, steps, step, set_epoch):
    take(loader.repeat(), step)
    resumed = make_loader(small_photos)
    resumed.load_state_dict(json.loads(json.dumps(loader.state_dict())))
    assert resumed.state_dict() == loader.state_dict()
    if set_epoch:
        resumed.set_epoch(4)
        resumed.set_epoch(step // 4)
    if step % 4 != 3:
        next(iter(resumed))  # Only a peek.
    assert digests(resumed) + digests(resumed) == steps[step : step // 4 * 4 + 8]


def test_repeat_goes_on_from_a_state(loader, steps):
    loader.load_state_dict(loader.state_dict(step=6))
    assert take(loader.repeat(), 5) == steps[6:11]


def test_a_restored_place_is_used_once(loader, steps):
    loader.load_state_dict(loader.state_dict(step=6))
    assert digests(loader) == steps[6:8]
    loader.set_epoch(1)
    assert digests(loader) == steps[4:8]


def test_a_state_survives_a_checkpoint_that_makes_arrays_and_data_that_moves(
    loader, steps, own_photos
):
    moved = make_loader(own_photos)
    moved.load_state_dict({key: np.asarray(value) for key, value in loader.state_dict(2).items()})
    assert digests(moved) == steps[2:4]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"global_batch_size": 12}, "global_batch_size is 24 in the state and 12 here"),
        ({"seed": 1}, "seed is 0 in the state and 1 here"),
        ({"lanes": 2}, "lanes is 1 in the state and 2 here"),
        ({"last": "pad"}, "last is drop in the state and pad here"),
        ({"stack": 2}, "stack is 1 in the state and 2 here"),
        ({"shuffle": False}, "shuffle is true in the state and false here"),
    ],
)
def test_a_state_of_other_batches_is_refused_with_both_sides(
    small_photos, loader, options, message
):
    with pytest.raises(infeed.ConfigError, match=message):
        make_loader(small_photos, **options).load_state_dict(loader.state_dict())


def test_a_state_of_other_data_is_refused(loader, own_photos):
    shutil.move(files_in(own_photos)[0], own_photos / "rocket")
    for data in (infeed.open(own_photos), infeed.open(own_photos).select(range(90))):
        with pytest.raises(
            infeed.ConfigError, match=r"fingerprint is \w+ in the state and \w+ here"
        ):
            make_loader(data).load_state_dict(loader.state_dict())


def test_what_is_no_state_is_refused(loader):
    state = loader.state_dict()
    for wrong, message in [
        ({"version": 4}, "Upgrade infeed"),
        ({"step": 3}, "has no 'version'"),
        (state | {"step": -1}, "step must be from 0"),
        (None, "a dict from state_dict"),
    ]:
        with pytest.raises(infeed.ConfigError, match=message):
            loader.load_state_dict(wrong)


def test_a_pickled_loader_goes_on_where_it_was(loader, steps):
    take(loader, 2)
    copy = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(loader))))
    assert copy.state_dict() == loader.state_dict()
    assert digests(copy) == digests(loader) == steps[4:8]


def test_a_state_of_format_1_gives_the_records_that_it_always_gave(tmp_path):
    for record in range(50):
        (tmp_path / f"{record:02}.jpg").touch()
    loader = make_loader(tmp_path, FIELDS["index"], global_batch_size=8, lanes=2, seed=3)
    loader.load_state_dict(
        {
            "version": 1,
            "step": 15,
            "records": 50,
            "global_batch_size": 8,
            "lanes": 2,
            "stack": 1,
            "fingerprint": "06ddaa4b89b3b391",
            "shuffle": True,
            "seed": 3,
            "last": "drop",
        }
    )
    assert next(iter(loader)).tolist() == [38, 45, 3, 25, 15, 13, 16, 44]
