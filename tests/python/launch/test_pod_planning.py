"""`infeed plan` and `infeed pod manifest`, which need no cluster."""

import json

import jsonschema
import kubernetes_validate
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from infeed import _native
from infeed._core import chips as _chips
from infeed.pod import _manifest
from support import command, files_in

TEXTS = {"type": "object", "additionalProperties": {"type": "string"}}
COUNT = {"type": "integer"}


def exactly(**members):
    return {"properties": members, "required": list(members), "additionalProperties": False}


# No package carries KubeRay's definition, so these are the members of ray.io/v1 that are used.
RAY_CLUSTER = exactly(
    rayVersion={"type": "string"},
    authOptions=exactly(mode={"enum": ["disabled", "token"]}),
    headGroupSpec=exactly(rayStartParams=TEXTS, template={}),
    workerGroupSpecs={
        "items": exactly(
            groupName={"type": "string"},
            replicas=COUNT,
            minReplicas=COUNT,
            maxReplicas=COUNT,
            numOfHosts=COUNT,
            rayStartParams=TEXTS,
            template={},
        )
    },
)


def manifest(*arguments):
    objects = list(yaml.safe_load_all(command("pod", "manifest", *arguments).stdout))
    assert objects == json.loads(command("pod", "manifest", "--json", *arguments).stdout)["items"]
    return objects


def validate(one):
    kubernetes_validate.validate(one, "1.32", strict=True)


@pytest.mark.parametrize(
    ("name", "hosts", "labels", "chips"),
    [
        ("v5e-64", 16, ["tpu-v5-lite-podslice", "8x8"], {"google.com/tpu": "4"}),
        ("v5litepod-8", 1, ["tpu-v5-lite-podslice", "2x4"], {"google.com/tpu": "8"}),
        ("v3-2048", 256, ["tpu-v3-slice", "32x32"], {"google.com/tpu": "4"}),
        ("v4-32", 4, ["tpu-v4-podslice", "2x2x4"], {"google.com/tpu": "4"}),
        ("v5p-384", 48, ["tpu-v5p-slice", "4x4x12"], {"google.com/tpu": "4"}),
        ("v7x-128", 16, ["tpu7x", "4x4x4"], {"google.com/tpu": "4"}),
        ("a100-2", 1, ["nvidia-tesla-a100"], {"nvidia.com/gpu": "2"}),
        ("h100-16", 2, ["nvidia-h100-80gb"], {"nvidia.com/gpu": "8"}),
    ],
)
def test_manifests_fit_their_schemas_and_the_slice(name, hosts, labels, chips):
    (cluster,) = manifest("--accelerator", name)
    jsonschema.validate(cluster["spec"], RAY_CLUSTER)
    (workers,) = cluster["spec"]["workerGroupSpecs"]
    for group in (cluster["spec"]["headGroupSpec"], workers):
        validate({"apiVersion": "v1", "kind": "PodTemplate", "template": group["template"]})
    service, job = manifest("--accelerator", name, "--kind=job")
    validate(service)
    validate(job)
    assert workers["replicas"] * workers["numOfHosts"] == job["spec"]["completions"] == hosts
    for pod in (workers["template"]["spec"], job["spec"]["template"]["spec"]):
        assert list(pod["nodeSelector"].values()) == labels
        assert pod["containers"][0]["resources"]["limits"] == chips
    job["spec"]["completion"] = 1
    with pytest.raises(kubernetes_validate.ValidationError):
        validate(job)


def test_large_slices_have_cloud_tpus_default_shapes():
    shapes = {256: "4x4x8", 512: "4x8x8", 640: "4x4x20", 768: "4x8x12", 1152: "4x12x12"}
    shapes |= {1024: "8x8x8", 1536: "8x8x12", 2048: "8x8x16", 4096: "8x16x16", 8192: "16x16x16"}
    assert {cores: _native.Accelerator(f"v5p-{cores}").topology for cores in shapes} == shapes


@pytest.mark.parametrize(
    ("kind", "name", "hosts"),
    [
        ("TPU7x", "tpu7x-16", 2),
        ("NVIDIA H200", "h200-16", 2),
        ("NVIDIA B200", "b200-8", 1),
        ("NVIDIA GB200", "gb200-72", 18),
        ("NVIDIA L4", "l4-4", 1),
    ],
)
def test_recent_chips_are_known(kind, name, hosts):
    assert name.startswith(_chips.find(kind).name + "-")
    assert _native.Accelerator(name).hosts == hosts


