"""TorchTPU and CUDA's driver, as stand-ins that behave as their sources say."""

import subprocess

from support import free_port, ranks, run, written

# Its own module refuses to count devices, and tells users to ask torch.accelerator.
TORCH_TPU = """
        import types, torch
        def refuse():
            raise AttributeError("use torch.accelerator")
        torch.utils.rename_privateuse1_backend("tpu")
        torch._register_device_module("tpu", types.SimpleNamespace(device_count=refuse))
        torch.accelerator.current_accelerator = lambda: torch.device("tpu")
        torch.accelerator.device_count = lambda: 4
"""


def test_a_tpu_is_counted_through_torch_accelerator():
    code = """
        import pytest
        loader = infeed.torch.Loader(numbered(4), infeed.Index(), batch_size=2, device="tpu")
        tell(str(loader.device))
        with pytest.raises(infeed.ConfigError, match="no device tpu:4: torch finds 4"):
            infeed.torch.Loader(numbered(4), infeed.Index(), batch_size=2, device="tpu:4")
    """
    assert run(TORCH_TPU + code) == ["tpu"]


def test_gather_sends_no_cpu_tensor_through_tpu_dist():
    code = """
        import torch, torch.distributed as dist
        class OnlyForChips(dist.ProcessGroup):
            def getBackendName(self):
                return "tpu_dist"
        dist.Backend.register_backend(
            "tpu_dist", lambda store, rank, size, _: OnlyForChips(rank, size), devices=["xpu"]
        )
        place = {"rank": int(os.environ["RANK"]), "world_size": 2}
        dist.init_process_group("tpu_dist", f"tcp://127.0.0.1:{sys.argv[1]}", **place)
        loader = infeed.torch.Loader(numbered(7), infeed.Index(), batch_size=2, last="pad")
        tell(loader.gather(list(loader)).tolist())
        input()
    """
    with ranks(2, code, free_port()) as job:
        assert [rank.hear() for rank in job] == [list(range(7))] * 2


def test_spawn_tells_when_a_question_has_started_cudas_driver(tmp_path):
    driver = """
        static int started;
        int cuInit(unsigned flags) { started = 1; return 0; }
        int cuDeviceGetCount(int* count) { *count = 1; return started ? 0 : 3; }
    """
    library = tmp_path / "libcuda.so.1"
    flags = "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-o", library
    subprocess.run(["cc", written(tmp_path / "driver.c", driver), *flags], check=True)
    code = """
        import ctypes, pytest, torch
        def use_the_gpu():
            raise RuntimeError("Cannot re-initialize CUDA in forked subprocess.")
        driver = ctypes.CDLL(sys.argv[1])
        tell(infeed.torch.spawn(lambda rank: rank, 2))
        driver.cuInit(0)
        with pytest.warns(match="is_available"):
            tell(infeed.torch.spawn(lambda rank: rank, 2))
        with pytest.warns(), pytest.raises(infeed.Error, match="as torch.cuda.is_available"):
            infeed.torch.spawn(use_the_gpu, 1)
    """
    assert run(code, library) == [[0, 1], [0, 1]]
