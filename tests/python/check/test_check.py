"""`infeed.check` and `find_batch_size` on PyTorch. with_xla compares them with torch_xla."""

import dataclasses
import itertools

import pytest
import torch
import torchvision
import transformers
from torch import nn

import infeed
import planted
from planted import Step, line_of, make_loader
from support import numbered, run, run_example


def kinds(findings):
    return [finding.kind for finding in findings]


@pytest.mark.parametrize("name", planted.HARMLESS)
@pytest.mark.parametrize("narrow", [False, True])
def test_it_is_quiet_on_a_clean_step(name, narrow, capsys):
    assert infeed.check(Step(planted.HARMLESS[name], narrow=narrow), make_loader()) == []
    assert capsys.readouterr() == ("", "")


def test_it_is_quiet_on_a_resnet_and_leaves_the_loader_in_its_position():
    model = torchvision.models.resnet18(num_classes=4)
    optimizer = torch.optim.SGD(model.parameters(), 0.01, 0.9)
    fields = (infeed.Image("image", dtype="float32", layout="NCHW"), infeed.Label())
    loader = infeed.torch.Loader(numbered(256), fields, batch_size=128, shuffle=True)

    def step(batch):
        nn.functional.cross_entropy(model(batch[0]), batch[1]).backward()
        optimizer.step()

    assert infeed.check(step, loader, steps=3) == []
    assert loader.state_dict()["step"] == 0


def test_gradient_accumulation_is_no_recompile():
    model, count = nn.Linear(360, 4), itertools.count(1)
    optimizer = torch.optim.Adam(model.parameters())

    def step(batch):
        model(batch[0].flatten(1)).sum().backward()
        if next(count) % 2 == 0:
            optimizer.step()
            optimizer.zero_grad()

    assert infeed.check(step, make_loader()) == []


@pytest.mark.parametrize("name", planted.FALLBACKS)
def test_it_finds_a_fallback_at_the_users_line(name):
    findings = infeed.check(Step(planted.FALLBACKS[name]), make_loader())
    [finding] = [finding for finding in findings if finding.kind == "fallback"]
    assert (finding.where, name in finding.message) == (line_of(planted.FALLBACKS[name]), True)


@pytest.mark.parametrize("plant", planted.SYNCS.values(), ids=planted.SYNCS)
def test_it_finds_a_sync_at_the_users_line(plant):
    [finding] = infeed.check(Step(plant), make_loader())
    assert (finding.kind, finding.where) == ("sync", line_of(plant))


@pytest.mark.parametrize("change", planted.RECOMPILES)
def test_it_finds_a_recompile_and_what_changed(change):
    [finding] = infeed.check(Step(planted.RECOMPILES[change]), make_loader())
    assert (finding.kind, finding.where) == ("recompile", line_of(planted.RECOMPILES[change]))
    assert change in finding.message


def test_it_finds_batches_that_change_their_shape():
    ragged = [(torch.rand(rows, 360), torch.zeros(rows).long()) for rows in (8, 8, 16, 24)]
    [finding] = infeed.check(Step(), ragged)
    assert "from float32[8, 360] to float32[16, 360]" in finding.message
    rows = torch.utils.data.TensorDataset(torch.rand(100, 360), torch.zeros(100).long())
    for loader in (make_loader(shuffle=False), torch.utils.data.DataLoader(rows, 16)):
        [finding] = infeed.check(Step(), loader)
        assert "The last batch has 4 rows, not 16" in finding.message


def test_it_finds_float32_where_bfloat16_was_meant():
    def widen(x, n):
        with torch.autocast("cpu", enabled=False):
            wide = x * torch.ones(128)
            return wide @ torch.eye(128)

    [finding] = infeed.check(Step(widen, narrow=True), make_loader())
    first = widen.__code__.co_firstlineno
    assert (finding.kind, finding.where) == ("precision", f"{__file__}:{first + 2}")
    assert f"{__file__}:{first + 3}: {128 / (360 + 128 + 4):.0%} of the matrix" in finding.message
    assert set(kinds(infeed.check(Step(), make_loader(), precision="bfloat16"))) == {"precision"}
    [finding] = infeed.check(Step(lambda x, n: x.double().float()), make_loader())
    assert "float64" in finding.message


def test_it_finds_padding_with_the_share_wasted():
    features, rows = infeed.check(Step(width=130), make_loader(batch_size=12))
    assert "pads 130 features to 256, and wastes 49%" in features.message
    assert "pads a batch of 12 to 16, and wastes 25%" in rows.message
    [finding] = infeed.check(Step(), make_loader(), chip="v6e-8")
    assert "pads 128 features to 256" in finding.message


def test_it_sees_the_products_of_an_lstm_whose_batch_is_not_first():
    model = nn.LSTM(128, 130, 2)
    batch = torch.rand(10, 8, 128), torch.zeros(8)
    [finding] = infeed.check(lambda batch: model(batch[0])[0].sum().backward(), [batch])
    assert "pads 130 features to 256" in finding.message
    assert torch.backends.mkldnn.enabled


def test_a_sync_inside_a_library_is_placed_in_it():
    config = transformers.DistilBertConfig(vocab_size=8, dim=128, n_layers=1, n_heads=2)
    model, ones = transformers.DistilBertModel(config), torch.ones(8, 16).long()
    batch = transformers.BatchEncoding({"input_ids": ones, "attention_mask": ones})
    [finding] = infeed.check(lambda batch: model(**batch), [batch])
    assert (finding.kind, finding.where.startswith(__file__)) == ("sync", True)
    assert "The read is in transformers/" in finding.fix


