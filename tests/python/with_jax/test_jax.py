import contextlib
import itertools
import json

import jax
import numpy as np
import pytest
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

import corpora
import infeed
from infeed import transforms as T
from keras_checks import *  # noqa: F403
from support import Process, free_port, numbered, run_example

FIELDS = {"image": infeed.Image("image", [T.RandomCrop(8)]), "index": infeed.Index()}
MESH = Mesh(np.reshape(jax.devices(), (4, 2)), ("data", "model"))


def on_mesh(*spec):
    return NamedSharding(MESH, P(*spec))


def pair(fields=FIELDS, count=40, ours=None, **options):
    options = {"batch_size": 8, "shuffle": True} | options
    return infeed.jax.Loader(numbered(count), fields, **options | (ours or {})), infeed.Loader(
        numbered(count), fields, **options
    )


@pytest.mark.parametrize("stack", [1, 2])
@pytest.mark.parametrize(
    "spec",
    [("data",), ("model",), (("model", "data"),), ("data", "model", None, None), ()],
    ids=str,
)
def test_arrays_have_their_sharding_and_the_plain_loaders_values(spec, stack):
    ours, plain = pair(ours={"sharding": on_mesh(*spec)}, stack=stack)
    for batch, expected in zip([*ours, *ours], [*plain, *plain], strict=True):
        np.testing.assert_equal(jax.device_get(batch), expected)
        for array in batch.values():
            wanted = on_mesh(*((None,) * (stack - 1) + spec)[: array.ndim])
            assert array.sharding.is_equivalent_to(wanted, array.ndim)


def test_a_sharding_may_be_left_out_a_device_a_tree_or_count_the_stack():
    def shard_shapes(sharding, **options):
        batch = pair(ours={"sharding": sharding}, **options)[0].batch(0)
        return [array.addressable_shards[0].data.shape for array in batch.values()]

    assert shard_shapes(None) == [(1, 8, 8, 3), (1,)]
    assert shard_shapes(jax.devices()[3]) == [(8, 8, 8, 3), (8,)]
    assert shard_shapes({"index": on_mesh(), "image": MESH}) == [(2, 8, 8, 3), (8,)]
    assert shard_shapes(on_mesh(None, "data"), stack=5) == [(5, 2, 8, 8, 3), (5, 2)]


@pytest.mark.parametrize("stack", [1, 2])
def test_pmap_takes_its_layout_and_gather_undoes_it(stack):
    ours, plain = pair(
        count=37, ours={"pmap": True}, batch_size=16, shuffle=False, last="pad", stack=stack
    )
    batches = list(ours)
    assert batches[0]["index"].shape == (8, stack, 2)[:: 3 - stack]
    assert [shard.device for shard in batches[0]["image"].addressable_shards] == jax.local_devices()
    sums = ours.gather(
        [jax.pmap(lambda images: images.sum((-1, -2, -3)))(batch["image"]) for batch in batches]
    )
    assert (
        sums.tolist()
        == np.concatenate([batch["image"].sum((-1, -2, -3)).ravel() for batch in plain])[
            :37
        ].tolist()
    )


def test_an_array_that_aliases_its_batch_never_sees_it_overwritten():
    ours, plain = pair(
        infeed.Image("image", [T.RandomResizedCrop(96)]), ours={"sharding": jax.devices()[0]}
    )
    kept = list(itertools.islice(ours.repeat(), 30))
    assert all(array.unsafe_buffer_pointer() % 4096 == 0 for array in kept)  # infeed's own pages.
    for _ in itertools.islice(ours.repeat(100), 50):
        pass
    ours.close()
    assert all((np.asarray(array) == plain.batch(step)).all() for step, array in enumerate(kept))


def test_normalizing_on_the_device_changes_no_value():
    image = infeed.Image("image", [T.Normalize((0.4, 0.5, 0.6), 0.2)], dtype="bfloat16")
    ours, plain = pair(image, ours={"normalize_on_device": True})
    batch = next(iter(ours))
    assert (batch.dtype, len(batch.sharding.device_set)) == ("bfloat16", 8)
    assert np.asarray(batch, float) == pytest.approx(
        plain.batch(0).astype(float), rel=2**-7, abs=1e-6
    )


