"""It has a cluster of its own, which takes the same addresses as test_cluster.py's."""

import time

import pytest
import ray

import infeed
import servers


def test_no_job_starts_on_part_of_a_slice_in_silence(tmp_path, caplog):
    options = {"code": tmp_path, "wait_seconds": 0}
    with servers.ray_cluster() as cluster:
        options["address"] = cluster.address
        cluster.add_node()
        infeed.pod.run(int, hosts=1, **options | {"wait_seconds": 60})
        assert "still joining" not in caplog.text
        assert infeed.pod.run(int, **options) == [0]
        assert "on the 1 hosts that the cluster has at this moment" in caplog.text

        # Of a kind that the table lacks, so only its topology tells its size.
        labels = "ray.io/tpu-slice-name=a,ray.io/tpu-pod-type=v9-16,ray.io/tpu-topology=2x4"
        cluster.add_node('--resources={"TPU": 4}', f"--labels={labels},ray.io/tpu-worker-id=0")
        with infeed.pod._ray.connected(cluster.address, 1):
            while "TPU" not in ray.cluster_resources():
                time.sleep(0.1)
        with pytest.raises(infeed.ConfigError, match=r"all the hosts of a TPU slice.* 1 of a v9"):
            infeed.pod.run(int, **options)