def test_it_prints_the_worst_first_each_with_its_line_and_fix(capsys):
    def faults(x, n):
        x = x * x.mean().item()
        x = x - x.detach().median()
        return x + x[:, : n + 1].sum()

    findings = infeed.check(Step(faults, width=100), make_loader(), memory="100KiB")
    assert kinds(findings) == ["memory", "recompile", "fallback", "sync", "padding"]
    printed = capsys.readouterr().out
    places = [printed.index(f"{finding.kind} at {finding.where}") for finding in findings]
    assert places == sorted(places)
    assert (printed.count("Fix: "), "> x = x * x.mean().item()" in printed) == (5, True)


def test_numpy_batches_count_as_on_the_device():
    def step(batch):
        return torch.from_numpy(batch).max().item()

    assert kinds(infeed.check(step, infeed.Loader(numbered(64), infeed.Label(), batch_size=8))) == [
        "sync"
    ]


def test_the_memory_estimate_is_within_a_tenth_of_what_the_allocator_saw():
    batch = torch.rand(16, 3, 96, 96), torch.zeros(16).long()
    with torch.profiler.profile(profile_memory=True) as profile:
        model = torchvision.models.resnet18()
        optimizer = torch.optim.Adam(model.parameters())

        def step(batch):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(batch[0]), batch[1]).backward()
            optimizer.step()

        step(batch)
        step(batch)
    events = [e for e in profile.profiler.kineto_results.events() if e.name() == "[memory]"]
    changes = (event.nbytes() for event in sorted(events, key=lambda event: event.start_ns()))
    measured = batch[0].nbytes + max(itertools.accumulate(changes))
    assert infeed.check(step, [batch], steps=3).memory_bytes == pytest.approx(measured, rel=0.1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"chip": "h100"}, "chip must be one of v2, v3"),
        ({"steps": 1}, "3 or more"),
        ({"precision": "int8"}, "'bfloat16' or 'float32'"),
        ({"loader": []}, "run out of batches"),
        ({"loader": {"image": 1}}, "a loader, or a list of batches"),
        ({"step": len}, "nothing in PyTorch or JAX"),
    ],
)
def test_what_cannot_be_checked_is_refused(arguments, message):
    with pytest.raises(infeed.ConfigError, match=message):
        infeed.check(**{"step": Step(), "loader": make_loader()} | arguments)


@pytest.mark.usefixtures("example_data")
def test_the_guides_example_finds_its_fault():
    found = run_example("check.md", "Find what is slow on a TPU")["findings"]
    assert kinds(found) == ["sync", "padding"]


def failing_above(limit, error=None):
    def step(batch):
        assert len(batch[0]) == len(batch[1])
        if len(batch[0]) > limit:
            raise error or torch.OutOfMemoryError("CUDA out of memory.")

    return step


@pytest.mark.parametrize(
    ("limit", "options", "found"),
    [
        (8, {}, 8),
        (127, {}, 120),
        (128, {}, 128),
        (1000, {}, 896),
        (1000, {"multiple": 8}, 1000),
        (37, {"multiple": 1}, 37),
        (9999, {"largest": 700}, 640),
        (9999, {"largest": 100}, 96),
    ],
)
def test_the_largest_batch_is_in_the_chips_multiples(limit, options, found):
    assert infeed.find_batch_size(failing_above(limit), make_loader(), **options) == found


def test_a_batch_grows_whatever_holds_it():
    @dataclasses.dataclass(frozen=True)
    class Batch:
        tokens: transformers.BatchEncoding
        texts: list[str]

    def step(batch):
        failing_above(300)((batch.tokens.to("cpu")["ids"], batch.texts))

    batch = Batch(transformers.BatchEncoding({"ids": torch.ones(3, 5)}), ["a", "b", "c"])
    assert infeed.find_batch_size(step, [batch]) == 256
    assert len(batch.tokens["ids"]) == 3


@pytest.mark.parametrize("batch", [object(), (torch.ones(10, 8), torch.ones(8))])
def test_a_batch_without_plain_rows_is_refused(batch):
    with pytest.raises(infeed.ConfigError, match="cannot tell the rows"):
        infeed.find_batch_size(print, [batch])


def test_only_running_out_of_memory_is_survived():
    with pytest.raises(RuntimeError, match="shapes"):
        infeed.find_batch_size(failing_above(64, RuntimeError("bad shapes")), make_loader())
    with pytest.raises(infeed.ConfigError, match=r"Not even a batch of 8 fits .*CUDA"):
        infeed.find_batch_size(failing_above(4), make_loader())


def test_the_hosts_memory_runs_out_without_a_kill():
    code = """
        import resource, torch
        row = infeed._native.available_memory() // 100
        before = resource.getrlimit(resource.RLIMIT_DATA)
        def step(batch):  # Linux would grant each part, and kill once they were used.
            return [torch.empty(row, dtype=torch.uint8) for _ in batch]
        tell(infeed.find_batch_size(step, [torch.zeros(3)]))
        tell(resource.getrlimit(resource.RLIMIT_DATA) == before)
    """
    found, is_restored = run(code)
    assert (found in (72, 80), is_restored) == (True, True)