TWO_PROCESSES = """
import jax, numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec as P
address = sys.argv[1]
jax.distributed.initialize(address, 2, int(sys.argv[2]), coordinator_bind_address=address,
                           cluster_detection_method="deactivate")
fields = {"image": infeed.Image("image", [T.RandomCrop(8)]), "index": infeed.Index()}
options = {"global_batch_size": 16, "shuffle": True, "last": "pad"}
plain = list(infeed.Loader(numbered(37), fields, world_size=1, **options))
devices = np.array(jax.devices())
rows_made = []
apart = devices[[0, 1, 4, 5, 6, 7, 2, 3]]
for grid in [devices.reshape(4, 2), devices.reshape(2, 4).T, apart.reshape(4, 2)]:
    sharding = NamedSharding(Mesh(grid, ("data", "model")), P("data"))
    loader = infeed.jax.Loader(numbered(37), fields, sharding=sharding, **options)
    batches = list(loader)
    for batch, expected in zip(batches, plain, strict=True):
        for shard in batch["image"].addressable_shards:
            assert (shard.data == expected["image"][shard.index]).all()
    gathered = loader.gather([jax.jit(abs)(batch["index"]) for batch in batches])
    assert gathered.tolist() == list(range(37))
    rows_made.append(loader.batch_size)
loader = infeed.jax.Loader(numbered(37), fields, pmap=True, **options)
gathered = loader.gather([jax.pmap(abs)(batch["index"]) for batch in loader])
assert gathered.tolist() == list(range(37))
open(sys.argv[3] + sys.argv[2], "w").write(json.dumps(rows_made))
"""


def test_two_processes_make_only_their_own_rows_of_the_same_global_batches(tmp_path):
    address, four = f"127.0.0.1:{free_port()}", {"JAX_NUM_CPU_DEVICES": 4}
    with contextlib.ExitStack() as stack:
        processes = [
            stack.enter_context(Process(TWO_PROCESSES, address, rank, tmp_path / "rank", env=four))
            for rank in (0, 1)
        ]
        for rank, process in enumerate(processes):
            _, errors = process.communicate()
            assert process.returncode == 0, errors
            assert (tmp_path / f"rank{rank}").read_text() == "[8, 16, 8]"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"batch_size": 12}, "12 rows does not divide over 8 devices. Use 16"),
        ({"global_batch_size": 6, "sharding": MESH}, "6 rows does not divide over 4 devices"),
        ({"batch_size": 8}, r"last batch has 5 rows.*Valid\(\)"),
        ({"batch_size": 8, "rank": 0, "world_size": 2}, "shard twice"),
        ({"batch_size": 8, "shuffle": True, "sharding": {"image": MESH}}, "shape of `fields`"),
        (
            {"batch_size": 8, "shuffle": True, "sharding": on_mesh("data", None, None, "model")},
            "does not divide",
        ),
    ],
)
def test_what_cannot_work_gets_the_way_out(options, message):
    with pytest.raises(infeed.ConfigError, match=message):
        infeed.jax.Loader(numbered(37), FIELDS, **options).batch(0)


def test_an_integer_is_never_cut_to_32_bits_in_silence():
    loader = infeed.jax.Loader(infeed.open({"id": [2**40] * 8}), infeed.Array("id"), batch_size=8)
    with pytest.raises(infeed.DataError, match="jax_enable_x64"):
        next(iter(loader))


def test_the_guides_example_runs(example_data):
    assert run_example("jax.md", "JAX")["total"] == 20


def test_processes_gather_the_state_of_a_stream(tmp_path):
    code = """
        import corpora, jax
        address, number, source = sys.argv[1:]
        jax.distributed.initialize(address, 2, int(number), coordinator_bind_address=address,
                                   cluster_detection_method="deactivate")
        loader = infeed.jax.Loader(
            infeed.stream(source), corpora.NUMBER, global_batch_size=48, shuffle=True, lanes=4
        )
        sum(1 for _ in itertools.islice(loader, 9))
        tell(loader.gather_state())
    """
    address, source = f"127.0.0.1:{free_port()}", corpora.write(tmp_path, [30] * 16)
    with Process(code, address, 0, source) as first, Process(code, address, 1, source) as second:
        state, other = (
            json.loads(next(line for line in one.stdout if line.startswith("{")))
            for one in (first, second)
        )
    assert state == other
    assert [place[0] for place in json.loads(state["parts"])["parts"][0]["places"]] == [0, 1, 2, 3]
    data = infeed.stream(source)
    resumed = infeed.jax.Loader(data, corpora.NUMBER, batch_size=48, shuffle=True, lanes=4)
    resumed.load_state_dict(state)
    assert corpora.take(resumed, 20) == corpora.take(corpora.loader(data, lanes=4), 29)[9:]
    with pytest.raises(infeed.ConfigError, match="last batch may have rows that do not divide"):
        infeed.jax.Loader(data, corpora.NUMBER, batch_size=48)


def test_buckets_give_their_shapes_and_are_gathered_to_the_widest():
    data = infeed.open({"text": ["a" * (1 + n % 16) for n in range(60)]})
    text = infeed.Text("text", infeed.Characters("_a"), 16, outputs=["input_ids"])["input_ids"]
    loader = infeed.jax.Loader(data, text, batch_size=8, buckets=[8, 16], last="pad")
    assert {batch.shape for batch in loader} == {(8, 8), (8, 16)}
    assert np.asarray(loader.gather(list(loader))).sum(1).tolist() == list(map(len, data["text"]))