def test_torch_xla_gets_no_master_address():
    def variables(*flags):
        _, job = manifest("--accelerator=v5e-16", "--kind=job", *flags)
        return {one["name"] for one in job["spec"]["template"]["spec"]["containers"][0]["env"]}

    assert variables() - variables("--framework=torch_xla") == {"MASTER_ADDR"}


def test_a_command_stays_text():
    words = ["python", "it's a #1.py", '--x="y": z', "no", "$(HOME)"]
    _, job = manifest("--accelerator=v5e-16", "--kind=job", "--image=a: #b", "--", *words)
    (container,) = job["spec"]["template"]["spec"]["containers"]
    assert (container["image"], container["command"]) == ("a: #b", [*words[:-1], "$$(HOME)"])


@given(st.lists(st.text()))
def test_any_text_survives_yaml(texts):
    value = {"a": [{"b": texts, "c": {}}, texts]}
    assert yaml.safe_load(_manifest.to_yaml([value])) == value


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--accelerator=v5e-63"], "The sizes of v5e are 1, 4, 8, 16"),
        (["--accelerator=v3-9"], "The sizes of v3 are 8, 32"),
        (["--accelerator=h100-12"], "a multiple of 8"),
        (["--accelerator=v5p-200"], "64, or a multiple of 128 up to 17920"),
        (["--accelerator=v9"], "The kinds are v2, v3"),
        (["--accelerator=v2-8"], "GKE has no v2-8"),
        (["--accelerator=v4-8", "--name=a b"], "takes no name"),
    ],
)
def test_what_does_not_exist_is_refused(flags, message):
    done = command("pod", "manifest", *flags)
    assert (done.returncode, message in done.stderr) == (2, True)


def test_a_plan_projects_what_it_measured(large_photos):
    flags = [large_photos, "--accelerator=v3-512", "--records=1281167"]
    told = json.loads(command("plan", *flags, "--rate=64e3", "--json").stdout)
    measured, projected = told["measured"], told["projected"]
    size = sum(path.stat().st_size for path in files_in(large_photos)) / 200
    assert (measured["source_bytes"], measured["row_bytes"]) == (pytest.approx(size), 224 * 224 * 3)
    assert (projected["hosts"], projected["global_batch_size"], projected["lanes"]) == (
        64,
        32768,
        256,
    )
    assert {
        name: need["needs"] for name, need in projected.items() if isinstance(need, dict)
    } == pytest.approx(
        {
            "cores": 1000 / measured["later_epochs_per_core_second"],
            "first_epoch_cores": 1000 / measured["first_epoch_per_core_second"],
            "memory_gb": 1281167 / 64 * measured["staged_bytes"] / 1e9,
            "network_gbits": 1000 * size * 8 / 1e9,
            "transfer_gbytes": 1000 * 224 * 224 * 3 / 1e9,
            "first_epoch_reads": 1000,
            "reads": 0,
        }
    )
    assert projected["first_epoch_reads"]["has"] == 5000 / 64
    assert projected["first_epoch_read_dollars"] == pytest.approx(1281167 / 1000 * 0.0004)
    assert command("plan", *flags, "--rate=1", "--global-batch-size=1000").returncode == 2
    done = command("plan", *flags, "--rate=1e9")
    assert done.returncode == 1
    assert (
        done.stdout.index("Measured")
        < done.stdout.index("Projected")
        < done.stdout.index("would wait")
    )


def test_a_plan_counts_whole_cores_and_the_reads_of_what_is_never_staged(small_photos):
    flags = [small_photos, "--accelerator=v6e-8", "--records=1e10", "--rate=6000", "--store=s3"]
    projected = json.loads(command("plan", *flags, "--json").stdout)["projected"]
    unstaged = 1 - 720 / projected["memory_gb"]["needs"]
    assert projected["cores"]["has"] == 180
    assert projected["reads"] == {
        "needs": pytest.approx(6000 * unstaged),
        "has": 5500,
        "fits": False,
    }
    assert projected["later_epoch_read_dollars"] == pytest.approx(4000 * unstaged)
