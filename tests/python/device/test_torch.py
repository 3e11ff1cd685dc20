import concurrent.futures
import contextlib
import gc
import itertools
import pickle
import queue
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
import torch
import torchvision
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torchvision.transforms import v2

import infeed
from infeed import transforms as T
from infeed.torch import _uploaders
from support import (
    FIELDS,
    child_environment,
    files_in,
    free_port,
    make_loader,
    numbered,
    run,
    run_example,
    shared,
    written,
)

NORMALIZE = T.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]


def ahead(data, fields, **options):
    """A loader that copies ahead on the CPU too, since it has floats to make there."""
    fields = {"image": infeed.Image("image", [T.RandomCrop(8), NORMALIZE])} | fields
    return infeed.torch.Loader(data, fields, normalize_on_device=True, **options)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("stack", [1, 2])
def test_tensors_are_the_plain_loaders_batches(small_photos, device, stack):
    data = infeed.open(small_photos)
    ours = infeed.torch.Loader(
        data, FIELDS, batch_size=24, shuffle=True, stack=stack, device=device
    )
    ours, plain = pickle.loads(pickle.dumps(ours)), make_loader(data, stack=stack)
    for _ in range(2):
        for batch, expected in zip(list(ours), plain, strict=True):
            assert {part.device.type for part in batch.values()} == {device}
            np.testing.assert_equal(
                {key: part.cpu().numpy() for key, part in batch.items()}, expected
            )


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
@pytest.mark.parametrize("on_device", [False, True])
@pytest.mark.parametrize("channels_last", [False, True])
def test_layouts_and_normalizing_on_the_device_change_no_value(
    device, dtype, on_device, channels_last
):
    image = infeed.Image("image", [NORMALIZE, T.RandomHorizontalFlip()], dtype=dtype, layout="NCHW")
    options = {"device": device, "channels_last": channels_last, "normalize_on_device": on_device}
    batch = next(iter(infeed.torch.Loader(numbered(8), image, batch_size=4, **options)))
    expected = infeed.Loader(numbered(8), image, batch_size=4).batch(0).astype(np.float32)
    torch.testing.assert_close(batch.cpu(), torch.from_numpy(expected).to(dtype))
    assert batch.is_contiguous(memory_format=torch.channels_last) == channels_last


def test_bfloat16_is_not_copied():
    array = infeed.Loader(numbered(2), infeed.Image(dtype="bfloat16"), batch_size=2).batch(0)
    assert _uploaders.to_tensor(array).data_ptr() == array.ctypes.data


def test_copying_ahead_moves_neither_the_position_nor_the_epoch():
    def make():
        return ahead(numbered(40), {"index": infeed.Index()}, batch_size=8, shuffle=True)

    def indices(batches):
        return [batch["index"].tolist() for batch in batches]

    loader = make()
    expected = indices(map(loader.batch, range(15)))
    assert indices([next(iter(loader))]) == expected[:1]
    assert indices(loader) == expected[:5]
    assert indices(itertools.islice(loader, 2)) == expected[5:7]
    (resumed := make()).load_state_dict(loader.state_dict())
    assert indices([*resumed, *resumed]) == expected[7:]
    loader.set_epoch(0)
    assert indices(loader) == expected[:5]
    assert indices(itertools.islice(loader.repeat(3), 4)) == expected[3:7]
    assert indices(itertools.islice(loader.synthetic(), 2)) == [expected[0]] * 2


def test_a_bad_record_is_raised_at_its_own_step_and_gather_leaves_it_out(own_photos):
    written(files_in(own_photos)[50], "junk")
    fields = {"index": infeed.Index(), "valid": infeed.Valid()}
    steps = iter(ahead(infeed.open(own_photos), fields, batch_size=24))
    assert [next(steps)["index"][0] for _ in range(2)] == [0, 24]
    with pytest.raises(infeed.DataError, match="record 50"):
        next(steps)
    assert next(steps)["index"][0] == 72

    loader = ahead(infeed.open(own_photos), fields, batch_size=20, stack=2, on_error="skip")
    with pytest.warns(UserWarning, match="Skipped"):
        gathered = loader.gather(list(loader))
    assert gathered["index"].tolist() == [number for number in range(96) if number != 50]
    assert gathered["image"].shape == (95, 8, 8, 3)
    with pytest.raises(infeed.ConfigError, match="a value for each row"):
        loader.gather([torch.tensor(0.5)] * 3)
    with pytest.raises(infeed.ConfigError, match="2 outputs, but the last epoch had 3"):
        loader.gather([0, 1])


