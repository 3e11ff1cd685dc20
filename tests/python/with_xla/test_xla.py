"""torch_xla on its CPU device."""

import numpy as np
import pytest
import torch
import torch_xla
from torch_xla.debug import metrics

import infeed
from infeed import transforms as T
from support import Process, numbered, run_example

IMAGE = infeed.Image("image", [T.RandomCrop(8), T.Normalize(0.5, 0.25)], layout="NCHW")


@pytest.mark.parametrize(
    "options", [{}, {"normalize_on_device": True, "channels_last": True}], ids=str
)
def test_two_epochs_with_evaluation_compile_each_graph_once(options):
    fields = (IMAGE, infeed.Label(), infeed.Valid())
    train = infeed.torch.Loader(
        numbered(43), fields, batch_size=8, shuffle=True, device="xla", **options
    )
    valid = infeed.torch.Loader(numbered(21), fields, batch_size=8, device="xla", **options)
    model = torch.nn.Sequential(
        torch.nn.Flatten(), torch.nn.Linear(3 * 8 * 8, 4 + len(options))
    ).to("xla")
    optimizer = torch.optim.SGD(model.parameters(), 0.01)
    torch_xla.sync()
    metrics.clear_all()
    for _ in range(2):
        for images, labels, _ in train:
            torch.nn.functional.cross_entropy(model(images), labels).backward()
            optimizer.step()
            optimizer.zero_grad()
        with torch.no_grad():
            assert valid.gather([model(images) for images, _, _ in valid]).shape[0] == 21
    assert metrics.counter_value("UncachedCompile") == 2
    assert metrics.metric_data("ExecuteTime")[0] == 2 * (5 + 3)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_tensors_are_on_the_device_with_the_plain_loaders_values(dtype):
    fields = (infeed.Image("image", IMAGE.transforms, dtype=dtype), infeed.Index())
    ours = infeed.torch.Loader(numbered(43), fields, batch_size=8, shuffle=True, device="xla")
    plain = infeed.Loader(numbered(43), fields, batch_size=8, shuffle=True)
    for (images, indices), expected in zip(list(ours), plain, strict=True):
        assert (images.device.type, str(images.dtype)) == ("xla", f"torch.{dtype}")
        np.testing.assert_equal((images.cpu().float().numpy(), indices.cpu().numpy()), expected)


def test_an_error_reaches_the_loop():
    data = numbered(16).with_column("label", [0] * 15 + ["cat"])
    with pytest.raises(infeed.DataError, match="record 15"):
        list(infeed.torch.Loader(data, infeed.Label(), batch_size=4, device="xla"))


def on_devices(count, code, tmp_path):
    with Process(code, tmp_path, env={"CPU_NUM_DEVICES": count}) as process:
        _, errors = process.communicate()
        assert process.returncode == 0, errors


def test_ranks_that_share_a_process_each_get_their_rows(tmp_path):
    code = """
        import threading, torch_xla, torch_xla.core.xla_model as model

        # XLA's collectives hang between CPU devices, so a stand-in carries mesh_reduce's bytes.
        payloads, both = {}, threading.Barrier(2)

        def rendezvous(tag, payload):
            payloads[torch_xla.runtime.global_ordinal()] = payload
            both.wait()
            return [payloads[0], payloads[1]]

        model.rendezvous = rendezvous

        def on_device(_):
            options = {"batch_size": 2, "last": "pad", "device": "xla"}
            loader = infeed.torch.Loader(numbered(19), infeed.Index(), **options)
            batches = list(loader)
            found = [batches[0].tolist(), batches[0].device.index, loader.gather(batches).tolist()]
            with open(f"{sys.argv[1]}/{loader.rank}", "w") as file:
                json.dump(found, file)

        torch_xla.launch(on_device, start_method="fork")
    """
    on_devices(2, code, tmp_path)  # As on TPU v2 and v3.
    for rank in range(2):
        assert (tmp_path / str(rank)).read_text() == str(
            [[2 * rank, 2 * rank + 1], rank, list(range(19))]
        )


def test_spmd_shards_the_rows_over_the_meshs_first_axis(tmp_path):
    code = """
        import numpy as np, pytest, torch_xla
        import torch_xla.distributed.spmd as spmd
        torch_xla.runtime.use_spmd()
        mesh = spmd.Mesh(np.arange(4), (2, 2), ("data", "model"))
        fields = (infeed.Image(), infeed.Index())
        for given in (mesh, spmd.ShardingSpec(mesh, ("data", None, None, None))):
            options = {"batch_size": 8, "last": "pad", "input_sharding": given}
            loader = infeed.torch.Loader(numbered(19), fields, **options)
            batches = list(loader)
            for tensor in batches[0]:
                shards = spmd.XLAShardedTensor(tensor).local_shards
                assert [len(shard.data) for shard in shards] == [4] * 4
            sums = loader.gather([images.long().sum((1, 2, 3)) for images, _ in batches])
            assert sums.tolist() == whole(numbered(19), infeed.Image()).sum((1, 2, 3)).tolist()
        with pytest.raises(infeed.ConfigError, match="does not divide over 2 devices"):
            infeed.torch.Loader(numbered(21), fields, batch_size=7, input_sharding=mesh)
    """
    on_devices(4, code, tmp_path)


def test_the_guides_example_runs(example_data):
    assert run_example("torch.md", "XLA")["means"].shape == (11,)


def test_gather_follows_a_mesh_whose_devices_are_not_in_the_hosts_order(tmp_path):
    """A host uploads to its devices in their own order, wherever the mesh has put them.

    So it is on a slice, whose first host has the devices 0, 1, 4 and 5. One process simulates it.
    """
    code = """
        import numpy as np, torch_xla
        import torch_xla.distributed.spmd as spmd
        from infeed.torch import _uploaders
        torch_xla.runtime.use_spmd()
        mesh = spmd.Mesh(np.array([0, 2, 3, 1]), (4,), ("data",))
        original = _uploaders.Shardings.__init__

        def as_on_several_hosts(self, *arguments):
            original(self, *arguments)
            self.minibatch = True

        _uploaders.Shardings.__init__ = as_on_several_hosts
        options = {"batch_size": 8, "last": "pad", "input_sharding": mesh}
        loader = infeed.torch.Loader(numbered(19), infeed.Array("number"), **options)
        outputs = [batch * 10 for batch in loader]
        assert outputs[0].tolist() == [0, 10, 40, 50, 60, 70, 20, 30]
        assert loader.gather(outputs).tolist() == list(range(0, 190, 10))
    """
    on_devices(4, code, tmp_path)


def test_the_selftest_runs_on_xla(tmp_path):
    from infeed._selftest import device_checks, on_torch, workload

    (small := workload.Workload(str(tmp_path), 32, 32, 0.05)).write_photos()
    [device] = on_torch.devices()
    results = [
        device_checks.check_intact(device, small),
        *device_checks.measure_copy(device, small),
    ]
    assert (device.name, results[0].verdict, len(results)) == ("torch_xla on CPU", "ok", 3)
