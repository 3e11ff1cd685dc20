import json
import os

from support import command


def test_the_selftest_uses_all_devices():
    two = os.environ | {"JAX_NUM_CPU_DEVICES": "2", "XLA_FLAGS": ""}
    done = command("selftest", "--quick", "--only", "jax", "--json", env=two)
    assert done.returncode == 0, done.stdout
    results = json.loads(done.stdout)["results"]["JAX on 2 x cpu"]
    assert [result["check"] for result in results if result["verdict"] == "ok"] == [
        "batches intact",
        "ResNet-50, synthetic",
        "ResNet-50, infeed",
    ]