def test_the_stats_are_of_the_loop_and_not_of_the_thread_that_copies():
    """That thread waits for every batch, and the loop asks for one only once it has arrived."""
    gate = threading.Semaphore(10**6)
    gated = infeed.Apply(lambda *_: gate.acquire(), "label")
    loader = ahead(numbered(30), {"gated": gated}, batch_size=1, threads=1)
    gate = threading.Semaphore(1)
    for step, _ in enumerate(loader):
        time.sleep(0.002)
        upcoming = loader._current_prefetcher()._ahead[step + 1]
        while not concurrent.futures.wait([upcoming], 0.002).done:
            gate.release()
    gate.release(10**6)
    assert (loader.stats().steps, loader.stats().wait_fraction) == (30, 0)


def test_a_batch_whose_copy_fails_comes_again(monkeypatch):
    upload, failures = _uploaders.TorchUploader.upload, [RuntimeError("out of memory")]

    def fail_once(self, arrays):
        if arrays[-1][0] == 4 and failures:
            raise failures.pop()
        return upload(self, arrays)

    monkeypatch.setattr(_uploaders.TorchUploader, "upload", fail_once)
    loader = ahead(numbered(12), {"index": infeed.Index()}, batch_size=4, shuffle=False)
    steps = iter(loader)
    first = next(steps)
    with pytest.raises(RuntimeError, match="out of memory"):
        next(steps)
    assert loader.state_dict()["step"] == 1
    assert loader.gather([first, *steps])["index"].tolist() == list(range(12))


def test_a_slow_copy_never_sees_its_batch_overwritten(small_photos):
    image = infeed.Image("image", [T.RandomResizedCrop(64)])
    pending, copied = queue.SimpleQueue(), []
    copier = threading.Thread(
        target=lambda: copied.extend(
            time.sleep(0.01) or part.clone() for part in iter(pending.get, None)
        )
    )
    copier.start()
    loader = infeed.torch.Loader(infeed.open(small_photos), image, batch_size=8)
    for batch in itertools.islice(loader.repeat(), 40):
        pending.put(batch[2:])
    pending.put(None)
    copier.join()
    assert all(torch.equal(part, loader.batch(step)[2:]) for step, part in enumerate(copied))


def test_the_cuda_path_orders_its_calls_on_a_simulated_device(monkeypatch):
    calls = []

    class Stream:
        def __init__(self, device, name="copy"):
            self.name = name

        def __getattr__(self, method):
            return lambda *arguments: calls.append((self.name, method, *arguments)) or "event"

    own = Stream(None, "own")
    monkeypatch.setattr(torch.cuda, "Stream", Stream)
    monkeypatch.setattr(torch.cuda, "current_stream", lambda _: own)
    monkeypatch.setattr(torch.cuda, "device", contextlib.nullcontext)
    monkeypatch.setattr(torch.cuda, "stream", lambda stream: contextlib.nullcontext(stream.enter()))
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor: calls.append("pin") or tensor)
    monkeypatch.setattr(torch.Tensor, "record_stream", lambda _, stream: stream.holds())

    uploader = _uploaders.CudaUploader(torch.device("cpu"), {}, channels_last=False)
    assert uploader.receive(uploader.upload([np.arange(2)]))[0].tolist() == [0, 1]
    assert calls[1:] == [
        ("copy", "enter"),
        "pin",
        ("copy", "record_event"),
        ("own", "wait_event", "event"),
        ("own", "holds"),
    ]


@needs_gpu
def test_a_cuda_batch_outlasts_a_busy_stream():
    loader = infeed.torch.Loader(numbered(4096), infeed.Image(), batch_size=64, device="cuda")
    sums = []
    for images in loader:
        torch.cuda._sleep(10**7)
        sums.append(images.sum().unsqueeze(0))
    plain = infeed.Loader(numbered(4096), infeed.Image(), batch_size=64)
    assert torch.cat(sums).tolist() == [images.sum() for images in plain]


def test_dropped_loaders_leave_no_thread_and_a_live_one_lets_python_end():
    for _ in range(20):
        next(iter(ahead(numbered(40), {}, batch_size=2)))
    gc.collect()
    for thread in threading.enumerate():
        if thread.name == "infeed-transfer":
            thread.join(30)
            assert not thread.is_alive()
    code = """
        image = infeed.Image(dtype="float32")
        loader = infeed.torch.Loader(numbered(9), image, batch_size=4, normalize_on_device=True)
        steps = loader.repeat()
        tell(list(next(steps).shape))
    """
    assert run(code) == [[4, 10, 12, 3]]


def test_two_gloo_ranks_under_torchrun_see_and_gather_what_one_process_does(small_photos, tmp_path):
    script = """
import sys, torch, infeed
from support import FIELDS
data = infeed.open(sys.argv[1]).select(range(91))
loader = infeed.torch.Loader(data, FIELDS, global_batch_size=24, shuffle=True, last="pad")
torch.distributed.init_process_group("gloo")
batches = list(loader)
torch.save((batches, loader.gather(batches)), f"rank{loader.rank}")
torch.distributed.destroy_process_group()
"""
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={free_port()}",
    ]
    subprocess.run(
        [*torchrun, written(tmp_path / "a.py", script), small_photos],
        cwd=tmp_path,
        env=child_environment(),
        check=True,
    )
    ranks = [torch.load(tmp_path / f"rank{rank}") for rank in (0, 1)]
    one = infeed.torch.Loader(
        infeed.open(small_photos).select(range(91)), FIELDS, batch_size=24, shuffle=True, last="pad"
    )
    batches = list(one)
    for whole, *halves in zip(batches, ranks[0][0], ranks[1][0], strict=True):
        torch.testing.assert_close(
            {key: torch.cat([half[key] for half in halves]) for key in whole}, whole
        )
    for _, gathered in ranks:
        torch.testing.assert_close(gathered, one.gather(batches))
        assert gathered["index"].tolist() == list(range(91))


def test_a_pretrained_resnet_sees_the_same_classes():
    folder = shared("imagenet")
    model = torchvision.models.resnet18().eval().to(memory_format=torch.channels_last)
    model.load_state_dict(load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")))
    steps = [
        v2.Resize(256),
        v2.CenterCrop(224),
        v2.ToImage(),
        v2.ToDtype(torch.float32, True),
        v2.Normalize(NORMALIZE.mean, NORMALIZE.std),
    ]
    theirs = torchvision.datasets.ImageFolder(folder, v2.Compose(steps))
    ours = infeed.torch.Loader(
        infeed.open(folder), infeed.Image("image", steps), batch_size=20, channels_last=True
    )
    with torch.inference_mode():
        expected = torch.cat(
            [model(x).argmax(1) for x, _ in torch.utils.data.DataLoader(theirs, 20)]
        )
        found = ours.gather([model(images).argmax(1) for images in ours])
    print(f"{(found == expected).sum()} of {len(found)} agree")
    assert (found == expected).float().mean() >= 0.99
    assert (found == torch.tensor([int(name[:3]) for name in theirs.classes])).float().mean() > 0.7


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"device": "cuda:99"}, "no device cuda:99.*device='cpu'"),
        ({"device": "tpu"}, "'xla' \\(for a TPU\\)"),
        ({"device": "xla"}, r"infeed\[xla\]"),
        ({"sampler": range(4)}, "would shard twice"),
        ({"normalize_on_device": True}, "RandomErasing comes after Normalize"),
    ],
)
def test_what_cannot_work_gets_the_way_out(options, message):
    image = infeed.Image("image", [NORMALIZE, T.RandomErasing()])
    with pytest.raises(infeed.ConfigError, match=message):
        infeed.torch.Loader(numbered(4), image, batch_size=2, **options)


@pytest.mark.parametrize(
    "name", ["torch", "jax", "lightning", "fastai", "transformers", "keras", "tensorflow"]
)
def test_a_missing_framework_names_its_extra(name):
    code = f"""
        sys.modules[{name!r}] = None
        try:
            import infeed.{name}
        except ImportError as error:
            tell([isinstance(error, infeed.Error), str(error)])
    """
    assert run(code) == [[True, f"infeed.{name} takes {name}. Run `pip install 'infeed[{name}]'`."]]


def test_the_guides_examples_run(example_data):
    assert run_example("torch.md", "The loader")["hits"].shape == (11,)
    assert run_example("torch.md", "The drop-in DataLoader")["loader"].stats().steps == 2
    assert run_example("torch.md", "Ranks from a notebook")["results"] == [11, 11]


def erased(value, **options):
    image = infeed.Image("image", [T.RandomErasing(1, value=value)], dtype="float32")
    return infeed.torch.Loader(numbered(8), image, batch_size=8, **options).batch(0)


@pytest.mark.parametrize("value", [0, 1, (0.2, 0.4, 1)], ids=str)
def test_a_last_erasing_paints_the_same_on_the_device(value):
    assert (erased(value)[..., -1] == np.ravel(value)[-1]).sum() > 8
    torch.testing.assert_close(erased(value, normalize_on_device=True), erased(value))


def test_an_erasing_that_bytes_cannot_hold_stays_on_the_host():
    with pytest.raises(infeed.ConfigError, match="normalize on the host"):
        erased(0.5, normalize_on_device=True)


def test_gather_tells_of_a_skipped_row_or_keeps_its_place(warned):
    data = infeed.open({"label": [0, 1, None, 3, None]})
    loader = infeed.torch.Loader(
        data, (infeed.Label(), infeed.Valid()), batch_size=2, on_error="skip"
    )
    outputs = [labels for labels, _ in loader]
    warned.clear()
    assert (loader.gather(outputs, fill=-1).tolist(), warned.messages) == ([0, 1, -1, 3, -1], [])
    assert loader.gather(outputs).tolist() == [0, 1, 3]
    assert "no output for 2 of the records, such as record 2" in warned.text
